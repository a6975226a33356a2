"""Minimises a quadratic plus an L1 penalty within bounds, by coordinate descent on its matrix."""

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.jit import kernel
from logitkit.solvers.cholesky import Cholesky
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty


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
    with an exact solve on the others, which stops at the first corner in its way."""
    x = start.copy()
    gradient = gradient.copy()
    sweeps = 3 + len(x) // 60
    blocked = False
    for attempt in range(200):
        before = non_smooth.is_inside(x)
        # A sweep would undo a stop at a corner before the others had adjusted to it, and the two would zigzag.
        quiet = not blocked and _sweeps(H, *non_smooth, x, gradient, sweeps, goal)
        (inside,) = (now := non_smooth.is_inside(x) & (H.diagonal() > 0)).nonzero()
        if not len(inside) or (attempt and quiet and not (now & ~before).any()):
            break
        here = x[inside]
        part = non_smooth.pick(inside)
        lines = H.take(inside, 0)
        slope = gradient[inside] + part.strength * np.sign(here)
        block = lines.take(inside, 1)
        step = Cholesky(block).solve(-slope)
        low, high = part.face(here, slope)
        move = np.clip(here + step, low, high) - here
        room = np.where(step != 0, np.where(step > 0, high - here, low - here) / step, np.inf)
        share = room.min()
        # The step clipped at every corner, unless more is gained by stopping all coordinates at the first.
        blocked = share < 1 and slope @ move + move @ block @ move / 2 > (share - share**2 / 2) * (slope @ step)
        if blocked:
            move = np.where(room <= share, move, share * step)
        x[inside] = np.clip(here + move, low, high)
        gradient += move @ lines
    return x
