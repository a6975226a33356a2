"""What the self-tuning gradient methods share: good units for the columns, and an honest test of convergence."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from logitkit._support.arrays import Array
from logitkit.solvers.base import Control, Solution
from logitkit.solvers.descent import decrement_of, descend
from logitkit.solvers.directions import newton_direction, whitening
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point

_RESCALE_EVERY = 30  # Iterations. New units cost a Hessian and discard what the steps have learnt. Tuned.


class Rescaled(ABC):
    """A direction built from gradients, in units that are chosen anew from time to time."""

    most_iterations = 2000  # By default. Gradient methods take many more than Newton's.

    def __init__(self, objective: Objective, control: Control) -> None:
        self._control = control
        self._objective = objective
        self._age = 0  # Steps since the start, or since the last confirmation.
        self._whiten: Callable[[Array], Array]

    @abstractmethod
    def _step(self, point: Point, length: float, fresh: bool) -> Array:
        """`fresh` says that the units are to be chosen anew."""

    def _choose_units(self, point: Point) -> None:
        self._whiten = whitening(self._objective, point, self._control)

    def __call__(self, point: Point, length: float, goal: float) -> Array:
        step = self._step(point, length, fresh=self._age % _RESCALE_EVERY == 0)
        self._age += 1
        return step

    def _confirm(self, point: Point, length: float, goal: float) -> Array:
        """A short step may be short only in these units, so Newton's decrement has the last word."""
        self._age = 0
        return newton_direction(self._objective, self._control)(point, length, goal)

    def minimise(self, start: Array | None, accuracy: float = 0.0) -> Solution:
        """A run that ends at its limit has still converged if its relative gap is within `accuracy`."""
        objective = self._objective
        control = self._control
        if control.max_iter is None:
            control = control._replace(max_iter=self.most_iterations)
        start = objective.start() if start is None else start
        solution = descend(objective, self, start, control, History(objective, control.watch), confirm=self._confirm)
        if accuracy and not solution.converged:
            point = objective.evaluate(solution.x)
            newton_step = self._confirm(point, length=1.0, goal=0.0)
            if decrement_of(newton_step, point) <= accuracy * point.value:
                return solution._replace(failure=None)
        return solution
