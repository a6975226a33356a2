"""An odds ratio for each coefficient, grouped by term."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.data.formula.schema import Term
from logitkit.data.formula.variables import Factor
from logitkit.fitting.pipeline import refit
from logitkit.fitting.result import Result
from logitkit.model import intervals
from logitkit.model.odds.counts import counts_by, has_counts
from logitkit.model.odds.units import Units, holds_flags, units_of
from logitkit.model.records import Record, as_frame, class_label

FIGURES = ["odds_ratio", "lower", "upper", "p_value"]
REFERENCE = [0.0, math.nan, math.nan, math.nan]
CRUDE = "A crude odds ratio"


def odds_ratios(result: Result, level: float, method: str | None, per: Units, crude: bool) -> Any:
    units = units_of(result, per, curves=False)
    adjusted = LogRatios(result, level, method)
    terms = result.schema.terms
    records = [
        record
        for term in tracked(terms, "Odds ratios", len(terms))
        for record in term_records(adjusted, term, units, crude)
    ]
    counts = ["events", "total"] if has_counts(result) else []
    crude_figures = [f"crude_{name}" for name in FIGURES] if crude else []
    dropped = [] if result.method.has_inference else ["dropped"]
    return as_frame(result, records, ["variable", "level", "term", *counts, *crude_figures, *FIGURES, *dropped])


def log_odds_ratios(result: Result) -> Array:
    """The estimates. Where a penalty gives every level a coefficient, each less that of its reference."""
    estimates = result.estimates.copy()
    for term in result.schema.terms if result.schema.every_level else ():
        factor = result.schema.variables[term.variables[0]]
        if len(term.variables) == 1 and isinstance(factor, Factor):
            levels = result.family.runs(estimates)[:, term.columns.start : term.columns.stop]
            levels -= levels[:, [factor.reference]]
    return estimates


class LogRatios:
    """Each coefficient's, with its limits and p-value. With `strict`, none for one that aliasing has redefined."""

    def __init__(self, result: Result, level: float, method: str | None, strict: bool = False) -> None:
        self.result = result
        self.level = level
        self.method = method
        self.strict = strict

    def of(self, other: Result) -> LogRatios:
        return LogRatios(other, self.level, self.method, self.strict)

    @cached_property
    def by_name(self) -> dict[tuple[int, str], list[float]]:
        """By output and name."""
        result = self.result
        limits = intervals.conf_int(result, self.level, self.method).reshape(-1, 2)
        estimates = log_odds_ratios(result)[result.reported].ravel()
        table = np.column_stack([estimates, limits, intervals.available_p_values(result).ravel()])
        if self.strict and (aliased := result.undetermined.aliased) is not None:
            table[aliased[result.reported.ravel() % result.schema.width] != 0] = np.nan
        keys = [(output, name) for output in range(result.family.outputs) for name in result.terms]
        return dict(zip(keys, table.tolist(), strict=True))


def term_records(adjusted: LogRatios, term: Term, units: Mapping[str, float], crude: bool) -> list[Record]:
    result = adjusted.result
    by_prefix = {"": adjusted}
    if crude:
        within = result.schema.within(term)
        # After `0 +`, the first factor's levels stand in for the intercept, and any other term needs one.
        stands_in = any(
            all(isinstance(result.schema.variables[v], Factor) and not reduced for v, reduced in part)
            for each in within
            for part in each.parts
        )
        add_intercept = result.schema.every_level or not stands_in
        by_prefix["crude_"] = adjusted.of(refit(result, within, CRUDE, add_intercept=add_intercept))
    unit = math.prod(units.get(result.schema.variables[v].name, 1.0) for v in term.variables)
    records = []
    for output, name in enumerate(result.family.output_classes(result.outcome.classes)):
        lines = _lines(result, term, output, unit)
        for line in lines:
            for prefix, ratios in by_prefix.items():
                logs = (
                    REFERENCE if line.get("reference") else ratios.by_name.get((output, line["term"]), [math.nan] * 4)
                )
                line |= as_ratios([*np.multiply(logs[:3], unit), logs[3]], prefix)
        labels = class_label(name) | {"variable": term.name, "dropped": is_dropped(result, lines)}
        records += [labels | line for line in lines]
    return records


def is_dropped(result: Result, lines: list[Record]) -> bool:
    """By a penalty."""
    return not result.method.has_inference and all(line["odds_ratio"] == 1 for line in lines)


def as_ratios(logs: Any, prefix: str) -> Record:
    """From a log-odds ratio, its limits and its p-value."""
    with np.errstate(over="ignore"):
        figures = [*np.exp(logs[:3]).tolist(), float(logs[3])]
    return {prefix + name: value for name, value in zip(FIGURES, figures, strict=True)}


def _lines(result: Result, term: Term, output: int, unit: float) -> list[Record]:
    """The rows of a term, without their odds ratios."""
    variable = result.schema.variables[term.variables[0]]
    names = [result.schema.names[j] for j in term.columns]
    per = "" if unit == 1 else f"per {unit:.4g}"
    if len(term.variables) > 1:
        return [{"level": ", ".join(filter(None, [name * (name != term.name), per])), "term": name} for name in names]
    if isinstance(variable, Factor):
        return _lines_of_factor(result, variable, names, output)
    is_counted = names == [term.name] and holds_flags(result, variable.tree)
    counts = counts_by(result, [(variable.tree, [0, 1])], output)[1] if is_counted else {}
    return [
        {"level": per or label, "term": name, **counts} for label, name in zip(variable.columns, names, strict=True)
    ]


def _lines_of_factor(result: Result, factor: Factor, names: list[str], output: int) -> list[Record]:
    """A reference level comes first. Only under a penalty does it name a coefficient."""
    terms: list[str | None] = list(names)
    if len(names) < len(factor.levels):
        terms.insert(factor.reference, None)
    levels = zip(factor.levels, terms, counts_by(result, [(factor.tree, factor.levels)], output), strict=True)
    lines = [{"level": str(level), "term": term, **counts} for level, term, counts in levels]
    if None in terms or result.schema.every_level:
        lines.insert(0, lines.pop(factor.reference) | {"reference": True})
    return lines
