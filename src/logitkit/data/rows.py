"""The complete rows of a table, and their outcomes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_finite, require_weights
from logitkit._support.wording import listed
from logitkit.data.formula.encoding import encode
from logitkit.data.formula.expressions import evaluate
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import Factor
from logitkit.data.outcome import Outcome, class_codes
from logitkit.data.tables.columns import Column, Labels, Numbers
from logitkit.data.tables.table import Table
from logitkit.errors import DataError
from logitkit.matrix import ABSENT, Design, Response

_ARITHMETIC = 1e-12  # Of a count, that rounding can add.
_TWO_PLACES = 0.005 + _ARITHMETIC  # How far a share may be from events over trials, once it has been rounded.


class Rows(NamedTuple):
    columns: dict[str, Column]
    n: int
    given: int  # The rows in the table.
    kept: Array | None  # The positions there of these, unless they are all.
    numbers: Array | None  # Of the table's rows, as a spreadsheet shows them.
    dropped: dict[str, int]  # By reason. A row can have several.
    where: str = ""  # Which part of the data the table is.
    n_skipped: int = 0  # Rows below the table, such as totals.

    @classmethod
    def complete(cls, table: Table) -> Rows:
        """Of a table whose columns have their meanings."""
        columns = {name: table.read(name) for name in table.names}
        gaps = {f"missing {name}": mask for name, column in columns.items() if (mask := column.missing()) is not None}
        return cls(columns, table.n_rows, table.n_rows, None, table.numbers(), {}, table.where).without(gaps)

    def without(self, masks: Mapping[str, Array]) -> Rows:
        """`masks` are by reason."""
        counts = {reason: count for reason, mask in masks.items() if (count := int(np.count_nonzero(mask)))}
        if not counts:
            return self
        gone = np.zeros(self.n, bool)
        for mask in masks.values():
            gone |= mask
        return self.take(np.flatnonzero(~gone))._replace(dropped=self.dropped | counts)

    def without_zeros(self, *names: str | None) -> Rows:
        """Without the rows that have no weight or no trials."""
        return self.without({f"zero {name}": self.weights(name) == 0 for name in names if name})

    def unseen(self, schema: Schema) -> list[tuple[Factor, Array]]:
        """Each factor for which some rows have a level that it lacks, with a mask of those rows."""
        found = []
        for factor in schema.factors:
            labels = labels_of(factor.tree, self.columns)
            is_new = factor.positions(labels.levels) < 0
            if is_new.any() and (mask := labels.mapped(np.append(is_new, False))).any():
                found.append((factor, mask))
        return found

    def refuse_unseen(self, schema: Schema, advice: str) -> None:
        for factor, mask in self.unseen(schema):
            labels = labels_of(factor.tree, self.columns)
            row = int(mask.argmax())
            raise DataError(
                f"{factor.name} has the level {labels.levels[labels.codes[row]]!r} in {self.place(row)}, which the "
                f"model has not seen. It knows {listed(map(repr, factor.levels))}. {advice}"
            )

    def take(self, rows: Array) -> Rows:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return self._replace(columns=columns, n=len(rows), kept=self.positions()[rows])

    def label_columns(self) -> set[str]:
        return {name for name, column in self.columns.items() if isinstance(column, Labels)}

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

    def replacing(self, name: str, value: Any) -> Rows:
        """With every row given the same value in one column, or with an array, its own."""
        if isinstance(self.columns[name], Labels) or isinstance(value, str):
            return self._replace(columns=self.columns | {name: Labels(np.zeros(self.n, np.int8), [value])})
        return self._replace(columns=self.columns | {name: Numbers(np.zeros(self.n) + value)})

    def design(self, schema: Schema, *, centred: bool = False, coded: bool = False) -> Design:
        return encode(schema, self.columns, self.n, self.place, centred=centred, coded=coded)

    def aligned_with_table(self, values: Array) -> Array:
        """A value for each row of the table, NaN where it was dropped."""
        if self.kept is None:
            return values
        out = np.full((self.given, *values.shape[1:]), np.nan)
        out[self.kept] = values
        return out

    def values(self, name: str) -> Array:
        """A view of a column of numbers."""
        return evaluate(("column", name), self.columns)

    def offsets(self, name: str | None) -> Array:
        if name is None:
            return ABSENT
        require_finite(name, self.values(name), self.place)
        return self.values(name).copy()

    def weights(self, name: str | None) -> Array:
        if name is None:
            return ABSENT
        require_weights(name, self.values(name), self.place)
        return self.values(name).copy()

    def require_whole(self, name: str | None, advice: str = "") -> None:
        self._whole(name, self.weights(name), advice)

    def _whole(self, name: str | None, values: Array, advice: str = "") -> Array:
        if (fractional := values != np.floor(values)).any():
            row = int(fractional.argmax())
            raise DataError(f"{name} must hold whole numbers, but is {values[row]:g} in {self.place(row)}.{advice}")
        return values

    def response(self, outcome: Outcome, mean_weight: float | None = None) -> Response:
        """Of rows whose repeats and trials have passed `require_whole`.

        A part of the data is given the `mean_weight` of the whole, by which sampling weights are divided.
        """
        weight = self.weights(outcome.weights)
        repeats = ABSENT
        if outcome.survey:
            weight /= mean_weight or weight.mean()
        else:
            repeats = weight
        trials = self.weights(outcome.trials)
        if outcome.fractional:
            y = np.array(evaluate(outcome.tree, self.columns))
        elif outcome.trials is None:
            y = class_codes(outcome, labels_of(outcome.tree, self.columns), self.place)
        else:
            y = self._share_of_events(outcome, trials)
            weight = weight * trials if len(weight) else trials
        return Response(y, weight=weight, offset=self.offsets(outcome.offset), repeats=repeats, trials=trials)

    def require_shares(self, outcome: Outcome) -> None:
        shares = evaluate(outcome.tree, self.columns)
        require_weights(outcome.name, shares, self.place)
        trials = self.weights(outcome.trials)
        if (is_off := np.abs(np.rint(shares * trials) / trials - shares) > _TWO_PLACES).any():
            row = int(is_off.argmax())
            raise DataError(
                f"{outcome.name} is {shares[row]:g} in {self.place(row)}, which is no share of {trials[row]:g} trials."
            )

    def _share_of_events(self, outcome: Outcome, trials: Array) -> Array:
        events = evaluate(outcome.tree, self.columns)
        require_weights(outcome.name, events, self.place)
        whole = np.rint(events)  # 0.28 * 50 is a hair above 14.
        events = np.where(np.abs(events - whole) <= _ARITHMETIC * whole, whole, events)
        share = self._whole(outcome.name, events) / trials
        if share.max() > 1:
            row = int((share > 1).argmax())
            raise DataError(f"{outcome.name} is more than {outcome.trials} in {self.place(row)}.")
        return share
