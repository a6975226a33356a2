"""A model as sums of products, which each exporter translates."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit.data.formula.encoding import layout
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.variables import Factor


class Summand(NamedTuple):
    """The entry of `table` at the factors' levels, times the trees."""

    factors: list[Factor]
    table: Array  # An axis for each factor, with zeros for a reference level.
    trees: list[Tree]


class Score(NamedTuple):
    constant: float
    summands: list[Summand]

    @classmethod
    def of(cls, schema: Schema, coef: Array, offset: str | None) -> "Score":
        summands = []
        start = 1
        for part in (part for term in schema.terms for part in term.parts):
            factors, combinations, size = layout(schema, part)
            for shift, trees in combinations:
                table = np.zeros([len(factor.levels) for factor, _, _ in factors])
                kept = [
                    [k for k in range(len(f.levels)) if not reduced or k != f.reference] for f, reduced, _ in factors
                ]
                for choice in product(*map(enumerate, kept)):
                    place = sum(
                        position * stride for (position, _), (_, _, stride) in zip(choice, factors, strict=True)
                    )
                    table[tuple(level for _, level in choice)] = coef[start + shift + place]
                summands.append(Summand([factor for factor, _, _ in factors], table, trees))
            start += size
        return cls(float(coef[0]), summands + [Summand([], np.ones(()), [("column", offset)])] * bool(offset))


class Scores(NamedTuple):
    """One log-odds for a binary or ordinal model, and one for each class of a multinomial."""

    scores: list[Score]
    thresholds: list[float] | None = None  # Of an ordinal model.

    def bounds(self, k: int) -> tuple[float, float]:
        """The thresholds below and above class `k` of an ordinal model."""
        ends = [-math.inf, *(self.thresholds or []), math.inf]
        return ends[k], ends[k + 1]
