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

from logitkit import paths, penalty
from logitkit.arrays import Array
from logitkit.errors import SettingError
from logitkit.estimators import inputs, settings
from logitkit.estimators.base import LinearClassifier, SharedConvergenceWarning
from logitkit.objective import Objective
from logitkit.solvers import Control
from logitkit.solvers.names import as_solver
from logitkit.solvers.rules import require_count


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

    def __init__(
        self, *, Cs: Any = 10, l1_ratios: Any = None, fit_intercept: bool = True, cv: Any = None,
        penalty: str = "auto", scoring: Any = None, solver: Any = "auto", tol: float = 1e-5,
        max_iter: int | None = None, class_weight: Any = None, standardize: bool = False, penalty_factor: Any = None,
        bounds: Any = None, n_jobs: int | None = None, refit: bool = True, random_state: Any = None, verbose: int = 0,
        dual: bool = False, intercept_scaling: float = 1.0, use_legacy_attributes: bool = True,
    ) -> None:  # fmt: skip
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    Cs: Any
    l1_ratios: Any
    cv: Any
    scoring: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, offset: Any = None) -> Self:
        """`groups` goes to the splitter."""
        settings.check_settings(self)
        solver, ratios, strengths = as_solver(self.solver), self._ratios(), self._strengths()
        features = self._learn_features(X, True)
        n = features.design.n_rows
        classes, response = inputs.as_response(y, n, sample_weight, self.class_weight, offset)
        objective = features.objective(response, len(classes), self.fit_intercept, self.n_jobs)
        cv = max(2, min(5, np.bincount(response.y.astype(np.intp)).min())) if self.cv is None else self.cv
        if isinstance(cv, Integral):
            inputs.require_rows_for_folds(response.y, classes, int(cv))
        splitter = check_cv(cv, response.y, classifier=True)
        splits = list(splitter.split(np.empty((n, 0)), response.y.astype(np.intp), groups))
        own = inputs.as_row_values("sample_weight", sample_weight, n)

        def folds() -> Iterator[paths.Fold]:
            for train, test in splits:  # Class weights shape the fit, and not its judgement.
                train, test = (np.bincount(np.arange(n)[rows], minlength=n) * 1.0 for rows in (train, test))
                yield (
                    paths.reweighted(objective, train * response.weights()),
                    paths.reweighted(objective, test * own if len(own) else test),
                )

        def score(coef: Array, test: Objective) -> Array:
            if self.scoring in (None, "neg_log_loss"):
                return paths.held_out_losses(coef, test)
            if offset is not None:
                raise SettingError("With an offset, scoring must be the log-loss.")
            weight = test.source.whole().response.weight
            rows, trial = np.flatnonzero(weight), copy.copy(self)
            held_out = (
                _safe_indexing(X if hasattr(X, "columns") else _indexable(features.X), rows),
                classes[response.y[rows].astype(int)],
            )
            extra, scores = {"sample_weight": weight[rows]} if len(own) else {}, []
            for matrix in coef:
                trial.classes_, trial.intercept_, trial.coef_ = classes, matrix[:, 0], matrix[:, 1:]
                scores.append(-check_scoring(self, self.scoring)(trial, *held_out, **extra))
            return np.array(scores)

        shapes = [features.penalty(ratio, self.standardize, self.penalty_factor, self.bounds) for ratio in ratios]
        validate = partial(
            paths.cross_validate,
            folds=folds,
            labels=classes.tolist(),
            per_weight=False,
            score=score,
            keep=True,
        )
        with features.blamed():
            results = [validate(shape, strengths, extend=isinstance(self.Cs, Integral)) for shape in shapes]
            grid = np.unique(np.concatenate([result.grid for result in results]))[::-1]
            results = [
                r if len(r.grid) == len(grid) else validate(s, grid, extend=False)
                for r, s in zip(results, shapes, strict=True)
            ]
            scores, routes = (
                -np.stack([r.losses for r in results], 1),
                np.stack([np.asarray(r.coef) for r in results], 1),
            )
            ratio, best = np.unravel_index(np.nanargmax(scores.mean(axis=0)), scores.shape[1:])
            control = Control(self.tol, self.max_iter, seed=settings.seed(self.random_state))
            start = None if solver.literal else routes[:, ratio, best].mean(axis=0)
            fit = penalty.fit(objective, shapes[ratio], grid[best], solver, control, start)
        if not all(result.converged for result in results):
            warnings.warn(
                SharedConvergenceWarning("In some folds the optimum was not reached at the largest C."), stacklevel=2
            )
        self._had_offset = offset is not None
        self._store(fit, classes, settings.method(ratios[ratio]))
        C, l1_ratio = 1 / grid[best], ratios[ratio]
        if not self.refit:
            by_ratio, by_C = np.unravel_index(scores.reshape(len(scores), -1).argmax(axis=1), scores.shape[1:])
            matrix = routes[np.arange(len(scores)), by_ratio, by_C].mean(axis=0)
            self.intercept_, self.coef_ = matrix[:, 0], matrix[:, 1:]
            C, l1_ratio = np.mean(1 / grid[by_C]), np.mean(np.take(ratios, by_ratio))
        order = (
            np.arange(len(grid))
            if isinstance(self.Cs, Integral)
            else np.searchsorted(-grid, -1 / np.asarray(self.Cs, float))
        )
        self.Cs_, self.l1_ratios_ = 1 / grid[order], np.array(ratios)
        self._publish(float(C), float(l1_ratio), scores[:, :, order], routes[:, :, order])
        return self

    def _publish(self, C: float, l1_ratio: float, scores: Array, routes: Array) -> None:
        """`scores` is by fold, ratio and C. scikit-learn puts the intercept last."""
        routes = np.roll(routes, -1, axis=-1) if self.fit_intercept else routes[..., 1:]
        self.C_, self.l1_ratio_, self.scores_, self.coefs_paths_ = C, l1_ratio, scores, routes
        if self.use_legacy_attributes:
            labels = self.classes_[-len(self.coef_) :].tolist()
            shaped = (
                (lambda values: values[:, 0])
                if self.l1_ratios is None
                else (lambda values: np.moveaxis(values, 1, -1 - (values.ndim > 3)))
            )
            self.__dict__.update(
                C_=np.full(len(labels), C),
                l1_ratio_=np.full(len(labels), l1_ratio),
                scores_=dict.fromkeys(labels, shaped(scores)),
                coefs_paths_={label: shaped(routes[..., k, :]) for k, label in enumerate(labels)},
            )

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


def _indexable(X: Any) -> Any:
    return X.tocsr() if hasattr(X, "tocsr") else X
