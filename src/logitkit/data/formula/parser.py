"""Wilkinson's notation, with formulaic's order of terms. Limits are checked before anything is multiplied out."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from logitkit.data.formula.expressions import MOST_NESTING, Call
from logitkit.errors import FormulaError

# Limits above any real formula, which keep a slip from taking all the memory.
MOST_TERMS = 100_000
MOST_WAYS = 8
MOST_CHARACTERS = 2_000_000
Product = tuple[str, ...]  # The variables of a term. A plain column's name is in back-quotes.
_TOKEN = re.compile(r"\s*(`[^`]*`|\*\*|[-+*/:^(){~]|[\w.]+)")
_FULL_WIDTH = re.compile("[\uff5e\uff0b\uff0a\uff1a]")  # ~ + * :
_INSIDE = re.compile(r"""`[^`]*`|'[^']*'|"[^"]*"|[(){}]""")


class Formula(NamedTuple):
    outcome: str
    terms: list[Product]
    intercept: bool
    named: list[str]  # Every variable that is spelt out on the right, even to be subtracted.
    has_dot: bool


def parse(text: str, dot: Sequence[str], resolve: Callable[[str], str] = str) -> Formula:
    """`dot` is the columns that a dot stands for, and `resolve` gives a column's name as its table spells it."""
    parser = _Parser(text, dot, resolve)
    outcome = parser.outcome()
    terms = parser.sum(0)
    if parser.token:
        raise parser.unexpected()
    return Formula(outcome, sorted(terms, key=len), parser.intercept, parser.named[1:], parser.dots > 0)


def _distinct(terms: Iterable[Product]) -> list[Product]:
    found: dict[frozenset[str], Product] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
    if len(found) > MOST_TERMS:
        raise FormulaError(f"The formula has more than {MOST_TERMS:,} terms.")
    return list(found.values())


def _crossed(left: list[Product], right: list[Product]) -> list[Product]:
    if len(left) * len(right) > 4 * MOST_TERMS:
        raise FormulaError(f"The formula has more than {MOST_TERMS:,} terms.")
    terms = _distinct(tuple(dict.fromkeys(a + b)) for a in left for b in right)
    if max(map(len, terms), default=0) > MOST_WAYS:
        raise FormulaError(f"An interaction may join at most {MOST_WAYS} variables.")
    return terms


class _Parser:
    def __init__(self, text: str, dot: Sequence[str], resolve: Callable[[str], str]) -> None:
        if isinstance(text, str) and (wide := _FULL_WIDTH.search(_INSIDE.sub("", text))):
            raise FormulaError(f"The formula has the full-width {wide[0]}. Type its signs with an English keyboard.")
        if not isinstance(text, str) or "~" not in text:
            raise FormulaError(f"A formula is text such as 'outcome ~ age + sex'; got {str(text)[:60]!r}.")
        if len(text) > MOST_CHARACTERS:
            raise FormulaError(f"The formula is longer than {MOST_CHARACTERS:,} characters.")
        self._text = text.rstrip()
        self._dot = dot
        self._resolve = resolve
        self.named: list[str] = []
        self.dots = 0
        self._end = 0
        self.token = ""
        self.intercept = True
        self._take()

    def _take(self) -> str:
        taken = self.token
        self._start = self._end
        match = _TOKEN.match(self._text, self._end)
        if match is None and self._end < len(self._text):
            raise self.unexpected()
        self.token, self._end = (match[1], match.end()) if match else ("", self._end)
        if self.token == "{" or (self._text.startswith("(", self._end) and re.match(r"\w", self.token)):
            self._take_brackets(self._end - (self.token == "{"))
        return taken

    def _take_brackets(self, start: int) -> None:
        depth = 0
        for match in _INSIDE.finditer(self._text, start):
            depth += (match[0] in "({") - (match[0] in ")}")
            if not depth:
                self.token = self._text[self._start : match.end()].strip()
                self._end = match.end()
                return
        raise FormulaError(f"A bracket is not closed in {self._text[self._start :][:60].strip()!r}.")

    def unexpected(self) -> FormulaError:
        rest = self._text[self._start :].strip()
        if not rest:
            return FormulaError("The formula ends where a term or a bracket is needed.")
        return FormulaError(
            f"Cannot understand the formula from {rest[:40]!r}. Put a name with spaces or signs in "
            "back-quotes: `like this`."
        )

    def outcome(self) -> str:
        outcome = self._variable()
        if self.token != "~":
            raise self.unexpected()
        self._take()
        return outcome

    def sum(self, depth: int) -> list[Product]:
        if depth > MOST_NESTING:
            raise FormulaError(f"The formula nests more than {MOST_NESTING} deep.")
        terms: list[Product] = []
        sign = self._take() if self.token in ("+", "-") else "+"
        while True:
            if self.token in ("0", "1"):
                self.intercept = (self._take() == "1") == (sign == "+")
            elif sign == "+":
                terms += self._product(depth)
                terms = _distinct(terms) if len(terms) > 2 * MOST_TERMS else terms
            else:
                gone = {frozenset(term) for term in self._product(depth)}
                terms = [term for term in terms if frozenset(term) not in gone]
            if self.token not in ("+", "-"):
                return _distinct(terms)
            sign = self._take()

    def _product(self, depth: int) -> list[Product]:
        terms = self._interaction(depth)
        while self.token in ("*", "/"):
            if self._take() == "*":
                right = self._interaction(depth)
                terms = _distinct(terms + right + _crossed(terms, right))
            else:
                terms = _distinct(terms + _crossed([sum(terms, ())], self._interaction(depth)))
        return terms

    def _interaction(self, depth: int) -> list[Product]:
        terms = self._power(depth)
        while self.token == ":":
            self._take()
            terms = _crossed(terms, self._power(depth))
        return terms

    def _power(self, depth: int) -> list[Product]:
        dots = self.dots
        terms = base = self._atom(depth)
        if self.token in ("**", "^"):
            self._take()
            if not self.token.isdecimal() or not 0 < int(self.token[:9]) <= MOST_WAYS:
                raise FormulaError(f"A power of terms must be a whole number from 1 to {MOST_WAYS}.")
            if len(base) == 1 and self.dots == dots:
                names = [name.strip("`") for name in base[0]]
                name = names[0] if len(names) == 1 else f"({' * '.join(names)})"
                raise FormulaError(
                    f"A power means interactions in a formula. For arithmetic, write I({name}**{self.token})."
                )
            for _ in range(int(self._take()) - 1):
                terms = _crossed(terms, base)
        return terms

    def _atom(self, depth: int) -> list[Product]:
        if self.token == ".":
            self._take()
            self.dots += 1
            return [(f"`{name}`",) for name in self._dot]
        if self.token != "(":
            return [(self._variable(),)]
        self._take()
        terms = self.sum(depth + 1)
        if self.token != ")":
            raise self.unexpected()
        self._take()
        return terms

    def _variable(self) -> str:
        if not re.match(r"[\w`{]|\.\w", self.token):
            raise self.unexpected()
        self.named.append(self._spelt(self._take()))
        return self.named[-1]

    def _spelt(self, token: str) -> str:
        if token[0] == "`" or token[-1] not in ")}":
            return f"`{self._resolve(token[1:-1] if token[0] == '`' else token)}`"
        call = Call(token[1:-1] if token[0] == "{" else token)
        return f"{{{call.text(call.node)}}}" if token[0] == "{" else call.text(call.node)
