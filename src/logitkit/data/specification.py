"""What to model, besides the formula."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from numbers import Real
from typing import Any

from logitkit._support.checks import require
from logitkit.errors import SettingError

NUMBER_COLUMNS = ("weights", "sampling_weights", "trials", "offset")
_CONFLICTS = {
    "weights": ["sampling_weights"],
    "trials": ["event", "order", "strata"],
    "order": ["event", "strata"],
    "strata": ["sampling_weights", "weights"],
}


@dataclass(frozen=True, kw_only=True)
class Specification:
    """All but the last three are arguments of `logitkit.fit`. Those are what a method or a covariance asks for."""

    event: Any = None
    reference: Mapping[str, Any] | None = None
    weights: str | None = None
    sampling_weights: str | None = None
    trials: str | None = None
    offset: str | None = None
    order: Sequence[Any] | None = None
    strata: str | Sequence[str] | None = None
    factors: Sequence[str] = ()
    na_values: Any = None  # Codes, or a dict of them by column, with None for every column.
    groupings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # The columns for each, such as the clusters.
    every_level: bool = False  # Whether a reference level has a coefficient too.
    robust: bool = False  # Whether the errors hold without the likelihood, so that the outcome may be a fraction.

    def __post_init__(self) -> None:
        is_mapping = self.reference is None or isinstance(self.reference, Mapping)
        require(is_mapping, "reference", "a dict from column to level", self.reference)
        is_list = self.order is None or (
            isinstance(self.order, Collection) and not isinstance(self.order, str) and len(self.order) > 1
        )
        require(is_list, "order", "a list of the outcome's values", self.order)
        for name in NUMBER_COLUMNS:
            if (column := getattr(self, name)) is not None:
                _require_name(name, column)
        column_names("strata", self.strata)
        for first, others in _CONFLICTS.items():
            for other in others:
                if getattr(self, first) is not None and getattr(self, other) is not None:
                    raise SettingError(f"{first} cannot be combined with {other}.")

    def missing_codes(self, columns: Iterable[str], resolve: Callable[[str], str]) -> dict[str, tuple[str, ...]]:
        if not isinstance(self.na_values, Mapping):
            return dict.fromkeys(columns, _as_codes(self.na_values))
        by_column = {name and resolve(name): _as_codes(codes) for name, codes in self.na_values.items()}
        return {name: by_column.get(None, ()) + by_column.get(name, ()) for name in columns}


def as_list(given: Any) -> list[Any]:
    """One value stands for a list of it, and None for an empty one."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def column_names(setting: str, given: Any) -> list[str]:
    """Of a setting that takes one column or several."""
    names = list(given) if isinstance(given, list | tuple) and given else [] if given is None else [given]
    for name in names:
        _require_name(setting, name)
    return list(dict.fromkeys(names))


def _require_name(setting: str, column: Any) -> None:
    if not isinstance(column, str):
        raise SettingError(f"{setting} must be the name of a column; got {type(column).__name__}.")
    require(column != "", setting, "the name of a column", column)


def _as_codes(given: Any) -> tuple[str, ...]:
    codes = as_list(given)
    are_plain = all(isinstance(code, str | Real | date) for code in codes)
    require(are_plain, "na_values", "a list of numbers and texts, or a dict from column to such a list", given)
    return tuple(str(code).strip() for code in codes)
