"""Opens any data as tables, in memory, on disk or on a cluster, and settles the plan that holds for all of them."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from logitkit._support.threads import ahead
from logitkit.data.dataset import Dataset
from logitkit.data.plan import Plan, make_plan
from logitkit.data.preparation import prepare
from logitkit.data.specification import Specification
from logitkit.data.tables.columns import Labels, concatenated
from logitkit.data.tables.inputs import as_table
from logitkit.data.tables.reading import Reading
from logitkit.data.tables.screening import reason_to_leave_out, refuse_totals
from logitkit.data.tables.sizing import budget_in_bytes, matching_files, memory_needed
from logitkit.data.tables.table import Table
from logitkit.errors import DataError
from logitkit.matrix.sources.cluster import is_dask, placed
from logitkit.matrix.sources.disk import spilled
from logitkit.matrix.sources.held import Held
from logitkit.matrix.sources.parts import Parts

Formula = str | Callable[[Table], str]  # The command line writes one once it has seen the columns.
_UNSURE = ("constant", "empty", "mostly empty")  # Objections that the first rows cannot settle.
# A batch of text swells several times as it is parsed, and the next is read meanwhile.
_BATCHES_IN_BUDGET = 16
_COPIES_PER_THREAD = 4
_BATCH_BYTES = 1 << 16, 1 << 24  # The least that repays a parser's start, and the most that is any faster.


@contextmanager
def open_dataset(
    formula: Formula,
    data: Any,
    specification: Specification,
    reading: Reading,
    *,
    memory: str | float | None = None,
    on_cluster: bool = False,
) -> Iterator[Dataset]:
    """Rows that are not in memory last only as long as the block."""
    budget = budget_in_bytes(memory)
    files = matching_files(data) if isinstance(data, str | os.PathLike) else []
    look = partial(_FirstLook.at, formula, specification)
    if is_dask(data) or on_cluster:
        tasks = _tasks(data, files, reading)
        first = _first_look_on_workers(look, tasks)
        with placed(_delayed(first.typed, tasks)) as tables:
            yield prepare(first.plan_for(tables), tables, first.head)
        return
    fits = sum(map(memory_needed, files)) <= budget
    if fits and len(files) <= 1:
        yield whole_dataset(formula, as_table(files[0] if files else data, reading), specification)
        return
    size = int(min(max(budget / _BATCHES_IN_BUDGET, _BATCH_BYTES[0]), _BATCH_BYTES[1]))
    batches = _batches(files, size, reading)
    table = next(batches, None)
    if table is None:
        raise DataError("The data has no rows.")
    table.sources = [file.absolute() for file in files]
    first = look(table)
    typed = ahead(map(first.typed, chain([table], batches)))
    with spilled(typed, int(budget / (_COPIES_PER_THREAD * size))) as tables:
        plan = first.plan_for(tables)
        yield prepare(plan, _gathered(plan, tables) if fits else tables, first.head)


def whole_dataset(formula: Formula, table: Table, specification: Specification) -> Dataset:
    """Of a table that holds all the rows, so that one look at it settles the plan."""
    text = formula if isinstance(formula, str) else formula(table)
    if not table.n_rows:
        raise DataError("The data has no rows.")
    plan = make_plan(text, table, specification, partial(reason_to_leave_out, table))
    refuse_totals(table, plan.roles)
    return prepare(plan, Held([table]), table)


def _batches(files: list[Path], size: int, reading: Reading) -> Iterator[Table]:
    from logitkit.data.tables.streaming import batches

    for file in files:
        for table in batches(file, reading, size=size):
            if table.n_rows:
                yield replace(table, origin=str(file))


def _tasks(data: Any, files: list[Path], reading: Reading) -> list[Any]:
    """One for each partition or file, which gives its table."""
    import dask

    if is_dask(data):
        reading.require_unset()
        origins = {f"partition {k}": part for k, part in enumerate(data.to_delayed())}
    else:
        origins = {str(file.absolute()): str(file.absolute()) for file in files}
    read = dask.delayed(partial(_table_from, reading))
    return [read(part, origin) for origin, part in origins.items()]


def _table_from(reading: Reading, part: Any, origin: str) -> Table:
    return replace(as_table(part, reading), origin=origin)


def _delayed(function: Callable[[Table], Any], tasks: list[Any]) -> list[Any]:
    import dask

    return [dask.delayed(function)(task) for task in tasks]


def _first_look_on_workers(look: Callable[[Table], "_FirstLook"], tasks: list[Any]) -> "_FirstLook":
    for task in _delayed(lambda table: look(table) if table.n_rows else None, tasks):
        if (found := task.compute()) is not None:
            return found
    raise DataError("The data has no rows.")


class _FirstLook(NamedTuple):
    """What the first of several tables suggests."""

    formula: str
    specification: Specification
    head: Table
    roles: dict[str, str | None]  # How to read each column that may be needed.
    objections: dict[str, str]  # What speaks against the others.

    @classmethod
    def at(cls, formula: Formula, specification: Specification, table: Table) -> "_FirstLook":
        text = formula if isinstance(formula, str) else formula(table)
        objections: dict[str, str] = {}

        def objection(name: str) -> str | None:
            if why := reason_to_leave_out(table, name):
                objections[name] = why
            return None if why in _UNSURE else why

        roles = make_plan(text, table, specification, objection).roles
        roles = {name: role or _apparent_role(table, name) for name, role in roles.items()}
        return cls(text, specification, table.heading(), roles, objections)

    def typed(self, table: Table) -> Table:
        """Just the columns wanted, parsed."""
        for name in self.roles:
            if not table.has(name):
                raise DataError(f"{table.origin} has no column {name!r}, which the first part has.")
        columns = {name: table.column(name, role).examined().detached() for name, role in self.roles.items()}
        return replace(table.holding(columns), names=list(self.roles))

    def plan_for(self, tables: Parts) -> Plan:
        """Once all the tables have been seen, and agree on what each column holds."""
        values: dict[str, set[Any]] = {name: set() for name, why in self.objections.items() if why in _UNSURE}
        origins: dict[str, dict[bool, str | None]] = {name: {} for name in self.roles}
        for origin, holds_labels, some_values in tables.each(partial(_contents, list(values))):
            for name, is_text in holds_labels.items():
                origins[name].setdefault(is_text, origin)
                if len(found := origins[name]) > 1:
                    raise DataError(f"Column {name!r} holds text in {found[True]} but numbers in {found[False]}.")
            for name, seen in some_values.items():
                values[name] |= seen
        settled = {name: {0: "empty", 1: "constant"}.get(len(seen), "") for name, seen in values.items()}
        return make_plan(self.formula, self.head, self.specification, (self.objections | settled).get)


def _apparent_role(table: Table, name: str) -> str | None:
    column = table.column(name)
    if _is_empty(column):
        return None
    if not isinstance(column, Labels):
        return "number"
    return None if table.from_text else "label"


def _is_empty(column: Any) -> bool:
    gaps = column.missing()
    return gaps is not None and bool(gaps.all())


def _contents(unsure: list[str], table: Table) -> tuple[str | None, dict[str, bool], dict[str, set[Any]]]:
    """Where a table is from; which of its columns, if not empty, hold labels; and two values of the unsure ones."""
    columns = {name: table.column(name) for name in table.names}
    filled = {name: column for name, column in columns.items() if table.n_rows and not _is_empty(column)}
    holds_labels = {name: isinstance(column, Labels) for name, column in filled.items()}
    some_values = {name: set(filled[name].as_labels().present()[:2]) for name in unsure if name in filled}
    return table.origin, holds_labels, some_values


def _gathered(plan: Plan, parts: Parts) -> Held:
    """Several tables that fit in memory together, as one."""
    tables = parts.each(lambda table: table)
    columns = {name: concatenated([table.column(name) for table in tables]) for name in plan.roles}
    n_rows = sum(table.n_rows for table in tables)
    return Held([replace(tables[0].holding(columns), n_rows=n_rows, row_numbers=None, origin=None)])
