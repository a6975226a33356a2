"""Mean risks at each of a factor's many levels, for about the cost of a few.

Where a factor is in no interaction, giving every row one level only shifts the intercepts. So one design serves all the
levels, and since a mean risk is smooth in the shift, it is interpolated between a few shifts to the last digits.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from logitkit._support.arrays import Array
from logitkit.data.formula.encoding import layout
from logitkit.data.formula.expressions import columns_of
from logitkit.data.formula.schema import Schema
from logitkit.data.observations import Sample
from logitkit.fitting.diagnosis.estimability import Undetermined
from logitkit.fitting.result import Result
from logitkit.model.averages import Average, as_average, mean_risks, own_speeds, share_at_limit, weighted_risks

_MANY = 12  # Levels.
_PRECISION = 1e-16  # Of the interpolation.


def mean_risks_at(result: Result, sample: Sample, name: str, values: Sequence[Any]) -> Iterator[Average]:
    """As `mean_risks`, for each of the values."""
    places = _places(result.schema, name) if len(values) >= _MANY else {}
    if not all(value in places for value in values):
        yield from (mean_risks(result, sample, name, value) for value in values)
        return
    family = result.family
    design = sample.rows.replacing(name, values[0]).design(result.schema)
    first, *_ = columns = [places[value] for value in values]
    before = own_speeds(result, sample)
    risks_with: Callable[[Array], Array] = partial(weighted_risks, result, sample, design)
    if family.outputs == 1:
        finite = [_shift(result.coef, first, j) for j in columns if not result.signs[j]]
        risks_with = _interpolated(risks_with, result.coef, finite)
    shares: dict[bytes, float] = {}  # Most levels have the same.

    for column in columns:
        directions = _moved_directions(result, first, column)
        key = b"".join(each[..., :: result.schema.width].tobytes() for each in directions if each is not None)
        if key not in shares:
            shares[key] = share_at_limit(result, sample, name, design, directions, before)
        coef = result.coef.copy()
        _move(family.runs(coef), first, column)
        risks = risks_with(coef)
        for gradient in map(family.runs, risks[:, 1:]):  # A level's coefficient acts as the intercept does.
            intercepts = gradient[:, 0].copy()
            gradient[:, first] = 0.0
            gradient[:, [0, column]] = intercepts[:, None]
        yield as_average(result, risks, shares[key])


def _places(schema: Schema, name: str) -> dict[Any, int]:
    """Each level's column, or 0 for the reference. Empty unless the column is a factor that stands alone."""
    terms = [term for term in schema.terms if any(name in columns_of(schema.variables[v].tree) for v in term.variables)]
    if len(terms) != 1 or len(terms[0].variables) != 1 or len(terms[0].parts) != 1:
        return {}
    factors = layout(schema, terms[0].parts[0])[0]
    if not factors or factors[0].factor.tree != ("column", name):
        return {}
    shifts = factors[0].shifts()
    start = terms[0].columns.start
    return {level: start + shifts[k] if k in shifts else 0 for k, level in enumerate(factors[0].factor.levels)}


def _shift(runs: Array, first: int, column: int) -> Array:
    return runs[..., column] * bool(column) - runs[..., first] * bool(first)


def _move(runs: Array, first: int, column: int) -> None:
    """So that rows with the level in `first` get what they would with the level in `column`."""
    runs[..., 0] += _shift(runs, first, column)


def _moved_directions(result: Result, first: int, column: int) -> Undetermined:
    moved = Undetermined(*(None if each is None else each.copy() for each in result.undetermined))
    for runs in moved.aliased, moved.opposed, None if moved.unbounded is None else result.family.runs(moved.unbounded):
        if runs is not None:
            _move(runs, first, column)
    return moved


def _interpolated(exact: Callable[[Array], Array], coef: Array, shifts: list[Array]) -> Callable[[Array], Array]:
    """A quicker `exact` for coefficients that differ from `coef` in their intercept, within the range of `shifts`."""
    low, high = coef[0] + np.min(shifts, initial=0.0), coef[0] + np.max(shifts, initial=0.0)
    middle, half = (low + high) / 2, (high - low) / 2 + 1
    # The logistic function's poles, at ±πi, set how fast Chebyshev's series converges.
    degree = math.ceil(-math.log(_PRECISION) / math.asinh(math.pi / half))
    if degree > len(shifts):
        return exact
    nodes = chebyshev.chebpts1(degree + 1)
    found = np.array([exact(np.append(middle + half * node, coef[1:])) for node in nodes])
    series = np.linalg.solve(chebyshev.chebvander(nodes, degree), found.reshape(len(nodes), -1))

    def risks(moved: Array) -> Array:
        if abs(place := (moved[0] - middle) / half) > 1:
            return exact(moved)
        return (np.cos(np.arange(degree + 1) * math.acos(place)) @ series).reshape(found.shape[1:])

    return risks
