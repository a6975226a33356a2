"""The options for reading a file."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from logitkit._support.checks import is_whole, require, require_choice
from logitkit.errors import SettingError


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Each that is None is worked out from the file."""

    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None

    def __post_init__(self) -> None:
        require(self.decimal in (None, ".", ","), "decimal", "'.' or ','", self.decimal)
        is_count = self.skip_rows is None or (is_whole(self.skip_rows) and self.skip_rows >= 0)
        require(is_count, "skip_rows", "a whole number, 0 or more", self.skip_rows)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Reading:
        names = [each.name for each in fields(cls)]
        for name in options:
            require_choice("An option for reading", name, *names)
        return cls(**options)

    def require_unset(self) -> None:
        """A frame may hold numbers as text, so `decimal` applies to it too."""
        for name, value in vars(self).items():
            if value is not None and name != "decimal":
                raise SettingError(f"{name} applies only when the data is a file.")


AUTOMATIC = Reading()
