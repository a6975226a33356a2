"""Whether two models are of the same rows, in any order, and one is a special case of the other."""

from dataclasses import replace

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.data.observations import Sample
from logitkit.data.tables.columns import Column, Numbers
from logitkit.errors import DataError
from logitkit.fitting.diagnosis.rank import spans
from logitkit.fitting.methods.base import loss_of
from logitkit.fitting.result import Result
from logitkit.matrix import Response
from logitkit.matrix.storage import as_design
from logitkit.solvers.objective.derived import of_columns


def require_nested(small: Result, large: Result, purpose: str) -> None:
    inner, outer = (result.training_for(purpose).dataset for result in (small, large))
    first, second = (result.rows_for(purpose) for result in (small, large))
    if first.rows.n != second.rows.n:
        counts = f"{small.n_obs:,} and {large.n_obs:,}"
        raise DataError(f"The models use different rows ({counts}). Fit both to the same complete rows.")
    if type(inner.family) is not type(outer.family):
        raise DataError("The models are of different kinds.")

    def objection(own: Sample, other: Sample) -> str | None:
        if not all(map(np.array_equal, _outcomes(own.response), _outcomes(other.response), strict=True)):
            return "The models have different outcomes, weights or strata."
        if not _is_nested(small, replace(inner, observations=own), replace(outer, observations=other)):
            return f"{small.formula} is not nested in {large.formula}, or their rows differ. Compare their aic instead."
        return None

    if objection(first, second):
        shared = [name for name in first.rows.columns if name in second.rows.columns]
        if reason := objection(_sorted(first, shared), _sorted(second, shared)):
            raise DataError(reason)


def _outcomes(response: Response) -> list[Array]:
    return [response.y, response.weights(), np.array(list(response.groups.values()))]


def _sorted(sample: Sample, names: list[str]) -> Sample:
    """Rows that tie are alike in all that the two models share. A group is then named by its first row."""
    keys = [_ranks(sample.rows.columns[name]) for name in names]
    sample = sample.take(np.lexsort([*keys, sample.response.weights(), sample.response.y]))
    groups = {name: np.unique(codes, return_index=True)[1][codes] for name, codes in sample.response.groups.items()}
    return Sample(sample.rows, sample.response._replace(groups=groups))


def _ranks(column: Column) -> Array:
    """The same whatever order a frame gave its levels."""
    if isinstance(column, Numbers):
        return column.values
    return column.mapped(np.append(np.argsort(np.argsort(list(map(str, column.levels)))), -1))


def _is_nested(small: Result, inner: Dataset, outer: Dataset) -> bool:
    """Any log-odds that the smaller model can give, the larger must be able to give too."""
    width = small.schema.width
    probe = np.random.default_rng(0).uniform(1, 2, width) * ~small.is_aliased[:width]
    probe[0] *= inner.fits_intercept
    columns = of_columns(loss_of(outer))
    shift = _offsets(inner) - _offsets(outer)
    spans_offset = not shift.any() or spans(columns, as_design(shift[:, None], centred=False), np.array([0.0, 1.0]))
    return spans_offset and spans(columns, inner.source.whole().design, probe)


def _offsets(dataset: Dataset) -> Array:
    response = dataset.source.whole().response
    return response.offset if len(response.offset) else np.zeros(len(response.y))
