"""The L2 penalty, `(x - mean)' S (x - mean) / 2`."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array
from logitkit.errors import SettingError


class Ridge(NamedTuple):
    strength: Array  # The diagonal of S, or all of it once columns have been mixed.
    mean: Array | None = None

    def times(self, x: Array) -> Array:
        return self.strength * x if self.strength.ndim == 1 else self.strength @ x

    def at(self, x: Array) -> tuple[float, Array]:
        """The value and gradient."""
        x = x if self.mean is None else x - self.mean
        pull = self.times(x)
        return 0.5 * float(pull.dot(x)), pull

    def diagonal(self) -> Array:
        return self.strength if self.strength.ndim == 1 else self.strength.diagonal()

    def uniform(self) -> float:
        """The strength that every slope shares."""
        slopes = self.diagonal()[1:]
        if slopes.min() < slopes.max():
            raise SettingError("SGD with a learning rate needs the same penalty on every column.")
        return float(slopes[0])

    def add_to(self, matrix: Array) -> None:
        if self.strength.ndim == 1:
            matrix.flat[:: len(matrix) + 1] += self.strength
        else:
            matrix += self.strength

    def matrix(self) -> Array:
        return np.diag(self.strength) if self.strength.ndim == 1 else self.strength

    def plus(self, diagonal: Array) -> "Ridge":
        return Ridge(self.strength + (diagonal if self.strength.ndim == 1 else np.diag(diagonal)), self.mean)

    def extended(self, combinations: Array) -> "Ridge":
        """The same penalty once combinations of the columns have joined them."""
        change = np.hstack([np.eye(len(combinations)), combinations])
        return Ridge(change.T @ self.matrix() @ change)
