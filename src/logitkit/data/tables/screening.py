"""Columns that are no predictors, and rows that are no observations."""

import re
from contextlib import suppress
from itertools import compress

import numpy as np

from logitkit.data.tables.columns import Labels, Numbers
from logitkit.data.tables.table import Table, UnusableColumnError
from logitkit.errors import DataError

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|index|rownames?|rowid|mrn)$|^id[\W_]|^(no\.?|#|unnamed: \d+|column 1|)$)"
    r"|[a-z]I[Dd]$|编号|序号|住院号|病[案历]号|身份证"
)
_REMARK = re.compile(r"(?i)^(notes?|remarks?|comments?|备注)$")
_DATE = re.compile(r"\d{1,4}[-/.年 ](\d{1,2}|[A-Za-z]{3,9})[-/.月 ]\d{1,4}([ T日]|$)|[A-Za-z]{3,9} \d{1,2}, \d{4}$")
_SUMMARY = re.compile(r"(?i)((grand |sub)?totals?|sum|mean|average|summe|gesamt|合计|总计|平均值?)\W*$")
_FEW = 20  # Distinct values. A column with no more is a factor or a count, whatever its name.


def reason_to_leave_out(table: Table, name: str) -> str | None:
    """Why `y ~ .` should not use a column."""
    try:
        column = table.column(name, "label" if _IDENTIFIER.search(name) or _REMARK.match(name) else None)
    except UnusableColumnError as error:
        return str(error.args[1])
    return _judge_numbers(name, column) if isinstance(column, Numbers) else _judge_labels(name, column)


def _judge_numbers(name: str, column: Numbers) -> str | None:
    values = column.values
    head = column.values[:1000]
    if not np.fmax.reduce(head) > np.fmin.reduce(head):
        if np.isnan(values).all():
            return "empty"
        if np.fmax.reduce(values) == np.fmin.reduce(values):
            return "constant"
    whole = bool((head[np.isfinite(head)] % 1 == 0).all())
    if whole and _IDENTIFIER.search(name) and len(np.unique(values)) > min(_FEW, len(values) - 1):
        return "identifier"
    if whole and len(values) > _FEW and values[0] in (0, 1) and (np.diff(head) == 1).all():
        return "row number"
    if whole and re.search(r"(?i)date|日期", name) and np.fmin.reduce(head) > 19000100:
        return "dates"
    return None


def _judge_labels(name: str, column: Labels) -> str | None:
    counts = column.counts()
    levels = list(compress(column.levels, counts))
    filled = int(counts.sum())
    if len(levels) < 2:
        return "constant" if levels else "empty"
    if _REMARK.match(name):
        return "free text"
    if all(isinstance(level, str) and _DATE.match(level) for level in levels[:50]):
        return "dates"
    if len(levels) == filled or len(levels) > max(_FEW, 0 if _IDENTIFIER.search(name) else filled / 3):
        return (
            "free text"
            if sum(str(level).count(" ") for level in levels[:50]) > 1.5 * len(levels[:50])
            else "identifier"
        )
    return "mostly empty" if not column.declared and filled < len(column.codes) / 5 else None


def refuse_totals(table: Table, roles: dict[str, str | None]) -> None:
    """Raise if the last row sums up the others."""
    last = table.n_rows - 1
    if last < 8:
        return
    numbers = [column.values for name, role in roles.items() if isinstance(column := table.column(name, role), Numbers)]
    numbers = [values for values in numbers if not np.isnan(values[last])]

    def is_sum(values: np.ndarray) -> bool:
        return abs(values[last]) > abs(values[0]) and np.isclose(np.nansum(values[:last]), values[last], 1e-4)

    if len(numbers) > 1 and all(map(is_sum, numbers)) and any(np.count_nonzero(values) > 3 for values in numbers):
        raise DataError(f"The numbers in {table.row(last)} are the totals of the rows above. Remove that row.")
    for name in table.names[:2]:
        with suppress(UnusableColumnError):
            raw = table.read(name)
            cell = None if isinstance(raw, Numbers | Labels) else raw[last]
            if cell and _SUMMARY.match(cell.strip()) and (raw == cell).sum() == 1:
                raise DataError(
                    f"{cell!r} in {table.place(name, last)} marks a summary of the rows above. Remove that row."
                )
