"""The bytes inside a compressed file."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from logitkit.errors import FileError

_UNPACKERS: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SUFFIXES = (*_UNPACKERS, ".zip")
_ALWAYS_ALLOWED = 2_000_000_000  # Bytes unpacked, however small the file.
_MOST_RATIO = 100  # Beyond that. Real tables shrink by 3 to 20 times.
_STEP = 1 << 20  # Bytes unpacked between checks.
_UNWATCHED = 4 * _STEP  # Too little to do harm, whatever the ratio.


def unpacked(path: Path) -> IO[bytes]:
    """A seekable stream of the file's bytes, unpacked if its name says that it is packed."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        return _unzipped(path)
    if suffix in _UNPACKERS:
        return io.BufferedReader(_Watched(path, _UNPACKERS[suffix]))
    return path.open("rb")


def inner_name(path: Path) -> str:
    """The name of the file that was packed."""
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return _only_member(archive).filename
    return path.stem if suffix in _UNPACKERS else path.name


def _require_modest(path: Path, n_bytes: int) -> None:
    limit = max(_ALWAYS_ALLOWED, _MOST_RATIO * path.stat().st_size)
    if n_bytes > limit:
        raise FileError(
            f"it unpacks to more than {limit / 1e9:,.0f} GB, over {_MOST_RATIO} times its size. "
            "If that is right, unpack it first"
        )


def _only_member(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    members = [each for each in archive.infolist() if not each.is_dir() and not each.filename.startswith("__MACOSX")]
    if len(members) != 1:
        raise FileError(f"it holds {len(members)} files, and one is needed")
    return members[0]


def _unzipped(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        member = _only_member(archive)
        _require_modest(path, member.file_size)  # zipfile gives no more than the stated size.
        try:
            return archive.open(member)
        except RuntimeError:
            raise FileError("it has a password, or is packed in an unusual way. Unpack it first") from None


class _Watched(io.RawIOBase):
    """These formats state no size that can be trusted. So a file is measured once it swells unusually fast."""

    def __init__(self, path: Path, unpack: Callable[[Any], Any]) -> None:
        self._path = path
        self._unpack = unpack
        self._packed = path.open("rb")
        self._stream = unpack(self._packed)
        self._is_measured = False

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(memoryview(buffer)[:_STEP])
        if not self._is_measured and self._stream.tell() > max(_UNWATCHED, _MOST_RATIO * self._packed.tell()):
            self._measure()
        return count

    def _measure(self) -> None:
        with self._unpack(self._path) as stream:
            while stream.read(_STEP):
                _require_modest(self._path, stream.tell())
        self._is_measured = True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        if hasattr(self, "_stream"):  # Not if the file could not be opened.
            self._stream.close()
            self._packed.close()
        super().close()
