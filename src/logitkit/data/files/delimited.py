"""Text with cells separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any, NamedTuple

import polars as pl

from logitkit.data.files.layout import Grid, Layout, assemble, decimal_mark, find_layout, usual_width
from logitkit.data.files.reading import Reading
from logitkit.data.tables import cells
from logitkit.data.tables.table import Table
from logitkit.errors import FileError, SettingError

# What is looked at to find the separator and the header: well past any titles, and still quick.
_HEAD_ROWS = 200
_HEAD_BYTES = 1 << 22
_SEPARATORS = "\t;|, "  # In order of preference: the later ones also turn up inside cells.
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "whitespace": " "}
# What spreadsheets save. Left to choose among all code pages, the detector picks exotic ones.
_ENCODINGS = [
    "ascii",
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "gb18030",
    "big5",
    "cp932",
    "cp949",
    "cp1252",
    "cp1251",
]
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,14})?(\.\d+)?([eE][-+]?\d+)?")  # Not an identifier such as 00123.


class Dialect(NamedTuple):
    separator: str
    decimal: str | None
    layout: Layout
    sample: Grid  # The first rows of data.

    def notes(self) -> list[str]:
        return ["decimal commas"] if self.decimal == "," else []

    def parse(self, data: bytes, rows_before: int = 0, as_typed: bool = False) -> pl.DataFrame:
        """The top of a file, or a later part that has `rows_before` it."""
        layout = self.layout._replace(body=0) if rows_before else self.layout
        return _parse(
            data, self.separator, layout, self.sample if self.decimal == "." and not as_typed else [], rows_before
        )


def batches(stream: IO[bytes], reading: Reading, size: int) -> Iterator[Table]:
    """At least one table, each from about `size` bytes."""
    yield read_delimited(stream.read(), reading)


def read_delimited(data: bytes, reading: Reading) -> Table:
    found = reading.encoding or detect_encoding(data)
    try:
        data = data if found == "utf_8" and data.isascii() else data.decode(found).removeprefix("\ufeff").encode()
    except (LookupError, UnicodeError) as error:
        raise FileError(f"it cannot be decoded as {found} ({error})") from None
    if b"\n" not in data[:_HEAD_BYTES]:
        data = data.replace(b"\r", b"\n")
    dialect = sniff(data, reading)
    notes = [] if found in ("utf_8", reading.encoding) else [f"read as {found}"]
    return assemble(dialect.parse(data, 0, True), dialect.layout, dialect.decimal, notes + dialect.notes())


def detect_encoding(data: bytes) -> str:
    # Other encodings are almost never valid UTF-8 by chance, while a guess can take its accents for Korean.
    with suppress(UnicodeDecodeError):
        if b"\0" not in data[:100] and (data.isascii() or data.decode()):
            return "utf_8"
    import charset_normalizer

    if (match := charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS).best()) is None:
        raise FileError("it is not text in a usual encoding; if it is text, set the option encoding")
    return match.encoding


def sniff(data: bytes, reading: Reading) -> Dialect:
    separator = reading.separator
    lines = list(islice(io.StringIO(data[:_HEAD_BYTES].decode(errors="ignore")), _HEAD_ROWS))
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\r?\n', lines[0])):  # Excel's way to state the separator.
        separator = separator or hint[1]
        lines[0] = "\n"
    if not any(line.strip() for line in lines):
        raise FileError("it is empty")
    separator = _find_separator(lines) if separator is None else _SEPARATOR_NAMES.get(separator, separator)
    if len(separator.encode()) != 1:
        raise SettingError(f"separator must be one character, 'tab' or 'space'; got {separator!r}.")
    head = _split(lines, separator)
    layout = find_layout(head, reading)
    sample = head[layout.body :]
    decimal = decimal_mark(cell for row in sample[:50] for cell in row[:200])
    return Dialect(separator, decimal, layout, sample)


def _split(lines: list[str], separator: str) -> Grid:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise FileError(f"it is not a table: {error}") from None


def _find_separator(lines: list[str]) -> str:
    """The one that splits the most rows into the same number of cells."""

    def regularity(separator: str) -> float:
        rows = [row for row in _split(lines, separator) if any(row)]
        width = usual_width(rows)
        share = sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0.0
        return share / 2 if separator == " " and any(mark in lines[-1] for mark in ";|,") else share

    return max(_SEPARATORS, key=regularity)


def _parse(data: bytes, separator: str, layout: Layout, sample: Grid, rows_before: int) -> pl.DataFrame:
    """The rows below the header. Columns whose `sample` is plain numbers are read as such, which is faster."""
    width = len(layout.names)
    if separator != " " and f'{separator} "'.encode() not in data[:_HEAD_BYTES]:
        text: dict[str, Any] = {str(j): pl.String() for j in range(width)}
        numeric: dict[str, Any] = {
            str(j): pl.Float64()
            for j, column in enumerate(zip(*(row for row in sample[:50] if len(row) == width), strict=True))
            if any(column) and all(cell in cells.MISSING or _PLAIN_NUMBER.fullmatch(cell) for cell in column)
        }
        # Looking for missing values slows the parser, so the first attempt does without unless some were seen.
        gaps = any(cell in cells.MISSING for row in sample for cell in row)
        for schema, nulls in [(text | numeric, None), (text | numeric, list(cells.MISSING)), (text, None)][
            gaps if numeric else 2 :
        ]:
            try:
                return pl.read_csv(
                    data, has_header=False, separator=separator, skip_rows=layout.body, schema=schema, null_values=nulls
                )
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
                continue
    # Whatever polars refuses goes row by row, which copes with more and can name the row at fault.
    rows = _split(list(io.StringIO(data.decode(), newline=None)), separator)[layout.body :]
    for number, row in enumerate(rows, rows_before + layout.body + 1):
        if any(row[width:]) or (separator == " " and 0 < len(row) < width):
            raise FileError(f"row {number} has {len(row)} cells, but the table has {width} columns")
    columns = {str(j): [row[j] if j < len(row) else None for row in rows] for j in range(width)}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
