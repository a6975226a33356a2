"""One expression in standard SQL, with EXP, LN and their kin."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit._support.wording import listed
from logitkit.data.formula.expressions import TESTS
from logitkit.data.formula.variables import Factor, find_level
from logitkit.data.meanings.meaning import Meaning
from logitkit.data.tables.levels import level_key
from logitkit.errors import DataError, SettingError
from logitkit.fitting.result import Result
from logitkit.model.export.score import Program, Score

_PATTERNS = {
    "**": "POWER({0}, {1})", "log": "LN({0})", "log2": f"(LN({{0}}) / {math.log(2)!r}e0)",
    "log10": f"(LN({{0}}) / {math.log(10)!r}e0)", "log1p": "LN(1e0 + {0})",
    "minimum": "CASE WHEN {0} < {1} THEN {0} WHEN {0} >= {1} THEN {1} END",
    "maximum": "CASE WHEN {0} > {1} THEN {0} WHEN {0} <= {1} THEN {1} END",
    "sigmoid": "1e0 / (1e0 + EXP(-{0}))", "unless": "CASE WHEN {0} = 0 THEN 0e0 END",
    "and": "(ABS(SIGN({0})) * ABS(SIGN({1})))", "or": "SIGN(ABS({0}) + ABS({1}))",
}  # fmt: skip
_COMPARISONS = {"==": "=", "!=": "<>"}
_MOST_CHARACTERS = 2_000_000  # Of one operation. Some repeat their operands, so nesting them grows without bound.
_MOST_ADDED = 50  # In one bracket, because databases limit the depth of an expression.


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
        case ("column", name, *words):  # SQLite would take a word for zero.
            column = _quoted(name, '"')
            is_missing = f"CAST({column} AS VARCHAR(255)) IN ({', '.join(map(_literal, words))})"
            return f"CAST(CASE WHEN {is_missing} THEN NULL ELSE {column} END AS DOUBLE PRECISION)"
        case ("is", name, text):
            return _flag(f"""{_quoted(name, '"')} = {_literal(text)}""")
    operands = [_expression(operand) for operand in tree[1:]]
    if sum(map(len, operands)) > _MOST_CHARACTERS:
        raise DataError("The formula nests too deeply to be written as SQL.")
    return _operation(tree[0], operands)


def _operation(sign: str, operands: list[str]) -> str:
    if sign in _PATTERNS:
        return _PATTERNS[sign].format(*operands)
    if sign in TESTS:
        return _flag(f" {_COMPARISONS.get(sign, sign)} ".join(operands))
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
    while len(parts) > _MOST_ADDED:
        parts = [f"({' + '.join(parts[k : k + _MOST_ADDED])})" for k in range(0, len(parts), _MOST_ADDED)]
    return "(" + "\n  + ".join(parts) + ")"


def _with_words(meanings: Mapping[str, Meaning], tree: Tree) -> Tree:
    """Each column of numbers is followed by the words that mean missing in it."""
    if tree[0] == "column":
        codes = meanings.get(tree[1], Meaning()).missing
        return (*tree, *(code for code in codes if isinstance(level_key(code), str)))
    return tree if tree[0] in ("number", "is") else (tree[0], *(_with_words(meanings, part) for part in tree[1:]))


def _log_odds(meanings: Mapping[str, Meaning], score: Score) -> str:
    guarded = partial(_with_words, meanings)
    products = []
    for each in score.summands:
        factors = [factor._replace(tree=guarded(factor.tree)) for factor in each.factors]
        products.append(" * ".join([_lookup(factors, each.table), *map(_expression, map(guarded, each.trees))]))
    return _total([_number(score.constant), *products])


def _probability(tree: Tree, sums: list[str], n_predictors: int) -> str:
    """`sums` are the scores."""
    match tree:
        case ("score", k):
            return sums[k]
        case ("softmax", k):
            odds = [f"EXP({other} - {sums[k]})" for j, other in enumerate(sums[:n_predictors]) if j != k]
            return f"1e0 / {_total(['1e0', *odds])}"
        case ("number", value):
            return _number(value)
    return _operation(tree[0], [_probability(operand, sums, n_predictors) for operand in tree[1:]])


def to_sql(result: Result, event: Any) -> str:
    """The probability of the class `event`, or with None, of the second of two."""
    classes = result.outcome.classes
    if event is None and len(classes) > 2:
        raise SettingError(f"Say with event which class's probability is wanted: {listed(map(repr, classes))}.")
    meanings = result.schema.meanings
    if dated := [name for name in result.schema.roles if name in meanings and meanings[name].kind == "date"]:
        raise SettingError(f"Databases differ in how they count days, so fit with {dated[0]} as a number to write SQL.")
    program = Program.of(result)
    tree = program.probabilities[1 if event is None else find_level(event, classes, result.outcome.name)]
    return _probability(tree, [_log_odds(meanings, score) for score in program.scores], program.n_predictors)
