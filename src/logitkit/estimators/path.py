"""`fit_path`: the elastic net at many penalties, on glmnet's scale."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require, require_count
from logitkit.errors import DataError, SettingError
from logitkit.estimators import inputs, penalties, settings
from logitkit.estimators.base import SharedConvergenceWarning
from logitkit.fitting import paths
from logitkit.fitting.folds import Fold, from_weights, stratified
from logitkit.fitting.methods.base import loss_of
from logitkit.fitting.pipeline import locating_bad_values
from logitkit.fitting.validation import cross_validate
from logitkit.plots.paths import coefficient_path, validation_curve
from logitkit.solvers.objective import Objective


@dataclass
class Path:
    """Fits at many penalties, as `fit_path` returns them.

    Attributes
    ----------
    lambdas : ndarray of shape (n_lambdas,)
    coef : ndarray of shape (n_lambdas, n_terms) or (n_lambdas, n_classes, n_terms)
        In the columns' own units.
    intercept : ndarray of shape (n_lambdas,) or (n_lambdas, n_classes)
    classes : ndarray
    terms : list of str
    cv_mean, cv_se : ndarray or None
        With folds: the held-out deviance per row at each lambda, and its standard error.
    lambda_min, lambda_1se : float or None
        With folds: the best lambda, and the largest within one standard error of it.
    """

    lambdas: Array
    coef: Array = field(repr=False)
    intercept: Array = field(repr=False)
    classes: Array
    terms: list[str] = field(repr=False)
    cv_mean: Array | None = field(default=None, repr=False)
    cv_se: Array | None = field(default=None, repr=False)
    lambda_min: float | None = None
    lambda_1se: float | None = None

    @property
    def n_nonzero(self) -> Array:
        """How many coefficients are not zero at each lambda."""
        return np.count_nonzero(self.coef.reshape(len(self.coef), -1), axis=1)

    def _marks(self) -> dict[str, float]:
        return {name: value for name in ("lambda_min", "lambda_1se") if (value := getattr(self, name)) is not None}

    def plot(self, ax: Any = None) -> Any:
        """Draw each coefficient against the penalty.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, new ones.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        names = self.terms
        if self.coef.ndim == 3:
            names = [f"{term} ({name})" for name in self.classes for term in self.terms]
        return coefficient_path(self.lambdas, self.coef.reshape(len(self.coef), -1), names, self._marks(), ax)

    def plot_cv(self, ax: Any = None) -> Any:
        """Draw the held-out deviance against the penalty.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, new ones.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        if self.cv_mean is None or self.cv_se is None:
            raise SettingError("This path was not cross-validated. Give fit_path folds.")
        return validation_curve(self.lambdas, self.cv_mean, self.cv_se, self._marks(), ax)


def fit_path(
    X: Any,
    y: Any,
    l1_ratio: float = 1.0,
    lambdas: Any = None,
    standardize: bool = True,
    folds: Any = None,
    *,
    n_lambdas: int = 100,
    lambda_min_ratio: float | None = None,
    sample_weight: Any = None,
    offset: Any = None,
    penalty_factor: Any = None,
    bounds: Any = None,
    fit_intercept: bool = True,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> Path:
    """Minimise `mean loss + lambda * penalty` at each of many lambdas.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_rows, n_columns)
        A frame may have text or categorical columns.
    y : array of shape (n_rows,)
        The classes.
    l1_ratio : float, default 1
        The L1 share of the penalty, from 0 to 1.
    lambdas : list of numbers, optional
        They keep the order given. By default they start from the least that zeroes every coefficient.
    standardize : bool, default True
        Penalise the coefficients as if each column had unit variance.
    folds : int or array of shape (n_rows,), optional
        For cross-validation: a count of stratified folds, or a fold's id for each row.
    n_lambdas : int, default 100
        How many lambdas there are, unless they are given.
    lambda_min_ratio : float, optional
        The least of them as a share of the greatest: by default 0.01 with more columns than rows, otherwise 0.0001.
    sample_weight : array of shape (n_rows,), optional
        Multiplies each row's loss.
    offset : array of shape (n_rows,), optional
        Added to each row's log-odds, for two classes.
    penalty_factor : array, or dict or Series by column, optional
        Multiplies each column's penalty; 0 keeps a column in.
    bounds : (lower, upper), or dict or Series of such pairs by column, optional
        On the coefficients. Each is a number, None, or one for each column.
    fit_intercept : bool, default True
        Whether there is an intercept. It is never penalised.
    random_state : int or NumPy generator, optional
        Seeds the folds. None means 0.
    n_jobs : int, optional
        Threads; by default, the CPUs that the process may use.

    Returns
    -------
    Path
        The coefficients at each lambda, and with `folds` the held-out deviance.
    """
    settings.check_settings(locals())
    require_count("n_lambdas", n_lambdas)
    is_ratio = lambda_min_ratio is None or 0 < lambda_min_ratio < 1
    require(is_ratio, "lambda_min_ratio", "between 0 and 1", lambda_min_ratio)
    given = None if lambdas is None else settings.positive_numbers("lambdas", lambdas)
    features = inputs.learn_features(X, intercept=fit_intercept, every_level=True)
    classes, response, _ = inputs.as_target(y, features.design.n_rows, sample_weight=sample_weight, offset=offset)
    dataset = features.dataset(classes, response, n_jobs)
    penalty = penalties.as_penalty(
        features, l1_ratio=l1_ratio, standardize=standardize, penalty_factor=penalty_factor, bounds=bounds
    )
    loss = loss_of(dataset)
    validation = None
    with locating_bad_values(dataset):
        grid = paths.grid(loss, penalty, n_lambdas, lambda_min_ratio) if given is None else np.unique(given)[::-1]
        if folds is not None:
            ids = _fold_ids(folds, response.y, settings.seed(random_state))
            extend = given is None and lambda_min_ratio is None
            validation = cross_validate(penalty, grid, partial(_folds, loss, ids), per_weight=True, extend=extend)
            grid = validation.grid
        found = paths.follow(loss, penalty, grid * loss.totals.weight)
    if not (found.converged.all() and (validation is None or validation.converged)):
        message = "The optimum was not reached at some of the smallest penalties."
        warnings.warn(SharedConvergenceWarning(message), stacklevel=2)
    order = slice(None) if given is None else np.searchsorted(-grid, -given)
    coef = found.coef[order, 0] if len(classes) == 2 else found.coef[order]
    path = Path(
        grid[order], coef=coef[..., 1:], intercept=coef[..., 0], classes=classes, terms=dataset.schema.names[1:]
    )
    if validation is not None:
        path.cv_mean = 2 * validation.mean[order]
        path.cv_se = 2 * validation.se[order]
        path.lambda_min = float(grid[validation.best])
        path.lambda_1se = float(grid[validation.within_one_se])
    return path


def _fold_ids(folds: Any, y: Array, seed: int) -> Array:
    if not isinstance(folds, Integral):
        ids = np.asarray(folds)
        if ids.shape != y.shape or len(np.unique(ids)) < 2 or (ids != ids).any():
            raise DataError(
                f"folds must be a count, or an id for each of the {len(y):,} rows with at least two values."
            )
        return ids
    count = int(folds)
    require(2 <= count <= len(y), "folds", f"from 2 to the number of rows, {len(y):,}", folds)
    dealt = stratified(y, np.ones(len(y)), count, np.random.default_rng(seed))
    return np.asarray(sum(fold * held for fold, held in enumerate(dealt)))


def _folds(loss: Objective, ids: Array) -> Iterator[Fold]:
    weight = loss.source.whole().response.weights()
    return from_weights(loss, ((weight * (ids != fold), weight * (ids == fold)) for fold in np.unique(ids)))
