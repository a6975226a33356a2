"""BFGS and L-BFGS: the inverse Hessian is built up from the changes in the gradient."""

from dataclasses import dataclass

from logitkit._support.arrays import Array
from logitkit._support.checks import require_count
from logitkit.solvers.base import Control, Solution, Solver
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.rescaled import Rescaled
from logitkit.solvers.secant import Secants


@dataclass(frozen=True)
class BFGS(Solver):
    """The BFGS quasi-Newton method, on rescaled columns, with a line search.

    It keeps every update as a pair of vectors, which gives the same steps as a stored matrix, at any width. It has no
    parameters.
    """

    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        return _QuasiNewton(objective, control, memory=None).minimise(start)


@dataclass(frozen=True)
class LBFGS(Solver):
    """Limited-memory BFGS, on rescaled columns, with a line search.

    Parameters
    ----------
    memory : int, default 10
        How many of the latest updates are kept. The very latest also scales the first guess at the inverse Hessian.
    """

    memory: int = 10

    def __post_init__(self) -> None:
        require_count("memory", self.memory)

    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        return _QuasiNewton(objective, control, memory=self.memory).minimise(start)


class _QuasiNewton(Rescaled):
    def __init__(self, objective: Objective, control: Control, memory: int | None) -> None:
        super().__init__(objective, control)
        self._secants = Secants(memory)
        self._limited = memory is not None
        self._last: Point | None = None
        self._scale = 1.0

    def _step(self, point: Point, length: float, fresh: bool) -> Array:
        if fresh:
            self._choose_units(point)
            self._secants.clear()
            self._scale = 1.0
        elif self._last is not None:
            self._secants.learn(self._last, point)
            if self._limited or self._age == 1:
                self._scale = self._secants.scale(self._whiten)
        self._last = point
        return self._secants.step(point.gradient, lambda vector: self._scale * self._whiten(vector))
