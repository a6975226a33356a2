"""Batch gradient descent on the loss, which is gradient ascent on the log-likelihood."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

from logitkit._support.arrays import Array
from logitkit._support.checks import require_choice
from logitkit.solvers.base import Control, Solution
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.curvature import greatest_curvature
from logitkit.solvers.objective.guards import TINY
from logitkit.solvers.rescaled import Rescaled
from logitkit.solvers.rules import Rule


@dataclass(frozen=True)
class GradientDescent(Rule):
    """Batch gradient descent: `w += learning_rate * Σ (y - p) x`.

    Parameters
    ----------
    learning_rate : float, Decay or None, default None
        With a rate the rule is followed to the letter, on the columns as given. With None
        the columns are rescaled, and each step has Barzilai and Borwein's length.
    epochs : int or None, default None
        Passes over the rows. With a learning rate the default is 100, or up to 10,000 with `tol`. Without one this
        limits the iterations.
    init : {"zeros", "ones", "normal"}, sequence of float or None, default None
        The starting coefficients. "ones" includes the intercept, "normal" leaves it at zero, and given values have
        it first. None means zeros with a learning rate, and otherwise the solver's own start. An ordinal model's
        thresholds always start as far apart as in the model with no predictors.
    tol : float or None, default None
        With a learning rate, stop once an epoch changes the loss by less than this share.
        Without one, stop once Newton's decrement is below this share of the loss.
    reduction : {"mean", "sum"}, default "mean"
        Whether the sum is divided by the rows' total weight.
    """

    reduction: str = field(default="mean", kw_only=True)
    polished = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("reduction", self.reduction, "mean", "sum")

    def _divisor(self, objective: Objective) -> float:
        return objective.totals.weight if self.reduction == "mean" else 1.0

    def _epochs(self, objective: Objective, point: Point, control: Control, history: History) -> Iterator[Point]:
        for epoch in count(control.epoch):
            rate = self._rates(epoch, 1)[0] / self._divisor(objective)
            point = objective.evaluate(point.x - rate * point.gradient)
            yield point

    def _safe_rate(self, objective: Objective, start: Point) -> float:
        return self._divisor(objective) / greatest_curvature(objective)

    def _tuned(self, objective: Objective, control: Control, start: Array | None) -> Solution:
        return _Spectral(objective, control).minimise(start, self.accuracy)


class _Spectral(Rescaled):
    """The gradient, at the length that the curvature of the last step suggests (Barzilai and Borwein)."""

    most_iterations = 10_000  # With no memory of earlier steps, it needs more than a quasi-Newton method.
    _last: Point

    def _step(self, point: Point, length: float, fresh: bool) -> Array:
        rate = 1.0
        if fresh:
            self._choose_units(point)
        else:
            change = point.gradient - self._last.gradient
            curvature = (point.x - self._last.x).dot(change)
            if curvature > 0:
                rate = curvature / (change.dot(self._whiten(change)) + TINY)
        self._last = point
        return -rate * self._whiten(point.gradient)
