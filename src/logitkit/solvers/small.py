"""Small binary problems, on which the Python around each step would cost more than the step.

A kernel solves one, or a path of them, on a copy of the rows. It gives up at any trouble, such as separation or aliased
columns, and the general solvers then start afresh.
"""

from typing import NamedTuple

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.solvers import stopping
from logitkit.solvers.base import Control, Solution
from logitkit.solvers.coordinate import Room
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.copied import Copied
from logitkit.solvers.objective.curvature import FAR
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.small_kernels import Limits, Problem, Work, follow

_MOST_ITERATIONS = 20  # A sound problem takes under ten.
_STALE = 0.25  # Along a path, the change in any row's log-odds for which one Hessian lasts. Tuned.
_ONE_STRENGTH = np.ones(1)


class Solved(NamedTuple):
    solution: Solution
    hessian: Array  # On the free coordinates, before the last step.


class _Run(NamedTuple):
    """As `follow` leaves them."""

    solutions: Array
    log: Array
    hessian: Array


def solve_small(objective: Objective, control: Control, start: Array | None, most_change: float = FAR) -> Solved | None:
    """The last step moves no row's log-odds by more than `most_change`."""
    ridge = objective.ridge
    if not costs.is_small_fit(objective.source.n_rows, objective.width) or control.watch is not None:
        return None
    if ridge is not None and (ridge.mean is not None or ridge.strength.ndim > 1):
        return None
    history = History(objective)
    l2 = np.zeros(objective.width) if ridge is None else ridge.strength
    limits = _limits(objective.magnitudes(), control, most_change, stale=0.0)
    run = _run(objective, l2, None, _ONE_STRENGTH, limits, objective.start() if start is None else start)
    if run is None or not len(run.solutions):
        return None
    x = run.solutions[0, :-2]
    value, iterations = run.solutions[0, -2:].tolist()
    log = run.log[: int(iterations)]
    log[-1, :-2] = run.solutions[0, :-1]
    history.record_all(log[:, :-3], log[:, -3:])
    free = objective.width - (0 if objective.fixed is None else len(objective.fixed))
    return Solved(Solution(x, value, int(iterations), history), run.hessian[:free, :free])


def follow_small(
    loss: Objective, l2: Array, non_smooth: NonSmoothPenalty, strengths: Array, start: Array, control: Control
) -> tuple[Array, Array]:
    """The solutions and iterations for as many of `strengths` as it can. They multiply both penalties."""
    run = None
    if costs.is_small_path(loss.source.n_rows, loss.width):
        limits = _limits((0.0, loss.magnitudes()[1]), control, FAR, _STALE)
        run = _run(loss, l2, np.array(non_smooth), strengths, limits, np.clip(start, *non_smooth[1:]))
    solutions = np.empty((0, loss.size + 2)) if run is None else run.solutions
    return solutions[:, :-2], solutions[:, -1].astype(int)


def _limits(magnitudes: tuple[float, float], control: Control, most_change: float, stale: float) -> Limits:
    share = stopping.decrement_goal(control.tol, 1.0, control.good_enough)
    iterations = _MOST_ITERATIONS if control.max_iter is None else min(int(control.max_iter), _MOST_ITERATIONS)
    return Limits(float(share), float(magnitudes[0]), float(magnitudes[1]), most_change, stale, iterations)


def _run(
    objective: Objective, l2: Array, kinks: Array | None, strengths: Array, limits: Limits, start: Array
) -> _Run | None:
    if (copied := Copied.of(objective)) is None:
        return None
    width, n_rows = copied.columns.shape
    hessian = np.empty((width, width))
    work = Work(np.zeros((4, n_rows)), np.zeros((5, width)), np.empty(width, np.int64), hessian, np.empty((3, width)))
    solutions = np.empty((len(strengths), width + 2))
    log = np.empty((limits.iterations, width + 3))
    problem = Problem(*copied, objective.free(), l2)
    solved = follow(problem, kinks, strengths, limits, start.copy(), work, Room.of(width), solutions, log)
    return _Run(solutions[:solved], log, hessian)
