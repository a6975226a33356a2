"""A study of rows that are held in parts: on disk, or on the workers of a cluster."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any, TypeVar

from logitkit._support.threads import ahead
from logitkit._support.wording import counted
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.summaries import levels_of
from logitkit.data.formula.variables import Factor
from logitkit.data.plan import Plan, make_plan
from logitkit.data.rows import Rows
from logitkit.data.settings import Settings
from logitkit.data.study import Study, learn, prepare, usable_rows
from logitkit.data.tables.columns import Labels, concatenated
from logitkit.data.tables.frames import as_table
from logitkit.data.tables.screening import reason_to_leave_out
from logitkit.data.tables.sizing import budget_in_bytes, matching_files, memory_needed
from logitkit.data.tables.table import Table
from logitkit.errors import DataError, SettingError
from logitkit.matrix import Block, Source
from logitkit.matrix.sources.cluster import is_dask, placed
from logitkit.matrix.sources.disk import spilled
from logitkit.matrix.sources.parts import Partitioned, Parts

T = TypeVar("T")
Formula = Callable[[Table], str]  # The command line writes one once it has seen the columns.
_UNSURE = ("constant", "empty", "mostly empty")  # Objections that the first rows cannot settle.


@contextmanager
def studying(
    formula: Formula, data: Any, settings: Settings, memory: Any, cluster: bool = False, **reading: Any
) -> Iterator[tuple[Study, str]]:
    """A study of any data, and the kind of frame that goes with it. Its rows may last only as long as the block."""
    budget = budget_in_bytes(memory)
    if is_dask(data):
        import dask

        tasks = [dask.delayed(_from_frame)(part, f"partition {k}") for k, part in enumerate(data.to_delayed())]
        yield from _on_cluster(formula, tasks, settings, "pandas")
        return
    files = matching_files(data) if isinstance(data, str | os.PathLike) else []
    if cluster:
        import dask

        yield from _on_cluster(
            formula, [dask.delayed(_from_file)(str(file.absolute()), reading) for file in files], settings, "polars"
        )
        return
    fits = sum(map(memory_needed, files)) <= budget
    if fits and len(files) <= 1:
        table = as_table(files[0] if files else data, **reading)
        yield prepare(formula(table), table, settings), table.kind
        return
    from logitkit.data.tables.streaming import batches

    size = int(min(max(budget / 16, 1 << 16), 1 << 24))
    tables = (
        replace(table, origin=str(file))
        for file in files
        for table in batches(file, False, size, **reading)
        if table.n_rows
    )
    if (first := next(tables, None)) is None:
        raise DataError("The data has no rows.")
    first.sources = [file.absolute() for file in files]
    text = formula(first)
    roles, objections = _first_look(text, settings, first)
    with spilled(ahead(_typed(roles, table) for table in chain([first], tables)), int(budget / (4 * size))) as parts:
        head = first.heading()
        yield (_gathered if fits else _streamed)(text, settings, head, objections, parts), "polars"


def _from_frame(frame: Any, origin: str) -> Table:
    return replace(as_table(frame), origin=origin)


def _from_file(path: str, reading: dict[str, Any]) -> Table:
    return replace(as_table(path, **reading), origin=path)


def _on_cluster(formula: Formula, tasks: list[Any], settings: Settings, kind: str) -> Iterator[tuple[Study, str]]:
    import dask

    def look(table: Table) -> Any:
        if not table.n_rows:
            return None
        text = formula(table)
        return text, *_first_look(text, settings, table), table.heading()

    if (found := next(filter(None, (dask.delayed(look)(task).compute() for task in tasks)), None)) is None:
        raise DataError("The data has no rows.")
    text, roles, objections, head = found
    with placed([dask.delayed(partial(_typed, roles))(task) for task in tasks]) as parts:
        yield _streamed(text, settings, head, objections, parts), kind


def _first_look(formula: str, settings: Settings, table: Table) -> tuple[dict[str, str | None], dict[str, str]]:
    """How to read each column that may be needed, and what speaks against the others."""
    objections: dict[str, str] = {}

    def objection(name: str) -> str | None:
        if why := reason_to_leave_out(table, name):
            objections[name] = why
        return None if why in _UNSURE else why

    def role(name: str) -> str | None:
        if (missing := (column := table.column(name)).missing()) is not None and missing.all():
            return None
        return (
            None
            if isinstance(column, Labels) and table.from_text
            else "label"
            if isinstance(column, Labels)
            else "number"
        )

    roles = make_plan(formula, table, settings, objection).roles
    return {name: given or role(name) for name, given in roles.items()}, objections


def _typed(roles: dict[str, str | None], table: Table) -> Table:
    """Just the columns wanted, parsed."""
    for name in roles:
        if not table.has(name):
            raise DataError(f"{table.origin} has no column {name!r}, which the first part has.")
    columns = {name: table.column(name, role).examined().detached() for name, role in roles.items()}
    return replace(table.holding(columns), names=list(roles))


class _Census:
    def __init__(self, parts: Parts, labels: set[str]) -> None:
        self.parts = parts
        self._labels = labels

    def reduce(self, summarise: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
        return self.parts.reduce(summarise, merge)

    def holds_labels(self, name: str) -> bool:
        return name in self._labels


def _describe(unsure: list[str], table: Table) -> tuple[str | None, int, dict[str, bool], dict[str, set[Any]]]:
    """Where a part is from; its rows; which of its columns, if not empty, hold labels; two values of the unsure."""
    columns = {name: table.column(name) for name in table.names}
    filled = {
        name: column
        for name, column in columns.items()
        if table.n_rows and ((gaps := column.missing()) is None or not gaps.all())
    }
    values = {name: set(filled[name].as_labels().present()[:2]) for name in unsure if name in filled}
    return table.origin, table.n_rows, {name: isinstance(column, Labels) for name, column in filled.items()}, values


def _settled(
    formula: str, settings: Settings, head: Table, objections: dict[str, str], parts: Parts
) -> tuple[Plan, set[str]]:
    """The plan for all the rows, and the columns that hold labels."""
    unsure = [name for name, why in objections.items() if why in _UNSURE]
    kinds: dict[str, tuple[bool, str | None]] = {}
    values: dict[str, set[Any]] = {name: set() for name in unsure}
    for origin, _, labels, seen in parts.each(partial(_describe, unsure)):
        for name, is_labels in labels.items():
            if (first := kinds.setdefault(name, (is_labels, origin)))[0] != is_labels:
                words, numbers = (origin, first[1]) if is_labels else (first[1], origin)
                raise DataError(f"Column {name!r} holds text in {words} but numbers in {numbers}.")
            values.get(name, set()).update(seen.get(name, ()))
    final = objections | {name: {0: "empty", 1: "constant"}.get(len(values[name]), "") for name in unsure}
    return make_plan(formula, head, settings, final.get), {name for name, kind in kinds.items() if kind[0]}


def _gathered(formula: str, settings: Settings, head: Table, objections: dict[str, str], parts: Parts) -> Study:
    """Several files that fit in memory together."""
    plan, _ = _settled(formula, settings, head, objections, parts)
    tables = parts.each(lambda table: table)
    columns = {name: concatenated([table.column(name) for table in tables]) for name in plan.roles}
    whole = replace(head.holding(columns), n_rows=sum(table.n_rows for table in tables), row_numbers=None, origin=None)
    return prepare(formula, whole, settings, plan)


def _counts(weights: str | None, rows: Rows) -> tuple[Rows, float]:
    return Rows({}, rows.n, rows.given, None, None, rows.dropped), float(rows.values(weights).sum())


def _streamed(formula: str, settings: Settings, head: Table, objections: dict[str, str], parts: Parts) -> Study:
    if settings.strata:
        raise SettingError(
            "A conditional model cannot be streamed, since a set's rows must be together. Load the data."
        )
    plan, labels = _settled(formula, settings, head, objections, parts)
    parts = parts.map(partial(usable_rows, plan))
    settings = plan.settings
    each, weights = zip(*parts.each(partial(_counts, settings.sampling_weights)), strict=True)
    dropped = dict(sum((Counter(rows.dropped) for rows in each), Counter[str]()))
    counts = Rows({}, sum(rows.n for rows in each), sum(rows.given for rows in each), None, None, dropped)
    parts = parts.only([rows.n > 0 for rows in each])
    reducer = _Census(parts.persist() if dropped and counts.n else parts, labels)
    study = learn(plan, reducer, counts, head)
    for variable in study.schema.used:
        if isinstance(variable, Factor) and head.from_text and variable.name in labels:
            from logitkit.data.tables.text import refuse_lookalikes

            refuse_lookalikes(variable.name, variable.levels)
    groups = None if settings.cluster is None else levels_of(("column", settings.cluster), reducer)
    respond = partial(
        Rows.response, outcome=study.outcome, settings=settings, mean_weight=sum(weights) / counts.n, groups=groups
    )

    @cache
    def stream(schema: Schema) -> Source:
        centre = reducer.parts.only([k == 0 for k in range(len(parts.items))]).reduce(partial(_centre, schema))
        return Partitioned(reducer.parts.map(partial(_block, schema, centre, respond)).persist())

    study.stream = stream
    study.remarks.append(("Streamed", f"in {counted(len(parts.items), 'part')}"))
    return study


def _centre(schema: Schema, rows: Rows) -> Any:
    return rows.design(schema, schema.intercept, coded=True).centre


def _block(schema: Schema, centre: Any, respond: Any, rows: Rows) -> Block:
    return Block(rows.design(schema, coded=True).recentred(centre), respond(rows))
