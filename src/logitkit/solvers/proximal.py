"""Proximal Newton, for L1 penalties and bounds. It keeps its Hessian from one penalty to the next."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import Sketch
from logitkit.solvers.base import STALE, Control, NotFiniteError, Solution
from logitkit.solvers.cholesky import factorise
from logitkit.solvers.coordinate import minimise_quadratic
from logitkit.solvers.factored import sketch_share
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.curvature import hessian_diagonal, is_decrement_unreliable, preconditioner
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.truncated import conjugate_gradients

_MOST_STORED = 2500  # Coefficients, for a Hessian.
_ROUGH = 1e-3  # A decrement, as a share of the value.
_CHEAP = 3e4  # Nanoseconds.


class ProximalNewton:
    def __init__(self, objective: Objective) -> None:
        self._rows = replace(objective, ridge=None)
        self._share = 1.0 if objective.gram_cost < 10 * _CHEAP else sketch_share(objective)
        passes = (self._share * objective.gram_cost + 20 * objective.size**2) / (objective.pass_cost + 2e4)
        self._stores = objective.size <= 200 or (objective.size <= _MOST_STORED and passes < 200)
        self._always_exact = self._stores and objective.gram_cost < _CHEAP
        self._hessian: Array | None = None  # Of the rows alone.
        self._last: Point | None = None  # Likewise.
        self._end: Array | None = None
        self._drift = math.inf
        self._damping = 1e-3

    def _evaluate(self, objective: Objective, x: Array) -> Point:
        last = self._last
        point = self._rows.evaluate(x)
        if point.finite:
            self._last = point
            if last is not None and not self._always_exact:
                self._learn(last, point)
        return self._penalised(objective, point)

    @staticmethod
    def _penalised(objective: Objective, point: Point) -> Point:
        if objective.ridge is None:
            return point
        penalty, pull = objective.ridge.at(point.x)
        return Point(point.x, point.value + penalty, point.gradient + pull * objective.free())

    def _learn(self, before: Point, after: Point) -> None:
        """The BFGS update."""
        move = after.x - before.x
        change = after.gradient - before.gradient
        curvature = float(move @ change)
        self._drift += math.sqrt(abs(curvature) / (after.value + 1e-300))
        if self._hessian is not None and self._drift <= STALE and curvature > 1e-13 * after.value and len(move) <= 300:
            expected = self._hessian @ move
            if (size := move @ expected) > 0:
                pair = np.stack([change, expected])
                self._hessian += pair.T @ (pair / [[curvature], [-size]])

    def _stored_step(self, objective: Objective, non_smooth: NonSmoothPenalty, point: Point, goal: float) -> Array:
        rows = self._rows
        if self._hessian is None or self._drift > STALE or self._always_exact:
            sketch = None
            if self._share < 1:
                diagonal = hessian_diagonal(rows, point.x) if self._hessian is None else self._hessian.diagonal()
                sketch = Sketch(self._share, diagonal, False, rows.source.n_rows)
            self._hessian = rows.hessian(point.x, sketch)
            self._drift = 0.0
        H = self._hessian if objective.ridge is None else objective.completed(self._hessian.copy())
        if not non_smooth.strength.any() and np.isinf(non_smooth[1:]).all():
            return point.x - factorise(H).solve(point.gradient)
        return minimise_quadratic(H, point.gradient, point.x, non_smooth, goal / 100)

    def _truncated_step(self, objective: Objective, non_smooth: NonSmoothPenalty, point: Point, goal: float) -> Array:
        """Newton-CG on the coordinates that are inside or about to be, cut off at the corners."""
        slope = non_smooth.slope(point.x, point.gradient)
        moving = (non_smooth.is_inside(point.x) | (slope != 0)) & objective.free()
        if self._drift > STALE:
            self._precondition = preconditioner(objective, point.x)
            self._drift = 0.0
            self._diagonal = hessian_diagonal(objective, point.x)
        low, high = non_smooth.face(point.x, slope)
        step = np.zeros(len(slope))

        def multiply(vector: Array) -> Array:
            return objective.hessian_times(point.x, vector) + self._damping * self._diagonal * vector

        # A coordinate that would cross a corner stops there, and the others are solved again.
        for _ in range(3):
            target = -(slope + multiply(step) if step.any() else slope) * moving
            more, _ = conjugate_gradients(
                lambda vector: multiply(vector) * moving,  # noqa: B023
                lambda vector: self._precondition(vector) * moving,  # noqa: B023
                target,
                lambda count, left, gain, total: (
                    count * gain <= 0.7 * total and left <= (0.1 if total > goal else 0.03)
                ),
                100,
            )
            wanted = point.x + step + more
            step = np.clip(wanted, low, high) - point.x
            cut = wanted - point.x - step
            moving = moving & (wanted >= low) & (wanted <= high)
            if self._diagonal @ cut**2 < 0.2 * -(slope @ step):
                break
        if not slope @ step < 0:
            return np.clip(point.x - slope / (self._diagonal + 1e-300), low, high)
        return np.clip(point.x + step, low, high)

    def minimise(
        self,
        objective: Objective,
        non_smooth: NonSmoothPenalty,
        start: Array,
        control: Control,
        history: History | None = None,
    ) -> Solution:
        """`objective` may differ from the one that this was made for only in its ridge."""
        # A last, unchecked step closes nearly all the gap if it is exact. A truncated one may even understate it.
        enough = _ROUGH if control.rough else control.good_enough * (1 if self._stores else 1e-3)
        evaluate = partial(self._evaluate, objective)
        history = History(objective) if history is None else history
        # Where only the penalty has changed, the last point evaluated is as good a start, and costs no pass.
        resumed = start is self._end and self._last is not None
        point = self._penalised(objective, self._last) if resumed else evaluate(start)  # type: ignore[arg-type]
        last = math.inf
        if not point.finite:
            raise NotFiniteError
        limit = 500 if control.max_iter is None else control.max_iter
        for iteration in range(1, limit + 1):
            value = point.value + non_smooth.value(point.x)
            history.record(point._replace(value=value))
            goal = max(max(control.tol**2, 1e-24) * min(value, objective.magnitude(value)), enough * value)
            end = (self._stored_step if self._stores else self._truncated_step)(objective, non_smooth, point, goal)
            step = end - point.x
            decrement = -float(point.gradient @ step + non_smooth.strength @ (np.abs(end) - np.abs(point.x)))
            if decrement <= goal and (enough or not is_decrement_unreliable(objective, point.x, step, decrement)):
                history.record_estimate(Point(end, value - decrement / 2, step))
                self._end = end
                return Solution(end, value - decrement / 2, iteration, history)
            length = 1.0
            while True:
                trial = evaluate(end if length == 1 else point.x + length * step)
                if trial.value + non_smooth.value(trial.x) <= value * (1 + 1e-14) - 1e-4 * length * decrement:
                    break
                if (length := length / 3) < 1e-12:
                    stuck = None if decrement <= max(goal, 1e-12 * value) else "no step lowered the loss"
                    return Solution(point.x, value, iteration, history, stuck)
            self._damping = min(1.0, 10 * self._damping + 1e-3) if length < 1 else self._damping / 10
            if length < 1 or decrement > 0.5 * last:
                self._share = min(1.0, self._share * (2 if self._drift < STALE else 1))
                self._drift = math.inf
            point = trial
            last = decrement
        value = point.value + non_smooth.value(point.x)
        return Solution(point.x, value, limit, history, f"it reached max_iter={limit}; raise that limit")
