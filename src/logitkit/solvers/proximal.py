"""Proximal Newton, for L1 penalties and bounds. It keeps its Hessian from one penalty to the next.

The loop stops and ends as that of `descent` does. It differs in that a step aims at the minimum of the quadratic
model plus the penalty, and in that the search backtracks on values alone, since a kink has no slope.
"""

import math
from dataclasses import replace

import numpy as np

from logitkit._support.arrays import Array
from logitkit.solvers import stopping
from logitkit.solvers.base import Control, NotFiniteError, Solution
from logitkit.solvers.history import History
from logitkit.solvers.line_search import SUFFICIENT_DECREASE
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.curvature import is_decrement_unreliable
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.proximal_steps import proximal_step, sturdier

_ROUGH = 1e-3  # The decrement, as a share of the value, that ends a solve which serves only as a start. Tuned.
_SLOW = 0.5  # A step that leaves more than this share of the decrement calls for a new Hessian. Tuned.
_PATIENCE = 20  # Iterations, which are more than a well-conditioned problem takes. Tuned.
_BACKTRACK = 3  # What a rejected length is divided by. Tuned.
_SHORTEST = 1e-12  # A length at which the search gives up.


class ProximalNewton:
    def __init__(self, objective: Objective) -> None:
        self._loss = replace(objective, ridge=None)  # What stays the same along a path.
        self._step = proximal_step(self._loss)
        self._last: Point | None = None  # The latest finite point of the loss.
        self._solution: Array | None = None

    def minimise(
        self,
        objective: Objective,
        non_smooth: NonSmoothPenalty,
        start: Array,
        control: Control,
        history: History | None = None,
    ) -> Solution:
        """`objective` may differ from the one that this was made for only in its ridge."""
        history = History(objective) if history is None else history
        limit = stopping.MOST_PROXIMAL_ITERATIONS if control.max_iter is None else control.max_iter
        point = self._first_point(objective, non_smooth, start)
        last_decrement = math.inf

        for iteration in range(1, limit + 1):
            history.record(point)
            good_enough = _ROUGH if control.rough else control.good_enough * self._step.trust
            # Even without a ridge there is a penalty, so the value needs no floor.
            magnitude = min(point.value, objective.magnitude(point.value))
            goal = stopping.decrement_goal(control.tol, magnitude, good_enough * point.value)
            end = self._step.end(objective, non_smooth, point, goal)
            step = end - point.x
            penalty_change = non_smooth.strength @ (np.abs(end) - np.abs(point.x))
            decrement = -float(point.gradient @ step + penalty_change)
            if decrement <= goal and (good_enough or not is_decrement_unreliable(objective, point.x, step, decrement)):
                self._solution = end
                return stopping.converged(Point(end, point.value - decrement / 2, point.gradient), iteration, history)

            found = self._backtrack(objective, non_smooth, point, end, decrement)
            if found is None and decrement > goal and self._step.retreat():
                continue
            if found is None:
                return stopping.stalled(point, iteration, history, gap=decrement, goal=goal)
            point, length = found
            self._step.review(was_cut=length < 1, was_slow=decrement > _SLOW * last_decrement)
            last_decrement = decrement
            if iteration == _PATIENCE:
                self._step = sturdier(self._step, self._loss)
        return stopping.out_of_iterations(point, limit, history)

    def _first_point(self, objective: Objective, non_smooth: NonSmoothPenalty, start: Array) -> Point:
        # Where only the penalty has changed, the last point evaluated is as good a start, and costs no pass.
        if start is self._solution and self._last is not None:
            point = _penalised(objective, non_smooth, self._last)
        else:
            point = self._evaluate(objective, non_smooth, start)
        if not point.finite:
            raise NotFiniteError
        return point

    def _evaluate(self, objective: Objective, non_smooth: NonSmoothPenalty, x: Array) -> Point:
        point = self._loss.evaluate(x)
        if point.finite:
            if self._last is not None:
                self._step.learn(self._last, point)
            self._last = point
        return _penalised(objective, non_smooth, point)

    def _backtrack(
        self, objective: Objective, non_smooth: NonSmoothPenalty, start: Point, end: Array, decrement: float
    ) -> tuple[Point, float] | None:
        """A lower point on the way to `end`, and the share of the way that it lies at."""
        noise = max(stopping.VALUE_ROUNDING, objective.rounding)
        length = 1.0
        while length >= _SHORTEST:
            # `end` itself lies exactly on its kinks, which a sum might miss.
            x = end if length == 1 else start.x + length * (end - start.x)
            trial = self._evaluate(objective, non_smooth, x)
            if trial.value <= start.value * (1 + noise) - SUFFICIENT_DECREASE * length * decrement:
                return trial, length
            length /= _BACKTRACK
        return None


def _penalised(objective: Objective, non_smooth: NonSmoothPenalty, loss: Point) -> Point:
    """The value has both penalties. The gradient is that of the smooth part."""
    x, value, gradient = loss
    if objective.ridge is not None:
        ridge_value, ridge_gradient = objective.ridge.at(x)
        value += ridge_value
        gradient = gradient + ridge_gradient * objective.free()
    return Point(x, value + non_smooth.value(x), gradient)
