"""Truncated Newton: each step is solved by conjugate gradients, so no Hessian is ever stored."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from logitkit._support.arrays import Array
from logitkit.solvers.base import STALE
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.curvature import preconditioner

MOST_PRODUCTS = 2000


def conjugate_gradients(
    multiply: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    target: Array,
    enough: Callable[[int, float, float, float], bool],
    limit: int = MOST_PRODUCTS,
) -> tuple[Array, bool]:
    """Solve `multiply(x) = target`; also say whether that finished within `limit` products.

    `enough` sees the products so far, the share of the squared residual that is left, and the
    latest and total gains in `x' target`.
    """
    x = np.zeros_like(target)
    residual = target.copy()
    search = precondition(residual)
    size = first_size = float(residual.dot(search))
    total = 0.0
    for count in range(1, limit + 1):
        if not size > 0:
            return x, True
        product = multiply(search)
        curvature = float(search.dot(product))
        if not curvature > 0:  # Flat to rounding: there is no more to learn.
            return x, count > 1
        length = size / curvature
        x += length * search
        residual -= length * product
        gain = length * size
        total = total + length * size
        preconditioned = precondition(residual)
        previous = size
        size = float(residual.dot(preconditioned))
        if enough(count, size / first_size, gain, total):
            return x, True
        search = preconditioned + (size / previous) * search
    return x, False


class TruncatedDirection:
    def __init__(self, objective: Objective, limit: int = MOST_PRODUCTS) -> None:
        self._objective = objective
        self._limit = limit
        self._drift = math.inf
        self.finished = True  # Whether the last solve ended by itself.

    def __call__(self, point: Point, length: float, goal: float) -> Array:
        if self._drift > STALE:
            self._precondition = preconditioner(self._objective, point.x)
            self._drift = 0.0

        def enough(count: int, left: float, gain: float, total: float) -> bool:
            # Nash's test on the quadratic model, as in liblinear. The residual must have fallen too,
            # since a plateau in the gains can hide a direction of low curvature.
            if total > 1e-3 * point.value or total <= goal:
                return count * gain <= 0.5 * total and left <= 0.1
            # Near the optimum the model is good, and one long solve beats several short ones.
            return count * gain <= 0.5 * total and left <= min(0.1, max(total / point.value, 0.1 * goal / total))

        multiply = partial(self._objective.hessian_times, point.x)
        step, self.finished = conjugate_gradients(multiply, self._precondition, -point.gradient, enough, self._limit)
        self._drift += math.sqrt(abs(step.dot(point.gradient)) / (point.value + 1e-300))
        return step
