"""What every kind of outcome can do.

A vector of coefficients holds `outputs` runs, each an intercept and a slope for every column, and then `extras`.
"""

import math
import operator
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families.sketch import Sketch
from logitkit.matrix import Block, Design


class Totals(NamedTuple):
    rows: int  # With any weight.
    weight: float
    least_weight: float  # Above zero.
    offset: float  # Summed with weights.
    class_rows: tuple[float, ...]
    class_weights: tuple[float, ...]

    def merge(self, other: "Totals") -> "Totals":
        return Totals(
            self.rows + other.rows,
            self.weight + other.weight,
            min(self.least_weight, other.least_weight),
            self.offset + other.offset,
            tuple(map(operator.add, self.class_rows, other.class_rows)),
            tuple(map(operator.add, self.class_weights, other.class_weights)),
        )

    def entropy(self) -> float:
        """The loss when every row is given the overall rates."""
        return sum([part * math.log(self.weight / part) for part in self.class_weights if part > 0]) + 1e-300


class Family(ABC):
    name: str
    classes = 2
    outputs = 1
    extras = 0
    relative = False  # Whether the outputs are log-odds against a first class, whose own are zero.
    independent_rows = True  # Whether any subset of the rows makes a problem of the same kind.
    has_products = True  # Whether a Hessian-vector product is cheaper than a Hessian.
    pass_factor = gram_factor = 1.0  # Costs, as multiples of the design's.

    def totals(self, block: Block) -> Totals:
        y, weight, offset = block.response[:3]
        if not len(weight):
            counts = self._by_class(y, None)
            return Totals(len(y), len(y), 1.0, float(offset.sum()) if len(offset) else 0.0, counts, counts)
        used = weight > 0
        least = float(weight.min(where=used, initial=math.inf))
        shift = float(offset @ weight) if len(offset) else 0.0
        by_class = self._by_class(y, used * 1.0), self._by_class(y, weight)
        return Totals(int(np.count_nonzero(used)), float(weight.sum()), least, shift, *by_class)

    def _by_class(self, y: Array, weight: Array | None) -> tuple[float, ...]:
        return tuple(np.bincount(y.astype(np.intp), weight, self.classes).tolist())

    def matrix(self, x: Array) -> Array:
        """The coefficients with a row for each log-odds that the model computes."""
        return x[None, : len(x) - self.extras]

    def vector(self, matrix: Array) -> Array:
        """The inverse of `matrix`."""
        return (matrix[1:] - matrix[0] if self.relative else matrix).ravel()

    def centred(self, x: Array) -> Array:
        """`matrix`, with whatever is free to shift made to sum to zero over the classes, as scikit-learn has it."""
        matrix = self.matrix(x)
        if len(matrix) == 1:
            return matrix
        return matrix - matrix.mean(axis=0) * (self.relative | (np.arange(matrix.shape[1]) == 0))

    def require_risks(self) -> None:  # noqa: B027
        """Raise if the model says nothing of absolute probabilities."""

    def memo(self, x: Array, block: Block) -> Any:
        """What `evaluate` noted of each row at `x`."""
        # On a worker the same coefficients arrive as a new array.
        while (memo := block.memo) is None or not (memo[0] is x or np.array_equal(memo[0], x)):
            self.evaluate(x, block)
        return memo[1]

    @abstractmethod
    def start(self, totals: Totals, width: int) -> Array:
        """The model with no predictors."""

    @abstractmethod
    def evaluate(self, x: Array, block: Block) -> tuple[float, Array]:
        """The loss and its gradient."""

    @abstractmethod
    def curvature(self, x: Array, block: Block) -> Array:
        """Each row's second derivative with respect to its log-odds, or the largest if it has several."""

    @abstractmethod
    def hessian(self, x: Array, sketch: Sketch | None, block: Block) -> Array: ...

    def hessian_times(self, x: Array, vector: Array, block: Block) -> Array:
        return self.hessian(x, None, block) @ vector

    def moments(self, x: Array, power: int | None, block: Block) -> Array:
        """The columns, raised to `power`, summed with the curvature of each row of `matrix`."""
        return block.design.transposed(self.curvature(x, block), power)[None]

    def predictor_changes(self, step: Array, design: Design) -> Array:
        """The most that `step` changes any of each row's log-odds."""
        return np.abs(design.margins(step))

    @abstractmethod
    def scores(self, x: Array, block: Block) -> Any:
        """Each row's gradient, as a dense or sparse matrix."""

    def comparisons(self, block: Block) -> Any:
        """A matrix `A` such that the loss falls without end along `d` exactly when `A d >= 0` and `A d != 0`.

        It reduces the search for separation to the binary family, which therefore needs none.
        """
        raise NotImplementedError

    @abstractmethod
    def probabilities(self, coef: Array, design: Design, offset: Array) -> Array:
        """A column for each class."""

    @abstractmethod
    def risk_gradients(self, coef: Array, design: Design, offset: Array, weight: Array) -> Array:
        """For each class, the gradient of its probability summed over the rows with `weight`."""
