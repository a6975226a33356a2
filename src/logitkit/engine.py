"""From rows to a checked fit: the one path behind the estimator, the formula and the command line."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array
from logitkit.design import Design, Response
from logitkit.inference.existence import Optimum, settle
from logitkit.inference.rank import condition
from logitkit.inference.separation import InconclusiveError, Separation, find_limit
from logitkit.objective import Coordinates, Objective, Ridge
from logitkit.objective.binary import Totals
from logitkit.solvers import Auto, Control, History, Solution, Solver
from logitkit.solvers.base import IllConditionedError
from logitkit.sources import Block, InMemory

_NONE = np.empty(0, np.intp)
_INFERENCE_TOL = 1e-6  # Tight enough that one exact Hessian serves for both the proof and the errors.


class Fit(NamedTuple):
    """Coefficients and their indices start with the intercept. No rows of data are kept."""

    coef: Array  # Always finite: under separation, a point where the probabilities are at their limits.
    value: float  # Of the objective.
    penalty: float | None  # The penalty's part of that, if there is one.
    totals: Totals
    has_intercept: bool
    iterations: int
    history: History
    failure: str | None  # Why the solver stopped short.
    covariance_root: Array | None = None  # `R` with `R @ R.T` the covariance, for an unpenalised optimum.
    aliased: Array = _NONE  # All the coefficients that the data cannot tell apart ...
    dropped: Array = _NONE  # ... and those of them that were held at zero.
    separation: Separation | None = None
    conclusive: bool = True  # Whether the checks for separation and aliasing reached a verdict.

    @property
    def converged(self) -> bool:
        return self.failure is None and self.separation is None


def build_objective(
    design: Design, response: Response, *, l2: float = 0.0, intercept: bool = True, n_jobs: int | None = None
) -> Objective:
    ridge = None
    if l2 > 0:
        ridge = Ridge(np.full(design.width, l2))
        ridge.strength[0] = 0.0
    source = InMemory.split(Block(design, response), n_jobs)
    return Objective(source, Coordinates(design.centre), ridge, None if intercept else np.zeros(1, np.intp))


def fit(objective: Objective, solver: Solver, control: Control, start: Array | None = None) -> Fit:
    """Minimise `objective`, from the coefficients `start` if given. Raises `NotFiniteError` on bad data."""
    with objective.source.working(), np.errstate(all="ignore"):
        if solver.literal:
            return _follow_rule(objective, solver, control, start)
        if objective.ridge is None:
            return _maximise_likelihood(objective, solver, control, start)
        try:
            solution = solver.minimise(objective, control, _working(objective, start))
        except IllConditionedError:
            objective = condition(objective).objective
            solution = solver.minimise(objective, control, _working(objective, start))
        return as_fit(objective, solution)


def _follow_rule(objective: Objective, solver: Solver, control: Control, start: Array | None) -> Fit:
    """The rule's own coefficients, with what the exact fit can say of them."""
    exact = fit(objective, Auto(), Control())
    raw = objective.recentred(np.zeros_like(objective.coordinates.centre))
    own = as_fit(raw, solver.minimise(raw, control, start))
    gap, failure = own.value - exact.value, own.failure
    if failure is None and exact.separation is None and gap > solver.accuracy * exact.value:
        failure = f"the loss is {own.value:.7g}, and its least is {exact.value:.7g}"
    return own._replace(
        failure=failure,
        covariance_root=None if failure or len(exact.aliased) else exact.covariance_root,
        aliased=exact.aliased,
        separation=exact.separation,
        conclusive=exact.conclusive,
    )


def _working(objective: Objective, coef: Array | None) -> Array | None:
    return None if coef is None else objective.coordinates.working(coef)


def as_fit(objective: Objective, solution: Solution) -> Fit:
    coef = objective.coordinates.original(solution.x)
    penalty = None if objective.ridge is None else objective.ridge.at(solution.x)[0]
    progress = solution.iterations, solution.history, solution.failure
    return Fit(coef, solution.value, penalty, objective.totals, objective.has_intercept, *progress)


def _maximise_likelihood(objective: Objective, solver: Solver, control: Control, start: Array | None) -> Fit:
    rank = condition(objective)
    objective, tight = rank.objective, Control(min(control.tol, _INFERENCE_TOL))
    # A start could leave a dropped column's coefficient away from zero.
    start = None if len(rank.dropped) else _working(objective, start)
    solution = solver.minimise(objective, control._replace(tol=tight.tol), start)
    result = as_fit(objective, solution)._replace(
        aliased=rank.involved(), dropped=rank.dropped, conclusive=rank.conclusive
    )
    # The checks need the optimum even where the solver was stopped short of it.
    x = solution.x if solution.converged and solver.polished else Auto().minimise(objective, tight, solution.x).x
    optimum = settle(objective, x)
    if not optimum.proven:
        try:
            limit = find_limit(rank, optimum.x)
        except InconclusiveError:
            return result._replace(conclusive=False)
        if limit is not None:
            coef = objective.coordinates.original(objective.coordinates.padded(limit.x))
            result = result._replace(coef=coef, value=0.0, failure=None, separation=limit.separation)
            return result if limit.optimum is None else _with_errors(result, limit.rest, limit.optimum)
        patient = Auto().minimise(objective, tight._replace(optimum_exists=True), optimum.x)
        optimum, result = (
            settle(objective, patient.x),
            result._replace(failure=result.failure or patient.failure),
        )
    if result.failure is not None:
        return result
    # A far outlier can stop a first-order method where only the patient search goes on.
    if not solver.polished and result.value - optimum.value <= solver.accuracy * optimum.value:
        return _with_errors(result, objective, optimum._replace(value=result.value))
    return _with_errors(result._replace(coef=objective.coordinates.original(optimum.x)), objective, optimum)


def _with_errors(result: Fit, objective: Objective, optimum: Optimum) -> Fit:
    if optimum.factor is None:
        return result._replace(value=optimum.value)
    root = optimum.factor.inverse_root()[:, objective.free()]
    return result._replace(value=optimum.value, covariance_root=objective.coordinates.original(root))
