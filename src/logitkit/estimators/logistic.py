"""`LogisticRegression`: checks its input, calls the engine, and stores the result."""

from contextlib import ExitStack
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from logitkit._support.arrays import Array
from logitkit.estimators import inputs, partitioned, settings
from logitkit.estimators.base import LinearClassifier
from logitkit.estimators.problem import Features, family_for
from logitkit.fitting import online, penalty
from logitkit.matrix import Response
from logitkit.matrix.sources.cluster import is_dask
from logitkit.solvers import Control, Solver
from logitkit.solvers.names import as_solver
from logitkit.solvers.objective import Objective, build_objective
from logitkit.solvers.rules import Rule


class LogisticRegression(LinearClassifier):
    """Logistic regression with scikit-learn's objective and interface, solved to the optimum.

    Minimises `sum(weight * log-loss) + (l1_ratio * |coef|₁ + (1 - l1_ratio) * |coef|² / 2) / C`.
    The intercept is never penalised. X may be a frame with text or categorical columns.

    Parameters
    ----------
    penalty : {"auto", "l2", "l1", "elasticnet", None}
        scikit-learn's older spelling. "auto" leaves the choice to `C` and `l1_ratio`.
    C : float
        The inverse of the penalty's strength; `np.inf` for none.
    l1_ratio : float
        The L1 share of the penalty, from 0 to 1.
    tol : float
        The fit ends when the gap to the optimum is below `tol²` of the objective, whatever the units.
    fit_intercept : bool
    class_weight : dict, "balanced" or None
        Multiplies the sample weights.
    solver : str or an object from `logitkit.solvers`
        "auto" picks by the shape of X.
    max_iter : int or None
        None leaves the limit to the solver.
    standardize : bool
        Penalise the coefficients as if each column had unit variance. `coef_` stays in the columns' own units.
    penalty_factor : array or None
        Multiplies each column's penalty; 0 keeps a column in.
    bounds : (lower, upper) or None
        On the coefficients. Each is a number, None, or one for each column.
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

    _memory: online.Memory | None = None  # Of earlier batches.
    _batches = 0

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
        standardize: bool = False,
        penalty_factor: Any = None,
        bounds: Any = None,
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
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.bounds = bounds
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.dual = dual
        self.intercept_scaling = intercept_scaling

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit to `X` and `y`. `offset` is added to each row's log-odds."""
        settings.check_settings(self)
        solver = as_solver(self.solver)
        strength, l1_ratio = settings.elastic_net(self)
        with ExitStack() as stack:
            if type(X) is not np.ndarray and is_dask(X):
                features, classes, objective = self._on_workers(stack, X, y, sample_weight, offset)
            else:
                features = self._learn_features(X, strength > 0)
                classes, response = inputs.as_response(
                    y, features.design.n_rows, sample_weight, self.class_weight, offset
                )
                objective = features.objective(response, len(classes), self.fit_intercept, self.n_jobs)
                stack.enter_context(features.blamed())
            shape = features.penalty(l1_ratio, self.standardize, self.penalty_factor, self.bounds)
            start = self._start(len(classes), objective.width) if self.warm_start else None
            fit = penalty.fit(objective, shape, strength, solver, self._control(), start)
        self._memory = None
        self._batches = 0
        self._had_offset = offset is not None
        return self._store(fit, classes, "ml" if fit.penalty is None else settings.method(l1_ratio))

    @available_if(
        lambda self: not (self.l1_ratio or self.penalty == "l1" or self.standardize or self.bounds is not None)
    )
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """Learn from one more batch of rows. `classes` lists every class, if the first batch may lack one.

        A solver object with a learning rate takes one epoch. With any other solver the result is close to
        that of `fit` on all the batches so far. L1, bounds and `standardize` need all the rows, so they rule it out.
        """
        settings.check_settings(self)
        first = not hasattr(self, "classes_")
        solver = as_solver(self.solver)
        strength, _ = settings.elastic_net(self)
        features = self._learn_features(X, True) if first else self._features(X)
        labels = inputs.as_labels(y, features.design.n_rows)
        classes, codes = inputs.encode_batch(labels, classes, None if first else self.classes_)
        weight = inputs.row_weights(sample_weight, self.class_weight, classes, codes, whole=False)
        response = Response(codes, weight, inputs.as_row_values("offset", offset, len(codes)))
        batch = features.objective(response, len(classes), self.fit_intercept, self.n_jobs)
        batch = features.penalty(0.0, False, self.penalty_factor, None).on(batch).smooth(strength)
        control = self._control()._replace(epoch=self._batches)
        start = self._start(len(classes), batch.width)
        with features.blamed():
            if isinstance(solver, Rule) and solver.has_learning_rate:
                fit = online.follow_rule(batch, solver, control, start)
                self._memory = None
            else:
                memory = self._memory or online.Memory.before(batch, None if first else (self._fit, start))
                fit, self._memory = memory.learn(batch, control)
        self._batches = self._batches + 1
        self._had_offset = offset is not None
        self._store(fit if first else fit._replace(history=fit.history.continuing(self.history_)), classes, "online")
        self.converged_ = False  # There is no one optimum to have reached.
        return self

    def _on_workers(
        self, stack: ExitStack, X: Any, y: Any, weight: Any, offset: Any
    ) -> tuple[Features, Array, Objective]:
        matrix = partitioned.by_rows(X)
        features = self._learn_features(
            X._meta_nonempty if hasattr(X, "columns") else np.zeros((1, matrix.shape[1])), True
        )
        spread = partitioned.spread_out(matrix, y, weight, offset, self.class_weight, self.fit_intercept)
        classes, source = stack.enter_context(spread)
        family = family_for(len(classes), offset is not None)
        return features, classes, build_objective(source, family, intercept=self.fit_intercept)

    def _control(self) -> Control:
        return Control(self.tol, self.max_iter, seed=settings.seed(self.random_state))

    def _start(self, classes: int, width: int) -> Array | None:
        if not hasattr(self, "coef_") or self.coef_.shape != (classes if classes > 2 else 1, width - 1):
            return None
        start = self._matrix()
        start[:, 0] *= self.fit_intercept
        return start
