"""Files are written whole or not at all, and never over an input."""

import codecs
import os
import secrets
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from logitkit._support.wording import listed
from logitkit.errors import FileError

Place = str | os.PathLike[str]


def check_output(path: Place, inputs: Iterable[Place | None], suffixes: Sequence[str] = ()) -> None:
    """Refuse, before any work is done, what could not or must not be written."""
    target = Path(path).expanduser()
    if target.exists() and any(_is_same(target, given) for given in inputs if given):
        raise FileError(f"{os.fspath(path)!r} is an input, and will not be overwritten. Choose another name.")
    if suffixes and target.suffix.lower() not in suffixes:
        raise FileError(f"Cannot write {os.fspath(path)!r}: the kinds of file are {listed(suffixes)}.")
    if not target.resolve().parent.is_dir():
        raise FileError(f"Cannot write {os.fspath(path)!r}: its folder does not exist.")


def _is_same(target: Path, given: Place) -> bool:
    """An input called "-" is the file that the standard input is redirected from, if it is one."""
    try:
        status = os.fstat(sys.stdin.fileno()) if os.fspath(given) == "-" else Path(given).expanduser().stat()
    except OSError, ValueError, AttributeError:
        return False
    return target.is_file() and os.path.samestat(target.stat(), status)


def csv_mark(is_ascii: bool) -> bytes:
    """What a CSV file begins with. Without it Excel takes UTF-8 for the local code page."""
    return b"" if is_ascii else codecs.BOM_UTF8


@contextmanager
def replacing(path: Place) -> Iterator[Path]:
    """A temporary file that takes the place of `path` if the block ends well."""
    target = Path(path).expanduser()
    if target.exists() and not (target.is_file() or target.is_dir()):  # A device or a pipe must not be replaced.
        yield target
        return
    target = target.resolve()
    temporary = target.with_name(f".{target.name[:100]}.{secrets.token_hex(4)}.part")
    try:
        temporary.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666, exist_ok=False)
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {os.fspath(path)!r}: {error.strerror or error}.") from None
    finally:
        temporary.unlink(missing_ok=True)
