"""The smooth function that is minimised: `sum(weight * loss) + x' S x / 2`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import BINARY, Family, Multinomial, Sketch, Totals
from logitkit.matrix import Block, Source
from logitkit.matrix.storage.extended import Extended
from logitkit.solvers.objective.coordinates import Coordinates
from logitkit.solvers.objective.ridge import Ridge


class Point(NamedTuple):
    x: Array
    value: float
    gradient: Array

    @property
    def finite(self) -> bool:
        return math.isfinite(self.value + self.gradient.dot(self.gradient))


@dataclass(slots=True)
class Objective:
    """Vectors are in working coordinates, laid out as the family says. They must not be changed once passed in."""

    source: Source
    coordinates: Coordinates
    family: Family = BINARY
    ridge: Ridge | None = None
    fixed: Array | None = None  # Coordinates that keep their starting value: to a solver they look solved.
    conditioned: bool = False  # Whether nearly dependent columns have been dealt with.
    sampled: bool = False  # Whether it only stands in for a larger one.
    _counted: tuple[Source, Family, Totals] | None = field(default=None, repr=False)

    @property
    def totals(self) -> Totals:
        if self._counted is None or self._counted[0] is not self.source or self._counted[1] is not self.family:
            self._counted = self.source, self.family, self.source.reduce(self.family.totals, Totals.merge)
        return self._counted[2]

    @property
    def width(self) -> int:
        return self.source.width

    @property
    def size(self) -> int:
        return self.source.width * self.family.outputs + self.family.extras

    @property
    def pass_cost(self) -> float:
        return self.source.pass_cost * self.family.pass_factor

    @property
    def gram_cost(self) -> float:
        return self.source.gram_cost * self.family.gram_factor

    @property
    def has_intercept(self) -> bool:
        """Judged by the last output, since the first of several may be held at zero."""
        return self.fixed is None or self.width * (self.family.outputs - 1) not in self.fixed

    def start(self) -> Array:
        """The model with no predictors."""
        return self.without_fixed(self.family.start(self.totals, self.width))

    def working(self, matrix: Array) -> Array:
        """From the user's coefficients, as `family.matrix` lays them out."""
        x = self.coordinates.working(self.family.vector(matrix))
        if self.fixed is not None and self.family.outputs == self.family.classes:
            x[:: self.width] -= x[0]  # The first class's intercept is held at zero.
        return self.without_fixed(x)

    def magnitude(self, value: float) -> float:
        """What a gap in the objective is measured against: the value itself, within two bounds.

        It is at most the loss of 10,000 light rows, so that a rare level is resolved among millions.
        Without a penalty it is at least one row's, since separated data takes the value to zero.
        """
        totals = self.totals
        light_row = max(totals.least_weight, 1e-4 * totals.weight / max(totals.rows, 1))
        return min(value if self.ridge is not None else max(value, light_row), 1e4 * light_row)

    def evaluate(self, x: Array) -> Point:
        value, gradient = self.source.reduce(partial(self.family.evaluate, x))
        if self.ridge is not None:
            penalty, pull = self.ridge.at(x)
            value += penalty
            gradient += pull
        return Point(x, value, self.without_fixed(gradient))

    def hessian(self, x: Array, sketch: Sketch | None = None) -> Array:
        """The exact Hessian, or the estimate that `sketch` describes."""
        return self.completed(self.source.reduce(partial(self.family.hessian, x, sketch)))

    def gram(self, stride: int = 1) -> Array:
        """A binary Hessian if every row had unit curvature, from one row in `stride`."""

        def summarise(block: Block) -> Array:
            if stride == 1:
                return block.design.gram(block.response.weights())
            rows = np.arange(0, block.design.n_rows, stride)
            return block.design.gram(block.response.pick(rows).weights() * stride, rows)

        return self.completed(self.source.reduce(summarise))

    def completed(self, matrix: Array) -> Array:
        """The rows' part of a Hessian, with the penalty added and the fixed coordinates cut off, in place."""
        if self.ridge is not None:
            self.ridge.add_to(matrix)
        if self.fixed is not None:
            matrix[self.fixed] = matrix[:, self.fixed] = 0.0
            matrix[self.fixed, self.fixed] = 1.0
        return matrix

    def hessian_times(self, x: Array, vector: Array) -> Array:
        """The Hessian times a vector that is zero on the fixed coordinates."""
        product = self.source.reduce(partial(self.family.hessian_times, x, vector))
        if self.ridge is not None:
            product += self.ridge.times(vector)
        return self.without_fixed(product)

    def columns(self) -> "Objective":
        """A binary objective on the same columns and penalty, for questions that concern only those."""
        if self.family is BINARY:
            return self
        held = np.flatnonzero(~self.family.matrix(self.free()).any(axis=0))
        ridge = None if self.ridge is None else Ridge(self.ridge.strength)
        coordinates = self.coordinates._replace(outputs=1, extras=0)
        counted = self.source, BINARY, self.totals
        return Objective(self.source, coordinates, BINARY, ridge, held if len(held) else None, _counted=counted)

    def over(self, columns: "Objective") -> Self:
        """This objective on what `self.columns()` has become."""
        family = self.family
        ridge = None if columns.ridge is None else Ridge(columns.ridge.strength, None, family.outputs, family.relative)
        free = np.tile(columns.free(), (family.outputs, 1))
        free[:, : self.width] &= self.free()[: family.outputs * self.width].reshape(family.outputs, -1)
        coordinates = columns.coordinates._replace(outputs=family.outputs, extras=family.extras)
        fixed = None if free.all() else np.flatnonzero(~free)
        return replace(self, source=columns.source, coordinates=coordinates, ridge=ridge, fixed=fixed, conditioned=True)

    def spread(self, columns: Array) -> Array:
        """The coordinates that belong to some columns, in every output."""
        return (np.arange(self.family.outputs)[:, None] * self.width + columns).ravel()

    def with_ridge(self, strength: Array) -> Self:
        """`strength` has a value for each column."""
        strength = np.concatenate([strength, np.zeros(self.family.extras)]) if self.family.extras else strength
        return replace(self, ridge=Ridge(strength, None, self.family.outputs, self.family.relative))

    def restricted(self, columns: Array) -> Self:
        """On a copy of some columns, in ascending order from the constant."""
        source = self.source.map(lambda block: Block(block.design.columns(columns), block.response), keep=True)
        held = np.flatnonzero(~self.free()[self.spread(columns)])
        coordinates = self.coordinates._replace(centre=source.centre)
        counted = (source, self.family, self.totals)
        part = replace(
            self, source=source, coordinates=coordinates, fixed=held if len(held) else None, _counted=counted
        )
        return part.with_ridge_of(self, columns)

    def with_ridge_of(self, whole: "Objective", columns: Array) -> Self:
        return replace(self, ridge=whole.ridge and whole.ridge._replace(strength=whole.ridge.strength[columns]))

    def recentred(self, centre: Array) -> Self:
        """The same model in other coordinates. About zero, those are the user's own coefficients."""
        source = self.source.map(lambda block: Block(block.design.recentred(centre), block.response))
        return replace(self, source=source, coordinates=self.coordinates._replace(centre=centre))

    def uncentred(self) -> Self:
        return self.recentred(np.zeros(self.width - 1))

    def with_every_class(self) -> Self:
        """With coefficients for the first class too. Adding one number to every class's then changes no probability."""
        if not self.family.relative:
            return self
        classes = self.family.classes
        held = self.columns().fixed
        ridge = None if self.ridge is None else Ridge(self.ridge.strength, None, classes)
        coordinates = self.coordinates._replace(outputs=classes)
        family = Multinomial(classes, relative=False)
        full = replace(self, coordinates=coordinates, family=family, ridge=ridge, fixed=None)
        return full if held is None else full.fixing(full.spread(held))

    def as_written(self) -> Self:
        """The function of the user's own coefficients that a textbook would write down."""
        return self.uncentred().with_every_class()

    def fixing(self, coordinates: Array) -> Self:
        """With more coordinates held at their starting values."""
        if not len(coordinates):
            return self
        return replace(self, fixed=coordinates if self.fixed is None else np.union1d(self.fixed, coordinates))

    def extended(self, combinations: Array, replacing: Array) -> "Objective":
        """A binary objective with further columns: combinations of the present ones, each replacing a fixed one."""

        def extend(block: Block) -> Block:
            return Block(Extended(block.design, block.design.times(combinations)), block.response)

        ridge = None if self.ridge is None else self.ridge.extended(combinations)
        source = self.source.map(extend)
        coordinates = self.coordinates.extended(combinations, replacing)
        return replace(
            self, source=source, coordinates=coordinates, ridge=ridge, _counted=(source, BINARY, self.totals)
        )

    def reweighted(self, weigh: Callable[[Block], Array]) -> Self:
        """With each block's weights replaced by `weigh(block)`."""
        return replace(self, source=self.source.map(lambda block: block.reweighted(weigh(block))))

    def free(self) -> Array:
        """A mask of the coordinates that may move."""
        return self.without_fixed(np.ones(self.size, bool))

    def without_fixed(self, vector: Array) -> Array:
        if self.fixed is not None:
            vector[self.fixed] = 0
        return vector


def build_objective(source: Source, family: Family = BINARY, *, intercept: bool = True) -> Objective:
    fixed = None if intercept else np.arange(family.outputs) * source.width
    return Objective(source, Coordinates(source.centre, family.outputs, family.extras), family, None, fixed)
