"""The size of each variable's effect: on the odds, and on the risk."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from logitkit.arrays import Array
from logitkit.errors import SettingError
from logitkit.formula.census import labels_of
from logitkit.formula.expressions import evaluate, leaves
from logitkit.formula.schema import Term
from logitkit.formula.variables import Factor, find_level
from logitkit.functions import logit, sigmoid
from logitkit.inference import wald
from logitkit.model.rows import Rows
from logitkit.model.testing import Testing
from logitkit.progress import tracked
from logitkit.tables.columns import Numbers, positions

Record = dict[str, Any]
_RATIO = ["odds_ratio", "lower", "upper", "p_value"]


class Effects(Testing):
    def odds_ratios(
        self,
        level: float = 0.95,
        method: str | None = None,
        *,
        per: Mapping[str, float | str] | str | None = None,
        crude: bool = False,
    ) -> Any:
        """A row for each level and coefficient, grouped by variable, with the reference levels.

        `per` gives a unit for numeric variables, as in `{"age": 10, "weight": "sd"}`; "sd" alone applies to all.
        `crude` adds the odds ratio from each variable alone, on the same rows. `method` is as for `conf_int`.
        """
        records = self._odds_ratios(level, method, per, crude)
        counts = ["events", "total"] if self._origin else []
        return self._frame(
            records, ["variable", "level", "term", *counts, *(f"crude_{name}" for name in _RATIO if crude), *_RATIO]
        )

    def _odds_ratios(self, level: float, method: str | None, per: Any, crude: bool) -> list[Record]:
        units, adjusted, records = self._units(per), self._ratios(level, method), []
        for term in tracked(self._schema.terms, "Odds ratios", len(self._schema.terms)):
            alone = crude and self._refitted(self._schema.with_terms(self._schema.within(term)), "A crude odds ratio")
            sets = {"": adjusted} | ({"crude_": alone._ratios(level, method)} if alone else {})
            unit = units.get(term.name, 1.0)
            for output in range(self._family.outputs):
                for record in self._lines(term, output, unit):
                    for prefix, ratios in sets.items():
                        found = ratios.get(
                            (output, record["term"]), [math.nan if record["term"] else 0.0] + 3 * [math.nan]
                        )
                        with np.errstate(over="ignore"):
                            values = [*np.exp(np.multiply(found[:3], unit)).tolist(), found[3]]
                        record |= {prefix + name: value for name, value in zip(_RATIO, values, strict=True)}
                    records.append(self._class_of(output + self._family.relative, self._family.outputs) | record)
        return records

    def _ratios(self, level: float, method: str | None) -> dict[tuple[int, str | None], list[float]]:
        table = np.concatenate([self.coef[..., None], self.conf_int(level, method), self.p_values[..., None]], axis=-1)
        rows = table.reshape(self._family.outputs, -1, 4).tolist()
        return {
            (output, name): row for output, each in enumerate(rows) for name, row in zip(self.terms, each, strict=True)
        }

    def _units(self, per: Any) -> dict[str, float]:
        simple = {v.name: v for v in self._schema.used if not isinstance(v, Factor) and len(v.columns) == 1}
        if isinstance(per, str):
            rows = self._rows_for("A unit of one SD").study.rows
            per = {name: per for name, v in simple.items() if not _is_flag(evaluate(v.columns[""], rows.columns))}
        units = {}
        for name, unit in (per or {}).items():
            if name not in simple or not (unit == "sd" or (isinstance(unit, int | float) and 0 < unit < math.inf)):
                raise SettingError(
                    f"per takes a positive number or 'sd' for a numeric variable of the model; got {name}={unit!r}."
                )
            if unit == "sd":
                study = self._rows_for("A unit of one SD").study
                values, weight = (
                    evaluate(next(iter(simple[name].columns.values())), study.rows.columns),
                    study.response.weights(),
                )
                unit = math.sqrt(
                    np.average((values - np.average(values, weights=weight)) ** 2, weights=weight)
                    / (1 - 1 / self.n_obs)
                )
            units[name] = float(unit)
        return units

    def _lines(self, term: Term, output: int, unit: float) -> Iterator[Record]:
        """The rows of a term, without their odds ratios. A reference level has no coefficient's name."""
        variable, names = self._schema.variables[term.variables[0]], [self._schema.names[j] for j in term.columns]
        if len(term.variables) > 1 or not isinstance(variable, Factor):
            flag = (
                self._counts(variable.tree, [0, 1], output)[1]
                if len(names) == len(term.variables) == 1 and self._is_flag(variable)
                else {}
            )
            for name in names:
                label = (
                    f"per {unit:.4g}"
                    if unit != 1
                    else ""
                    if name == term.name
                    else name.removeprefix(term.name * (len(term.variables) == 1))
                )
                yield {"variable": term.name, "level": label, "term": name, **flag}
            return
        shown: list[str | None] = list(names)
        if len(names) < len(variable.levels):
            shown.insert(variable.reference, None)
        lines = zip(variable.levels, shown, self._counts(variable.tree, variable.levels, output), strict=True)
        for value, own, counts in sorted(lines, key=lambda line: line[1] is not None):
            yield {"variable": term.name, "level": str(value), "term": own, **counts}

    def _is_flag(self, variable: Any) -> bool:
        return self._origin is not None and _is_flag(evaluate(variable.tree, self._origin.study.rows.columns))

    def _counts(self, tree: Any, levels: list[Any], output: int) -> list[Record]:
        """Events and totals, of people and not of survey weights."""
        if self._origin is None:
            return [{}] * len(levels)
        study = self._origin.study
        labels, (y, weight) = labels_of(tree, study.rows.columns), study.response[:2]
        codes = labels.mapped(np.append(positions(labels.levels, levels), -1))
        weight = study.rows.values(study.outcome.trials) if study.settings.sampling_weights else weight
        weight = weight if len(weight) else np.ones(len(y))
        y = (
            y
            if self._family.classes == 2
            else y == (output + self._family.relative if self._family.outputs > 1 else self._family.classes - 1)
        )
        sums = (np.bincount(codes, part, len(levels)).round().astype(int).tolist() for part in (weight * y, weight))
        return [{"events": events, "total": total} for events, total in zip(*sums, strict=True)]

    def _sampled(self, most: int) -> Self:
        """The same estimates, to be averaged over at most that many of the rows."""
        origin, model = self._rows_for("An average over the rows"), object.__new__(type(self))
        vars(model).update(vars(self))
        if (study := origin.study).rows.n > most:
            rows = np.sort(np.random.default_rng(0).choice(study.rows.n, most, replace=False))
            model._origin = origin._replace(
                study=replace(study, rows=study.rows.take(rows), response=study.response.pick(rows))
            )
        return model

    def _mean_risks(self, rows: Rows, scale: Array | float = 1.0) -> Array:
        """For each class, the mean of `scale` times its risk, followed by the gradient of that."""
        response, coef = self._rows_for("An average over the rows").study.response, self._estimates.coef
        design, weight = rows.design(self._schema), scale * response.weights() / response.weights().sum()
        risks = weight @ self._family.probabilities(coef, design, response.offset)
        return np.column_stack([risks, self._family.risk_gradients(coef, design, response.offset, weight)])

    def _summaries(self, name: str, risks: Array, level: float) -> Iterator[Record]:
        root, schema = self._estimates.root, self._schema
        own = [
            term
            for term in schema.terms
            if any(leaf[1] == name for v in term.variables for leaf in leaves(schema.variables[v].tree))
        ]
        finite = root is not None and all(np.isfinite(self._values[self._columns_of(term)]).all() for term in own)
        for k in range(len(risks)) if len(risks) > 2 else [1]:
            value, se = risks[k, 0], float(np.linalg.norm(risks[k, 1:] @ root)) if finite else math.nan
            lower, upper = wald.interval(value, se, level)
            yield self._class_of(k, len(risks) - 1) | {"estimate": value, "se": se, "lower": lower, "upper": upper}

    def _settings_of(self, name: str) -> tuple[list[Any], int, str] | None:
        """The values that a column of labels or flags takes, its reference, and the pattern of its terms' names."""
        column = self._rows_for("An average over the rows").study.rows.columns[name]
        for variable in self._schema.used:
            if isinstance(variable, Factor) and variable.tree == ("column", name):
                return variable.levels, variable.reference, variable.name.replace("%", "%%") + "[T.%s]"
        if isinstance(column, Numbers):
            return ([0, 1], 0, name.replace("%", "%%") + "%.0s") if _is_flag(column.values) else None
        return column.present(), 0, name.replace("%", "%%") + "[T.%s]"

    def marginal_effects(self, level: float = 0.95) -> Any:
        """Each variable's average effect on the risk, through all its interactions and transforms.

        A "slope" is per unit of the column. A "difference" is from the reference level, or from 0 to 1.
        """
        rows, records = self._rows_for("A marginal effect").study.rows, []
        for name in tracked(self._schema.roles, "Marginal effects", len(self._schema.roles)):
            if settings := self._settings_of(name):
                values, reference, pattern = settings
                base = self._mean_risks(rows.replacing(name, values[reference]))
                others = (value for k, value in enumerate(values) if k != reference)
                found = [
                    (pattern % (v,), str(v), "difference", self._mean_risks(rows.replacing(name, v)) - base)
                    for v in others
                ]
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
        up, down = x + step, np.where((x >= 0) & (x < step) & (x.min() >= 0), x, x - step)
        return self._mean_risks(rows.replacing(name, up), 1 / (up - down)) - self._mean_risks(
            rows.replacing(name, down), 1 / (up - down)
        )

    def adjusted_risks(self, variable: str | None = None, at: Sequence[Any] | None = None, level: float = 0.95) -> Any:
        """The mean risk if every row had each value of a column: its levels, its quartiles, or those in `at`."""
        records = self._adjusted_risks(variable, at, level)
        return self._frame(
            [r | {"level": str(r["level"])} for r in records], ["variable", "level", "risk", "se", "lower", "upper"]
        )

    def _adjusted_risks(self, variable: str | None, at: Sequence[Any] | None, level: float) -> list[Record]:
        rows, records = self._rows_for("An adjusted risk").study.rows, []
        if variable not in self._schema.roles and (variable is not None or at is not None):
            raise SettingError(
                f"variable must be one of the model's columns: {', '.join(self._schema.roles)}; got {variable!r}."
            )
        for name in self._schema.roles if variable is None else [variable]:
            settings = self._settings_of(name)
            if settings is None or (at is not None and self._schema.roles[name] == "number"):
                values = (
                    np.unique(np.quantile(evaluate(("column", name), rows.columns), [0.25, 0.5, 0.75])).tolist()
                    if at is None
                    else at
                )
            else:
                values = (
                    settings[0] if at is None else [settings[0][find_level(value, settings[0], name)] for value in at]
                )
            for value in values:
                for record in self._summaries(name, self._mean_risks(rows.replacing(name, value)), level):
                    # On the scale of log-odds the limits stay between 0 and 1.
                    risk = min(max(record["estimate"], 1e-300), 1 - 1e-16)
                    lower, upper = sigmoid(wald.interval(logit(risk), record["se"] / (risk * (1 - risk)), level))
                    records.append(
                        record
                        | {"variable": name, "level": value, "risk": record["estimate"], "lower": lower, "upper": upper}
                    )
        return records


def _is_flag(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())
