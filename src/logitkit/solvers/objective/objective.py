"""The smooth function that is minimised: `sum(weight * loss) + x' S x / 2`."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import BINARY, Family, Sketch, Totals
from logitkit.matrix import Source
from logitkit.solvers.objective.coordinates import Coordinates
from logitkit.solvers.objective.ridge import Ridge

_MOST_ROWS = 1e4  # Whose loss a gap is measured against, so that a rare level is resolved among millions.
_SINGLE_ROUNDING = float(np.finfo(np.float32).eps)
_LIGHTEST = 1e-4  # Of the mean weight. Lighter rows would ask for more digits than there are.


class Point(NamedTuple):
    x: Array
    value: float
    gradient: Array

    @property
    def finite(self) -> bool:
        return math.isfinite(self.value + self.gradient.dot(self.gradient))


@dataclass(slots=True)
class Objective:
    """Vectors are in working coordinates, laid out as the family says. They must not be changed once passed in.

    Other objectives are made from this one by the functions in `derived`.
    """

    source: Source
    coordinates: Coordinates
    family: Family
    totals: Totals
    ridge: Ridge | None = None
    fixed: Array | None = None  # Coordinates that keep their starting value: to a solver they look solved.

    @property
    def width(self) -> int:
        return self.source.width

    @property
    def size(self) -> int:
        return self.family.size(self.source.width)

    @property
    def pass_cost(self) -> float:
        return self.source.pass_cost * self.family.pass_factor

    @property
    def gram_cost(self) -> float:
        return self.source.gram_cost * self.family.gram_factor

    @property
    def rounding(self) -> float:
        """Of the rows' margins."""
        return _SINGLE_ROUNDING if self.family.is_single else self.source.rounding

    @property
    def is_binomial_in_memory(self) -> bool:
        """Whether each row has one margin with the binomial loss, and can be visited in any order."""
        return self.source.is_in_memory and self.family.is_one_run and self.family.has_canonical_link

    @property
    def has_intercept(self) -> bool:
        """Judged by the last output, since the first of several may be held at zero."""
        return self.fixed is None or self.width * (self.family.outputs - 1) not in self.fixed

    def start(self) -> Array:
        """The model with no predictors."""
        return self.without_fixed(self.family.start(self.totals, self.width))

    def magnitude(self, value: float) -> float:
        """What a gap in the objective is measured against: the value itself, within two bounds."""
        least, most = self.magnitudes()
        return min(max(value, least), most)

    def magnitudes(self) -> tuple[float, float]:
        """Without a penalty the least is one row's loss, since separated data takes the value to zero."""
        totals = self.totals
        light_row = max(totals.least_weight, _LIGHTEST * totals.weight / max(totals.rows, 1))
        return light_row if self.ridge is None else 0.0, _MOST_ROWS * light_row

    def evaluate(self, x: Array) -> Point:
        value, gradient = self.source.reduce(partial(self.family.evaluate, x))
        if self.ridge is not None:
            penalty, penalty_gradient = self.ridge.at(x)
            value += penalty
            gradient += penalty_gradient
        return Point(x, value, self.without_fixed(gradient))

    def hessian(self, x: Array, sketch: Sketch | None = None) -> Array:
        """The exact Hessian, or the estimate that `sketch` describes."""
        return self.completed(self.source.reduce(partial(self.family.hessian, x, sketch)))

    def hessian_times(self, x: Array, vector: Array) -> Array:
        """The Hessian times a vector that is zero on the fixed coordinates."""
        product = self.source.reduce(partial(self.family.hessian_times, x, vector))
        if self.ridge is not None:
            product += self.ridge.times(vector)
        return self.without_fixed(product)

    def completed(self, matrix: Array) -> Array:
        """The rows' part of a Hessian, with the penalty added and the fixed coordinates cut off, in place."""
        if self.ridge is not None:
            self.ridge.add_to(matrix)
        if self.fixed is not None:
            matrix[self.fixed] = matrix[:, self.fixed] = 0.0
            matrix[self.fixed, self.fixed] = 1.0
        return matrix

    def free(self) -> Array:
        """A mask of the coordinates that may move."""
        return self.without_fixed(np.ones(self.size, bool))

    def without_fixed(self, vector: Array) -> Array:
        if self.fixed is not None:
            vector[self.fixed] = 0
        return vector


def build_objective(source: Source, family: Family = BINARY, *, intercept: bool = True) -> Objective:
    """The loss alone."""
    coordinates = Coordinates(source.centre, family.outputs, family.extras)
    fixed = None if intercept else np.arange(family.outputs) * source.width
    totals = source.reduce(family.totals, Totals.merge)
    return Objective(source, coordinates, family, totals, fixed=fixed)
