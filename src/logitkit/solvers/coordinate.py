"""Minimises a quadratic plus an L1 penalty within bounds, by coordinate descent on its matrix.

The kernels take the leading square of `H`, as large as `x` is long. `kinks` has a row for each part of a
`NonSmoothPenalty`.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.jit import helper, kernel
from logitkit._support.jit.native import add_loosely, call_fortran
from logitkit.solvers.objective.non_smooth import L1, LOWER, UPPER, NonSmoothPenalty, shrunk

# Sweeps between exact solves. A solve is cubic and a sweep quadratic, so their number grows with the size. Tuned.
_LEAST_SWEEPS = 3
_COORDINATES_PER_SWEEP = 60
INNER_PRECISION = 100  # The model is solved this much closer than the goal, so that its decrement can be believed.
_MOST_TURNS = 200  # Only against cycling. The outer loop carries on from wherever this one stops.
_DAMPING = 1e-13  # Of the diagonal, so that columns which repeat one another can be factored.


class Room(NamedTuple):
    """What the kernels would otherwise allocate."""

    potrf: int  # LAPACK's routine for Cholesky's method ...
    arguments: Array  # ... and its triangle, order, leading dimension and verdict.
    square: Array
    places: Array  # The coordinates that are inside, and whether each was before.
    vectors: Array  # A slope, Newton's step for it, and the move that is made.

    @classmethod
    def of(cls, size: int) -> Room:
        arguments = np.array([ord("U") * 0x01010101, size, size, 0], np.int32)  # The letter, in either byte order.
        return cls(_potrf(), arguments, np.empty((size, size)), np.empty((2, size), np.int64), np.empty((3, size)))


@cache
def _potrf() -> int:
    from numba.extending import get_cython_function_address

    return get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf")


def minimise_quadratic(H: Array, gradient: Array, start: Array, non_smooth: NonSmoothPenalty, goal: float) -> Array:
    x = start.copy()
    descend_quadratic(np.ascontiguousarray(H), np.array(non_smooth), x, gradient.copy(), goal, Room.of(len(x)))
    return x


@helper
def dot(a: Array, b: Array, count: int) -> float:
    total = 0.0
    for k in range(count):
        total = add_loosely(total, a[k] * b[k])
    return total


@helper
def add_multiple(out: Array, factor: float, values: Array, count: int) -> None:
    for k in range(count):
        out[k] += factor * values[k]


@helper
def solve_in_room(room: Room, count: int) -> bool:
    """Factor the lower triangle of its square, and find Newton's step for its slope. False if that fails."""
    lower = room.square
    slope, step = room.vectors[0], room.vectors[1]
    room.arguments[1] = count
    at = np.int64(room.arguments.ctypes.data)
    call_fortran(room.potrf, (at, at + 4, np.int64(lower.ctypes.data), at + 8, at + 12))
    if room.arguments[3]:
        return False
    for i in range(count):
        step[i] = (-slope[i] - dot(lower[i], step, i)) / lower[i, i]
    for i in range(count - 1, -1, -1):
        step[i] /= lower[i, i]
        add_multiple(step, -step[i], lower[i], i)
    return True


@kernel
def descend_quadratic(H: Array, kinks: Array, x: Array, gradient: Array, goal: float, room: Room) -> None:
    """Updates `x` and its `gradient`.

    Coordinate descent finds which coordinates are zero, but crawls on correlated columns. So it takes turns with an
    exact solve on the others, which stops at the first kink in its way.
    """
    sweeps = _LEAST_SWEEPS + len(x) // _COORDINATES_PER_SWEEP
    blocked = False
    for turn in range(_MOST_TURNS):
        for j in range(len(x)):
            room.places[1, j] = _is_inside(kinks, x, j)
        # A sweep would undo a stop at a kink before the others had adjusted to it, and the two would zigzag.
        has_settled = not blocked and _sweeps(H, kinks, x, gradient, sweeps, goal)
        count = 0
        for j in range(len(x)):
            if H[j, j] > 0.0 and _is_inside(kinks, x, j):
                room.places[0, count] = j
                count += 1
                has_settled &= room.places[1, j] != 0
        if not count or (turn and has_settled):
            break
        blocked = _solve_inside(H, kinks, x, gradient, room, count)


@helper
def _is_inside(kinks: Array, x: Array, j: int) -> bool:
    return (x[j] != 0.0 or kinks[L1, j] == 0.0) and kinks[LOWER, j] < x[j] < kinks[UPPER, j]


@helper
def _sweeps(H: Array, kinks: Array, x: Array, gradient: Array, most: int, goal: float) -> bool:
    """True once a sweep gains less than `goal`."""
    for _ in range(most):
        gain = 0.0
        for j in range(len(x)):
            curvature = H[j, j]
            if curvature > 0.0:
                new = shrunk(curvature * x[j] - gradient[j], curvature, kinks, j)
                move = new - x[j]
                if move != 0.0:
                    x[j] = new
                    gain += curvature * move * move
                    add_multiple(gradient, move, H[j], len(x))
            elif kinks[L1, j] > abs(gradient[j]):
                x[j] = shrunk(0.0, 1.0, kinks, j)
        if gain <= goal:
            return True
    return False


@helper
def _on_face(kinks: Array, j: int, here: float, wanted: float) -> float:
    """`wanted`, or the first kink on the way to it."""
    crosses_zero = kinks[L1, j] > 0.0 and wanted * here < 0.0
    return min(max(0.0 if crosses_zero else wanted, kinks[LOWER, j]), kinks[UPPER, j])


@helper
def _solve_inside(H: Array, kinks: Array, x: Array, gradient: Array, room: Room, count: int) -> bool:
    """Newton's step on the first `count` coordinates that are inside. True if one kink stopped them all."""
    inside, slope, step, move = room.places[0], room.vectors[0], room.vectors[1], room.vectors[2]
    damping = _DAMPING
    while True:
        for a in range(count):
            j = inside[a]
            slope[a] = gradient[j] + (kinks[L1, j] if x[j] > 0.0 else -kinks[L1, j])
            for b in range(a):
                room.square[a, b] = H[j, inside[b]]
            room.square[a, a] = H[j, j] * (1.0 + damping)
        if solve_in_room(room, count):
            break
        if (damping := 1000 * damping) > 1.0:
            return False

    share = 1.0  # Of the step, up to the first kink.
    first = -1
    for a in range(count):
        here = x[inside[a]]
        end = _on_face(kinks, inside[a], here, here + step[a])
        move[a] = end - here
        if end != here + step[a] and move[a] / step[a] < share:
            share = move[a] / step[a]
            first = a
    blocked = False
    if first >= 0:
        # The step is clipped at every kink, unless more is gained by stopping all coordinates at the first.
        change_if_clipped = dot(slope, move, count)
        for a in range(count):
            for b in range(count):
                change_if_clipped += 0.5 * move[a] * H[inside[a], inside[b]] * move[b]
        blocked = change_if_clipped > (share - share**2 / 2) * dot(slope, step, count)
    for a in range(count):
        j = inside[a]
        here = x[j]
        x[j] = _on_face(kinks, j, here, here + (share * step[a] if blocked and a != first else step[a]))
        add_multiple(gradient, x[j] - here, H[j], len(x))
    return blocked
