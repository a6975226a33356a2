"""The columns of a table as SQL values, and the conditions under which a row has no score."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlglot import exp

from logitkit._support.arrays import LARGEST
from logitkit.data.meanings.looking import MissingCodes
from logitkit.data.meanings.meaning import Meaning
from logitkit.errors import DataError, SettingError
from logitkit.model.export.sql.dialects import Dialect


def literal(value: float) -> exp.Expr:
    """With an exponent, which makes it a double and not a decimal."""
    text = repr(abs(float(value)))
    digits = exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)
    return exp.Paren(this=exp.Neg(this=digits)) if value < 0 else digits


def spelt(text: str) -> exp.Expr:
    """SQL that is already in its dialect."""
    return exp.Var(this=text)


class Cells:
    """Each value that is asked for adds what must be true of it to `objections`, which are to be tested in order."""

    def __init__(self, dialect: Dialect, meanings: Mapping[str, Meaning], levels: Mapping[str, list[Any]]) -> None:
        self.dialect = dialect
        self.objections: dict[str, None] = {}
        self._meanings = meanings
        self._levels = levels

    def sql(self, node: exp.Expr) -> str:
        return node.sql(self.dialect.sqlglot_name, copy=False)

    def object_if(self, condition: exp.Expr | str) -> None:
        self.objections[condition if isinstance(condition, str) else self.sql(condition)] = None

    def string(self, text: str) -> exp.Expr:
        _require_writable(text)
        if self.dialect.sqlglot_name == "mysql" and not (text.isascii() and "\\" not in text):
            return exp.HexString(this=text.encode().hex())  # Whatever the connection's encoding and escapes.
        return exp.National(this=text) if self.dialect.sqlglot_name == "tsql" else exp.Literal.string(text)

    def among(self, subject: exp.Expr, texts: Iterable[str]) -> exp.Expr:
        return exp.In(this=subject, expressions=list(map(self.string, texts)))

    def text(self, name: str) -> exp.Expr:
        self._require_present(name)
        if self.dialect.is_text_inexact:
            self.object_if(self._filled(self.dialect.is_text_inexact, name))
        return spelt(self._filled("{text}", name))

    def is_text(self, name: str, word: str) -> exp.Expr:
        self.admit_other_words(name, [word])
        return exp.EQ(this=self.text(name), expression=self.string(word))

    def admit_other_words(self, name: str, words: list[str]) -> None:
        """All but gaps, and other spellings that Python might take for one of these words."""
        doubtful = {*self._meanings.get(name, Meaning()).gaps(), *words}
        doubtful |= {name} if self.dialect.takes_names_for_strings else set()
        plain = exp.Lower(this=exp.Trim(this=spelt(self._filled("{plain_text}", name))))
        is_other = exp.Not(this=self.among(self.text(name), words))
        self.object_if(exp.And(this=is_other, expression=self.among(plain, sorted(set(map(str.lower, doubtful))))))

    def number(self, name: str) -> exp.Expr:
        meaning = self._meanings.get(name, Meaning())
        self._require_present(name)
        if meaning.missing:  # Before a cast can fail on one.
            self.object_if(self.among(spelt(self._filled("{text}", name)), meaning.missing))
        if meaning.flags or meaning.kind == "truth":  # By their text, which is all that 1, true and 'True' share.
            lower = f"LOWER({self._filled('{plain_text}', name)})"
            self.object_if(f"{lower} NOT IN ('true', 'false') AND {self._filled(self.dialect.is_not_flag, name)}")
            value = self.dialect.number.format(cell=f"REPLACE(REPLACE({lower}, 'true', '1'), 'false', '0')")
        else:
            self.object_if(self._filled("{is_not_number}", name))
            value = self._filled("{number}", name)
            if meaning.decimal == ",":  # Python reads the text 1.500 as fifteen hundred.
                self.object_if(self._filled(f"{self.dialect.is_text} AND {{plain_text}} LIKE '%.%'", name))
        # NaN is above every number in the engines that have it.
        self.object_if(exp.GT(this=exp.Abs(this=spelt(value)), expression=literal(LARGEST)))
        for code in MissingCodes(meaning.missing).numbers:
            self.object_if(exp.EQ(this=spelt(value), expression=literal(code)))
        return spelt(value)

    def _require_present(self, name: str) -> None:
        self.object_if(exp.Is(this=spelt(self._filled("{cell}", name)), expression=exp.Null()))

    def _filled(self, pattern: str, name: str) -> str:
        dialect = self.dialect
        parts = {"cell": self._quoted(name)}
        for key in "text", "plain_text", "number", "is_not_number":
            parts[key] = getattr(dialect, key).format(**parts)
        return pattern.format(**parts)

    def _quoted(self, name: str) -> str:
        _require_writable(name)
        dialect = self.dialect
        if dialect.takes_names_for_strings and name in self._levels.get(name, ()):
            if not (name.isascii() and name.isidentifier() and name.islower()):
                raise SettingError(
                    f"{name} has a level of its own name, which SQLite would give to every row of a table that lacks "
                    "that column. Name a dialect."
                )
            return name
        return exp.to_identifier(name, quoted=True).sql(dialect.quotes_as or dialect.sqlglot_name)


def _require_writable(text: str) -> None:
    if "\0" in text:
        raise DataError(f"SQL cannot hold the NUL character in {text!r}.")
