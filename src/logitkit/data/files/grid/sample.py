"""What some rows of data show about their columns, by which another row is judged."""

import re
from collections.abc import Sequence

from logitkit.data.tables import cells

Grid = list[list[str]]
_EDGE_COLUMNS = 200  # At either end of a wide table. The others would say the same, slowly.


def is_number(cell: str) -> bool:
    return cells.form_of(cell) in cells.NUMBERS


def shape_of(cell: str) -> str:
    """P-017 as a-9."""
    return re.sub(r"\d+", "9", re.sub(r"[A-Za-z]+", "a", cell))


def cell_at(row: list[str], place: int) -> str:
    return row[place] if place < len(row) else ""


def judged_places(width: int) -> list[int]:
    return sorted({*range(width)[:_EDGE_COLUMNS], *range(width)[-_EDGE_COLUMNS:]})


class Sample:
    def __init__(self, rows: Sequence[list[str]]) -> None:
        self.values: dict[int, list[str]] = {}  # Those that are not missing, for each column that has any.
        self.numeric: list[int] = []
        self.textual: list[int] = []
        for place in judged_places(max(map(len, rows), default=0)):
            column = (cell_at(row, place).strip() for row in rows)
            if values := [cell for cell in column if not cells.is_gap(cell)]:
                self.values[place] = values
                is_numeric = 2 * sum(map(is_number, values)) > len(values)
                (self.numeric if is_numeric else self.textual).append(place)

    def over_numbers(self, row: list[str]) -> list[str]:
        """What the row has in the numeric columns, apart from gaps."""
        return [cell for place in self.numeric if not cells.is_gap(cell := cell_at(row, place))]

    def n_known_levels(self, row: list[str]) -> int:
        return sum(cell_at(row, place) in self.values[place] for place in self.textual)

    def has_identifier(self, row: list[str]) -> bool:
        """Whether a cell is numbered as all of those in its column are, as P-017 and P-018 are."""
        shapes = ((shape_of(cell_at(row, place)), self.values[place]) for place in self.textual)
        return any("9" in shape and all(shape_of(cell) == shape for cell in column) for shape, column in shapes)

    def resembles(self, row: list[str]) -> bool:
        """Whether it has numbers where they belong; or, if there are none, a level that the sample has."""
        if over_numbers := self.over_numbers(row):
            return all(map(is_number, over_numbers))
        return self.n_known_levels(row) > 0
