"""What the estimators share: fitted attributes and predictions."""

import warnings
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from scipy.special import log_softmax
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import validate_data

from logitkit._support.arrays import Array
from logitkit._support.plain import from_plain, to_plain
from logitkit._support.wording import listed
from logitkit.data.arrays import factors
from logitkit.data.arrays.features import Features
from logitkit.data.arrays.weights import as_offsets
from logitkit.data.formula.schema import Schema, WideSchema
from logitkit.errors import ConvergenceWarning, DataError, SettingError
from logitkit.estimators import chunked, inputs, penalties, settings
from logitkit.families import prediction
from logitkit.fitting.diagnosis.estimability import Undetermined
from logitkit.fitting.engine import Fit
from logitkit.fitting.penalty import Penalty
from logitkit.fitting.result import Result
from logitkit.matrix.matrices import dense
from logitkit.matrix.sources.cluster import is_dask
from logitkit.matrix.storage.foreign import is_foreign
from logitkit.solvers import Control, History
from logitkit.solvers.base import NotFiniteError

if TYPE_CHECKING:
    from logitkit.model.model import Model

_WIDE = 100_000  # Columns, beyond which it matters that most have no entry or no coefficient.


class SharedConvergenceWarning(ConvergenceWarning, exceptions.ConvergenceWarning):
    """Matched by filters for either library's warning."""


class LinearClassifier(ClassifierMixin, BaseEstimator):
    # Settings.
    fit_intercept: bool
    standardize: bool
    penalty_factor: Any
    bounds: Any
    tol: float
    max_iter: int | None
    random_state: Any
    n_jobs: int | None
    unseen: str

    alias = "SklearnLinearClassifier"  # By which skl2onnx finds the options that it may be given.

    # What a fit leaves.
    coef_: Any
    history_: History
    _columns: list[Any] | None = None  # If X was a frame.
    _factor_schema: Schema | None = None  # If it had text or categorical columns.
    _fit: Fit | None = None
    _weightless: Sequence[Any] = ()  # Classes.
    _result: Result

    def _learn_features(self, X: Any, *, every_level: bool, coded: bool = False) -> Features:
        features = inputs.learn_features(
            X, intercept=self.fit_intercept, every_level=every_level, coded=coded, estimator=self
        )
        if is_foreign(X) or (inputs.is_plain_matrix(X) and not hasattr(self, "feature_names_in_")):
            self.n_features_in_ = X.shape[1]
        else:
            validate_data(self, X, skip_check_array=True)
        self._columns = features.columns
        self._factor_schema = features.schema if features.unchecked is None else None
        return features

    def _features(self, X: Any) -> Features:
        """Of new rows, whose columns must be those of the fit."""
        if (schema := self._factor_schema) is not None:
            settings.check_settings({"unseen": self.unseen})
            allows_unseen = schema.every_level if self.unseen == "auto" else self.unseen == "reference"
            return Features(schema, factors.encode(X, schema, allows_unseen=allows_unseen))
        if inputs.is_plain_matrix(X) and self._columns is None and X.shape[1] == getattr(self, "n_features_in_", 0):
            return Features.of_matrix(X, None, intercept=self.fit_intercept, centred=False)
        matrix = inputs.as_matrix(X, self)
        if not is_foreign(X):
            validate_data(self, X, reset=False, skip_check_array=True)
        columns = inputs.column_names(X)
        # scikit-learn compares names only when they are all strings.
        if columns is not None and self._columns is not None and columns != self._columns:
            raise DataError(f"X has the columns {listed(columns)}, but the fit had {listed(self._columns)}.")
        return Features.of_matrix(matrix, self._columns, intercept=self.fit_intercept, centred=False)

    def _penalty(self, features: Features, l1_ratio: float) -> Penalty:
        return penalties.as_penalty(
            features,
            l1_ratio=l1_ratio,
            standardize=self.standardize,
            penalty_factor=self.penalty_factor,
            bounds=self.bounds,
        )

    def _control(self) -> Control:
        return Control(tol=self.tol, max_iter=self.max_iter, seed=settings.seed(self.random_state))

    def _store(self, result: Result, classes: Array, weightless: Sequence[Any] = ()) -> Self:
        assert result.training is not None
        fit = result.training.fit
        self._fit = fit._replace(optimum=None)
        self._result = result.changed(training=None)
        self._set_matrix(fit.family.centred(fit.coef))
        self.classes_ = classes
        self.n_iter_ = np.array([fit.iterations], np.int32)
        self._weightless = weightless
        self.converged_ = fit.converged and not weightless
        self.history_ = fit.history
        self.aliased_ = self.separated_ = np.empty(0, np.intp)
        if len(fit.aliased):
            self.aliased_ = fit.aliased[fit.aliased > 0] - 1
        if fit.separation is not None:
            self.separated_ = np.flatnonzero(fit.family.runs(fit.separation.signs)[:, 1:].any(axis=0))
        for warning in result.warnings:
            shared = SharedConvergenceWarning(*warning.args) if isinstance(warning, ConvergenceWarning) else warning
            warnings.warn(shared, stacklevel=3)
        return self

    @property
    def model_(self) -> Model:
        """The fit as a statistical model without rows, with standard errors if it has no penalty."""
        from logitkit.model.model import Model

        self._require_fit()
        if self._weightless:
            raise DataError(
                f"Class {self._weightless[0]!r} had no weight, so there is no statistical model. Drop its rows."
            )
        result = self._result
        if result.schema.width > _WIDE and self._columns is None and not result.method.has_inference:
            return Model(self._on_columns_in_use())
        return Model(result.changed(coef=result.family.vector(self._matrix())))

    def _on_columns_in_use(self) -> Result:
        result = self._result
        aliased = result.undetermined.aliased
        in_use = np.ravel((self.coef_ != 0).sum(axis=0, dtype=bool))
        places = np.flatnonzero(in_use if aliased is None else in_use | (aliased[1:] != 0))
        columns = np.append(0, places + 1)
        family = result.family
        return result.changed(
            schema=WideSchema(result.schema.width - 1, places, self.fit_intercept),
            coef=family.vector(self._matrix(columns)),
            signs=family.runs(result.signs)[:, columns].ravel(),
            undetermined=Undetermined(None if aliased is None else aliased[columns]),
        )

    def _require_fit(self) -> None:
        if not hasattr(self, "coef_"):
            raise exceptions.NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _matrix(self, columns: Array | None = None) -> Array:
        """From the public attributes, which users sometimes set or prune by hand. `columns` start at the constant."""
        coef = self.coef_
        if type(coef) is not np.ndarray:
            coef = coef.tocsr() if sparse.issparse(coef) else np.atleast_2d(coef)
        coef = coef if columns is None else coef[:, columns[1:] - 1]
        matrix = np.empty((coef.shape[0], coef.shape[1] + 1))
        matrix[:, 0] = self.intercept_
        matrix[:, 1:] = dense(coef)
        return matrix

    def _set_matrix(self, matrix: Array) -> None:
        self.intercept_ = matrix[:, 0].copy()
        self.coef_ = matrix[:, 1:].copy()

    def _predict(self, compute: Callable[..., tuple[Array, bool]], X: Any, offset: Any) -> Array:
        self._require_fit()
        features = self._features(X)
        design = features.design
        if design.width > _WIDE and design.pass_cost < design.width == np.shape(self.coef_)[-1] + 1:
            columns = design.occupied()  # A few sparse rows need few of the coefficients.
            design, matrix = design.columns(columns), self._matrix(columns)
        else:
            matrix = self._matrix()
        if offset is not None and len(matrix) > 1:
            raise SettingError("offset needs two classes.")
        found, is_finite = compute(design, matrix, as_offsets(offset, design.n_rows), self.n_jobs)
        if not is_finite:
            raise features.bad_value() or NotFiniteError()
        return found

    @chunked.lazily
    def decision_function(self, X: Any, offset: Any = None) -> Array:
        """Give each row's log-odds of `classes_[1]`, or with more classes its score for each.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            With the columns of the fit.
        offset : array of shape (n_rows,), optional
            Added to each row's log-odds, for two classes.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            For a Dask X, a lazy Dask array.
        """
        return self._predict(prediction.log_odds, X, offset)

    @chunked.lazily
    def predict_proba(self, X: Any, offset: Any = None) -> Array:
        """Give each row's probability of each class.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            With the columns of the fit.
        offset : array of shape (n_rows,), optional
            Added to each row's log-odds, for two classes.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._predict(prediction.probabilities, X, offset)

    @chunked.lazily
    def predict_log_proba(self, X: Any, offset: Any = None) -> Array:
        """Give the logarithm of `predict_proba`, finite even where that rounds to zero.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            With the columns of the fit.
        offset : array of shape (n_rows,), optional
            Added to each row's log-odds, for two classes.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        z = self.decision_function(X, offset)
        return log_softmax(z, axis=1) if z.ndim == 2 else -np.logaddexp(0.0, np.multiply.outer(z, [1.0, -1.0]))

    @chunked.lazily
    def predict(self, X: Any, offset: Any = None) -> Array:
        """Give each row's most probable class.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_columns)
            With the columns of the fit.
        offset : array of shape (n_rows,), optional
            Added to each row's log-odds, for two classes.

        Returns
        -------
        ndarray of shape (n_rows,)
            Values from `classes_`.
        """
        z = self.decision_function(X, offset)
        return np.asarray(self.classes_).take(z.argmax(axis=1) if z.ndim == 2 else (z > 0).view(np.uint8))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of rows whose class is predicted rightly.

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
            The accuracy.
        """
        return float(chunked.accuracy(self, X, y, sample_weight) if is_dask(X) else super().score(X, y, sample_weight))

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix.

        Returns
        -------
        self
            The same estimator.
        """
        self._require_fit()
        self.coef_ = sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array.

        Returns
        -------
        self
            The same estimator.
        """
        self._require_fit()
        self.coef_ = self._matrix()[:, 1:].copy()
        return self

    def onnx_converter(self) -> Callable[..., None]:
        """Let skl2onnx convert the estimator.

        Returns
        -------
        callable
            Its converter for a linear classifier.
        """
        from skl2onnx.operator_converters.linear_classifier import convert_sklearn_linear_classifier

        return self._for_skl2onnx(convert_sklearn_linear_classifier)

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """Tell skl2onnx the shapes of the outputs.

        Returns
        -------
        callable
            Its shape calculator for a linear classifier.
        """
        from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes

        return self._for_skl2onnx(calculate_linear_classifier_output_shapes)

    def _for_skl2onnx(self, step: Callable[..., None]) -> Callable[..., None]:
        from logitkit.estimators.onnx_twin import on_twin

        if self._factor_schema is not None:
            raise SettingError("skl2onnx takes only columns of numbers. With text or categories use model_.to_onnx.")
        return on_twin(step, self)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = dict(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Plain, so that skops and MLflow need to trust no class but the estimator's."""
        return {name: to_plain(value) for name, value in super().__getstate__().items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: from_plain(value) for name, value in state.items()})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
