"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator, Sequence
from typing import IO, Any

import arff
import numpy as np
import polars as pl

from logitkit.data.files.reading import Reading
from logitkit.data.files.text.decoding import Decoded
from logitkit.data.tables.columns import Labels, Numbers
from logitkit.data.tables.stored import Stored, Text
from logitkit.data.tables.table import Table
from logitkit.errors import FileError

_ATTRIBUTE = re.compile(r"""(?i)(\s*@attribute)\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*?)\s*""")
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,14}")


def batches(stream: IO[bytes], reading: Reading, size: int) -> Iterator[Table]:
    text = Decoded(stream, reading.encoding)
    lines = (_as_understood(line.decode()) for line in b"".join(text).splitlines())
    try:
        content = arff.load(lines, encode_nominal=True)
    except (arff.ArffException, ValueError, IndexError) as error:
        raise FileError(f"it is not valid ARFF: {_reason(error)}") from None
    kinds = dict(content["attributes"])
    rows = content["data"]
    cells = {name: [row[j] for row in rows] for j, name in enumerate(kinds)}
    stored = {name: _stored(cells[name], kind) for name, kind in kinds.items()}
    frame = pl.DataFrame([_series(cells[name], kind).alias(name) for name, kind in kinds.items()])
    yield Table(list(kinds), len(rows), stored.__getitem__, guessed_encoding=text.guess, frame=frame)


def _as_understood(line: str) -> str:
    """The library has no dates, cuts the fraction off an "integer", and wants single spaces."""
    if not (match := _ATTRIBUTE.fullmatch(line)):
        return re.sub(r"(?i)^\s*@relation\s.*", "@relation table", line)
    kind = re.sub(r"(?i)^date\b.*", "string", match[3])
    kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", kind)
    return f"@attribute {match[2]} {kind}"


def _reason(error: Exception) -> str:
    try:
        return str(error)
    except TypeError, ValueError:  # The library's messages fail on a cell that holds a percent sign.
        return f"see line {getattr(error, 'line', '?')}"


def _stored(cells: Sequence[Any], kind: str | list[str]) -> Stored:
    if kind == "STRING":
        return Text(_series(cells, kind), "frame")
    if isinstance(kind, str):
        return Numbers(np.array(cells, np.float64), None)
    codes = np.array([-1 if code is None else code for code in cells], np.int32)
    return Labels.of_categories(codes, _levels(kind))


def _levels(declared: list[str]) -> list[Any]:
    """{0,1} are the numbers that any other format would give."""
    are_whole = all(_WHOLE.fullmatch(str(level)) for level in declared)
    return list(map(int if are_whole else str, declared))


def _series(cells: Sequence[Any], kind: str | list[str]) -> pl.Series:
    if isinstance(kind, str):
        return pl.Series(cells, dtype=pl.String if kind == "STRING" else pl.Float64)
    return pl.Series(_levels(kind)).gather(pl.Series(cells, dtype=pl.UInt32))
