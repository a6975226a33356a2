"""Parquet files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from logitkit.data.files.reading import Reading
from logitkit.data.tables.arrow import lost_orders
from logitkit.data.tables.frames import from_arrow
from logitkit.data.tables.table import Table
from logitkit.errors import FileError

_BYTES_PER_CELL = 2  # That a cell counts for: it swells far less than text does as it is read.
_LEAST_ROWS = 1000  # That repay the cost of a batch.


def batches(path: Path, reading: Reading, size: int) -> Iterator[Table]:
    try:
        with ParquetFile(path, pre_buffer=False) as file:
            notes = [
                f"the levels of {name!r} in ascending order, as the file lacks their own (save them as text to keep it)"
                for name in lost_orders(file.schema_arrow)
            ]
            start = 0
            for part in _parts(file, rows_in_batch(size, len(file.schema_arrow))):
                yield replace(from_arrow(part, first_row=start, n_rows_in_all=file.metadata.num_rows), notes=notes)
                start += part.num_rows
    except (pa.ArrowException, OSError) as error:
        raise FileError(f"it is damaged or not a Parquet file ({str(error).splitlines()[0].rstrip('.')})") from None


def rows_in_batch(size: int, n_columns: int) -> int:
    return max(_LEAST_ROWS, size // (_BYTES_PER_CELL * max(n_columns, 1)))


def _parts(file: ParquetFile, n_rows: int) -> Iterator[pa.Table]:
    if file.metadata.num_rows <= n_rows:
        yield file.read()
        return
    # pyarrow ends a batch wherever a dictionary changes, so short ones are joined again.
    held: list[pa.RecordBatch] = []
    for batch in file.iter_batches(n_rows):
        held.append(batch)
        if 2 * sum(map(len, held)) > n_rows:
            yield pa.Table.from_batches(held, file.schema_arrow)
            held = []
    if held:
        yield pa.Table.from_batches(held, file.schema_arrow)
