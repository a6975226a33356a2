"""Rows that sum a table up. Any label can also be a level or a name, so a label alone proves nothing."""

import re
from math import isclose, isfinite
from typing import NamedTuple

from logitkit.data.files.grid.layout import decimal_mark
from logitkit.data.files.grid.sample import Sample, cell_at, is_number
from logitkit.data.tables import cells

_LABEL_CELLS = 3  # At the start of a row, where a label may be.
_MANY_VALUES = 10  # Among fewer, a real value often exceeds their sum, or meets their mean, by chance.
_LEAST_ADDENDS = 6  # In all the columns that add up. Fewer do so by chance, as 1, 2 and 3 do.
_LEAST_MEANS = 2  # A real row is often average in one column.
_ROUNDING = 1e-3  # How far a total may be from the sum of the rounded cells, as a share of it.

_TOTAL = (
    r"(?:(?:grand|column|overall)[- ]?)?totals?|sum|total g[eé]n[eé]ral|totale|totaal|somme|suma"
    r"|(?:gesamt)?summe|(?:ins)?gesamt|gesamtergebnis|итого|всего|[合总總総共][计計]|总和|汇总|합계|총계"
)
_MEAN = r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|平均[值値数]?|均值|평균"
_OTHER = (
    r"sub[- ]?totals?|zwischensumme|median|std\.? ?dev|standard deviation|sd|std|min(?:imum)?|max(?:imum)?"
    r"|all|overall|count|n|小[计計]|中位数|标准差|全部|总体"
)
_LABEL = re.compile(rf"(?i)(?:(?P<total>{_TOTAL})|(?P<mean>{_MEAN})|{_OTHER})\.? ?(?:[(（].*[)）])? ?[:：]?")


class Label(NamedTuple):
    place: int
    kind: str | None  # "total", "mean", or None for another statistic.


class _Figure(NamedTuple):
    text: str
    value: float
    column: list[float]  # The numbers above it.


def label_of(row: list[str]) -> Label | None:
    """The whole cell must be the word, and only numbers can come before it."""
    filled = [place for place, cell in enumerate(row) if not cells.is_gap(cell)]
    place = next((place for place in filled[:_LABEL_CELLS] if not is_number(row[place])), None)
    if place is None or not (match := _LABEL.fullmatch(_closed_up(row[place]))):
        return None
    return Label(place, match.lastgroup)


def is_borne_out(label: Label, row: list[str], sample: Sample, is_whole: bool) -> bool:
    """Whether the row cannot well be data. `is_whole` says that the sample is all of the table."""
    if label.kind is None:
        return False
    column = sample.values.get(label.place, [])
    if len(column) >= _MANY_VALUES and not any(row[: label.place]) and all(map(is_number, column)):
        return True  # It stands where every other row has a number.
    figures = _figures(row, sample)
    if label.kind == "mean":
        return is_whole and len(figures) >= _LEAST_MEANS and all(map(_is_mean, figures))
    sums = [figure for figure in figures if _is_sum(figure, is_whole)]
    # Without the whole of a column that has both signs, nothing is known of its sum.
    n_others = sum(figure not in sums and min(figure.column) >= 0 for figure in figures)
    has_blanks = any(not cell_at(row, place) for place in sample.values)
    n_addends = sum(number != 0 for figure in sums for number in figure.column)
    return n_addends >= _LEAST_ADDENDS and (has_blanks or len(sums) > n_others)


def _closed_up(label: str) -> str:
    """Two Chinese characters are often spaced to fill their cell."""
    return label if label.isascii() or len(joined := "".join(label.split())) != 2 else joined


def _figures(row: list[str], sample: Sample) -> list[_Figure]:
    """The row's numbers, in those columns where a sum would differ from a single value."""
    mark = decimal_mark(cell for place in sample.numeric for cell in sample.values[place][:_MANY_VALUES]) or "."
    figures = []
    for place in sample.numeric:
        numbers = (cells.number_in(cell, mark) for cell in sample.values[place])
        column = [number for number in numbers if number is not None and isfinite(number)]
        value = cells.number_in(text := cell_at(row, place), mark)
        if value is not None and len(column) - column.count(0) > 1:
            figures.append(_Figure(text, value, column))
    return figures


def _is_sum(figure: _Figure, is_whole: bool) -> bool:
    _, value, column = figure
    total = sum(column)
    if is_whole and isclose(value, total, rel_tol=_ROUNDING) and value not in column:
        return True
    return min(column) >= 0 and len(column) - column.count(0) >= _MANY_VALUES and value >= total


def _is_mean(figure: _Figure) -> bool:
    """To the digits that it shows, and at least one: every 0 or 1 is close to a mean of such."""
    text, value, column = figure
    digits = max(1, len(re.sub(r"^[^.,]*.?", "", text)))
    return len(column) >= _MANY_VALUES and abs(value - sum(column) / len(column)) <= 10.0**-digits / 2
