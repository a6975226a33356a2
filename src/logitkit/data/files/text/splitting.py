"""Splits rows of text into cells: by polars where it can, and else by the csv module, which copes with more."""

import csv
import io
import re
from collections.abc import Iterator

import polars as pl

from logitkit.data.files.grid.trailer import starts_a_note
from logitkit.data.files.text.cutting import Piece
from logitkit.data.files.text.quoting import quoted_cells

_LONGEST_CELL = 2**31 - 1  # The csv module's own limit is 128 kB, and polars has none.
_LONE_RETURN = re.compile(rb"\r(?!\n)")  # It ends a line, but not for polars.


def numbered_rows(data: bytes, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and how many lines have been read with it."""
    if b' "' in data:
        data = quoted_cells(separator).sub(rb"\g<cell>", data)
    lines: Iterator[str] = io.StringIO(data.decode(), newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator == " ")
    return ((row, reader.line_num) for row in reader)


def split(piece: Piece, separator: str, width: int) -> tuple[pl.DataFrame, int | None]:
    """The cells, with null for an empty one. They end with any row that does not fit, and its count of cells.

    The columns are named by their positions, since polars takes some names for patterns.
    """
    schema = pl.Schema(dict.fromkeys(map(str, range(width)), pl.String()))
    data = piece.data
    if piece.is_standard and separator != " " and not (b"\r" in data and _LONE_RETURN.search(data)):
        try:
            return _by_polars(data, separator, schema), None
        except pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError:
            pass
    return _row_by_row(data, separator, schema)


def _by_polars(data: bytes, separator: str, schema: pl.Schema) -> pl.DataFrame:
    # polars takes the width from the first row.
    full_row = separator.encode() * (len(schema) - 1) + b"\n"
    needs_full_row = data.count(separator.encode(), 0, data.find(b"\n")) != len(schema) - 1
    has_quotes = b'"' in data
    frame = pl.read_csv(
        full_row + data if needs_full_row else data,
        has_header=False,
        separator=separator,
        schema=schema,
        quote_char='"' if has_quotes else None,
        null_values=[""] if has_quotes and b'""' in data else None,
    )
    return frame.slice(1) if needs_full_row else frame


def _row_by_row(data: bytes, separator: str, schema: pl.Schema) -> tuple[pl.DataFrame, int | None]:
    width = len(schema)
    rows: list[list[str]] = []
    misfit = None
    for row, _ in numbered_rows(data, separator):
        # Between spaces an empty cell does not show, so it cannot be said which one a short row lacks.
        if "".join(row[width:]).strip() or (separator == " " and 0 < len(row) < width):
            if starts_a_note(text := separator.join(row)):
                row = [text.rstrip(separator)]
            else:
                misfit = len(row)
        rows.append(row if len(row) == width else (row + [""] * width)[:width])
        if misfit:
            break
    columns = [[cell or None for cell in column] for column in zip(*rows, strict=True)]
    return pl.DataFrame(dict(zip(schema, columns, strict=False)), schema=schema), misfit
