"""Odds ratios, grouped by variable."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from logitkit._support.progress import tracked
from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import evaluate
from logitkit.data.formula.schema import Term
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import Numeric
from logitkit.data.tables.columns import is_flag, positions
from logitkit.errors import SettingError
from logitkit.model.testing import Testing

Record = dict[str, Any]
Units = Mapping[str, float | str] | str | None
_RATIO = ["odds_ratio", "lower", "upper", "p_value"]
_REFERENCE = [0.0, math.nan, math.nan, math.nan]
_UNKNOWN = [math.nan] * 4


class Odds(Testing):
    def odds_ratios(
        self, level: float = 0.95, method: str | None = None, *, per: Units = None, crude: bool = False
    ) -> Any:
        """A row for each level and coefficient, grouped by variable, with the reference levels.

        `per` gives a unit for numeric variables, as in `{"age": 10, "weight": "sd"}`; "sd" alone applies to all.
        `crude` adds the odds ratio from each variable alone, on the same rows. `method` is as for `conf_int`.
        """
        names = ["variable", "level", "term"] + ["events", "total"] * bool(self._origin)
        names += [f"crude_{name}" for name in _RATIO if crude] + _RATIO
        return self._frame(self._odds_ratios(level, method, per, crude), names)

    def _odds_ratios(self, level: float, method: str | None, per: Units, crude: bool) -> list[Record]:
        units = self._units(per)
        by_prefix = {"": self._log_ratios(level, method)}
        records = []
        for term in tracked(self._schema.terms, "Odds ratios", len(self._schema.terms)):
            if crude:
                alone = self._refitted(self._schema.with_terms(self._schema.within(term)), "A crude odds ratio")
                by_prefix["crude_"] = alone._log_ratios(level, method)
            unit = units.get(term.name, 1.0)
            for output in range(self._family.outputs):
                for record in self._lines(term, output, unit):
                    for prefix, found in by_prefix.items():
                        *logs, p = found.get((output, record["term"]), _UNKNOWN) if record["term"] else _REFERENCE
                        with np.errstate(over="ignore"):
                            values = [*np.exp(np.multiply(logs, unit)).tolist(), p]
                        record |= {prefix + name: value for name, value in zip(_RATIO, values, strict=True)}
                    records.append(self._class_of(output + self._family.relative, self._family.outputs) | record)
        return records

    def _log_ratios(self, level: float, method: str | None) -> dict[tuple[int, str], list[float]]:
        """Each coefficient, its limits and its p-value, by output and name."""
        table = np.concatenate([self.coef[..., None], self.conf_int(level, method), self.p_values[..., None]], axis=-1)
        rows = table.reshape(self._family.outputs, -1, 4).tolist()
        return {(k, name): row for k, each in enumerate(rows) for name, row in zip(self.terms, each, strict=True)}

    def _units(self, per: Units) -> dict[str, float]:
        simple = (v for v in self._schema.used if isinstance(v, Numeric) and len(v.columns) == 1)
        trees = {v.name: next(iter(v.columns.values())) for v in simple}
        units = {}
        if isinstance(per, str):
            per = dict.fromkeys((name for name, tree in trees.items() if not self._is_flag(tree)), per)
        for name, unit in (per or {}).items():
            if name not in trees or not (unit == "sd" or (isinstance(unit, int | float) and 0 < unit < math.inf)):
                raise SettingError(
                    f"per takes a positive number or 'sd' for a numeric variable of the model; got {name}={unit!r}."
                )
            units[name] = self._deviation(trees[name]) if unit == "sd" else float(unit)
        return units

    def _deviation(self, tree: Tree) -> float:
        study = self._rows_for("A unit of one SD", tree).study
        variance = np.cov(evaluate(tree, study.rows.columns), aweights=study.response.weights(), ddof=0)
        return math.sqrt(variance * self.n_obs / (self.n_obs - 1))

    def _is_flag(self, tree: Tree) -> bool:
        return self._origin is not None and is_flag(evaluate(tree, self._rows_for("A count", tree).study.rows.columns))

    def _lines(self, term: Term, output: int, unit: float) -> Iterator[Record]:
        """The rows of a term, without their odds ratios. A reference level comes first, and names no coefficient."""
        variable = self._schema.variables[term.variables[0]]
        names = [self._schema.names[j] for j in term.columns]
        if len(term.variables) > 1:
            return ({"variable": term.name, "level": name * (name != term.name), "term": name} for name in names)
        if isinstance(variable, Numeric):
            counts = (
                self._counts(variable.tree, [0, 1], output)[1]
                if names == [term.name] and self._is_flag(variable.tree)
                else {}
            )
            labels = [f"per {unit:.4g}"] if unit != 1 else variable.columns
            return (
                {"variable": term.name, "level": label, "term": name, **counts}
                for label, name in zip(labels, names, strict=True)
            )
        own: list[str | None] = list(names)
        if len(names) < len(variable.levels):
            own.insert(variable.reference, None)
        lines = zip(variable.levels, own, self._counts(variable.tree, variable.levels, output), strict=True)
        ordered = sorted(lines, key=lambda line: line[1] is not None)
        return ({"variable": term.name, "level": str(value), "term": name, **counts} for value, name, counts in ordered)

    def _counts(self, tree: Tree, levels: list[Any], output: int) -> list[Record]:
        """Events and totals, of people and not of survey weights. An ordinal model's event is its highest class."""
        if self._origin is None:
            return [{}] * len(levels)
        study = self._rows_for("A count", tree).study
        family = self._family
        labels = labels_of(tree, study.rows.columns)
        y = study.response.y
        codes = labels.mapped(np.append(positions(labels.levels, levels), -1))
        weight = study.response.trials if study.settings.sampling_weights else study.response.weight
        weight = weight if len(weight) else np.ones(len(y))
        if family.classes > 2:
            y = y == (output + 1 if family.outputs > 1 else family.classes - 1)
        sums = (np.bincount(codes, part, len(levels)).round().astype(int).tolist() for part in (weight * y, weight))
        return [{"events": events, "total": total} for events, total in zip(*sums, strict=True)]
