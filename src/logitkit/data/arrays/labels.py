"""y as positions among its classes, which are in sorted order as scikit-learn has them."""

from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.wording import listed
from logitkit.errors import DataError

MOST_CLASSES = 10_000  # Ten times a formula's limit, since a classifier needs no standard errors.


def encode_labels(y: Array, least: int = 2) -> tuple[Array, Array]:
    """The classes, of which there must be `least`, and each row's position among them."""
    if (pair := _encode_pair(y)) is not None:
        return pair
    classes = _classes(y)
    if len(classes) < least:
        raise DataError(f"y has only one class, {classes.tolist()[0]!r}. A fit needs rows of two.")
    if len(classes) > MOST_CLASSES:
        raise DataError(f"y has {len(classes):,} classes, and the limit is {MOST_CLASSES:,}.")
    return classes, np.searchsorted(classes, y).astype(np.float64)


def encode_batch(y: Array, declared: Any, known: Array | None) -> tuple[Array, Array]:
    """As `encode_labels`, for a batch that may lack some of the classes that are `declared` or already `known`."""
    classes = known if declared is None else encode_labels(np.asarray(declared))[0]
    if classes is None:
        if len(_classes(y)) == 1:
            raise DataError("The first batch has only one class. List them all with classes=.")
        return encode_labels(y)
    if known is not None and not np.array_equal(classes, known):
        raise DataError(f"classes is {listed(classes)}, but earlier batches had {listed(known)}.")
    if not (is_known := np.isin(y, classes)).all():
        row = is_known.argmin()
        raise DataError(f"y has {y.tolist()[row]!r} in row {row}; the classes are {listed(classes)}.")
    return classes, np.searchsorted(classes, y).astype(np.float64)


def _encode_pair(y: Array) -> tuple[Array, Array] | None:
    """Two comparisons do for two classes, where `np.unique` would sort every row."""
    if y.dtype.kind == "O" and not isinstance(y[0], str):
        return None
    try:
        like_first = y == y[0]
        other = like_first.argmin()
        like_other = y == y[other]
        if not other or np.count_nonzero(like_first) + np.count_nonzero(like_other) != len(y):
            return None
        first_is_later = y[other] < y[0]
    except TypeError:
        return None
    classes = y[[other, 0] if first_is_later else [0, other]]
    if y.dtype.kind == "f" and not all(label.is_integer() for label in classes.tolist()):
        return None
    return classes, (like_first if first_is_later else like_other).astype(np.float64)


def _classes(y: Array) -> Array:
    if y.dtype.kind == "f":
        _check_floats(y)
    if y.dtype.kind == "O":
        _check_objects(y)
    return np.unique(y)


def _unknown_type(kind: str) -> DataError:
    return DataError(f"Unknown label type: {kind}. y must hold classes: whole numbers, booleans or text.")


def _check_floats(y: Array) -> None:
    if not np.isfinite(y).all():
        row = int(np.isfinite(y).argmin())
        raise DataError(f"y has {'a missing value (NaN)' if np.isnan(y[row]) else 'infinity'} in row {row}.")
    if (y != np.floor(y)).any():
        raise _unknown_type("continuous")


def _check_objects(y: Array) -> None:
    for row, label in enumerate(y):
        if label is None or (label == label) is False or type(label).__name__ == "NAType":
            raise DataError(f"y has a missing value ({label}) in row {row}.")
        if isinstance(label, str) != isinstance(y[0], str):
            raise DataError(f"y mixes text and numbers: {y[0]!r} in row 0 and {label!r} in row {row}.")
    if not isinstance(y[0], str):
        raise _unknown_type("unknown")
