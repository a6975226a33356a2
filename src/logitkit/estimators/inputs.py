"""X and y as scikit-learn accepts them. Clean arrays pass with no copy and no scan of X."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_array, column_or_1d

from logitkit._support.arrays import Array
from logitkit.data.arrays import factors
from logitkit.data.arrays.features import Features
from logitkit.data.arrays.labels import encode_labels
from logitkit.data.arrays.weights import weighted_response, with_every_class
from logitkit.errors import DataError
from logitkit.matrix import ABSENT, Response
from logitkit.matrix.sources.cluster import is_dask
from logitkit.matrix.storage.foreign import stays_on_device, to_host


class Target(NamedTuple):
    classes: Array
    response: Response  # What the loss needs of each row.
    weightless: Sequence[Any] = ()  # The classes that were given no weight.


def is_plain_matrix(X: Any) -> bool:
    """Whether it needs none of scikit-learn's checks, which would take longer than a small fit."""
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub"


def column_names(X: Any) -> list[Any] | None:
    return list(getattr(X, "column_names", X.columns)) if hasattr(X, "columns") else None


def as_matrix(X: Any, estimator: Any = None) -> Any:
    """A NumPy array, a SciPy sparse matrix or a device's array. Errors name the `estimator`."""
    if is_plain_matrix(X) or stays_on_device(X):
        return X
    if is_plain_matrix(X := to_host(X)):
        return X
    if is_dask(X):
        raise DataError(
            "Only LogisticRegression's fit and predictions take a Dask X. Call its compute() if it fits in memory."
        )
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    return check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=estimator, input_name="X")


def learn_features(
    X: Any, *, intercept: bool, every_level: bool, coded: bool = False, estimator: Any = None
) -> Features:
    if factors.has_factors(X):
        schema, design = factors.learn(X, intercept=intercept, every_level=every_level, coded=coded)
        return Features(schema, design, columns=column_names(X))
    return Features.of_matrix(as_matrix(X, estimator), column_names(X), intercept=intercept)


def as_labels(y: Any, n_rows: int) -> Array:
    if y is None:
        raise DataError("LogisticRegression requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(to_host(y), warn=True)
    if len(y) != n_rows:
        raise DataError(f"Found input variables with inconsistent numbers of samples: {n_rows:,} and {len(y):,}.")
    return y


def as_target(y: Any, n_rows: int, *, sample_weight: Any, offset: Any, class_weight: Any = None) -> Target:
    classes, codes = encode_labels(as_labels(y, n_rows))
    response = weighted_response(codes, classes, sample_weight=sample_weight, class_weight=class_weight, offset=offset)
    if not len(response.weight):
        return Target(classes, response)
    weightless = classes[np.bincount(codes.astype(np.intp), response.weight) == 0].tolist()
    if weightless:
        response = response._replace(weight=with_every_class(response.weight, codes), repeats=ABSENT)
    return Target(classes, response, weightless)
