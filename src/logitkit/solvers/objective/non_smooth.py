"""The part of a penalty that has kinks: L1, and bounds."""

from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.jit import helper
from logitkit.solvers.objective.guards import TINY

L1, LOWER, UPPER = range(3)  # The rows of `kinks`, as kernels take a penalty.


class NonSmoothPenalty(NamedTuple):
    """`Σ strength * |x|` for `lower <= x <= upper`, with a value of each for every coordinate."""

    strength: Array
    lower: Array
    upper: Array

    def value(self, x: Array) -> float:
        return float(self.strength @ np.abs(x))

    def has_kinks(self) -> bool:
        return bool(self.strength.any() or np.isfinite(self.lower).any() or np.isfinite(self.upper).any())

    def pick(self, coordinates: Array) -> NonSmoothPenalty:
        return NonSmoothPenalty(*(values[coordinates] for values in self))

    def slope(self, x: Array, gradient: Array) -> Array:
        """The gradient of the whole along the steepest way down. It is zero everywhere just at the optimum."""
        rising = gradient + np.where(x >= 0, self.strength, -self.strength)
        falling = gradient + np.where(x > 0, self.strength, -self.strength)
        return np.minimum(rising, 0.0) * (x < self.upper) + np.maximum(falling, 0.0) * (x > self.lower)

    def least_curvature(self, x: Array, value: float, gradient: Array) -> Array:
        """With less, a coordinate's step would promise more than the whole `value`, or find no end at all."""
        return np.square(self.slope(x, gradient)) / (value + TINY)

    def leaves_zero(self, gradient: Array) -> Array:
        """Which coordinates, were they at zero, would move off it."""
        return ((gradient > self.strength) & (self.lower < 0)) | ((-gradient > self.strength) & (self.upper > 0))

    def face(self, x: Array, slope: Array) -> tuple[Array, Array]:
        """The box around `x`, on the side that `slope` leads down to, within which the penalty is linear."""
        side = np.where(x != 0, x, -slope) * (self.strength > 0)
        lower = np.where(side > 0, np.maximum(self.lower, 0.0), self.lower)
        upper = np.where(side < 0, np.minimum(self.upper, 0.0), self.upper)
        return lower, upper

    def is_inside(self, x: Array) -> Array:
        """Which coordinates are at no kink."""
        return ((x != 0) | (self.strength == 0)) & (x > self.lower) & (x < self.upper)


@helper
def shrunk(pull: float, curvature: float, kinks: Array, j: int) -> float:
    """Where `curvature * x² / 2 - pull * x` plus the penalty on coordinate `j` is least."""
    left = max(pull - kinks[L1, j], 0.0) + min(pull + kinks[L1, j], 0.0)
    return min(max(left / curvature, kinks[LOWER, j]), kinks[UPPER, j])
