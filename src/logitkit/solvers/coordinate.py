"""Minimises a quadratic plus an L1 penalty within bounds, by coordinate descent on its matrix."""

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.jit import kernel
from logitkit.solvers.cholesky import Cholesky
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty

# Sweeps between exact solves. A solve is cubic and a sweep quadratic, so their number grows with the size. Tuned.
_LEAST_SWEEPS = 3
_COORDINATES_PER_SWEEP = 60
_MOST_TURNS = 200  # Only against cycling. The outer loop carries on from wherever this one stops.


@kernel
def _sweeps(H: Array, l1: Array, lower: Array, upper: Array, x: Array, gradient: Array, most: int, goal: float) -> bool:
    """Updates `x` and its `gradient`. True once a sweep gains less than `goal`."""
    for _ in range(most):
        gain = 0.0
        for j in range(len(x)):
            curvature = H[j, j]
            if curvature > 0.0:
                pull = curvature * x[j] - gradient[j]
                shrunk = max(pull - l1[j], 0.0) + min(pull + l1[j], 0.0)
                new = min(max(shrunk / curvature, lower[j]), upper[j])
                move = new - x[j]
                if move != 0.0:
                    x[j] = new
                    row = H[j]
                    gain += curvature * move * move
                    for k in range(len(x)):
                        gradient[k] += move * row[k]
        if gain <= goal:
            return True
    return False


def minimise_quadratic(H: Array, gradient: Array, start: Array, non_smooth: NonSmoothPenalty, goal: float) -> Array:
    """Coordinate descent finds which coordinates are zero, but crawls on correlated columns. So it takes turns
    with an exact solve on the others, which stops at the first kink in its way."""
    x = start.copy()
    gradient = gradient.copy()
    sweeps = _LEAST_SWEEPS + len(x) // _COORDINATES_PER_SWEEP
    has_curvature = H.diagonal() > 0
    blocked = False
    for turn in range(_MOST_TURNS):
        was_inside = non_smooth.is_inside(x)
        # A sweep would undo a stop at a kink before the others had adjusted to it, and the two would zigzag.
        has_settled = not blocked and _sweeps(H, *non_smooth, x, gradient, sweeps, goal)
        is_inside = non_smooth.is_inside(x) & has_curvature
        (inside,) = is_inside.nonzero()
        if not len(inside) or (turn and has_settled and not (is_inside & ~was_inside).any()):
            break
        blocked = _solve_inside(H, non_smooth.pick(inside), inside, x, gradient)
    return x


def _solve_inside(H: Array, penalty: NonSmoothPenalty, inside: Array, x: Array, gradient: Array) -> bool:
    """Newton's step on the coordinates `inside`. Updates `x` and `gradient`. True if one kink stopped them all."""
    here = x[inside]
    rows = H.take(inside, 0)
    hessian = rows.take(inside, 1)
    slope = gradient[inside] + penalty.strength * np.sign(here)
    step = Cholesky(hessian).solve(-slope)
    low, high = penalty.face(here, slope)
    move = np.clip(here + step, low, high) - here
    room = np.where(step != 0, np.where(step > 0, high - here, low - here) / step, np.inf)
    share = room.min()  # Of the step, up to the first kink.
    blocked = False
    if share < 1:
        # The step is clipped at every kink, unless more is gained by stopping all coordinates at the first.
        change_if_clipped = slope @ move + move @ hessian @ move / 2
        change_if_stopped = (share - share**2 / 2) * (slope @ step)
        blocked = change_if_clipped > change_if_stopped
    if blocked:
        move = np.where(room <= share, move, share * step)
    x[inside] = np.clip(here + move, low, high)
    gradient += move @ rows
    return blocked
