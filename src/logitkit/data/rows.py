"""The complete rows of a table, and their outcomes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from logitkit._support.arrays import LARGEST, Array
from logitkit._support.threads import column_threads, each
from logitkit.data.formula.encoding import encode
from logitkit.data.formula.expressions import evaluate
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.summaries import labels_of
from logitkit.data.outcome import Outcome, class_codes
from logitkit.data.settings import Settings
from logitkit.data.tables.columns import Column, Labels, Numbers, positions
from logitkit.data.tables.table import Table
from logitkit.errors import DataError
from logitkit.matrix import ABSENT, Design, Response

T = TypeVar("T")


class Rows(NamedTuple):
    columns: dict[str, Column]
    n: int
    given: int  # The rows in the table.
    kept: Array | None  # The positions there of these, unless they are all.
    numbers: Array | None  # Of the table's rows, as a spreadsheet shows them.
    dropped: dict[str, int]  # By reason. A row can have several.
    where: str = ""  # Which part of the data the table is.

    @classmethod
    def complete(cls, table: Table, roles: Mapping[str, str | None]) -> "Rows":
        read = [table.column(name, role) for name, role in roles.items()]
        examined = each(lambda column: column.examined(), read, column_threads(table.n_rows))
        columns = dict(zip(roles, examined, strict=True))
        gaps = {f"missing {name}": mask for name, column in columns.items() if (mask := column.missing()) is not None}
        return cls(columns, table.n_rows, table.n_rows, None, table.numbers(), {}, table.where).without(gaps)

    def without(self, masks: Mapping[str, Array]) -> "Rows":
        counts = {reason: count for reason, mask in masks.items() if (count := int(np.count_nonzero(mask)))}
        if not counts:
            return self
        gone = np.zeros(self.n, bool)
        for mask in masks.values():
            gone |= mask
        return self.take(np.flatnonzero(~gone))._replace(dropped=self.dropped | counts)

    def take(self, rows: Array) -> "Rows":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return self._replace(columns=columns, n=len(rows), kept=self.positions()[rows])

    def reduce(self, summarise: Callable[["Rows"], T], merge: object) -> T:
        """As a reducer, which has just this part."""
        return summarise(self)

    def holds_labels(self, name: str) -> bool:
        return isinstance(self.columns[name], Labels)

    def require_unedited(self, names: Iterable[str]) -> None:
        for name in names:
            if isinstance(column := self.columns[name], Numbers) and column.is_edited():
                raise DataError(
                    f"Column {name!r} has been changed in place since the fit, and this needs the rows as they were. "
                    "Fit again, on a copy if the data is to be reused."
                )

    def positions(self) -> Array:
        return np.arange(self.n) if self.kept is None else self.kept

    def names(self) -> Array:
        """Each row's number in its file, or else its position in its frame."""
        return self.positions() if self.numbers is None else self.numbers[self.positions()]

    def place(self, k: int) -> str:
        position = k if self.kept is None else self.kept[k]
        return f"row {position if self.numbers is None else self.numbers[position]}{self.where}"

    def replacing(self, name: str, value: Any) -> "Rows":
        """With every row given the same value in one column, or with an array, its own."""
        if isinstance(self.columns[name], Labels):
            return self._replace(columns=self.columns | {name: Labels(np.zeros(self.n, np.int8), [value])})
        return self._replace(columns=self.columns | {name: Numbers(np.zeros(self.n) + value)})

    def design(self, schema: Schema, centred: bool = False, coded: bool = False) -> Design:
        return encode(schema, self.columns, self.n, self.place, centred=centred, coded=coded)

    def spread(self, values: Array) -> Array:
        """A value for each row of the table, NaN where it was dropped."""
        if self.kept is None:
            return values
        out = np.full((self.given, *values.shape[1:]), np.nan)
        out[self.kept] = values
        return out

    def values(self, name: str | None, counts: bool = False, signed: bool = False) -> Array:
        """A column of weights, trials or offsets."""
        if name is None:
            return ABSENT
        return self.checked(name, np.array(evaluate(("column", name), self.columns)), counts, signed)

    def checked(self, name: str, values: Array, counts: bool, signed: bool = False) -> Array:
        usable = (np.abs(values) <= LARGEST) & (signed | (values >= 0))
        if not (usable := usable & (values == np.floor(values)) if counts else usable).all():
            expected = (
                "whole numbers, 0 or more" if counts else "finite numbers" if signed else "finite numbers, 0 or more"
            )
            hint = " Survey weights go in sampling_weights." if counts and 0 < values[usable.argmin()] < LARGEST else ""
            raise DataError(
                f"{name} must hold {expected}, but is {values[usable.argmin()]:g} in "
                f"{self.place(int(usable.argmin()))}.{hint}"
            )
        return values

    def response(
        self, outcome: Outcome, settings: Settings, mean_weight: float | None = None, groups: list[Any] | None = None
    ) -> Response:
        """A part of the data is given the `mean_weight` and the `groups` of the whole."""
        repeats = self.values(settings.weights, counts=True)
        trials = self.values(outcome.trials, counts=True)
        weight = repeats
        if settings.sampling_weights is not None:
            weight = self.values(settings.sampling_weights)
            weight /= mean_weight or weight.mean()
        if outcome.trials is None:
            y = class_codes(outcome, labels_of(outcome.tree, self.columns), self.place)
        else:
            y = self.checked(outcome.name, evaluate(outcome.tree, self.columns), counts=True) / trials
            if y.max() > 1:
                raise DataError(f"{outcome.name} is more than {outcome.trials} in {self.place(int((y > 1).argmax()))}.")
            weight = weight * trials if len(weight) else trials
        groups_by_name = {}
        if (grouping := settings.cluster or settings.strata) is not None:
            labels = self.columns[grouping].as_labels()
            groups_by_name["cluster" if settings.cluster else "strata"] = labels.mapped(
                np.append(positions(labels.levels, groups or labels.present()), -1)
            )
        return Response(y, weight, self.values(outcome.offset, signed=True), repeats, trials, groups_by_name)
