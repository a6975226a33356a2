"""From an objective to a checked fit: its optimum, or why there is none."""

from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import Family, Totals
from logitkit.fitting.diagnosis.constraints import InconclusiveError
from logitkit.fitting.diagnosis.existence import Optimum, Polished, polish, settle_small
from logitkit.fitting.diagnosis.limits import find_family_limit
from logitkit.fitting.diagnosis.rank import Rank, condition
from logitkit.fitting.diagnosis.separation import Limit, Separation, find_limit
from logitkit.solvers import Auto, Control, History, Solution, Solver
from logitkit.solvers.base import IllConditionedError
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import (
    as_written,
    fixing_columns,
    in_doubles,
    of_columns,
    on_columns,
    to_working,
    uncentred,
)

_NONE = np.empty(0, np.intp)
# For a limit. The first begins where the solver stopped, which may be a poor guide, and the second at the optimum.
_SEARCHES = 2
_INFERENCE_TOL = 1e-6  # Tight enough that one exact Hessian serves for both the proof and the errors.


class Fit(NamedTuple):
    """Coefficients are laid out as the family says. Only `optimum` holds rows of data.

    Errors and profiles are found from `optimum`, and the log-likelihood from `value`. So a method that moves `coef`
    afterwards must give those anew, or leave `optimum` out.
    """

    coef: Array  # Always finite: under separation, a point where the probabilities are at their limits.
    value: float  # Of the objective.
    penalty: float | None  # The penalty's part of that, if there is one.
    family: Family
    totals: Totals
    iterations: int
    history: History
    failure: str | None  # Why the solver stopped short.
    optimum: Optimum | None = None  # With the exact Hessian, if there is no penalty.
    aliased: Array = _NONE  # All the columns that the data cannot tell apart, counting the constant as 0 ...
    dropped: Array = _NONE  # ... and those of them whose coefficients were held at zero.
    aliasing: Array | None = None  # As `Undetermined.aliased`.
    separation: Separation | None = None
    conclusive: bool = True  # Whether the checks for separation and aliasing reached a verdict.
    remarks: tuple[tuple[str, str], ...] = ()  # What its method decided, under headings for the summary.
    cautions: tuple[str, ...] = ()  # Where a step on the way, such as a fold, fell short.
    memory: Any = None  # What its method needs to go on with more rows.

    @property
    def converged(self) -> bool:
        return self.failure is None and self.separation is None

    def with_rank(self, rank: Rank) -> Fit:
        if not rank.null.size and rank.conclusive:
            return self
        return self._replace(
            aliased=rank.involved(), dropped=rank.dropped, aliasing=rank.probe(), conclusive=rank.conclusive
        )

    def against_first_class(self) -> Fit:
        """With several classes' coefficients measured from the first's."""
        family = self.family.against_first_class()
        if family is self.family:
            return self
        coef = family.vector(self.family.matrix(self.coef))
        separation = self.separation and self.separation._replace(signs=self.separation.signs[-len(coef) :])
        return self._replace(family=family, coef=coef, separation=separation)


def fit(objective: Objective, solver: Solver, control: Control, start: Array | None = None) -> Fit:
    """Minimise `objective`, from the matrix of coefficients `start` if given. Raises `NotFiniteError` on bad data."""
    with objective.source.working():
        if solver.has_learning_rate:
            return _follow_rule(objective, solver, control, start)
        if objective.ridge is None:  # Singles could not tell which columns are aliased.
            return _maximise_likelihood(in_doubles(objective), solver, control, start)
        try:
            solution = solver.minimise(objective, control._replace(check_rank=True), _working(objective, start))
        except IllConditionedError:
            objective = conditioned(in_doubles(objective))[0]
            solution = solver.minimise(objective, control, _working(objective, start))
        return as_fit(objective, solution)


def conditioned(objective: Objective) -> tuple[Objective, Rank]:
    """With aliased columns fixed and nearly aliased ones replaced."""
    rank = condition(of_columns(objective))
    return on_columns(objective, rank.objective), rank


def as_fit(objective: Objective, solution: Solution) -> Fit:
    coef = objective.coordinates.original(solution.x)
    penalty = None if objective.ridge is None else objective.ridge.at(solution.x)[0]
    return Fit(
        coef=coef,
        value=solution.value,
        penalty=penalty,
        family=objective.family,
        totals=objective.totals,
        iterations=solution.iterations,
        history=solution.history,
        failure=solution.failure,
    )


def _working(objective: Objective, coef: Array | None) -> Array | None:
    return None if coef is None else to_working(objective, coef)


def _follow_rule(objective: Objective, solver: Solver, control: Control, start: Array | None) -> Fit:
    """The rule's own coefficients, with what the exact fit can say of them."""
    exact = fit(objective, Auto(), Control())
    raw = as_written(objective)
    own = as_fit(raw, solver.minimise(raw, control, _working(raw, start)))
    if own.failure is None and exact.separation is None and own.value > (1 + solver.accuracy) * exact.value:
        own = own._replace(failure=f"the loss is {own.value:.7g}, and its least is {exact.value:.7g}")
    if own.failure is None and not len(exact.aliased):
        own = own._replace(optimum=exact.optimum)
    return own._replace(
        aliased=exact.aliased, aliasing=exact.aliasing, separation=exact.separation, conclusive=exact.conclusive
    )


def _maximise_likelihood(given: Objective, solver: Solver, control: Control, start: Array | None) -> Fit:
    tight = Control(tol=min(control.tol, _INFERENCE_TOL))
    if solver == Auto() and (small := settle_small(given, control._replace(tol=tight.tol), _working(given, start))):
        return with_errors(as_fit(given, small[0]), given, small[1])
    objective, rank = conditioned(given)
    # A start could leave a dropped column's coefficient away from zero.
    start = None if len(rank.dropped) else _working(objective, start)
    solution = solver.minimise(objective, control._replace(tol=tight.tol), start)
    result = as_fit(objective, solution).with_rank(rank)
    # The checks need the optimum even where the solver was stopped short of it.
    x = solution.x if solution.converged and solver.polished else Auto().minimise(objective, tight, solution.x).x
    polished = polish(objective, x)
    for _ in range(_SEARCHES):
        if polished.proven:
            break
        try:
            coef, limit = _limit(given, objective, rank, polished.x)
        except InconclusiveError, MemoryError:
            return result._replace(conclusive=False)
        if limit is not None:
            result = result._replace(coef=coef, value=0.0, failure=None, separation=limit.separation)
            return result if limit.polished is None else with_errors(result, limit.rest, limit.polished)
        patient = Auto().minimise(objective, tight._replace(optimum_exists=True), polished.x)
        polished = polish(objective, patient.x)
        result = result._replace(failure=result.failure or patient.failure)
    if result.failure is not None:
        return result
    if not solver.polished and result.value <= (1 + solver.accuracy) * polished.value:
        return with_errors(result, objective, polished._replace(value=result.value))
    return with_errors(result._replace(coef=objective.coordinates.original(polished.x)), objective, polished)


def _limit(given: Objective, objective: Objective, rank: Rank, x: Array) -> tuple[Array, Limit | None]:
    """The user's coefficients at the limit, if there is one."""
    coordinates = objective.coordinates
    if objective.family.comparisons is None:
        limit = find_limit(rank, x)
        return x if limit is None else coordinates.original(coordinates.padded(limit.x)), limit
    limit = find_family_limit(fixing_columns(uncentred(given), rank.dropped), coordinates.original(x))
    return x if limit is None else limit.x, limit


def with_errors(result: Fit, objective: Objective, polished: Polished) -> Fit:
    if polished.factor is None:
        return result._replace(value=polished.value)
    root = polished.factor.inverse_root()
    optimum = Optimum(
        objective, polished.x, polished.value, root if objective.fixed is None else root[:, objective.free()]
    )
    return result._replace(value=polished.value, optimum=optimum)
