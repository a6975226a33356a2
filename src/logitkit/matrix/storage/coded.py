"""X as numeric columns and factors, which are never expanded into dummies."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.jit.simd import aligned_zeros
from logitkit.matrix.design import Design, Tile
from logitkit.matrix.response import Response
from logitkit.matrix.storage import coded_kernels as kernels
from logitkit.matrix.storage.columnar import Columnar
from logitkit.matrix.storage.narrow_kernels import Workspace

_PARTIAL_SUMS = 4  # The kernels keep so many for each column, so that rows of one level need not wait for each other.
_STEP_ROWS = 8192  # Compressed at a time for stochastic steps, so that SciPy's overhead is shared among many.
_COMPRESSED_ROWS = 1 << 17  # The most that are compressed at once, which bounds the copy.


class Coded(Design):
    """`places` says where the constant and the numeric columns stand. See the kernels for `codes` and `values`."""

    def __init__(
        self, numeric: Columnar, places: Array, codes: Array, values: Array, width: int, start: int = 0
    ) -> None:
        self._numeric = numeric
        self._places = places
        self._storage = (codes, values, start)
        self.n_rows = numeric.n_rows
        self.width = width

    @cached_property
    def centre(self) -> Array:  # type: ignore[override]
        centre = np.zeros(self.width - 1)
        centre[self._places[1:] - 1] = self._numeric.centre
        return centre

    def _with(self, numeric: Columnar, codes: Array, values: Array, start: int) -> Self:
        return type(self)(numeric, self._places, codes, values, self.width, start)

    @property
    def pass_cost(self) -> float:
        return self._numeric.pass_cost + costs.coded_pass(self.n_rows, slots=len(self._storage[0]))

    @property
    def gram_cost(self) -> float:
        slots = len(self._storage[0])
        return self._numeric.gram_cost + costs.coded_gram(self.n_rows, slots, self._numeric.width)

    def slice(self, start: int, stop: int) -> Self:
        codes, values, first = self._storage
        return self._with(self._numeric.slice(start, stop), codes, values, first + start)

    def take(self, rows: Array) -> Self:
        codes, values, start = self._storage
        return self._with(self._numeric.take(rows), codes.take(rows + start, 1), values.take(rows + start, 1), 0)

    def recentred(self, centre: Array) -> Self:
        return self._with(self._numeric.recentred(centre[self._places[1:] - 1]), *self._storage)

    def margins(self, coef: Array, power: int | None = None) -> Array:
        out = self._numeric.margins(coef[self._places], power)
        kernels.add_margins(*self._storage, power or 1, np.append(coef, 0.0), out)
        return out

    def transposed(self, values: Array, power: int | None = None) -> Array:
        sums = np.zeros((_PARTIAL_SUMS, self.width + 1))
        kernels.transposed(*self._storage, power or 1, values, sums)
        return self._joined(sums, self._numeric.transposed(values, power))

    def _joined(self, sums: Array, numeric: Array) -> Array:
        out = sums.sum(axis=0)[:-1]
        out[self._places] = numeric
        return out

    def sweep(self, coef: Array, loss: int, response: Response, curvature: Array) -> tuple[float, Array]:
        gradient = np.zeros(len(self._places))
        sums = np.zeros((_PARTIAL_SUMS, self.width + 1))
        numeric = *self._numeric.storage, coef[self._places], gradient
        coded = *self._storage, np.append(coef, 0.0), sums
        value = kernels.sweep(*numeric, *coded, loss, *response[:3], np.empty(self._numeric.tile_length), curvature)
        return value, self._joined(sums, gradient)

    def gram(self, weight: Array, rows: Array | None = None, unit: Array | None = None) -> Array:
        if rows is not None:
            return self.take(rows).gram(weight)
        places = self._places
        workspace = Workspace.of(len(self._places))
        half = np.zeros((self.width + 1, self.width + 1))
        sums = aligned_zeros(2, self.width + 1, len(workspace.square))
        kernels.cross_tables(*self._storage, weight, half)
        kernels.numeric_products(*self._numeric.storage, *self._storage, weight, *workspace, sums)
        half.flat[:: self.width + 2] += sums[1, :, len(places) - 1] / 2  # A dummy is its own square.
        half[:, places] = sums.sum(axis=0)[:, workspace.order()]
        kernels.add_transpose(half)
        gram = half[:-1, :-1]
        gram[np.ix_(places, places)] = workspace.gram()
        return gram

    def matrix(self) -> Any:
        from scipy import sparse

        codes, values, start = self._storage
        n = self.n_rows
        first = len(self._places)
        columns = np.empty((n, first + len(codes)), np.int32)
        data = np.ones((n, first + len(codes)))
        columns[:, :first] = self._places
        columns[:, first:] = codes[:, start : start + n].T
        data[:, :first] = self._numeric.matrix()
        data[:, first : first + len(values)] = values[:, start : start + n].T
        kept = columns < self.width
        starts = np.concatenate([[0], kept.sum(axis=1).cumsum()])
        return sparse.csr_array((data[kept], columns[kept], starts), shape=(n, self.width))

    # The rarer verbs go through compressed rows, a part at a time.

    def _compressed(self) -> Design:
        from logitkit.matrix.storage.sparse import Sparse

        X = self.matrix()[:, 1:]
        return Sparse(X.indptr, X.indices, X.data, self.centre)

    def pack(self, rows: Array, row_scale: Array, column_scale: Array, dtype: type) -> Array:
        return self.take(rows)._compressed().pack(np.arange(len(rows)), row_scale, column_scale, dtype)

    def squared_lengths(self, matrix: Array) -> Array:
        parts = (part._compressed() for _, part in self.parts(_COMPRESSED_ROWS))
        return np.concatenate([part.squared_lengths(matrix) for part in parts])

    @property
    def tile_rows(self) -> int:
        return _STEP_ROWS

    def tile(self, rows: Array, column_scale: Array | None = None) -> Tile:
        return self.take(rows)._compressed().tile(np.arange(len(rows)), column_scale)

    def entry_counts(self) -> Array:
        codes, _, start = self._storage
        own_codes = codes[:, start : start + self.n_rows].ravel()
        counts = np.bincount(own_codes, minlength=self.width + 1)[:-1].astype(np.float64)
        counts[self._places] = self.n_rows
        return counts

    def columns(self, chosen: Array) -> Design:
        codes, values, start = self._storage
        kept = np.isin(self._places, chosen)
        moved = np.full(self.width + 1, len(chosen), codes.dtype)
        moved[chosen] = np.arange(len(chosen))
        rows = slice(start, start + self.n_rows)
        numeric = self._numeric.columns(np.flatnonzero(kept))
        places = moved[self._places[kept]].astype(np.intp)
        return Coded(numeric, places, moved[codes[:, rows]], np.ascontiguousarray(values[:, rows]), len(chosen))
