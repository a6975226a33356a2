"""Fits along a grid of penalties."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.fitting.penalty import Penalised, Penalty
from logitkit.solvers import Auto, Control
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import fixing_columns, to_working
from logitkit.solvers.working_set import WorkingSet

_CHEAP = 1e5  # Nanoseconds for a pass, below which each point of a path is solved to the last digits.
_GAP = 1e-5  # Otherwise, the relative decrement at which one more, unchecked step ends the solve.
_STRETCH = 12  # The most penalties that one shortlist serves.


class Route(NamedTuple):
    coef: Array  # For each penalty, the matrix that the family would give, intercepts first.
    converged: Array


class _Stop(NamedTuple):
    strength: float
    x: Array
    converged: bool = True


def largest_lambda(objective: Objective, penalty: Penalty) -> float:
    """The least penalty, per unit of weight, that zeroes every penalised coefficient. For a ridge, a large one."""
    with objective.source.working():
        problem = penalty._replace(l1_ratio=1.0).on(objective)
        smooth = problem.objective
        x = smooth.start()
        held = fixing_columns(smooth, np.flatnonzero(problem.l1))
        if (problem.l1[1:] == 0).any() or smooth.totals.offset:
            x = Auto().minimise(held, Control(1e-8), x).x
        point = smooth.evaluate(x)
        if not point.finite:
            raise NotFiniteError
        urge = np.abs(point.gradient).reshape(-1, smooth.width)[:, problem.l1 > 0] / problem.l1[problem.l1 > 0]
    return float(urge.max(initial=0.0) * (1 + 1e-12) / objective.totals.weight / max(penalty.l1_ratio, 1e-3)) or 1.0


def grid(objective: Objective, penalty: Penalty, count: int = 100, least_share: float | None = None) -> Array:
    least_share = least_share or (1e-2 if objective.totals.rows < objective.width else 1e-4)
    return largest_lambda(objective, penalty) * np.geomspace(1.0, least_share, count)


def follow(objective: Objective, penalty: Penalty, strengths: Array, start: Array | None = None) -> Route:
    """`strengths` descend, and multiply the penalty beside the summed loss."""
    with objective.source.working():
        problem = penalty.on(objective)
        base = problem.objective
        control = Control(1e-6) if base.pass_cost < _CHEAP else Control(good_enough=_GAP)
        first = _Stop(math.nan, base.start() if start is None else to_working(base, start))
        walk = _shortlisted if base.family.is_one_run and len(strengths) > 3 else _one_by_one
        coef = np.empty((len(strengths), *base.family.matrix(first.x).shape))
        converged = np.empty(len(strengths), bool)
        for k, stop in enumerate(tracked(walk(problem, strengths, [first], control), "Penalties", len(strengths))):
            coef[k] = base.family.centred(base.coordinates.original(stop.x))
            converged[k] = stop.converged
        return Route(coef, converged)


def _one_by_one(problem: Penalised, strengths: Array, behind: list[_Stop], control: Control) -> Iterator[_Stop]:
    """`behind` holds the last one or two solutions."""
    solver = WorkingSet(problem.objective)
    for strength in strengths:
        smooth, non_smooth = problem.at(strength)
        x = _extrapolated(behind, strength, non_smooth.strength > 0)
        if problem.has_corners or smooth.size <= 256:
            solution = solver.minimise(smooth, non_smooth, x, control)
        else:
            solution = Auto().minimise(smooth, control, x)
        behind = [behind[-1], _Stop(strength, solution.x, solution.converged)]
        yield behind[-1]


def _extrapolated(behind: list[_Stop], strength: float, cornered: Array) -> Array:
    """Along the line through the last two solutions if the next is near, stopping at zero."""
    before = behind[0]
    last = behind[-1]
    if not before.strength > last.strength > strength > 0.7 * last.strength:
        return last.x
    x = last.x + (last.x - before.x) * math.log(strength / last.strength) / math.log(last.strength / before.strength)
    return np.where(cornered & (x * last.x <= 0), 0.0, x)


def _shortlisted(problem: Penalised, strengths: Array, behind: list[_Stop], control: Control) -> Iterator[_Stop]:
    """Solve a stretch of the path on the likeliest columns, then check all of it on every column in one pass."""
    width = problem.objective.width
    urge = None
    least = 0
    unrestrained = (problem.l1 == 0) | (problem.limits[0] > 0) | (problem.limits[1] < 0)
    while len(strengths):
        needed = unrestrained | (behind[-1].x != 0)
        if (count := max(least, 200 + 3 * int(np.count_nonzero(needed)))) > 0.4 * width:
            break
        urge = _urges(problem, behind[-1].x[None])[0] if urge is None else urge
        columns = np.sort(np.argpartition(np.where(needed, -np.inf, -urge), count)[:count])
        stretch = strengths[: np.count_nonzero(strengths[:_STRETCH] >= 0.4 * strengths[0])]
        near = [stop._replace(x=stop.x[columns]) for stop in behind]
        stops = list(_one_by_one(problem.restricted(columns), stretch, near, control))
        solutions = np.zeros((len(stops), width))
        solutions[:, columns] = [stop.x for stop in stops]
        urges = _urges(problem, solutions) / stretch[:, None]
        wanting = urges > 1
        wanting[:, columns] = False
        done = int(np.append(wanting.any(axis=1), True).argmax())
        for stop, x in zip(stops[:done], solutions, strict=False):
            behind = [behind[-1], stop._replace(x=x)]
            yield behind[-1]
        # Solutions that failed the check still show which columns are about to matter.
        urge = urges[min(done, len(stops) - 1) :].max(axis=0)
        strengths = strengths[done:]
        least = 0 if done else 2 * count
    yield from _one_by_one(problem, strengths, behind, control)


def _urges(problem: Penalised, solutions: Array) -> Array:
    """For each solution, the strength of penalty below which each coefficient would leave zero."""
    gradients = problem.objective.source.reduce(partial(problem.objective.family.gradients, solutions))
    if not np.isfinite(gradients.sum()):
        raise NotFiniteError
    lower, upper = problem.limits
    return np.maximum(gradients * ((lower < 0) / problem.l1), gradients * (-1.0 * (upper > 0) / problem.l1))
