"""Proximal Newton on a small binary problem, compiled whole. `A` has a row for each column, the constant first."""

from typing import NamedTuple

from logitkit._support.arrays import Array
from logitkit._support.jit import helper, kernel
from logitkit._support.jit.native import add_loosely, call_loss
from logitkit.solvers.coordinate import INNER_PRECISION, Room, add_multiple, descend_quadratic, dot, solve_in_room
from logitkit.solvers.objective.non_smooth import L1, LOWER, UPPER
from logitkit.solvers.stopping import VALUE_ROUNDING

_MOST_HALVINGS = 8
_LEAST_PIVOT = 1e-10  # Below this the general route must look for aliased columns.


class Problem(NamedTuple):
    A: Array
    loss: int
    y: Array
    weight: Array
    offset: Array
    free: Array
    l2: Array  # For a strength of 1.


class Limits(NamedTuple):
    """A solve ends when the decrement is at most `share` of the value, itself held between the next two ..."""

    share: float
    least_value: float
    most_value: float
    most_change: float  # ... and the step moves no row's log-odds by more than this.
    stale: float  # The change in a row's log-odds after which the Hessian is built anew.
    iterations: int


class Work(NamedTuple):
    by_row: Array  # Four vectors.
    by_column: Array  # Five.
    members: Array  # The columns that the Hessian has.
    hessian: Array
    kinks: Array  # The members'.


@helper
def _evaluate(problem: Problem, margins: Array, residuals: Array, curvature: Array, gradient: Array) -> float:
    A = problem.A
    for i in range(len(margins)):
        residuals[i] = margins[i]
    value = call_loss(problem.loss, 0, len(margins), residuals, curvature, problem.y, problem.weight, problem.offset)
    for j in range(len(A)):
        gradient[j] = dot(A[j], residuals, len(margins))
    return value


@helper
def _fill_hessian(A: Array, members: Array, count: int, curvature: Array, weighted: Array, H: Array) -> None:
    """Four products at a time share each load."""
    for a in range(count):
        own = A[members[a]]
        for i in range(len(weighted)):
            weighted[i] = own[i] * curvature[i]
        for b in range(0, a + 1, 4):
            c, d, e = min(b + 1, a), min(b + 2, a), min(b + 3, a)
            line_b, line_c, line_d, line_e = A[members[b]], A[members[c]], A[members[d]], A[members[e]]
            sum_b = sum_c = sum_d = sum_e = 0.0
            for i in range(len(weighted)):
                sum_b = add_loosely(sum_b, weighted[i] * line_b[i])
                sum_c = add_loosely(sum_c, weighted[i] * line_c[i])
                sum_d = add_loosely(sum_d, weighted[i] * line_d[i])
                sum_e = add_loosely(sum_e, weighted[i] * line_e[i])
            H[a, b] = H[b, a] = sum_b
            H[a, c] = H[c, a] = sum_c
            H[a, d] = H[d, a] = sum_d
            H[a, e] = H[e, a] = sum_e


@helper
def _penalty(problem: Problem, kinks: Array | None, strength: float, x: Array) -> float:
    total = 0.0
    for j in range(len(x)):
        total += 0.5 * problem.l2[j] * x[j] * x[j]
        if kinks is not None:
            total += kinks[L1, j] * abs(x[j])
    return strength * total


@helper
def _admit(
    problem: Problem, kinks: Array | None, strength: float, x: Array, gradient: Array, work: Work, count: int
) -> int:
    """Add the columns that are off zero, or would leave it."""
    is_member = work.by_column[4]
    for j in range(len(x)):
        is_needed = problem.free[j] and not is_member[j]
        if kinks is not None:
            falls = gradient[j] >= strength * kinks[L1, j] and kinks[LOWER, j] < 0
            rises = -gradient[j] >= strength * kinks[L1, j] and kinks[UPPER, j] > 0
            is_needed &= x[j] != 0.0 or falls or rises
        if is_needed:
            is_member[j] = 1.0
            work.members[count] = j
            count += 1
    return count


@helper
def _newton_step(H: Array, x: Array, gradient: Array, room: Room) -> bool:
    for a in range(len(x)):
        room.vectors[0, a] = gradient[a]
        for b in range(a + 1):
            room.square[a, b] = H[a, b]
    is_sound = solve_in_room(room, len(x))
    for a in range(len(x)):
        x[a] += room.vectors[1, a]
        is_sound &= room.square[a, a] ** 2 > _LEAST_PIVOT * H[a, a]
    return is_sound


@kernel
def follow(
    problem: Problem,
    kinks: Array | None,
    strengths: Array,
    limits: Limits,
    x: Array,
    work: Work,
    room: Room,
    solutions: Array,
    log: Array,
) -> int:
    """Solve for each strength in turn, and count those solved before any trouble.

    A row of `solutions` gets the point, its value and the iterations. A row of `log` gets an iterate of the last solve,
    its value, the length of its gradient, and the passes so far.
    """
    A = problem.A
    width, n_rows = A.shape
    margins, change, scratch, curvature = work.by_row[0], work.by_row[1], work.by_row[2], work.by_row[3]
    gradient, end, slope, ridge = work.by_column[0], work.by_column[1], work.by_column[2], work.by_column[3]
    members, H = work.members, work.hessian
    for j in range(width):
        add_multiple(margins, x[j], A[j], n_rows)
    loss = _evaluate(problem, margins, scratch, curvature, gradient)
    passes = 1
    count = 0
    drift = 0.0

    for k in range(len(strengths)):
        strength = strengths[k]
        for iteration in range(limits.iterations + 1):
            value = loss + _penalty(problem, kinks, strength, x)
            if iteration == limits.iterations or not value < 1e300:
                return k
            before, count = count, _admit(problem, kinks, strength, x, gradient, work, count)
            if count > before or drift > limits.stale:
                _fill_hessian(A, members, count, curvature, scratch, H)
                passes += 1
                drift = 0.0
                for a in range(count):
                    ridge[a] = 0.0
            for a in range(count):
                j = members[a]
                H[a, a] += strength * problem.l2[j] - ridge[a]
                ridge[a] = strength * problem.l2[j]
                end[a] = x[j]
                slope[a] = gradient[j] + ridge[a] * x[j]
            entry = log[iteration]
            for j in range(width):
                entry[j] = x[j]
            entry[width] = value
            entry[width + 1] = dot(slope, slope, count) ** 0.5
            entry[width + 2] = passes

            goal = limits.share * min(max(value, limits.least_value), limits.most_value)
            if kinks is None:
                if not _newton_step(H, end[:count], slope, room):
                    return k
            else:
                for a in range(count):
                    work.kinks[L1, a] = strength * kinks[L1, members[a]]
                    work.kinks[LOWER, a] = kinks[LOWER, members[a]]
                    work.kinks[UPPER, a] = kinks[UPPER, members[a]]
                descend_quadratic(H, work.kinks, end[:count], slope, goal / INNER_PRECISION, room)

            decrement = 0.0
            for i in range(n_rows):
                change[i] = 0.0
            for a in range(count):
                j = members[a]
                if end[a] != x[j]:
                    add_multiple(change, end[a] - x[j], A[j], n_rows)
                    decrement -= (gradient[j] + ridge[a] * x[j]) * (end[a] - x[j])
                    if kinks is not None:
                        decrement -= work.kinks[L1, a] * (abs(end[a]) - abs(x[j]))
            largest = 0.0
            for i in range(n_rows):
                largest = max(largest, abs(change[i]))
            if decrement <= goal and largest <= limits.most_change:
                solution = solutions[k]
                for j in range(width):
                    solution[j] = x[j]
                for a in range(count):
                    solution[members[a]] = end[a]
                solution[width] = value - decrement / 2
                solution[width + 1] = iteration + 1
                break

            length = 1.0
            add_multiple(margins, length, change, n_rows)
            for halving in range(_MOST_HALVINGS + 1):
                for a in range(count):  # `end` itself lies exactly on its kinks, which a sum might miss.
                    x[members[a]] = end[a] + (1.0 - length) * (entry[members[a]] - end[a])
                loss = _evaluate(problem, margins, scratch, curvature, gradient)
                passes += 1
                if loss + _penalty(problem, kinks, strength, x) <= value * (1 + VALUE_ROUNDING):
                    break
                if halving == _MOST_HALVINGS:
                    return k
                length /= 2
                add_multiple(margins, -length, change, n_rows)
            drift += length * largest
    return len(strengths)
