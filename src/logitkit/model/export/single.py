"""The log-odds of one row in plain Python, which at that size is far quicker than NumPy."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit.data.formula.variables import Factor
from logitkit.model.export.score import Score, Summand

Row = Mapping[str, Any]
_OPERATIONS: dict[str, Any] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": math.pow, "abs": abs,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "and": lambda a, b: bool(a and b), "or": lambda a, b: bool(a or b), "minimum": min, "maximum": max,
}  # fmt: skip


def _function(tree: Tree) -> Callable[[Row], Any]:
    match tree:
        case ("number", value):
            return lambda _: value
        case ("column", name):
            return lambda row: (x := float(row[name])) + 0.0 * x if row[name] == row[name] else math.sqrt(-1)
        case ("is", name, text):
            return lambda row: {text: 1.0}[row[name]]  # Other text may be missing or padded, which is not judged here.
    operation = _OPERATIONS.get(tree[0]) or getattr(math, tree[0])
    first, *rest = map(_function, tree[1:])
    if not rest:
        return lambda row: operation(first(row))
    second = rest[0]
    return lambda row: operation(first(row), second(row))


def _nested(factors: list[Factor], table: Array) -> Any:
    return (
        {level: _nested(factors[1:], part) for level, part in zip(factors[0].levels, table, strict=True)}
        if factors
        else float(table)
    )


def _summand(summand: Summand) -> Callable[[Row], float]:
    table = _nested(summand.factors, summand.table)
    parts = list(map(_function, summand.trees))
    keys = [operator.itemgetter(f.tree[1]) if f.tree[0] == "column" else _function(f.tree) for f in summand.factors]
    return lambda row: math.prod(
        [part(row) for part in parts], start=reduce(lambda inner, key: inner[key(row)], keys, table)
    )


def scorer(score: Score) -> Callable[[Row], float]:
    """On anything unusual the result is not finite, or an exception is raised, and the caller takes the full route."""
    slopes = []
    lookups = []
    others = []
    for summand in score.summands:
        trees = [factor.tree for factor in summand.factors] + summand.trees
        if len(trees) > 1 or trees[0][0] != "column":
            others.append(_summand(summand))
        elif summand.factors:
            lookups.append((trees[0][1], _nested(summand.factors, summand.table)))
        else:
            slopes.append((trees[0][1], float(summand.table)))
    constant = score.constant

    def log_odds(row: Row) -> float:
        z = constant
        for name, slope in slopes:
            z += slope * float(row[name])
        for name, table in lookups:
            z += table[row[name]]
        for other in others:
            z += other(row)
        return z

    return log_odds
