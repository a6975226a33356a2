"""Columns that a dataset keeps in the names of its folders, as in year=2020/part-0.parquet."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from logitkit.data.files.listing import PARQUET
from logitkit.data.tables.stored import Stored, Text
from logitkit.data.tables.table import Table

_MISSING = "__HIVE_DEFAULT_PARTITION__"


def partition_of(file: Path, given: Path) -> dict[str, str | None]:
    """Only the folders below the one `given` count. For a pattern, those are the folders that it leaves open."""
    if given.is_dir():
        folders = list(file.relative_to(given).parts[:-1])
    else:
        is_parquet = file.suffix.lower() in PARQUET
        folders = [folder for folder in file.parts[:-1] if is_parquet and folder not in given.parts]
    pairs = (folder.partition("=") for folder in folders if "=" in folder[1:])
    return {unquote(name): None if value == _MISSING else unquote(value) for name, _, value in pairs}


def with_partition(table: Table, partition: Mapping[str, str | None]) -> Table:
    added = {
        name: pl.Series(name, [value], pl.String).new_from_index(0, table.n_rows)
        for name, value in partition.items()
        if name not in table.names
    }
    if not added:
        return table

    def read(name: str) -> Stored:
        return Text(added[name].alias(""), "file") if name in added else table.read(name)

    frame = pl.DataFrame(table.frame).hstack(list(added.values()))
    return replace(table, names=[*table.names, *added], read=read, frame=frame)
