"""Opens a table by its file's name."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import polars as pl

from logitkit.data.files.delimited import read_delimited
from logitkit.data.files.reading import AUTOMATIC, Reading
from logitkit.data.files.sheets import read_sheet
from logitkit.data.files.sizing import matching_files
from logitkit.data.tables.frames import from_polars
from logitkit.data.tables.table import Table
from logitkit.errors import FileError, SettingError

MOST_UNPACKED = 8 << 30  # Bytes of text from a compressed file.
SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Any failure to read becomes an error that names the file."""
    try:
        yield
    except (
        OSError,
        EOFError,
        FileError,
        lzma.LZMAError,
        zlib.error,
        zipfile.BadZipFile,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise FileError(f"Cannot read {os.fspath(path)!r}: {reason.rstrip('.')}.") from None


def open_text(path: Path) -> IO[bytes]:
    """The bytes of a text file, unpacked if its name says so. "-" is the standard input."""
    if str(path) == "-":
        return sys.stdin.buffer
    if path.suffix.lower() == ".zip":
        archive = zipfile.ZipFile(path)
        members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(members) != 1:
            raise FileError(f"it holds {len(members)} files, and one is needed")
        return archive.open(members[0])
    return _UNPACKERS.get(path.suffix.lower(), open)(path, "rb")


def read_table(path: str | os.PathLike[str], reading: Reading = AUTOMATIC) -> Table:
    file = Path(path).expanduser()
    with naming(path):
        if file.suffix.lower() in SHEETS:
            table = read_sheet(file.read_bytes(), reading)
        elif reading.sheet is not None:
            raise SettingError("sheet applies only to a spreadsheet file.")
        elif file.suffix.lower() in PARQUET:
            table = from_polars(pl.read_parquet(file, glob=False), "frame")
        else:
            table = read_delimited(_contents(file), reading)
    return table


def _contents(file: Path) -> bytes:
    with open_text(file) as stream:
        if isinstance(stream, io.BufferedReader):
            return stream.read()
        text = io.BytesIO()
        while part := stream.read(1 << 24):
            if text.write(part) and text.tell() > MOST_UNPACKED:
                raise FileError(f"it unpacks to more than {MOST_UNPACKED >> 30} GB")
        return text.getvalue()


class File(NamedTuple):
    path: Path
    origin: str | None  # For messages, if the data has several files.

    def batches(self, reading: Reading, size: int) -> Iterator[Table]:
        """At least one, each from about `size` bytes."""
        from logitkit.data.files.streaming import batches

        for table in batches(self.path, reading, size=size):
            table.origin = self.origin
            yield table

    def whole(self, reading: Reading) -> Table:
        table = read_table(self.path, reading)
        table.origin = self.origin
        return table


def find_files(path: str | os.PathLike[str]) -> list[File]:
    files = matching_files(path)
    return [
        File(file if str(file) == "-" else file.absolute(), str(file) if len(files) > 1 else None) for file in files
    ]
