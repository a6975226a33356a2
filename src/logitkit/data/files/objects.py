"""Columns of Python's own values, in which each cell has its own type, as in a sheet or in JSON."""

import datetime as dt
import json
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

import polars as pl

from logitkit.data.tables.cells import Form, form_of
from logitkit.data.tables.columns import EXACT, Numbers
from logitkit.data.tables.frames import from_series
from logitkit.data.tables.stored import Source, Stored, Text, Unusable
from logitkit.data.tables.table import Table

_LONGEST_WHOLE = 1e21  # From here on a spreadsheet and JSON both write an exponent.
_PLAIN_TYPES: dict[type, Any] = {
    str: pl.String,
    bool: pl.Boolean,
    dt.date: pl.Date,
    dt.datetime: pl.Datetime,
    dt.time: pl.Time,
}


def cell_text(cell: Any) -> str:
    """As a spreadsheet shows it."""
    match cell:
        case str():
            return cell
        case None:
            return ""
        case bool():
            return str(cell).lower()
        case float() if cell.is_integer() and abs(cell) < _LONGEST_WHOLE:
            return str(int(cell if abs(cell) < EXACT else Decimal(repr(cell))))
        case dt.timedelta():
            minutes, seconds = divmod(abs(cell.total_seconds()), 60)
            return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{'0' * (seconds < 10)}{seconds:g}"
        case list() | dict():
            return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)


def as_text(cells: Sequence[Any]) -> pl.Series:
    return pl.Series([None if cell is None else cell_text(cell) for cell in cells], dtype=pl.String)


def from_cells(columns: Mapping[str, Sequence[Any]], source: Source, missing: Collection[str], **details: Any) -> Table:
    """None is an empty cell. Text that is among `missing` does not make a column of numbers or dates a mixed one."""
    frame = pl.DataFrame([_series(cells).alias(name) for name, cells in columns.items()])
    series = dict(zip(columns, frame, strict=True))
    return Table(
        list(columns), frame.height, lambda name: _stored(series[name], source, missing), frame=frame, **details
    )


def _kinds(cells: Sequence[Any]) -> set[type]:
    return set(map(type, cells)) - {type(None)}


def _series(cells: Sequence[Any]) -> pl.Series:
    """Of objects, if no one type holds every cell as it is."""
    kinds = _kinds(cells)
    if kinds == {dt.date, dt.datetime}:
        cells = [dt.datetime.combine(cell, dt.time()) if type(cell) is dt.date else cell for cell in cells]
        kinds = {dt.datetime}
    if len(kinds) == 1 and (dtype := _PLAIN_TYPES.get(next(iter(kinds)))):
        return pl.Series(cells, dtype=dtype)
    if kinds == {int} and (whole := _as_integers(cells)) is not None:
        return whole
    if kinds <= {int, float} and not _has_long_integers(cells):
        numbers = pl.Series(cells, dtype=pl.Float64, strict=False)
        if not (numbers == numbers.floor()).all():
            return numbers
        if (numbers.abs() < EXACT).all():
            return numbers.cast(pl.Int64)
    return pl.Series(cells, dtype=pl.Object)


def _as_integers(cells: Sequence[Any]) -> pl.Series | None:
    try:
        return pl.Series(cells, dtype=pl.Int64)
    except OverflowError, TypeError:
        return None


def _has_long_integers(cells: Sequence[Any]) -> bool:
    return any(type(cell) is int and abs(cell) >= EXACT for cell in cells)


def _stored(series: pl.Series, source: Source, missing: Collection[str]) -> Stored:
    if series.dtype not in (pl.Object, pl.Time):
        stored = from_series(series, source)
        return stored._replace(kind=None) if isinstance(stored, Numbers) and stored.kind is not bool else stored
    given = series.to_list()
    cells = [None if isinstance(cell, str) and cell.strip() in missing else cell for cell in given]
    kinds = _kinds(cells)
    if kinds & {list, dict}:
        return Unusable("lists or other objects")
    if kinds <= {int, float} and not _has_long_integers(cells):
        return Numbers(pl.Series(cells, dtype=pl.Float64, strict=False).to_numpy(), None)
    if kinds == {bool} or kinds <= {dt.date, dt.datetime}:
        return from_series(_series(cells), source)
    return Text(as_text(list(map(_beyond_doubt, given))), "file")


def _beyond_doubt(cell: Any) -> Any:
    """As text, 1.125 could be 1125. With one more digit it cannot."""
    is_doubtful = isinstance(cell, float) and form_of(cell_text(cell)) is Form.TWO_WAY_POINT
    return f"{cell}0" if is_doubtful else cell
