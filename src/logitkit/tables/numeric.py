"""A table of numbers as X and y."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array
from logitkit.errors import DataError
from logitkit.tables.table import Table
from logitkit.wording import listed


class Problem(NamedTuple):
    X: Array
    y: Array  # 1.0 for the later class.
    columns: list[str]
    outcome: str
    classes: list[float]


def numeric_problem(table: Table, target: str | None) -> Problem:
    """Predict `target` from all the other columns. In a file with no header it is the last by default."""
    names = table.frame.columns
    if target is None and table.has_header:
        raise DataError(f"Say which column is the outcome with --target. The columns are {listed(names, 30)}.")
    outcome = names[-1] if target is None else table.resolve(target)
    columns = [name for name in names if name != outcome]
    y, X = _numbers(table, outcome), np.empty((table.frame.height, len(columns)), order="F")
    for j, name in enumerate(columns):
        X[:, j] = _numbers(table, name)
    values, counts = np.unique(y, return_counts=True)
    classes = [int(value) if value.is_integer() else value for value in values.tolist()]
    if len(classes) == 1:
        raise DataError(f"The outcome {outcome!r} has only one class, {classes[0]}. A fit needs rows of two.")
    if len(classes) > 2:
        place = table.place(outcome, int((y == values[counts.argmin()]).argmax()))
        rarest = classes[counts.argmin()]
        raise DataError(f"The outcome needs two values but has {listed(classes)}; {rarest} is in {place}.")
    return Problem(X, (y == values[1]) * 1.0, columns, outcome, classes)


def _numbers(table: Table, name: str) -> Array:
    series = table.column(name)
    if series.has_nulls():
        raise DataError(f"A value is missing in {table.place(name, series.is_null().arg_true()[0])}.")
    if not series.dtype.is_numeric():
        raise DataError(f"Every column must hold numbers, but {table.place(name, 0)} has {series[0]!r}.")
    values = series.to_numpy()
    if not (usable := np.abs(values) <= 1e100).all():
        raise DataError(
            f"The value {values[usable.argmin()]} in {table.place(name, int(usable.argmin()))} is too large."
        )
    return values
