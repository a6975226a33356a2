"""What the top of a text file shows: its separator, its header and its decimal mark."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from logitkit.data.files.grid.layout import (
    HEAD_ROWS,
    MOST_COLUMNS,
    Layout,
    decimal_mark,
    find_layout,
    require_few_columns,
    usual_width,
    without_comments,
)
from logitkit.data.files.grid.sample import Grid, judged_places
from logitkit.data.files.grid.trailer import starts_a_note
from logitkit.data.files.reading import Reading
from logitkit.data.files.text import quoting
from logitkit.data.files.text.cutting import last_line_end
from logitkit.data.files.text.splitting import numbered_rows
from logitkit.errors import FileError, SettingError

_SEPARATORS = "\t;|, "  # In order of preference: the later ones also turn up inside cells.
_SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": " ", "whitespace": " "}
_STATED_SEPARATOR = re.compile(rb'"?sep=([^\r\n])"?[,;\t]*(?=[\r\n])')  # Excel's way.
_SHORT_FILE_BYTES = 1 << 20  # Such a file is seen whole.
# Long lines are slow to look at, and a few of them say enough.
_HEAD_BYTES = 1 << 21
_LEAST_LINES = 8
_MOST_HEAD_BYTES = 1 << 26  # Over 600 for each of the most columns.
_DECIMAL_ROWS = 50  # That are searched for a decimal mark.


class Dialect(NamedTuple):
    separator: str
    decimal: str | None
    layout: Layout
    first_rows: Grid  # Of data.
    lines_above: int  # The data.
    unused: set[int]  # Columns with no name that are known to be empty.


def sniff(blocks: Iterator[bytes], reading: Reading) -> tuple[Dialect, bytes]:
    """With the text from the first row of data on, as far as it was taken from `blocks`."""
    skip = reading.skip_rows or 0
    top, is_whole = _top(blocks, skip)
    separator = reading.separator
    if stated := _STATED_SEPARATOR.match(top):
        separator = separator or stated[1].decode()
        top = top[stated.end() :]
    lines = _first_lines(top if is_whole else top[: last_line_end(top)], skip)
    head = b"".join(lines)
    separator = None if separator is None else _checked(separator)
    if any(b'"' in line for line in lines[:skip]):
        head = _with_titles_closed(head, skip, separator or _find_separator(head.replace(b'"', b""), skip))
    separator = separator or _find_separator(head, skip)
    numbered = list(numbered_rows(head, separator))
    if (found := quoting.scan(head + b"\n", separator)).unclosed is not None:
        # What it swallows must not decide the layout. With no data above it, there is no layout to find.
        numbered = list(numbered_rows(head[: found.end], separator))
        if found.is_hopeless or (is_whole and len(head) == len(top)) or not numbered[skip:]:
            raise quoting.unclosed_quote(quoting.count_lines(head[: found.unclosed]) + 1)
    rows = [row for row, _ in numbered]
    layout = find_layout(rows, reading)
    lines_above = numbered[layout.body - 1][1] if layout.body else 0
    body = top[sum(map(len, lines[:lines_above])) :]
    first_rows = rows[layout.body :]
    places = judged_places(len(layout.names))
    decimal = decimal_mark(row[place] for row in first_rows[:_DECIMAL_ROWS] for place in places if place < len(row))
    unused = _unused(body, separator, layout) if is_whole else set()
    return Dialect(separator, decimal, layout, first_rows, lines_above, unused), body


def _top(blocks: Iterator[bytes], skip: int) -> tuple[bytes, bool]:
    """Enough text to find the table in, and whether it is all."""
    taken = []
    n_lines = -skip
    n_bytes = 0
    for block in blocks:
        taken.append(block)
        n_lines += quoting.count_lines(block)
        n_bytes += len(block) if n_lines >= 0 else 0
        if n_bytes > _SHORT_FILE_BYTES and _is_enough(n_lines - 1, n_bytes):
            return b"".join(taken), False
        if n_bytes > _MOST_HEAD_BYTES:
            if not n_lines:
                raise FileError(f"a row is longer than {_MOST_HEAD_BYTES >> 20} MB")
            return b"".join(taken), False
    return b"".join(taken), True


def _is_enough(n_lines: int, n_bytes: int) -> bool:
    return n_lines >= HEAD_ROWS or (n_lines >= _LEAST_LINES and n_bytes >= _HEAD_BYTES)


def _first_lines(text: bytes, skip: int) -> list[bytes]:
    matches = re.finditer(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    lines = []
    n_written = -skip
    for match in matches:
        lines.append(line := match[0])
        if len(line) > MOST_COLUMNS and n_written >= 0:  # Refused before it is split, which takes far longer.
            bare = re.sub(rb'"[^"]*"', b"", line)
            require_few_columns(1 + max(bare.count(each.encode()) for each in _SEPARATORS.strip(" ")))
        n_written += n_written < 0 or not line.isspace()
        if _is_enough(n_written, match.end()):
            break
    return lines


def _with_titles_closed(head: bytes, skip: int, separator: str) -> bytes:
    """With an apostrophe for each mark that opens a cell in the rows to skip, and does not close it."""
    while (found := quoting.scan(head + b"\n", separator)).unclosed is not None:
        if len(list(numbered_rows(head[: found.end], separator))) >= skip:
            break
        head = head[: found.unclosed] + head[found.unclosed :].replace(b'"', b"'", 1)
    return head


def _checked(separator: str) -> str:
    separator = _SEPARATOR_NAMES.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise SettingError(f"separator must be one character, 'tab' or 'space'; got {separator!r}.")
    return separator


def _find_separator(head: bytes, skip: int) -> str:
    """The one that splits the most rows into the same number of cells."""

    def regularity(separator: str) -> float:
        if separator != " " and separator.encode() not in head:
            return 0.0
        rows = [row for row, _ in islice(numbered_rows(head, separator), skip, None)]
        rows = without_comments(rows[:-1] if len(rows) > _LEAST_LINES else rows)  # The last may be cut short.
        rows = [row for row in rows if not starts_a_note(separator.join(row))] or rows
        width = usual_width(rows)
        if width <= 1:
            return 0.0
        share = sum(len(row) == width for row in rows) / len(rows)
        has_rival = separator == " " and any(rival in "".join(rows[-1]) for rival in ";|,")
        return share / 2 if has_rival else share

    return max(_SEPARATORS, key=regularity)


def _unused(body: bytes, separator: str, layout: Layout) -> set[int]:
    places = {place for place, name in enumerate(layout.names) if not (name and layout.has_header)}
    for row, _ in numbered_rows(body, separator) if places else ():
        places -= {place for place in places if place < len(row) and row[place].strip()}
        if not places:
            break
    return places
