"""Fits along a grid of penalties."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.fitting.penalty import Penalised, Penalty
from logitkit.solvers import Auto, Control
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import fixing_columns, to_working
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.proximal_steps import is_swept
from logitkit.solvers.screening import FEW_COEFFICIENTS, GROWTH, highest, kkt_scores
from logitkit.solvers.small import follow_small
from logitkit.solvers.working_set import WorkingSet

# The grid follows glmnet. It ends at these shares of its largest penalty, sooner where columns outnumber rows ...
_LEAST_SHARE = 1e-4
_LEAST_SHARE_IF_WIDE = 1e-2
_LEAST_L1_RATIO = 1e-3  # ... and since no ridge zeroes anything, a ridge's begins where this mixture's would.
_NULL_MODEL = Control(tol=1e-8)  # Tight, since its gradient sets the largest penalty ...
_ROUNDING = 1e-12  # ... which is raised by this share, so that rounding lets no coefficient in.

# Where passes are cheap each point is solved tightly. Otherwise one more, unchecked step ends the solve once the
# decrement is a small share of the value, so that most points take a pass or two.
_TIGHT = Control(tol=1e-6)
_LOOSE = Control(good_enough=1e-5)

# The rest were tuned on the benchmarks.
_NEAR = 0.7  # The least ratio of a penalty to the last at which the path is straight enough to extrapolate.
_FEW_PENALTIES = 3  # So few do not repay a shortlist.
_SPARE_COLUMNS = 200  # On a shortlist, however few are in use.
_LONGEST_SHORTLIST = 0.4  # As a share of the columns. A longer one saves too little to repay the copy.
# One shortlist serves at most so many penalties, down to this share of its first.
_STRETCH = 12
_STRETCH_RATIO = 0.4


class Path(NamedTuple):
    coef: Array  # For each penalty, the matrix that the family would give, intercepts first.
    converged: Array
    iterations: Array


class _PathPoint(NamedTuple):
    strength: float
    x: Array
    converged: bool = True
    iterations: int = 0


def largest_lambda(objective: Objective, penalty: Penalty) -> float:
    """The least penalty, per unit of weight, that zeroes every penalised coefficient. For a ridge, a large one."""
    with objective.source.working():
        problem = penalty._replace(l1_ratio=1.0).where_occupied(objective)
        smooth = problem.objective
        penalised = problem.l1 > 0
        x = smooth.start()
        if not penalised[1:].all() or smooth.totals.offset:
            null_model = fixing_columns(smooth, np.flatnonzero(penalised))
            x = Auto().minimise(null_model, _NULL_MODEL, x).x
        point = smooth.evaluate(x)
        if not point.finite:
            raise NotFiniteError
        scores = np.abs(smooth.family.runs(point.gradient))[:, penalised] / problem.l1[penalised]
    largest = scores.max(initial=0.0) * (1 + _ROUNDING) / objective.totals.weight
    return float(largest / max(penalty.l1_ratio, _LEAST_L1_RATIO)) or 1.0


def grid(objective: Objective, penalty: Penalty, count: int = 100, least_share: float | None = None) -> Array:
    is_wide = objective.totals.rows < objective.width - 1
    least_share = least_share or (_LEAST_SHARE_IF_WIDE if is_wide else _LEAST_SHARE)
    return largest_lambda(objective, penalty) * np.geomspace(1.0, least_share, count)


def follow(objective: Objective, penalty: Penalty, strengths: Array, start: Array | None = None) -> Path:
    """`strengths` descend, and multiply the penalty beside the summed loss."""
    with objective.source.working():
        problem = penalty.where_occupied(objective)
        base = problem.objective
        control = _TIGHT if base.pass_cost < costs.CHEAP_PASS else _LOOSE
        first = _PathPoint(math.nan, base.start() if start is None else to_working(base, start))
        can_shortlist = base.family.is_one_run and len(strengths) > _FEW_PENALTIES and strengths[-1] > 0
        solve = _shortlisted if can_shortlist and not is_swept(base) else _one_by_one
        points = solve(problem, strengths, [first], control)
        coef = np.empty((len(strengths), len(base.family.matrix(first.x)), objective.width))
        converged = np.empty(len(strengths), bool)
        iterations = np.empty(len(strengths), np.int32)
        for k, point in enumerate(tracked(points, "Penalties", len(strengths))):
            coef[k] = base.family.centred(base.coordinates.original(point.x))
            converged[k] = point.converged
            iterations[k] = point.iterations
        return Path(coef, converged, iterations)


def _one_by_one(
    problem: Penalised, strengths: Array, recent: list[_PathPoint], control: Control
) -> Iterator[_PathPoint]:
    """`recent` holds the last one or two solutions."""
    unit_kinks = problem.at(1.0)[1]
    solutions, iterations = follow_small(problem.objective, problem.l2, unit_kinks, strengths, recent[-1].x, control)
    for strength, x, count in zip(strengths.tolist(), solutions, iterations.tolist(), strict=False):
        recent = [recent[-1], _PathPoint(strength, x, True, count)]
        yield recent[-1]
    working_set = WorkingSet(problem.objective, screens=not is_swept(problem.objective))
    # A small ridge path gains too from a Hessian that lasts from one penalty to the next.
    is_proximal = not problem.is_smooth or problem.objective.size <= FEW_COEFFICIENTS
    for strength in strengths[len(solutions) :]:
        smooth, non_smooth = problem.at(strength)
        x = _extrapolated(recent, strength, has_kink=non_smooth.strength > 0)
        if is_proximal:
            solution = working_set.minimise(smooth, non_smooth, x, control)
        else:
            solution = Auto().minimise(smooth, control, x)
        point = _PathPoint(strength, solution.x, solution.converged, solution.iterations)
        recent = [recent[-1], point]
        yield point


def _extrapolated(recent: list[_PathPoint], strength: float, has_kink: Array) -> Array:
    """Along the line through the last two solutions if the next is near, stopping at zero."""
    before = recent[0]
    last = recent[-1]
    if not before.strength > last.strength > strength > _NEAR * last.strength:
        return last.x
    last_stride = math.log(last.strength / before.strength)
    next_stride = math.log(strength / last.strength)
    x = last.x + (last.x - before.x) * next_stride / last_stride
    return np.where(has_kink & (x * last.x <= 0), 0.0, x)


def _shortlisted(
    problem: Penalised, strengths: Array, recent: list[_PathPoint], control: Control
) -> Iterator[_PathPoint]:
    """Solve a stretch of the path on the likeliest columns, then check all of it on every column in one pass."""
    width = problem.objective.width
    lower, upper = problem.limits
    always_needed = (problem.l1 == 0) | (lower > 0) | (upper < 0)
    scores = None
    least_count = 0
    while len(strengths):
        needed = always_needed | (recent[-1].x != 0)
        count = max(least_count, _SPARE_COLUMNS + GROWTH * int(np.count_nonzero(needed)))
        if count > _LONGEST_SHORTLIST * width:
            break
        if scores is None:
            scores = _scores_at(problem, recent[-1].x[None])[0]
        columns = highest(np.where(needed, np.inf, scores), count)
        stretch = strengths[: np.count_nonzero(strengths[:_STRETCH] >= _STRETCH_RATIO * strengths[0])]

        starts = [point._replace(x=point.x[columns]) for point in recent]
        points = list(_one_by_one(problem.restricted(columns), stretch, starts, control))
        solutions = np.zeros((len(points), width))
        solutions[:, columns] = [point.x for point in points]

        stretch_scores = _scores_at(problem, solutions) / stretch[:, None]
        violators = stretch_scores > 1
        violators[:, columns] = False
        failed = np.flatnonzero(violators.any(axis=1))
        passed = int(failed[0]) if len(failed) else len(points)
        for point, x in zip(points[:passed], solutions, strict=False):
            recent = [recent[-1], point._replace(x=x)]
            yield recent[-1]

        # Solutions that failed the check still show which columns are about to matter.
        scores = stretch_scores[min(passed, len(points) - 1) :].max(axis=0)
        strengths = strengths[passed:]
        least_count = 0 if passed else 2 * count
    yield from _one_by_one(problem, strengths, recent, control)


def _scores_at(problem: Penalised, solutions: Array) -> Array:
    """For each solution, the KKT scores under a penalty of strength 1."""
    objective = problem.objective
    gradients = objective.source.reduce(partial(objective.family.gradients, solutions))
    if not np.isfinite(gradients.sum()):
        raise NotFiniteError
    return kkt_scores(NonSmoothPenalty(problem.l1, *problem.limits), gradients)
