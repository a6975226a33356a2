"""Stochastic gradient descent, a row or a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_choice, require_count
from logitkit._support.threads import ahead
from logitkit.solvers.base import Control, Solution
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.rowwise import RowWise
from logitkit.solvers.rescaled import Rescaled
from logitkit.solvers.rules import Decay, Rule

_PATIENCE = 5  # Epochs.


@dataclass(frozen=True)
class SGD(Rule):
    """`w += learning_rate * (y - p) x`, averaged over each batch of rows.

    `order` is "shuffle" (each row once an epoch), "cyclic" (as they stand) or "random" (drawn with replacement).
    `record_every` adds a point to the history after that many steps, at the cost of a pass.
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
        """The rows that each epoch visits."""
        rng = np.random.default_rng([control.seed, control.epoch] if control.epoch else control.seed)
        while self.order == "shuffle":
            yield rng.permutation(n_rows)
        while True:
            yield rng.integers(n_rows, size=n_rows) if self.order == "random" else np.arange(n_rows)

    def _epochs(self, objective: Objective, point: Point, control: Control, history: History) -> Iterator[Point]:
        rows = RowWise(objective, self.order != "cyclic")
        batch = min(self.batch_size, rows.n_rows)
        steps = -(-rows.n_rows // batch)
        for epoch, order in zip(
            count(control.epoch), ahead(self.orders(rows.n_rows, control), objective.source.threads > 1)
        ):
            rates = self._rates(epoch, steps)
            span = self.record_every or steps
            for first in range(0, steps, span):
                if first and point.finite:
                    history.record(point)
                part = order[first * batch : (first + span) * batch]
                point = objective.evaluate(rows.plain_steps(point.x, part, rates[first : first + span], batch))
            yield point

    def _has_settled(self, losses: list[float], tol: float) -> bool:
        # The loss is noisy, so it has settled when several epochs in a row bring no new low.
        return len(losses) > _PATIENCE and min(losses[-_PATIENCE:]) >= min(losses[:-_PATIENCE]) * (1 - tol)

    @property
    def noise(self) -> float:
        return 0.5 if isinstance(self.learning_rate, Decay) else 0.05  # A decay begins each epoch with large steps.

    def _safe_rate(self, objective: Objective, start: Point) -> float:
        return RowWise(objective, False).safe_rate()

    def _tuned(self, objective: Objective, control: Control, start: Array | None) -> Solution:
        # A gap of 1e-5 of the loss is far below the error of the estimates themselves.
        control = control if self.tol is not None else control._replace(good_enough=1e-5)
        return _Corrected(objective, self, control).minimise(start, self.accuracy)


class _Corrected(Rescaled):
    def __init__(self, objective: Objective, rule: SGD, control: Control) -> None:
        super().__init__(objective, control)
        self._rows = RowWise(objective, rule.order != "cyclic")
        self._orders = rule.orders(self._rows.n_rows, control)
        self._batch = min(rule.batch_size, self._rows.n_rows)

    def _step(self, point: Point, length: float, fresh: bool) -> Array:
        return self._rows.corrected_epoch(point, next(self._orders), self._batch, fresh or self._age % 3 == 0)
