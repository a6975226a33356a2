"""Each variable's effect on the risk, averaged over the rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.data.formula.expressions import evaluate, leaves
from logitkit.data.formula.variables import Factor, find_level
from logitkit.data.rows import Rows
from logitkit.data.tables.columns import Numbers, is_flag
from logitkit.errors import SettingError
from logitkit.families.functions import logit, sigmoid
from logitkit.fitting.inference import wald
from logitkit.model.testing import Testing

Record = dict[str, Any]


class Effects(Testing):
    def _sampled(self, most: int) -> Self:
        """The same estimates, to be averaged over at most that many of the rows."""
        origin = self._rows_for("An average over the rows")
        model = object.__new__(type(self))
        vars(model).update(vars(self))
        if (study := origin.study).rows.n > most:
            rows = np.sort(np.random.default_rng(0).choice(study.rows.n, most, replace=False))
            model._origin = origin._replace(
                study=replace(study, rows=study.rows.take(rows), response=study.response.pick(rows))
            )
        return model

    def _mean_risks(self, rows: Rows, scale: Array | float = 1.0) -> Array:
        """For each class, the mean of `scale` times its risk, followed by the gradient of that."""
        response = self._rows_for("An average over the rows").study.response
        coef = self._estimates.coef
        design = rows.design(self._schema)
        weight = scale * response.weights() / response.weights().sum()
        risks = weight @ self._family.risks().probabilities(coef, design, response.offset)
        return np.column_stack([risks, self._family.risks().risk_gradients(coef, design, response.offset, weight)])

    def _summaries(self, name: str, risks: Array, level: float) -> Iterator[Record]:
        root = self._estimates.root
        schema = self._schema
        own = [
            term
            for term in schema.terms
            if any(leaf[1] == name for v in term.variables for leaf in leaves(schema.variables[v].tree))
        ]
        finite = root is not None and all(np.isfinite(self._values[self._columns_of(term)]).all() for term in own)
        for k in range(len(risks)) if len(risks) > 2 else [1]:
            value = risks[k, 0]
            se = float(np.linalg.norm(risks[k, 1:] @ root)) if finite else math.nan
            lower, upper = wald.interval(value, se, level)
            yield self._class_of(k, len(risks) - 1) | {"estimate": value, "se": se, "lower": lower, "upper": upper}

    def _levels_of(self, name: str) -> dict[Any, str] | None:
        """The values of a column of labels or flags, the reference first, each with the name of its contrast."""
        column = self._rows_for("An average over the rows").study.rows.columns[name]
        for variable in self._schema.used:
            if isinstance(variable, Factor) and variable.tree == ("column", name):
                return {
                    level: f"{variable.name}[T.{level}]"
                    for level in [variable.levels[variable.reference], *variable.levels]
                }
        if isinstance(column, Numbers):
            return {0: name, 1: name} if is_flag(column.values) else None
        return {level: f"{name}[T.{level}]" for level in column.present()}

    def marginal_effects(self, level: float = 0.95) -> Any:
        """Each variable's average effect on the risk, through all its interactions and transforms.

        A "slope" is per unit of the column. A "difference" is from the reference level, or from 0 to 1.
        """
        rows = self._rows_for("A marginal effect").study.rows
        records = []
        for name in tracked(self._schema.roles, "Marginal effects", len(self._schema.roles)):
            if levels := self._levels_of(name):
                base, *others = (self._mean_risks(rows.replacing(name, value)) for value in levels)
                contrasts = zip(list(levels)[1:], others, strict=True)
                found = [(levels[value], str(value), "difference", risks - base) for value, risks in contrasts]
            else:
                found = [(name, "", "slope", self._mean_slopes(rows, name))]
            for term, value, kind, risks in found:
                for record in self._summaries(name, risks, level):
                    p = float(wald.p_values(np.array(record["estimate"]), np.array(record["se"] or math.nan)))
                    records.append(
                        record | {"variable": name, "level": value, "term": term, "type": kind, "p_value": p}
                    )
        return self._frame(
            records, ["variable", "level", "term", "type", "estimate", "se", "lower", "upper", "p_value"]
        )

    def _mean_slopes(self, rows: Rows, name: str) -> Array:
        """By central differences, with steps that never cross zero, where logarithms and roots end."""
        x = evaluate(("column", name), rows.columns)
        spread = np.subtract(*np.quantile(x, [0.9, 0.1])) or x.std() or 1.0
        step = 1e-5 * np.where(x == 0, spread, np.clip(np.abs(x), 1e-3 * spread, spread))
        up = x + step
        down = np.where((x >= 0) & (x < step) & (x.min() >= 0), x, x - step)
        return self._mean_risks(rows.replacing(name, up), 1 / (up - down)) - self._mean_risks(
            rows.replacing(name, down), 1 / (up - down)
        )

    def adjusted_risks(self, variable: str | None = None, at: Sequence[Any] | None = None, level: float = 0.95) -> Any:
        """The mean risk if every row had each value of a column: its levels, its quartiles, or those in `at`."""
        records = self._adjusted_risks(variable, at, level)
        return self._frame(
            [r | {"level": str(r["level"])} for r in records], ["variable", "level", "risk", "se", "lower", "upper"]
        )

    def _values_to_try(self, name: str, at: Sequence[Any] | None) -> Sequence[Any]:
        if levels := list(self._levels_of(name) or ()):
            if at is None:
                return levels
            if self._schema.roles[name] == "label":
                return [levels[find_level(value, levels, name)] for value in at]
        x = evaluate(("column", name), self._rows_for("An adjusted risk").study.rows.columns)
        return np.unique(np.quantile(x, [0.25, 0.5, 0.75])).tolist() if at is None else at

    def _adjusted_risks(self, variable: str | None, at: Sequence[Any] | None, level: float) -> list[Record]:
        rows = self._rows_for("An adjusted risk").study.rows
        records = []
        if variable not in self._schema.roles and (variable is not None or at is not None):
            raise SettingError(
                f"variable must be one of the model's columns: {', '.join(self._schema.roles)}; got {variable!r}."
            )
        for name in self._schema.roles if variable is None else [variable]:
            for value in self._values_to_try(name, at):
                for record in self._summaries(name, self._mean_risks(rows.replacing(name, value)), level):
                    # On the scale of log-odds the limits stay between 0 and 1.
                    risk = min(max(record["estimate"], 1e-300), 1 - 1e-16)
                    lower, upper = sigmoid(wald.interval(logit(risk), record["se"] / (risk * (1 - risk)), level))
                    records.append(
                        record
                        | {"variable": name, "level": value, "risk": record["estimate"], "lower": lower, "upper": upper}
                    )
        return records
