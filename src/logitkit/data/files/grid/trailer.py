"""Totals and footnotes below a table."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from logitkit.data.files.grid.sample import Grid, Sample, cell_at, is_number, shape_of
from logitkit.data.tables import cells

TAIL_ROWS = 200  # That are looked at: well past any footnotes, and still quick.
_LABEL_CELLS = 3  # At the start of a row, where a label may be.
_FEW_VALUES = 3  # A numeric column with no more holds classes, which have no total.
_MANY_ROWS = 20  # Among fewer, a real row often stands out by chance.
_SPARE_WORDS = 1  # A cell can have this many more than the others in its column, and be one of them.
_SPARE_CHARACTERS = 6  # Likewise, beyond twice the longest.

_SURE = (
    r"(?:grand|sub|column|overall)[- ]?totals?|totals|median|std\.? ?dev|standard deviation|total g[eé]n[eé]ral"
    r"|(?:gesamt|zwischen)?summe|insgesamt|gesamtergebnis|mittelwert|итого|всего"
    r"|[合总總総小共][计計]|总和|汇总|平均[值値数]|均值|中位数|标准差|합계|총계"
)
_LIKELY = r"(?:total|sum|mean)(?: [^\W\d]+){0,3}|gesamt|totale|totaal|somme|suma"
_POSSIBLE = (
    r"(?:average|all)(?: [^\W\d]+){0,3}|avg|overall|count|n|sd|std|min(?:imum)?|max(?:imum)?"
    r"|durchschnitt|moyenne|promedio|平均|全部|总体|평균"
)
_SURE_LABEL, _LIKELY_LABEL, _LABEL = (
    re.compile(rf"(?i)(?:{words})\.? ?(?:[(（].*[)）])? ?[:：]?")
    for words in (_SURE, _LIKELY, f"{_SURE}|{_LIKELY}|{_POSSIBLE}")
)
_HEADED_NOTE = re.compile(
    r"(?i)(?:(?:data )?sources?|(?:foot)?notes?|n\.?b\.?|abbreviations?|legend|quelle|anmerkung(?:en)?|hinweis|fuente"
    r"|fonte|notas?|источник|примечание|[备備附]?[注註]释?|说明|(?:数据|资料)?来源|出典|출처) ?\d? ?[:：]"
)
_MARKED_NOTE = re.compile(r"(?:[*†‡§※©¹²³]+|#+ |\(\w\) |\[\w\] )\s*\S")


class Trailer(NamedTuple):
    n_rows: int  # To cut from the end, blank ones included.
    skipped: dict[str, int]  # How many of them are "totals" and how many "footnote". No count is 0.


def find_trailer(tail: Grid, above: Sequence[list[str]] = ()) -> Trailer:
    """`tail` is the last `TAIL_ROWS` rows below the header, blank ones included, with "" for an empty cell.

    `above` is any rows of data from before those, such as the first: they show which words are ordinary levels.
    """
    tail = [list(map(str.strip, row)) for row in tail]
    end = len(tail)
    while end > 1 and _is_suspect(tail[end - 1]):
        end -= 1
    sample = Sample([*above, *tail[:end]] if any(map(any, tail[end:])) else [])
    has_blank_rows = not all(map(any, tail[:end]))  # Then one more does not end the table.
    reasons: list[str] = []  # For each row since the last of data; empty for a blank one.
    for row in tail[end:]:
        is_apart = any(reasons) if has_blank_rows else bool(reasons)
        reason = _reason_to_skip(row, sample, is_apart) if any(row) else ""
        reasons = [] if reason is None else [*reasons, reason]
    return Trailer(len(reasons), dict(Counter(filter(None, reasons))))


def starts_a_note(text: str) -> bool:
    return bool(_HEADED_NOTE.match(text) or _MARKED_NOTE.match(text))


def _is_suspect(row: list[str]) -> bool:
    filled = list(filter(None, row))
    return len(filled) <= 1 or starts_a_note(filled[0]) or _label_place(row) is not None


def _label_place(row: list[str]) -> int | None:
    """Only a row's number can come before its label."""
    filled = [place for place, cell in enumerate(row) if not cells.is_gap(cell)]
    place = next((place for place in filled[:_LABEL_CELLS] if not is_number(row[place])), None)
    return place if place is not None and _LABEL.fullmatch(_closed_up(row[place])) else None


def _closed_up(label: str) -> str:
    """Two Chinese characters are often spaced to fill their cell."""
    return label if label.isascii() or len(joined := "".join(label.split())) != 2 else joined


def _reason_to_skip(row: list[str], sample: Sample, is_apart: bool) -> str | None:
    """`is_apart` says that the row is below a blank one, or one that is skipped."""
    if not sample.values:
        return None
    if (place := _label_place(row)) is not None and _is_totals(row, place, sample, is_apart):
        return "totals"
    return "footnote" if _is_footnote(row, sample, is_apart) else None


def _is_totals(row: list[str], place: int, sample: Sample, is_apart: bool) -> bool:
    label = row[place]
    first = min(sample.values)
    if place >= first + _LABEL_CELLS or label.casefold() in map(str.casefold, sample.values.get(place, ())):
        return False
    label = _closed_up(label)
    starts_row = not any(row[:place])
    if _SURE_LABEL.fullmatch(label) or (starts_row and (is_apart or place not in sample.textual)):
        return True
    # "Average" can be a grade, and "Max" a patient. So the other cells must show it too.
    classes = [
        other
        for other, values in sample.values.items()
        if other != place and (other in sample.textual or len(set(values)) <= _FEW_VALUES)
    ]
    if starts_row and classes and all(cells.is_gap(cell_at(row, other)) for other in classes):
        return True
    return _sums_up(row, sample, is_likely=bool(_LIKELY_LABEL.fullmatch(label)))


def _sums_up(row: list[str], sample: Sample, is_likely: bool) -> bool:
    """Whether some number could not be one of its column's, or most are their columns' sums or means."""
    are_summaries = []
    for place in sample.numeric:
        if (value := cells.number_in(cell_at(row, place), ".")) is None:
            continue
        column = [number for cell in sample.values[place] if (number := cells.number_in(cell, ".")) is not None]
        if (is_likely or len(column) >= _MANY_ROWS) and _stands_out(value, column):
            return True
        digits = len(re.sub(r"^[^.,]*.?", "", row[place]))
        summaries = (round(total, digits) for total in (sum(column), sum(column) / len(column)))
        are_summaries.append(value in summaries and (value not in column or len(set(column)) > _FEW_VALUES))
    n_summaries = sum(are_summaries)
    return 2 * n_summaries > len(are_summaries) and (is_likely or n_summaries > 1)


def _stands_out(value: float, column: list[float]) -> bool:
    least = min(column)
    most = max(column)
    is_far = max(value - most, least - value) > most - least
    return is_far or (not value.is_integer() and all(number.is_integer() for number in column))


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
