"""How one column's cells are read, in the training data and in any data after it."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from logitkit.data.meanings import dates, spellings
from logitkit.data.meanings.looking import Parsed, Seen
from logitkit.data.tables import cells
from logitkit.data.tables.columns import Column, Labels, Numbers
from logitkit.data.tables.levels import level_key
from logitkit.data.tables.stored import Dates, Unusable, Words

Kind = Literal["number", "truth", "date", "label"]


class Meaning(NamedTuple):
    kind: Kind = "number"
    # For a number that could be read two ways: "." or ","; "file" for each file's usual mark; None if none was seen.
    decimal: str | None = None
    fractional: bool = True  # Whether some of its numbers were not whole.
    percent: bool | None = False  # Whether they were written with %. None if that is not known.
    day_first: bool | None = None  # Of dates such as 03/04/2020, if they showed it.
    missing: tuple[str, ...] = ()  # The user's codes for a missing value.
    from_file: bool = False  # Whether NA and the like were missing, and so are in a frame's text too.
    label: str | None = None  # What its file says that it is.
    codes: tuple[tuple[float, str], ...] = ()  # Each number that its file labels, with its level.
    folds: bool = True  # Whether another spelling of a level finds it.
    flags: bool = False  # Whether its numbers were all 0 or 1, which a database may hold as booleans.

    def gaps(self) -> set[str]:
        """The texts that are missing, unless they are levels."""
        return {"", *self.missing, *(cells.MISSING if self.from_file else ())}


class Reader(NamedTuple):
    """Gives each part of one column its meaning."""

    meaning: Meaning
    as_labels: bool
    known: Sequence[Any] = ()  # Levels, which are never missing, and which other spellings find.
    digits_as_text: bool = False  # Because other parts have more digits than a double holds.

    def __call__(self, column: Seen) -> Column:
        assert not isinstance(column, Unusable)
        match column:
            case Words() if self.as_labels:
                return self._relabelled(Labels(column.codes, column.cells), self._level_reader(column.source))
            case Words():
                values = np.array([*map(self.value, column.cells), None], np.float64)
                kind = bool if self.meaning.kind == "truth" else None
                return Numbers(Labels(column.codes, column.cells).mapped(values), kind).examined()
            case Dates() if self.as_labels and self.meaning.kind != "date":
                return self._relabelled(Numbers(column.days).as_labels(), dates.as_text)
            case Dates():
                return Numbers(column.days).examined()
            case Labels() if column.numbers and self.meaning.kind != "label":
                return Numbers(column.mapped(np.array([*column.numbers, np.nan])), None).examined()
            case Labels():
                return column.examined()
        numbers = column.numbers if isinstance(column, Parsed) else column
        if self.as_labels and (by_code := dict(self.meaning.codes)):
            return self._relabelled(numbers.as_labels(), lambda code: by_code.get(code, code))
        if self.digits_as_text:
            return self._relabelled(numbers._replace(kind=None).as_labels(), str)
        return numbers

    def value(self, cell: str) -> float | None:
        """None for a gap, and for a cell that is not of the column's kind."""
        if self.meaning.kind == "date":
            is_date = cells.form_of(cell) is cells.Form.DATE
            return dates.days_in(cell, self.meaning.day_first) if is_date else None
        number = cells.number_in(cell, self.meaning.decimal)
        return cells.TRUTHS.get(cell.lower()) if number is None else number

    def _level_reader(self, source: str) -> Callable[[str], Any]:
        known = {level for level in self.known if isinstance(level, str)}
        alike = {spellings.folded(level): level for level in known if self.meaning.folds}
        for group in spellings.lookalikes(known) if len(alike) < len(known) else ():
            alike.pop(spellings.folded(group[0]), None)
        by_code = dict(self.meaning.codes)
        missing = cells.MISSING if source != "frame" or self.meaning.from_file else {""}

        def level(cell: str) -> Any:
            if cell in known:
                return cell
            if cell in missing:
                return None
            if self.meaning.kind != "label":
                is_exact = cells.form_of(cell) is not cells.Form.CODE or cell[0] == "0"
                value = self.value(cell) if is_exact else None
                return value if value is not None or cells.is_gap(cell) else cell
            if by_code and (code := level_key(cell)) in by_code:
                return by_code[code]
            other = alike.get(spellings.folded(cell)) if alike else None
            return other if other is not None and spellings.are_one_level([cell, other]) else cell

        return level

    @staticmethod
    def _relabelled(labels: Labels, level: Callable[[Any], Any]) -> Labels:
        return labels.renamed(list(map(level, labels.levels))).examined()
