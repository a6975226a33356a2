"""A table whose columns are typed only when they are used, so that junk in the others does no harm."""

from dataclasses import dataclass, field
from difflib import get_close_matches

import polars as pl

from logitkit.errors import DataError
from logitkit.tables import cells
from logitkit.wording import listed


@dataclass
class Table:
    frame: pl.DataFrame
    row_numbers: pl.Series | None = None  # As a spreadsheet would number them, for a table from a file.
    decimal: str | None = "."  # None if the file does not show which mark it uses.
    has_header: bool = True
    notes: list[str] = field(default_factory=list)  # What the reader decided or skipped.

    def place(self, name: str, position: int) -> str:
        return f"column {name!r}, row {position if self.row_numbers is None else self.row_numbers[position]}"

    def resolve(self, name: str) -> str:
        """The column called `name`, or else the only one that differs from it just by case or spacing."""
        names = self.frame.columns
        if name in names:
            return name
        alike = [other for other in names if _folded(other) == _folded(name)]
        if len(alike) == 1:
            return alike[0]
        close = alike or get_close_matches(name, names, 3)
        hint = f"Did you mean {' or '.join(map(repr, close))}?" if close else f"The columns are {listed(names, 30)}."
        raise DataError(f"There is no column {name!r}. {hint}")

    def column(self, name: str) -> pl.Series:
        """Numbers if the column holds numbers, otherwise tidied text. Missing values are null."""
        series = self.frame[name]
        if series.dtype == pl.String:
            series = cells.tidy(series)
            numbers = self._numbers(series)
            series = series if numbers is None else numbers
        return series.fill_nan(None) if series.dtype.is_float() else series

    def _numbers(self, text: pl.Series) -> pl.Series | None:
        if self.decimal != "," and (plain := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
            return plain
        text = cells.without_missing_numbers(text)
        present = text.len() - text.null_count()
        readings = {
            mark: cells.parse_numbers(text, mark)
            for mark in sorted(".,", key=lambda mark: mark != (self.decimal or "."))
        }
        first, second = readings.values()
        best = max(first, second, key=pl.Series.count)
        if 2 * best.count() <= present:
            return None
        if best.count() < present:
            row = (best.is_null() & text.is_not_null()).arg_true()[0]
            raise DataError(
                f"A column of numbers has {text[row]!r} in {self.place(text.name, row)}. Correct or empty the cell, "
                "or remove the row if it holds units or totals."
            )
        if self.decimal is None and first.count() == second.count() and not first.equals(second):
            row = (first != second).arg_true()[0]
            raise DataError(
                f"{text[row]!r} in {self.place(text.name, row)} could be {first[row]:g} or {second[row]:g}. "
                "Say which mark is the decimal one with the option decimal."
            )
        return best


def _folded(name: str) -> str:
    return "_".join(name.casefold().split())
