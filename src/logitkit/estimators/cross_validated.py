"""`LogisticRegressionCV`."""

import warnings
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn import get_config
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import metadata_routing

from logitkit._support.arrays import Array
from logitkit._support.checks import as_numbers, require, require_count
from logitkit._support.wording import listed
from logitkit.data.arrays.weights import as_weights
from logitkit.errors import SettingError
from logitkit.estimators import inputs, penalties, settings
from logitkit.estimators.base import LinearClassifier, SharedConvergenceWarning
from logitkit.estimators.scoring import Scoring
from logitkit.fitting.folds import Fold, from_weights
from logitkit.fitting.methods.base import Solving, loss_of
from logitkit.fitting.penalty import Penalty
from logitkit.fitting.pipeline import estimate, locating_bad_values
from logitkit.fitting.validation import UNCONVERGED, Losses, Validation, cross_validate, held_out_losses, judged_folds
from logitkit.matrix import ABSENT
from logitkit.matrix.sources.cluster import is_dask
from logitkit.solvers.names import as_solver
from logitkit.solvers.objective import Objective

# scikit-learn's defaults.
_FOLDS = 5
_COUNT = 10
_DECADES = 4  # Of C, on either side of 1.

_TIE = 1e-9  # Of a score. Within that, the stronger penalty wins.


class _Search(NamedTuple):
    strengths: Array  # Descending.
    scores: Array  # By fold, ratio and strength.
    coef: Array  # Likewise ...
    iterations: Array  # ... and likewise.

    def best(self) -> tuple[Any, ...]:
        """The positions of the ratio and the strength with the best mean score."""
        mean = self.scores[judged_folds(self.scores)].mean(axis=0)
        top = np.nanmax(mean)
        return np.unravel_index((mean >= top - _TIE * abs(top)).argmax(), mean.shape)

    def slid(self, first: int, count: int) -> _Search:
        """Just `count` strengths: from `first`, or as near to that as keeps the best and its neighbours."""
        best = int(self.best()[1])
        start = min(max(first, best + 2 - count), best - 1)
        start = min(max(start, 0), len(self.strengths) - count)
        kept = slice(start, start + count)
        return _Search(self.strengths[kept], *(each[:, :, kept] for each in self[1:]))

    def best_in_each_fold(self) -> tuple[Any, ...]:
        """The positions of the folds too."""
        folds = judged_folds(self.scores)
        best = np.nanargmax(self.scores[folds].reshape(len(folds), -1), axis=1)
        return folds, *np.unravel_index(best, self.scores.shape[1:])


class LogisticRegressionCV(LinearClassifier):
    """`LogisticRegression` with `C` and `l1_ratio` chosen by cross-validation, on the log-loss by default.

    Parameters
    ----------
    Cs : int or list of numbers
        A count gives that many from 1e-4 to 1e4, and slides along if the best lies beyond an end.
        In a list, `np.inf` means no penalty.
    alphas : int, list of numbers or None
        Their inverses, in place of `Cs`.
    l1_ratios : list of numbers or None
        None means the L2 penalty alone.
    cv : int, splitter, iterable of splits, or None
        None means 5 stratified folds, or as many as the rarest class has rows.
    scoring : str, callable or None
        As in scikit-learn. None means the log-loss.
    refit : bool
        If False, the coefficients are the mean of each fold's best.
    use_legacy_attributes : bool or None
        Whether `C_`, `l1_ratio_`, `scores_` and `coefs_paths_` have scikit-learn's older shapes, by class.
        None means that they do, unless `alphas` is given.
    penalty, fit_intercept, class_weight, standardize, penalty_factor, bounds, unseen
        As for `LogisticRegression`.
    solver, tol, max_iter, n_jobs, random_state, verbose, dual, intercept_scaling
        Likewise. The first three apply to the final fit.

    Attributes
    ----------
    C_, alpha_, l1_ratio_
        The values chosen.
    Cs_, alphas_, l1_ratios_
        The values tried.
    scores_, coefs_paths_, n_iter_
        The score, the coefficients and the iterations in each fold at each of those, shaped as in scikit-learn.

    The other attributes are those of `LogisticRegression`.
    """

    C_: Any
    l1_ratio_: Any
    scores_: Any
    coefs_paths_: Any

    __metadata_request__fit: ClassVar = {"groups": metadata_routing.UNUSED}  # They are the splitter's to ask for.

    def __init__(
        self,
        *,
        Cs: Any = _COUNT,
        alphas: Any = None,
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
        unseen: str = "auto",
        n_jobs: int | None = None,
        refit: bool = True,
        random_state: Any = None,
        verbose: int = 0,
        dual: bool = False,
        intercept_scaling: float = 1.0,
        use_legacy_attributes: bool | None = None,
    ) -> None:
        self.Cs = Cs
        self.alphas = alphas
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
        self.unseen = unseen
        self.n_jobs = n_jobs
        self.refit = refit
        self.random_state = random_state
        self.verbose = verbose
        self.dual = dual
        self.intercept_scaling = intercept_scaling
        self.use_legacy_attributes = use_legacy_attributes

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, offset: Any = None, **params: Any
    ) -> Self:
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
        **params
            For the splitter and the scorer, with scikit-learn's metadata routing.

        Returns
        -------
        self
            The fitted estimator.
        """
        settings.check_settings(vars(self))
        solver = as_solver(self.solver)
        ratios = penalties.ratios_to_try(self.penalty, self.l1_ratios)
        for_splitter, for_scorer = self._routed("fit", sample_weight=sample_weight, groups=groups, extra=params)
        features = self._learn_features(X, every_level=True)
        classes, response, weightless = inputs.as_target(
            y, features.design.n_rows, sample_weight=sample_weight, offset=offset, class_weight=self.class_weight
        )
        dataset = features.dataset(classes, response, self.n_jobs)
        tried = [self._penalty(features, ratio) for ratio in ratios]
        rows = X if hasattr(X, "columns") else features.unchecked
        rows = rows.tocsr() if hasattr(rows, "tocsr") and rows.format != "csc" else rows
        splits = self._splits(rows, classes[response.y.astype(np.intp)], for_splitter)
        losses: Losses = held_out_losses
        test_weight = as_weights(for_scorer.get("sample_weight"), len(response.y))
        if self.scoring not in (None, "neg_log_loss"):
            if offset is not None:
                raise SettingError("With an offset, scoring must be the log-loss.")
            if len(test_weight):
                for_scorer["sample_weight"] = test_weight
            losses = Scoring(self, check_scoring(self, self.scoring), rows, classes, for_scorer).losses
            test_weight = ABSENT
        folds = partial(_folds, loss_of(dataset), splits, test_weight)
        with locating_bad_values(dataset):
            search = self._search(
                tried, partial(cross_validate, folds=folds, losses=losses, per_weight=False, keep_all=True)
            )
        ratio, best = search.best()
        start = None if solver.has_learning_rate else search.coef[:, ratio, best].mean(axis=0)
        method = penalties.as_method(tried[ratio], search.strengths[best])
        recipe = settings.as_recipe(dataset, method, Solving(solver, self._control(), start))
        self._store(estimate(dataset, recipe), classes, weightless)
        if not self.refit:
            fold, ratio, best = search.best_in_each_fold()
            self._set_matrix(search.coef[fold, ratio, best].mean(axis=0))
        self.l1_ratios_ = np.array(ratios)
        C = float(np.mean(_inverse(search.strengths[best])))
        self.alpha_ = float(np.mean(search.strengths[best]))
        self._publish(search, C=C, l1_ratio=float(np.mean(self.l1_ratios_[ratio])))
        return self

    def _routed(
        self, method: str, *, sample_weight: Any, groups: Any = None, extra: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments for the splitter, and those for the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if not get_config()["enable_metadata_routing"]:
            if extra:
                raise SettingError(
                    f"Passing {listed(extra)} to {method} is only supported if enable_metadata_routing=True."
                )
            return {"groups": groups}, weights
        routed = metadata_routing.process_routing(
            self, method, **weights, **extra, **({} if groups is None else {"groups": groups})
        )
        for_splitter = dict(routed["splitter"]["split"]) if method == "fit" else {}
        return for_splitter, weights if self.scoring is None else dict(routed["scorer"]["score"])

    def get_metadata_routing(self) -> Any:
        """Say which of the arguments of `fit` and `score` go to the splitter and to the scorer.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            The routes.
        """
        routes = metadata_routing.MethodMapping
        own = deepcopy(self._get_metadata_request())
        router = metadata_routing.MetadataRouter(owner=self)
        router.add(splitter=self.cv, method_mapping=routes().add(caller="fit", callee="split"))
        if self.scoring is not None:
            own.score.add_request(param="sample_weight", alias=metadata_routing.UNUSED)
            to_scorer = routes().add(caller="fit", callee="score").add(caller="score", callee="score")
            router.add(scorer=check_scoring(self, self.scoring), method_mapping=to_scorer)
        return router.add_self_request(own)

    def _splits(self, X: Any, y: Array, params: dict[str, Any]) -> list[tuple[Array, Array]]:
        cv = max(2, min(_FOLDS, np.unique_counts(y).counts.min())) if self.cv is None else self.cv
        return list(check_cv(cv, y, classifier=True).split(X, y, **params))

    def _search(self, tried: list[Penalty], validate: Callable[..., Validation]) -> _Search:
        first = self._strengths()
        found = [validate(penalty, first, extend=isinstance(self._asked(), Integral)) for penalty in tried]
        grid = np.unique(np.concatenate([each.grid for each in found]))[::-1]
        for k, penalty in enumerate(tried):
            if len(found[k].grid) < len(grid):  # Another ratio extended the grid.
                found[k] = validate(penalty, grid, extend=False)
        if not all(each.converged for each in found):
            warnings.warn(SharedConvergenceWarning(UNCONVERGED), stacklevel=3)
        scores = -np.stack([each.losses for each in found], axis=1)
        coef = np.stack([each.coef for each in found], axis=1)
        search = _Search(grid, scores, coef, np.stack([each.iterations for each in found], axis=1))
        return search.slid(int((grid > first[0]).sum()), len(first))

    def _publish(self, search: _Search, *, C: float, l1_ratio: float) -> None:
        """scikit-learn puts the intercept last, and in its older shapes the ratio after C."""
        is_own_grid = isinstance(self._asked(), Integral)
        order = slice(None) if is_own_grid else np.searchsorted(-search.strengths, -self._asked())
        self.alphas_ = search.strengths[order]
        self.Cs_ = _inverse(search.strengths[order])
        scores = search.scores[:, :, order]
        iterations = search.iterations[:, :, order]
        coef = search.coef[:, :, order]
        coef = np.roll(coef, -1, axis=-1) if self.fit_intercept else coef[..., 1:]
        if not (self.alphas is None if self.use_legacy_attributes is None else self.use_legacy_attributes):
            self.C_ = C
            self.l1_ratio_ = l1_ratio
            self.scores_ = scores
            self.coefs_paths_ = coef
            self.n_iter_ = iterations
            return
        scores, coef, iterations = (
            each[:, 0] if self.l1_ratios is None else each.swapaxes(1, 2) for each in (scores, coef, iterations)
        )
        self.n_iter_ = iterations[None]
        labels = self.classes_[-len(self.coef_) :].tolist()
        self.C_ = np.full(len(labels), C)
        self.l1_ratio_ = np.full(len(labels), l1_ratio)
        self.scores_ = dict.fromkeys(labels, scores)
        self.coefs_paths_ = {label: coef[..., k, :] for k, label in enumerate(labels)}

    def _asked(self) -> Any:
        """A count, or strengths in the order given."""
        if self.alphas is not None and not (isinstance(self.Cs, Integral) and self.Cs == _COUNT):
            raise SettingError("Give either alphas or their inverses Cs, but not both.")
        name, given = ("Cs", self.Cs) if self.alphas is None else ("alphas", self.alphas)
        if isinstance(given, Integral):
            require_count(name, given)
            return given
        if self.alphas is None:
            return 1 / settings.positive_numbers(name, given, finite=False)
        strengths = as_numbers(name, given)
        is_list = strengths.ndim == 1 and len(strengths) > 0
        require(is_list and bool(((strengths >= 0) & (strengths < np.inf)).all()), name, "finite, 0 or more", given)
        return strengths

    def _strengths(self) -> Array:
        if isinstance(asked := self._asked(), Integral):
            return 1 / np.logspace(-_DECADES, _DECADES, int(asked))
        return np.unique(asked)[::-1]

    def score(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> float:
        """Score predictions by `scoring` if that was given, and otherwise by their accuracy.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            With the columns of the fit.
        y : array of shape (n_rows,)
            The true classes.
        sample_weight : array of shape (n_rows,), optional
            What each row counts for.
        **params
            For the scorer, with scikit-learn's metadata routing.

        Returns
        -------
        float
            Higher is better.
        """
        _, for_scorer = self._routed("score", sample_weight=sample_weight, extra=params)
        if self.scoring is None:
            return super().score(X, y, sample_weight)
        if is_dask(X):
            raise SettingError("With scoring, X cannot be a Dask collection. Compute it and y together.")
        return float(check_scoring(self, self.scoring)(self, X, y, **for_scorer))


def _inverse(strengths: Array) -> Array:
    with np.errstate(divide="ignore"):
        return 1 / strengths


def _folds(loss: Objective, splits: list[tuple[Array, Array]], sample_weight: Array) -> Iterator[Fold]:
    """Class weights shape the fit, and not its judgement."""
    fit_weight = loss.source.whole().response.weights()
    test_weight = sample_weight if len(sample_weight) else 1.0
    every_row = np.arange(len(fit_weight))

    def times_chosen(rows: Array) -> Array:
        return np.bincount(every_row[rows], minlength=len(every_row))

    weights = ((times_chosen(train) * fit_weight, times_chosen(test) * test_weight) for train, test in splits)
    return from_weights(loss, weights)
