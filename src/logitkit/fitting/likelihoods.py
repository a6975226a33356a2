"""The log-likelihoods of a fit, of no predictors, and of a perfect fit."""

import math
from typing import NamedTuple

from logitkit.data.dataset import Dataset
from logitkit.fitting.engine import Fit
from logitkit.matrix import Block, Response
from logitkit.matrix.storage.columnar import Columnar
from logitkit.solvers import Auto, Control
from logitkit.solvers.objective import build_objective

_EXACT = Control(tol=1e-7)  # The value is then right to fourteen digits.


class LogLikelihoods(NamedTuple):
    fitted: float
    null: float
    saturated: float


def log_likelihoods(dataset: Dataset, fit: Fit, n_obs: int) -> LogLikelihoods:
    fitted = (fit.penalty or 0.0) - fit.value
    null = -_null_loss(dataset, fit)
    if dataset.outcome.fractional:
        return LogLikelihoods(fitted, null, dataset.source.reduce(lambda block: _of_perfect_fit(block.response)))
    if dataset.outcome.trials is None:
        scale = n_obs / fit.totals.weight if dataset.outcome.survey else 1.0  # An estimator's weights are as given.
        return LogLikelihoods(scale * fitted, scale * null, 0.0)
    ways, saturated = dataset.source.reduce(lambda block: binomial_terms(block.response))
    return LogLikelihoods(fitted + ways, null + ways, saturated + ways)


def binomial_terms(response: Response) -> tuple[float, float]:
    """The logarithms of the binomial coefficients, and the log-likelihood without them of a perfect fit."""
    from scipy.special import gammaln

    y = response.y
    trials = response.trials
    ways = gammaln(trials + 1) - gammaln(trials * y + 1) - gammaln(trials * (1 - y) + 1)
    return float(response.weight / trials @ ways), _of_perfect_fit(response)


def _of_perfect_fit(response: Response) -> float:
    from scipy.special import entr

    return -float(response.weights() @ (entr(response.y) + entr(1 - response.y)))


def _null_loss(dataset: Dataset, fit: Fit) -> float:
    family = dataset.family
    if dataset.outcome.offset is None and family.independent_rows:
        return fit.totals.entropy() if dataset.fits_intercept else fit.totals.weight * math.log(family.classes)
    source = dataset.source.map(_without_columns, keep=True)
    with source.working():
        return Auto().minimise(build_objective(source, family, intercept=dataset.fits_intercept), _EXACT).value


def _without_columns(block: Block) -> Block:
    return Block(Columnar.of([], block.design.n_rows, centred=False), block.response)
