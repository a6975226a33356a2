"""Text with cells separated by commas, semicolons, tabs, bars or spaces, as one table after another."""

from collections.abc import Iterator
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from logitkit._support.arrays import Array
from logitkit.data.files.grid.sample import Grid, Sample
from logitkit.data.files.grid.trailer import TAIL_ROWS, find_trailer
from logitkit.data.files.reading import Reading
from logitkit.data.files.text.cutting import pieces
from logitkit.data.files.text.decoding import Decoded
from logitkit.data.files.text.dialect import Dialect, sniff
from logitkit.data.files.text.quoting import count_lines, unclosed_quote
from logitkit.data.files.text.splitting import split
from logitkit.data.files.text.swallowing import first_swallowing_line
from logitkit.data.tables.frames import from_polars
from logitkit.data.tables.table import Table
from logitkit.errors import FileError

_LEAST_BYTES_PER_COLUMN = 32  # In a batch. polars takes as long to set a column up as to read hundreds of its cells.
_MOST_TAIL_CELLS = 1_000_000  # A wide table's tail has fewer rows, since it is held and looked at in Python.


class _Rows(NamedTuple):
    frame: pl.DataFrame  # With a column for each position.
    numbers: Array  # As a spreadsheet shows them.


def batches(stream: IO[bytes], reading: Reading, size: int) -> Iterator[Table]:
    """At least one table, each from about `size` bytes, with every cell as text."""
    text = Decoded(stream, reading.encoding)
    blocks = iter(text)
    dialect, start = sniff(blocks, reading)
    width = len(dialect.layout.names)
    size = max(size, _LEAST_BYTES_PER_COLUMN * width)
    n_tail = min(TAIL_ROWS, _MOST_TAIL_CELLS // width)
    # A batch waits until enough rows follow it to hold any totals and footnotes.
    waiting: list[_Rows] = []
    for rows in _written_rows(chain([start], blocks), dialect, size):
        waiting.append(rows)
        while sum(len(later.numbers) for later in waiting[1:]) >= n_tail:
            yield _table(waiting.pop(0), dialect, text.guess, skipped={})
    if not waiting:
        raise FileError("it has no rows of data")
    rows = _Rows(pl.concat([each.frame for each in waiting]), np.concatenate([each.numbers for each in waiting]))
    rows, skipped = _without_trailer(rows, dialect, n_tail)
    yield _table(rows, dialect, text.guess, skipped)


def _written_rows(blocks: Iterator[bytes], dialect: Dialect, size: int) -> Iterator[_Rows]:
    """Those that are not blank. The first fault among them is an error."""
    separator = dialect.separator
    width = len(dialect.layout.names)
    rows_above = dialect.layout.body
    lines_above = dialect.lines_above
    for piece in pieces(blocks, separator, size):
        frame, misfit = split(piece, separator, width)
        n_lines = count_lines(piece.data) if b'"' in piece.data else frame.height
        if n_lines > frame.height and (line := first_swallowing_line(frame, separator, Sample(dialect.first_rows))):
            raise unclosed_quote(lines_above + line)
        if misfit:
            raise FileError(f"row {rows_above + frame.height} has {misfit} cells, but the table has {width} columns")
        if piece.lines_to_unclosed is not None:
            raise unclosed_quote(lines_above + piece.lines_to_unclosed + 1)
        rows = _without_blanks(_Rows(frame, np.arange(frame.height) + rows_above + 1))
        rows_above += frame.height
        lines_above += n_lines
        if len(rows.numbers):
            yield rows


def _without_blanks(rows: _Rows) -> _Rows:
    suspects = (rows.frame.to_series().str.strip_chars().fill_null("") == "").arg_true()
    if suspects.is_empty():
        return rows
    joined = rows.frame[suspects].select(pl.concat_str(pl.all(), ignore_nulls=True)).to_series()
    is_written = np.ones(len(rows.numbers), bool)
    is_written[suspects.filter(joined.str.strip_chars().fill_null("") == "").to_numpy()] = False
    return rows if is_written.all() else _Rows(rows.frame.filter(pl.Series(is_written)), rows.numbers[is_written])


def _without_trailer(rows: _Rows, dialect: Dialect, n_tail: int) -> tuple[_Rows, dict[str, int]]:
    numbers = rows.numbers[-n_tail:]
    tail: Grid = []
    for step, row in zip(np.diff(numbers, prepend=numbers[0]), rows.frame.tail(n_tail).rows(), strict=True):
        if step > 1:
            tail.append([])
        tail.append([cell or "" for cell in row])
    n_above = numbers[0] - 1 - dialect.layout.body
    skipped = find_trailer(tail, dialect.first_rows[:n_above], is_whole=n_above <= len(dialect.first_rows)).skipped
    if not skipped:
        return rows, skipped
    end = -sum(skipped.values())
    return _Rows(rows.frame.head(end), rows.numbers[:end]), skipped


def _table(rows: _Rows, dialect: Dialect, guessed_encoding: str | None, skipped: dict[str, int]) -> Table:
    notes = [f"read as {guessed_encoding}"] if guessed_encoding else []
    if dialect.decimal == ",":
        notes.append("decimal commas")
    return from_polars(
        _named(rows.frame, dialect),
        "file",
        row_numbers=rows.numbers,
        has_header=dialect.layout.has_header,
        separator=dialect.separator,
        decimal=dialect.decimal,
        guessed_encoding=guessed_encoding,
        notes=[*notes, *dialect.layout.notes],
        skipped=skipped,
    )


def _named(frame: pl.DataFrame, dialect: Dialect) -> pl.DataFrame:
    """Without the unused columns, and with a repeated one only once."""
    places: dict[str, int] = {}
    for place, name in enumerate(dialect.layout.names):
        if place not in dialect.unused:
            first = places.setdefault(name or f"column {place + 1}", place)
            if first != place and not frame.to_series(first).equals(frame.to_series(place)):
                raise FileError(f"two different columns are called {name!r}. Rename one")
    if len(places) < frame.width:
        frame = pl.DataFrame([frame.to_series(place) for place in places.values()])
    frame.columns = list(places)
    return frame
