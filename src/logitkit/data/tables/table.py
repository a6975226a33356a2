"""A table whose columns are read only when they are used, so that junk in the others does no harm."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.wording import listed
from logitkit.errors import DataError

_MOST_NAMED = 30  # Columns, in a message.


@dataclass
class Table:
    names: Sequence[str]
    n_rows: int
    read: Callable[[str], Any]  # From a source, a `Stored`. Once the columns have their meanings, a `Column`.
    kind: str = "polars"  # The library whose frames the user has, and gets back.
    row_numbers: Array | None = None  # As a spreadsheet would number them, for a text file or a sheet.
    first_row: int = 0  # Otherwise, the position of its first row, if it is part of a larger one.
    origin: str | None = None  # The file or partition, if the data has several.
    sources: Sequence[Any] = ()  # The files that it came from.
    has_header: bool = True
    separator: str | None = None  # Of a text file.
    decimal: str | None = None  # The mark that the first rows of a file show beyond doubt, if they do.
    guessed_encoding: str | None = None  # Unless it is UTF-8, or was given.
    labels: Mapping[str, str] = field(default_factory=dict)  # What the file says that each column is.
    value_labels: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # And what each of its codes is.
    missing: Mapping[str, Sequence[float]] = field(default_factory=dict)  # The codes that the file declares missing.
    notes: Sequence[str] = ()  # What the reader decided.
    skipped: Mapping[str, int] = field(default_factory=dict)  # Rows below these that are no observations, by reason.
    frame: Any = None  # The cells as they came, if polars or Arrow holds them.
    index: Collection[str] = ()  # Columns that were a frame's index. A dot does not stand for them.

    def row(self, position: int) -> str:
        number = self.first_row + position if self.row_numbers is None else self.row_numbers[position]
        return f"row {number}{self.where}"

    def place(self, name: str, position: int) -> str:
        return f"column {name!r}, {self.row(position)}"

    @property
    def where(self) -> str:
        return f" of {self.origin}" if self.origin else ""

    @property
    def usual_mark(self) -> str | None:
        """The decimal mark that a file of this kind has, if that can be said."""
        return self.decimal or (None if self.separator == ";" else ".")

    def holding(self, columns: Mapping[str, Any]) -> Table:
        return replace(self, names=list(columns), read=columns.__getitem__, frame=None)

    def heading(self) -> Table:
        """Without its rows."""
        return replace(self.holding({}), names=self.names, n_rows=0, row_numbers=None)

    def numbers(self) -> Array | None:
        """What each row is called, unless that is its position."""
        return np.arange(self.first_row, self.first_row + self.n_rows) if self.first_row else self.row_numbers

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.names)

    def has(self, name: str) -> bool:
        return bool(self._counts[name]) or _folded(name) in map(_folded, self.names)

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
        if close := alike or get_close_matches(name, self.names, 3):
            hint = f"Did you mean {' or '.join(map(repr, close))}?"
        else:
            hint = f"The columns are {listed(self.names, _MOST_NAMED)}."
        hint += "".join(
            f" This is {note}; set the option sheet for another." for note in self.notes if note.startswith("sheet ")
        )
        if self.guessed_encoding:
            hint += f" The file was read as {self.guessed_encoding}; if that is wrong, set the option encoding."
        raise DataError(f"There is no column {name!r}{(self.origin and f' in {self.origin}') or ''}. {hint}")


def _folded(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())
