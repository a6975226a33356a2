"""The L2 penalty, `(x - mean)' S (x - mean) / 2`."""

from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import SettingError


class Ridge(NamedTuple):
    strength: Array  # For one output: the diagonal of S, or all of it once columns have been mixed.
    mean: Array | None = None
    outputs: int = 1
    # Whether the outputs are relative to a first class. The penalty then falls on each class's distance from
    # the mean of all, which is where a penalty on every class's own coefficients would put them.
    relative: bool = False

    def times(self, x: Array) -> Array:
        if self.outputs > 1:
            x = x.reshape(self.outputs, -1)
            if self.relative:
                x = x - x.sum(axis=0) / (self.outputs + 1)
        return (self.strength * x if self.strength.ndim == 1 else x @ self.strength).ravel()

    def at(self, x: Array) -> tuple[float, Array]:
        """The value and gradient."""
        x = x if self.mean is None else x - self.mean
        gradient = self.times(x)
        return 0.5 * float(gradient.dot(x)), gradient

    def diagonal(self) -> Array:
        """For one output."""
        return self.strength if self.strength.ndim == 1 else self.strength.diagonal()

    def matrix(self) -> Array:
        """For one output."""
        return np.diag(self.strength) if self.strength.ndim == 1 else self.strength

    def uniform(self) -> float:
        """The strength that every slope shares."""
        slopes = self.diagonal()[1:]
        if slopes.min() < slopes.max():
            raise SettingError("SGD with a learning rate needs the same penalty on every column.")
        return float(slopes[0])

    def add_to(self, matrix: Array) -> None:
        if self.outputs > 1:
            coupling = np.eye(self.outputs)
            if self.relative:
                coupling -= 1 / (self.outputs + 1)
            width = len(self.strength)
            if self.strength.ndim == 1:
                blocks = matrix.reshape(self.outputs, width, self.outputs, width)
                blocks[:, np.arange(width), :, np.arange(width)] += self.strength[:, None, None] * coupling
            else:
                matrix += np.kron(coupling, self.strength)
        elif self.strength.ndim == 1:
            matrix.flat[:: len(matrix) + 1] += self.strength
        else:
            matrix += self.strength

    def plus(self, diagonal: Array) -> Ridge:
        return self._replace(strength=self.strength + (diagonal if self.strength.ndim == 1 else np.diag(diagonal)))

    def extended(self, combinations: Array) -> Ridge:
        """The same penalty once combinations of the columns have joined them."""
        change = np.hstack([np.eye(len(combinations)), combinations])
        return self._replace(strength=change.T @ self.matrix() @ change)
