"""Odds ratios, grouped by variable."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from logitkit._support.progress import tracked
from logitkit._support.text import number, p_value, span
from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import columns_of, evaluate
from logitkit.data.formula.schema import Term
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import Factor, Numeric
from logitkit.data.tables.columns import is_flag
from logitkit.data.tables.levels import positions
from logitkit.errors import SettingError
from logitkit.fitting.pipeline import refit
from logitkit.fitting.result import Result
from logitkit.model import intervals
from logitkit.model.records import Record, as_frame, class_label
from logitkit.model.text_table import TextTable

Units = Mapping[str, float | str] | str | None
LogRatios = dict[tuple[int, str], list[float]]  # By output and name: a coefficient, its limits and its p-value.
_FIGURES = ["odds_ratio", "lower", "upper", "p_value"]
_REFERENCE = [0.0, math.nan, math.nan, math.nan]
_UNKNOWN = [math.nan] * 4


def odds_frame(result: Result, records: list[Record], *, crude: bool) -> Any:
    counts = ["events", "total"] if result.has_rows else []
    crude_figures = [f"crude_{name}" for name in _FIGURES] if crude else []
    return as_frame(result, records, ["variable", "level", "term", *counts, *crude_figures, *_FIGURES])


def odds_records(
    result: Result, *, level: float = 0.95, method: str | None = None, per: Units = None, crude: bool = False
) -> list[Record]:
    units = _units(result, per)
    by_prefix = {"": _log_ratios(result, level, method)}
    terms = result.schema.terms
    records = []
    for term in tracked(terms, "Odds ratios", len(terms)):
        if crude:
            alone = refit(result, result.schema.within(term), "A crude odds ratio")
            by_prefix["crude_"] = _log_ratios(alone, level, method)
        unit = units.get(term.name, 1.0)
        for output, name in enumerate(result.family.output_classes(result.outcome.classes)):
            for line in _lines(result, term, output, unit):
                for prefix, found in by_prefix.items():
                    logs = _REFERENCE if line["term"] is None else found.get((output, line["term"]), _UNKNOWN)
                    line |= _ratios(logs, unit, prefix)
                records.append(class_label(name) | {"variable": term.name} | line)
    return records


def _log_ratios(result: Result, level: float, method: str | None) -> LogRatios:
    limits = intervals.conf_int(result, level, method).reshape(-1, 2)
    table = np.column_stack([result.estimates[result.reported].ravel(), limits, intervals.p_values(result).ravel()])
    keys = [(output, name) for output in range(result.family.outputs) for name in result.terms]
    return dict(zip(keys, table.tolist(), strict=True))


def _ratios(logs: list[float], unit: float, prefix: str) -> Record:
    with np.errstate(over="ignore"):
        figures = [*np.exp(np.multiply(logs[:3], unit)).tolist(), logs[3]]
    return {prefix + name: value for name, value in zip(_FIGURES, figures, strict=True)}


def _units(result: Result, per: Units) -> dict[str, float]:
    numeric = (variable for variable in result.schema.used if isinstance(variable, Numeric))
    trees = {each.name: next(iter(each.columns.values())) for each in numeric if len(each.columns) == 1}
    if isinstance(per, str):
        per = dict.fromkeys((name for name, tree in trees.items() if not _is_flag(result, tree)), per)
    units = {}
    for name, unit in (per or {}).items():
        is_positive = isinstance(unit, int | float | np.number) and 0 < unit < math.inf
        if name not in trees or not (is_positive or unit == "sd"):
            raise SettingError(
                f"per takes a positive number or 'sd' for a numeric variable of the model; got {name}={unit!r}."
            )
        units[name] = float(unit) if is_positive else _deviation(result, trees[name])
    return units


def _deviation(result: Result, tree: Tree) -> float:
    sample = result.rows_for("A unit of one SD", columns_of(tree))
    weight = sample.response.weights()
    variance = np.cov(evaluate(tree, sample.rows.columns), aweights=weight, ddof=0)
    count = result.n_obs if result.outcome.survey else weight.sum()
    return math.sqrt(variance * count / (count - 1))


def _is_flag(result: Result, tree: Tree) -> bool:
    return result.has_rows and is_flag(evaluate(tree, result.rows_for("A count", columns_of(tree)).rows.columns))


def _lines(result: Result, term: Term, output: int, unit: float) -> list[Record]:
    """The rows of a term, without their odds ratios."""
    variable = result.schema.variables[term.variables[0]]
    names = [result.schema.names[j] for j in term.columns]
    if len(term.variables) > 1:
        return [{"level": "" if name == term.name else name, "term": name} for name in names]
    if isinstance(variable, Factor):
        return _lines_of_factor(result, variable, names, output)
    is_counted = names == [term.name] and _is_flag(result, variable.tree)
    counts = _counts(result, variable.tree, [0, 1], output)[1] if is_counted else {}
    labels = variable.columns if unit == 1 else [f"per {unit:.4g}"]
    return [{"level": label, "term": name, **counts} for label, name in zip(labels, names, strict=True)]


def _lines_of_factor(result: Result, factor: Factor, names: list[str], output: int) -> list[Record]:
    """A reference level comes first, and names no coefficient."""
    terms: list[str | None] = list(names)
    if len(names) < len(factor.levels):
        terms.insert(factor.reference, None)
    levels = zip(factor.levels, terms, _counts(result, factor.tree, factor.levels, output), strict=True)
    lines = [{"level": str(level), "term": term, **counts} for level, term, counts in levels]
    return sorted(lines, key=lambda line: line["term"] is not None)


def _counts(result: Result, tree: Tree, levels: list[Any], output: int) -> list[Record]:
    """Events and totals at each level, of people and not of survey weights."""
    if not result.has_rows:
        return [{}] * len(levels)
    sample = result.rows_for("A count", columns_of(tree))
    response = sample.response
    labels = labels_of(tree, sample.rows.columns)
    codes = labels.mapped(np.append(positions(labels.levels, levels), -1))
    people = response._replace(weight=response.trials).weights() if result.outcome.survey else response.weights()
    events = np.bincount(codes, people * result.family.events(response.y, output), len(levels))
    totals = np.bincount(codes, people, len(levels))
    return [{"events": round(some), "total": round(total)} for some, total in zip(events, totals, strict=True)]


def odds_table(records: list[Record], level: float, labels: Mapping[str, str]) -> TextTable:
    """Laid out for a paper, without the columns that would be empty."""
    interval = f"({100 * level:g}% CI)"
    rows = []
    previous = None
    for record in records:
        name = record["variable"]
        row = {
            "Variable": "" if name == previous else labels.get(name, name),
            "Level": record["level"],
            "Class": record.get("class", ""),
            "Events / total": f"{record['events']:,} / {record['total']:,}" if "events" in record else "",
            f"Crude OR {interval}": _ratio_text(record, "crude_") if "crude_lower" in record else "",
            f"Adjusted OR {interval}": _ratio_text(record, ""),
            "p-value": p_value(record["p_value"]),
        }
        rows.append(row)
        previous = name
    names = [name for name in (rows[0] if rows else []) if any(row[name] for row in rows)]
    return TextTable([names, *([row[name] for name in names] for row in rows)], left=1 + ("Level" in names))


def _ratio_text(record: Record, prefix: str) -> str:
    if record["term"] is None:
        return "1 (reference)"
    ratio = number(record[f"{prefix}odds_ratio"]) or "aliased"
    limits = span(record[f"{prefix}lower"], record[f"{prefix}upper"])
    return f"{ratio} ({limits})" if limits else ratio
