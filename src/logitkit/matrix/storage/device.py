"""X as an array of another library, such as PyTorch or CuPy, which stays on its device.

Only vectors cross to the host: coefficients, and a few numbers for each row.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.errors import DataError, SettingError
from logitkit.matrix.design import Design
from logitkit.matrix.storage.centring import spaced_rows, typical_row

_TILE_VALUES = 1 << 25  # A copy in doubles takes 256 MB: enough to keep a device busy, and little of its memory.


def is_device_array(X: Any) -> bool:
    return type(X).__module__.partition(".")[0] in ("torch", "cupy", "array_api_strict")


def to_host(values: Any) -> Any:
    """Anything but a device's array is left as it is."""
    if not is_device_array(values):
        return values
    if hasattr(values, "detach"):
        return values.detach().cpu().numpy()
    if hasattr(values, "get"):
        return values.get()
    host = values.__array_namespace__().__array_namespace_info__().default_device()
    return np.from_dlpack(values.to_device(host))


class Device(Design):
    def __init__(self, X: Any, centre: Array) -> None:
        try:
            from array_api_compat import array_namespace, device
        except ImportError:
            raise SettingError("PyTorch and CuPy arrays need an extra: pip install 'logitkit[gpu]'.") from None
        self.X = X
        self.centre = centre
        self._xp = array_namespace(X)
        self._device = device(X)
        self.n_rows = X.shape[0]
        self.width = X.shape[1] + 1

    @classmethod
    def of(cls, X: Any, centred: bool) -> Self:
        if X.ndim != 2 or 0 in X.shape:
            raise DataError(f"X must have rows and columns; its shape is {tuple(X.shape)}.")
        X = X.detach() if hasattr(X, "detach") else X
        design = cls(X, np.zeros(X.shape[1]))
        if not centred:
            return design
        sample = design.rows(spaced_rows(design.n_rows))[:, 1:]
        return design.recentred(typical_row(sample))

    def sent(self, values: Array) -> Any:
        return self._xp.asarray(np.array(values, order="C"), device=self._device)

    @property
    def pass_cost(self) -> float:
        return costs.device_pass(self.n_rows, self.width)

    def parts(self, rows: int) -> Iterator[tuple[Any, Self]]:
        return super().parts(max(rows, _TILE_VALUES // self.width))

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self.X[start:stop, :], self.centre)

    def take(self, rows: Array) -> Self:
        return type(self)(self._xp.take(self.X, self.sent(rows), axis=0), self.centre)

    def columns(self, chosen: Array) -> Self:
        return type(self)(self._xp.take(self.X, self.sent(chosen[1:] - 1), axis=1), self.centre[chosen[1:] - 1])

    def recentred(self, centre: Array) -> Self:
        return type(self)(self.X, centre)

    def _tiles(self, power: int | None = None) -> Iterator[tuple[Any, Any]]:
        """Centred doubles, without the constant."""
        for rows, part in self.parts(1):
            tile = self._xp.astype(part.X, self._xp.float64, copy=False) - self.sent(self.centre)
            yield rows, tile if power is None else tile**power

    def times(self, matrix: Array, power: int | None = None) -> Array:
        slopes = self.sent(matrix[1:])
        return np.concatenate([to_host(tile @ slopes) for _, tile in self._tiles(power)]) + matrix[0]

    def transposed_times(self, matrix: Array, power: int | None = None) -> Array:
        sums = sum(to_host(tile.T @ self.sent(matrix[rows])) for rows, tile in self._tiles(power))
        return np.vstack([matrix.sum(axis=0), sums])

    def margins(self, coef: Array, power: int | None = None) -> Array:
        return self.times(coef[:, None], power).ravel()

    def transposed(self, values: Array, power: int | None = None) -> Array:
        return self.transposed_times(values[:, None], power).ravel()

    def gram(self, weight: Array, rows: Array | None = None, unit: Array | None = None) -> Array:
        if rows is not None:
            return self.take(rows).gram(weight) if len(rows) else np.zeros((self.width, self.width))
        gram = np.zeros((self.width, self.width))
        for part, tile in self._tiles():
            weighted = tile * self.sent(weight[part, None])
            gram[1:, 1:] += to_host(tile.T @ weighted)
            gram[0, 1:] += to_host(self._xp.sum(weighted, axis=0))
        gram[0, 0] = weight.sum()
        gram[1:, 0] = gram[0, 1:]
        return gram

    def pack(self, rows: Array, row_scale: Array, column_scale: Array, dtype: type) -> Array:
        tiles = [to_host(tile) for _, tile in self.take(rows)._tiles()] or [np.empty((0, self.width - 1))]
        values = np.column_stack([np.ones(len(rows)), np.concatenate(tiles)])
        return (values * row_scale[:, None] * column_scale).astype(dtype)
