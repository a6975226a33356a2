"""Truncated Newton: each step is solved by conjugate gradients, so no Hessian is ever stored."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy

from logitkit._support.arrays import Array
from logitkit.solvers.drift import Drift
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.preconditioning import Preconditioner

MOST_PRODUCTS = 2000  # For one solve. It only bounds the wait where the system is nearly singular.

_SLOWED = 0.5  # Nash's test on the quadratic model, as in liblinear: the latest gain, as a share of the mean gain.
# The share of the squared residual that may be left, since a plateau in the gains can hide a direction of low
# curvature. Tuned.
_MOST_RESIDUAL = 0.1
_NEAR = 1e-3  # A decrement, as a share of the value, below which the quadratic model is good. Tuned.
_MARGIN = 0.1  # A solve need leave no less of the decrement than this share of the goal.


class Progress(NamedTuple):
    """Of conjugate gradients. Gains are in `x' target`, which for Newton's step is the decrement."""

    products: int
    residual: float  # The share of the squared residual that is left.
    latest_gain: float
    total_gain: float

    def has_slowed(self, share: float) -> bool:
        """Whether the latest gain is at most `share` of the mean gain."""
        return self.products * self.latest_gain <= share * self.total_gain


def conjugate_gradients(
    multiply: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    target: Array,
    enough: Callable[[Progress], bool],
    limit: int = MOST_PRODUCTS,
) -> tuple[Array, bool]:
    """Solve `multiply(x) = target` until that is `enough`; also say whether it was within `limit` products.

    `precondition` must give a new array.
    """
    x = np.zeros_like(target)
    residual = target.copy()
    search = precondition(residual)
    squared_norm = first_squared_norm = float(residual.dot(search))
    total_gain = 0.0
    for products in range(1, limit + 1):
        if not squared_norm > 0:
            return x, True
        product = multiply(search)
        curvature = float(search.dot(product))
        if not curvature > 0:  # Flat to rounding: there is no more to learn.
            return x, products > 1
        length = squared_norm / curvature
        x = daxpy(search, x, a=length)
        residual = daxpy(product, residual, a=-length)
        gain = length * squared_norm
        total_gain += gain
        preconditioned = precondition(residual)
        previous = squared_norm
        squared_norm = float(residual.dot(preconditioned))
        if enough(Progress(products, squared_norm / first_squared_norm, gain, total_gain)):
            return x, True
        search = daxpy(search, preconditioned, a=squared_norm / previous)
    return x, False


class TruncatedDirection:
    """`guide` is a preconditioner from near the first point."""

    def __init__(self, objective: Objective, limit: int = MOST_PRODUCTS, guide: Preconditioner | None = None) -> None:
        self._objective = objective
        self._limit = limit
        self._drift = Drift()
        self._precondition = guide
        if guide is not None:
            self._drift.reset()
        self.finished = True  # Whether the last solve ended by itself.

    def __call__(self, point: Point, length: float, goal: float) -> Array:
        if self._precondition is None or self._drift.is_stale:
            self._precondition = Preconditioner(self._objective, point.x, earlier=self._precondition)
            self._drift.reset()
        multiply = partial(self._objective.hessian_times, point.x)
        enough = partial(_is_enough, point.value, goal)
        step, self.finished = conjugate_gradients(multiply, self._precondition, -point.gradient, enough, self._limit)
        decrement = abs(step.dot(point.gradient))
        if decrement <= goal and self._precondition.hides_a_column(point.x):
            self._precondition = None
            return self(point, length, goal)
        self._drift.add(decrement, point.value)
        return step


def _is_enough(value: float, goal: float, progress: Progress) -> bool:
    decrement = progress.total_gain
    allowed = _MOST_RESIDUAL
    if goal < decrement <= _NEAR * value:
        # Near the optimum one long solve beats several short ones.
        allowed = min(allowed, max(decrement / value, _MARGIN * goal / decrement))
    return progress.has_slowed(_SLOWED) and progress.residual <= allowed
