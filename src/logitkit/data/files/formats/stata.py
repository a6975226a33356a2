"""Stata's .dta files."""

from collections.abc import Iterator
from pathlib import Path

import pyreadstat

from logitkit.data.files.formats.labelled import read_labelled
from logitkit.data.files.reading import Reading
from logitkit.data.tables.table import Table


def batches(path: Path, reading: Reading, size: int) -> Iterator[Table]:
    yield read_labelled(pyreadstat.read_dta, path, reading, "Stata")
