"""Where the table lies in a grid of cells, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from logitkit._support.wording import counted
from logitkit.data.files.grid.sample import Grid, Sample, cell_at, is_number, judged_places
from logitkit.data.files.reading import Reading
from logitkit.data.tables import cells
from logitkit.errors import FileError

MOST_COLUMNS = 100_000  # Wider data comes as a matrix.
HEAD_ROWS = 200  # That are looked at: well past any titles, and still quick.
_SAMPLE_ROWS = 50  # Below a row, that show whether it is one of them.
_MOST_HEADER_ROWS = 4  # Such as groups, codes, names and units.
_CODE = re.compile(r"[A-Za-z]{1,4}_?\d+\w{0,3}")  # Q1, V12, Q3_a.
_MEASURE = (
    r"(?:[kcdmµμunp]?(?:g|m|l|mol|s|pa|hz|v|w|j|u|iu|eq|cal)|mmhg|bpm|ppm|lbs?|oz|ft|inch(?:es)?|h|hrs?|yrs?|mins?|secs?"
    r"|(?:year|month|week|day|hour|minute|second|point|dollar|euro|gram|kilogram|meter|metre|unit|count)s?"
    r"|percent|usd|eur|gbp|°[cf]?|deg ?[cf]|[%‰$€£¥℃]|岁|年|月|天|小时|分钟?|次|元|公斤|千克|厘米|毫克)\^?[23²³]?"
)
_UNIT = re.compile(rf"(?i)[(\[{{（].*[)\]}}）]|{_MEASURE}|.*/{_MEASURE}|0/1|1/0|y/n|yes/no")


class Layout(NamedTuple):
    names: list[str]  # Empty for a column with no name.
    body: int  # The index of the first row of data.
    has_header: bool
    notes: tuple[str, ...] = ()  # What was skipped, titles included, in words for `Table.notes`.


def decimal_mark(sample: Iterable[str]) -> str | None:
    """The mark that most cells show beyond doubt, as `1,5` does and `1,500` does not."""
    forms = Counter(cells.form_of(cell.strip()) for cell in sample)
    votes = {mark: forms[form] for mark, form in cells.SURE.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def usual_width(rows: Grid) -> int:
    """The commonest number of cells in a row, comments apart; on a tie, the largest."""
    counts = Counter(map(len, without_comments(rows)))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def without_comments(rows: Grid) -> Grid:
    """And without blank rows. If every row starts with #, they are no comments."""
    rows = [row for row in rows if any(row)]
    return [row for row in rows if not row[0].startswith("#")] or rows


def require_few_columns(width: int) -> None:
    if width > MOST_COLUMNS:
        raise FileError(f"it has {width:,} columns, and the limit is {MOST_COLUMNS:,}")


def find_layout(head: Grid, reading: Reading) -> Layout:
    """`head` is the top of the file from its first row, blank ones included: `reading.skip_rows`, and `HEAD_ROWS`."""
    stripped = (list(map(str.strip, row)) for row in head)
    written = {index: row for index, row in enumerate(stripped) if any(row)}
    indices = [index for index in written if index >= (reading.skip_rows or 0)]
    if not indices:
        raise FileError(f"it has nothing below the {reading.skip_rows} rows to skip" if written else "it is empty")
    rows = [written[index] for index in indices]
    width = usual_width(rows)
    require_few_columns(width)

    if reading.skip_rows is None:
        top, has_header = _search(rows, width, reading.header, indices)
    else:
        top = 0
        has_header = _holds_names(rows, width, indices[0]) if reading.header is None else reading.header
    if has_header and top and _is_merged_header(rows[top - 1 :]):
        top -= 1
    bottom = top + (has_header and _is_merged_header(rows[top:]))  # The header's last row.
    if has_header:
        rows[bottom] = _merged(rows[top], rows[bottom])
        names = _names(rows[bottom], rows[bottom + 1 :], width)
    else:
        names = [f"x{j + 1}" for j in range(max(width, len(rows[top])))]
    require_few_columns(len(names))
    has_titles = indices[top] > min(written)
    notes = [f"skipped {counted(indices[top], 'row')} above the table"] if has_titles else []
    body = indices[bottom] + has_header
    if has_header and _has_units_below(rows[bottom:]):
        body = indices[bottom + 1] + 1
        notes.append(f"skipped the units in row {body}")
    return Layout(names, body, has_header, tuple(notes))


def _search(rows: Grid, width: int, header: bool | None, indices: list[int]) -> tuple[int, bool]:
    """Which of the rows starts the table, and whether it holds names."""
    top = _first_full_row(rows, width)
    if header is False:
        return top, False
    if top and _is_sparse_header(rows[top - 1], rows[top:], width):
        return top - 1, True
    numbers_the_columns = rows[top] == [str(j + 1) for j in range(width)] and _has_names_below(rows[top:], width)
    if not (header or numbers_the_columns or _holds_names(rows[top:], width, indices[top])):
        return top, False
    lowest = top + _MOST_HEADER_ROWS - 1
    while top < lowest and _has_names_below(rows[top:], width):
        top += 1
    return top, True


def _n_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _first_full_row(rows: Grid, width: int) -> int:
    counts = sorted(map(_n_filled, without_comments(rows)))
    usual = counts[len(counts) // 2]

    def is_title(row: list[str]) -> bool:
        if all(is_number(cell) or cells.is_gap(cell) for cell in row):
            return False
        if row[0].startswith("#"):
            return not (row[0] == "#" and len(row) == width)
        return _n_filled(row) <= usual / 2 or len(row) < width - 1

    fullest = max(range(len(rows)), key=lambda k: _n_filled(rows[k]))
    return next((k for k, row in enumerate(rows) if not is_title(row)), fullest)


def _is_sparse_header(row: list[str], below: Grid, width: int) -> bool:
    """Whether what looks like a title holds the names, because the data starts right below it."""
    row = _aligned(row, below, width)
    if len(row) != width or not (row[-1] or _n_filled(row) > 1) or any(map(is_number, row)):
        return False
    sample = Sample(below[1 : 1 + _SAMPLE_ROWS])
    if over_numbers := sample.over_numbers(below[0]):
        return 2 * sum(map(is_number, over_numbers)) > len(over_numbers)
    return 2 * sample.n_known_levels(below[0]) >= len(sample.textual)


def _aligned(row: list[str], below: Grid, width: int) -> list[str]:
    """A row of names, with each above its column."""
    if row[0] == "#" and len(row) == width + 1:
        return row[1:]  # NumPy writes "# a b c".
    if row[0].startswith("#"):
        return [row[0].lstrip("# ") or row[0], *row[1:]]
    if len(row) == width - 1 and below and all(other[-1] for other in below if len(other) == width):
        return ["", *row]  # R writes no name over the row names.
    return row


def _names(row: list[str], below: Grid, width: int) -> list[str]:
    names = [" ".join(name.split()) for name in _aligned(row, below, width)]
    return names + [""] * (width - len(names))


def _holds_names(rows: Grid, width: int, index: int) -> bool:
    """Whether the first of the rows does. `index` is its place in the file."""
    below = rows[1:]
    first = _aligned(rows[0], below, width)
    if len(first) > 2 and list(filter(None, first)) == list(map(str, range(_n_filled(first)))):
        return True  # pandas numbers its columns.
    sample = Sample(below[:_SAMPLE_ROWS])
    numbers = list(filter(is_number, sample.over_numbers(first)))
    words = [cell for cell in sample.over_numbers(first) if not is_number(cell)]
    could_be_years = all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers)
    if words and len(numbers) >= len(words) and not could_be_years:
        raise FileError(
            f"row {index + 1} mixes numbers with {words[0]!r}, so it could hold names or data. "
            "Correct it, or say which with the option header"
        )
    if sample.numeric:
        return bool(words)
    if sample.textual:
        return sample.n_known_levels(first) < len(sample.textual)
    return not all(map(is_number, first))


def _words_over_numbers(row: list[str], sample: Sample) -> list[str]:
    """There are none if anything shows it to be a row of data, in which a number may be "unknown"."""
    words = sample.over_numbers(row)
    is_data = (
        any(cells.form_of(word) in (*cells.NUMBERS, cells.Form.BOUND) for word in words)
        or any(cell_at(row, place) in sample.values[place] for place in sample.numeric)
        or 2 * sample.n_known_levels(row) > len(sample.textual)
        or sample.has_identifier(row)
    )
    return [] if is_data else words


def _merged(upper: list[str], lower: list[str]) -> list[str]:
    return [below or above for above, below in zip_longest(upper, lower, fillvalue="")]


def _is_merged_header(rows: Grid) -> bool:
    """Whether some names span the first two rows, while the others stand below the name of their group."""
    if len(rows) < 3:
        return False
    upper, lower = rows[:2]
    # Each column as U, L or B, for a name in the upper row, the lower or both. A group's is over its first column.
    pattern = "".join(" ULB"[bool(above) + 2 * bool(below)] for above, below in zip_longest(upper, lower))
    if "U" not in pattern or "BL" not in pattern or re.search(r"(?<![BL])L", pattern):
        return False
    names = list(filter(None, _merged(upper, lower)))
    sample = Sample(rows[2 : 2 + _SAMPLE_ROWS])
    return (
        len(set(names)) == len(names) and bool(_words_over_numbers(lower, sample)) and not sample.n_known_levels(lower)
    )


def _are_codes(row: list[str]) -> bool:
    return all(map(_CODE.fullmatch, filter(None, row)))


def _has_names_below(rows: Grid, width: int) -> bool:
    """Whether the first row is only codes or groups, above a second that names every column."""
    if len(rows) < 3 or rows[1][0].startswith("#") or _has_units_below(rows):
        return False
    lower = _aligned(rows[1], rows[2:], width)
    sample = Sample(rows[2 : 2 + _SAMPLE_ROWS])
    names = list(filter(None, lower))
    lacks_a_name = any(not cell_at(lower, place) for place in sample.values if place or rows[0][0])
    if lacks_a_name or len(set(names)) < len(names):
        return False
    n_words = len(_words_over_numbers(lower, sample))
    if n_words == 1 and sample.n_known_levels(lower) and not _are_codes(rows[0]):
        return False  # One word is too little to outweigh a level.
    return 2 * n_words > len(sample.numeric)


def _has_units_below(rows: Grid) -> bool:
    if len(rows) < 3:
        return False
    upper, lower = ([cell_at(row, place) for place in judged_places(len(rows[0]))] for row in rows[:2])
    words = [cell for cell in lower if not cells.is_gap(cell)]
    n_units = sum(bool(_UNIT.fullmatch(word)) for word in words)
    if not n_units or not _words_over_numbers(rows[1], Sample(rows[2 : 2 + _SAMPLE_ROWS])):
        return False
    if len(words) < _n_filled(upper):
        return True  # A column can lack a unit, but hardly a name.
    # Below codes, "years" or "m" may well be a name.
    return n_units == len(words) if _are_codes(upper) else 2 * n_units >= len(words)
