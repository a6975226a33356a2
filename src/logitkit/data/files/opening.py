"""The files that a path means, each as tables, whatever its format."""

import csv
import lzma
import os
import shutil
import sys
import weakref
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import IO

import polars as pl

from logitkit._support.forks import require_polars
from logitkit._support.scratch import scratch_folder
from logitkit.data.files import packing
from logitkit.data.files.formats.registry import HEAD_BYTES, format_of, packing_of
from logitkit.data.files.listing import matching_files
from logitkit.data.files.partitions import partition_of, text_columns, with_partition
from logitkit.data.files.reading import Reading
from logitkit.data.tables.table import Table
from logitkit.errors import FileError

STANDARD_INPUT = Path("-")
_FAILURES = (
    OSError,
    EOFError,
    FileError,
    UnicodeError,
    csv.Error,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


@dataclass
class File:
    path: Path  # Absolute, or "-" for the standard input.
    name: str  # As the user gave it.
    origin: str | None = None  # For messages, if the data has several files.
    partition: Mapping[str, str | None] = field(default_factory=dict)  # Columns that its folders' names give.
    texts: Collection[str] = ()  # Those of them that hold text, judged by all the files.
    kept: Path | None = None  # A copy, if it is a pipe, which can be read only once.

    def batches(self, reading: Reading, size: int) -> Iterator[Table]:
        """At least one, each from about `size` bytes if the format can be read in parts."""
        with _naming(self.name), ExitStack() as stack:
            for table in self._tables(reading, size, stack):
                yield replace(with_partition(table, self.partition, self.texts), origin=self.origin)

    def whole(self, reading: Reading) -> Table:
        (table,) = self.batches(reading, sys.maxsize)
        return table

    def keep_if_piped(self) -> None:
        if self.path != STANDARD_INPUT and not (self.path.is_fifo() or self.path.is_char_device()):
            return
        lifetime = ExitStack()
        folder = _scratch(lifetime)
        weakref.finalize(self, lifetime.close)
        with _naming(self.name), ExitStack() as stack:
            stream = sys.stdin.buffer if self.path == STANDARD_INPUT else stack.enter_context(self.path.open("rb"))
            self.kept = _copied(stream, folder / self.path.name)

    def _tables(self, reading: Reading, size: int, stack: ExitStack) -> Iterator[Table]:
        path = _rightly_named(self.kept or self.path, stack)
        with packing.unpacked(path) as stream:
            found = format_of(packing.inner_name(path), stream.read(HEAD_BYTES))
        found.require_options(reading)
        if found.stands_alone and self.origin:
            raise FileError(f"{found.name} cannot be one of several. Join them, end to end, in one file")
        reader = import_module(f"{__package__}.formats.{found.module}")
        if not found.is_text and path.suffix.lower() not in packing.SUFFIXES:
            return reader.batches(path, reading, size)
        stream = stack.enter_context(packing.unpacked(path))
        return reader.batches(stream if found.is_text else _copied(stream, _scratch(stack) / "unpacked"), reading, size)


def find_files(path: str | os.PathLike[str]) -> list[File]:
    require_polars("Reading a file")
    found = matching_files(path)
    partitions = [partition_of(file, Path(path).expanduser()) for file in found]
    texts = text_columns(partitions)
    files = [
        File(
            path=file if file == STANDARD_INPUT else file.absolute(),
            name=str(file),
            origin=str(file) if len(found) > 1 else None,
            partition=partition,
            texts=texts,
        )
        for file, partition in zip(found, partitions, strict=True)
    ]
    for file in files:
        file.keep_if_piped()
    return files


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Any failure to read becomes an error that names the file."""
    try:
        yield
    except _FAILURES as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        if isinstance(error, zipfile.BadZipFile):
            reason = f"it is damaged or cut short ({reason})"
        raise FileError(f"Cannot read {name!r}: {reason.rstrip('.')}.") from None


def _rightly_named(path: Path, stack: ExitStack) -> Path:
    """The file, or a copy whose suffix says truly whether it is packed."""
    actual = packing_of(path)
    claimed = path.suffix.lower() if path.suffix.lower() in packing.SUFFIXES else ""
    if actual == claimed:
        return path
    name = f"{path.stem if claimed else path.name}{actual}"
    with path.open("rb") as stream:
        return _copied(stream, _scratch(stack) / name)


def _scratch(stack: ExitStack) -> Path:
    return stack.enter_context(scratch_folder())


def _copied(stream: IO[bytes], target: Path) -> Path:
    with target.open("wb") as copy:
        shutil.copyfileobj(stream, copy)
    return target
