"""Checks on arguments, which refuse a bad one by name."""

from numbers import Integral
from typing import Any

from logitkit.errors import SettingError


def require(allowed: bool, name: str, expected: str, value: object) -> None:
    if not allowed:
        raise SettingError(f"{name} must be {expected}; got {value!r}.")


def require_count(name: str, value: Any) -> None:
    require(
        isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0,
        name,
        "a whole number above 0",
        value,
    )


def require_choice(name: str, value: object, *choices: str) -> None:
    require(isinstance(value, str) and value in choices, name, " or ".join(map(repr, choices)), value)
