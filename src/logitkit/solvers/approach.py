"""The way to the optimum on wide dense data: L-BFGS under the preconditioner, in singles where those are quicker.

It takes about half the passes of Newton-CG, but proves nothing. So it only gives a start, which Newton-CG then checks.
"""

from dataclasses import replace

from logitkit._support.arrays import Array
from logitkit.solvers.base import Control, NotFiniteError
from logitkit.solvers.descent import descend
from logitkit.solvers.drift import Drift
from logitkit.solvers.history import History
from logitkit.solvers.line_search import lazy_search
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.preconditioning import Preconditioner
from logitkit.solvers.secant import Secants

# All tuned.
_MEMORY = 8
_STALE = 1.0  # The pairs make up for a preconditioner that Newton-CG would renew.
_RESCALE_EVERY = 3  # Iterations, since it takes a solve.
_MOST_ITERATIONS = 150
_LEAST_TOL = 3e-6  # About what singles can resolve.
_MARGIN = 0.5  # Of the tolerance, since this decrement understates Newton's.


class _Direction:
    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._secants = Secants(_MEMORY)
        self._drift = Drift(_STALE)
        self._last: Point | None = None
        self._age = 0  # Of the preconditioner, in iterations.
        self._scale = 1.0
        self.preconditioner: Preconditioner | None = None

    def __call__(self, point: Point, length: float, goal: float) -> Array:
        if (last := self._last) is not None:
            self._secants.learn(last, point)
            self._drift.add(abs((point.x - last.x) @ (point.gradient - last.gradient)), point.value)
        self._age += 1
        if self.preconditioner is None or self._drift.is_stale:
            self.preconditioner = None  # Its room is needed.
            self.preconditioner = Preconditioner(self._objective, point.x)
            self._drift.reset()
            self._age = 0
        self._last = point
        solve = self.preconditioner
        if self._age < _RESCALE_EVERY or self._age % _RESCALE_EVERY == 0:
            self._scale = self._secants.scale(solve)
        scale = self._scale
        return self._secants.step(point.gradient, lambda vector: scale * solve(vector))


def approach(objective: Objective, start: Array, control: Control) -> tuple[Array, Preconditioner | None]:
    """A point near the optimum, and a preconditioner from near that."""
    rough = replace(objective, family=objective.family.in_singles())
    direction = _Direction(rough)
    tol = max(_MARGIN * control.tol, _LEAST_TOL)
    control = Control(tol, _MOST_ITERATIONS, rough=True, good_enough=control.good_enough)
    try:
        solution = descend(rough, direction, start, control, History(rough), search=lazy_search)
    except NotFiniteError:  # Perhaps only in singles.
        return start, None
    return solution.x, direction.preconditioner
