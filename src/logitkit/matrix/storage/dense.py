"""X as an array of any layout and number type, read where it lies."""

import builtins
import operator
from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.jit.simd import ONE_REGISTER
from logitkit.matrix.design import Change, Design, Tile, padded
from logitkit.matrix.response import Response
from logitkit.matrix.storage import dense_kernels as kernels
from logitkit.matrix.storage.centring import is_far_from_zero, spaced_rows
from logitkit.matrix.storage.narrow_kernels import Workspace, narrow_gram, narrow_lengths

# With more columns than this and so few vectors, copying tiles for BLAS costs more than it saves. Tuned.
_BROAD = 1000
_FEW_VECTORS = 16
_VECTORS_AT_ONCE = 4  # That `transposed_many` takes.
# Our own kernels beat BLAS up to so many columns, but are worth loading only for so many rows. Tuned.
_NARROW = 72 if ONE_REGISTER else 40
_WORTH_COMPILING = 2000
# BLAS is up to twice as fast on a whole number of SIMD vectors. On few columns the padding outweighs that.
_BLAS_LANES = 8
_WORTH_PADDING = 24
# A tile for matrix products stays in the L2 cache, unless BLAS would have too few rows to run at speed.
_BLAS_TILE_VALUES = 1 << 15
_BLAS_TILE_ROWS = 384

# A sweep uses each tile twice, so it must stay in cache. Stored by rows, it is 16 kB where it can be ...
_TILE_VALUES = 2048
_TILE_MULTIPLE = 16  # Rows, which keep the loss on whole SIMD vectors.
_MOST_TILE_ROWS = 256
# ... and by columns, each column's run must be long enough to stream, but is halved where there are many.
_RUN_ROWS = 512
_MANY_RUNS = 256


def _tile_length(width: int, by_row: bool) -> int:
    if not by_row:
        return _RUN_ROWS if width <= _MANY_RUNS else _RUN_ROWS // 2
    rows = _TILE_VALUES // width // _TILE_MULTIPLE * _TILE_MULTIPLE
    return max(_TILE_MULTIPLE, min(_MOST_TILE_ROWS, rows))


class Dense(Design):
    is_dense = True

    def __init__(self, X: Array, centre: Array, start: int = 0, stop: int | None = None) -> None:
        row_step, column_step = X.strides
        self.X = X
        by_row = X.flags.c_contiguous or abs(column_step) <= abs(row_step)
        lines: Array = X.view() if by_row else X.T
        lines.setflags(write=False)  # One compiled kernel then serves writable and read-only input.
        self._hold(lines, by_row, centre, start, len(X) if stop is None else stop)

    def _hold(self, lines: Array, by_row: bool, centre: Array, start: int, stop: int) -> None:
        self.centre = centre
        self.start = start
        self._by_row = by_row
        self.n_rows = stop - start
        self.width = len(centre) + 1
        self.tile_length = _tile_length(self.width, by_row)
        self.storage: tuple[Array, Array | None, Array | None, int]  # As the kernels take it.
        self.storage = (lines, centre, None, start) if by_row else (lines, None, centre, start)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.X, self.centre, self.start, self.start + self.n_rows)

    @property
    def pass_cost(self) -> float:
        return costs.dense_pass(self.n_rows, self.width)

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self.X, self.centre, self.start + start, self.start + stop)

    def take(self, rows: Array) -> Self:
        if not self._by_row:
            return type(self)(self.gathered(rows, self.X.dtype).T, self.centre)
        # np.take is quicker than indexing, but would first copy an array that has gaps.
        rows = rows + self.start
        return type(self)(self.X.take(rows, axis=0) if self.X.flags.c_contiguous else self.X[rows], self.centre)

    def gathered(self, rows: Array, dtype: Any = np.float64) -> Array:
        """From storage by columns: a copy of chosen rows, not centred, with a line for each column."""
        lines = np.empty((self.width - 1, len(rows)), dtype)
        kernels.gather(self.storage[0], self.start, rows, lines)
        return lines

    def recentred(self, centre: Array) -> Self:
        return type(self)(self.X, centre, self.start, self.start + self.n_rows)

    def row_major(self) -> Dense:
        if self._by_row:
            return self
        return type(self)(np.ascontiguousarray(self.X[self.start : self.start + self.n_rows]), self.centre)

    def tile(self, rows: Array, column_scale: Array | None = None) -> Tile:
        if column_scale is None and self._by_row and not self.centre.any():
            return Tile(self.storage[0], None, rows + self.start)
        return super().tile(rows, column_scale)

    def margins(self, coef: Array, power: int | None = None) -> Array:
        out = np.empty(self.n_rows)
        kernels.margins(*self.storage, self.tile_length, power, coef, out)
        return out

    def transposed(self, values: Array, power: int | None = None) -> Array:
        out = np.zeros(self.width)
        kernels.transposed(*self.storage, self.tile_length, power, values, out)
        return out

    def sweep(self, coef: Array, loss: int, response: Response, curvature: Array) -> tuple[float, Array]:
        gradient = np.zeros(self.width)
        scratch = np.empty(self.tile_length)
        value = kernels.sweep(*self.storage, self.tile_length, coef, loss, *response[:3], scratch, curvature, gradient)
        return value, gradient

    def curvature_product(self, curvature: Array, vector: Array) -> Array:
        out = np.zeros(self.width)
        kernels.curvature_product(*self.storage, self.tile_length, curvature, vector, np.empty(self.tile_length), out)
        return out

    def columns(self, chosen: Array) -> Self:
        lines = self.storage[0]
        picks = chosen[1:] - 1
        rows = slice(self.start, self.start + self.n_rows)
        if self._by_row and lines.flags.c_contiguous:
            return type(self)(lines[rows].take(picks, axis=1), self.centre[picks])
        return type(self)(self.X[rows].T[picks].T, self.centre[picks])

    def _tiles(self, dtype: type = np.float64) -> Iterator[tuple[builtins.slice, Array]]:
        """Copies for BLAS."""
        units = np.ones(self.width)
        step = max(_BLAS_TILE_VALUES // self.width, _BLAS_TILE_ROWS)
        for start in range(0, self.n_rows, step):
            rows = np.arange(start, min(start + step, self.n_rows))
            yield slice(start, start + step), self.pack(rows, np.ones(len(rows)), units, dtype)[:, : self.width]

    def times(self, matrix: Array) -> Array:
        out = np.empty((self.n_rows, matrix.shape[1]))
        for rows, tile in self._tiles():
            np.matmul(tile, matrix, out=out[rows])
        return out

    def transposed_times(self, matrix: Array, power: int | None = None) -> Array:
        count = matrix.shape[1]
        if power is None and self.width > _BROAD and count <= _FEW_VECTORS:
            vectors = np.zeros((padded(count, _VECTORS_AT_ONCE), self.n_rows))
            vectors[:count] = matrix.T
            out = np.zeros((len(vectors), self.width))
            out[:, 0] = vectors.sum(axis=1)
            kernels.transposed_many(*self.storage, vectors, out)
            return out[:count].T
        parts = ((tile if power is None else tile**power).T @ matrix[rows] for rows, tile in self._tiles())
        return reduce(operator.iadd, parts)

    def round_trip(self, matrix: Array, change: Change, *, single: bool = False) -> Array:
        dtype = np.float32 if single else np.float64
        total = np.zeros(matrix.shape)
        if not self._suits_blas(dtype):
            matrix = np.ascontiguousarray(matrix, dtype)
            for rows, tile in self._tiles(dtype):
                z = tile @ matrix
                change(z, rows)
                total += tile.T @ z
            return total
        slopes = np.ascontiguousarray(matrix[1:], dtype)
        intercepts = (matrix[0] - self.centre @ matrix[1:]).astype(dtype)
        X = self.X[self.start : self.start + self.n_rows]
        step = max(2 * _BLAS_TILE_VALUES // (self.width + matrix.shape[1]), _BLAS_TILE_ROWS)
        ones = np.ones(min(step, len(X)), dtype)
        for start in range(0, len(X), step):
            z = (tile := X[start : start + step]) @ slopes
            z += intercepts
            change(z, slice(start, start + step))
            total[0] += ones[: len(z)] @ z
            total[1:] += (z.T @ tile).T
        total[1:] -= np.outer(self.centre, total[0])
        return total

    def _suits_blas(self, dtype: type) -> bool:
        """Whether BLAS can read X where it lies, with the centre taken off afterwards at no loss that matters."""
        return self.X.dtype == dtype and self.X.flags.forc and self.n_rows > 0 and self._is_near_zero

    @cached_property
    def _is_near_zero(self) -> bool:
        return not is_far_from_zero(self.X[self.start + spaced_rows(self.n_rows)].astype(np.float64)).any()

    @property
    def _narrow(self) -> bool:
        return self.width <= _NARROW and self.n_rows >= _WORTH_COMPILING

    def squared_lengths(self, matrix: Array) -> Array:
        if not self._narrow or matrix.shape[1] > self.width:
            return super().squared_lengths(matrix)
        out = np.empty(self.n_rows)
        workspace = Workspace.of(self.width)
        workspace.square[workspace.order(), : matrix.shape[1]] = matrix
        narrow_lengths(*self.storage, out, *workspace)
        return out

    def gram(self, weight: Array, rows: Array | None = None, unit: Array | None = None) -> Array:
        if rows is not None or not self._narrow:
            return super().gram(weight, rows, unit)
        workspace = Workspace.of(self.width)
        narrow_gram(*self.storage, weight, *workspace)
        return workspace.gram()

    def pack(self, rows: Array, row_scale: Array, column_scale: Array, dtype: type) -> Array:
        width = self.width if self.width < _WORTH_PADDING else padded(self.width, _BLAS_LANES)
        lines: Array = np.empty((len(rows), width) if self._by_row else (width, len(rows)), dtype)
        kernels.pack(*self.storage, rows, row_scale, column_scale, lines)
        return lines if self._by_row else lines.T
