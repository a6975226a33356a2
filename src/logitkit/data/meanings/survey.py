"""What a column holds, summed up so that the surveys of its parts add up to the survey of the whole."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.meanings.looking import FEW, Parsed, Seen
from logitkit.data.tables import cells
from logitkit.data.tables.cells import Form
from logitkit.data.tables.columns import Labels, Numbers, SparseNumbers
from logitkit.data.tables.stored import Dates, Unusable, Words

MOST_DISTINCT = 100_000  # Cells that are counted one by one. A column with more holds no categories.
_LEAST_WORDS = 1000  # If such a column starts with so many different words, the rest need not be looked at.
_SAMPLED = 32, 1000  # Values that show most measurements for what they are; and that show most counts.


@dataclass
class Survey:
    rows: int = 0
    filled: int = 0
    # Each way that it is stored, with the first such part: "numbers", "categories", "dates", or a text's source.
    stores: dict[str, str | None] = field(default_factory=dict)
    unusable: str | None = None
    # Of its text.
    forms: Counter[Form] = field(default_factory=Counter)  # Rows.
    examples: dict[Form, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)  # A number that has each sign, such as %, or none.
    cells: Counter[Any] = field(default_factory=Counter)  # Rows, by cell or by category.
    has_more_cells: bool = False  # Than were counted.
    codes: dict[float, str] = field(default_factory=dict)  # The numbers that its categories label.
    is_parsed: bool = False  # Whether the text of some part was let go.
    # Of its numbers.
    values: set[float] = field(default_factory=set)  # All of them, if they are few and whole; else at least two.
    counts_up: bool = True  # Whether each is one more than the last.

    @classmethod
    def of(cls, column: Seen, n_rows: int, origin: str | None, known: Collection[Any] = ()) -> Survey:
        """A cell among the levels `known` is not missing, however it looks."""
        survey = cls(n_rows, counts_up=False)
        match column:
            case SparseNumbers() if column.finite and len(column.entries.data) < n_rows:
                store = "numbers"
                survey.filled = n_rows
                survey.values = {0.0} | _some_values(column.entries.data)
            case Numbers():
                store = "numbers"
                survey._add_numbers(column)
            case Parsed():
                store = column.source
                survey._add_numbers(column.numbers)
                survey._add_form(column.example, survey.filled)
                survey.is_parsed = True
            case Words():
                store = column.source
                survey._add_words(column, known)
            case Labels():
                store = "categories"
                survey.codes = dict(zip(column.numbers, column.levels, strict=False))
                survey._add_cells(column.levels, column.counts())
            case Dates():
                store = "dates"
                survey._add_numbers(Numbers(column.days))
            case Unusable():
                return cls(n_rows, n_rows, unusable=column.what)
        survey.stores = {store: origin} if survey.filled else {}
        return survey

    def _add_numbers(self, column: Numbers) -> None:
        values = column.values if column.finite else column.values[~np.isnan(column.values)]
        self.filled = len(values)
        self.values = _some_values(values)
        self.counts_up = len(values) == self.rows and _counts_up(values)

    def _add_words(self, column: Words, known: Collection[Any]) -> None:
        counts = Labels(column.codes, column.cells).counts()
        missing = cells.MISSING.difference(known) if column.source != "frame" else {""}
        counts[[cell in missing for cell in column.cells]] = 0
        self._add_cells(column.cells, counts)
        if self.has_more_cells and {cells.form_of(cell) for cell in islice(self.cells, _LEAST_WORDS)} == {Form.WORD}:
            self._add_form(next(iter(self.cells)), self.filled)
            return
        for cell, count in zip(column.cells, counts.tolist(), strict=True):
            if count:
                self._add_form(cell, count)

    def _add_form(self, cell: str, count: int) -> None:
        form = cells.form_of(cell)
        self.forms[form] += count
        self.examples.setdefault(form, cell)
        if form in cells.NUMBERS:
            self.units.setdefault(cells.undressed(cell)[1], cell)

    def _add_cells(self, distinct: list[Any], counts: Array) -> None:
        self.filled = int(counts.sum())
        present = np.flatnonzero(counts)
        self.has_more_cells = len(present) > MOST_DISTINCT
        present = present[:MOST_DISTINCT]
        pairs = list(zip(map(distinct.__getitem__, present.tolist()), counts[present].tolist(), strict=True))
        self.cells = Counter(dict(pairs))
        if len(self.cells) < len(pairs):  # Cells that differed by their padding.
            self.cells.clear()
            for cell, count in pairs:
                self.cells[cell] += count

    def merge(self, other: Survey) -> Survey:
        both = self.cells if self.has_more_cells or not other.cells else self.cells + other.cells
        return Survey(
            rows=self.rows + other.rows,
            filled=self.filled + other.filled,
            stores=other.stores | self.stores,
            unusable=self.unusable or other.unusable,
            forms=self.forms + other.forms,
            examples=other.examples | self.examples,
            units=other.units | self.units,
            cells=both,
            has_more_cells=self.has_more_cells or other.has_more_cells or len(both) > MOST_DISTINCT,
            codes=other.codes | self.codes,
            is_parsed=self.is_parsed or other.is_parsed,
            values=self.values if len(self.values) > FEW else self.values | other.values,
            counts_up=self.counts_up and other.counts_up,
        )

    def count(self, forms: Collection[Form]) -> int:
        return sum(count for form, count in self.forms.items() if form in forms)

    def cells_of(self, forms: Collection[Form]) -> list[str]:
        return [cell for cell in self.cells if cells.form_of(cell) in forms]

    def needs_text(self, role: str | None) -> bool:
        """Whether some parts were taken for plain numbers, and others show that the text matters after all."""
        if not self.is_parsed or role == "number":
            return False
        harmless = {Form.GAP} if role else {Form.GAP, Form.WHOLE, *cells.FRACTIONS}
        return any(cells.form_of(cell) not in harmless for cell in self.cells)


def _some_values(values: Array) -> set[float]:
    for size in _SAMPLED:
        found = set(values[:: len(values) // size + 1].tolist())
        is_measured = len(found) > 1 and not all(map(float.is_integer, found))
        if is_measured or len(found) > FEW or len(values) < size:
            return found
    if found == {0.0, 1.0}:  # A rare third value would change nothing that is decided.
        return found
    others = values[np.logical_and.reduce([values != value for value in found])]
    return found.union(np.unique(others)[: FEW + 1].tolist())


def _counts_up(values: Array) -> bool:
    return not len(values) or (values[-1] - values[0] == len(values) - 1 and bool((np.diff(values) == 1).all()))
