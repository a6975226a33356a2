"""Arrow's own files and streams, also called Feather."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from logitkit.data.files.formats.parquet import rows_in_batch
from logitkit.data.files.reading import Reading
from logitkit.data.tables.frames import from_arrow
from logitkit.data.tables.table import Table
from logitkit.errors import FileError


def batches(path: Path, reading: Reading, size: int) -> Iterator[Table]:
    try:
        whole = _read(path)
        whole.validate(full=True)  # Offsets that point outside the file would crash whatever followed them.
    except (pa.ArrowException, OSError, TypeError) as error:
        raise FileError(
            f"it is damaged, or not an Arrow file that pyarrow reads ({str(error).splitlines()[0].rstrip('.')})"
        ) from None
    step = rows_in_batch(size, whole.num_columns)
    for start in range(0, max(whole.num_rows, 1), step):
        yield from_arrow(whole.slice(start, min(step, whole.num_rows)), first_row=start, n_rows_in_all=whole.num_rows)


def _read(path: Path) -> pa.Table:
    with pa.OSFile(str(path)) as file:
        start = file.read(4)
        file.seek(0)
        if start == b"FEA1":
            from pyarrow.feather import read_table

            return read_table(file)
        return (pa.ipc.open_file if start == b"ARRO" else pa.ipc.open_stream)(file).read_all()
