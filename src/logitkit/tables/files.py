"""Opens a table by its file's name."""

import os
from pathlib import Path

from logitkit.errors import FileError, SettingError
from logitkit.tables.delimited import read_delimited
from logitkit.tables.table import Table


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Table:
    """Each option that is None is worked out from the file."""
    if decimal not in (None, ".", ","):
        raise SettingError(f"decimal must be '.' or ','; got {decimal!r}.")
    try:
        return read_delimited(Path(path).expanduser().read_bytes(), encoding, separator, decimal, header)
    except OSError as error:
        raise FileError(f"Cannot read {os.fspath(path)!r}: {error.strerror or error}.") from None
    except FileError as error:
        raise FileError(f"Cannot read {os.fspath(path)!r}: {error}.") from None
