"""Sample weights, class weights and offsets, as one checked number for each row."""

from typing import Any

import numpy as np

from logitkit._support.arrays import LARGEST, Array
from logitkit._support.checks import require_finite, require_weights
from logitkit._support.wording import counted, listed
from logitkit.errors import DataError, SettingError
from logitkit.matrix import ABSENT, Response
from logitkit.matrix.storage.foreign import to_host

_TRACE = 1e-11  # Of the total weight: too little to move the other classes, and enough to keep the Hessian regular.


def as_offsets(offset: Any, n_rows: int) -> Array:
    if offset is None:
        return ABSENT
    values = _one_for_each_row("offset", offset, n_rows)
    require_finite("offset", values)
    return values


def as_weights(sample_weight: Any, n_rows: int) -> Array:
    if sample_weight is None:
        return ABSENT
    values = _one_for_each_row("sample_weight", sample_weight, n_rows)
    require_weights("sample_weight", values)
    return values


def _one_for_each_row(name: str, values: Any, n_rows: int) -> Array:
    try:
        array = np.array(np.asarray(to_host(values)), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must hold numbers: {error}.") from None
    if array.ndim == 0:
        return np.full(n_rows, array)
    if array.shape != (n_rows,):
        raise DataError(f"{name} has shape {array.shape}, but X has {counted(n_rows, 'row')}.")
    return array


def are_repeats(weights: Array) -> bool:
    """Whole numbers are; any others are sampling weights."""
    return not (weights % 1).any()


def weighted_response(
    y: Array, classes: Array, *, sample_weight: Any, class_weight: Any, offset: Any, whole: bool = True
) -> Response:
    """Its weights are the sample weights times the class weights.

    `y` holds positions in `classes`. A batch, which is not the `whole` data, may lack a class.
    """
    weight = as_weights(sample_weight, len(y))
    if not len(weight) and class_weight is None:
        return Response(y, offset=as_offsets(offset, len(y)))
    if not whole and class_weight == "balanced":
        raise SettingError("class_weight='balanced' needs all the rows. For partial_fit, give a dict of weights.")
    totals = np.bincount(y.astype(np.intp), weight if len(weight) else None, len(classes)).astype(np.float64)
    if not totals.any():
        raise DataError("sample_weight is zero in every row. At least one weight must be non-zero.")
    factors = class_factors(class_weight, classes.tolist(), totals)
    weighted = totals if factors is None else totals * factors
    if whole and not weighted.any():
        raise DataError("With class_weight, every row has zero weight.")
    repeats = weight if are_repeats(weight) else ABSENT
    return Response(y, with_class_factors(weight, factors, y), as_offsets(offset, len(y)), repeats)


def with_every_class(weight: Array, y: Array) -> Array:
    """A class without weight gets a trace, so that it keeps its place among the outputs and is never predicted."""
    codes = y.astype(np.intp)
    totals = np.bincount(codes, weight)
    if totals.all():
        return weight
    return np.where(totals[codes] > 0, weight, _TRACE * totals.sum() / np.bincount(codes)[codes])


def with_class_factors(weight: Array, factors: Array | None, y: Array) -> Array:
    if factors is None:
        return weight
    by_row = factors[y.astype(np.intp)]
    return by_row * weight if len(weight) else by_row


def class_factors(class_weight: Any, labels: list[Any], totals: Array) -> Array | None:
    """`totals` is the sample weight in each class."""
    if class_weight is None:
        return None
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
