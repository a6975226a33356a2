"""`LogisticRegression`: a door onto the same pipeline as `logitkit.fit`."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils.metaestimators import available_if

from logitkit._support.arrays import Array
from logitkit.data.arrays import factors, pairing, partitioned
from logitkit.data.arrays.features import Features
from logitkit.data.arrays.labels import encode_batch
from logitkit.data.arrays.weights import weighted_response
from logitkit.data.dataset import Dataset
from logitkit.estimators import inputs, penalties, settings
from logitkit.estimators.base import LinearClassifier
from logitkit.estimators.callbacks import Tasks
from logitkit.fitting.methods.base import Method, Solving
from logitkit.fitting.methods.online import Online
from logitkit.fitting.pipeline import estimate
from logitkit.fitting.result import Result
from logitkit.matrix.sources.cluster import is_dask
from logitkit.solvers import Control, Solver
from logitkit.solvers.names import as_solver


class LogisticRegression(CallbackSupportMixin, LinearClassifier):
    """Logistic regression with scikit-learn's objective and interface, solved to the optimum.

    Minimises `sum(weight * log-loss) + (l1_ratio * |coef|₁ + (1 - l1_ratio) * |coef|² / 2) / C`.
    The intercept is never penalised. X may be a frame with text or categorical columns.

    Parameters
    ----------
    penalty : {"auto", "l2", "l1", "elasticnet", None}
        scikit-learn's older spelling. "auto" leaves the choice to `C` and `l1_ratio`.
    C : float
        The inverse of the penalty's strength; `np.inf` for none.
    alpha : float or None
        The strength itself, in place of `C`; 0 for none.
    l1_ratio : float
        The L1 share of the penalty, from 0 to 1.
    tol : float
        The fit ends when the gap to the optimum is below `tol²` of the objective, whatever the units.
    fit_intercept : bool
        Whether there is an intercept.
    class_weight : dict, "balanced" or None
        Multiplies the sample weights.
    solver : str or an object from `logitkit.solvers`
        "auto" picks by the shape of X.
    max_iter : int or None
        None leaves the limit to the solver.
    standardize : bool
        Penalise the coefficients as if each column had unit variance. `coef_` stays in the columns' own units.
    penalty_factor : array, dict or Series by column, or None
        Multiplies each column's penalty; 0 keeps a column in.
    bounds : (lower, upper), dict or Series of such pairs by column, or None
        On the coefficients. Each is a number, None, or one for each column.
    unseen : {"auto", "error", "reference"}
        What becomes of a level that the fit did not see. With "reference" it adds nothing to the log-odds.
        "auto" means that under a penalty, and otherwise an error.
    warm_start : bool
        Start from the previous fit's coefficients.
    n_jobs : int or None
        Threads. None uses the CPUs that the process may use.
    random_state : int, NumPy generator or None
        Seeds the stochastic solvers. None means 0.
    verbose, dual, intercept_scaling
        Accepted for scikit-learn's sake. They have no effect.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
        As in scikit-learn.
    converged_ : bool
        Whether a finite optimum was reached.
    separated_, aliased_ : arrays of column indices
        Without a penalty: the columns that have no finite estimate, and those that depend on one another.
    history_ : History
        The loss, gradient norm, time and coefficients at each iteration.
    model_ : Model
        The fit as a statistical model, with standard errors if it has no penalty.
    """

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float = 1.0,
        alpha: float | None = None,
        l1_ratio: float | None = penalties.UNSET_RATIO,
        tol: float = 1e-5,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        solver: str | Solver = "auto",
        max_iter: int | None = None,
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
        unseen: str = "auto",
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        dual: bool = False,
        intercept_scaling: float = 1,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.max_iter = max_iter
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.unseen = unseen
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.dual = dual
        self.intercept_scaling = intercept_scaling

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            A frame may have text or categorical columns.
        y : array of shape (n_rows,)
            The classes.
        sample_weight : array of shape (n_rows,), optional
            Multiplies each row's loss. For `model_`, whole numbers are repeats, and others are sampling weights.
        offset : array of shape (n_rows,), optional
            Added to each row's log-odds, for two classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        settings.check_settings(vars(self))
        strength, l1_ratio = penalties.strength_and_ratio(self.penalty, self.C, self.alpha, self.l1_ratio)

        def fitted(features: Features, dataset: Dataset, classes: Array) -> Result:
            run = partial(self._estimate, dataset, penalties.as_method(self._penalty(features, l1_ratio), strength))
            if not hasattr(self, "_skl_callbacks"):
                return run(self._control())
            metadata = None if sample_weight is None else {"sample_weight": sample_weight}
            return self._with_callbacks(run, classes, X=X, y=y, metadata=metadata)

        if type(X) is not np.ndarray and is_dask(X):
            chunks = pairing.chunks(X, y, sample_weight, offset)
            features = self._learn_features(partitioned.example_row(X), every_level=True)
            with partitioned.dataset_on_workers(
                features.schema,
                chunks,
                self.class_weight,
                has_weights=sample_weight is not None,
                has_offset=offset is not None,
            ) as (classes, dataset):
                return self._store(fitted(features, dataset, classes), classes)
        features = self._learn_features(X, every_level=strength > 0)
        classes, response, weightless = inputs.as_target(
            y, features.design.n_rows, sample_weight=sample_weight, offset=offset, class_weight=self.class_weight
        )
        dataset = features.dataset(classes, response, self.n_jobs)
        return self._store(fitted(features, dataset, classes), classes, weightless)

    @with_callbacks
    def _with_callbacks(self, run: Callable[[Control], Result], classes: Array, **data: Any) -> Result:
        return Tasks(self, classes, **data).around(run, self._control())

    def _learns_online(self) -> bool:
        return not (self.l1_ratio or self.penalty == "l1" or self.standardize or self.bounds is not None)

    @available_if(_learns_online)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Learn from one more batch of rows.

        A solver object with a learning rate takes one epoch. With any other solver the result is close to
        that of `fit` on all the batches so far. L1, bounds and `standardize` need all the rows, so they rule it out.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            A frame may have text or categorical columns.
        y : array of shape (n_rows,)
            The classes.
        classes : list, optional
            Every class, if the first batch may lack one.
        sample_weight : array of shape (n_rows,), optional
            Multiplies each row's loss.
        offset : array of shape (n_rows,), optional
            Added to each row's log-odds, for two classes.

        Returns
        -------
        self
            The fitted estimator.
        """
        settings.check_settings(vars(self))
        strength, _ = penalties.strength_and_ratio(self.penalty, self.C, self.alpha, self.l1_ratio)
        known = getattr(self, "classes_", None)
        features, places = self._next_batch(X)
        classes, codes = encode_batch(inputs.as_labels(y, features.design.n_rows), classes, known)
        response = weighted_response(
            codes, classes, sample_weight=sample_weight, class_weight=self.class_weight, offset=offset, whole=False
        )
        batch = features.dataset(classes, response, self.n_jobs)
        solving = Solving(as_solver(self.solver), self._control(), start=self._start(batch, places), previous=self._fit)
        method = Online(self._penalty(features, 0.0), strength, places)
        self._store(estimate(batch, settings.as_recipe(batch, method, solving)), classes)
        self._factor_schema = self._factor_schema and features.schema
        self.converged_ = False  # There is no one optimum to have reached.
        return self

    def _next_batch(self, X: Any) -> tuple[Features, Array | None]:
        """And if it has new levels, where the earlier columns now lie."""
        if not hasattr(self, "classes_"):
            # Factors stay as codes however few the rows, since dummies would be centred and codes are not.
            return self._learn_features(X, every_level=True, coded=True), None
        if self._factor_schema is None:
            return self._features(X), None
        schema, design = factors.extend(X, self._factor_schema)
        places = None if schema is self._factor_schema else factors.places_in(schema, self._factor_schema)
        return Features(schema, design, columns=self._columns), places

    def _estimate(self, dataset: Dataset, method: Method, control: Control) -> Result:
        solving = Solving(as_solver(self.solver), control, self._start(dataset) if self.warm_start else None)
        return estimate(dataset, settings.as_recipe(dataset, method, solving))

    def _start(self, dataset: Dataset, places: Array | None = None) -> Array | None:
        """The present coefficients, at `places` or else if they have the shape that this data needs."""
        if not hasattr(self, "coef_"):
            return None
        start = self._matrix()
        shape = dataset.family.with_every_class().outputs, dataset.schema.width
        if places is not None:
            start = np.zeros(shape)
            start[:, places] = self._matrix()
        start[:, 0] *= self.fit_intercept
        return start if start.shape == shape else None
