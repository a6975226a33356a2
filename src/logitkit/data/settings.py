"""The arguments of `logitkit.fit`, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from logitkit._support.checks import require, require_choice
from logitkit.errors import SettingError
from logitkit.solvers.names import as_solver

L1_RATIOS = {"lasso": 1.0, "elastic-net": 0.5, "ridge": 0.0}


@dataclass(frozen=True)
class Settings:
    event: Any = None
    reference: Mapping[str, Any] | None = None
    weights: str | None = None
    sampling_weights: str | None = None
    trials: str | None = None
    offset: str | None = None
    cov: str | None = None
    cluster: str | None = None
    method: str = "ml"
    order: Sequence[Any] | None = None
    strata: str | None = None
    solver: Any = "auto"
    random_state: int = 0

    def __post_init__(self) -> None:
        require_choice("method", self.method, "ml", "firth", *L1_RATIOS)
        if self.cov is not None:
            require_choice("cov", self.cov, "model", "hc0", "hc1", "hc3")
        require(
            self.reference is None or isinstance(self.reference, Mapping),
            "reference",
            "a dict from column to level",
            self.reference,
        )
        require(
            self.order is None or (not isinstance(self.order, str) and len(self.order) > 1),
            "order",
            "a list of the outcome's values",
            self.order,
        )
        require(
            isinstance(self.random_state, int) and self.random_state >= 0,
            "random_state",
            "a whole number, 0 or more",
            self.random_state,
        )
        for name in ("weights", "sampling_weights", "trials", "offset", "cluster", "strata"):
            if not isinstance(value := getattr(self, name), str | None):
                raise SettingError(f"{name} must be the name of a column; got {type(value).__name__}.")
        as_solver(self.solver)
        given = {name for name, value in vars(self).items() if value is not None} | {
            f"method={self.method!r}",
            f"cov={self.cov!r}",
        }
        for first, others in _CONFLICTS.items():
            if first in given and (clash := given & others):
                raise SettingError(f"{first} cannot be combined with {min(clash)}.")

    @property
    def errors(self) -> str:
        """Clusters and sampling weights imply robust errors."""
        return self.cov or ("hc0" if self.cluster or self.sampling_weights else "model")


_ROBUST = {"cluster", "cov='hc0'", "cov='hc1'", "cov='hc3'"}
_CONFLICTS = {
    "weights": {"sampling_weights"},
    "sampling_weights": {"cov='model'", "method='firth'"},
    "cluster": {"cov='model'", "cov='hc3'"},
    "trials": {"event", "order", "strata"},
    "order": {"event", "strata"},
    "strata": {"weights", "sampling_weights"} | _ROBUST,
    **{f"method={method!r}": _ROBUST | {"order", "strata"} for method in ("firth", *L1_RATIOS)},
}
