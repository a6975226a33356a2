"""X as an array of another library, such as PyTorch or CuPy, which stays on its device.

So do a pass's margins, loss and curvatures. Coefficients and gradients cross to the host, and so does a sample of rows.
"""

import builtins
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.errors import DataError, SettingError
from logitkit.matrix.design import Change, Design
from logitkit.matrix.storage.centring import is_far_from_zero, spaced_rows, typical_row
from logitkit.matrix.storage.dense import Dense
from logitkit.matrix.storage.foreign import is_foreign, to_host

_TILE_VALUES = 1 << 25  # A copy in doubles takes 256 MB: enough to keep a device busy, and little of its memory.


def has_doubles(xp: Any, device: Any) -> bool:
    """Apple's GPUs, for one, have none."""
    return "float64" in xp.__array_namespace_info__().dtypes(device=device, kind="real floating")


class Device(Design):
    is_dense = True
    is_on_device = True

    def __init__(self, X: Any, centre: Array, xp: Any, device: Any, rounding: float) -> None:
        self.X = X
        self.centre = centre
        self.xp = xp
        self._device = device
        self.rounding = rounding
        self._dtype = xp.float64 if rounding == Design.rounding else xp.float32
        self.n_rows = X.shape[0]
        self.width = X.shape[1] + 1

    @classmethod
    def of(cls, X: Any, centred: bool) -> Self:
        try:
            from array_api_compat import array_namespace, device
        except ImportError:
            raise SettingError("An array on a GPU needs an extra: pip install 'logitkit[gpu]'.") from None
        if X.ndim != 2 or 0 in X.shape:
            raise DataError(f"X must have rows and columns; its shape is {tuple(X.shape)}.")
        X = X.detach() if hasattr(X, "detach") else X
        xp = array_namespace(X)
        if xp.isdtype(X.dtype, "complex floating"):
            raise DataError("Complex data not supported.")
        rounding = float(np.finfo(np.float64 if has_doubles(xp, device(X)) else np.float32).eps)
        design = cls(X, np.zeros(X.shape[1]), xp, device(X), rounding)
        if not centred:
            return design
        # Unless some column needs a centre, products read X where it lies.
        sample = design.rows(spaced_rows(design.n_rows))[:, 1:]
        return design.recentred(typical_row(sample)) if is_far_from_zero(sample).any() else design

    def _with(self, X: Any, centre: Array) -> Self:
        return type(self)(X, centre, self.xp, self._device, self.rounding)

    def sent(self, values: Any) -> Any:
        if is_foreign(values):
            return values
        dtype = self._dtype if values.dtype.kind == "f" else None
        return self.xp.asarray(np.array(values, order="C"), dtype=dtype, device=self._device)

    def empty(self, *shape: int) -> Any:
        return self.xp.empty(shape, dtype=self._dtype, device=self._device)

    def fetched(self, values: Any) -> Array:
        return np.asarray(to_host(values), np.float64)

    @property
    def pass_cost(self) -> float:
        return costs.on_device(costs.dense_pass(self.n_rows, self.width))

    @property
    def gram_cost(self) -> float:
        return costs.on_device(super().gram_cost)

    def parts(self, rows: int) -> Iterator[tuple[builtins.slice, Self]]:
        return super().parts(max(rows, _TILE_VALUES // self.width))

    def slice(self, start: int, stop: int) -> Self:
        return self._with(self.X[start:stop, :], self.centre)

    def take(self, rows: Array) -> Self:
        return self._with(self.xp.take(self.X, self.sent(rows), axis=0), self.centre)

    def columns(self, chosen: Array) -> Self:
        return self._with(self.xp.take(self.X, self.sent(chosen[1:] - 1), axis=1), self.centre[chosen[1:] - 1])

    def recentred(self, centre: Array) -> Self:
        return self._with(self.X, centre)

    def in_doubles(self) -> Design:
        return self if self.rounding == Design.rounding else Dense(to_host(self.X), self.centre)

    def _tiles(self, power: int | None = None, dtype: Any = None) -> Iterator[tuple[builtins.slice, Any]]:
        """Centred, without the constant."""
        for rows, part in self.parts(1):
            tile = part.X
            if self.centre.any():
                tile = self.xp.astype(tile, self._dtype, copy=False) - self.sent(self.centre)
            tile = self.xp.astype(tile, dtype or self._dtype, copy=False)
            yield rows, tile if power is None else tile**power

    def _summed(self, parts: Iterator[tuple[Any, Any]]) -> Array:
        """`tile.T @ matrix` over the parts, led by the constant's row."""
        xp = self.xp
        products = (xp.concat([xp.sum(matrix, axis=0, keepdims=True), tile.T @ matrix]) for tile, matrix in parts)
        return sum(map(self.fetched, products))  # type: ignore[return-value]

    def times(self, matrix: Array, power: int | None = None) -> Array:
        slopes = self.sent(matrix[1:])
        return np.concatenate([self.fetched(tile @ slopes) for _, tile in self._tiles(power)]) + matrix[0]

    def transposed_times(self, matrix: Array, power: int | None = None) -> Array:
        return self._summed((tile, self.sent(matrix[rows, :])) for rows, tile in self._tiles(power))

    def round_trip(self, matrix: Array, change: Change, *, single: bool = False) -> Array:
        dtype = self.xp.float32 if single else self._dtype
        matrix = self.xp.astype(self.sent(matrix), dtype, copy=False)

        def changed(rows: builtins.slice, tile: Any) -> tuple[Any, Any]:
            z = tile @ matrix[1:, :] + matrix[0, :]
            change(z, rows)
            return tile, z

        return self._summed(changed(*part) for part in self._tiles(dtype=dtype))

    def margins(self, coef: Array, power: int | None = None) -> Array:
        return self.times(coef[:, None], power).ravel()

    def transposed(self, values: Array, power: int | None = None) -> Array:
        return self.transposed_times(values[:, None], power).ravel()

    def curvature_product(self, curvature: Array, vector: Array) -> Array:
        weight = self.sent(curvature)

        def weigh(z: Any, rows: builtins.slice) -> None:
            z *= weight[rows, None]

        return self.round_trip(vector[:, None], weigh).ravel()

    def gram(self, weight: Array, rows: Array | None = None, unit: Array | None = None) -> Array:
        if rows is not None:
            return self.take(rows).gram(weight) if len(rows) else np.zeros((self.width, self.width))
        weight = self.sent(weight)
        gram = np.empty((self.width, self.width))
        gram[:, 1:] = self._summed((tile, tile * weight[part, None]) for part, tile in self._tiles())
        gram[0, 0] = float(self.xp.sum(weight))
        gram[1:, 0] = gram[0, 1:]
        return gram

    def pack(self, rows: Array, row_scale: Array, column_scale: Array, dtype: type) -> Array:
        values = np.ones((len(rows), self.width))
        for part, tile in self.take(rows)._tiles():
            values[part, 1:] = to_host(tile)
        return (values * row_scale[:, None] * column_scale).astype(dtype)
