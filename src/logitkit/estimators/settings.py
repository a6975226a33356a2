"""The estimators' arguments: which values they may take, and the recipe that they stand for."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require
from logitkit.data.dataset import Dataset
from logitkit.fitting.covariances import MODEL_BASED, SANDWICH
from logitkit.fitting.methods.base import Method, Solving
from logitkit.fitting.recipe import Recipe

_REMEDY = "A penalty on those columns, from a finite C, gives finite estimates."


class _Rule(NamedTuple):
    allows: Callable[[Any], bool]
    expected: str


def _is_number(value: Any) -> bool:
    return isinstance(value, (float, int, Real))  # The plain types first, since they test faster.


def _is_whole(value: Any) -> bool:
    return isinstance(value, (int, Integral))


def is_share(value: Any) -> bool:
    return _is_number(value) and 0 <= value <= 1


_SWITCH = _Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")
_RULES = {
    "C": _Rule(lambda value: _is_number(value) and value > 0, "a positive number, or np.inf for no penalty"),
    "alpha": _Rule(lambda value: value is None or (_is_number(value) and 0 <= value < np.inf), "finite, 0 or more"),
    "l1_ratio": _Rule(lambda value: value is None or is_share(value), "from 0 to 1"),
    "penalty": _Rule(
        lambda value: value in ("auto", "deprecated", None, "l2", "l1", "elasticnet"),
        "'l2', 'l1', 'elasticnet' or None",
    ),
    "tol": _Rule(lambda value: _is_number(value) and value >= 0, "a number, 0 or more"),
    "max_iter": _Rule(lambda value: value is None or (_is_whole(value) and value >= 0), "a whole number or None"),
    "n_jobs": _Rule(
        lambda value: value is None or (_is_whole(value) and value != 0), "None or a whole number other than 0"
    ),
    "unseen": _Rule(lambda value: value in ("auto", "error", "reference"), "'auto', 'error' or 'reference'"),
    "fit_intercept": _SWITCH,
    "warm_start": _SWITCH,
    "standardize": _SWITCH,
    "class_weight": _Rule(
        lambda value: value is None or isinstance(value, dict) or (isinstance(value, str) and value == "balanced"),
        "None, 'balanced' or a dict from class to weight",
    ),
    "random_state": _Rule(
        lambda value: value is None or (_is_whole(value) and value >= 0) or hasattr(value, "bytes"),
        "None, a whole number of 0 or more, or a NumPy generator",
    ),
}


def check_settings(settings: Mapping[str, Any]) -> None:
    for name, (allows, expected) in _RULES.items():
        if name in settings and not allows(settings[name]):
            require(False, name, expected, settings[name])


def positive_numbers(name: str, values: Any, *, finite: bool = True) -> Array:
    try:
        array = np.atleast_1d(np.array(values, np.float64))
    except TypeError, ValueError:
        array = np.empty(0)
    is_list = array.ndim == 1 and len(array) > 0
    are_valid = (array > 0).all() and not (finite and np.isinf(array).any())
    require(is_list and bool(are_valid), name, f"a list of positive{', finite' * finite} numbers", values)
    return array


def seed(random_state: Any) -> int:
    """None means 0, so that fits repeat unless the user asks otherwise."""
    return int.from_bytes(random_state.bytes(8)) if hasattr(random_state, "bytes") else int(random_state or 0)


def as_recipe(dataset: Dataset, method: Method, solving: Solving) -> Recipe:
    return Recipe(method, SANDWICH if dataset.outcome.survey else MODEL_BASED, solving, _REMEDY)
