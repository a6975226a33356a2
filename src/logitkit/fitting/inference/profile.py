"""Profile-likelihood limits: the values of a coefficient at which the best fit is a given amount worse."""

import math
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.fitting.engine import Fit
from logitkit.solvers import Auto, Control, Solution
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.cholesky import factorise
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import fixing, fixing_columns, uncentred

_MOST_STEPS = 20  # Of the quick iteration, which usually takes three.
_SETTLED = 3e-7  # A squared move, in standard errors. The error of a limit is a small part of that.
_SLOW = 0.02  # A squared move above this share of the last shows that the Hessian has gone stale.
_GROWTH = 1.6  # Of each stride while a limit is bracketed: about the golden ratio, as is usual.
_FARTHEST = 1e4  # First steps. A profile that has not risen by then is flat.
_VANISHED = 1e100  # Stands for the loss where the likelihood underflows. A root finder needs it finite.


class QuickLimit(NamedTuple):
    value: float
    bend: Array  # How far the end lies from Wald's straight line, which is much the same on the other side.


def quick_limit(optimum: Optimum, contrast: Array, rise: float, side: int, bend: Array | None) -> QuickLimit | None:
    """Venzon and Moolgavkar's iteration for the limit of `contrast @ x`. None if it does not settle."""
    objective, x, value, root = optimum
    gradient = np.zeros(len(x))
    last_size = math.inf
    contrast = contrast * objective.free()
    for step in range(_MOST_STEPS):
        along = contrast @ root
        slope = gradient @ root
        reach = side * math.sqrt(max(2 * (optimum.value + rise - value) + slope @ slope, 0.0) / (along @ along))
        move = reach * along - slope
        x = x + root @ move
        size = move @ move
        if not step:
            straight = x
            x = x if bend is None else x + bend
        elif size < _SETTLED and reach:
            return QuickLimit(float(contrast @ x), x - straight)
        point = objective.evaluate(x)
        if not point.finite or (step > 2 and size > last_size):
            return None
        if size > _SLOW * last_size:
            factor = factorise(objective.hessian(x), damp=False)
            if not factor.pivot:
                return None
            root = factor.inverse_root() * objective.free()
        value = point.value
        gradient = point.gradient
        last_size = size
    return None


class Profile:
    """The least loss as a function of one value, which the user's coefficients at `positions` all take."""

    control = Control(tol=1e-6)

    def __init__(self, loss: Objective, positions: Array, fit: Fit) -> None:
        loss = fixing_columns(loss, fit.dropped)
        holds_intercept = (positions % loss.width == 0).any()
        self.loss = uncentred(loss) if holds_intercept else loss  # Centring moves the intercept.
        self._positions = positions
        self._separated = fit.separation is not None
        self._best = self._latest = self.loss.coordinates.working(fit.coef)
        self.origin = self.loss.start() if self._separated else self._best

    def minimise(self, start: Array) -> Solution:
        return Auto().minimise(fixing(self.loss, self._positions), self.control, start)

    def __call__(self, value: float) -> float:
        try:
            solution = self.minimise(self._start(value))
        except NotFiniteError:
            return _VANISHED
        self._latest = solution.x
        return solution.value

    def _start(self, value: float) -> Array:
        starts = [self.origin.copy()]
        if self._separated:  # The solutions then lie along rays, so an earlier one is best stretched to the new value.
            held = self._positions[0]
            starts += [x * (value / x[held]) for x in (self._best, self._latest) if x[held]]
        for start in starts:
            start[self._positions] = value
        return min(starts, key=lambda x: np.nan_to_num(self.loss.evaluate(x).value, nan=np.inf))

    def limit(self, target: float, start: float, step: float) -> float:
        """Where it crosses `target` in the direction of `step`, by bracketing from `start` on either side of it."""
        from scipy.optimize import brentq

        is_inside = self(start) < target
        stride = step if is_inside else -step
        near = start
        while (self(far := near + stride) < target) == is_inside:
            near = far
            stride *= _GROWTH
            if abs(stride) > _FARTHEST * abs(step):
                return math.copysign(math.inf, stride) if is_inside else math.nan
        return float(brentq(lambda value: self(value) - target, near, far, xtol=1e-9 * abs(step)))
