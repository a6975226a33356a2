"""The wanted columns of all the tables: looked at, surveyed, and then read with their meanings."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from logitkit._support.threads import column_threads, each
from logitkit.data.meanings.deciding import Evidence
from logitkit.data.meanings.looking import MissingCodes, Parsed, Seen, look
from logitkit.data.meanings.meaning import Reader
from logitkit.data.meanings.survey import Survey
from logitkit.data.tables import cells
from logitkit.data.tables.columns import Numbers, concatenated
from logitkit.data.tables.stored import Text, Words
from logitkit.data.tables.table import Table
from logitkit.matrix.sources.parts import Parts

_COST_OF_TEXT = 20  # Parsing a cell, against checking a number.


@dataclass(frozen=True)
class Wanted:
    roles: Mapping[str, str | None]
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)  # The user's codes.
    keep_text: Collection[str] = ()
    marks: Mapping[str, str | None] = field(default_factory=dict)  # The decimal marks that are expected.
    known: Mapping[str, Collection[Any]] = field(default_factory=dict)  # A model's levels.

    def look(self, table: Table) -> Table:
        """Just these columns, in a form that can be stored."""

        def seen(pair: tuple[str, Any]) -> Seen:
            name, stored = pair
            codes = MissingCodes(self.missing.get(name, ()))
            marks = "" if name in self.keep_text else self.marks.get(name) or ".,"
            return look(stored, self.roles[name], codes, marks)

        stored = [(name, table.read(table.resolve(name))) for name in self.roles]
        has_text = any(isinstance(column, Text) for _, column in stored)
        threads = column_threads(table.n_rows * (_COST_OF_TEXT if has_text else 1))
        return table.holding(dict(zip(self.roles, each(seen, stored, threads), strict=True)))

    def look_for_keeps(self, table: Table) -> Table:
        """With nothing of the frame that it came from."""
        table = self.look(table)
        columns = {name: table.read(name) for name in table.names}
        return table.holding(
            {name: own.detached() if isinstance(own, Numbers) else own for name, own in columns.items()}
        )

    def survey(self, tables: Parts) -> dict[str, Survey]:
        return tables.reduce(self._survey_one, _merge)

    def _survey_one(self, table: Table) -> dict[str, Survey]:
        return {
            name: Survey.of(table.read(name), table.n_rows, table.origin, self.known.get(name, ()))
            for name in self.roles
        }


def _merge(left: dict[str, Survey], right: dict[str, Survey]) -> dict[str, Survey]:
    return {name: survey.merge(right[name]) for name, survey in left.items()}


def evidence_on(name: str, survey: Survey, tables: Parts, head: Table, decimal: str | None = None) -> Evidence:
    def locate(cell: str) -> str:
        return next(filter(None, tables.each(partial(_place_of, name, cell))), f"column {name!r}")

    return Evidence(name, survey, head, decimal, locate)


def _place_of(name: str, cell: str, table: Table) -> str | None:
    column = table.read(name)
    if isinstance(column, Words) and cell in column.cells:
        found = np.isin(column.codes, [k for k, other in enumerate(column.cells) if other == cell])
    elif isinstance(column, Parsed) and column.example == cell:
        found = column.numbers.values == cells.number_in(cell)
    else:
        return None
    return table.place(name, int(found.argmax()))


def read_with(readers: Mapping[str, Reader], table: Table) -> Table:
    return table.holding({name: reader(table.read(name)) for name, reader in readers.items()})


def gathered(tables: list[Table]) -> Table:
    """Several tables whose columns have their meanings, as one."""
    first = tables[0]
    if len(tables) == 1:
        return first
    n_rows = sum(table.n_rows for table in tables)

    def joined(name: str) -> Any:
        return concatenated([table.read(name) for table in tables])

    columns = dict(zip(first.names, each(joined, first.names, column_threads(n_rows)), strict=True))
    numbers = [table.row_numbers for table in tables if table.row_numbers is not None]
    is_one_file = len({table.origin for table in tables}) == 1
    return replace(
        first.holding(columns),
        n_rows=n_rows,
        row_numbers=np.concatenate(numbers) if is_one_file and numbers else None,
        origin=first.origin if is_one_file else "all the files together",
        skipped=sum((Counter(table.skipped) for table in tables), Counter()),
    )
