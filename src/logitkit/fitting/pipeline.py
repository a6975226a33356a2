"""The one path from a `Dataset` to a `Result`, behind the formula, the estimators and the command line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from logitkit.data.dataset import Dataset
from logitkit.data.formula.schema import Term
from logitkit.errors import LogitkitWarning
from logitkit.fitting.covariances.base import Covariance
from logitkit.fitting.covariances.sandwich import CLUSTERS
from logitkit.fitting.covariances.variance import Variance
from logitkit.fitting.diagnosis.estimability import Undetermined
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
        signs=np.zeros(len(fit.coef)) if fit.separation is None else fit.separation.signs,
        dropped=fit.family.positions(fit.dropped, dataset.schema.width) if len(fit.dropped) else fit.dropped,
        undetermined=_undetermined(fit),
        variance=_variance(recipe.covariance, fit, dataset, n_obs),
        logliks=log_likelihoods(dataset, fit, n_obs),
        n_obs=n_obs,
        class_counts=_count_classes(dataset, fit),
        warnings=_warnings(dataset, recipe, fit),
        provenance=dataset.provenance.noting(*fit.remarks),
        history=fit.history,
        training=Training(dataset, recipe, own_fit),
    )


def refit(result: Result, terms: Iterable[Term], purpose: str, *, add_intercept: bool = False) -> Result:
    """The same rows and recipe, with other terms."""
    training = result.training_for(purpose)
    return estimate(training.dataset.with_terms(terms, add_intercept=add_intercept), training.recipe)


@contextmanager
def locating_bad_values(dataset: Dataset) -> Iterator[None]:
    """A matrix is searched for a bad value only when the arithmetic has shown that there is one."""
    try:
        yield
    except NotFiniteError as error:
        raise dataset.observations.bad_value() or error from None


def _count_observations(dataset: Dataset, fit: Fit) -> int:
    if dataset.outcome.weights is None:
        return fit.totals.rows
    return int(dataset.source.reduce(lambda block: block.response.counts()[block.response.weight > 0].sum()))


def _count_classes(dataset: Dataset, fit: Fit) -> tuple[float, ...]:
    """Of people, and not of sampling weights."""
    if not dataset.outcome.survey:
        return fit.totals.class_weights
    family = dataset.family
    return dataset.source.reduce(lambda block: family.totals(block.reweighted(block.response.people())).class_weights)


def _undetermined(fit: Fit) -> Undetermined:
    if fit.separation is None:
        return Undetermined(fit.aliasing)
    opposed = fit.separation.opposed
    return Undetermined(
        fit.aliasing, fit.separation.unbounded, None if opposed is None else fit.family.defeats(opposed)
    )


def _variance(covariance: Covariance, fit: Fit, dataset: Dataset, n_obs: int) -> Variance:
    clusters = tuple(covariance.groupings.get(CLUSTERS, ()))
    if fit.optimum is None:
        return Variance(is_model_based=covariance.is_model_based, clusters=clusters)
    with dataset.source.working():
        found = covariance.variance(fit.optimum, dataset, n_obs)
    return found._replace(is_model_based=covariance.is_model_based, clusters=clusters)


def _warnings(dataset: Dataset, recipe: Recipe, fit: Fit) -> list[LogitkitWarning]:
    if not has_notes(fit):
        return []
    columns = dataset.schema.names_in_messages
    coefficients = fit.family.coefficient_names(columns, dataset.outcome.classes)
    return notes(fit, columns, coefficients, recipe.remedy or recipe.method.remedy(fit.family))
