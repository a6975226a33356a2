"""Tables from whatever the user has, and the columns that a model needs of them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from logitkit.data.files.reading import AUTOMATIC, Reading
from logitkit.data.meanings.columns import Wanted, evidence_on, gathered, read_with
from logitkit.data.meanings.deciding import follow
from logitkit.data.meanings.meaning import Meaning
from logitkit.data.tables.frames import from_frame
from logitkit.data.tables.table import Table
from logitkit.matrix.sources.cluster import is_dask
from logitkit.matrix.sources.held import Held
from logitkit.matrix.storage.foreign import to_host

BATCH_BYTES = 1 << 24  # More is no faster.


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def tables_in(data: Any, reading: Reading = AUTOMATIC, size: int = BATCH_BYTES) -> Iterator[Table]:
    """At least one, from a path, a pandas, polars or Arrow frame, a dict of columns, a list of dicts, or a matrix."""
    if is_path(data):
        from logitkit.data.files.opening import find_files

        for file in find_files(data):
            yield from file.batches(reading, size)
    elif isinstance(data, Table):
        yield data
    else:
        reading.require_unset()
        yield from_frame(data.compute() if is_dask(data) else to_host(data))


def read_as_trained(
    tables: Iterable[Table],
    roles: Mapping[str, str],
    meanings: Mapping[str, Meaning],
    known: Mapping[str, Sequence[Any]],
    decimal: str | None = None,
) -> Table:
    """One table, whose cells mean what they meant in the training data. `known` has each column's levels."""
    meanings = {
        name: meanings.get(name, Meaning("number" if role == "number" else "label")) for name, role in roles.items()
    }
    missing = {name: meaning.missing for name, meaning in meanings.items()}
    labelled = {name for name, meaning in meanings.items() if meaning.kind == "label"}
    tables = iter(tables)
    first = next(tables)
    usual = None if first.separator == ";" else "."
    marks = {name: decimal or own.decimal or usual for name, own in meanings.items() if own.decimal != "file"}
    wanted = Wanted(roles, missing, keep_text=labelled, marks=marks, known=known)
    seen = list(map(wanted.look, chain([first], tables)))
    parts = Held(seen)
    readers = {
        name: follow(
            evidence_on(name, survey, parts, seen[0], decimal), roles[name], meanings[name], known.get(name, ())
        )
        for name, survey in wanted.survey(parts).items()
    }
    return gathered(list(map(partial(read_with, readers), seen)))
