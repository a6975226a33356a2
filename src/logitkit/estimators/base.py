"""What the estimators share: fitted attributes and predictions."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import validate_data

from logitkit._support.arrays import Array
from logitkit.data.formula.schema import Schema
from logitkit.errors import ConvergenceWarning, SettingError
from logitkit.estimators import frames, inputs, partitioned
from logitkit.estimators.problem import Features
from logitkit.families import prediction
from logitkit.fitting import engine
from logitkit.fitting.diagnosis.notes import has_notes, notes
from logitkit.matrix.sources.cluster import is_dask
from logitkit.matrix.storage import as_design
from logitkit.solvers import History
from logitkit.solvers.base import NotFiniteError

if TYPE_CHECKING:
    from logitkit.model import Model

_REMEDY = "A penalty on those columns, from a finite C, gives finite estimates."


class SharedConvergenceWarning(ConvergenceWarning, exceptions.ConvergenceWarning):
    """Matched by filters for either library's warning."""


def _by_chunk(method: Callable[..., Array]) -> Callable[..., Any]:
    """Predictions for a Dask array are a lazy Dask array."""

    @wraps(method)
    def predict(self: Any, X: Any, offset: Any = None) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return method(self, X, offset)
        if offset is not None:
            raise SettingError("With a Dask X, add the offset to decision_function(X).")
        example = method(self, X._meta_nonempty if hasattr(X, "columns") else np.zeros((1, X.shape[-1])))
        X = partitioned.by_rows(X)
        plain = copy(self)
        plain._columns = None
        shape = {"drop_axis": 1} if example.ndim == 1 else {"chunks": (X.chunks[0], example.shape[1:])}
        return X.map_blocks(
            lambda part: method(plain, part) if part.shape[0] else example[:0], meta=example[:0], **shape
        )

    return predict


class LinearClassifier(ClassifierMixin, BaseEstimator):
    _columns: list[Any] | None = None
    _schema: Schema | None = None  # If X was a frame with factors.
    _had_offset = False
    n_jobs: int | None
    fit_intercept: bool
    history_: History
    coef_: Any

    def _learn_features(self, X: Any, every_level: bool) -> Features:
        self._schema = None
        if type(X) is not np.ndarray and frames.has_factors(X):
            validate_data(self, X, skip_check_array=True)
            self._columns = inputs.column_names(X)
            self._schema, design = frames.learn(X, self.fit_intercept, every_level)
            return Features(X, design, self._schema, self._columns)
        X = inputs.as_matrix(self, X, fitting=True)
        return Features(X, as_design(X, centred=self.fit_intercept), None, self._columns)

    def _features(self, X: Any) -> Features:
        if self._schema is not None:
            return Features(X, frames.encode(X, self._schema), self._schema, self._columns)
        X = inputs.as_matrix(self, X, fitting=False)
        return Features(X, as_design(X, centred=False), None, self._columns)

    def _store(self, fit: engine.Fit, classes: Array, method: str) -> Self:
        self._fit = fit._replace(optimum=None)
        self._method = method
        self.classes_ = classes
        matrix = fit.family.centred(fit.coef)
        self.intercept_ = matrix[:, 0].copy()
        self.coef_ = matrix[:, 1:].copy()
        self.n_iter_ = np.array([fit.iterations], np.int32)
        self.converged_ = fit.converged
        self.history_ = fit.history
        self.aliased_ = self.separated_ = np.empty(0, np.intp)
        if has_notes(fit):
            self.aliased_ = fit.aliased[fit.aliased > 0] - 1
            if fit.separation is not None:
                self.separated_ = np.flatnonzero(
                    fit.separation.signs.reshape(fit.family.outputs, -1)[:, 1:].any(axis=0)
                )
            for note in self._notes():
                warnings.warn(
                    SharedConvergenceWarning(note) if type(note) is ConvergenceWarning else note, stacklevel=3
                )
        return self

    def _notes(self) -> list[Any]:
        names = ["the intercept", *self._column_names("column {}", 0)]
        return notes(self._fit, names, names * self._fit.family.outputs, _REMEDY)

    def _column_names(self, pattern: str, first: int) -> list[str]:
        if self._schema is not None:
            return self._schema.names[1:]
        if self._columns is not None:
            return list(map(str, self._columns))
        return [pattern.format(j + first) for j in range(self.n_features_in_)]

    @property
    def model_(self) -> "Model":
        from logitkit.data.outcome import Outcome
        from logitkit.fitting.estimation import Estimates
        from logitkit.model.core import Provenance
        from logitkit.model.model import Model

        self._require_fit()
        schema = self._schema or Schema.of_numbers(self._column_names("x{}", 1), self._fit.has_intercept)
        fit = self._fit.against_first_class()
        estimates = Estimates.of(fit._replace(coef=fit.family.vector(self._matrix())), self._method, self._notes())
        outcome = Outcome("y", ("column", "y"), self.classes_.tolist(), offset="offset" if self._had_offset else None)
        model = Model(schema, outcome, fit.family, estimates, Provenance())
        model.history = self.history_
        return model

    def _require_fit(self) -> None:
        if not hasattr(self, "coef_"):
            raise exceptions.NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _matrix(self) -> Array:
        """From the public attributes, which users sometimes set or prune by hand."""
        coef: Any = self.coef_
        if type(coef) is not np.ndarray:
            coef = coef.toarray() if sparse.issparse(coef) else np.atleast_2d(coef)
        matrix = np.empty((len(coef), coef.shape[1] + 1))
        matrix[:, 0] = self.intercept_
        matrix[:, 1:] = coef
        return matrix

    def _predict(self, compute: Any, X: Any, offset: Any) -> Array:
        self._require_fit()
        matrix = self._matrix()
        features = self._features(X)
        if offset is not None and len(matrix) > 1:
            raise SettingError("offset needs two classes.")
        shift = inputs.as_row_values("offset", offset, features.design.n_rows)
        result, finite = compute(features.design, matrix, shift, self.n_jobs)
        if not finite:
            with features.blamed():
                raise NotFiniteError
        return result

    @_by_chunk
    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """Each row's log-odds of `classes_[1]`, or with more classes its score for each."""
        return self._predict(prediction.log_odds, X, offset)

    @_by_chunk
    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """Each row's probability of each class, in the order of `classes_`."""
        return self._predict(prediction.probabilities, X, offset)

    @_by_chunk
    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        """The logarithm of `predict_proba`, finite even where that rounds to zero."""
        z = self.decision_function(X, offset)
        return log_softmax(z, axis=1) if z.ndim == 2 else -np.logaddexp(0.0, np.multiply.outer(z, [1.0, -1.0]))

    @_by_chunk
    def predict(self, X: Any, offset: Any = None) -> Array:
        """Each row's most probable class."""
        z = self.decision_function(X, offset)
        return np.asarray(self.classes_).take(z.argmax(axis=1) if z.ndim == 2 else (z > 0).view(np.uint8))

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix."""
        self._require_fit()
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array."""
        self._require_fit()
        self.coef_ = self._matrix()[:, 1:].copy()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
