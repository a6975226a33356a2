"""Opens any data, in memory, on disk or on a cluster, and gives its columns one meaning over all of its tables."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from logitkit._support.threads import ahead
from logitkit.data.budget import budget_in_bytes
from logitkit.data.dataset import Dataset
from logitkit.data.files.reading import Reading
from logitkit.data.inputs import BATCH_BYTES, is_path, tables_in
from logitkit.data.meanings.columns import Wanted, evidence_on, gathered, read_with
from logitkit.data.meanings.deciding import decide
from logitkit.data.meanings.meaning import Reader
from logitkit.data.meanings.screening import could_be_categories, reason_to_leave_out
from logitkit.data.meanings.survey import Survey
from logitkit.data.meanings.totals import without_totals
from logitkit.data.plan import Plan, Request
from logitkit.data.preparation import Decisions, prepare
from logitkit.data.specification import Specification
from logitkit.data.tables.columns import SparseNumbers
from logitkit.data.tables.table import Table
from logitkit.errors import DataError
from logitkit.matrix.sources.cluster import is_dask, placed
from logitkit.matrix.sources.disk import spilled
from logitkit.matrix.sources.held import Held
from logitkit.matrix.sources.parts import Parts

Formula = str | Callable[[Table], str]  # The command line writes one once it has seen the columns.
# A batch of text swells several times as it is parsed, and the next is read meanwhile.
_BATCHES_IN_BUDGET = 16
_COPIES_PER_THREAD = 4
_LEAST_BATCH_BYTES = 1 << 16  # That repay a parser's start.
_BYTES_PER_CELL = 24  # To hold it, and then to fit it.


class _Opened(NamedTuple):
    head: Table  # The first table that has rows.
    read: Callable[[Wanted], AbstractContextManager[Parts]]  # All the tables. It can be called again.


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
    budget = budget_in_bytes(memory) if memory is not None or is_path(data) else 0.0
    if is_dask(data) or on_cluster:
        head, read = _on_cluster(data, reading)
    else:
        head, read = _of_files(data, reading, budget) if is_path(data) else _of_frame(data, reading)
    request = Request.of(formula if isinstance(formula, str) else formula(head), head, specification)
    wanted = Wanted(request.roles, request.missing, marks=dict.fromkeys(request.roles, reading.decimal))
    with ExitStack() as stack:
        tables = stack.enter_context(read(wanted))
        surveys = wanted.survey(tables)
        if again := {name for name, survey in surveys.items() if survey.needs_text(request.roles[name])}:
            stack.close()
            tables = stack.enter_context(read(replace(wanted, keep_text=again)))
            surveys = wanted.survey(tables)
        plan = request.plan({name: why for name in request.dot if (why := reason_to_leave_out(name, surveys[name]))})
        readers, decisions = _decided(request, plan, surveys, tables, reading.decimal)
        tables = without_totals(tables.map(partial(read_with, readers)))
        if tables.in_memory:
            tables = Held([gathered(tables.each(lambda table: table))])
        elif any(survey.cells for survey in surveys.values()):  # Text is slow to read again at every pass.
            tables = tables.persist()
        yield prepare(plan, tables, head, decisions)


def _decided(
    request: Request, plan: Plan, surveys: Mapping[str, Survey], tables: Parts, decimal: str | None
) -> tuple[dict[str, Reader], Decisions]:
    """A reader for each column that the plan uses, and what the summary should say of them."""
    readers = {}
    remarks = list(tables.reduce(lambda table: dict.fromkeys(table.notes), operator.or_))
    spelt = plan.spellings
    for name, role in plan.roles.items():
        evidence = evidence_on(name, surveys[name], tables, request.head, decimal)
        readers[name], own_remarks = decide(evidence, role, request.missing[name], spelt)
        remarks += own_remarks
    as_numbers = [name for name in plan.plain_columns if not readers[name].as_labels]
    few_values = [name for name in as_numbers if could_be_categories(surveys[name])]
    return readers, Decisions({name: reader.meaning for name, reader in readers.items()}, remarks, few_values)


def _of_frame(data: Any, reading: Reading) -> _Opened:
    table = _first_with_rows(tables_in(data, reading))
    return _Opened(table, lambda wanted: nullcontext(Held([wanted.look(table)])))


def _first_with_rows(tables: Iterable[Table]) -> Table:
    if (first := next((table for table in tables if table.n_rows), None)) is None:
        raise DataError("The data has no rows.")
    return first


def _of_files(path: Any, reading: Reading, budget: float) -> _Opened:
    from logitkit.data.files.opening import find_files

    files = find_files(path)
    size = int(min(max(budget / _BATCHES_IN_BUDGET, _LEAST_BATCH_BYTES), BATCH_BYTES))

    def batches() -> Iterator[Table]:
        return (table for file in files for table in file.batches(reading, size) if table.n_rows)

    rest = batches()
    first = _first_with_rows(rest)
    started = [chain(iter([first]), rest)]

    def read(wanted: Wanted) -> AbstractContextManager[Parts]:
        tables = map(wanted.look_for_keeps, ahead(started.pop() if started else batches()))
        return _held_or_spilled(tables, budget, threads=int(budget / (_COPIES_PER_THREAD * size)))

    return _Opened(replace(first.heading(), sources=[file.path for file in files]), read)


def _held_or_spilled(tables: Iterator[Table], budget: float, threads: int) -> AbstractContextManager[Parts]:
    held: list[Table] = []
    for table in tables:
        held.append(table)
        budget -= _BYTES_PER_CELL * _cells_held(table)
        if budget < 0:
            return spilled(chain((held.pop(0) for _ in range(len(held))), tables), threads)
    return nullcontext(Held(held))


def _cells_held(table: Table) -> int:
    columns = map(table.read, table.names)
    return sum(len(own.entries.data) if isinstance(own, SparseNumbers) else table.n_rows for own in columns)


def _on_cluster(data: Any, reading: Reading) -> _Opened:
    """A task for each partition or file."""
    import dask

    from logitkit.data.files.opening import find_files

    files = [] if is_dask(data) else find_files(data)
    if is_dask(data):
        reading.require_unset()
        tasks = [dask.delayed(_of_partition)(part, k) for k, part in enumerate(data.to_delayed())]
    else:
        tasks = [dask.delayed(partial(file.whole, reading))() for file in files]
    heads = (dask.delayed(_head_of)(task).compute() for task in tasks)
    head = replace(_first_with_rows(heads), sources=[file.path for file in files])
    return _Opened(head, lambda wanted: placed([dask.delayed(partial(_look, wanted))(task) for task in tasks]))


def _of_partition(frame: Any, position: int) -> Table:
    return replace(next(tables_in(frame)), origin=f"partition {position}")


def _head_of(table: Table) -> Table:
    return replace(table.heading(), n_rows=table.n_rows)


def _look(wanted: Wanted, table: Table) -> Table:
    return wanted.look_for_keeps(table)
