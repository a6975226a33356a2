"""`LogisticRegressionCV`."""

import copy
import warnings
from collections.abc import Iterator
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing

from logitkit._support.arrays import Array
from logitkit._support.checks import require_count
from logitkit.errors import SettingError
from logitkit.estimators import inputs, settings
from logitkit.estimators.base import LinearClassifier, SharedConvergenceWarning
from logitkit.fitting import penalty, validation
from logitkit.fitting.penalty import Penalty
from logitkit.solvers import Control
from logitkit.solvers.names import as_solver
from logitkit.solvers.objective import Objective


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
    refit : bool
        If False, the coefficients are the mean of each fold's best.
    use_legacy_attributes : bool
        Whether `C_`, `l1_ratio_`, `scores_` and `coefs_paths_` have scikit-learn's older shapes, by class.

    The other parameters are those of `LogisticRegression`.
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
        """`groups` goes to the splitter."""
        settings.check_settings(self)
        solver = as_solver(self.solver)
        ratios = self._ratios()
        features = self._learn_features(X, True)
        classes, response = inputs.as_response(y, features.design.n_rows, sample_weight, self.class_weight, offset)
        objective = features.objective(response, len(classes), self.fit_intercept, self.n_jobs)
        shapes = [features.penalty(ratio, self.standardize, self.penalty_factor, self.bounds) for ratio in ratios]
        own = inputs.as_row_values("sample_weight", sample_weight, len(response.y))
        folds = partial(_folds, objective, self._splits(response.y.astype(np.intp), classes, groups), own)
        score: Any = validation.held_out_losses
        if self.scoring not in (None, "neg_log_loss"):
            if offset is not None:
                raise SettingError("With an offset, scoring must be the log-loss.")
            score = partial(self._losses, X if hasattr(X, "columns") else features.X, classes, len(own) > 0)
        with features.blamed():
            grid, scores, routes = self._search(shapes, folds, classes.tolist(), score)
            ratio, best = np.unravel_index(np.nanargmax(scores.mean(axis=0)), scores.shape[1:])
            control = Control(self.tol, self.max_iter, seed=settings.seed(self.random_state))
            start = None if solver.has_learning_rate else routes[:, ratio, best].mean(axis=0)
            fit = penalty.fit(objective, shapes[ratio], grid[best], solver, control, start)
        self._had_offset = offset is not None
        self._store(fit, classes, settings.method(ratios[ratio]))
        if not self.refit:
            ratio, best = np.unravel_index(scores.reshape(len(scores), -1).argmax(axis=1), scores.shape[1:])
            matrix = routes[np.arange(len(scores)), ratio, best].mean(axis=0)
            self.intercept_ = matrix[:, 0]
            self.coef_ = matrix[:, 1:]
        order = slice(None) if isinstance(self.Cs, Integral) else np.searchsorted(-grid, -1 / np.ravel(self.Cs))
        self.Cs_ = 1 / grid[order]
        self.l1_ratios_ = np.array(ratios)
        chosen = float(np.mean(1 / grid[best])), float(np.mean(self.l1_ratios_[ratio]))
        self._publish(*chosen, scores[:, :, order], routes[:, :, order])
        return self

    def _splits(self, codes: Array, classes: Array, groups: Any) -> list[tuple[Array, Array]]:
        cv = max(2, min(5, np.bincount(codes).min())) if self.cv is None else self.cv
        if isinstance(cv, Integral):
            inputs.require_rows_for_folds(codes, classes, int(cv))
        return list(check_cv(cv, codes, classifier=True).split(np.empty((len(codes), 0)), codes, groups))

    def _search(self, shapes: list[Penalty], folds: Any, labels: list[Any], score: Any) -> tuple[Array, Array, Array]:
        """The strengths tried; then the scores and the coefficients, by fold, ratio and strength."""
        validate = partial(
            validation.cross_validate, folds=folds, labels=labels, score=score, per_weight=False, keep=True
        )
        results = [validate(shape, self._strengths(), extend=isinstance(self.Cs, Integral)) for shape in shapes]
        grid = np.unique(np.concatenate([result.grid for result in results]))[::-1]
        for k, shape in enumerate(shapes):
            if len(results[k].grid) < len(grid):  # Another ratio extended the grid.
                results[k] = validate(shape, grid, extend=False)
        if not all(result.converged for result in results):
            warnings.warn(SharedConvergenceWarning("In some folds the optimum was not reached."), stacklevel=3)
        return grid, -np.stack([r.losses for r in results], 1), np.stack([np.asarray(r.coef) for r in results], 1)

    def _losses(self, X: Any, classes: Array, weighted: bool, coef: Array, test: Objective) -> Array:
        """The user's score of each matrix of coefficients, negated."""
        y, weight = test.source.whole().response[:2]
        rows = np.flatnonzero(weight)
        trial = copy.copy(self)
        scorer = check_scoring(self, self.scoring)
        X = _safe_indexing(X.tocsr() if hasattr(X, "tocsr") else X, rows)
        y = classes[y[rows].astype(int)]
        extra = {"sample_weight": weight[rows]} if weighted else {}
        losses = []
        for matrix in coef:
            trial.classes_ = classes
            trial.intercept_ = matrix[:, 0]
            trial.coef_ = matrix[:, 1:]
            losses.append(-scorer(trial, X, y, **extra))
        return np.array(losses)

    def _publish(self, C: float, l1_ratio: float, scores: Array, routes: Array) -> None:
        """scikit-learn puts the intercept last, and in its older shapes the ratio after C."""
        routes = np.roll(routes, -1, axis=-1) if self.fit_intercept else routes[..., 1:]
        if not self.use_legacy_attributes:
            self.C_ = C
            self.l1_ratio_ = l1_ratio
            self.scores_ = scores
            self.coefs_paths_ = routes
            return
        scores, routes = (each[:, 0] if self.l1_ratios is None else each.swapaxes(1, 2) for each in (scores, routes))
        labels = self.classes_[-len(self.coef_) :].tolist()
        self.C_ = np.full(len(labels), C)
        self.l1_ratio_ = np.full(len(labels), l1_ratio)
        self.scores_ = dict.fromkeys(labels, scores)
        self.coefs_paths_ = {label: routes[..., k, :] for k, label in enumerate(labels)}

    def _ratios(self) -> list[float]:
        ratios = {"l1": [1.0], "l2": [0.0]}.get(self.penalty, [0.0] if self.l1_ratios is None else self.l1_ratios)
        if (
            np.ndim(ratios) != 1
            or not len(ratios)
            or not all(isinstance(r, int | float | np.number) and 0 <= r <= 1 for r in ratios)
        ):
            raise SettingError(f"l1_ratios must be a list of numbers from 0 to 1; got {self.l1_ratios!r}.")
        return [float(ratio) for ratio in ratios]

    def _strengths(self) -> Array:
        if isinstance(self.Cs, Integral):
            require_count("Cs", self.Cs)
            return 1 / np.logspace(-4, 4, int(self.Cs))
        return np.unique(1 / settings.positive_numbers("Cs", self.Cs))[::-1]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """By `scoring` if that was given, and otherwise the accuracy."""
        if self.scoring is None:
            return float(super().score(X, y, sample_weight))
        return float(
            check_scoring(self, self.scoring)(
                self, X, y, **{} if sample_weight is None else {"sample_weight": sample_weight}
            )
        )


def _folds(objective: Objective, splits: list[tuple[Array, Array]], sample_weight: Array) -> Iterator[validation.Fold]:
    """Class weights shape the fit, and not its judgement."""
    weight = objective.source.whole().response.weights()
    for split in splits:
        train, test = (np.bincount(np.arange(len(weight))[rows], minlength=len(weight)) * 1.0 for rows in split)
        test = test * sample_weight if len(sample_weight) else test
        yield validation.reweighted(objective, train * weight), validation.reweighted(objective, test)
