"""`fit_path`: the elastic net at many penalties, on glmnet's scale."""

import warnings
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require, require_count
from logitkit.errors import DataError, SettingError
from logitkit.estimators import inputs, settings
from logitkit.estimators.base import SharedConvergenceWarning
from logitkit.estimators.logistic import LogisticRegression
from logitkit.fitting import paths, validation


@dataclass
class Path:
    """`coef` has a row for each lambda, in the columns' own units; with three or more classes, a matrix."""

    lambdas: Array
    coef: Array = field(repr=False)
    intercept: Array = field(repr=False)
    classes: Array
    terms: list[str] = field(repr=False)
    cv_mean: Array | None = field(default=None, repr=False)  # Held-out deviance per row.
    cv_se: Array | None = field(default=None, repr=False)
    lambda_min: float | None = None
    lambda_1se: float | None = None  # The largest within one standard error of the best.

    @property
    def n_nonzero(self) -> Array:
        return np.count_nonzero(self.coef.reshape(len(self.coef), -1), axis=1)

    def _marks(self) -> dict[str, float]:
        return {name: value for name in ("lambda_min", "lambda_1se") if (value := getattr(self, name)) is not None}

    def plot(self, ax: Any = None) -> Any:
        """Each coefficient against the penalty."""
        from logitkit.plots.paths import coefficient_path

        names = (
            self.terms if self.coef.ndim == 2 else [f"{term} ({name})" for name in self.classes for term in self.terms]
        )
        return coefficient_path(self.lambdas, self.coef.reshape(len(self.coef), -1), names, self._marks(), ax)

    def plot_cv(self, ax: Any = None) -> Any:
        """The held-out deviance against the penalty."""
        from logitkit.plots.paths import validation_curve

        if self.cv_mean is None or self.cv_se is None:
            raise SettingError("This path was not cross-validated. Give fit_path folds.")
        return validation_curve(self.lambdas, self.cv_mean, self.cv_se, self._marks(), ax)


def fit_path(
    X: Any, y: Any, l1_ratio: float = 1.0, lambdas: Any = None, standardize: bool = True, folds: Any = None, *,
    n_lambdas: int = 100, lambda_min_ratio: float | None = None, sample_weight: Any = None, offset: Any = None,
    penalty_factor: Any = None, bounds: Any = None, fit_intercept: bool = True, random_state: Any = None,
    n_jobs: int | None = None,
) -> Path:  # fmt: skip
    """Minimise `mean loss + lambda * penalty` at each of `lambdas`, which keep the order given.

    By default there are `n_lambdas`, from the least that zeroes every coefficient down to `lambda_min_ratio` of it
    (0.01 with more columns than rows, otherwise 0.0001). `folds` is a count, or a fold's id for each row.
    """
    reader = LogisticRegression(
        l1_ratio=l1_ratio,
        standardize=standardize,
        fit_intercept=fit_intercept,
        random_state=random_state,
        n_jobs=n_jobs,
    )
    settings.check_settings(reader)
    require_count("n_lambdas", n_lambdas)
    require(
        lambda_min_ratio is None or 0 < lambda_min_ratio < 1, "lambda_min_ratio", "between 0 and 1", lambda_min_ratio
    )
    features = reader._learn_features(X, True)
    classes, response = inputs.as_response(y, features.design.n_rows, sample_weight, None, offset)
    objective = features.objective(response, len(classes), fit_intercept, n_jobs)
    penalty = features.penalty(l1_ratio, standardize, penalty_factor, bounds)
    with features.blamed():
        given = None if lambdas is None else settings.positive_numbers("lambdas", lambdas)
        grid = paths.grid(objective, penalty, n_lambdas, lambda_min_ratio) if given is None else np.unique(given)[::-1]
        checked = None
        if folds is not None:
            split = partial(validation.folds_of, objective, _fold_ids(folds, response.y, classes, random_state))
            extend = given is None and lambda_min_ratio is None
            checked = validation.cross_validate(penalty, grid, split, classes.tolist(), per_weight=True, extend=extend)
            grid = checked.grid
        route = paths.follow(objective, penalty, grid * objective.totals.weight)
    if not (route.converged.all() and (checked is None or checked.converged)):
        warnings.warn(
            SharedConvergenceWarning("The optimum was not reached at some of the smallest penalties."), stacklevel=2
        )
    order = slice(None) if given is None else np.searchsorted(-grid, -given)
    coef = route.coef[order, 0] if len(classes) == 2 else route.coef[order]
    path = Path(grid[order], coef[..., 1:], coef[..., 0], classes, reader._column_names("x{}", 1))
    if checked is not None:
        path.cv_mean = 2 * checked.mean[order]
        path.cv_se = 2 * checked.se[order]
        path.lambda_min = float(grid[checked.best])
        path.lambda_1se = float(grid[checked.within_one_se])
    return path


def _fold_ids(folds: Any, y: Array, classes: Array, random_state: Any) -> Array:
    if isinstance(folds, Integral):
        require(2 <= int(folds) <= len(y), "folds", f"from 2 to the number of rows, {len(y):,}", folds)
        inputs.require_rows_for_folds(y, classes, int(folds))
        return validation.stratified_ids(y, int(folds), settings.seed(random_state))
    ids = np.asarray(folds)
    if ids.shape != y.shape or len(np.unique(ids)) < 2 or (ids != ids).any():
        raise DataError(f"folds must be a count, or an id for each of the {len(y):,} rows with at least two values.")
    return ids
