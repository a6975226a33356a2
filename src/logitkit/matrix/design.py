"""What every way of storing X can do."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.jit import kernel
from logitkit._support.jit.native import call_loss
from logitkit.matrix.response import ABSENT, Response

_TILE_VALUES = 1 << 16  # A copied tile stays in the L2 cache ...
_TILE_ROWS = 512  # ... unless BLAS needs more rows than that to run at speed.
_MOST_TILE_ROWS = 2048  # Up to here a wide tile has two rows a column, so that adding up its product is a small cost.
# Threads wait for one another between tiles, which on this many values matters more than the cache.
_MANY_VALUES = 32 * _TILE_VALUES
_LARGE_TILE_VALUES = 4 * _TILE_VALUES
_LEAST_STEP_ROWS = 16  # In a tile for stochastic steps, so that even very wide rows share the cost of a call.
# A part of an unfused sweep stays in cache for its second use, unless adding up its gradient would then dominate.
_SWEEP_ROWS = 1 << 15
_SWEEP_ROWS_PER_COLUMN = 20

Change = Callable[[Array, slice], None]  # Alters some rows of a matrix in place, given their positions.


def padded(count: int, multiple: int) -> int:
    """`count`, rounded up."""
    return -(-count // multiple) * multiple


class Tile(NamedTuple):
    """A few rows without the constant: the rows `indices` of `dense`, or else compressed rows."""

    dense: Array | None
    starts: Array | None
    indices: Array
    data: Array = ABSENT

    @classmethod
    def of(cls, rows: Array) -> Tile:
        """From a matrix that is led by the constant."""
        return cls(np.ascontiguousarray(rows[:, 1:]), None, np.arange(len(rows)))


class Design(ABC):
    """Rows of the matrix `[1, X - centre]`: every vector of coefficients starts with the intercept.

    Centring keeps columns such as years and timestamps from swamping the arithmetic. It is applied
    as values are read: the caller's array is never changed.
    """

    n_rows: int
    width: int  # Columns, the constant included.
    centre: Array
    xp: Any = np  # The library that makes its products.
    is_dense = False  # Whether every column has an entry in every row.
    is_on_device = False  # Whether its products are made outside the host's memory.
    rounding = float(np.finfo(np.float64).eps)  # Of its most exact products.

    def sent(self, values: Array) -> Array:
        """To where the products are made. They take such an array in place of the host's."""
        return values

    def fetched(self, values: Array) -> Array:
        """The inverse of `sent`."""
        return values

    def empty(self, *shape: int) -> Array:
        """As if it had been sent."""
        return np.empty(shape)

    @property
    @abstractmethod
    def pass_cost(self) -> float:
        """Rough nanoseconds for one `sweep` on one core. `costs` says what depends on it."""

    @property
    def gram_cost(self) -> float:
        """Rough nanoseconds for the `gram` of every row."""
        return costs.dense_gram(self.n_rows, self.width)

    @abstractmethod
    def slice(self, start: int, stop: int) -> Self:
        """A view of adjacent rows."""

    @abstractmethod
    def take(self, rows: Array) -> Self:
        """A copy of chosen rows."""

    @abstractmethod
    def recentred(self, centre: Array) -> Self:
        """The same rows about another centre."""

    def in_doubles(self) -> Design:
        """Where the products are made in doubles, which may take a copy."""
        return self

    def row_major(self) -> Design:
        """Stored so that rows can be read quickly in any order, which may take a copy."""
        return self

    def tile(self, rows: Array, column_scale: Array | None = None) -> Tile:
        scale = np.ones(self.width) if column_scale is None else column_scale
        return Tile.of(self.pack(rows, np.ones(len(rows)), scale, np.float64))

    def compressed_rows(self) -> Tile | None:
        """Every row, if that takes no copy."""
        return None

    def entry_counts(self) -> Array:
        """How many entries `tile` gives each column, over all rows."""
        return np.full(self.width, float(self.n_rows))

    def occupied(self) -> Array:
        """The columns, but for some that have no entry, in the order in which the rows first use them."""
        return np.arange(self.width)

    @abstractmethod
    def margins(self, coef: Array, power: int | None = None) -> Array:
        """`X @ coef`. With `power` (2 or 4) each stored entry is first raised to it, which measures sizes."""

    @abstractmethod
    def transposed(self, values: Array, power: int | None = None) -> Array:
        """`X.T @ values`, with `power` as in `margins`."""

    def shifted_margins(self, coef: Array, offset: Array) -> Array:
        return self.margins(coef) + offset if len(offset) else self.margins(coef)

    def sweep(self, coef: Array, loss: int, response: Response, curvature: Array) -> tuple[float, Array]:
        """The value and gradient of the compiled loss at address `loss`. Fills each row's `curvature`."""
        value = 0.0
        gradient = np.zeros(self.width)
        for rows, part in self.parts(max(_SWEEP_ROWS, _SWEEP_ROWS_PER_COLUMN * self.width)):
            z = part.margins(coef)
            value += apply_loss(loss, z, curvature[rows], *response.pick(rows)[:3])
            gradient += part.transposed(z)
        return value, gradient

    @abstractmethod
    def columns(self, chosen: Array) -> Design:
        """A copy of some columns, in ascending order or in that of `occupied`. The first must be the constant."""

    def matrix(self) -> Any:
        """A copy, constant included: a NumPy array, or a SciPy sparse one where that is smaller."""
        return self.rows(np.arange(self.n_rows))

    def parts(self, rows: int) -> Iterator[tuple[builtins.slice, Self]]:
        """Views of at most `rows` rows each, with their positions."""
        for start in range(0, self.n_rows, rows):
            stop = min(start + rows, self.n_rows)
            yield slice(start, stop), self.slice(start, stop)

    @abstractmethod
    def pack(self, rows: Array, row_scale: Array, column_scale: Array, dtype: type) -> Array:
        """A dense, scaled copy of chosen rows. It may end in extra columns of zeros."""

    def rows(self, rows: Array) -> Array:
        """A dense copy of chosen rows."""
        ones = np.ones(max(len(rows), self.width))
        return self.pack(rows, ones[: len(rows)], ones[: self.width], np.float64)[:, : self.width]

    def times(self, matrix: Array) -> Array:
        """`X @ matrix`."""
        return np.column_stack([self.margins(column) for column in matrix.T.copy()])

    def transposed_times(self, matrix: Array, power: int | None = None) -> Array:
        """`X.T @ matrix`."""
        return np.column_stack([self.transposed(column, power) for column in matrix.T.copy()])

    def round_trip(self, matrix: Array, change: Change, *, single: bool = False) -> Array:
        """`X.T @ Z`, where `Z` is `X @ matrix` after the `change`. `single` allows single precision."""
        z = self.times(matrix)
        change(z, slice(None))
        return self.transposed_times(z)

    def squared_lengths(self, matrix: Array) -> Array:
        """Of each row of `X @ matrix`."""
        parts = (self.rows(rows) @ matrix for rows in self.tiles(np.arange(self.n_rows)))
        return np.concatenate([np.einsum("ij,ij->i", part, part) for part in parts])

    def curvature_product(self, curvature: Array, vector: Array) -> Array:
        """`X.T @ (curvature * (X @ vector))`."""
        return self.transposed(curvature * self.margins(vector))

    def gram(self, weight: Array, rows: Array | None = None, unit: Array | None = None) -> Array:
        """`X.T @ diag(weight) @ X`, over all rows or over `rows`, to which `weight` then belongs.

        `unit` allows single precision: it scales each column to a norm near one, so that nothing overflows.
        """
        rows = np.arange(self.n_rows) if rows is None else rows
        scale = np.ones(self.width) if unit is None else unit
        dtype = np.float64 if unit is None else np.float32
        gram = None
        for part, root in zip(self.tiles(rows), self.tiles(np.sqrt(weight)), strict=True):
            tile = self.pack(part, root, scale, dtype)
            product = (tile.T @ tile)[: self.width, : self.width]
            gram = product.astype(np.float64, copy=False) if gram is None else np.add(gram, product, out=gram)
        assert gram is not None
        if unit is not None:
            gram /= unit
            gram /= unit[:, None]
        return gram

    @property
    def tile_rows(self) -> int:
        """Rows that `tile` should be asked for at a time."""
        return max(_TILE_VALUES // self.width, _LEAST_STEP_ROWS)

    def tiles(self, values: Array) -> list[Array]:
        """`values`, one for each row, cut into as many as are copied at a time."""
        tile_values = _LARGE_TILE_VALUES if self.n_rows * self.width > _MANY_VALUES else _TILE_VALUES
        step = max(tile_values // self.width, min(2 * self.width, _MOST_TILE_ROWS), _TILE_ROWS)
        if len(values) <= step:
            return [values]
        return [values[i : i + step] for i in range(0, len(values), step)]


@kernel
def apply_loss(loss: int, z: Array, curvature: Array, y: Array, weight: Array, offset: Array) -> float:
    return call_loss(loss, 0, len(z), z, curvature, y, weight, offset)
