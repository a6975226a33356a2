"""Checks on arguments and on columns of numbers, which refuse a bad one by name."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from logitkit._support.arrays import LARGEST, Array
from logitkit.errors import DataError, SettingError

RowNamer = Callable[[int], str]  # From a position to words such as "row 7".


def require(allowed: bool, name: str, expected: str, value: object) -> None:
    if not allowed:
        raise SettingError(f"{name} must be {expected}; got {value!r}.")


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def require_count(name: str, value: Any) -> None:
    require(is_whole(value) and value > 0, name, "a whole number above 0", value)


def require_seed(value: Any) -> None:
    require(is_whole(value) and value >= 0, "random_state", "a whole number, 0 or more", value)


def as_numbers(name: str, values: Any) -> Array:
    try:
        return np.atleast_1d(np.array(values, np.float64))
    except TypeError, ValueError:
        raise SettingError(f"{name} must be a number or a list of numbers; got {values!r}.") from None


def require_choice(name: str, value: object, *choices: str) -> None:
    require(isinstance(value, str) and value in choices, name, " or ".join(map(repr, choices)), value)


def require_threshold(value: Any) -> None:
    require(isinstance(value, int | float | np.number) and bool(0 <= value <= 1), "threshold", "from 0 to 1", value)


def require_finite(name: str, values: Array, place: RowNamer = "row {}".format) -> None:
    if not np.abs(values).max(initial=0.0) <= LARGEST:
        row = int((np.abs(values) <= LARGEST).argmin())
        raise DataError(f"{name} must be finite and below {LARGEST:.0e}, but is {values[row]:g} in {place(row)}.")


def require_weights(name: str, values: Array, place: RowNamer = "row {}".format) -> None:
    require_finite(name, values, place)
    if values.min(initial=0.0) < 0:
        row = int((values < 0).argmax())
        raise DataError(f"{name} is negative in {place(row)} ({values[row]:g}). It must be 0 or more.")
