"""JSON Lines: an object for each row."""

import io
import json
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from logitkit.data.files.grid.layout import MOST_COLUMNS
from logitkit.data.files.objects import from_cells
from logitkit.data.files.reading import Reading
from logitkit.data.files.text.decoding import Decoded
from logitkit.data.tables.table import Table
from logitkit.errors import FileError


def batches(stream: IO[bytes], reading: Reading, size: int) -> Iterator[Table]:
    """One table, since any row may bring a new column or another type."""
    text = Decoded(stream, reading.encoding)
    lines = io.BytesIO(b"".join(text))
    rows = {number: _row(line.decode(), number) for number, line in enumerate(lines, 1) if line.strip()}
    names = dict.fromkeys(name for row in rows.values() for name in row)
    if not names:
        raise FileError("it is empty")
    if len(names) > MOST_COLUMNS:
        raise FileError(f"it has {len(names):,} columns, and the limit is {MOST_COLUMNS:,}")
    columns = {name: [row.get(name) for row in rows.values()] for name in names}
    yield from_cells(columns, "frame", missing=(), row_numbers=np.array(list(rows)), guessed_encoding=text.guess)


def _row(line: str, number: int) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except ValueError, RecursionError:
        row = None
    if not isinstance(row, dict):
        raise FileError(f"line {number} is not one JSON object, as each line of JSON Lines must be")
    return row
