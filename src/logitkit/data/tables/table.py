"""A table whose columns are typed only when they are used, so that junk in the others does no harm."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.wording import listed
from logitkit.data.tables.columns import Column, Labels, Numbers
from logitkit.errors import DataError

if TYPE_CHECKING:
    import polars as pl


class UnusableColumnError(DataError):
    """A column of dates, lists or the like. The second argument says which."""

    def __str__(self) -> str:
        return str(self.args[0])


@dataclass
class Table:
    names: Sequence[str]
    n_rows: int
    read: Callable[[str], "Column | pl.Series"]  # A series is text that has yet to be understood.
    kind: str = "polars"  # The library whose frames the user has, and gets back.
    row_numbers: Array | None = None  # As a spreadsheet would number them, for a table from a file.
    decimal: str | None = "."  # None if the file does not show which mark it uses.
    has_header: bool = True
    notes: list[str] = field(default_factory=list)  # What the reader decided or skipped.
    frame: Any = None  # The cells as they came, if polars holds them.
    first_row: int = 0  # The position of its first row, if it is part of a larger one.
    origin: str | None = None  # The file or partition, if the data has several.
    separator: str | None = None
    sources: Sequence[Any] = ()  # The files that it came from.
    _typed: dict[tuple[str, str | None], Column] = field(default_factory=dict)

    def row(self, position: int) -> str:
        return (
            f"row {self.first_row + position if self.row_numbers is None else self.row_numbers[position]}{self.where}"
        )

    @property
    def where(self) -> str:
        return f" of {self.origin}" if self.origin else ""

    @property
    def from_text(self) -> bool:
        """Whether it is a text file or a sheet, whose cells have no declared types."""
        return self.row_numbers is not None

    def holding(self, columns: dict[str, Column]) -> "Table":
        return replace(self, read=columns.__getitem__, frame=None, _typed={})

    def heading(self) -> "Table":
        """Without its rows."""
        return replace(self.holding({}), n_rows=0, row_numbers=np.empty(0, int) if self.from_text else None)

    def numbers(self) -> Array | None:
        """What each row is called, unless that is its position."""
        return np.arange(self.first_row, self.first_row + self.n_rows) if self.first_row else self.row_numbers

    def has(self, name: str) -> bool:
        return bool(self._counts[name]) or _folded(name) in map(_folded, self.names)

    def place(self, name: str, position: int) -> str:
        return f"column {name!r}, {self.row(position)}"

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.names)

    def resolve(self, name: str) -> str:
        """The column called `name`, or else the only one that differs from it just by case or spacing."""
        if not isinstance(name, str):
            raise DataError(f"A column is given by its name; got {type(name).__name__}.")
        if self._counts[name] > 1:
            raise DataError(f"Two columns are called {name!r}. Rename one.")
        if self._counts[name]:
            return name
        alike = [other for other in self.names if _folded(other) == _folded(name)]
        if len(alike) == 1:
            return alike[0]
        close = alike or get_close_matches(name, self.names, 3)
        hint = (
            f"Did you mean {' or '.join(map(repr, close))}?" if close else f"The columns are {listed(self.names, 30)}."
        )
        raise DataError(f"There is no column {name!r}. {hint}")

    def column(self, name: str, role: str | None = None) -> Column:
        """As "number", as "label", or with no `role` as whichever it holds. Anything doubtful is an error."""
        name = self.resolve(name)
        if (name, role) in self._typed:
            return self._typed[name, role]
        column = self.read(name)
        if isinstance(column, Numbers):
            self._typed |= dict.fromkeys([(name, None), (name, "number"), (name, "label")], column)
        if role == "number" and isinstance(column, Labels):
            column = _as_text(column)
        if not isinstance(column, Numbers | Labels):
            from logitkit.data.tables.text import understand

            column = understand(column, name, self, role)
        self._typed[name, role] = column
        return column


def _as_text(column: Labels) -> "pl.Series":
    import polars as pl

    return pl.Series([*map(str, column.levels), None], dtype=pl.String).gather(column.codes.astype(int))


def _folded(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())
