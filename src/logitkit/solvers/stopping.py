"""The stopping rule and the three endings, which smooth descent and proximal Newton share."""

from logitkit.solvers.base import Solution
from logitkit.solvers.history import History
from logitkit.solvers.objective import Point

# Default limits, far above what a sound problem takes. Proximal steps may converge only linearly, so get more.
MOST_ITERATIONS = 200
MOST_PROXIMAL_ITERATIONS = 500

VALUE_ROUNDING = 1e-14  # A rise of this share of the value is no reason to reject a proximal step.
_LEAST_TOL = 1e-12  # Rounding in the gradient can keep the decrement above any tighter goal.
_ROUNDING = 1e-12  # A gap this small, as a share of the value, may be beyond any line search.


def decrement_goal(tol: float, magnitude: float, good_enough: float) -> float:
    """The Newton decrement that counts as converged: `tol² * magnitude`, or `good_enough` if that is more."""
    return max(max(tol, _LEAST_TOL) ** 2 * magnitude, good_enough)


def converged(end: Point, iterations: int, history: History) -> Solution:
    """After a last step so short that the quadratic model gives its value, which saves a pass."""
    history.record_estimate(end)
    return Solution(end.x, end.value, iterations, history)


def stalled(point: Point, iterations: int, history: History, *, gap: float, goal: float) -> Solution:
    """After a line search that found nothing lower. That is no failure if the gap is lost in rounding."""
    is_close = gap <= max(goal, _ROUNDING * point.value)
    failure = None if is_close else "no step lowered the loss, although the optimum is further on"
    return Solution(point.x, point.value, iterations, history, failure)


def out_of_iterations(point: Point, limit: int, history: History) -> Solution:
    history.record(point)
    return Solution(point.x, point.value, limit, history, f"it reached max_iter={limit}; raise that limit")
