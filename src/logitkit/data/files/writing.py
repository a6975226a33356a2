"""Writes frames one after another as CSV, Parquet or xlsx."""

import math
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import polars as pl

from logitkit._support.wording import FORMULA, HARMLESS, printable
from logitkit.errors import FileError

KINDS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
# A sheet's.
_MOST_ROWS = 1_048_575
_MOST_COLUMNS = 16_384
_MOST_CHARACTERS = 32_767
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,9})(\.\d{0,4}[1-9])?")  # Shown by a spreadsheet just as it was typed.


def write_text(frames: Iterator[pl.DataFrame], stream: IO[bytes], separator: str, decimal_comma: bool) -> None:
    for k, frame in enumerate(frames):
        shown = _retyped(frame, lambda text: text.map_elements(printable, pl.String)) if stream.isatty() else frame
        shown.write_csv(stream, include_header=not k, separator=separator, decimal_comma=decimal_comma)


def without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run, were it to read that from a CSV file."""

    def guarded(text: pl.Series) -> pl.Series:
        return text.zip_with(text.str.contains(HARMLESS), text.str.replace(FORMULA, "'$0"))

    return _retyped(frame, guarded)


def _retyped(frame: pl.DataFrame, change: Callable[[pl.Series], pl.Series]) -> pl.DataFrame:
    """With `change` applied to the names and to every column of text."""
    names = change(pl.Series(frame.columns))
    columns = (column.alias("") for column in frame)  # polars takes some names for patterns.
    changed = (column if (text := _as_text(column)) is None else change(text) for column in columns)
    return pl.DataFrame([column.alias(name) for column, name in zip(changed, names, strict=True)])


def _as_text(column: pl.Series) -> pl.Series | None:
    """Text, or what a CSV file can hold only as text."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return pl.Series([None if cell is None else str(cell) for cell in column.to_list()], dtype=pl.String)
    return column.cast(pl.String) if column.dtype in (pl.String, pl.Categorical, pl.Enum) else None


def write_parquet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".logitkit-", dir=path.parent) as folder:
        parts = []
        for k, frame in enumerate(frames):
            parts.append(Path(folder, f"{k}.parquet"))
            frame.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False).sink_parquet(path)


def write_sheet(frames: Iterator[pl.DataFrame], path: Path) -> None:
    """Text is written as text, never as a formula or a link."""
    import xlsxwriter

    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss", "remove_timezone": True}
    with tempfile.TemporaryDirectory() as folder, xlsxwriter.Workbook(path, options | {"tmpdir": folder}) as book:
        sheet = book.add_worksheet()
        written = 0
        for frame in frames:
            if written + frame.height > _MOST_ROWS + 1 - (not written) or frame.width > _MOST_COLUMNS:
                raise FileError(
                    f"A sheet holds {_MOST_ROWS:,} rows of {_MOST_COLUMNS:,} columns. Write CSV or Parquet."
                )
            for row in frame.rows() if written else [frame.columns, *frame.rows()]:
                for k, cell in enumerate(row):
                    _write_cell(sheet, written, k, cell)
                written += 1


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif (isinstance(cell, float) and math.isfinite(cell)) or (isinstance(cell, int) and abs(cell) < 10**15):
        sheet.write_number(row, column, cell)
    elif hasattr(cell, "isoformat"):
        sheet.write_datetime(row, column, cell)
    elif cell is not None and row and _NUMBER.fullmatch(str(cell)):
        sheet.write_number(row, column, float(cell))
    elif cell is not None:
        if len(text := str(cell)) > _MOST_CHARACTERS:
            raise FileError(
                f"Row {row + 1} has a cell of more than {_MOST_CHARACTERS:,} characters. Write CSV or Parquet."
            )
        # Text of this shape would be taken for markup, unless it is cut in pieces.
        if text.startswith("<r>") and text.endswith("</r>"):
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(row, column, text)


TYPED_WRITERS = {".parquet": write_parquet, ".xlsx": write_sheet}
