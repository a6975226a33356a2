"""A table from whatever the user has."""

import os
from typing import Any

from logitkit.data.tables.frames import from_frame
from logitkit.data.tables.reading import AUTOMATIC, Reading
from logitkit.data.tables.table import Table


def as_table(data: Any, reading: Reading = AUTOMATIC) -> Table:
    """From a path, a pandas, polars or Arrow frame, a dict of columns, a list of dicts, or a matrix of numbers."""
    if isinstance(data, str | os.PathLike):
        from logitkit.data.tables.files import read_table

        return read_table(data, reading)
    reading.require_unset()
    return data if isinstance(data, Table) else from_frame(data)
