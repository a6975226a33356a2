"""The probability of one row in plain Python, which at that size is far quicker than NumPy."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit.data.formula.schema import WideSchema
from logitkit.data.formula.variables import Factor
from logitkit.data.meanings.meaning import Meaning
from logitkit.fitting.result import Result
from logitkit.model.export.score import Program, Score, Summand

Row = Mapping[str, Any]
_OPERATIONS: dict[str, Any] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "**": math.pow, "abs": abs,
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
    "and": lambda a, b: bool(a and b), "or": lambda a, b: bool(a or b), "minimum": min, "maximum": max,
    "unless": lambda test: 0.0 / (1.0 - test),
}  # fmt: skip


def _finite(value: Any) -> float:
    if not math.isfinite(x := float(value)):  # A comparison or a minimum would hide it.
        raise ValueError
    return x


def _function(tree: Tree, scores: Sequence[Score] = ()) -> Callable[[Row], Any]:
    match tree:
        case ("number", value):
            return lambda _: value
        case ("score", k):
            summands = list(map(_summand, scores[k].summands))
            return lambda row: sum([summand(row) for summand in summands], scores[k].constant)
        case ("column", name):
            return lambda row: _finite(row[name])
        case ("is", name, text):
            return lambda row: {text: 1.0}[row[name]]  # Other text may be missing or padded, which is not judged here.
    operation = _OPERATIONS.get(tree[0]) or getattr(math, tree[0])
    first, *rest = (_function(operand, scores) for operand in tree[1:])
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


def quick_scorer(result: Result) -> Callable[[Row], float | None]:
    """It gives None on anything unusual, and the caller then takes the full route."""
    if result.schema.combinations or isinstance(result.schema, WideSchema):  # Its tables would be too large.
        return lambda _: None
    program = Program.of(result)
    tree = program.probabilities[1]
    tests = []
    while tree[0] == "+" and tree[2][0] == "unless":
        tests.append(_function(tree[2], program.scores))
        tree = tree[1]
    is_one_sigmoid = len(program.probabilities) == 2 and tree == ("sigmoid", ("score", 0))
    kinds = {name: result.schema.meanings.get(name, Meaning()) for name in result.schema.roles}
    if not is_one_sigmoid or any(meaning.kind == "date" for meaning in kinds.values()):
        return lambda _: None
    quick = _sigmoid_of(program.scores[0], tests)
    with_commas = [name for name, meaning in kinds.items() if meaning.decimal == ","]  # `float` misreads their 1.500.
    if not with_commas:
        return quick
    return lambda row: None if any(isinstance(row.get(name), str) for name in with_commas) else quick(row)


def _sigmoid_of(score: Score, tests: list[Callable[[Row], float]]) -> Callable[[Row], float | None]:
    """Each of `tests` gives zero, or fails."""
    slopes = []
    lookups = []
    others = list(tests)
    for summand in score.summands:
        trees = [factor.tree for factor in summand.factors] + summand.trees
        if len(trees) > 1 or trees[0][0] != "column":
            others.append(_summand(summand))
        elif summand.factors:
            lookups.append((trees[0][1], _nested(summand.factors, summand.table)))
        else:
            slopes.append((trees[0][1], float(summand.table)))
    constant = score.constant

    def probability(row: Row) -> float | None:
        z = constant
        try:
            for name, slope in slopes:
                z += slope * float(row[name])
            for name, table in lookups:
                z += table[row[name]]
            for other in others:
                z += other(row)
        except KeyError, TypeError, ValueError, ArithmeticError:
            return None
        return 1.0 / (1.0 + math.exp(-z)) if -700.0 < z < 700.0 else None  # Beyond that, exp overflows.

    return probability
