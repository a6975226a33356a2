"""SPSS's .sav, .zsav and .por files."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyreadstat

from logitkit.data.files.formats.labelled import begins_with, load, read_labelled
from logitkit.data.files.reading import Reading
from logitkit.data.tables.table import Table

_WIDEST_RANGE = 100  # Of missing values, whose whole numbers are kept one by one.


def batches(path: Path, reading: Reading, size: int) -> Iterator[Table]:
    is_portable = not begins_with(path, b"$FL") and reading.encoding is None
    table = read_labelled(pyreadstat.read_por if is_portable else pyreadstat.read_sav, path, reading, "SPSS")
    yield table if is_portable else replace(table, missing=_declared_missing(path, reading))


def _declared_missing(path: Path, reading: Reading) -> dict[str, list[float]]:
    """They are missing in this file already. The model keeps them for new data."""
    about = load(partial(pyreadstat.read_sav, metadataonly=True, user_missing=True), path, reading, "SPSS")[1]
    return {name: [code for each in ranges for code in _codes(**each)] for name, ranges in about.missing_ranges.items()}


def _codes(lo: float | str, hi: float | str) -> list[float]:
    if isinstance(lo, str) or isinstance(hi, str) or not hi - lo <= _WIDEST_RANGE:
        return []
    return sorted({lo, hi, *map(float, range(math.ceil(lo), math.floor(hi) + 1))})
