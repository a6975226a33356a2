"""Ways to minimise a quadratic model plus a non-smooth penalty: with a stored Hessian, and without."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from itertools import islice

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.families import Sketch
from logitkit.solvers.cholesky import factorise
from logitkit.solvers.coordinate import INNER_PRECISION, minimise_quadratic
from logitkit.solvers.drift import Drift
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.by_column import ByColumn
from logitkit.solvers.objective.curvature import hessian_diagonal
from logitkit.solvers.objective.guards import TINY
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.preconditioning import Preconditioner
from logitkit.solvers.shifting import best_shifted
from logitkit.solvers.sketching import sketch_share
from logitkit.solvers.truncated import Progress, conjugate_gradients

# Between these numbers of coefficients, a Hessian is stored if it costs fewer products than the third. All tuned.
_ALWAYS_STORED = 200
_MOST_STORED = 2500
_PRODUCTS_PER_HESSIAN = 200

_MOST_UPDATED = 300  # Coefficients. A BFGS update rewrites the whole Hessian, which beyond this does not pay. Tuned.
_LEAST_CURVATURE = 1e-13  # Of a move, as a share of the value. Any less says more of rounding than of the Hessian.
_GROWTH = 2  # Of a sketch that disappointed before it was stale. Tuned.


# For truncated steps. All tuned, and loose, since a kink may cut a step short anyway.
_MOST_PRODUCTS = 100
_SLOWED = 0.7  # The latest gain, as a share of the mean gain.
_RESIDUAL = 0.1  # The share of the squared residual that may be left ...
_LAST_RESIDUAL = 0.03  # ... and for a step that would end the fit.
_MOST_SOLVES = 3
_SMALL_CUT = 0.2  # What kinks cut from a step, as a share of its decrement, that is not worth solving again for.
# Levenberg and Marquardt's damping, as a share of the diagonal: its first value, and the factor that changes it.
_DAMPING = 1e-3
_DAMPING_FACTOR = 10
_LAST_DAMPING = 1e-8  # A step may end the fit only under so little, since damping hides a flat direction.

# For sweeps over sparse columns. All tuned.
_MOST_SWEPT_ROWS = 100_000  # Times the threads, which they leave idle. Each row's state must stay in cache.
_MOST_SWEEPS = 60
_LEFT = 0.008  # The share of the decrement, or of the goal, that the sweeps may leave ...
_SWEPT_TRUST = 5.0  # ... which is why their last step may be a long one.


class ProximalStep(ABC):
    """It learns only of the loss, so what it knows lasts when the penalty changes."""

    trust: float  # Multiplies the decrement at which a last, unchecked step is good enough.

    def __init__(self) -> None:
        self._drift = Drift()

    @abstractmethod
    def end(self, objective: Objective, non_smooth: NonSmoothPenalty, point: Point, goal: float) -> Array:
        """Where the step from `point` ends."""

    @abstractmethod
    def learn(self, before: Point, after: Point) -> None:
        """From two points of the loss."""

    @abstractmethod
    def review(self, *, was_cut: bool, was_slow: bool) -> None:
        """Adapt to a step that the line search cut short, or that left much of the decrement."""

    def retreat(self) -> bool:
        """After a step that led nowhere: whether a more careful one is worth trying."""
        return False


def is_swept(loss: Objective) -> bool:
    """Whether its steps are by coordinate descent on sparse columns, which passes over those at zero by itself."""
    source = loss.source
    is_short = source.n_rows * source.threads <= _MOST_SWEPT_ROWS
    return loss.size > _ALWAYS_STORED and loss.is_binomial_in_memory and not source.is_dense and is_short


def proximal_step(loss: Objective) -> ProximalStep:
    """The kind that suits an objective with no ridge."""
    share = 1.0 if loss.gram_cost < costs.WORTH_PROXIMAL_SKETCH else sketch_share(loss)
    if loss.size <= _ALWAYS_STORED:
        return _StoredStep(loss, share)
    if is_swept(loss):
        return _SweptStep(loss)
    overheads = costs.gram_overheads(loss.family.gram_factor, loss.source.n_rows, loss.source.threads)
    stored_cost = share * loss.gram_cost + overheads + costs.coordinate_descent(loss.size)
    products = stored_cost / (loss.pass_cost + costs.PRODUCT_OVERHEAD)
    if loss.size <= _MOST_STORED and products < _PRODUCTS_PER_HESSIAN:
        return _StoredStep(loss, share)
    return _TruncatedStep()


def sturdier(step: ProximalStep, loss: Objective) -> ProximalStep:
    """For a solve that crawls: the exact Hessian, if there is room for it."""
    return _StoredStep(loss, share=1.0) if loss.size <= _MOST_STORED else step


class _StoredStep(ProximalStep):
    """Coordinate descent on a Hessian from `share` of the rows, kept up to date by BFGS."""

    trust = 1.0  # Such a step closes nearly all the gap.

    def __init__(self, loss: Objective, share: float) -> None:
        super().__init__()
        self._loss = loss
        self._share = share
        self._always_exact = loss.gram_cost < costs.CHEAP_PROXIMAL_HESSIAN
        self._hessian: Array | None = None

    def end(self, objective: Objective, non_smooth: NonSmoothPenalty, point: Point, goal: float) -> Array:
        if self._hessian is None or self._always_exact or self._drift.is_stale:
            self._hessian = self._loss.hessian(point.x, self._sketch(point.x))
            self._drift.reset()
        hessian = self._hessian if objective.ridge is None else objective.completed(self._hessian.copy())
        if not non_smooth.has_kinks():
            return point.x - factorise(hessian).solve(point.gradient)
        lacking = non_smooth.least_curvature(*point) - hessian.diagonal()
        if lacking.max() > 0:
            hessian = hessian + np.diag(np.maximum(lacking, 0.0))
        end = minimise_quadratic(hessian, point.gradient, point.x, non_smooth, goal / INNER_PRECISION)
        return best_shifted(objective, non_smooth, end)

    def _sketch(self, x: Array) -> Sketch | None:
        if self._share >= 1:
            return None
        diagonal = hessian_diagonal(self._loss, x) if self._hessian is None else self._hessian.diagonal()
        return Sketch(self._share, diagonal, single=False, total_rows=self._loss.source.n_rows)

    def learn(self, before: Point, after: Point) -> None:
        if self._always_exact:
            return
        move = after.x - before.x
        change = after.gradient - before.gradient
        curvature = float(move @ change)
        self._drift.add(abs(curvature), after.value)
        if self._hessian is None or self._drift.is_stale or len(move) > _MOST_UPDATED:
            return
        expected_change = self._hessian @ move
        expected_curvature = move @ expected_change
        if curvature > _LEAST_CURVATURE * after.value and expected_curvature > 0:
            changes = np.stack([change, expected_change])
            self._hessian += changes.T @ (changes / [[curvature], [-expected_curvature]])

    def review(self, *, was_cut: bool, was_slow: bool) -> None:
        if was_cut or was_slow:
            if not self._drift.is_stale:
                self._share = min(1.0, _GROWTH * self._share)
            self._drift.expire()


class _TruncatedStep(ProximalStep):
    """Damped Newton-CG on the coordinates that are off their kinks or about to be, cut off at the next kinks."""

    trust = 1e-3  # Such a step closes only part of the gap, and may even understate it. Tuned.

    def __init__(self) -> None:
        super().__init__()
        self._damping = _DAMPING

    def end(self, objective: Objective, non_smooth: NonSmoothPenalty, point: Point, goal: float) -> Array:
        x = point.x
        if self._drift.is_stale:
            self._precondition = Preconditioner(objective, x, correlated=False)
            self._diagonal = hessian_diagonal(objective, x)
            self._drift.reset()
        slope = non_smooth.slope(x, point.gradient)
        moving = (non_smooth.is_inside(x) | (slope != 0)) & objective.free()
        low, high = non_smooth.face(x, slope)
        least = non_smooth.least_curvature(*point)
        is_flat = moving & (least > self._diagonal)
        moving &= ~is_flat

        def multiply(vector: Array) -> Array:
            return objective.hessian_times(x, vector) + self._damping * self._diagonal * vector

        # A coordinate that would cross a kink stops there, and the others are solved again.
        step = np.clip(x - np.divide(slope, least, out=np.zeros(len(x)), where=is_flat), low, high) - x
        for _ in range(_MOST_SOLVES):
            model_slope = slope + multiply(step) if step.any() else slope
            wanted = x + step + self._solve(multiply, -model_slope, moving, goal)
            step = np.clip(wanted, low, high) - x
            cut = wanted - x - step
            moving = moving & (wanted >= low) & (wanted <= high)
            if self._diagonal @ cut**2 < _SMALL_CUT * -(slope @ step):
                break
        # Cuts and damping can spoil the step, so it must promise as much as the best coordinate does alone.
        alone = np.clip(x - slope / (np.maximum(self._diagonal, least) + TINY), low, high) - x
        promises = -slope * alone
        if not -(slope @ step) > min(goal, promises.max()):
            step = alone * (promises > min(goal, promises.max() / 2))
        if -(slope @ step) <= goal and (self._damping > _LAST_DAMPING or self._precondition.hides_a_column(x)):
            self._damping = min(self._damping, _LAST_DAMPING)
            self._drift.expire()
            return self.end(objective, non_smooth, point, goal)
        return best_shifted(objective, non_smooth, np.clip(x + step, low, high))

    def _solve(self, multiply: Callable[[Array], Array], target: Array, moving: Array, goal: float) -> Array:
        """`multiply(step) = target`, roughly, on the coordinates that are `moving`."""

        def enough(progress: Progress) -> bool:
            allowed = _RESIDUAL if progress.total_gain > goal else _LAST_RESIDUAL
            return progress.has_slowed(_SLOWED) and progress.residual <= allowed

        step, _ = conjugate_gradients(
            multiply=lambda vector: multiply(vector) * moving,
            precondition=lambda vector: self._precondition(vector) * moving,
            target=target * moving,
            enough=enough,
            limit=_MOST_PRODUCTS,
        )
        return step

    def learn(self, before: Point, after: Point) -> None:
        curvature = float((after.x - before.x) @ (after.gradient - before.gradient))
        self._drift.add(abs(curvature), after.value)

    def retreat(self) -> bool:
        """Columns that repeat one another leave a flat direction, along which only damping limits a step."""
        was_bold = self._damping < _DAMPING
        self.review(was_cut=True, was_slow=True)
        return was_bold

    def review(self, *, was_cut: bool, was_slow: bool) -> None:
        if was_cut:
            self._damping = min(1.0, _DAMPING_FACTOR * self._damping + _DAMPING)
        else:
            self._damping /= _DAMPING_FACTOR
        if was_cut or was_slow:
            self._drift.expire()


class _SweptStep(_TruncatedStep):
    """Coordinate descent on the sparse columns themselves, until they prove too correlated for that."""

    def __init__(self, loss: Objective) -> None:
        super().__init__()
        self._loss = loss
        self._crawls = False
        self.trust = _SWEPT_TRUST

    @cached_property
    def _columns(self) -> ByColumn:
        return ByColumn(self._loss)

    def end(self, objective: Objective, non_smooth: NonSmoothPenalty, point: Point, goal: float) -> Array:
        if not self._crawls:
            ridge = np.zeros(objective.size) if objective.ridge is None else objective.ridge.strength
            end = point.x.copy()
            total = last = 0.0
            for gain in islice(self._columns.sweeps(point, ridge, non_smooth, end), _MOST_SWEEPS):
                total += gain
                # Gains fall by about the same ratio each time, so what is left is a geometric series.
                if gain * gain <= _LEFT * max(total, goal) * (last - gain):
                    return end
                last = gain
            self._crawls = True
            self.trust = _TruncatedStep.trust
        return super().end(objective, non_smooth, point, goal)
