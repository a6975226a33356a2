"""The estimators' arguments: which values they may take, and the penalty and recipe that they stand for."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require
from logitkit.data.dataset import Dataset
from logitkit.data.formula.schema import Schema
from logitkit.errors import SettingError
from logitkit.fitting.covariances import MODEL_BASED, SANDWICH
from logitkit.fitting.methods.base import Method, Solving
from logitkit.fitting.methods.maximum_likelihood import MaximumLikelihood
from logitkit.fitting.methods.penalized import Penalized
from logitkit.fitting.penalty import Penalty
from logitkit.fitting.recipe import Recipe

L1_RATIOS = {"l2": 0.0, "l1": 1.0}  # As in scikit-learn, these values of `penalty` override `l1_ratio`.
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


def positive_numbers(name: str, values: Any) -> Array:
    try:
        array = np.atleast_1d(np.array(values, np.float64))
    except (TypeError, ValueError):
        array = np.empty(0)
    is_list = array.ndim == 1 and len(array) > 0
    require(
        is_list and bool(((array > 0) & (array < np.inf)).all()), name, "a list of positive, finite numbers", values
    )
    return array


def seed(random_state: Any) -> int:
    """None means 0, so that fits repeat unless the user asks otherwise."""
    return int.from_bytes(random_state.bytes(8)) if hasattr(random_state, "bytes") else int(random_state or 0)


def as_recipe(dataset: Dataset, method: Method, solving: Solving) -> Recipe:
    return Recipe(method, SANDWICH if dataset.outcome.survey else MODEL_BASED, solving, _REMEDY)


def as_method(penalty: Penalty, strength: float) -> Method:
    """Where nothing restrains any coefficient, the fit has standard errors."""
    penalises = strength > 0 and (penalty.factor is None or penalty.factor.any())
    return Penalized(penalty, strength) if penalises or penalty.bounds is not None else MaximumLikelihood()


def as_penalty(schema: Schema, *, l1_ratio: float, standardize: bool, penalty_factor: Any, bounds: Any) -> Penalty:
    factor = None if penalty_factor is None else _by_column(schema, "penalty_factor", penalty_factor)
    if factor is not None and not ((factor >= 0) & (factor < np.inf)).all():
        raise SettingError("penalty_factor must be finite and not negative.")
    limits = None if bounds is None else _bounds(schema, bounds)
    return Penalty(l1_ratio=l1_ratio, standardize=standardize, factor=factor, bounds=limits)


def _bounds(schema: Schema, bounds: Any) -> tuple[Array, Array] | None:
    """A tuple is `(lower, upper)`. A list or array may hold a pair for each column, as in SciPy."""
    is_pairs = not isinstance(bounds, tuple) and np.shape(np.array(bounds, object)) == (schema.width - 1, 2)
    ends = list(zip(*bounds, strict=True)) if is_pairs else bounds
    is_pair = hasattr(ends, "__len__") and len(ends) == 2
    require(is_pair, "bounds", "(lower, upper), each a number, None or one for each column", bounds)
    lower, upper = (_by_column(schema, "bounds", end) for end in ends)
    lower[np.isnan(lower)] = -np.inf
    upper[np.isnan(upper)] = np.inf
    if (crossed := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
        j = crossed.argmax()
        raise SettingError(f"The bounds of column {j} are crossed: lower is {lower[j]:g} and upper {upper[j]:g}.")
    return None if np.isinf([lower, upper]).all() else (lower, upper)


def _by_column(schema: Schema, name: str, values: Any) -> Array:
    """A factor's value is given to each of its levels."""
    count = schema.width - 1
    try:
        array = np.array(values, np.float64)
    except (TypeError, ValueError):
        raise SettingError(f"{name} must hold numbers; got {values!r}.") from None
    if array.shape in ((), (count,)):
        return np.zeros(count) + array
    if array.shape != (len(schema.terms),):
        raise SettingError(f"{name} needs one value, or one for each of the {count:,} columns; got {array.size}.")
    return array.repeat([len(term.columns) for term in schema.terms])
