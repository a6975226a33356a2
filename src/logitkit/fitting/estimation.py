"""From a study to estimates, by each method."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.formula.schema import Schema
from logitkit.data.settings import L1_RATIOS
from logitkit.data.study import Study
from logitkit.errors import DataError, LogitkitWarning
from logitkit.families import Family
from logitkit.fitting import engine
from logitkit.fitting.diagnosis.existence import Polished
from logitkit.fitting.diagnosis.notes import notes
from logitkit.fitting.engine import Fit
from logitkit.fitting.inference.firth import FirthObjective
from logitkit.fitting.inference.robust import robust_root
from logitkit.fitting.tuning import fit_tuned
from logitkit.matrix import Response
from logitkit.solvers import BFGS, Auto, Control
from logitkit.solvers.cholesky import MOST_FACTORED, factorise
from logitkit.solvers.names import as_solver
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.sampling import with_weak_prior


class Estimates(NamedTuple):
    """All that a model knows without its rows. Vectors are laid out as the family says."""

    method: str
    errors: str | None  # The kind of standard errors, if there are any.
    coef: Array  # Finite, and right for predictions.
    signs: Array  # 1 or -1 for an infinite estimate, NaN for an aliased one, and otherwise 0.
    root: Array | None  # Of the covariance.
    loglik: float
    null_loglik: float
    saturated_loglik: float
    n_obs: int
    class_weights: list[float]
    warnings: list[str]

    @classmethod
    def of(cls, fit: Fit, method: str, warnings: list[LogitkitWarning]) -> "Estimates":
        family = fit.family
        totals = fit.totals
        signs = np.zeros(len(fit.coef)) if fit.separation is None else fit.separation.signs.copy()
        signs[: len(signs) - family.extras].reshape(family.outputs, -1)[:, fit.dropped] = np.nan
        null = totals.entropy() if fit.has_intercept else totals.weight * math.log(family.classes)
        logliks = (fit.penalty or 0.0) - fit.value, -null, 0.0
        errors = None if fit.covariance_root is None else "model"
        counts = totals.rows, list(totals.class_weights)
        return cls(method, errors, fit.coef, signs, fit.covariance_root, *logliks, *counts, list(map(str, warnings)))


def coefficient_names(schema: Schema, family: Family, classes: list[object]) -> list[str]:
    if family.outputs == 1:
        cuts = [f"the threshold above {level}" for level in classes[: 1 + family.extras]]
        return [cuts[0], *schema.names[1:], *cuts[1:]] if family.extras else schema.names
    return [f"{name} (class {level})" for level in classes[family.relative :] for name in schema.names]


def fit_study(study: Study) -> Fit:
    settings = study.settings
    size = study.schema.width * study.family.outputs
    if settings.method in L1_RATIOS:
        return fit_tuned(study)
    if size > MOST_FACTORED:
        largest = max(study.schema.terms, key=lambda term: len(term.columns))
        raise DataError(
            f"The model has {size:,} coefficients ({largest.name} has {len(largest.columns):,} columns), and "
            "the limit for "
            f"standard errors is {MOST_FACTORED:,}. Merge levels, drop terms, or use method='ridge' or 'lasso'."
        )
    if settings.method == "firth":
        return _fit_firth(study.objective())
    return engine.fit(
        study.objective(), as_solver(settings.solver), Control(seed=settings.random_state)
    ).against_first_class()


def _fit_firth(given: Objective) -> Fit:
    with given.source.working():
        plain, rank = engine.conditioned(given)
        objective = FirthObjective.of(plain)
        # With many rows the penalty is slight, and a weak ridge's optimum is a cheap start.
        start = (
            Auto().minimise(with_weak_prior(plain)[0], Control(1e-3)).x if plain.totals.rows > 50 * plain.size else None
        )
        solution = BFGS().minimise(objective, Control(1e-10), start)
        fit = engine.as_fit(objective, solution)._replace(aliased=rank.involved(), dropped=rank.dropped)
        fit = fit._replace(penalty=solution.value - plain.evaluate(solution.x).value)
        return engine.with_errors(
            fit, objective, Polished(solution.x, solution.value, factorise(plain.hessian(solution.x)), True)
        )


def fitted_objective(study: Study, fit: Fit) -> Objective:
    """The study's objective, without building it again where the fit has kept it whole."""
    return study.objective() if fit.optimum is None or fit.separation else fit.optimum.objective


def estimate(study: Study, fit: Fit) -> tuple[Estimates, list[LogitkitWarning]]:
    settings = study.settings
    remedy = "Merge sparse levels or drop the terms."
    remedy = "method='firth' gives finite estimates." if study.family.name == "binary" else remedy
    names = coefficient_names(study.schema, study.family, study.outcome.classes)
    warnings = notes(fit, study.schema.names, names, remedy)
    estimates = Estimates.of(fit, settings.method, warnings)
    rows = cache(lambda: fitted_objective(study, fit).source)
    if settings.weights:
        estimates = estimates._replace(n_obs=int(rows().reduce(lambda block: block.response.repeats.sum())))
    if settings.offset or not study.family.independent_rows:
        null = study.with_schema(study.schema.with_terms([])).objective()
        estimates = estimates._replace(null_loglik=-engine.fit(null, Auto(), Control()).value)
    if study.outcome.trials is not None:
        ways, saturated = rows().reduce(lambda block: binomial_terms(block.response))
        estimates = estimates._replace(
            loglik=estimates.loglik + ways, null_loglik=estimates.null_loglik + ways, saturated_loglik=saturated + ways
        )
    if settings.errors != "model" and fit.optimum is not None:
        clusters = (
            None
            if settings.cluster is None
            else rows().reduce(lambda block: int(block.response.groups["cluster"].max()), max) + 1
        )
        if clusters == 1:
            raise DataError(f"Cluster errors need at least two clusters, and {settings.cluster} has one value.")
        kind = (
            settings.errors
            if clusters is None
            else f"{settings.errors}, by {clusters:,} clusters of {settings.cluster}"
        )
        estimates = estimates._replace(
            errors=kind, root=robust_root(fit.optimum, settings.errors, estimates.n_obs, clusters)
        )
    return estimates, warnings


def binomial_terms(response: Response) -> tuple[float, float]:
    """The logarithms of the binomial coefficients, and the log-likelihood without them of a perfect fit."""
    from scipy.special import entr, gammaln

    y = response.y
    weight = response.weight
    trials = response.trials
    ways = gammaln(trials + 1) - gammaln(trials * y + 1) - gammaln(trials * (1 - y) + 1)
    return float(weight / trials @ ways), -float(weight @ (entr(y) + entr(1 - y)))
