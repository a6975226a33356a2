"""Totals and footnotes below a table. A row that could be data is kept: to lose one is the worse mistake."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from logitkit.data.files.grid.sample import Grid, Sample, cell_at, shape_of
from logitkit.data.files.grid.summaries import Label, is_borne_out, label_of
from logitkit.data.tables import cells

TAIL_ROWS = 200  # That are looked at: well past any footnotes, and still quick.
_LEAST_ROWS = 3  # Of data. Below fewer, a blank row may be only the file's spacing.
_NOTE_CELLS = 2  # That a note fills if it has a comma, however narrow the table.
_SPARE_WORDS = 1  # A cell can have this many more than the others in its column, and be one of them.
_SPARE_CHARACTERS = 6  # Likewise, beyond twice the longest.

_HEADED_NOTE = re.compile(
    r"(?i)(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|abbreviations?|legend|quelle|anmerkung(?:en)?|hinweis|fuente"
    r"|fonte|notas?|источник|примечание|[备備附]?[注註]释?|说明|(?:数据|资料)?来源|出典|출처) ?\d? ?[:：]"
)
_MARKED_NOTE = re.compile(r"(?:[*†‡§※©¹²³]+|#+ |\(\w\) |\[\w\] )\s*\S")


class Trailer(NamedTuple):
    n_rows: int  # To cut from the end, blank ones included.
    skipped: dict[str, int]  # How many of them are "totals" and how many "footnote". No count is 0.


def find_trailer(tail: Grid, above: Sequence[list[str]], is_whole: bool) -> Trailer:
    """`tail` is the last `TAIL_ROWS` rows below the header, blank ones included, with "" for an empty cell.

    `above` is any rows of data from before those, such as the first. `is_whole` says that there are no others.
    """
    tail = [list(map(str.strip, row)) for row in tail]
    end, labels = _suspects(tail, above)
    data = [row for row in (*above, *tail[:end]) if any(row)]
    sample = Sample(data if any(map(any, tail[end:])) else [])
    if not sample.values:
        return Trailer(0, {})
    proven = {k: label.kind for k, label in labels.items() if is_borne_out(label, tail[k], sample, is_whole)}
    has_blank_rows = not all(map(any, tail[:end]))  # Then one more does not end the table.
    reasons: list[str] = []  # For each row since the last of data; empty for a blank one.
    for k, row in enumerate(tail[end:], end):
        is_apart = any(reasons) if has_blank_rows else bool(reasons)
        is_below_total = any(proven.get(j) == "total" for j in range(k - len(reasons), k))
        is_mean_above_total = k in labels and labels[k].kind == "mean" and proven.get(k + 1) == "total"
        if not any(row):
            reasons.append("")
        elif k in proven or is_mean_above_total or (k in labels and is_apart and len(data) >= _LEAST_ROWS):
            reasons.append("totals")
        elif (is_below_total and _is_mostly_blank(row)) or _is_footnote(row, sample, is_apart):
            reasons.append("footnote")
        else:
            reasons = []
    return Trailer(len(reasons), dict(Counter(filter(None, reasons))))


def starts_a_note(text: str) -> bool:
    return bool(_HEADED_NOTE.match(text) or _MARKED_NOTE.match(text))


def _suspects(tail: Grid, above: Sequence[list[str]]) -> tuple[int, dict[int, Label]]:
    """Where the last rows that may not be data start; and the labels among them, by their rows."""
    end = len(tail)
    labels = {}
    for k in range(len(tail) - 1, 0, -1):
        row = tail[k]
        filled = list(filter(None, row))
        if (label := label_of(row)) and not _is_level(row[label.place], label.place, [*above, *tail]):
            if end == k + 1 or label.kind == "total":
                labels[k] = label
                end = k
        elif end == k + 1 and (len(filled) <= 1 or starts_a_note(filled[0])):
            end = k
        elif filled and not _is_mostly_blank(row):  # Such a row is a suspect only if a total turns up above it.
            break
    return end, labels


def _is_level(word: str, place: int, rows: Grid) -> bool:
    return sum(cell_at(row, place).strip().casefold() == word.casefold() for row in rows) > 1


def _is_mostly_blank(row: list[str]) -> bool:
    return "" in row and len(row) - row.count("") <= max(_NOTE_CELLS, len(row) / 2)


def _is_footnote(row: list[str], sample: Sample, is_apart: bool) -> bool:
    place, text = next((place, cell) for place, cell in enumerate(row) if cell)
    first = min(sample.values)
    column = sample.values.get(place, [])
    if text in column or cells.is_gap(text):
        return False
    is_alone = not any(row[place + 1 :])
    if starts_a_note(text) and not any(map(starts_a_note, column)):
        # Its commas may have split it over several cells.
        return is_alone or (place <= first and bool(_HEADED_NOTE.match(text) or not sample.resembles(row)))
    if not is_alone or place > first or len(sample.values) == 1:
        return False
    return not column or _is_unlike(text, column, is_apart)


def _is_unlike(text: str, column: list[str], is_apart: bool) -> bool:
    if cells.form_of(text) is not cells.Form.WORD or shape_of(text) in map(shape_of, column):
        return False
    has_digits = all(any(map(str.isdecimal, cell)) for cell in column)
    return (
        is_apart
        or not any(map(str.isalnum, text))
        or (has_digits and not any(map(str.isdecimal, text)))
        or all(cells.form_of(cell) is not cells.Form.WORD for cell in column)
        or len(text.split()) > max(len(cell.split()) for cell in column) + _SPARE_WORDS
        or len(text) > 2 * max(map(len, column)) + _SPARE_CHARACTERS
    )
