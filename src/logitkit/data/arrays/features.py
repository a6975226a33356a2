"""X as a design. Clean arrays pass with no copy and no scan."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from logitkit._support.arrays import LARGEST, Array
from logitkit.data.dataset import Dataset, Observations
from logitkit.data.formula.schema import MatrixSchema, Schema
from logitkit.data.outcome import Outcome
from logitkit.errors import DataError
from logitkit.families import Family, family_for
from logitkit.matrix import Block, Design, Response, Source
from logitkit.matrix.source import Tally
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage import as_design
from logitkit.matrix.storage.foreign import to_host

# What is searched at a time for a bad value, so that the masks stay small.
_DENSE_VALUES = 1 << 20
_SPARSE_ROWS = 1 << 16


class Features(NamedTuple):
    schema: Schema
    design: Design
    unchecked: Any = None  # The matrix, if its values have not been looked at.
    columns: list[Any] | None = None  # Its columns' names, if it was a frame.

    @classmethod
    def of_matrix(cls, X: Any, columns: list[Any] | None, *, intercept: bool, centred: bool = True) -> Features:
        design = as_design(X, centred=centred and intercept)
        return cls(MatrixSchema(design.width, columns, intercept), design, X, columns)

    def bad_value(self) -> DataError | None:
        return None if self.unchecked is None else find_bad_value(self.unchecked, self.columns)

    def dataset(self, classes: Array, response: Response, n_jobs: int | None) -> Dataset:
        block = Block(self.design, response)

        def source(family: Family) -> Source:
            if self.design.is_on_device:  # It has its own parallelism.
                return InMemory([block], 1, lambda: block, Tally())
            return InMemory.split(block, n_jobs, family.pass_factor)

        observations = MatrixRows(source, self.bad_value)
        weighted = len(response.weight) > 0
        survey = weighted and not np.array_equal(response.weight, response.counts())
        return matrix_dataset(
            self.schema, classes, observations, has_offset=len(response.offset) > 0, weighted=weighted, survey=survey
        )


@dataclass(frozen=True)
class MatrixRows(Observations):
    """The columns are the user's own, so no other schema can apply to them."""

    make_source: Callable[[Family], Source]
    find_bad_value: Callable[[], DataError | None]

    def source(self, schema: Schema, family: Family) -> Source:
        return self.make_source(family)

    def bad_value(self) -> DataError | None:
        return self.find_bad_value()


def matrix_dataset(
    schema: Schema, classes: Array, observations: MatrixRows, *, has_offset: bool, weighted: bool, survey: bool
) -> Dataset:
    """With `survey`, the weights are not all repeats of rows."""
    family = family_for(len(classes))
    family.require(family.takes_offset or not has_offset, "offset")
    outcome = Outcome(
        "y",
        ("column", "y"),
        classes.tolist(),
        offset="offset" if has_offset else None,
        weights="sample_weight" if weighted else None,
        survey=survey,
    )
    return Dataset(schema=schema, outcome=outcome, family=family, observations=observations)


def find_bad_value(X: Any, columns: list[Any] | None = None) -> DataError | None:
    """The error for the first value that is missing, infinite or too large."""
    X = X.tocsr() if sparse.issparse(X) else to_host(X)
    step = max(1, _DENSE_VALUES // X.shape[1]) if isinstance(X, np.ndarray) else _SPARSE_ROWS
    for start in range(0, X.shape[0], step):
        part = X[start : start + step]
        rows, places = _bad_cells(part)
        if len(rows):
            column = int(places[0])
            name = column if columns is None else repr(columns[column])
            return _error_for(part[rows[0], column], f"row {start + rows[0]}, column {name}")
    return None


def _bad_cells(X: Any) -> tuple[Array, ...]:
    if isinstance(X, np.ndarray):
        return np.nonzero(~(np.abs(X, dtype=np.float64) <= LARGEST))
    entries = X.tocoo()
    is_bad = ~(np.abs(entries.data, dtype=np.float64) <= LARGEST)
    return tuple(axis[is_bad] for axis in entries.coords)


def missing_value(place: str) -> DataError:
    return DataError(f"Input X contains NaN. It has a missing value in {place}. Drop such rows or fill them in.")


def _error_for(value: float, place: str) -> DataError:
    if np.isnan(value):
        return missing_value(place)
    what = "infinity" if np.isinf(value) else f"{value:.3g}, beyond the limit of {LARGEST:.0e},"
    return DataError(f"X has {what} in {place}. Correct the value or rescale the column.")
