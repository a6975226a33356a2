"""Dates written as text."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

_START = datetime(1970, 1, 1, tzinfo=UTC)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)\2")
_CHINESE = str.maketrans("年月", "--", "日")
_MONTHS = 12


def orders_shown(cells: Iterable[str]) -> dict[bool | None, str]:
    """An example of a date with its day first (True), its month first (False), or one that could be either (None)."""
    found: dict[bool | None, str] = {}
    for cell in cells:
        if (match := _DAY_AND_MONTH.match(cell)) and int(match[1]) != int(match[3]):
            if int(match[1]) > _MONTHS or match[2] == ".":
                found.setdefault(True, cell)
            else:
                found.setdefault(False if int(match[3]) > _MONTHS else None, cell)
    return found


def days_in(cell: str, day_first: bool | None) -> float | None:
    """Since 1970, or None if there is no such date."""
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        from dateutil import parser

        try:
            starts_with_day = bool(_DAY_AND_MONTH.match(cell)) and orders_shown([cell]).keys() != {False}
            moment = parser.parse(cell.translate(_CHINESE), dayfirst=starts_with_day and (day_first or "." in cell[:3]))
        except ValueError, OverflowError:
            return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _START) / timedelta(days=1)


def as_text(days: float) -> str:
    return (_START + timedelta(days=days)).strftime("%Y-%m-%d %H:%M:%S" if days % 1 else "%Y-%m-%d")
