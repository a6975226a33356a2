"""Which files a path means, and whether they fit in memory."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

from logitkit.errors import FileError, SettingError

_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


def matching_files(path: str | os.PathLike[str]) -> list[Path]:
    """The file itself, a folder's Parquet files, or what a pattern matches, in sorted order."""
    file = Path(path).expanduser()
    if not file.is_dir() and (file.exists() or not re.search(r"[*?[]", str(file))):
        return [file]
    found = file.glob("**/*.parquet") if file.is_dir() else map(Path, glob.glob(str(file), recursive=True))
    if not (files := sorted(each for each in found if each.is_file())):
        raise FileError(f"Cannot read {os.fspath(path)!r}: no {'Parquet ' * file.is_dir()}file matches it.")
    return files


def budget_in_bytes(memory: str | float | None) -> float:
    """By default, half of what the machine or the container has."""
    if memory is None:
        total = 8e9
        with suppress(AttributeError, ValueError, OSError):
            total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
            total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
        return total / 2
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:e\+?\d+)?)\s*([kmgt]i?|)b?\s*", str(memory).lower())
    if not match or not float(match[1]):
        raise SettingError(f"memory must be a size such as '500MB' or '2GB'; got {memory!r}.")
    return float(match[1]) * _UNITS[match[2]]
