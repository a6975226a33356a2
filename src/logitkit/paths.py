"""Fits along a grid of penalties."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array
from logitkit.objective import Objective
from logitkit.penalty import Penalty
from logitkit.progress import tracked
from logitkit.solvers import Auto, Control
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.working_set import WorkingSet

_CHEAP = 1e5  # Nanoseconds for a pass, below which each point of a path is solved to the last digits.
_GAP = 1e-5  # Otherwise, the relative decrement at which one more, unchecked step ends the solve.


class Route(NamedTuple):
    coef: Array  # For each penalty, the matrix that the family would give, intercepts first.
    converged: Array


def largest_lambda(objective: Objective, penalty: Penalty) -> float:
    """The least penalty, per unit of weight, that zeroes every penalised coefficient. For a ridge, a large one."""
    with objective.source.working(), np.errstate(all="ignore"):
        problem = penalty._replace(l1_ratio=1.0).on(objective)
        smooth = problem.objective
        x, held = smooth.start(), smooth.fixing(smooth.spread(np.flatnonzero(problem.l1)))
        if (problem.l1[1:] == 0).any() or smooth.totals.offset:
            x = Auto().minimise(replace(held, conditioned=True), Control(1e-8), x).x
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
    with objective.source.working(), np.errstate(all="ignore"):
        problem = penalty.on(objective)
        base = problem.objective
        control = Control(1e-9) if base.pass_cost < _CHEAP else Control(good_enough=_GAP)
        solver, converged = WorkingSet(base), []
        route: deque[Array] = deque(maxlen=2)
        coef = np.empty((len(strengths), *base.family.matrix(x := base.start()).shape))
        x = x if start is None else base.working(start)
        for k, strength in enumerate(tracked(strengths, "Penalties", len(strengths))):
            smooth, sparsity = problem.at(strength)
            if k >= 2 and strengths[k - 2] > strengths[k - 1] > strength > 0.7 * strengths[k - 1]:
                x = _extrapolated(route, np.log(strengths[: k + 1]), sparsity.strength > 0)
            if penalty.has_corners or base.size <= 256:
                solution = solver.minimise(smooth, sparsity, x, control)
            else:
                solution = Auto().minimise(replace(smooth, conditioned=True), control, x)
            route.append(x := solution.x)
            converged.append(solution.converged)
            coef[k] = base.family.centred(base.coordinates.original(x))
        return Route(coef, np.array(converged))


def _extrapolated(route: deque[Array], places: Array, cornered: Array) -> Array:
    """Along the line through the last two solutions, stopping at zero."""
    last = route[-1]
    x = last + (last - route[-2]) * (places[-1] - places[-2]) / (places[-2] - places[-3])
    return np.where(cornered & (x * last <= 0), 0.0, x)
