"""From the well-conditioned coordinates that solvers work in to the coefficients of the user's columns."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array


class Coordinates(NamedTuple):
    """Working columns are the user's minus `centre`, followed by the combinations of those in `mixing`."""

    centre: Array
    mixing: Array | None = None
    replaced: tuple[int, ...] = ()  # The column that each combination stands in for.

    @property
    def width(self) -> int:
        """The user's coefficients, the intercept included."""
        return len(self.centre) + 1

    def owners(self) -> Array:
        """For each working column, the user's column that it is or replaces."""
        return np.array([*range(len(self.centre) + 1), *self.replaced], np.intp)

    def unmixed(self, x: Array) -> Array:
        """Coefficients of the centred columns, for a vector or for each column of a matrix."""
        if self.mixing is None:
            return x.copy()
        width = len(self.mixing)
        return x[:width] + self.mixing @ x[width:]

    def original(self, x: Array) -> Array:
        """The intercept and coefficients of the user's columns, for a vector or each column of a matrix."""
        coef = self.unmixed(x)
        coef[0] -= self.centre @ coef[1:]
        return coef

    def working(self, coef: Array) -> Array:
        x = coef.copy()
        x[0] += self.centre @ coef[1:]
        return self.padded(x)

    def padded(self, x: Array) -> Array:
        """Working coordinates from the coefficients of the centred columns."""
        return x if self.mixing is None else np.concatenate([x, np.zeros(self.mixing.shape[1])])

    def extended(self, combinations: Array, replacing: Array) -> "Coordinates":
        """With further columns: combinations of the present working ones, each replacing one of them."""
        added = self.unmixed(combinations)
        mixing = added if self.mixing is None else np.hstack([self.mixing, added])
        return Coordinates(self.centre, mixing, (*self.replaced, *self.owners()[replacing]))
