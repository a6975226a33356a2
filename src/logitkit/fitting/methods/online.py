"""Learning from one batch at a time, with no rows kept.

What earlier batches said is summed up as a quadratic around the latest coefficients. Each new batch is
fitted exactly, with that quadratic as its penalty, and then adds its own curvature to it.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.errors import DataError
from logitkit.families import Totals
from logitkit.fitting.engine import Fit, as_fit
from logitkit.fitting.methods.base import Method, Solving, loss_of
from logitkit.fitting.penalty import Penalised, Penalty
from logitkit.solvers import Auto
from logitkit.solvers.objective import Objective, Ridge
from logitkit.solvers.objective.curvature import hessian_diagonal
from logitkit.solvers.objective.derived import as_written, recentred, to_working
from logitkit.solvers.objective.sampling import column_scales
from logitkit.solvers.rules import Rule

_MOST_FULL = 1000  # Coefficients, whose curvature takes 8 MB. Beyond that only its diagonal is kept.
_LEAST_TO_RESUME = 10  # Rows. Fewer say too little of the curvature that an earlier fit had.
_SURPRISE = 20  # Minus the logarithm of a chance.
_SORTED = "The rows seem to be sorted by class, so the model will forget the earlier classes. Shuffle them."
_PRIOR = 0.05  # Worth a fraction of one row, so that a small first batch has a finite optimum.


@dataclass(frozen=True)
class Online(Method):
    penalty: Penalty = field(default=Penalty())  # A ridge.
    strength: float = 0.0
    places: Array | None = None  # Of the earlier batches' columns, if there are now more.

    name = "online"
    has_inference = False

    def fit(self, dataset: Dataset, solving: Solving) -> Fit:
        previous = solving.previous
        with dataset.source.working():
            problem = self.penalty.on(loss_of(dataset))
            if isinstance(solving.solver, Rule) and solving.solver.has_learning_rate:
                fit = _one_epoch(problem, self.strength, solving.solver, solving)
            else:
                batch = problem.smooth(self.strength)
                memory = previous and previous.memory
                if not isinstance(memory, _Memory):
                    memory = _Memory.before(batch, solving)
                elif self.places is not None:
                    memory = memory.widened(batch, self.places)
                fit = memory.learn(batch, solving)
        return fit if previous is None else fit._replace(history=fit.history.continuing(previous.history))


class _Progress(NamedTuple):
    """Of a solver with a learning rate."""

    rows: int = 0
    weight: float = 0.0
    steps: int = 0

    @classmethod
    def of(cls, previous: Fit | None) -> _Progress:
        if previous is None:
            return cls()
        return (
            previous.memory if isinstance(previous.memory, cls) else cls(previous.totals.rows, previous.totals.weight)
        )


def _one_epoch(problem: Penalised, strength: float, rule: Rule, solving: Solving) -> Fit:
    """The penalty is shared among all the rows so far, and a decay goes on from the last step."""
    before = _Progress.of(solving.previous)
    n_rows = problem.objective.source.n_rows
    weight = problem.objective.totals.weight
    after = _Progress(before.rows + n_rows, before.weight + weight, before.steps + rule.steps_in(n_rows))
    raw = as_written(problem.smooth(strength * n_rows / after.rows))
    start = None if solving.start is None else to_working(raw, solving.start)
    solution = replace(rule, epochs=1).minimise(raw, solving.control._replace(epoch=before.steps), start)
    return as_fit(raw, solution)._replace(memory=after)


class _Memory(NamedTuple):
    centre: Array  # Of the columns, from the first batch.
    quadratic: Ridge
    seen: Array  # Which columns have varied so far.
    totals: Totals | None = None  # Of the rows so far.

    @classmethod
    def before(cls, batch: Objective, solving: Solving) -> _Memory:
        """A previous fit of all its rows kept no curvature, so those rows are taken to be like these."""
        quadratic = Ridge(_ridge_strength(batch), np.zeros(batch.size))
        memory = cls(batch.coordinates.centre, quadratic, np.zeros(batch.size, bool))
        if solving.previous is None or solving.start is None:
            return memory
        if batch.totals.rows < _LEAST_TO_RESUME:
            raise DataError(
                f"After fit, the first batch for partial_fit needs at least {_LEAST_TO_RESUME} rows, to weigh old "
                "against new. Call partial_fit from the start, or use a solver object with a learning rate."
            )
        x = to_working(batch, solving.start)
        loss = replace(batch, ridge=None)
        curvature = hessian_diagonal(loss, x)
        if batch.size <= _MOST_FULL:
            # The fewer its rows, the less a batch says of how the columns go together.
            trust = batch.totals.rows / (batch.totals.rows + batch.size)
            curvature = trust * loss.hessian(x) + (1 - trust) * np.diag(curvature)
        curvature *= _Progress.of(solving.previous).weight / batch.totals.weight
        return memory._replace(quadratic=Ridge(quadratic.strength + curvature, x), totals=solving.previous.totals)

    def widened(self, batch: Objective, places: Array) -> _Memory:
        """Of the new columns only their penalty is known."""
        centre = np.zeros(batch.width - 1)
        centre[places[1:] - 1] = self.centre
        known = batch.family.positions(places, batch.width)
        strength = _ridge_strength(batch)
        if strength.ndim == 2:
            strength[np.ix_(known, known)] = self.quadratic.strength
        else:
            strength[known] = self.quadratic.diagonal()
        mean = np.zeros(batch.size)
        mean[known] = self.quadratic.mean
        seen = np.zeros(batch.size, bool)
        seen[known] = self.seen
        return _Memory(centre, Ridge(strength, mean), seen, self.totals)

    def learn(self, batch: Objective, solving: Solving) -> Fit:
        batch = recentred(batch, self.centre)
        scale = np.tile(column_scales(batch)[0], batch.family.outputs)
        mean_weight = batch.totals.weight / max(batch.totals.rows, 1)
        objective = replace(batch, ridge=self.quadratic.plus(_PRIOR * mean_weight * scale * ~self.seen))
        solution = Auto().minimise(objective, solving.control, self.quadratic.mean)
        x = solution.x
        curvature = objective.hessian(x) if batch.size <= _MOST_FULL else hessian_diagonal(objective, x)
        totals = batch.totals if self.totals is None else self.totals.merge(batch.totals)
        memory = _Memory(self.centre, Ridge(curvature, x), self.seen | (scale > 0), totals)
        is_sorted = self.totals is not None and _is_sorted(self.totals, batch.totals)
        return as_fit(objective, solution)._replace(memory=memory, cautions=(_SORTED,) if is_sorted else ())


def _is_sorted(before: Totals, batch: Totals) -> bool:
    """Whether some class comes so late, and then so often, that chance cannot explain it."""
    arrivals = sum(now for then, now in zip(before.class_rows, batch.class_rows, strict=True) if not then)
    return arrivals * math.log1p(before.rows / max(batch.rows, 1)) > _SURPRISE


def _ridge_strength(batch: Objective) -> Array:
    """Over every coefficient, as a matrix or as its diagonal."""
    strength = np.zeros((batch.size, batch.size) if batch.size <= _MOST_FULL else batch.size)
    if batch.ridge is not None and strength.ndim == 2:
        batch.ridge.add_to(strength)
    elif batch.ridge is not None:
        strength += np.tile(batch.ridge.diagonal(), batch.family.outputs)
    return strength
