"""The log-odds ratio between two settings of a model's axes, through all their curves and interactions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.formula.axes import Axes
from logitkit.data.formula.schema import Schema
from logitkit.data.observations import Sample
from logitkit.data.rows import Rows
from logitkit.data.tables.columns import Column, Labels, Numbers
from logitkit.families import Family
from logitkit.fitting.diagnosis.estimability import depends_on
from logitkit.fitting.inference import wald
from logitkit.fitting.pipeline import estimate
from logitkit.fitting.result import Result
from logitkit.matrix import Block, Source
from logitkit.matrix.matrices import dense
from logitkit.matrix.storage import as_design
from logitkit.model import intervals
from logitkit.model.combinations import combine
from logitkit.model.odds.coefficients import LogRatios

Setting = Mapping[str, Any]  # A value for every axis, by its name.
_CHUNK_VALUES = 1 << 21  # Multipliers that are held at a time: 16 MB.


class Contrast(NamedTuple):
    at: Setting
    against: Setting


def log_ratios(ratios: LogRatios, axes: Axes, contrasts: Sequence[Contrast]) -> Array:
    """For each output and contrast: the estimate, its limits and its p-value."""
    result = ratios.result
    by_profile = (ratios.method or ("profile" if result.method.prefers_profiles else "wald")) == "profile"
    found = []
    for differences in _differences(axes.as_columns(result.schema), axes, contrasts):
        is_open = np.isnan(differences[:, 0]) | _is_open(result, np.nan_to_num(differences))
        differences[is_open] = 0.0
        by_output = [_figures(ratios, differences, output, by_profile) for output in range(result.family.outputs)]
        found.append(np.where(is_open[:, None], np.nan, by_output))
    return np.concatenate(found, axis=1)


def _is_open(result: Result, differences: Array) -> Array:
    if (aliased := result.undetermined.aliased) is not None:
        return depends_on(aliased, differences)
    return np.count_nonzero(differences[:, result.is_aliased[: result.schema.width]], axis=1) > 0


def _differences(schema: Schema, axes: Axes, contrasts: Sequence[Contrast]) -> Iterator[Array]:
    """Between rows of the design, some at a time. NaN where a setting falls on a level that the fit did not see."""
    step = max(1, _CHUNK_VALUES // schema.width)
    for start in range(0, len(contrasts), step):
        settings = [setting for contrast in contrasts[start : start + step] for setting in contrast]
        columns = {
            name: _column([setting[name] for setting in settings], bool(axis.factor))
            for name, axis in axes.by_name.items()
        }
        rows = Rows(columns, len(settings), len(settings), None, None, {}, " of the values that are compared")
        matrix = rows.design(schema).rows(np.arange(rows.n))
        for _, is_unseen in rows.unseen(schema):
            matrix[is_unseen] = np.nan
        yield matrix[::2] - matrix[1::2]


def _column(values: list[Any], is_factor: bool) -> Column:
    if not (is_factor or any(isinstance(value, str) for value in values)):
        return Numbers(np.array(values, np.float64))
    codes = {level: k for k, level in enumerate(dict.fromkeys(values))}
    return Labels(np.array([codes[value] for value in values]), list(codes))


def _figures(ratios: LogRatios, differences: Array, output: int, by_profile: bool) -> Array:
    result = ratios.result
    first = output * result.schema.width
    multipliers = np.zeros((len(differences), len(result.coef)))
    multipliers[:, first : first + result.schema.width] = differences
    found = combine(result, multipliers)
    limits = wald.interval(found.estimate, found.se, ratios.level, found.df)
    figures = np.column_stack([found.estimate, limits, wald.p_values(found.estimate, found.se, found.df)])
    for k in np.flatnonzero(differences.any(axis=1)) if by_profile else ():
        recoded, column = _as_coefficient(result, differences[k])
        position = np.array([first + column])
        figures[k, :3] = [
            *recoded.estimates[position],
            *intervals.profile_limits(recoded, position, ratios.level)[position[0]],
        ]
        if result.method.prefers_profiles:
            figures[k, 3] = intervals.profile_test(recoded, position).p_value
    return figures


def _as_coefficient(result: Result, difference: Array) -> tuple[Result, int]:
    """The same model in other coefficients, of which one is the contrast, so that it can be profiled."""
    dataset, recipe, _ = result.training_for(
        "A profile interval through a curve or an interaction (unlike method='wald')"
    )
    sample = result.rows_for("A profile interval")
    column = int(np.abs(difference).argmax())
    return estimate(
        replace(dataset, observations=_Recoded(sample.rows, sample.response, difference, column)), recipe
    ), column


@dataclass(frozen=True)
class _Recoded(Sample):
    difference: Array
    column: int

    def source(self, schema: Schema, family: Family) -> Source:
        return super().source(schema, family).map(partial(_recoded, self.difference, self.column))


def _recoded(difference: Array, column: int, block: Block) -> Block:
    matrix = np.array(dense(block.design.matrix()))
    own = matrix[:, column] / difference[column]
    matrix -= np.outer(own, difference)
    matrix[:, column] = own
    return Block(as_design(matrix[:, 1:].copy(), centred=False), block.response)
