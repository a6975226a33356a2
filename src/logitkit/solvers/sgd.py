"""Stochastic gradient descent, a row or a batch of rows at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_choice, require_count
from logitkit._support.threads import ahead
from logitkit.solvers.base import Control, Solution
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.rowwise import RowWise
from logitkit.solvers.rules import Decay, Rule
from logitkit.solvers.svrg import SVRG

_PATIENCE = 5  # Epochs without a new low before a noisy loss has settled, as in scikit-learn.
_GOOD_ENOUGH = 1e-5  # A gap of this share of the loss is far below the error of the estimates themselves.
# Shares by which the loss may rise in an epoch by chance. A decay begins each epoch with large steps. Both tuned.
_NOISE = 0.05
_DECAY_NOISE = 0.5


@dataclass(frozen=True)
class SGD(Rule):
    """Stochastic gradient descent: `w += learning_rate * (y - p) x`, averaged over each batch of rows.

    Parameters
    ----------
    learning_rate : float, Decay or None, default None
        With a rate the rule is followed to the letter, on the columns as given. With None
        the columns are rescaled, and the steps' variance is reduced as in SVRG.
    epochs : int or None, default None
        Passes over the rows. With a learning rate the default is 100, or up to 10,000 with `tol`. Without one this
        limits the iterations.
    init : {"zeros", "ones", "normal"}, sequence of float or None, default None
        The starting coefficients. "ones" includes the intercept, "normal" leaves it at zero, and given values have
        it first. None means zeros with a learning rate, and otherwise the solver's own start. An ordinal model's
        thresholds always start as far apart as in the model with no predictors.
    tol : float or None, default None
        With a learning rate, stop once five epochs in a row bring no new low by this share of the loss.
        Without one, stop once Newton's decrement is below this share of the loss.
    order : {"shuffle", "cyclic", "random"}, default "shuffle"
        Each row once an epoch in a new order, the rows as they stand, or rows drawn with replacement.
    batch_size : int, default 1
        The rows in each step.
    record_every : int or None, default None
        With a learning rate, add a point to the history after so many steps, at the cost of a pass each time.
    """

    order: str = field(default="shuffle", kw_only=True)
    batch_size: int = field(default=1, kw_only=True)
    record_every: int | None = field(default=None, kw_only=True)
    polished = False
    accuracy = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("order", self.order, "shuffle", "cyclic", "random")
        require_count("batch_size", self.batch_size)
        if self.record_every is not None:
            require_count("record_every", self.record_every)

    def orders(self, n_rows: int, control: Control) -> Iterator[Array]:
        """The rows that each epoch visits.

        Parameters
        ----------
        n_rows : int
            The rows in the data.
        control : Control
            Its `seed` and `epoch` seed the draws.

        Returns
        -------
        iterator of ndarray of shape (n_rows,)
            Row numbers for one epoch after another, without end.
        """
        rng = np.random.default_rng([control.seed, control.epoch] if control.epoch else control.seed)
        while True:
            if self.order == "shuffle":
                yield rng.permutation(n_rows)
            elif self.order == "random":
                yield rng.integers(n_rows, size=n_rows)
            else:
                yield np.arange(n_rows)

    def steps_in(self, n_rows: int) -> int:
        return math.ceil(n_rows / self.batch_size)

    def _epochs(self, objective: Objective, point: Point, control: Control, history: History) -> Iterator[Point]:
        rows = RowWise(objective, shuffled=self.order != "cyclic")
        batch = min(self.batch_size, rows.n_rows)
        steps = self.steps_in(rows.n_rows)
        span = self.record_every or steps
        orders = ahead(self.orders(rows.n_rows, control), worthwhile=objective.source.threads > 1)
        for epoch, order in enumerate(orders, control.epoch):
            rates = self._rates(epoch, steps)
            for first in range(0, steps, span):
                if first and point.finite:
                    history.record(point)
                part = order[first * batch : (first + span) * batch]
                x = rows.plain_steps(point.x, part, rates[first : first + span], batch)
                point = objective.evaluate(x)
            yield point

    def _has_settled(self, losses: list[float], tol: float) -> bool:
        return len(losses) > _PATIENCE and min(losses[-_PATIENCE:]) >= min(losses[:-_PATIENCE]) * (1 - tol)

    @property
    def noise(self) -> float:
        """The share by which the loss may rise in an epoch without the rate being at fault."""
        return _DECAY_NOISE if isinstance(self.learning_rate, Decay) else _NOISE

    def _safe_rate(self, objective: Objective, start: Point) -> float:
        return RowWise(objective, shuffled=False).safe_rate()

    def _tuned(self, objective: Objective, control: Control, start: Array | None) -> Solution:
        if self.tol is None:
            control = control._replace(good_enough=_GOOD_ENOUGH)
        rows = RowWise(objective, shuffled=self.order != "cyclic")
        orders = self.orders(rows.n_rows, control)
        svrg = SVRG(objective, control, rows, orders=orders, batch=min(self.batch_size, rows.n_rows))
        return svrg.minimise(start, self.accuracy)
