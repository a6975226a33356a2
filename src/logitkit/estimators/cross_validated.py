"""`LogisticRegressionCV`."""

import copy
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from logitkit._support.arrays import Array
from logitkit._support.checks import require, require_count
from logitkit.data.arrays.weights import as_weights
from logitkit.errors import SettingError
from logitkit.estimators import inputs, settings
from logitkit.estimators.base import LinearClassifier, SharedConvergenceWarning
from logitkit.fitting.folds import Fold, from_weights, require_rows_for_folds
from logitkit.fitting.methods.base import Solving, loss_of
from logitkit.fitting.penalty import Penalty
from logitkit.fitting.pipeline import estimate, locating_bad_values
from logitkit.fitting.validation import UNCONVERGED, Losses, Validation, cross_validate, held_out_losses
from logitkit.solvers.names import as_solver
from logitkit.solvers.objective import Objective

# scikit-learn's defaults.
_FOLDS = 5
_DECADES = 4  # Of C, on either side of 1.


class _Search(NamedTuple):
    strengths: Array  # Descending.
    scores: Array  # By fold, ratio and strength.
    coef: Array  # Likewise.

    def best(self) -> tuple[Any, ...]:
        """The positions of the ratio and the strength with the best mean score."""
        return np.unravel_index(np.nanargmax(self.scores.mean(axis=0)), self.scores.shape[1:])

    def best_in_each_fold(self) -> tuple[Any, ...]:
        return np.unravel_index(self.scores.reshape(len(self.scores), -1).argmax(axis=1), self.scores.shape[1:])


class LogisticRegressionCV(LinearClassifier):
    """`LogisticRegression` with `C` and `l1_ratio` chosen by cross-validation, on the log-loss by default.

    Parameters
    ----------
    Cs : int or list of numbers
        A count gives that many from 1e-4 to 1e4, and more beyond an end at which the best is found.
    l1_ratios : list of numbers or None
        None means the L2 penalty alone.
    cv : int, splitter, iterable of splits, or None
        None means 5 stratified folds, or as many as the rarest class has rows.
    scoring : str, callable or None
        As in scikit-learn. None means the log-loss.
    refit : bool
        If False, the coefficients are the mean of each fold's best.
    use_legacy_attributes : bool
        Whether `C_`, `l1_ratio_`, `scores_` and `coefs_paths_` have scikit-learn's older shapes, by class.
    penalty, fit_intercept, class_weight, standardize, penalty_factor, bounds
        As for `LogisticRegression`.
    solver, tol, max_iter, n_jobs, random_state, verbose, dual, intercept_scaling
        Likewise. The first three apply to the final fit.

    Attributes
    ----------
    C_, l1_ratio_
        The values chosen.
    Cs_, l1_ratios_
        The values tried.
    scores_, coefs_paths_
        The score and the coefficients in each fold at each of those, shaped as in scikit-learn.

    The other attributes are those of `LogisticRegression`.
    """

    C_: Any
    l1_ratio_: Any
    scores_: Any
    coefs_paths_: Any

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = None,
        fit_intercept: bool = True,
        cv: Any = None,
        penalty: str = "auto",
        scoring: Any = None,
        solver: Any = "auto",
        tol: float = 1e-5,
        max_iter: int | None = None,
        class_weight: Any = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        n_jobs: int | None = None,
        refit: bool = True,
        random_state: Any = None,
        verbose: int = 0,
        dual: bool = False,
        intercept_scaling: float = 1.0,
        use_legacy_attributes: bool = True,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.n_jobs = n_jobs
        self.refit = refit
        self.random_state = random_state
        self.verbose = verbose
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.use_legacy_attributes = use_legacy_attributes

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, offset: Any = None) -> Self:
        """Choose the penalty, and fit the model with it.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            A frame may have text or categorical columns.
        y : array of shape (n_rows,)
            The classes.
        sample_weight : array of shape (n_rows,), optional
            Multiplies each row's loss.
        groups : array of shape (n_rows,), optional
            For the splitter.
        offset : array of shape (n_rows,), optional
            Added to each row's log-odds, for two classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        settings.check_settings(vars(self))
        solver = as_solver(self.solver)
        ratios = self._ratios()
        features = self._learn_features(X, every_level=True)
        classes, response = inputs.as_response(
            y, features.design.n_rows, sample_weight=sample_weight, offset=offset, class_weight=self.class_weight
        )
        dataset = features.dataset(classes, response, self.n_jobs)
        penalties = [self._penalty(dataset.schema, ratio) for ratio in ratios]
        splits = self._splits(response.y.astype(np.intp), classes, groups)
        folds = partial(_folds, loss_of(dataset), splits, as_weights(sample_weight, len(response.y)))
        losses: Losses = held_out_losses
        if self.scoring not in (None, "neg_log_loss"):
            if offset is not None:
                raise SettingError("With an offset, scoring must be the log-loss.")
            rows = X if hasattr(X, "columns") else features.unchecked
            losses = partial(self._negated_scores, rows, classes, weighted=sample_weight is not None)
        validate = partial(
            cross_validate, folds=folds, classes=classes.tolist(), losses=losses, per_weight=False, keep_all=True
        )
        with locating_bad_values(dataset):
            search = self._search(penalties, validate)
        ratio, best = search.best()
        start = None if solver.has_learning_rate else search.coef[:, ratio, best].mean(axis=0)
        method = settings.as_method(penalties[ratio], search.strengths[best])
        self._store(
            estimate(dataset, settings.as_recipe(dataset, method, Solving(solver, self._control(), start))), classes
        )
        if not self.refit:
            ratio, best = search.best_in_each_fold()
            self._set_matrix(search.coef[np.arange(len(splits)), ratio, best].mean(axis=0))
        self.l1_ratios_ = np.array(ratios)
        self._publish(
            search, C=float(np.mean(1 / search.strengths[best])), l1_ratio=float(np.mean(self.l1_ratios_[ratio]))
        )
        return self

    def _splits(self, codes: Array, classes: Array, groups: Any) -> list[tuple[Array, Array]]:
        cv = max(2, min(_FOLDS, np.bincount(codes).min())) if self.cv is None else self.cv
        if isinstance(cv, Integral):
            require_rows_for_folds(codes, classes.tolist(), int(cv))
        return list(check_cv(cv, codes, classifier=True).split(np.empty((len(codes), 0)), codes, groups))

    def _search(self, penalties: list[Penalty], validate: Callable[..., Validation]) -> _Search:
        found = [validate(penalty, self._strengths(), extend=isinstance(self.Cs, Integral)) for penalty in penalties]
        grid = np.unique(np.concatenate([each.grid for each in found]))[::-1]
        for k, penalty in enumerate(penalties):
            if len(found[k].grid) < len(grid):  # Another ratio extended the grid.
                found[k] = validate(penalty, grid, extend=False)
        if not all(each.converged for each in found):
            warnings.warn(SharedConvergenceWarning(UNCONVERGED), stacklevel=3)
        scores = -np.stack([each.losses for each in found], axis=1)
        return _Search(grid, scores, np.stack([each.coef for each in found], axis=1))

    def _negated_scores(self, X: Any, classes: Array, coef: Array, test: Objective, *, weighted: bool) -> Array:
        """By the user's `scoring`, of each matrix of coefficients on the held-out rows."""
        response = test.source.whole().response
        rows = np.flatnonzero(response.weight)
        X = _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, rows)
        y = classes[response.y[rows].astype(np.intp)]
        weights = {"sample_weight": response.weight[rows]} if weighted else {}
        scorer = check_scoring(self, self.scoring)
        trial = copy.copy(self)
        trial.classes_ = classes
        losses = []
        for matrix in coef:
            trial._set_matrix(matrix)
            losses.append(-scorer(trial, X, y, **weights))
        return np.array(losses)

    def _publish(self, search: _Search, *, C: float, l1_ratio: float) -> None:
        """scikit-learn puts the intercept last, and in its older shapes the ratio after C."""
        is_own_grid = isinstance(self.Cs, Integral)
        order = slice(None) if is_own_grid else np.searchsorted(-search.strengths, -1 / np.ravel(self.Cs))
        self.Cs_ = 1 / search.strengths[order]
        scores = search.scores[:, :, order]
        coef = search.coef[:, :, order]
        coef = np.roll(coef, -1, axis=-1) if self.fit_intercept else coef[..., 1:]
        if not self.use_legacy_attributes:
            self.C_ = C
            self.l1_ratio_ = l1_ratio
            self.scores_ = scores
            self.coefs_paths_ = coef
            return
        scores, coef = (each[:, 0] if self.l1_ratios is None else each.swapaxes(1, 2) for each in (scores, coef))
        labels = self.classes_[-len(self.coef_) :].tolist()
        self.C_ = np.full(len(labels), C)
        self.l1_ratio_ = np.full(len(labels), l1_ratio)
        self.scores_ = dict.fromkeys(labels, scores)
        self.coefs_paths_ = {label: coef[..., k, :] for k, label in enumerate(labels)}

    def _ratios(self) -> list[float]:
        if self.penalty in settings.L1_RATIOS:
            return [settings.L1_RATIOS[self.penalty]]
        ratios = [0.0] if self.l1_ratios is None else self.l1_ratios
        is_list = np.ndim(ratios) == 1 and len(ratios) > 0
        require(is_list and all(map(settings.is_share, ratios)), "l1_ratios", "a list of numbers from 0 to 1", ratios)
        return list(map(float, ratios))

    def _strengths(self) -> Array:
        if isinstance(self.Cs, Integral):
            require_count("Cs", self.Cs)
            return 1 / np.logspace(-_DECADES, _DECADES, int(self.Cs))
        return np.unique(1 / settings.positive_numbers("Cs", self.Cs))[::-1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Score predictions by `scoring` if that was given, and otherwise by their accuracy.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            With the columns of the fit.
        y : array of shape (n_rows,)
            The true classes.
        sample_weight : array of shape (n_rows,), optional
            What each row counts for.

        Returns
        -------
        float
            Higher is better.
        """
        if self.scoring is None:
            return float(super().score(X, y, sample_weight))
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(check_scoring(self, self.scoring)(self, X, y, **weights))


def _folds(loss: Objective, splits: list[tuple[Array, Array]], sample_weight: Array) -> Iterator[Fold]:
    """Class weights shape the fit, and not its judgement."""
    fit_weight = loss.source.whole().response.weights()
    test_weight = sample_weight if len(sample_weight) else 1.0
    every_row = np.arange(len(fit_weight))

    def times_chosen(rows: Array) -> Array:
        return np.bincount(every_row[rows], minlength=len(every_row))

    weights = ((times_chosen(train) * fit_weight, times_chosen(test) * test_weight) for train, test in splits)
    return from_weights(loss, weights)
