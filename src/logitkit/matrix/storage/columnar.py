"""X as separate columns of doubles, such as a frame's, read where they lie."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from logitkit._support.arrays import Array
from logitkit.matrix.storage.centring import spaced_rows, typical_row
from logitkit.matrix.storage.dense import Dense


class Columnar(Dense):
    """The kernels get a list of addresses in place of a matrix. `owners` keeps that memory alive."""

    def __init__(self, addresses: Array, owners: object, centre: Array, start: int, stop: int) -> None:
        self._owners = owners
        self._hold(addresses, False, centre, start, stop)

    @classmethod
    def of(cls, columns: Sequence[Array], n_rows: int, centred: bool, owners: object = None) -> Self:
        columns = [np.ascontiguousarray(column, np.float64) for column in columns]
        assert all(column.shape == (n_rows,) for column in columns)
        addresses = np.array([column.ctypes.data for column in columns], np.int64)
        design = cls(addresses, (columns, owners), np.zeros(len(columns)), 0, n_rows)
        if not centred:
            return design
        sample = design.gathered(spaced_rows(n_rows)).T
        return design.recentred(typical_row(sample))

    @classmethod
    def _of_lines(cls, lines: Array, centre: Array) -> Self:
        addresses = lines.ctypes.data + lines.strides[0] * np.arange(len(lines))
        return cls(addresses, lines, centre, 0, lines.shape[1])

    def __reduce__(self) -> tuple[Any, ...]:
        return self._of_lines, (self.gathered(np.arange(self.n_rows)), self.centre)

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self.storage[0], self._owners, self.centre, self.start + start, self.start + stop)

    def take(self, rows: Array) -> Self:
        return self._of_lines(self.gathered(rows), self.centre)

    def recentred(self, centre: Array) -> Self:
        return type(self)(self.storage[0], self._owners, centre, self.start, self.start + self.n_rows)

    def _suits_blas(self, dtype: type) -> bool:
        return False

    def row_major(self) -> Dense:
        X = np.empty((self.n_rows, self.width - 1))
        for rows in self.tiles(np.arange(self.n_rows)):
            X[rows] = self.gathered(rows).T
        return Dense(X, self.centre)

    def columns(self, chosen: Array) -> Self:
        picks = chosen[1:] - 1
        stop = self.start + self.n_rows
        return type(self)(self.storage[0][picks], self._owners, self.centre[picks], self.start, stop)
