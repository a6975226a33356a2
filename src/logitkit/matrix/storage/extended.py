"""Any design with a few dense columns added on the right."""

from typing import Self

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.matrix.design import Design
from logitkit.matrix.storage.dense import Dense


class Extended(Design):
    def __init__(self, base: Design, columns: Array) -> None:
        self._base = base
        self._columns = columns
        self._extra = Dense(columns, np.zeros(columns.shape[1]))
        self.n_rows = base.n_rows
        self.is_dense = base.is_dense
        self.rounding = base.rounding
        self.width = base.width + columns.shape[1]
        self.centre = np.concatenate([base.centre, self._extra.centre])

    @property
    def pass_cost(self) -> float:
        return costs.extended_pass(self._base.pass_cost, self._extra.pass_cost)

    @property
    def gram_cost(self) -> float:
        return self._base.gram_cost + self._columns.shape[1] * self.pass_cost

    def slice(self, start: int, stop: int) -> Self:
        return type(self)(self._base.slice(start, stop), self._columns[start:stop])

    def take(self, rows: Array) -> Self:
        return type(self)(self._base.take(rows), self._columns[rows])

    def recentred(self, centre: Array) -> Self:
        return type(self)(self._base.recentred(centre[: self._base.width - 1]), self._columns)

    def _extra_margins(self, coef: Array, power: int | None = None) -> Array:
        return self._extra.margins(np.concatenate([[0.0], coef[self._base.width :]]), power)

    def margins(self, coef: Array, power: int | None = None) -> Array:
        return self._base.margins(coef[: self._base.width], power) + self._extra_margins(coef, power)

    def transposed(self, values: Array, power: int | None = None) -> Array:
        return np.concatenate([self._base.transposed(values, power), self._extra.transposed(values, power)[1:]])

    def columns(self, chosen: Array) -> Design:
        split = self._base.width
        return Extended(self._base.columns(chosen[chosen < split]), self._columns[:, chosen[chosen >= split] - split])

    def times(self, matrix: Array) -> Array:
        return self._base.times(matrix[: self._base.width]) + self._columns @ matrix[self._base.width :]

    def pack(self, rows: Array, row_scale: Array, column_scale: Array, dtype: type) -> Array:
        split = self._base.width
        left = self._base.pack(rows, row_scale, column_scale[:split], dtype)[:, :split]
        right = self._columns[rows] * column_scale[split:] * row_scale[:, None]
        return np.concatenate([left, right], axis=1, dtype=dtype)

    def gram(self, weight: Array, rows: Array | None = None, unit: Array | None = None) -> Array:
        if rows is not None:
            return self.take(rows).gram(weight, None, unit)
        split = self._base.width
        gram = np.empty((self.width, self.width))
        gram[:split, :split] = self._base.gram(weight, None, None if unit is None else unit[:split])
        for j, column in enumerate(self._columns.T, split):
            gram[j] = gram[:, j] = self.transposed(weight * column)
        return gram
