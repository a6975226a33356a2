"""The elastic net, as users state it, and a fit under it."""

from typing import NamedTuple

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.errors import SettingError
from logitkit.fitting import engine
from logitkit.fitting.diagnosis.separation import Separation
from logitkit.fitting.engine import Fit
from logitkit.matrix import Block
from logitkit.solvers import Auto, Control, Solver
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import fixing, occupying, restricted, to_working, with_every_class, with_ridge
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.working_set import WorkingSet

_MANY_COLUMNS = 10_000
_MOST_KEPT = 0.5  # Of the columns. Dropping fewer does not repay a copy of the indices.
_ROUNDING = 1e-13  # Of a mean square. A variance below that is what subtraction leaves of zero.


class Penalty(NamedTuple):
    """`strength * Σ factor * (l1_ratio * |s b| + (1 - l1_ratio) * (s b)² / 2)` over the slopes `b`.

    `s` is the column's standard deviation if `standardize`, and otherwise 1.
    """

    l1_ratio: float = 0.0
    standardize: bool = False
    factor: Array | None = None
    bounds: tuple[Array, Array] | None = None

    @property
    def is_smooth(self) -> bool:
        return self.l1_ratio == 0 and self.bounds is None

    def where_occupied(self, objective: Objective) -> Penalised:
        """As `on`, without the columns that have no entries, if those are many. The penalty holds them at zero."""
        is_worth_looking = _MANY_COLUMNS < objective.width > objective.source.pass_cost / costs.WORTH_DROPPING
        if objective.source.is_dense or not is_worth_looking:
            return self.on(objective)
        # In order of first use, frequent columns lie together in cache, and rare ones are read in turn.
        lists = objective.source.reduce(lambda block: [block.design.occupied()])
        if self.factor is not None:
            lists.append(1 + np.flatnonzero(self.factor == 0))
        if self.bounds is not None:
            lists.append(1 + np.flatnonzero((self.bounds[0] > 0) | (self.bounds[1] < 0)))
        kept = _each_once(lists, objective.width)
        if not 1 < len(kept) < _MOST_KEPT * objective.width:
            return self.on(objective)
        factor = None if self.factor is None else self.factor[kept[1:] - 1]
        bounds = self.bounds and (self.bounds[0][kept[1:] - 1], self.bounds[1][kept[1:] - 1])
        return self._replace(factor=factor, bounds=bounds).on(occupying(objective, kept))

    def on(self, objective: Objective) -> Penalised:
        unit = np.ones(objective.width)
        unit[0] = 0.0
        factor = unit if self.factor is None else np.concatenate([[0.0], self.factor])
        scale = deviations(objective) if self.standardize else unit
        if not self.is_smooth and objective.family.relative:
            objective = with_every_class(objective)
            objective = fixing(objective, np.zeros(1, np.intp))  # One intercept is redundant.
        lower, upper = limits = np.empty((2, objective.family.outputs, objective.width))
        lower.fill(-np.inf)
        upper.fill(np.inf)
        if self.bounds is not None:
            lower[:, 1:], upper[:, 1:] = self.bounds
        l1 = self.l1_ratio * factor * scale
        l2 = (1 - self.l1_ratio) * factor * scale**2
        return Penalised(objective, l1, l2, limits.reshape(2, -1))


def _each_once(lists: list[Array], width: int) -> Array:
    is_new = np.ones(width, bool)
    parts = []
    for columns in lists:
        parts.append(columns[is_new[columns]])
        is_new[columns] = False
    return np.concatenate(parts)


def deviations(objective: Objective) -> Array:
    """Of each column, with the weights and divisor n. A constant column counts as 1."""

    def moments(block: Block) -> tuple[Array, Array]:
        weight = block.response.weights()
        return block.design.transposed(weight), block.design.transposed(weight, 2)

    mean, square = (total / objective.totals.weight for total in objective.source.reduce(moments))
    variance = square - mean**2
    return np.sqrt(np.where(variance > _ROUNDING * square, variance, 1.0))


class Penalised(NamedTuple):
    """An objective, and the shape of a penalty on its columns."""

    objective: Objective
    l1: Array
    l2: Array
    limits: Array  # Each coefficient's lower bound, and its upper.

    @property
    def is_smooth(self) -> bool:
        return not (self.l1.any() or np.isfinite(self.limits).any())

    def restricted(self, columns: Array) -> Penalised:
        limits = self.limits.take(self.objective.family.positions(columns, self.objective.width), axis=1)
        return Penalised(restricted(self.objective, columns), self.l1[columns], self.l2[columns], limits)

    def at(self, strength: float) -> tuple[Objective, NonSmoothPenalty]:
        return self.smooth(strength), NonSmoothPenalty(
            np.tile(strength * self.l1, self.objective.family.outputs), *self.limits
        )

    def smooth(self, strength: float) -> Objective:
        return with_ridge(self.objective, strength * self.l2) if strength and self.l2.any() else self.objective


def fit_penalised(
    loss: Objective, penalty: Penalty, strength: float, solver: Solver, control: Control, start: Array | None = None
) -> Fit:
    """As `engine.fit`, with `strength` times the penalty added to the loss."""
    penalty = penalty if strength else Penalty(bounds=penalty.bounds)
    with loss.source.working():
        # A rule may start an empty column anywhere.
        problem = penalty.where_occupied(loss) if strength and not solver.has_learning_rate else penalty.on(loss)
        if penalty.is_smooth:
            fit = engine.fit(problem.smooth(strength), solver, control, start)
            unrestrained = problem.l2 == 0
        elif solver.has_learning_rate:
            raise SettingError("A solver with a learning rate takes no L1 penalty and no bounds. Use solver='auto'.")
        else:
            smooth, non_smooth = problem.at(strength)
            x = smooth.start() if start is None else to_working(smooth, start)
            solution = WorkingSet(smooth).minimise(smooth, non_smooth, x, control)
            fit = engine.as_fit(smooth, solution)
            fit = fit._replace(penalty=(fit.penalty or 0.0) + non_smooth.value(solution.x))
            is_inside = smooth.family.runs(non_smooth.is_inside(solution.x)).all(axis=0)
            unrestrained = (strength * (problem.l1 + problem.l2) == 0) & is_inside
    if fit.penalty is None or not unrestrained[1:].any():
        return fit
    columns = np.union1d(0, np.flatnonzero(unrestrained))
    occupied = problem.objective.coordinates.occupied
    return _diagnosed(fit, loss, columns if occupied is None else np.sort(occupied[columns]))


def _diagnosed(fit: Fit, loss: Objective, columns: Array) -> Fit:
    """Columns that nothing restrains can still be separated or aliased."""
    alone = engine.fit(restricted(loss, columns), Auto(), Control())
    if alone.separation is not None:
        signs = np.zeros((fit.family.outputs, loss.width))
        signs[-alone.family.outputs :, columns] = alone.family.runs(alone.separation.signs)
        complete, rows, _, splitters = alone.separation[:4]
        fit = fit._replace(separation=Separation(complete, rows, signs.ravel(), columns[splitters]), failure=None)
    if alone.aliasing is not None:
        fit = fit._replace(aliasing=np.bincount(columns, alone.aliasing, loss.width))
    return fit._replace(aliased=columns[alone.aliased])
