"""What to model, besides the formula."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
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
    """All but the last two are arguments of `logitkit.fit`. Those are what a method or a covariance asks for."""

    event: Any = None
    reference: Mapping[str, Any] | None = None
    weights: str | None = None
    sampling_weights: str | None = None
    trials: str | None = None
    offset: str | None = None
    order: Sequence[Any] | None = None
    strata: str | None = None
    groupings: Mapping[str, str] = field(default_factory=dict)  # The column for each, such as the clusters.
    every_level: bool = False  # Whether a reference level has a coefficient too.

    def __post_init__(self) -> None:
        is_mapping = self.reference is None or isinstance(self.reference, Mapping)
        require(is_mapping, "reference", "a dict from column to level", self.reference)
        is_list = self.order is None or (
            isinstance(self.order, Collection) and not isinstance(self.order, str) and len(self.order) > 1
        )
        require(is_list, "order", "a list of the outcome's values", self.order)
        columns = {name: getattr(self, name) for name in (*NUMBER_COLUMNS, "strata")}
        for name, column in (columns | dict(self.groupings)).items():
            if not isinstance(column, str | None):
                raise SettingError(f"{name} must be the name of a column; got {type(column).__name__}.")
            require(column != "", name, "the name of a column", column)
        for first, others in _CONFLICTS.items():
            for other in others:
                if getattr(self, first) is not None and getattr(self, other) is not None:
                    raise SettingError(f"{first} cannot be combined with {other}.")
