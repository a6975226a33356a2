"""The function that is minimised: `sum(weight * log-loss) + x' S x / 2`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array
from logitkit.design.extended import Extended
from logitkit.objective import binary
from logitkit.objective.binary import Totals
from logitkit.objective.coordinates import Coordinates
from logitkit.objective.ridge import Ridge
from logitkit.objective.sketch import Sketch
from logitkit.sources import Block, Source

_THINNING = 8
_RARE_SHARE = 0.03
_FAR = 0.1  # A change in one row's log-odds.


class Point(NamedTuple):
    x: Array
    value: float
    gradient: Array

    @property
    def finite(self) -> bool:
        return math.isfinite(self.value + self.gradient.dot(self.gradient))


@dataclass(slots=True)
class Objective:
    """Vectors are in working coordinates, intercept first. They must not be changed once passed in."""

    source: Source
    coordinates: Coordinates
    ridge: Ridge | None = None
    fixed: Array | None = None  # Coordinates that keep their starting value: to a solver they look solved.
    conditioned: bool = False  # Whether nearly dependent columns have been dealt with.
    sampled: bool = False  # Whether it only stands in for a larger one.
    totals: Totals = field(init=False)

    def __post_init__(self) -> None:
        self.totals = self.source.reduce(Totals.of, Totals.merge)

    @property
    def size(self) -> int:
        return self.source.width

    @property
    def pass_cost(self) -> float:
        return self.source.pass_cost

    @property
    def gram_cost(self) -> float:
        return self.source.gram_cost

    @property
    def has_intercept(self) -> bool:
        return self.fixed is None or 0 not in self.fixed

    def start(self) -> Array:
        """The model with no predictors."""
        x = np.zeros(self.size)
        if self.has_intercept:
            x[0] = self.totals.log_odds()
        return x

    def null_value(self) -> float:
        """Roughly, the value at `start`."""
        return self.totals.entropy()

    def greatest_curvature(self) -> float:
        """A bound on the Hessian's eigenvalues anywhere, by power iteration."""
        vector = self._without_fixed(np.random.default_rng(0).uniform(1, 2, self.size))
        for _ in range(20):
            vector /= np.linalg.norm(vector)
            product = self.source.reduce(partial(_gram_times, vector)) / 4
            vector = self._without_fixed(product if self.ridge is None else product + self.ridge.times(vector))
        return float(np.linalg.norm(vector))

    def magnitude(self, value: float) -> float:
        """What a gap in the objective is measured against: the value itself, within two bounds.

        It is at most the loss of 10,000 light rows, so that a rare level is resolved among millions.
        Without a penalty it is at least one row's, since separated data takes the value to zero.
        """
        light_row = max(self.totals.least_weight, 1e-4 * self.totals.weight / max(self.totals.rows, 1))
        return min(value if self.ridge is not None else max(value, light_row), 1e4 * light_row)

    def evaluate(self, x: Array) -> Point:
        value, gradient = self.source.reduce(partial(binary.evaluate, x))
        if self.ridge is not None:
            penalty, pull = self.ridge.at(x)
            value += penalty
            gradient += pull
        return Point(x, value, self._without_fixed(gradient))

    def is_masked(self, x: Array, step: Array, decrement: float) -> bool:
        """Whether a small decrement may understate the gap, because the step moves a well-fitted row far.

        The loss of such a row is decaying, not quadratic: one far outlier holds back every step until it is fitted.
        """

        def masked(block: Block) -> bool:
            curvature = binary.curvature(x, block)
            if curvature.min() > (most := decrement / _FAR**2):  # A heavier row that moved far would show in it.
                return False
            rows = np.flatnonzero((curvature <= most) & (curvature > 0))
            if not len(rows):
                return False
            few = 20 * len(rows) < len(curvature)
            swings = np.square(block.design.take(rows).margins(step) if few else block.design.margins(step)[rows])
            return bool(((swings > _FAR**2) & (swings * curvature[rows] > 1e-12 * decrement)).any())

        return self.source.reduce(masked, max)

    def hessian(self, x: Array, sketch: Sketch | None = None) -> Array:
        """The exact Hessian, or the estimate that `sketch` describes."""
        if sketch is None:
            matrix = self.source.reduce(lambda block: block.design.gram(binary.curvature(x, block)))
        else:
            rows = self.source.n_rows
            matrix = self.source.reduce(lambda block: sketch.gram(block, binary.curvature(x, block), rows))
        return self.completed(matrix)

    def gram(self, stride: int = 1) -> Array:
        """The Hessian if every row had unit curvature, from one row in `stride`."""

        def summarise(block: Block) -> Array:
            rows = np.arange(0, block.design.n_rows, stride)
            return block.design.gram(block.response.weights()[rows] * stride, rows if stride > 1 else None)

        return self.completed(self.source.reduce(summarise))

    def completed(self, matrix: Array) -> Array:
        if self.ridge is not None:
            self.ridge.add_to(matrix)
        if self.fixed is not None:
            matrix[self.fixed] = matrix[:, self.fixed] = 0.0
            matrix[self.fixed, self.fixed] = 1.0
        return matrix

    def hessian_times(self, x: Array, vector: Array) -> Array:
        """The Hessian times a vector that is zero on the fixed coordinates."""
        product = self.source.reduce(lambda block: block.design.curvature_product(binary.curvature(x, block), vector))
        if self.ridge is not None:
            product += self.ridge.times(vector)
        return self._without_fixed(product)

    def diagonal(self, x: Array) -> Array:
        """The Hessian's diagonal."""
        squares = self.source.reduce(lambda block: block.design.transposed(binary.curvature(x, block), 2))
        return squares if self.ridge is None else squares + self.ridge.diagonal()

    def preconditioner(self, x: Array) -> Callable[[Array], Array]:
        """Multiplication by the inverse of the Hessian that the columns would have if uncorrelated."""
        diagonal, mean = self.diagonal(x), np.zeros(self.size)
        if self.has_intercept and diagonal[0] > 0:
            sums = self.source.reduce(lambda block: block.design.transposed(binary.curvature(x, block)))
            mean[1:] = self._without_fixed(sums)[1:] / diagonal[0]
        spread = np.maximum(diagonal - mean * mean * diagonal[0], 1e-6 * diagonal)
        inverse = self._without_fixed(1 / np.where(spread > 1e-290, spread, np.inf))

        def apply(vector: Array) -> Array:
            result = vector - vector[0] * mean
            result *= inverse
            result[0] -= mean @ result
            return result

        return apply

    def thinned(self) -> "Objective | None":
        """An estimate of this objective from a fraction of the rows, if those would be enough to learn from."""
        totals, rare = self.totals, None
        minority = totals.minority_rows / _THINNING
        if totals.minority_rows < _RARE_SHARE * totals.rows:
            rare, minority = (
                float(2 * totals.event_rows < totals.rows),
                min(totals.minority_rows, 4 * minority),
            )
        if totals.rows < _THINNING * max(400, 10 * self.size) or minority < 10 + 2 * self.size:
            return None
        # A sample may be singular where the whole is not, so it counts as conditioned.
        source = self.source.map(partial(binary.thin, _THINNING, rare))
        return replace(self, source=source, conditioned=True, sampled=True)

    def heights(self) -> tuple[Array, Array]:
        """For a flag, however rare, its squared height `Σx⁴ / Σx²` and its weight `(Σx²)² / Σx⁴`; so for any column."""

        def moments(block: Block) -> tuple[Array, Array]:
            weight = block.response.weights()
            return block.design.transposed(weight, 2), block.design.transposed(weight, 4)

        second, fourth = self.source.reduce(moments)
        height = fourth / second
        height[~np.isfinite(height)] = 0.0
        return height, np.where(height > 0, second / height, 0.0)

    def steadied(self) -> tuple["Objective", float]:
        """With a weak ridge that keeps a sample's rare columns from running away; and the rarest one's rows."""
        (height, weight), row = self.heights(), self.totals.weight / self.totals.rows
        prior = 0.1 * row * height
        prior[0] = 0.0
        support = weight[self.free()].min(initial=np.inf) / row
        return replace(self, ridge=Ridge(prior) if self.ridge is None else self.ridge.plus(prior)), support

    def recentred(self, centre: Array) -> "Objective":
        """The same model in other coordinates. About zero, those are the user's own coefficients."""
        source = self.source.map(lambda block: Block(block.design.recentred(centre), block.response))
        return replace(self, source=source, coordinates=Coordinates(centre))

    def fixing(self, coordinates: Array) -> "Objective":
        """With more coordinates held at their starting values."""
        if not len(coordinates):
            return self
        return replace(self, fixed=coordinates if self.fixed is None else np.union1d(self.fixed, coordinates))

    def extended(self, combinations: Array, replacing: Array) -> "Objective":
        """With further columns: combinations of the present ones, each replacing one that is fixed."""

        def extend(block: Block) -> Block:
            return Block(Extended(block.design, block.design.times(combinations)), block.response)

        ridge = None if self.ridge is None else self.ridge.extended(combinations)
        coordinates = self.coordinates.extended(combinations, replacing)
        return Objective(self.source.map(extend), coordinates, ridge, self.fixed)

    def reweighted(self, weigh: Callable[[Block], Array]) -> "Objective":
        """With each block's weights replaced by `weigh(block)`."""
        return replace(self, source=self.source.map(lambda block: block.reweighted(weigh(block))))

    def free(self) -> Array:
        """A mask of the coordinates that may move."""
        return self._without_fixed(np.ones(self.size, bool))

    def _without_fixed(self, vector: Array) -> Array:
        if self.fixed is not None:
            vector[self.fixed] = 0
        return vector


def _gram_times(vector: Array, block: Block) -> Array:
    return block.design.curvature_product(block.response.weights(), vector)
