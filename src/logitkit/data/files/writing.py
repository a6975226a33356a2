"""Writes frames one after another as CSV, Parquet or xlsx."""

import datetime as dt
import io
import math
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import polars as pl

from logitkit._support.outputs import csv_mark
from logitkit._support.scratch import scratch_folder
from logitkit._support.wording import FORMULA, HARMLESS, printable
from logitkit.data.files.objects import as_text, cell_text
from logitkit.errors import FileError

TYPED_KINDS = (".parquet", ".xlsx")
KINDS = (".csv", ".tsv", ".txt", *TYPED_KINDS)
# A sheet's.
_MOST_ROWS = 1_048_575
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,9})(\.\d{0,4}[1-9])?")  # Shown by a spreadsheet just as it was typed.
_MOST_DIGITS = 15  # Of a whole number.
_FIRST_YEAR = 1900
_DATE_FORMATS = {
    dt.date: "yyyy-mm-dd",
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}
_CHUNK = 1 << 20  # Bytes that are copied at a time.


def write_text(frames: Iterator[pl.DataFrame], stream: IO[bytes], separator: str, decimal_comma: bool) -> None:
    for k, frame in enumerate(frames):
        shown = _retyped(frame, lambda text: text.map_elements(printable, pl.String)) if stream.isatty() else frame
        text = io.BytesIO()  # polars would lose the kind of a failure to write, such as a closed pipe.
        shown.write_csv(text, include_header=not k, separator=separator, decimal_comma=decimal_comma)
        stream.write(text.getbuffer())


def mark_for_excel(path: Path) -> None:
    """Puts the mark of UTF-8 before text that needs it. Only the last row can tell that none does."""
    if not path.is_file():
        return
    with path.open("r+b") as stream:
        if not (mark := csv_mark(all(map(bytes.isascii, iter(lambda: stream.read(_CHUNK), b""))))):
            return
        with tempfile.TemporaryFile(dir=path.parent) as copy:
            stream.seek(0)
            shutil.copyfileobj(stream, copy)
            stream.seek(0)
            copy.seek(0)
            stream.write(mark)
            shutil.copyfileobj(copy, stream)


def as_typed(frame: pl.DataFrame) -> pl.DataFrame:
    """With numbers and times as text that a person would type: 3, not 3.0, and no fraction of a second."""

    def typed(column: pl.Series) -> pl.Series:
        if column.dtype.is_float():
            return column.cast(pl.String).str.strip_suffix(".0")
        if isinstance(column.dtype, pl.Datetime):
            return column.dt.to_string("%Y-%m-%d %H:%M:%S%.f" + ("%:z" if column.dtype.time_zone else ""))
        return column.dt.to_string("%H:%M:%S%.f") if column.dtype == pl.Time else column

    return _each_column(frame, typed, frame.columns)


def without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run, were it to read that from a CSV file."""

    def guarded(text: pl.Series) -> pl.Series:
        return text.zip_with(text.str.contains(HARMLESS), text.str.replace(FORMULA, "'$0"))

    return _retyped(frame, guarded)


def _retyped(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """With `change` applied to the names and to every column of text."""

    def changed(column: pl.Series) -> pl.Series:
        return column if (text := _as_text(column)) is None else change(text)

    return _each_column(frame, changed, change(pl.Series(frame.columns)))


def _each_column(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series], names: Iterable[str]) -> pl.DataFrame:
    columns = (column.alias("") for column in frame)  # polars takes some names for patterns.
    return pl.DataFrame([change(column).alias(name) for column, name in zip(columns, names, strict=True)])


def _as_text(column: pl.Series) -> pl.Series | None:
    """Text, or what a CSV file can hold only as text."""
    if column.dtype == pl.Object:
        return as_text(column.to_list())
    if column.dtype.is_nested() or isinstance(column.dtype, pl.Binary | pl.Duration | pl.BaseExtension):
        return pl.Series([None if cell is None else str(cell) for cell in column.to_list()], dtype=pl.String)
    return column.cast(pl.String) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else None


def write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    """A column that mixes types is written as text."""

    def storable(column: pl.Series) -> pl.Series:
        return as_text(column.to_list()) if column.dtype == pl.Object else column

    with scratch_folder(beside=path) as folder:
        parts = []
        for k, frame in enumerate(frames):
            part = Path(folder, f"{k}.parquet")
            _each_column(frame, storable, frame.columns).write_parquet(part, compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False, hive_partitioning=False))
        try:
            pl.concat(parts, how="vertical_relaxed").sink_parquet(path)
        except pl.exceptions.PolarsError as error:
            reason = str(error).partition("\n")[0]
            raise FileError(f"The rows cannot be written as one Parquet file ({reason}). Write CSV.") from None


def write_sheet(frames: Iterator[pl.DataFrame], path: Path, *, is_untyped: bool = False) -> None:
    """Text is written as text, never as a formula or a link. If the source `is_untyped`, plain numbers are numbers."""
    import xlsxwriter

    options = {"constant_memory": True, "remove_timezone": True}
    with (
        scratch_folder() as folder,
        _as_os_errors(),
        xlsxwriter.Workbook(path, options | {"tmpdir": str(folder)}) as book,
    ):
        sheet = book.add_worksheet()
        styles = {kind: book.add_format({"num_format": pattern}) for kind, pattern in _DATE_FORMATS.items()}
        written = 0
        for frame in frames:
            if written + frame.height > _MOST_ROWS + 1 - (not written) or frame.width > _MOST_COLUMNS:
                raise FileError(
                    f"A sheet holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} columns. Write CSV or Parquet."
                )
            for row in frame.rows() if written else [frame.columns, *frame.rows()]:
                for k, cell in enumerate(row):
                    is_number = is_untyped and written and isinstance(cell, str) and _NUMBER.fullmatch(cell)
                    _write_cell(sheet, written, k, float(cell) if is_number else cell, styles)
                written += 1


@contextmanager
def _as_os_errors() -> Iterator[None]:
    from xlsxwriter.exceptions import FileCreateError

    try:
        yield
    except FileCreateError as error:
        raise error.args[0] from None


class _Exact(float):
    """xlsxwriter asks for 16 digits, and a double may need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).removesuffix(".0").upper()


def _write_cell(sheet: Any, row: int, column: int, cell: Any, styles: dict[type, Any]) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif _fits_as_number(cell):
        sheet.write_number(row, column, _Exact(cell))
    elif type(cell) in styles and getattr(cell, "year", _FIRST_YEAR) >= _FIRST_YEAR:
        sheet.write_datetime(row, column, cell, styles[type(cell)])
    elif cell is not None and cell == cell:
        _write_string(sheet, row, column, cell_text(cell))


def _fits_as_number(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return len(cell.as_tuple().digits) <= _MOST_DIGITS
    return math.isfinite(cell) if isinstance(cell, float) else isinstance(cell, int) and abs(cell) < 10**_MOST_DIGITS


def _write_string(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > _MOST_CHARACTERS:
        raise FileError(f"Row {row + 1} has a cell of more than {_MOST_CHARACTERS:,} characters. Write CSV or Parquet.")
    # Text of this shape would be taken for markup, unless it is cut in pieces.
    if text.startswith("<r>") and text.endswith("</r>"):
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)
