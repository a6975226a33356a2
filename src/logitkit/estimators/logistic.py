"""`LogisticRegression`: checks its input, calls the engine, and stores the result."""

import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin

from logitkit import engine, online, prediction
from logitkit.arrays import Array
from logitkit.design import Response, as_design
from logitkit.errors import ConvergenceWarning
from logitkit.estimators import inputs, settings
from logitkit.objective import Objective
from logitkit.reporting.notes import has_notes, notes
from logitkit.solvers import Control, History, Solver
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.names import as_solver
from logitkit.solvers.rules import Rule
from logitkit.sources import Block, InMemory

if TYPE_CHECKING:
    from logitkit.model import Model

_REMEDY = "A finite C gives finite estimates."


class _ConvergenceWarning(ConvergenceWarning, exceptions.ConvergenceWarning):
    """Matched by filters for either library's warning."""


class LogisticRegression(ClassifierMixin, BaseEstimator):
    """Logistic regression with scikit-learn's objective and interface, solved to the optimum.

    Minimises `sum(weight * log-loss) + ||coef||² / (2 C)`. The intercept is never penalised.

    Parameters
    ----------
    penalty : {"auto", "l2", None}
        scikit-learn's older spelling. "auto" leaves the choice to `C` and `l1_ratio`.
    C : float
        The inverse of the penalty's strength; `np.inf` for none.
    l1_ratio : float
        The L1 share of the penalty, which must be 0.
    tol : float
        The fit ends when the gap to the optimum is below `tol²` of the objective, whatever the units.
    fit_intercept : bool
    class_weight : dict, "balanced" or None
        Multiplies the sample weights.
    solver : str or an object from `logitkit.solvers`
        "auto" picks by the shape of X.
    max_iter : int or None
        None leaves the limit to the solver.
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

    _columns: list[Any] | None = None
    _memory: online.Memory | None = None  # Of earlier batches.
    _batches = 0
    history_: History

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        tol: float = 1e-5,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        solver: str | Solver = "auto",
        max_iter: int | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        dual: bool = False,
        intercept_scaling: float = 1,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.dual = dual
        self.intercept_scaling = intercept_scaling

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit to `X` and `y`. `offset` is added to each row's log-odds."""
        settings.check_settings(self)
        X = inputs.as_matrix(self, X, fitting=True)
        classes, codes = inputs.encode_labels(inputs.as_labels(y, X.shape[0]))
        weight = inputs.row_weights(sample_weight, self.class_weight, classes, codes)
        objective = self._objective(X, Response(codes, weight, inputs.as_row_values("offset", offset, len(codes))))
        start = self._start() if self.warm_start else None
        try:
            fit = engine.fit(objective, as_solver(self.solver), self._control(), start)
        except NotFiniteError:
            raise inputs.locate_bad_value(X, self._columns) from None
        self._memory, self._batches = None, 0
        return self._store(fit, classes)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Learn from one more batch of rows. `classes` lists every class, if the first batch may lack one.

        A solver object with a learning rate takes one epoch. With any other solver the result is close to
        that of `fit` on all the batches so far.
        """
        settings.check_settings(self)
        first, solver = not hasattr(self, "classes_"), as_solver(self.solver)
        X = inputs.as_matrix(self, X, fitting=first)
        classes, codes = inputs.encode_batch(inputs.as_labels(y, X.shape[0]), classes, None if first else self.classes_)
        weight = inputs.row_weights(sample_weight, self.class_weight, classes, codes, whole=False)
        batch = self._objective(X, Response(codes, weight, inputs.as_row_values("offset", offset, len(codes))))
        control, start = self._control()._replace(epoch=self._batches), self._start()
        try:
            if isinstance(solver, Rule) and solver.literal:
                fit, self._memory = online.follow_rule(batch, solver, control, start), None
            else:
                memory = self._memory or online.Memory.before(batch, None if first else (self._fit, start))
                fit, self._memory = memory.learn(batch, control)
        except NotFiniteError:
            raise inputs.locate_bad_value(X, self._columns) from None
        self._batches += 1
        self._store(fit if first else fit._replace(history=fit.history.continuing(self.history_)), classes)
        self.converged_ = False  # There is no one optimum to have reached.
        return self

    def _objective(self, X: Any, response: Response) -> Objective:
        design, l2 = as_design(X, centred=self.fit_intercept), settings.l2_strength(self)
        return engine.build_objective(
            InMemory.split(Block(design, response), self.n_jobs), l2=l2, intercept=self.fit_intercept
        )

    def _control(self) -> Control:
        return Control(self.tol, self.max_iter, seed=settings.seed(self.random_state))

    def _start(self) -> Array | None:
        if not hasattr(self, "coef_") or self.coef_.shape[1] != self.n_features_in_:
            return None
        start = self._coefficients()
        start[0] *= self.fit_intercept
        return start

    def _store(self, fit: engine.Fit, classes: Array) -> Self:
        self._fit, self.classes_ = fit._replace(peak=None), classes
        self.intercept_, self.coef_ = fit.coef[:1].copy(), fit.coef[None, 1:].copy()
        self.n_iter_ = np.array([fit.iterations], np.int32)
        self.converged_, self.history_ = fit.converged, fit.history
        self.aliased_ = fit.aliased[fit.aliased > 0] - 1 if len(fit.aliased) else np.empty(0, np.intp)
        self.separated_ = np.empty(0, np.intp) if fit.separation is None else fit.separation.signs[1:].nonzero()[0]

        if has_notes(fit):
            for note in notes(fit, ["the intercept", *self._column_names("column {}", 0)], _REMEDY):
                warnings.warn(_ConvergenceWarning(note) if type(note) is ConvergenceWarning else note, stacklevel=3)
        return self

    def _column_names(self, pattern: str, first: int) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [pattern.format(j + first) for j in range(self.n_features_in_)]

    @property
    def model_(self) -> "Model":
        from logitkit.model import Model

        self._require_fit()
        return Model(self._fit, self._column_names("x{}", 1), "y", self.classes_.tolist())

    def _require_fit(self) -> None:
        if not hasattr(self, "coef_"):
            raise exceptions.NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _coefficients(self) -> Array:
        """From the public attributes, which users sometimes set or prune by hand."""
        coef: Any = self.coef_
        if type(coef) is not np.ndarray and sparse.issparse(coef):
            coef = coef.toarray()
        return np.concatenate((self.intercept_, coef), axis=None, dtype=np.float64)

    def _predict(self, compute: Any, X: Any, offset: Any) -> Array:
        self._require_fit()
        coef = self._coefficients()
        X = inputs.as_matrix(self, X, fitting=False)
        shift = inputs.as_row_values("offset", offset, X.shape[0])
        result, finite = compute(as_design(X, centred=False), coef, shift, self.n_jobs)
        if not finite:
            raise inputs.locate_bad_value(X, self._columns)
        return result

    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """Each row's log-odds of `classes_[1]`."""
        return self._predict(prediction.log_odds, X, offset)

    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """Each row's probability of each class, in the order of `classes_`."""
        return self._predict(prediction.probabilities, X, offset)

    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        """The logarithm of `predict_proba`, finite even where that rounds to zero."""
        return -np.logaddexp(0.0, np.multiply.outer(self.decision_function(X, offset), [1.0, -1.0]))

    def predict(self, X: Any, offset: Any = None) -> Array:
        """Each row's more probable class."""
        later = self.decision_function(X, offset) > 0
        return np.asarray(self.classes_).take(later.view(np.uint8))

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix."""
        self._require_fit()
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array."""
        self._require_fit()
        self.coef_ = self._coefficients()[None, 1:]
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        return tags
