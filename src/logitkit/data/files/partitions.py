"""Columns that a dataset keeps in the names of its folders, as in year=2020/part-0.parquet."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from logitkit.data.files.listing import PARQUET
from logitkit.data.tables import cells
from logitkit.data.tables.stored import Stored, Text
from logitkit.data.tables.table import Table

_MISSING = "__HIVE_DEFAULT_PARTITION__"
_NOT_TEXT = cells.NUMBERS | {cells.Form.TRUTH}


def partition_of(file: Path, given: Path) -> dict[str, str | None]:
    """Only the folders below the one `given` count. For a pattern, those are the folders that it leaves open."""
    if given.is_dir():
        folders = list(file.relative_to(given).parts[:-1])
    else:
        is_parquet = file.suffix.lower() in PARQUET
        folders = [folder for folder in file.parts[:-1] if is_parquet and folder not in given.parts]
    pairs = (folder.partition("=") for folder in folders if "=" in folder[1:])
    return {unquote(name): None if value == _MISSING else unquote(value) for name, _, value in pairs}


def text_columns(partitions: Sequence[Mapping[str, str | None]]) -> set[str]:
    """Those with a word in any folder's name. Their values are believed, so that NA is a level."""
    pairs = {pair for partition in partitions for pair in partition.items()}
    return {name for name, value in pairs if value and cells.form_of(value) not in _NOT_TEXT}


def with_partition(table: Table, partition: Mapping[str, str | None], texts: Collection[str]) -> Table:
    added = {
        name: pl.Series(name, [value], pl.String).new_from_index(0, table.n_rows)
        for name, value in partition.items()
        if name not in table.names
    }
    if not added:
        return table

    def read(name: str) -> Stored:
        if name not in added:
            return table.read(name)
        return Text(added[name].alias(""), "frame" if name in texts else "file")

    frame = pl.DataFrame(table.frame).hstack(list(added.values()))
    return replace(table, names=[*table.names, *added], read=read, frame=frame)
