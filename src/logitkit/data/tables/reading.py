"""The options for reading a file."""

from dataclasses import dataclass

from logitkit._support.checks import require
from logitkit.errors import SettingError


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Each that is None is worked out from the file."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        require(self.decimal in (None, ".", ","), "decimal", "'.' or ','", self.decimal)

    def require_unset(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                raise SettingError(f"{name} applies only when the data is a file.")


AUTOMATIC = Reading()
