"""The penalty that an estimator's arguments stand for."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require
from logitkit._support.wording import listed
from logitkit.data.arrays.features import Features
from logitkit.errors import LogitkitWarning, SettingError
from logitkit.estimators.settings import is_share
from logitkit.fitting.methods.base import Method
from logitkit.fitting.methods.maximum_likelihood import MaximumLikelihood
from logitkit.fitting.methods.penalized import Penalized
from logitkit.fitting.penalty import Penalty

UNSET_RATIO = float("0")  # Equal to scikit-learn's default, but told by its identity from a 0.0 that was given.
_L1_RATIOS = {"l2": 0.0, "l1": 1.0}  # As in scikit-learn, these values of `penalty` override `l1_ratio`.
_PAIR = "(lower, upper), each a number, None or one for each column"


def strength_and_ratio(
    penalty: str | None, C: float, alpha: float | None, l1_ratio: float | None
) -> tuple[float, float]:
    """The warnings begin with scikit-learn's words, so that filters for those still match."""
    if alpha is not None:
        if C != 1:
            raise SettingError("Give either alpha or its inverse C, but not both.")
        C = 1 / alpha if alpha else np.inf
    is_given = l1_ratio is not None and l1_ratio is not UNSET_RATIO
    if penalty is None:
        if C not in (1, np.inf) or l1_ratio:
            _warn("Setting penalty=None will ignore the C and l1_ratio parameters.")
        return 0.0, 0.0
    if penalty == "elasticnet" and not is_given:
        raise SettingError("penalty='elasticnet' needs an l1_ratio, from 0 to 1.")
    ratio = _L1_RATIOS.get(penalty, l1_ratio or 0.0)
    if is_given and ratio != l1_ratio:
        _warn(
            f"Inconsistent values: penalty={penalty} with l1_ratio={l1_ratio}. The l1_ratio parameter is only used "
            f"when penalty is 'elasticnet'. Got (penalty={penalty}), so the ratio is {ratio:g}."
        )
    return 1 / C, ratio if np.inf > C else 0.0


def ratios_to_try(penalty: str | None, l1_ratios: Any) -> list[float]:
    if penalty is None:
        raise SettingError("With penalty=None there is nothing to choose. Use LogisticRegression, or put np.inf in Cs.")
    if l1_ratios is None:
        if penalty == "elasticnet":
            raise SettingError("penalty='elasticnet' needs l1_ratios, each from 0 to 1.")
        return [_L1_RATIOS.get(penalty, 0.0)]
    is_list = np.ndim(l1_ratios) == 1 and len(l1_ratios) > 0
    require(is_list and all(map(is_share, l1_ratios)), "l1_ratios", "a list of numbers from 0 to 1", l1_ratios)
    ratios = list(map(float, l1_ratios))
    if penalty in _L1_RATIOS and ratios != [_L1_RATIOS[penalty]]:
        _warn(f"l1_ratios parameter is only used when penalty is 'elasticnet'. Got (penalty={penalty}).")
        return [_L1_RATIOS[penalty]]
    return ratios


def _warn(message: str) -> None:
    warnings.warn(LogitkitWarning(message), stacklevel=4)


def as_method(penalty: Penalty, strength: float) -> Method:
    """Where nothing restrains any coefficient, the fit has standard errors."""
    penalises = strength > 0 and (penalty.factor is None or penalty.factor.any())
    return Penalized(penalty, strength) if penalises or penalty.bounds is not None else MaximumLikelihood()


def as_penalty(features: Features, *, l1_ratio: float, standardize: bool, penalty_factor: Any, bounds: Any) -> Penalty:
    factor = None if penalty_factor is None else _by_column(features, "penalty_factor", penalty_factor, 1.0)
    if factor is not None and not ((factor >= 0) & (factor < np.inf)).all():
        raise SettingError("penalty_factor must be finite and not negative.")
    limits = None if bounds is None else _bounds(features, bounds)
    return Penalty(l1_ratio=l1_ratio, standardize=standardize, factor=factor, bounds=limits)


def _bounds(features: Features, bounds: Any) -> tuple[Array, Array] | None:
    lower, upper = _limits(features, _ends(features, bounds))
    if (crossed := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
        j = crossed.argmax()
        name = features.schema.names_in_messages[j + 1]
        raise SettingError(f"The bounds of {name} are crossed: lower is {lower[j]:g} and upper {upper[j]:g}.")
    return None if np.isinf([lower, upper]).all() else (lower, upper)


def _ends(features: Features, bounds: Any) -> Any:
    """`(lower, upper)`, from that or from a pair for each column, as in SciPy."""
    if (named := _named(features, bounds)) is not None:
        for pair in named.values():
            require(_is_pair(pair), "Each of bounds", "(lower, upper)", pair)
        pairs = {name: tuple(pair) for name, pair in named.items()}
        return [{name: pair[end] for name, pair in pairs.items()} for end in (0, 1)]
    require(hasattr(bounds, "__len__") and not hasattr(bounds, "columns"), "bounds", _PAIR, bounds)
    rows = list(bounds)
    n_columns = len(features.columns or ()), features.schema.width - 1
    if len(rows) in n_columns and all(_is_pair(row) and _named(features, row) is None for row in rows):
        ends = list(zip(*rows, strict=True))
        # With two columns either could be meant.
        if len(rows) != 2 or (_leaves_room(features, ends) and not _leaves_room(features, rows)):
            return ends
    require(len(rows) == 2, "bounds", _PAIR, bounds)
    return rows


def _is_pair(value: Any) -> bool:
    return hasattr(value, "__len__") and len(value) == 2


def _leaves_room(features: Features, ends: Any) -> bool:
    return bool(np.less(*_limits(features, ends)).all())


def _limits(features: Features, ends: Any) -> tuple[Array, Array]:
    lower, upper = (_by_column(features, "bounds", end, np.nan) for end in ends)
    return np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper)


def _named(features: Features, values: Any) -> Mapping[Any, Any] | None:
    """A dict, or a Series unless it has only the index that pandas gives by default."""
    if isinstance(values, Mapping):
        return values
    if not (hasattr(values, "index") and hasattr(values, "dtype")):
        return None
    if values.index.has_duplicates:
        raise SettingError(f"The column {values.index[values.index.duplicated()][0]!r} is given twice.")
    is_unnamed = list(values.index) == list(range(len(values))) and 0 not in (features.columns or [0])
    return None if is_unnamed else dict(values.items())


def _by_column(features: Features, name: str, values: Any, default: float) -> Array:
    """A factor's value is given to each of its levels."""
    schema = features.schema
    count = schema.width - 1
    named = _named(features, values)
    try:
        array = np.array(values if named is None else list(named.values()), np.float64)
    except TypeError, ValueError:
        raise SettingError(f"{name} must hold numbers; got {values!r}.") from None
    if named is not None and array.ndim == 1:
        found = np.full(schema.width, default)
        places = _places(features, name, list(named))
        for k in sorted(range(len(places)), key=lambda k: -len(places[k])):  # A level overrides its factor.
            found[places[k]] = array[k]
        return found[1:]
    if array.shape in ((), (count,)):
        return np.zeros(count) + array
    if array.shape != (len(schema.terms),):
        raise SettingError(f"{name} needs one value, or one for each of the {count:,} columns; got {array.size}.")
    return array.repeat([len(term.columns) for term in schema.terms])


def _places(features: Features, setting: str, names: list[Any]) -> list[range]:
    """The design's columns for each name: a column's or a level's, or in an array a position."""
    schema = features.schema
    labels = map(str, range(schema.width - 1)) if features.columns is None else schema.names[1:]
    known = {label: range(j, j + 1) for j, label in enumerate(labels, 1)}
    if features.unchecked is None:
        known |= {term.name: term.columns for term in schema.terms}
    if unknown := [name for name in names if str(name) not in known]:
        if (column := str(unknown[0]).partition("[")[0]) in known:
            raise SettingError(f"{setting} names {unknown[0]!r}, but in these rows {column} has no such level.")
        has = "no names, so give positions" if features.columns is None else f"the columns {listed(features.columns)}"
        raise SettingError(f"{setting} names {listed(map(repr, unknown))}, but X has {has}.")
    return [known[str(name)] for name in names]
