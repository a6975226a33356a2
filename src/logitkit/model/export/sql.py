"""One expression in standard SQL, with EXP, LN and their kin."""

import math
from typing import Any

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import TESTS
from logitkit.data.formula.variables import Factor
from logitkit.errors import DataError
from logitkit.model.export.score import Score, Scores

_PATTERNS = {
    "**": "POWER({0}, {1})", "log": "LN({0})", "log2": f"(LN({{0}}) / {math.log(2)!r}e0)",
    "log10": f"(LN({{0}}) / {math.log(10)!r}e0)", "log1p": "LN(1e0 + {0})",
    "minimum": "CASE WHEN {0} < {1} THEN {0} WHEN {0} >= {1} THEN {1} END",
    "maximum": "CASE WHEN {0} > {1} THEN {0} WHEN {0} <= {1} THEN {1} END",
    "and": "(ABS(SIGN({0})) * ABS(SIGN({1})))", "or": "SIGN(ABS({0}) + ABS({1}))",
}  # fmt: skip
_MOST_CHARACTERS = 200_000_000


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise DataError(f"SQL cannot hold the NUL character in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark


def _number(value: float) -> str:
    """With an exponent, which makes it a double and not a decimal."""
    text = repr(float(value))
    text = text if "e" in text else f"{text}e0"
    return f"({text})" if text[0] == "-" else text


def _literal(level: Any) -> str:
    return _quoted(level, "'") if isinstance(level, str) else str(level).upper()


def _expression(tree: Tree) -> str:
    match tree:
        case ("number", value):
            return _number(value)
        case ("column", name):
            return f"""CAST({_quoted(name, '"')} AS DOUBLE PRECISION)"""
        case ("is", name, text):
            return _flag(f"""{_quoted(name, '"')} = {_literal(text)}""")
    sign = tree[0]
    operands = [_expression(operand) for operand in tree[1:]]
    if sum(map(len, operands)) > _MOST_CHARACTERS / 100:
        raise DataError("The formula nests too deeply to be written as SQL.")
    if sign in _PATTERNS:
        return _PATTERNS[sign].format(*operands)
    if sign in TESTS:
        return _flag(f" {dict(zip(['==', '!='], ['=', '<>'], strict=True)).get(sign, sign)} ".join(operands))
    return f"{sign.upper()}({operands[0]})" if len(operands) == 1 else f"({operands[0]} {sign} {operands[1]})"


def _flag(test: str) -> str:
    return f"CASE WHEN {test} THEN 1e0 WHEN NOT ({test}) THEN 0e0 END"


def _lookup(factors: list[Factor], table: Array) -> str:
    if not factors:
        return _number(float(table))
    factor = factors[0]
    raw = factor.tree[0] == "column"
    subject = _quoted(factor.tree[1], '"') if raw else _expression(factor.tree)
    cases = (
        f"WHEN {_literal(level) if raw else _number(level)} THEN {_lookup(factors[1:], part)}"
        for level, part in zip(factor.levels, table, strict=True)
    )
    return f"CASE {subject} {' '.join(cases)} END"


def _total(parts: list[str]) -> str:
    """In groups, because databases limit the depth of an expression."""
    while len(parts) > 50:
        parts = [f"({' + '.join(parts[k : k + 50])})" for k in range(0, len(parts), 50)]
    return "(" + "\n  + ".join(parts) + ")"


def _log_odds(score: Score) -> str:
    products = (
        " * ".join([_lookup(each.factors, each.table), *map(_expression, each.trees)]) for each in score.summands
    )
    return _total([_number(score.constant), *products])


def to_sql(model: Scores, k: int) -> str:
    """The probability of class `k`."""
    sums = [_log_odds(score) for score in model.scores]
    if model.thresholds is not None:
        low, high = model.bounds(k)
        below = [
            f"1e0 / (1e0 + EXP({sums[0]} - {_number(t)}))" if math.isfinite(t) else _number(t > 0) for t in (high, low)
        ]
        return f"({below[0]} - {below[1]})"
    if len(sums) == 1:
        return f"1e0 / (1e0 + EXP({'-' * k}{sums[0]}))"
    return f"1e0 / {_total(['1e0', *(f'EXP({other} - {sums[k]})' for j, other in enumerate(sums) if j != k)])}"
