"""From the well-conditioned coordinates that solvers work in to the coefficients of the user's columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array


class Coordinates(NamedTuple):
    """Working columns are the user's minus `centre`, followed by the combinations of those in `mixing`.

    Conversions take a vector, or a matrix with a vector in each column, laid out as its family says.
    """

    centre: Array
    outputs: int = 1
    extras: int = 0
    mixing: Array | None = None
    replaced: tuple[int, ...] = ()  # The column that each combination stands in for.
    occupied: Array | None = None  # The user's columns that these are, if empty ones were left out ...
    full_width: int = 0  # ... and how many the user has, the constant included.

    @property
    def width(self) -> int:
        """The user's columns, the constant included."""
        return len(self.centre) + 1

    def owners(self) -> Array:
        """For each working column, the user's column that it is or replaces."""
        return np.array([*range(self.width), *self.replaced], np.intp)

    def _each_output(self, convert: Callable[[Array], Array], x: Array) -> Array:
        if self.outputs == 1 and not self.extras:
            return convert(x)
        end = len(x) - self.extras
        return np.concatenate([*map(convert, np.split(x[:end], self.outputs)), x[end:]])

    def unmixed(self, x: Array) -> Array:
        """One output's coefficients of the centred columns."""
        return x.copy() if self.mixing is None else x[: self.width] + self.mixing @ x[self.width :]

    def padded(self, x: Array) -> Array:
        """The inverse of `unmixed`."""
        return x if self.mixing is None else np.concatenate([x, np.zeros(self.mixing.shape[1])])

    def original(self, x: Array) -> Array:
        """The intercepts and coefficients of the user's columns."""

        def convert(run: Array) -> Array:
            coef = self.unmixed(run)
            coef[0] -= self.centre @ coef[1:]
            if self.occupied is None:
                return coef
            whole = np.zeros((self.full_width, *coef.shape[1:]))
            whole[self.occupied] = coef
            return whole

        return self._each_output(convert, x)

    def working(self, coef: Array) -> Array:
        def convert(run: Array) -> Array:
            x = run.copy() if self.occupied is None else run[self.occupied]
            x[0] += self.centre @ x[1:]
            return self.padded(x)

        return self._each_output(convert, coef)

    def extended(self, combinations: Array, replacing: Array) -> Coordinates:
        """With further columns: combinations of the present working ones, each replacing one of them."""
        added = self.unmixed(combinations)
        mixing = added if self.mixing is None else np.hstack([self.mixing, added])
        return self._replace(mixing=mixing, replaced=(*self.replaced, *self.owners()[replacing]))
