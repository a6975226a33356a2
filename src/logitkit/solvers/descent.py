"""The one outer loop: take a direction, test for convergence, search along it."""

import math
from collections.abc import Callable

from logitkit.arrays import Array
from logitkit.objective import Objective, Point
from logitkit.solvers.base import Control, NotFiniteError, Solution
from logitkit.solvers.history import History
from logitkit.solvers.line_search import line_search

# (point, length of the step that led to it, the decrement that counts as converged) -> the next step
Direction = Callable[[Point, float, float], Array]

_MAX_ITER = 200
_ROUNDING = 1e-13  # A gap this small, relative to the value, may be beyond any line search.


def descend(objective: Objective, direction: Direction, start: Array, control: Control, history: History) -> Solution:
    point, length = objective.evaluate(start), 1.0
    if not math.isfinite(point.value + point.gradient.dot(point.gradient)):
        raise NotFiniteError
    patient = control.optimum_exists or objective.ridge is not None
    limit = _MAX_ITER if control.max_iter is None else control.max_iter
    for iteration in range(1, limit + 1):
        history.record(point)
        goal = max(control.tol**2, 1e-26) * objective.magnitude(point.value)
        step = direction(point, length, goal)
        decrement = -float(step.dot(point.gradient))
        close = 0 <= decrement <= goal
        masked = close and patient and objective.is_masked(point.x, step, decrement)
        if (close and not masked) or 0 <= decrement <= control.good_enough:
            return Solution(point.x + step, point.value - decrement / 2, iteration, history)
        found = line_search(objective, point, step, decrement) if decrement > 0 else None
        if found is None:
            stuck = "no step lowered the loss, although the optimum is further on"
            settled = not masked and abs(decrement) <= max(goal, _ROUNDING * point.value)
            return Solution(point.x, point.value, iteration, history, None if settled else stuck)
        point, length = found
    history.record(point)
    return Solution(point.x, point.value, limit, history, f"it reached max_iter={limit}; raise that limit")
