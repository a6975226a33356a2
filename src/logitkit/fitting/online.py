"""Learning from one batch at a time, with no rows kept.

What earlier batches said is summed up as a quadratic around the latest coefficients. Each new batch is
fitted exactly, with that quadratic as its penalty, and then adds its own curvature to it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import DataError
from logitkit.fitting.engine import Fit, as_fit
from logitkit.solvers import Auto, Control
from logitkit.solvers.objective import Objective, Ridge
from logitkit.solvers.objective.curvature import hessian_diagonal
from logitkit.solvers.objective.derived import as_written, recentred, to_working
from logitkit.solvers.objective.sampling import column_scales
from logitkit.solvers.rules import Rule

_MOST_FULL = 1000  # Coefficients. Beyond that only the diagonal of the curvature is kept.
_LEAST_TO_RESUME = 10
_CAUTION = 0.05  # A prior worth a fraction of one row, so that a small first batch has a finite optimum.


class Memory(NamedTuple):
    centre: Array  # Of the columns, from the first batch.
    quadratic: Ridge
    seen: Array  # Which columns have varied so far.

    @classmethod
    def before(cls, batch: Objective, earlier: tuple[Fit, Array | None] | None) -> "Memory":
        """A fit that came `earlier`, with its coefficients, kept no curvature: its rows are taken to be like these."""
        strength = np.zeros((batch.size, batch.size) if batch.size <= _MOST_FULL else batch.size)
        if batch.ridge is not None and strength.ndim == 2:
            batch.ridge.add_to(strength)
        elif batch.ridge is not None:
            strength += np.tile(batch.ridge.diagonal(), batch.family.outputs)
        quadratic = Ridge(strength, np.zeros(batch.size))
        memory = cls(batch.coordinates.centre, quadratic, np.zeros(batch.size, bool))
        if earlier is None or earlier[1] is None:
            return memory
        if batch.totals.rows < _LEAST_TO_RESUME:
            raise DataError(
                f"After fit, the first batch for partial_fit needs at least {_LEAST_TO_RESUME} rows, to weigh old "
                "against new. Call partial_fit from the start, or use a solver object with a learning rate."
            )
        x = to_working(batch, earlier[1])
        # Only the diagonal, since a small batch says little of the other directions.
        curvature = hessian_diagonal(replace(batch, ridge=None), x) * earlier[0].totals.weight / batch.totals.weight
        return memory._replace(quadratic=quadratic.plus(curvature)._replace(mean=x))

    def _absorbing(self, batch: Objective, x: Array, seen: Array) -> "Memory":
        batch = replace(batch, ridge=self.quadratic)
        strength = batch.hessian(x) if batch.size <= _MOST_FULL else hessian_diagonal(batch, x)
        return Memory(self.centre, Ridge(strength, x), seen)

    def learn(self, batch: Objective, control: Control) -> tuple[Fit, "Memory"]:
        batch = recentred(batch, self.centre)
        with batch.source.working():
            height = np.tile(column_scales(batch)[0], batch.family.outputs)
            caution = _CAUTION * batch.totals.weight / max(batch.totals.rows, 1) * height * ~self.seen
            memory = self._replace(quadratic=self.quadratic.plus(caution))
            objective = replace(batch, ridge=memory.quadratic)
            solution = Auto().minimise(objective, control, self.quadratic.mean)
            return as_fit(objective, solution), memory._absorbing(batch, solution.x, self.seen | (height > 0))


def follow_rule(batch: Objective, rule: Rule, control: Control, start: Array | None) -> Fit:
    """One epoch of a rule with a learning rate."""
    raw = as_written(batch)
    with raw.source.working():
        return as_fit(
            raw, replace(rule, epochs=1).minimise(raw, control, None if start is None else to_working(raw, start))
        )
