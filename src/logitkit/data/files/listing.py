"""Which files a path means."""

import glob
import os
import re
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from logitkit.errors import FileError

PARQUET = (".parquet", ".pq", ".parq")
_VERSIONED = {"a Delta": "_delta_log", "a Hudi": ".hoodie", "an Iceberg": "metadata/*.metadata.json"}


def matching_files(path: str | os.PathLike[str]) -> list[Path]:
    """The file itself, a folder's Parquet files, or what a pattern matches, in sorted order."""
    given = Path(path).expanduser()
    if str(given) == "-" or (not given.is_dir() and (given.exists() or not re.search(r"[*?[]", str(given)))):
        return [given]
    files = _in_dataset(given) if given.is_dir() else _matches(given)
    if not files:
        raise FileError(f"Cannot read {os.fspath(path)!r}: no {'Parquet ' * given.is_dir()}file matches it.")
    return files


def refuse_joining(output: Path, path: str | os.PathLike[str]) -> None:
    """An output must not become one of the files of the folder that is read."""
    folder = Path(path).expanduser().resolve()
    target = output.expanduser().resolve()
    if not (folder.is_dir() and target.is_relative_to(folder) and target.suffix.lower() in PARQUET):
        return
    if not any(map(_is_bookkeeping, target.relative_to(folder).parts)):
        raise FileError(
            f"Cannot write {str(output)!r}: it would be read as more rows of {os.fspath(path)!r}. "
            "Write it outside that folder."
        )


def _in_dataset(folder: Path) -> list[Path]:
    files = []
    for parent, folders, names in os.walk(folder):
        _refuse_versioned(Path(parent))
        folders[:] = [name for name in folders if not _is_bookkeeping(name)]
        files += [Path(parent, name) for name in names if not _is_bookkeeping(name)]
    return sorted(filter(_is_parquet, files))


def _matches(pattern: Path) -> list[Path]:
    """A pattern finds a writer's bookkeeping, such as _temporary, only by spelling it out."""

    def is_meant(file: Path) -> bool:
        parts = file.parts if file.suffix.lower() in PARQUET or file.name == "_SUCCESS" else ()
        return file.is_file() and all(_is_spelt(part, pattern) for part in parts if _is_bookkeeping(part))

    files = sorted(filter(is_meant, map(Path, glob.glob(str(pattern), recursive=True))))
    for folder in {folder for file in files if file.suffix.lower() in PARQUET for folder in file.parents}:
        _refuse_versioned(folder)
    return files


def _is_spelt(name: str, pattern: Path) -> bool:
    return any(part[0] == name[0] and fnmatch(name, part) for part in pattern.parts)


def _is_bookkeeping(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _is_parquet(file: Path) -> bool:
    """Hive and Athena give their files no suffix."""
    if file.suffix.lower() in PARQUET:
        return True
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(5) == b"PAR1\x15"
    return False


def _refuse_versioned(folder: Path) -> None:
    """Such a table keeps the files of deleted rows, and only its log says which they are."""
    for what, mark in _VERSIONED.items():
        if any(folder.glob(mark)):
            raise FileError(
                f"Cannot read {str(folder)!r}: it is {what} table, whose files may hold deleted rows. "
                "Load it with its own library and pass the frame, or export it as Parquet."
            )
