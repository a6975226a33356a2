"""Which quotation marks enclose cells. Only one at the start of a cell opens it: 5" pipe is just text."""

import re
from typing import NamedTuple

import numpy as np

from logitkit.errors import FileError


class Quoting(NamedTuple):
    end: int  # Of the last whole row before any fault.
    is_standard: bool  # Whether each mark up to there opens a cell, closes one or is doubled, as polars needs.
    unclosed: int | None = None  # Where a cell opens that does not close.
    is_hopeless: bool = False  # Whether more text could not close it.


def quoted_cells(separator: str) -> re.Pattern[bytes]:
    """As the csv module finds them, and with the padding before them."""
    breaks = rb" \t" if separator == " " else re.escape(separator.encode())
    padding = b"" if separator == " " else b" *"
    return re.compile(rb'(?<![^%b\r\n])%b(?P<cell>"[^"]*(?:""[^"]*)*(?P<close>"?))' % (breaks, padding))


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def unclosed_quote(line: int) -> FileError:
    return FileError(f"a quotation mark on line {line} opens a cell and is not closed. Close it or remove it")


def scan(data: bytes, separator: str) -> Quoting:
    """`data` is whole lines from the start of a row."""
    if b'"' not in data:
        return Quoting(len(data), is_standard=True)
    return _scan_standard(data, separator) or _scan_cell_by_cell(data, separator)


def _scan_standard(data: bytes, separator: str) -> Quoting | None:
    """All at once, since such marks open and close by turns."""
    codes = np.frombuffer(data, np.uint8)
    marks = np.flatnonzero(codes == ord('"'))
    opening = marks[::2]
    closing = marks[1::2]
    may_adjoin = np.zeros(256, bool)
    may_adjoin[list(f'{separator}"\r\n'.encode())] = True
    # Before the first byte comes the last, which ends a line.
    if not (may_adjoin[codes[opening - 1]].all() and may_adjoin[codes[closing + 1]].all()):
        return None
    if len(opening) == len(closing):
        return Quoting(len(data), is_standard=True)
    line_ends = np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))
    row_ends = line_ends[np.searchsorted(marks, line_ends) % 2 == 0]
    cell_starts = opening[codes[opening - 1] != ord('"')]
    return Quoting(int(row_ends.max(initial=-1)) + 1, is_standard=True, unclosed=int(cell_starts[-1]))


def _scan_cell_by_cell(data: bytes, separator: str) -> Quoting:
    cell_end = re.compile(rb"[ \t]*?[%b\r\n]" % re.escape(separator.encode()))
    row_start = 0
    outside = 0
    for match in quoted_cells(separator).finditer(data):
        row_start = max(row_start, *(data.rfind(end, outside, match.start()) + 1 for end in (b"\n", b"\r")))
        outside = match.end()
        # A mark lines below that has text after it is no closing mark, but another stray one.
        is_stray = count_lines(match[0]) and not cell_end.match(data, outside)
        if not match["close"] or is_stray:
            return Quoting(row_start, is_standard=False, unclosed=match.start(), is_hopeless=bool(match["close"]))
    return Quoting(len(data), is_standard=False)
