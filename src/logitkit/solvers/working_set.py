"""Solves on the few columns that seem to matter, then checks every column, until none is left wanting to move."""

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.solvers.base import Control, NotFiniteError, Solution
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.derived import restricted, with_ridge_of
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.proximal import ProximalNewton

_FEW = 256  # Coefficients, up to which all are solved at once.


class WorkingSet:
    """One of these serves a whole path of penalties."""

    def __init__(self, objective: Objective) -> None:
        self._screens = objective.size > _FEW and objective.width > 64
        self._columns = np.zeros(objective.width, bool)
        self._part = objective
        self._solver = ProximalNewton(objective)
        self._checked: Point | None = None

    def minimise(self, objective: Objective, non_smooth: NonSmoothPenalty, start: Array, control: Control) -> Solution:
        history = History(objective)
        x = start
        if (x < non_smooth.lower).any() or (x > non_smooth.upper).any():
            x = np.clip(x, non_smooth.lower, non_smooth.upper)
        if not self._screens or np.count_nonzero(non_smooth.strength) < objective.size / 2:
            return self._solver.minimise(objective, non_smooth, x, control, history)
        # Along a path the last solution's gradient is guide enough.
        point = self._checked or objective.evaluate(x)
        iterations = 0
        settled = False
        if not point.finite:
            raise NotFiniteError
        history.record(point._replace(value=point.value + non_smooth.value(point.x)))
        for _ in tracked(range(100), "Working sets"):
            wanting = self._by_column(objective, non_smooth.leaves_zero(point.gradient) | (x != 0)) & ~self._columns
            if settled and not wanting.any():
                return Solution(x, point.value + non_smooth.value(x), iterations, history)
            crowd = np.count_nonzero(wanting) > 0.05 * np.count_nonzero(self._columns) and self._checked is None
            if wanting.any() or not self._columns.any():
                self._choose(objective, non_smooth, x, point)
            places = objective.family.positions(np.flatnonzero(self._columns), objective.width)
            part = with_ridge_of(self._part, objective, self._columns)
            # While many columns are still to come, a rough solution will do.
            solution = self._solver.minimise(
                part, non_smooth.pick(places), x[places], control._replace(rough=bool(crowd))
            )
            x = np.zeros(len(x))
            iterations = iterations + solution.iterations
            settled = not crowd
            x[places] = solution.x
            point = objective.evaluate(x)
            history.record(point._replace(value=point.value + non_smooth.value(x)))
            self._checked = point if settled else None
            if not solution.converged:
                break
        failure = solution.failure or "the columns did not settle"
        return Solution(x, point.value + non_smooth.value(x), iterations, history, failure)

    @staticmethod
    def _by_column(objective: Objective, values: Array) -> Array:
        return values if len(values) == objective.width else values.reshape(-1, objective.width).max(axis=0)

    def _choose(self, objective: Objective, non_smooth: NonSmoothPenalty, x: Array, point: Point) -> None:
        """The columns in use, those that most want to be, and enough others to last a while."""
        urge = np.where((x != 0) | (non_smooth.strength == 0), np.inf, np.abs(point.gradient) / non_smooth.strength)
        urge[~non_smooth.leaves_zero(point.gradient) & (x == 0) & (urge > 1) & (non_smooth.strength > 0)] = 0.0
        urge = self._by_column(objective, urge)
        urge[0] = np.inf
        used = np.count_nonzero(np.isinf(urge))
        wanting = np.count_nonzero(urge > 1)
        most = max(3 * used, 100 if objective.pass_cost > 0.2 * objective.source.n_rows * objective.width else 4000)
        count = min(len(urge), max(used + 40, min(most, int(1.4 * wanting))))
        self._columns = np.zeros(len(urge), bool)
        self._columns[np.argpartition(-urge, count - 1)[:count]] = True
        # Frees the last copy first.
        self._part = objective
        self._solver = ProximalNewton(objective)
        self._part = objective if count == len(urge) else restricted(objective, np.flatnonzero(self._columns))
        self._solver = ProximalNewton(self._part)
