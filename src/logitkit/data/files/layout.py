"""Where the table lies in a grid of cells, and what its columns are called."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from logitkit._support.wording import counted
from logitkit.data.files.reading import Reading
from logitkit.data.tables import cells
from logitkit.data.tables.frames import from_polars
from logitkit.data.tables.table import Table
from logitkit.errors import FileError

MOST_COLUMNS = 100_000  # Wider data comes as a matrix.
HEAD_ROWS = 200  # That are looked at: well past any titles, and still quick.
Grid = list[list[str]]


class Layout(NamedTuple):
    names: list[str]  # Empty for a column with no name.
    body: int  # The index of the first row of data.
    has_header: bool
    titles: int  # Rows with text above the table.
    notes: tuple[str, ...] = ()  # What was skipped, titles included, in words for `Table.notes`.


def _is_number(cell: str) -> bool:
    return cells.form_of(cell) in cells.NUMBERS


def decimal_mark(sample: Iterable[str]) -> str | None:
    """The mark that most cells show beyond doubt, as `1,5` does and `1,500` does not."""
    forms = Counter(cells.form_of(cell.strip()) for cell in sample)
    votes = {mark: forms[form] for mark, form in cells.SURE.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def usual_width(rows: Grid) -> int:
    """The commonest number of cells in a row; on a tie, the largest."""
    counts = Counter(len(row) for row in rows if any(row))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def find_layout(head: Grid, reading: Reading) -> Layout:
    """`head` is the top of the file from its first row, blank ones included: `reading.skip_rows`, and `HEAD_ROWS`."""
    header = reading.header
    skip = reading.skip_rows or 0
    rows = [[cell.strip() for cell in row] if k >= skip else [] for k, row in enumerate(head)]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise FileError("it is empty")
    width = usual_width(rows)
    usual = sorted(filter(None, filled))[sum(map(bool, filled)) // 2]
    if width > MOST_COLUMNS:
        raise FileError(f"it has {width:,} columns, and the limit is {MOST_COLUMNS:,}")

    def is_title(row: list[str], count: int) -> bool:
        short = count < min(2, usual) or count <= usual / 2 or len(row) < width - 1 or row[0].startswith("#")
        numbers_only = all(_is_number(cell) or cells.is_gap(cell) for cell in row)
        return count == 0 or (short and not numbers_only and not (len(row) == width and row[0] == "#"))

    top = next((k for k, row in enumerate(rows) if not is_title(row, filled[k])), filled.index(max(filled)))
    first = rows[top]
    below = [row for row in rows[top + 1 :] if any(row)]
    titles = sum(map(bool, filled[:top]))
    if len(first) == width - 1 and below and all(row[-1] for row in below if len(row) == width):
        first = ["", *first]  # R writes no name over the row names.
    width = max(width, len(first))
    if not (_holds_names(first, below, top) if header is None else header):
        return Layout([f"x{j + 1}" for j in range(width)], top, False, titles)
    return Layout([" ".join(name.split()) for name in first] + [""] * (width - len(first)), top + 1, True, titles)


def _holds_names(first: list[str], below: Grid, index: int) -> bool:
    if len(first) > 2 and [name for name in first if name] == [str(j) for j in range(sum(map(bool, first)))]:
        return True  # pandas numbers its columns.
    over_numbers = []
    repeated = []
    for j, cell in enumerate(first):
        column = [row[j] for row in below[:50] if j < len(row) and not cells.is_gap(row[j])]
        if 2 * sum(map(_is_number, column)) > len(column):
            over_numbers.append(cell)
        elif column:
            repeated.append(cell in column)
    words = [cell for cell in over_numbers if not (_is_number(cell) or cells.is_gap(cell))]
    numbers = [cell for cell in over_numbers if _is_number(cell)]
    if (
        words
        and len(numbers) >= len(words)
        and not (all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers))
    ):
        raise FileError(
            f"row {index + 1} mixes numbers with {words[0]!r}, so it could hold names or data. "
            "Correct it, or say which with the option header"
        )
    if over_numbers:
        return bool(words)
    return not (all(repeated) if repeated else all(map(_is_number, first)))


def assemble(body: pl.DataFrame, layout: Layout, decimal: str | None, notes: list[str], whole: bool = True) -> Table:
    """The table, without its blank rows and unnamed empty columns. `body` has a column for each name.

    A part of a file, which is not `whole`, keeps every column, and may have no rows.
    """

    def blank(series: pl.Series) -> pl.Series:
        return series.str.strip_chars().fill_null("") == "" if series.dtype == pl.String else series.is_null()

    columns: dict[str, pl.Series] = {}
    for j, (name, series) in enumerate(zip(layout.names, body.iter_columns(), strict=True)):
        if whole and not (name and layout.has_header) and blank(series).all():
            continue
        name = name or f"column {j + 1}"
        if name in columns and not columns[name].equals(series):
            raise FileError(f"two different columns are called {name!r}. Rename one")
        columns[name] = series
    # Until the end the columns go by position, since polars takes some names for patterns.
    frame = pl.DataFrame(list(columns.values())).rechunk()
    row_numbers = pl.int_range(layout.body + 1, layout.body + 1 + frame.height, eager=True)
    if frame.width and all(series.has_nulls() or series.dtype == pl.String for series in frame):
        used = ~blank(frame.to_series())
        for series in frame:
            used = used if used.all() else used | ~blank(series)
        if not used.all():
            frame = frame.filter(used)
            row_numbers = row_numbers.filter(used)
    frame.columns = list(columns)
    if whole and frame.is_empty():
        raise FileError("it has no rows of data")
    if layout.titles:
        notes = [*notes, f"skipped {counted(layout.titles, 'row')} above the table"]
    return from_polars(
        frame, "file", row_numbers=row_numbers.to_numpy(), decimal=decimal, has_header=layout.has_header, notes=notes
    )
