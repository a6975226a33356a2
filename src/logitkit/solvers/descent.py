"""The one outer loop: take a direction, test for convergence, search along it."""

import math
from collections.abc import Callable

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.solvers.base import Control, NotFiniteError, Solution
from logitkit.solvers.history import History
from logitkit.solvers.line_search import line_search
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.curvature import is_decrement_unreliable

# (point, length of the step that led to it, the decrement that counts as converged) -> the next step
Direction = Callable[[Point, float, float], Array]

_MAX_ITER = 200
_ROUNDING = 1e-13  # A gap this small, relative to the value, may be beyond any line search.


def descend(
    objective: Objective,
    direction: Direction,
    start: Array,
    control: Control,
    history: History,
    judge: Direction | None = None,
) -> Solution:
    """`judge` gives Newton's step, for a direction whose own decrement proves nothing."""
    point = objective.evaluate(start)
    length = 1.0
    if not point.finite:
        raise NotFiniteError
    patient = control.optimum_exists or objective.ridge is not None
    limit = _MAX_ITER if control.max_iter is None else control.max_iter
    wariness = 0.3
    for iteration in tracked(range(1, limit + 1), "Iterations"):
        history.record(point)
        goal = max(max(control.tol**2, 1e-26) * objective.magnitude(point.value), control.good_enough * point.value)
        step = newton = direction(point, length, goal)
        decrement = gap = -float(step.dot(point.gradient))
        if judge is not None and decrement <= wariness * goal:
            newton = judge(point, 1.0, goal)
            gap = -float(newton.dot(point.gradient))
            if gap > goal and decrement > 0:
                wariness = max(decrement / gap, 1e-4)
            elif not 0 <= decrement <= goal:
                step = newton
                decrement = gap
        elif judge is not None:
            gap = math.inf
        close = 0 <= gap <= goal
        masked = close and patient and not control.rough and is_decrement_unreliable(objective, point.x, newton, gap)
        if close and not masked:
            if judge is not None:  # Its last step is untested.
                return Solution(point.x, point.value, iteration, history)
            history.record_estimate(end := Point(point.x + step, point.value - decrement / 2, point.gradient))
            return Solution(end.x, end.value, iteration, history)
        found = line_search(objective, point, step, decrement) if decrement > 0 else None
        if found is None:
            stuck = "no step lowered the loss, although the optimum is further on"
            if judge is not None:
                gap = -float(judge(point, 1.0, goal).dot(point.gradient))
            settled = not masked and abs(gap) <= max(goal, _ROUNDING * point.value)
            return Solution(point.x, point.value, iteration, history, None if settled else stuck)
        point, length = found
    history.record(point)
    return Solution(point.x, point.value, limit, history, f"it reached max_iter={limit}; raise that limit")
