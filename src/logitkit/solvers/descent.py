"""The outer loop for a smooth objective: take a direction, test for convergence, search along it.

`proximal` has a loop of its own, since at a kink there is no slope for this line search to use.
"""

import math
from collections.abc import Callable

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.solvers import stopping
from logitkit.solvers.base import Control, NotFiniteError, Solution
from logitkit.solvers.history import History
from logitkit.solvers.line_search import Search, line_search
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.curvature import is_decrement_unreliable

# (point, length of the step that led to it, the decrement that counts as converged) -> the next step
Direction = Callable[[Point, float, float], Array]

# A confirmation is dear, so it waits until the direction's own decrement is this share of the goal. One that fails
# shows by how much that decrement understates the gap, and sets the share, down to the second figure. Both tuned.
_FIRST_CONFIRMATION = 0.3
_LATEST_CONFIRMATION = 1e-4


def decrement_of(step: Array, point: Point) -> float:
    """The rate of descent along `step`. For Newton's step it is about twice the gap to the optimum."""
    return -float(step.dot(point.gradient))


def descend(
    objective: Objective,
    direction: Direction,
    start: Array,
    control: Control,
    history: History,
    *,
    confirm: Direction | None = None,
    search: Search = line_search,
) -> Solution:
    """`confirm` gives Newton's step, for a direction whose own decrement proves nothing."""
    point = objective.evaluate(start)
    if not point.finite:
        raise NotFiniteError
    optimum_exists = control.optimum_exists or objective.ridge is not None
    checks_decrement = optimum_exists and not control.rough
    limit = stopping.MOST_ITERATIONS if control.max_iter is None else control.max_iter
    length = 1.0
    confirm_below = _FIRST_CONFIRMATION

    for iteration in tracked(range(1, limit + 1), "Iterations"):
        history.record(point)
        goal = stopping.decrement_goal(control.tol, objective.magnitude(point.value), control.good_enough * point.value)
        step = direction(point, length, goal)
        decrement = decrement_of(step, point)

        # `gap` is Newton's decrement, where that is known.
        newton_step = step
        if confirm is None:
            gap = decrement
        elif decrement <= confirm_below * goal:
            newton_step = confirm(point, 1.0, goal)
            gap = decrement_of(newton_step, point)
            if gap > goal and decrement > 0:
                confirm_below = max(decrement / gap, _LATEST_CONFIRMATION)
            elif not 0 <= decrement <= goal:  # The direction leads uphill.
                step = newton_step
                decrement = gap
        else:
            gap = math.inf

        is_close = 0 <= gap <= goal
        is_unreliable = is_close and checks_decrement and is_decrement_unreliable(objective, point.x, newton_step, gap)
        if is_close and not is_unreliable:
            if confirm is not None:  # Only Newton's step is safe to take unchecked.
                return Solution(point.x, point.value, iteration, history)
            end = Point(point.x + step, point.value - decrement / 2, point.gradient)
            return stopping.converged(end, iteration, history)

        found = search(objective, point, step, decrement) if decrement > 0 else None
        if found is None:
            if confirm is not None:
                gap = decrement_of(confirm(point, 1.0, goal), point)
            return stopping.stalled(point, iteration, history, gap=math.inf if is_unreliable else abs(gap), goal=goal)
        point, length = found
    return stopping.out_of_iterations(point, limit, history)
