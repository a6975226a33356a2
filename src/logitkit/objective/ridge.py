"""The L2 penalty, `x' S x / 2`."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array


class Ridge(NamedTuple):
    strength: Array  # The diagonal of S, or all of it once columns have been mixed.

    def times(self, x: Array) -> Array:
        return self.strength * x if self.strength.ndim == 1 else self.strength @ x

    def diagonal(self) -> Array:
        return self.strength if self.strength.ndim == 1 else self.strength.diagonal()

    def add_to(self, matrix: Array) -> None:
        if self.strength.ndim == 1:
            matrix.flat[:: len(matrix) + 1] += self.strength
        else:
            matrix += self.strength

    def matrix(self) -> Array:
        return np.diag(self.strength) if self.strength.ndim == 1 else self.strength

    def plus(self, diagonal: Array) -> "Ridge":
        return Ridge(self.strength + (diagonal if self.strength.ndim == 1 else np.diag(diagonal)))

    def extended(self, combinations: Array) -> "Ridge":
        """The same penalty once combinations of the columns have joined them."""
        change = np.hstack([np.eye(len(combinations)), combinations])
        return Ridge(change.T @ self.matrix() @ change)
