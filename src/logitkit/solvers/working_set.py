"""Solves on the few columns that seem to matter, then checks every column, until none violates the KKT conditions."""

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.solvers.base import Control, NotFiniteError, Solution
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.derived import restricted, with_ridge_of
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.proximal import ProximalNewton
from logitkit.solvers.screening import FEW_COEFFICIENTS, GROWTH, highest, kkt_scores

_MOST_ROUNDS = 100  # A set can triple in a round, so only one that cycles would come near this.

# The rest were tuned on the benchmarks.
_FEW_COLUMNS = 64  # However many classes there are, a set would hold nearly all of so few.
_MANY_VIOLATORS = 0.05  # As a share of the set. More rounds are then sure to follow, so a rough solution will do.
_SPARE_COLUMNS = 40  # The least that a set has beyond those in use.
_PER_VIOLATOR = 1.4  # Columns taken, since those that nearly violate often do so next.
# What a set may grow to however few are in use. A sparse column adds little to a pass.
_DENSE_ALLOWANCE = 100
_SPARSE_ALLOWANCE = 4000


class WorkingSet:
    """One of these serves a whole path of penalties."""

    def __init__(self, objective: Objective, *, screens: bool = True) -> None:
        self._screens = screens and objective.size > FEW_COEFFICIENTS and objective.width > _FEW_COLUMNS
        self._columns = np.zeros(objective.width, bool)
        self._part = objective
        self._solver = ProximalNewton(objective)
        self._checked: Point | None = None  # The last full solution, with the gradient of every column.

    def minimise(self, objective: Objective, non_smooth: NonSmoothPenalty, start: Array, control: Control) -> Solution:
        history = History(objective, control.watch)
        x = start
        if (x < non_smooth.lower).any() or (x > non_smooth.upper).any():
            x = np.clip(x, non_smooth.lower, non_smooth.upper)
        # Unpenalised columns are always in the set, so with many of them there is little to leave out.
        if not self._screens or np.count_nonzero(non_smooth.strength) < objective.size / 2:
            return self._solver.minimise(objective, non_smooth, x, control, history)

        # Along a path the last solution's gradient is guide enough.
        point = self._checked or objective.evaluate(x)
        if not point.finite:
            raise NotFiniteError
        value = point.value + non_smooth.value(point.x)
        history.record(point._replace(value=value))
        iterations = 0
        is_solved = False  # On the set.
        for _ in tracked(range(_MOST_ROUNDS), "Working sets"):
            needed = _by_column(objective, non_smooth.leaves_zero(point.gradient) | (x != 0))
            violators = int(np.count_nonzero(needed & ~self._columns))
            if is_solved and not violators:
                return Solution(x, value, iterations, history)
            chosen = int(np.count_nonzero(self._columns))
            rough = self._checked is None and violators > _MANY_VIOLATORS * chosen
            if violators or not chosen:
                self._choose(objective, _column_scores(objective, non_smooth, x, point.gradient))

            solution = self._solve_on_set(objective, non_smooth, x, control._replace(rough=rough))
            x = solution.x
            iterations += solution.iterations
            is_solved = not rough
            point = objective.evaluate(x)
            value = point.value + non_smooth.value(x)
            history.record(point._replace(value=value))
            self._checked = point if is_solved else None
            if not solution.converged:
                break
        return Solution(x, value, iterations, history, solution.failure or "the columns did not settle")

    def _solve_on_set(self, objective: Objective, non_smooth: NonSmoothPenalty, x: Array, control: Control) -> Solution:
        """With zeros for the other columns."""
        places = objective.family.positions(np.flatnonzero(self._columns), objective.width)
        part = with_ridge_of(self._part, objective, self._columns)
        solution = self._solver.minimise(part, non_smooth.pick(places), x[places], control)
        whole = np.zeros(len(x))
        whole[places] = solution.x
        return solution._replace(x=whole)

    def _choose(self, objective: Objective, scores: Array) -> None:
        """The columns in use, the worst violators, and enough others to last a while."""
        in_use = int(np.count_nonzero(np.isinf(scores)))
        wanted = int(_PER_VIOLATOR * np.count_nonzero(scores > 1))
        most = max(GROWTH * in_use, _DENSE_ALLOWANCE if objective.source.is_dense else _SPARSE_ALLOWANCE)
        count = max(in_use + _SPARE_COLUMNS, min(most, wanted))
        columns = highest(scores, min(count, objective.width))
        self._columns = np.zeros(objective.width, bool)
        self._columns[columns] = True
        # This frees the last copy of the columns before the next is made.
        self._part = objective
        self._solver = ProximalNewton(objective)
        if count < objective.width:
            self._part = restricted(objective, columns)
            self._solver = ProximalNewton(self._part)


def _by_column(objective: Objective, values: Array) -> Array:
    """The greatest over the outputs."""
    return values if objective.family.is_one_run else objective.family.runs(values).max(axis=0)


def _column_scores(objective: Objective, non_smooth: NonSmoothPenalty, x: Array, gradient: Array) -> Array:
    """Each column's KKT score, or infinity for one that is in use."""
    in_use = (x != 0) | (non_smooth.strength == 0)
    scores = _by_column(objective, np.where(in_use, np.inf, kkt_scores(non_smooth, gradient)))
    scores[0] = np.inf
    return scores
