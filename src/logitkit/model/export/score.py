"""A model as sums of products and an inverse link, which each exporter translates."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree, number
from logitkit.data.formula.encoding import CodedFactor, layout
from logitkit.data.formula.expressions import leaves
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.variables import Factor
from logitkit.data.meanings.looking import MissingCodes
from logitkit.data.meanings.meaning import Meaning
from logitkit.fitting.result import Result


class Summand(NamedTuple):
    """The entry of `table` at the factors' levels, times the trees."""

    factors: list[Factor]
    table: Array  # An axis for each factor, with zeros for a reference level.
    trees: list[Tree]


class Score(NamedTuple):
    """One linear predictor."""

    constant: float
    summands: list[Summand]

    @classmethod
    def of(cls, schema: Schema, coef: Array, offset: str | None) -> "Score":
        summands = []
        start = 1
        for part in (part for term in schema.terms for part in term.parts):
            coded, combinations, size = layout(schema, part)
            factors = [each.factor for each in coded]
            summands += [Summand(factors, _table(coded, coef[start + shift :]), trees) for shift, trees in combinations]
            start += size
        if offset:
            summands.append(Summand([], np.ones(()), [("column", offset)]))
        summands += [Summand([], np.ones(()), [("unless", test)]) for test in _missing_tests(schema, offset)]
        return cls(float(coef[0]), summands)


def _missing_tests(schema: Schema, offset: str | None) -> Iterator[Tree]:
    """For the user's codes. `("unless", test)` is zero, or no value where the test holds. No factor has such levels."""
    trees = [each.tree for each in schema.used if not (isinstance(each, Factor) and each.tree[0] == "column")]
    used = [leaf for tree in trees for leaf in leaves(tree)] + ([("column", offset)] if offset else [])
    for sign, name in dict.fromkeys(leaf[:2] for leaf in used):
        codes = schema.meanings.get(name, Meaning()).missing
        if sign == "is":
            yield from (("is", name, code) for code in codes)
        else:
            yield from (("==", ("column", name), number(code)) for code in MissingCodes(codes).numbers)


def _table(coded: list[CodedFactor], coef: Array) -> Array:
    table = np.zeros([len(each.factor.levels) for each in coded])
    for choice in product(*(each.shifts().items() for each in coded)):
        table[tuple(level for level, _ in choice)] = coef[sum(shift for _, shift in choice)]
    return table


class Program(NamedTuple):
    scores: list[Score]
    probabilities: list[Tree]  # Of each class, from the scores: see `Risks.inverse_link`.

    @classmethod
    def of(cls, result: Result) -> "Program":
        probabilities = result.family.risks().inverse_link(result.coef)
        rows = result.family.matrix(result.coef)
        return cls([Score.of(result.schema, coef, result.outcome.offset) for coef in rows], probabilities)
