"""SPSS's .sav, .zsav and .por files."""

from collections.abc import Iterator
from pathlib import Path

import pyreadstat

from logitkit.data.files.formats.labelled import begins_with, read_labelled
from logitkit.data.files.reading import Reading
from logitkit.data.tables.table import Table


def batches(path: Path, reading: Reading, size: int) -> Iterator[Table]:
    is_portable = not begins_with(path, b"$FL") and reading.encoding is None
    yield read_labelled(pyreadstat.read_por if is_portable else pyreadstat.read_sav, path, reading, "SPSS")
