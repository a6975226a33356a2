"""Profile-likelihood limits: the values of a coefficient at which the best fit is a given amount worse."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitkit._support.arrays import Array
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.fitting.inference.firth import FirthObjective
from logitkit.solvers import BFGS, Auto, Control
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.cholesky import factorise
from logitkit.solvers.objective import Objective, Ridge
from logitkit.solvers.objective.derived import fixing, uncentred

_FARTHEST = 1e4  # In units of the first step.


def quick_limit(
    optimum: Optimum, contrast: Array, rise: float, side: int, bend: Array | None
) -> tuple[float, Array] | None:
    """Venzon and Moolgavkar's iteration for the limit of `contrast @ x`. None if it does not settle.

    Also gives how far the end lies from Wald's straight line. That `bend` is much the same on the other side.
    """
    objective = optimum.objective
    x, value, root = optimum[1:]
    gradient = np.zeros(len(x))
    last = math.inf
    contrast = contrast * optimum.objective.free()
    for attempt in range(20):
        along = contrast @ root
        slope = gradient @ root
        reach = side * math.sqrt(max(2 * (optimum.value + rise - value) + slope @ slope, 0.0) / (along @ along))
        move = reach * along - slope
        x = x + root @ move
        size = move @ move
        if not attempt:
            straight = x
            x = x if bend is None else x + bend
        # The error of a limit is a small part of the square of the last move.
        elif size < 3e-7 and reach:
            return float(contrast @ x), x - straight
        point = objective.evaluate(x)
        if not point.finite or (attempt > 2 and size > last):
            return None
        if size > 0.02 * last:
            if not (factor := factorise(objective.hessian(x), damp=False)).pivot:
                return None
            root = factor.inverse_root() * objective.free()
        value = point.value
        gradient = point.gradient
        last = size
    return None


def constrained(
    objective: Objective, columns: list[int], fit_coef: Array, separated: bool, firth: bool
) -> Callable[[float], float]:
    """The least value of `objective` as a function of some of the user's coefficients."""
    if any(j % objective.width == 0 for j in columns):  # Centring moves the intercept.
        objective = uncentred(objective)
    held = fixing(FirthObjective.of(objective) if firth else objective, np.array(columns))
    best = objective.coordinates.working(fit_coef)
    origin = objective.start() if separated else best
    solved = [best]
    spread = np.linalg.norm(factorise(objective.hessian(origin)).inverse_root(), axis=1) if firth else origin

    def least(value: float) -> float:
        # Under separation the solutions lie along rays, so an earlier one is best stretched to the new value.
        starts = [
            origin.copy(),
            *(x * (value / x[columns[0]]) for x in solved[:1] + solved[-1:] if separated and x[columns[0]]),
        ]
        for start in starts:
            start[columns] = value
        start = min(starts, key=lambda x: np.nan_to_num(objective.evaluate(x).value, nan=np.inf))
        try:
            if firth:  # It cannot start where every probability is 0 or 1, so the other coefficients make room first.
                near = replace(fixing(objective, np.array(columns)), ridge=Ridge(0.3 / np.square(spread), origin))
                start = Auto().minimise(near, Control(1e-2), start).x
            solution = (BFGS() if firth else Auto()).minimise(held, Control(1e-6), start)
        except NotFiniteError:  # So far out, the likelihood has vanished.
            return 1e100
        solved.append(solution.x)
        return solution.value

    return least


def searched_limit(least: Callable[[float], float], target: float, start: float, step: float) -> float:
    """Where `least` crosses `target` in the direction of `step`, by bracketing from `start` on either side of it."""
    from scipy.optimize import brentq

    inside = least(start) < target
    stride = step if inside else -step
    near = start
    while (least(far := near + stride) < target) == inside:
        near = far
        stride = 1.6 * stride
        if abs(stride) > _FARTHEST * abs(step):
            return math.copysign(math.inf, stride) if inside else math.nan
    return float(brentq(lambda value: least(value) - target, near, far, xtol=1e-9 * abs(step)))
