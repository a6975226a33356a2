"""X as compressed sparse rows, which stay sparse."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.jit.simd import LANES
from logitkit.matrix.design import Design, Tile, padded
from logitkit.matrix.response import Response
from logitkit.matrix.storage import sparse_kernels as kernels
from logitkit.matrix.storage.centring import is_far_from_zero, spaced_rows, typical_row
from logitkit.matrix.storage.sparse_checks import as_sound_rows

_SWEEP_ROWS = 32  # Enough for the loss to vectorise, and so few that their entries are still in cache afterwards.
_FEW_ENTRIES = 100  # Columns for each entry.
_STEP_ROWS = 4096  # Gathered at a time for stochastic steps, so that SciPy's overhead is shared among many.


def _as_read_only(values: Array, dtype: Any) -> Array:
    view = np.ascontiguousarray(values).view(dtype)
    view.setflags(write=False)
    return view


class Sparse(Design):
    """`data` has its centre taken off already. Only a column with a value in every row can have one."""

    def __init__(self, starts: Array, columns: Array, data: Array, centre: Array) -> None:
        unsigned = f"u{columns.itemsize}"
        starts = _as_read_only(starts, f"u{starts.itemsize}")
        self._storage = (starts, _as_read_only(columns, unsigned), _as_read_only(data, data.dtype))
        self.centre = centre
        self.n_rows = len(starts) - 1
        self.width = len(centre) + 1
        self._entries = slice(int(starts[0]), int(starts[-1]))

    @classmethod
    def from_scipy(cls, X: Any, *, centred: bool) -> Self:
        X = as_sound_rows(X)
        data = X.data if X.dtype in (np.float32, np.float64) else X.data.astype(np.float64)
        design = cls(X.indptr, X.indices, data, np.zeros(X.shape[1]))
        return design._with_offsets_removed() if centred else design

    def _with_offsets_removed(self) -> Self:
        """Centre columns such as years and timestamps, which a pipeline stacks beside its dummies."""
        starts, columns, _ = self._storage
        runs = [slice(starts[i], starts[i + 1]) for i in spaced_rows(self.n_rows)]
        present, counts = np.unique(np.concatenate([columns[run] for run in runs]), return_counts=True)
        if not len(full := present[counts >= len(runs)].astype(np.intp)):
            return self
        values = self.take(spaced_rows(self.n_rows))._matrix()[:, full].toarray()
        far = is_far_from_zero(values)
        if not far.any():
            return self
        X = self._matrix().astype(np.float64)
        X.sum_duplicates()
        centre = np.zeros(self.width - 1)
        centre[full[far]] = typical_row(values)[far]
        centre[np.bincount(X.indices, minlength=len(centre)) < self.n_rows] = 0.0
        X.data -= centre[X.indices]
        return type(self)(X.indptr, X.indices, X.data, centre)

    def _matrix(self) -> Any:
        """SciPy's view of these rows, without the constant."""
        starts, columns, data = self._storage
        starts = (starts - starts[0]).view(f"i{starts.itemsize}")
        columns = columns.view(f"i{columns.itemsize}")
        matrix = sparse.csr_array((self.n_rows, self.width - 1), dtype=data.dtype)
        # Set directly, because the constructor copies a small part of a large array.
        matrix.indptr = starts
        matrix.indices = columns[self._entries]
        matrix.data = data[self._entries]
        return matrix

    @property
    def pass_cost(self) -> float:
        return costs.sparse_pass(self.n_rows, entries=self._entries.stop - self._entries.start)

    @cached_property
    def _pairwise_cost(self) -> float:
        lengths = np.diff(self._storage[0]) + 2.0  # With the constant, and one more for starting a row.
        return costs.sparse_gram(pairs=float(np.square(lengths).sum()), width=self.width)

    @property
    def gram_cost(self) -> float:
        return min(self._pairwise_cost, super().gram_cost)

    def slice(self, start: int, stop: int) -> Self:
        starts, columns, data = self._storage
        return type(self)(starts[start : stop + 1], columns, data, self.centre)

    def take(self, rows: Array) -> Self:
        X = self._matrix()[rows]
        return type(self)(X.indptr, X.indices, X.data, self.centre)

    def recentred(self, centre: Array) -> Self:
        shift = self.centre - centre
        moved = np.flatnonzero(shift)
        if not len(moved):
            return self
        entries = (
            np.tile(shift[moved], self.n_rows),
            np.tile(moved, self.n_rows),
            np.arange(self.n_rows + 1) * len(moved),
        )
        X = self._matrix() + sparse.csr_array(entries, shape=(self.n_rows, len(centre)))
        return type(self)(X.indptr, X.indices, X.data, centre)

    @property
    def tile_rows(self) -> int:
        return _STEP_ROWS

    def tile(self, rows: Array, column_scale: Array | None = None) -> Tile:
        X = self._matrix()[rows]
        data = X.data if column_scale is None else X.data * column_scale[1:][X.indices]
        return Tile(dense=None, starts=X.indptr, indices=X.indices, data=data)

    def compressed_rows(self) -> Tile:
        return Tile(None, *self._storage)

    def entry_counts(self) -> Array:
        return np.concatenate([[float(self.n_rows)], np.bincount(self._matrix().indices, minlength=self.width - 1)])

    def occupied(self) -> Array:
        own = self._storage[1][self._entries]
        found = np.zeros(min(len(own), self.width) + 2, np.intp)
        return found[: kernels.first_uses(own, np.zeros(self.width, bool), found)]

    def _pairs(self, inputs: Array | float) -> Array:
        pairs = np.zeros(2 * self.width)
        pairs[::2] = inputs
        return pairs

    def _storage_for(self, power: int | None) -> tuple[Array, Array, Array]:
        """Entries in one place add up, so their powers are taken only once they are summed."""
        return self._storage if power is None else self._summed

    @cached_property
    def _summed(self) -> tuple[Array, Array, Array]:
        starts, columns, _ = self._storage
        if not kernels.has_repeats(starts, columns, np.full(self.width, -1, np.int64)):
            return self._storage
        X = self._matrix().astype(np.float64)
        X.sum_duplicates()
        return type(self)(X.indptr, X.indices, X.data, self.centre)._storage

    def margins(self, coef: Array, power: int | None = None) -> Array:
        out = np.empty(self.n_rows)
        kernels.margins(*self._storage_for(power), power, np.ascontiguousarray(coef), out)
        return out

    def transposed(self, values: Array, power: int | None = None) -> Array:
        pairs = self._pairs(0.0)
        kernels.transposed(*self._storage_for(power), power, values, pairs)
        return pairs[1::2].copy()

    def sweep(self, coef: Array, loss: int, response: Response, curvature: Array) -> tuple[float, Array]:
        pairs = self._pairs(coef)
        value = kernels.sweep(*self._storage, loss, *response[:3], np.empty(_SWEEP_ROWS), curvature, pairs)
        return value, pairs[1::2].copy()

    def curvature_product(self, curvature: Array, vector: Array) -> Array:
        pairs = self._pairs(vector)
        kernels.curvature_product(*self._storage, curvature, pairs)
        return pairs[1::2].copy()

    def times(self, matrix: Array) -> Array:
        out = np.empty((self.n_rows, matrix.shape[1]))
        kernels.times(*self._storage, np.ascontiguousarray(matrix), out)
        return out

    def transposed_times(self, matrix: Array, power: int | None = None) -> Array:
        # Whole vectors can be added to padded rows, which is much faster than storing part of one.
        out = np.zeros((self.width, padded(matrix.shape[1], LANES)))
        kernels.transposed_times(*self._storage_for(power), power, np.ascontiguousarray(matrix), out)
        return out[:, : matrix.shape[1]]

    def squared_lengths(self, matrix: Array) -> Array:
        if self._pairwise_cost > super().gram_cost:
            return super().squared_lengths(matrix)
        out = np.empty(self.n_rows)
        kernels.quadratic_forms(*self._storage, matrix @ matrix.T, out)
        return np.maximum(out, 0.0)

    def columns(self, chosen: Array) -> Self:
        starts, columns, data = self._storage
        picks = chosen[1:] - 1
        own = columns[self._entries]
        if len(own) * _FEW_ENTRIES < self.width and len(picks):  # A table of every column would cost more.
            order = np.argsort(picks, kind="stable")
            places = order[np.minimum(np.searchsorted(picks, own, sorter=order), len(picks) - 1)]
            values = np.where(picks[places] == own, data[self._entries], 0)
            return type(self)(starts - starts[0], places.astype(columns.dtype), values, self.centre[picks])
        moved = np.full(self.width - 1, -1, np.int32)
        moved[picks] = np.arange(len(picks))
        if kernels.renumber(own, moved, renumbered := np.empty_like(own)):  # The values need no copy.
            return type(self)(starts - starts[0], renumbered, data[self._entries], self.centre[picks])
        del renumbered
        room = kernels.count_selected(own, moved) + 1
        kept = np.zeros(self.n_rows + 1, starts.dtype), np.empty(room, columns.dtype), np.empty(room, data.dtype)
        kernels.select_columns(starts, columns, data, moved, *kept)
        return type(self)(*kept, self.centre[picks])

    def matrix(self) -> Any:
        return sparse.hstack([sparse.csr_array(np.ones((self.n_rows, 1))), self._matrix()], "csr", np.float64)

    def pack(self, rows: Array, row_scale: Array, column_scale: Array, dtype: type) -> Array:
        out: Array = np.zeros((len(rows), self.width), dtype)
        kernels.pack(*self._storage, rows, row_scale, column_scale, out)
        return out

    def gram(self, weight: Array, rows: Array | None = None, unit: Array | None = None) -> Array:
        if self._pairwise_cost > super().gram_cost:
            return super().gram(weight, rows, unit)
        half = np.zeros((self.width, self.width))
        kernels.half_gram(*self._storage, np.arange(self.n_rows) if rows is None else rows, weight, half)
        return half + half.T
