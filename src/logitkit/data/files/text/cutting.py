"""Cuts text between rows, never inside a quoted cell."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from logitkit.data.files.text import quoting
from logitkit.errors import FileError

_LONGEST_ROW = 1 << 28  # Bytes. A longer one is a quotation that never ends, or no table.


class Piece(NamedTuple):
    data: bytes  # Whole rows, each with its line end.
    is_standard: bool  # As in `Quoting`.
    lines_to_unclosed: int | None  # If an unclosed cell stops the reading here: the lines above it, from this piece's.


def pieces(blocks: Iterable[bytes], separator: str, size: int) -> Iterator[Piece]:
    """Each of about `size` bytes."""
    held: list[bytes] = []
    n_held = 0
    wanted = size
    for block in blocks:
        for start in range(0, len(block), size):
            part = block[start : start + size]
            n_held += len(part)
            if n_held < wanted or not (end := last_line_end(part)):
                held.append(part)
                if n_held > max(wanted, _LONGEST_ROW) + _LONGEST_ROW:
                    raise FileError(f"a row is longer than {_LONGEST_ROW >> 20} MB")
                continue
            data = b"".join([*held, part[:end]])
            piece = _whole_rows(data, separator, is_last=False)
            held = [data[len(piece.data) :], part[end:]]
            n_held = sum(map(len, held))
            wanted = max(size, 2 * n_held)  # So that a long cell is not scanned again and again.
            yield piece
    if n_held:
        data = b"".join(held if held[-1].endswith(b"\n") else [*held, b"\n"])
        held.clear()
        yield _whole_rows(data, separator, is_last=True)


def last_line_end(data: bytes) -> int:
    """A final carriage return does not count, since its line feed may follow."""
    feed = data.rfind(b"\n")
    return max(feed, data.rfind(b"\r", feed + 1, -1)) + 1


def _whole_rows(data: bytes, separator: str, is_last: bool) -> Piece:
    found = quoting.scan(data, separator)
    stops = found.unclosed is not None and (is_last or found.is_hopeless or len(data) - found.end > _LONGEST_ROW)
    return Piece(data[: found.end], found.is_standard, quoting.count_lines(data[: found.unclosed]) if stops else None)
