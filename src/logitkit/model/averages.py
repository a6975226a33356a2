"""The mean risk with one column changed in every row, and its standard error by the delta method."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.observations import Sample
from logitkit.data.tables.columns import Numbers, is_flag
from logitkit.errors import SettingError
from logitkit.fitting.diagnosis.estimability import NEGLIGIBLE, Undetermined
from logitkit.fitting.result import Result
from logitkit.matrix import Design
from logitkit.model.records import Record, class_label

_STEP = 1e-5  # Of a value. Near the cube root of the rounding error, where a central difference is at its best.
_LEAST_SCALE = 1e-3  # Of a column's range. A value nearer to zero than that gets this for its scale.
_LIMIT_DIGITS = 13  # Of a risk under separation, so that one at its limit is 0 or 1.
_OPEN_SLOPE = 1e-5  # Over a column's range. Rounding, divided by a step, stays below it.


class Average(NamedTuple):
    risks: Array  # For each class, the mean and then its gradient. NaN if it is not estimable.
    at_limit: float  # The share of the rows that it takes to a risk of 0 or 1, of whose error nothing is known.

    def minus(self, other: Average) -> Average:
        return Average(self.risks - other.risks, self.at_limit + other.at_limit)


def levels_of(result: Result, sample: Sample, name: str) -> dict[Any, str] | None:
    """The values of a column of labels or flags, the reference first, each with the name of its contrast."""
    for factor in result.schema.factors:
        if factor.tree == ("column", name):
            if factor.pools and result.schema.roles[name] == "number":
                raise SettingError(
                    f"{name} is also a number in the model, so {factor.name}'s pooled level has no risk."
                )
            return {level: f"{factor.name}[T.{level}]" for level in [factor.levels[factor.reference], *factor.levels]}
    column = sample.rows.columns[name]
    if isinstance(column, Numbers):
        return {0: name, 1: name} if is_flag(column.values) else None
    return {level: f"{name}[T.{level}]" for level in column.present()}


def mean_risks(result: Result, sample: Sample, name: str, value: Any) -> Average:
    """With one column set to `value`."""
    design = sample.rows.replacing(name, value).design(result.schema)
    share = share_at_limit(result, sample, name, design, result.undetermined, own_speeds(result, sample))
    return as_average(result, weighted_risks(result, sample, design, result.coef), share)


def own_speeds(result: Result, sample: Sample) -> Array | None:
    """Of the rows as they are, under separation."""
    if result.undetermined.unbounded is None:
        return None
    return result.undetermined.speeds(result.family, sample.rows.design(result.schema))


def share_at_limit(
    result: Result, sample: Sample, name: str, design: Design, directions: Undetermined, before: Array | None
) -> float:
    """As `Average.at_limit`, of the rows changed into `design`. NaN if their mean risk is not estimable."""
    undetermined = directions.rows(design)
    if (undetermined is not None and undetermined.any()) or _is_arbitrary(result, sample, name):
        return math.nan
    if before is None:
        return 0.0
    after = directions.speeds(result.family, design)
    is_moved = (after > NEGLIGIBLE) & (np.abs(after - before) > NEGLIGIBLE)
    return float(np.average(is_moved, weights=sample.response.weights()))


def as_average(result: Result, risks: Array, at_limit: float) -> Average:
    if math.isnan(at_limit):
        return Average(risks * np.nan, 0.0)
    if result.undetermined.unbounded is not None:
        risks[:, 0] = risks[:, 0].round(_LIMIT_DIGITS)
    return Average(risks, at_limit)


def _is_arbitrary(result: Result, sample: Sample, name: str) -> bool:
    """Under complete separation, only rows like those fitted have a risk that does not depend on the solver."""
    is_complete = result.is_separated and result.undetermined.unbounded is None
    return is_complete and (len(result.schema.roles) > 1 or levels_of(result, sample, name) is None)


def weighted_risks(result: Result, sample: Sample, design: Design, coef: Array, scale: Array | float = 1.0) -> Array:
    """For each class, the mean of `scale` times its risk, then the gradient of that."""
    risks = result.family.risks()
    response = sample.response
    weight = scale * response.weights() / response.weights().sum()
    means = weight @ risks.probabilities(coef, design, response.offset)
    return np.column_stack([means, risks.risk_gradients(coef, design, response.offset, weight)])


def mean_slopes(result: Result, sample: Sample, name: str) -> Average:
    """By central differences, with steps that never cross zero, where logarithms and roots end."""
    x = sample.rows.values(name)
    usual_range = np.subtract(*np.quantile(x, [0.9, 0.1])) or x.std() or 1.0
    size = np.clip(np.abs(x), _LEAST_SCALE * usual_range, usual_range)
    step = _STEP * np.where(x == 0, usual_range, size)
    would_cross = (x < step) & (x.min() >= 0)
    up = x + step
    down = np.where(would_cross, x, x - step)
    scale = 1 / (up - down)
    above, below = (sample.rows.replacing(name, values).design(result.schema) for values in (up, down))
    slopes = np.subtract(*(weighted_risks(result, sample, each, result.coef, scale) for each in (above, below)))
    is_undetermined = _has_undetermined_slope(result, sample, above, below, usual_range * scale)
    return Average(slopes * np.nan if is_undetermined or _is_arbitrary(result, sample, name) else slopes, 0.0)


def _has_undetermined_slope(result: Result, sample: Sample, above: Design, below: Design, scale: Array) -> bool:
    """Whether a row that is not predicted perfectly moves along a direction that the data leaves open."""
    aliased, unbounded, _ = result.undetermined
    moves = np.zeros(sample.rows.n)
    if aliased is not None:
        moves += np.abs(above.margins(aliased) - below.margins(aliased))
    if unbounded is not None:
        speeds = partial(result.undetermined.speeds, result.family)
        own = speeds(sample.rows.design(result.schema))
        moves = (moves + np.abs(speeds(above) - own)) * (own <= NEGLIGIBLE)
    return bool((moves * scale > _OPEN_SLOPE).any())


def with_errors(result: Result, average: Average, own: Array | None) -> Iterator[tuple[Record, float, float, float]]:
    """For the event, or each of several classes: its label, and the estimate, its error and degrees of freedom.

    A difference has the mask of its `own` coefficients.
    """
    variance = result.variance
    classes = result.outcome.classes
    gradients = average.risks[:, 1:]
    used = np.flatnonzero(np.nan_to_num(gradients).any(axis=0))  # For one of many levels, few.

    def squared_lengths(matrix: Array) -> Array:
        return np.square(gradients[:, used] @ matrix[used]).sum(axis=1)

    if own is None:
        df = variance.df_of_levels(squared_lengths) + np.zeros(len(classes))
    else:
        df = variance.df_of_differences(gradients, own)
    se = np.full(len(classes), np.nan) if variance.root is None else np.sqrt(squared_lengths(variance.root))
    se[np.isnan(df + average.risks[:, 0]) | (average.at_limit > se)] = np.nan
    for k in range(len(classes)) if len(classes) > 2 else [1]:
        yield class_label(classes[k] if len(classes) > 2 else None), average.risks[k, 0], se[k], df[k]
