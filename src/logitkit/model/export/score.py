"""A model as sums of products and an inverse link, which each exporter translates."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree, number
from logitkit.data.formula.encoding import CodedFactor, cell_places, layout
from logitkit.data.formula.expressions import leaves
from logitkit.data.formula.schema import MOST_COLUMNS, Schema
from logitkit.data.formula.variables import Factor
from logitkit.data.meanings.looking import MissingCodes
from logitkit.data.meanings.meaning import Meaning
from logitkit.errors import SettingError
from logitkit.fitting.diagnosis.estimability import NEGLIGIBLE, Undetermined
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
    def of(cls, schema: Schema, coef: Array, offset: str | None) -> Score:
        summands = []
        start = 1
        for part in (part for term in schema.terms for part in term.parts):
            coded, combinations, size = layout(schema, part)
            factors = [each.factor for each in coded]
            table = partial(_table, coded, schema.cells(part))
            summands += [Summand(factors, table(coef[start + shift :]), trees) for shift, trees in combinations]
            start += size
        if offset:
            summands.append(Summand([], np.ones(()), [("column", offset)]))
        summands += [Summand([], np.ones(()), [("unless", test)]) for test in _missing_tests(schema, offset)]
        return cls(float(coef[0]), summands)

    def without_zeros(self) -> Score:
        return self._replace(summands=[summand for summand in self.summands if summand.table.any()])


def _estimability_tests(undetermined: Undetermined, first: int) -> tuple[list[Array], list[Tree]]:
    """What `Undetermined.rows` does: further scores, numbered from `first`, and the tests of them."""
    directions = []
    tests: list[Tree] = []
    if undetermined.aliased is not None:
        directions.append(undetermined.aliased)
        tests.append((">", ("abs", ("score", first)), number(NEGLIGIBLE)))
    if undetermined.opposed is not None:
        k = first + len(directions)
        directions.extend(undetermined.opposed)
        ruled_out = ((">", ("score", j), number(NEGLIGIBLE)) for j in range(k, first + len(directions)))
        tests.append(reduce(lambda left, right: ("*", left, right), ruled_out))
    return directions, tests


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


def _table(coded: list[CodedFactor], cells: Array | None, coef: Array) -> Array:
    shape = [len(each.factor.levels) for each in coded]
    if math.prod(shape) > MOST_COLUMNS:
        name = ":".join(each.factor.name for each in coded)
        raise SettingError(f"An export would need all {math.prod(shape):,} cells of {name}. Pool its rare levels.")
    table = np.zeros(shape)
    shifts = [each.shifts() for each in coded]
    total = sum(np.ix_(*(list(each.values()) for each in shifts)), np.zeros((), np.intp))
    table[np.ix_(*(list(each) for each in shifts))] = coef[cell_places(cells, total)]
    return table


class Program(NamedTuple):
    scores: list[Score]
    probabilities: list[Tree]  # Of each class, from the scores: see `Risks.inverse_link`.
    n_predictors: int  # The scores after these serve only to find rows that are not estimable.

    @classmethod
    def of(cls, result: Result) -> Program:
        probabilities = result.family.risks().inverse_link(result.coef)
        rows = result.family.matrix(result.coef)
        scores = [Score.of(result.schema, coef, result.outcome.offset) for coef in rows]
        directions, tests = _estimability_tests(result.undetermined, len(scores))
        for test in tests:
            probabilities = [("+", tree, ("unless", test)) for tree in probabilities]
        guards = [Score.of(result.schema, direction, None).without_zeros() for direction in directions]
        return cls(scores + guards, probabilities, len(scores))
