"""Checks on X, y and the weights. Clean arrays pass with no copy and no scan of X."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from logitkit._support.arrays import LARGEST, Array
from logitkit._support.wording import counted, listed
from logitkit.errors import DataError, SettingError
from logitkit.matrix import ABSENT, Response
from logitkit.matrix.sources.cluster import is_dask
from logitkit.matrix.storage.device import is_device_array, to_host
from logitkit.solvers.base import NotFiniteError

MOST_CLASSES = 10_000


def column_names(X: Any) -> list[Any] | None:
    return list(getattr(X, "column_names", X.columns)) if hasattr(X, "columns") else None


def as_matrix(estimator: Any, X: Any, *, fitting: bool) -> Any:
    """X as a NumPy array or SciPy sparse matrix, with its columns recorded or checked against the record."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub":
        if fitting and not hasattr(estimator, "feature_names_in_"):
            estimator.n_features_in_ = X.shape[1]
            estimator._columns = None
            return X
        if not fitting and estimator._columns is None and X.shape[1] == getattr(estimator, "n_features_in_", 0):
            return X
    if is_dask(X):
        raise DataError(
            "Only LogisticRegression's fit and predictions take a Dask X. Call its compute() if it fits in memory."
        )
    if is_device_array(X):
        if fitting:
            estimator.n_features_in_ = X.shape[-1]
            estimator._columns = None
        return X
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    columns = column_names(X)
    matrix = check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=estimator, input_name="X")
    validate_data(estimator, X, reset=fitting, skip_check_array=True)
    if fitting:
        estimator._columns = columns
    elif None not in (columns, estimator._columns) and columns != estimator._columns:
        # scikit-learn compares names only when they are all strings.
        raise DataError(f"X has the columns {listed(columns or [])}, but the fit had {listed(estimator._columns)}.")
    return matrix


def locate_bad_value(X: Any, columns: list[Any] | None) -> DataError:
    """The error for a matrix that the arithmetic has shown to hold something it should not."""
    X = X.tocsr() if sparse.issparse(X) else to_host(X)
    step = max(1, 2**20 // X.shape[1]) if isinstance(X, np.ndarray) else 2**16
    for start in range(0, X.shape[0], step):
        part = X[start : start + step]
        if isinstance(part, np.ndarray):
            rows, places = np.nonzero(~(np.abs(part, dtype=np.float64) <= LARGEST))
        else:
            entries = part.tocoo()
            rows, places = (axis[~(np.abs(entries.data, dtype=np.float64) <= LARGEST)] for axis in entries.coords)
        if len(rows):
            value = part[rows[0], places[0]]
            column = int(places[0])
            place = f"row {start + rows[0]}, column {column if columns is None else repr(columns[column])}"
            if np.isnan(value):
                return DataError(f"X has a missing value (NaN) in {place}. Drop such rows or fill them in.")
            what = "infinity" if np.isinf(value) else f"{value:.3g}, beyond the limit of {LARGEST:.0e},"
            return DataError(f"X has {what} in {place}. Correct the value or rescale the column.")
    return NotFiniteError()


def as_labels(y: Any, n_rows: int) -> Array:
    if y is None:
        raise DataError("LogisticRegression requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(to_host(y), warn=True)
    if len(y) != n_rows:
        raise DataError(f"X and y have inconsistent numbers of samples: {n_rows:,} and {len(y):,}.")
    return y


def encode_labels(y: Array, least: int = 2) -> tuple[Array, Array]:
    """The classes in sorted order, and each row's position among them."""
    if y.dtype.kind != "O" or isinstance(y[0], str):
        try:  # Two comparisons do for two classes, where np.unique would sort every row.
            like_first = y == y[0]
            other = like_first.argmin()
            like_other = y == y[other]
            if other and np.count_nonzero(like_first) + np.count_nonzero(like_other) == len(y):
                swap = y[other] < y[0]
                classes = y[[other, 0] if swap else [0, other]]
                if y.dtype.kind != "f" or all(label.is_integer() for label in classes.tolist()):
                    return classes, (like_first if swap else like_other).astype(np.float64)
        except TypeError:
            pass
    classes = _classes(y)
    if len(classes) < least:
        raise DataError(f"y has only one class, {classes.tolist()[0]!r}. A fit needs rows of two.")
    if len(classes) > MOST_CLASSES:
        raise DataError(f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}.")
    return classes, np.searchsorted(classes, y).astype(np.float64)


def as_response(y: Any, n_rows: int, sample_weight: Any, class_weight: Any, offset: Any) -> tuple[Array, Response]:
    classes, codes = encode_labels(as_labels(y, n_rows))
    weight = row_weights(sample_weight, class_weight, classes, codes)
    return classes, Response(codes, weight, as_row_values("offset", offset, n_rows))


def require_rows_for_folds(codes: Array, classes: Array, least: int) -> None:
    counts = np.bincount(codes.astype(np.intp))
    if counts.min() < least and least < len(codes):
        rare = f"Class {classes.tolist()[counts.argmin()]!r} has {counted(counts.min(), 'row')}"
        raise DataError(
            f"{rare}, which is too rare for the folds: each class needs {least}. Use fewer folds or merge classes."
        )


def encode_batch(y: Array, declared: Any, known: Array | None) -> tuple[Array, Array]:
    """As `encode_labels`, for a batch that may lack some of the classes that are `declared` or already `known`."""
    if declared is None and known is None:
        if len(_classes(y)) == 1:
            raise DataError("The first batch has only one class. List them all with classes=.")
        return encode_labels(y)
    classes = known if declared is None else encode_labels(np.asarray(declared))[0]
    assert classes is not None
    if known is not None and not np.array_equal(classes, known):
        raise DataError(f"classes is {listed(classes)}, but earlier batches had {listed(known)}.")
    if not (usual := np.isin(y, classes)).all():
        raise DataError(
            f"y has {y.tolist()[usual.argmin()]!r} in row {usual.argmin()}; the classes are {listed(classes)}."
        )
    return classes, np.searchsorted(classes, y).astype(np.float64)


def _classes(y: Array) -> Array:
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        row = int(np.isfinite(y).argmin())
        raise DataError(f"y has {'a missing value (NaN)' if np.isnan(y[row]) else 'infinity'} in row {row}.")
    if y.dtype.kind == "O":
        for row, label in enumerate(y):
            if label is None or (label == label) is False or type(label).__name__ == "NAType":
                raise DataError(f"y has a missing value ({label}) in row {row}.")
            if isinstance(label, str) != isinstance(y[0], str):
                raise DataError(f"y mixes text and numbers: {y[0]!r} in row 0 and {label!r} in row {row}.")
    if (kind := type_of_target(y, input_name="y")) not in ("binary", "multiclass"):
        raise DataError(f"Unknown label type: {kind}. y must hold classes: whole numbers, booleans or text.")
    return np.unique(y)


def as_row_values(name: str, values: Any, n_rows: int) -> Array:
    """One finite number for each row, or `ABSENT` for None."""
    if values is None:
        return ABSENT
    try:
        array = np.array(np.asarray(to_host(values)), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold numbers: {error}.") from None
    if array.ndim == 0:
        array = np.full(n_rows, array)
    if array.shape != (n_rows,):
        raise DataError(f"{name} has shape {array.shape}, but X has {counted(n_rows, 'row')}.")
    if not np.abs(array).max() <= LARGEST:
        row = (np.abs(array) <= LARGEST).argmin()
        raise DataError(f"{name} must be finite and below {LARGEST:.0e}, but is {array[row]} in row {row}.")
    return array


def as_weights(sample_weight: Any, n_rows: int) -> Array:
    weight = as_row_values("sample_weight", sample_weight, n_rows)
    if len(weight) and weight.min() < 0:
        row = (weight < 0).argmax()
        raise DataError(f"sample_weight is negative in row {row} ({weight[row]:g}). Weights must be 0 or more.")
    return weight


def row_weights(sample_weight: Any, class_weight: Any, classes: Array, y: Array, whole: bool = True) -> Array:
    """Sample weights times class weights, or `ABSENT` if there are neither. `y` holds positions in `classes`."""
    weight = as_weights(sample_weight, len(y))
    if not len(weight) and class_weight is None:
        return weight
    if not whole and class_weight == "balanced":
        raise SettingError("class_weight='balanced' needs all the rows. For partial_fit, give a dict of weights.")
    codes = y.astype(np.intp)
    totals = np.bincount(codes, weight if len(weight) else None, len(classes)).astype(np.float64)
    if not totals.any():
        raise DataError("sample_weight is zero in every row. At least one weight of each class must be non-zero.")
    factors = class_factors(class_weight, classes.tolist(), totals)
    if whole and not (totals * factors).all():
        absent = classes.tolist()[(totals * factors).argmin()]
        raise DataError(f"Every row of class {absent!r} has zero weight. A fit needs weight in each class.")
    if class_weight is None:
        return weight
    return factors[codes] * weight if len(weight) else factors[codes]


def class_factors(class_weight: Any, labels: list[Any], totals: Array) -> Array:
    if class_weight is None:
        return np.ones(len(labels))
    if class_weight == "balanced":
        return totals.sum() / len(labels) / np.where(totals > 0, totals, 1.0)
    unknown = [label for label in class_weight if label not in labels]
    if unknown and not all(label in class_weight for label in labels):
        raise SettingError(
            f"class_weight names {listed(map(repr, unknown))}; the classes are {listed(map(repr, labels))}."
        )
    factors = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    if not ((factors >= 0) & (factors <= LARGEST)).all():
        raise SettingError(f"class_weight must be finite and not negative; got {class_weight!r}.")
    return factors
