"""A file of any size, as one table after another."""

import codecs
import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl

from logitkit.data.files import delimited
from logitkit.data.files.layout import assemble
from logitkit.data.files.opening import PARQUET, SHEETS, naming, open_text, read_table
from logitkit.data.files.reading import Reading
from logitkit.data.tables.frames import from_polars
from logitkit.data.tables.table import Table
from logitkit.errors import FileError

BATCH_BYTES = 1 << 22  # Enough to keep the parser's threads busy.
_LONGEST_ROW = 1 << 28  # Bytes. A longer one is a quotation that never ends.


def batches(
    path: str | os.PathLike[str], reading: Reading, *, as_typed: bool = False, size: int = BATCH_BYTES
) -> Iterator[Table]:
    """With `as_typed`, every cell of a text file stays text in `Table.frame`."""
    file = Path(path).expanduser()
    if reading.sheet is not None or file.suffix.lower() in SHEETS:
        yield read_table(path, reading)
        return
    with naming(path):
        if file.suffix.lower() in PARQUET:
            scan = pl.scan_parquet(file, glob=False)
            total = scan.select(pl.len()).collect().item()
            step = max(1000, size // (2 * len(scan.collect_schema())))
            for start in range(0, max(total, 1), step):
                yield from_polars(scan.slice(start, step).collect(), "frame", first_row=start)
        else:
            with open_text(file) as stream:
                yield from _text_batches(stream, as_typed, size, reading)


def _text_batches(stream: IO[bytes], as_typed: bool, size: int, reading: Reading) -> Iterator[Table]:
    dialect = None
    before = 0
    for data in _whole_rows(_as_utf8(stream, reading.encoding, size)):
        if dialect is None:
            dialect = delimited.sniff(data, reading)
        body = dialect.parse(data, before, True)
        layout = dialect.layout._replace(body=before or dialect.layout.body)
        before = layout.body + body.height
        table = assemble(body, layout, dialect.decimal, dialect.notes(), whole=False)
        table.separator = dialect.separator
        yield table


def _as_utf8(stream: IO[bytes], encoding: str | None, size: int) -> Iterator[bytes]:
    head = stream.read(max(size, 1 << 16))
    sample = (
        head
        if len(head) < max(size, 1 << 16)
        else head[: head.rfind(b"\n") // 4 * 4 if b"\0" in head[:100] else head.rfind(b"\n")]
    )
    encoding = encoding or delimited.detect_encoding(sample)
    try:
        decoder = codecs.getincrementaldecoder(encoding)()
        plain = codecs.lookup(encoding).name == "utf-8"
        data = head.removeprefix(codecs.BOM_UTF8)
        while data:
            yield (
                data
                if plain and data.isascii() and not decoder.getstate()[0]
                else decoder.decode(data).removeprefix("\ufeff").encode()
            )
            data = stream.read(size)
        decoder.decode(b"", True)
    except (LookupError, UnicodeError):
        raise FileError(f"it cannot be decoded as {encoding}; set the option encoding") from None


def _whole_rows(parts: Iterator[bytes]) -> Iterator[bytes]:
    """Cut at line ends that are outside quotation marks."""
    rest = b""
    any_yet = False
    for part in parts:
        data = rest + part
        data = data if b"\n" in data else data.replace(b"\r", b"\n")
        end = data.rfind(b"\n") + 1
        odd = b'"' in data and data.count(b'"', 0, end) % 2
        while odd and end:
            earlier = data.rfind(b"\n", 0, end - 1) + 1
            odd = odd ^ data.count(b'"', earlier, end) % 2
            end = earlier
        if len(rest := data[end:]) > _LONGEST_ROW:
            raise FileError("a row is longer than 256 MB, or a quotation mark is not closed")
        if end:
            any_yet = True
            yield data[:end]
    if rest.strip() or not any_yet:
        yield rest
