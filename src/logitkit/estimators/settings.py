"""The constructor's arguments: which values they may take, and what they mean to the engine."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import SettingError

Rule = tuple[Callable[[Any], bool], str]


def _is_number(value: Any) -> bool:
    return isinstance(value, (float, int, Real))  # The plain types first, since they test faster.


def _is_whole(value: Any) -> bool:
    return isinstance(value, (int, Integral))


_SWITCH: Rule = (lambda value: isinstance(value, bool | np.bool_), "True or False")
_RULES: dict[str, Rule] = {
    "C": (lambda value: _is_number(value) and value > 0, "a positive number, or np.inf for no penalty"),
    "l1_ratio": (lambda value: value is None or (_is_number(value) and 0 <= value <= 1), "from 0 to 1"),
    "penalty": (
        lambda value: value in ("auto", "deprecated", None, "l2", "l1", "elasticnet"),
        "'l2', 'l1', 'elasticnet' or None",
    ),
    "tol": (lambda value: _is_number(value) and value >= 0, "a number, 0 or more"),
    "max_iter": (lambda value: value is None or (_is_whole(value) and value >= 0), "a whole number or None"),
    "n_jobs": (
        lambda value: value is None or (_is_whole(value) and value != 0),
        "None or a whole number other than 0",
    ),
    "fit_intercept": _SWITCH,
    "warm_start": _SWITCH,
    "standardize": _SWITCH,
    "class_weight": (
        lambda value: value is None or isinstance(value, dict) or (isinstance(value, str) and value == "balanced"),
        "None, 'balanced' or a dict from class to weight",
    ),
    "random_state": (
        lambda value: value is None or (_is_whole(value) and value >= 0) or hasattr(value, "bytes"),
        "None, a whole number of 0 or more, or a NumPy generator",
    ),
}


def check_settings(estimator: Any) -> None:
    settings = vars(estimator)
    for name, (allowed, expected) in _RULES.items():
        if name in settings and not allowed(settings[name]):
            raise SettingError(f"{name} must be {expected}; got {settings[name]!r}.")


def elastic_net(estimator: Any) -> tuple[float, float]:
    """The penalty's strength and L1 share. As in scikit-learn, `penalty` overrides `l1_ratio`, and None overrides
    `C`."""
    if estimator.penalty is None or math.isinf(estimator.C):
        return 0.0, 0.0
    return 1 / estimator.C, {"l2": 0.0, "l1": 1.0}.get(estimator.penalty, estimator.l1_ratio or 0.0)


def method(l1_ratio: float) -> str:
    return {0.0: "ridge", 1.0: "lasso"}.get(l1_ratio, "elastic-net")


def positive_numbers(name: str, values: Any) -> Array:
    try:
        array = np.atleast_1d(np.array(values, np.float64))
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != 1 or not len(array) or not ((array > 0) & (array < np.inf)).all():
        raise SettingError(f"{name} must be a list of positive, finite numbers; got {values!r}.")
    return array


def seed(random_state: Any) -> int:
    """None means 0, so that fits repeat unless the user asks otherwise."""
    return int.from_bytes(random_state.bytes(8)) if hasattr(random_state, "bytes") else int(random_state or 0)
