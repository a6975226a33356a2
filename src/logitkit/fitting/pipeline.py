"""The one path from a `Dataset` to a `Result`, behind the formula, the estimators and the command line."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.data.formula.schema import Term
from logitkit.errors import LogitkitWarning
from logitkit.fitting.covariances.base import Covariance, Variance
from logitkit.fitting.engine import Fit
from logitkit.fitting.likelihoods import log_likelihoods
from logitkit.fitting.notes import has_notes, notes
from logitkit.fitting.recipe import Recipe
from logitkit.fitting.result import Result, Training
from logitkit.solvers.base import NotFiniteError


def estimate(dataset: Dataset, recipe: Recipe) -> Result:
    recipe.covariance.check(dataset.family)
    with locating_bad_values(dataset):
        own_fit = recipe.method.fit(dataset, recipe.solving)
    fit = own_fit.against_first_class()
    n_obs = _count_observations(dataset, fit)
    return Result(
        schema=dataset.schema,
        outcome=dataset.outcome,
        family=dataset.family,
        method=recipe.method,
        coef=fit.coef,
        signs=_signs(fit),
        variance=_variance(recipe.covariance, fit, dataset, n_obs),
        logliks=log_likelihoods(dataset, fit),
        n_obs=n_obs,
        class_counts=_count_classes(dataset, fit),
        warnings=_warnings(dataset, recipe, fit),
        provenance=dataset.provenance.noting(*fit.remarks),
        history=fit.history,
        training=Training(dataset, recipe, own_fit),
    )


def refit(result: Result, terms: Iterable[Term], purpose: str) -> Result:
    """The same rows and recipe, with other terms."""
    training = result.training_for(purpose)
    return estimate(training.dataset.with_terms(terms), training.recipe)


@contextmanager
def locating_bad_values(dataset: Dataset) -> Iterator[None]:
    """A matrix is searched for a bad value only when the arithmetic has shown that there is one."""
    try:
        yield
    except NotFiniteError as error:
        raise dataset.observations.bad_value() or error from None


def _count_observations(dataset: Dataset, fit: Fit) -> int:
    if dataset.outcome.weights is None or dataset.outcome.survey:
        return fit.totals.rows
    return int(dataset.source.reduce(lambda block: block.response.repeats.sum()))


def _count_classes(dataset: Dataset, fit: Fit) -> tuple[float, ...]:
    """Of people, and not of sampling weights."""
    if not dataset.outcome.survey:
        return fit.totals.class_weights
    family = dataset.family
    return dataset.source.reduce(lambda block: family.totals(block.reweighted(block.response.trials)).class_weights)


def _signs(fit: Fit) -> Array:
    signs = np.zeros(len(fit.coef)) if fit.separation is None else fit.separation.signs.copy()
    if len(fit.dropped):
        fit.family.runs(signs)[:, fit.dropped] = math.nan
    return signs


def _variance(covariance: Covariance, fit: Fit, dataset: Dataset, n_obs: int) -> Variance:
    if fit.optimum is None:
        return Variance(is_model_based=covariance.is_model_based)
    with dataset.source.working():
        return covariance.variance(fit.optimum, dataset, n_obs)._replace(is_model_based=covariance.is_model_based)


def _warnings(dataset: Dataset, recipe: Recipe, fit: Fit) -> list[LogitkitWarning]:
    if not has_notes(fit):
        return []
    columns = dataset.schema.names_in_messages
    coefficients = fit.family.coefficient_names(columns, dataset.outcome.classes)
    return notes(fit, columns, coefficients, recipe.remedy or recipe.method.remedy(fit.family))
