"""The odds ratios of a table or a forest plot, each of which compares two stated values of one variable."""

import datetime as dt
import math
from collections.abc import Mapping
from itertools import product
from typing import Any

from logitkit._support.checks import require_choice
from logitkit._support.progress import tracked
from logitkit.data.formula.axes import Axis, Landmarks
from logitkit.data.formula.schema import Term
from logitkit.fitting.pipeline import refit
from logitkit.fitting.result import Result
from logitkit.model import intervals
from logitkit.model.hypotheses import wald_test_of_term
from logitkit.model.odds.coefficients import CRUDE, REFERENCE, LogRatios, as_ratios, is_dropped, term_records
from logitkit.model.odds.contrasts import Contrast, Setting, log_ratios
from logitkit.model.odds.counts import counts_by
from logitkit.model.odds.units import Units, units_of
from logitkit.model.records import Record, class_label

_MOST_STRATA = 12  # Combinations of several partners' values. Beyond that they are varied one at a time.
_MOST_LINES = 10_000  # Of one variable. Beyond that its partners are held at their usual values.
_EPOCH = dt.date(1970, 1, 1)


def comparisons(
    result: Result, *, level: float = 0.95, method: str | None = None, per: Units = None, crude: bool = False
) -> list[Record]:
    """As the records of `odds_ratios`. That of an interaction has only a p-value."""
    require_choice("method", method or "wald", "wald", "profile")
    units = units_of(result, per, curves=can_compare(result))
    ratios = LogRatios(result, level, method, strict=True)
    if not can_compare(result):
        return [record for term in result.schema.terms for record in term_records(ratios, term, units, crude)]
    axes = result.axes
    records = []
    for axis in tracked(axes.by_name.values(), "Odds ratios", len(axes.by_name)):
        term = axes.simple_term(axis)
        records += term_records(ratios, term, units, crude) if term else _of_axis(ratios, axis, units, crude)
    interactions = [term for term in result.schema.outermost() if len(axes.in_term(term)) > 1]
    return records + [_of_interaction(result, term) for term in interactions if result.method.has_inference]


def available_method(result: Result) -> str | None:
    """For a figure or a report, which take no `method`: Wald's, where the default would need rows that are gone."""
    axes = result.axes
    are_kept = intervals.KEPT_LEVEL in result.memo and all(map(axes.simple_term, axes.by_name.values()))
    return "wald" if result.method.prefers_profiles and not (result.has_rows or are_kept) else None


def can_compare(result: Result) -> bool:
    """A model file of version 1 lacks the values at which to do so."""
    axes = result.axes
    return all(axis.factor or axes.simple_term(axis) or name in result.landmarks for name, axis in axes.by_name.items())


def _of_interaction(result: Result, term: Term) -> Record:
    by_profile = result.method.prefers_profiles and result.has_rows
    test = intervals.profile_test(result, result.positions_of(term)) if by_profile else wald_test_of_term(result, term)
    return {"variable": term.name, "level": "interaction", "p_value": test.p_value}


def _of_axis(ratios: LogRatios, axis: Axis, units: Mapping[str, float], crude: bool) -> list[Record]:
    result = ratios.result
    axes = result.axes
    partners = axes.partners(axis)
    values = _compared(result, axis, units.get(axis.name))
    reference = next(iter(values))
    usual = {name: _usual(result, each) for name, each in axes.by_name.items()}
    strata = _strata(result, partners)
    if len(strata) * len(values) > _MOST_LINES:
        strata = [{partner.name: usual[partner.name] for partner in partners}]
    cells = list(product(strata, values))
    contrasts = [Contrast(usual | at | {axis.name: value}, usual | at | {axis.name: reference}) for at, value in cells]
    figures = {"": log_ratios(ratios, axes, contrasts)}
    if crude:
        own = {each.name for each in (axis, *partners)}
        terms = [term for term in result.schema.terms if own.issuperset(axes.in_term(term))]
        figures["crude_"] = log_ratios(ratios.of(refit(result, terms, CRUDE, add_intercept=True)), axes, contrasts)
    records = []
    for output, name in enumerate(result.family.output_classes(result.outcome.classes)):
        lines = []
        counts = _counts(result, axis, list(values), len(strata), output)
        for k, (at, value) in enumerate(cells):
            if (label := values[value]) is None:
                continue
            where = ", ".join(f"{partner} = {_shown(result, partner, held)}" for partner, held in at.items())
            line = {"level": ", ".join(filter(None, [label, where and f"at {where}"])), "reference": value == reference}
            for prefix, found in figures.items():
                line |= as_ratios(REFERENCE if value == reference else found[output, k], prefix)
            lines.append(line | counts[k])
        labels = class_label(name) | {"variable": axis.name, "dropped": is_dropped(result, lines)}
        records += [labels | line for line in lines]
    return records


def _landmarks(result: Result, axis: Axis) -> Landmarks:
    return Landmarks(axis.factor.levels, True) if axis.factor else result.landmarks[axis.name]


def _usual(result: Result, axis: Axis) -> Any:
    """Its reference level, or its median."""
    if axis.factor:
        return axis.factor.levels[axis.factor.reference]
    if axis.name not in result.landmarks:  # A simple term, which cancels out of any other's contrast.
        return 0.0
    values, are_levels = result.landmarks[axis.name]
    return values[0 if are_levels else len(values) // 2]


def _compared(result: Result, axis: Axis, unit: float | None) -> dict[Any, str | None]:
    """The reference and then the other values, with the label of each one's line, if it has a line."""
    values, are_levels = _landmarks(result, axis)
    if axis.is_straight:
        return {0: None, unit or 1: "" if are_levels and not unit else f"per {unit or 1:.4g}"}
    usual = _usual(result, axis)
    others = [usual + float(f"{unit:.4g}")] if unit else values
    return {value: _shown(result, axis.name, value) for value in [usual, *others]}


def _held(result: Result, partner: Axis) -> list[Any]:
    """Its levels, or its quartiles."""
    values, are_levels = _landmarks(result, partner)
    quartiles = list(dict.fromkeys(values[1:-1]))
    return list(dict.fromkeys(values)) if are_levels or len(quartiles) < 2 else quartiles


def _strata(result: Result, partners: list[Axis]) -> list[Setting]:
    held = {partner.name: _held(result, partner) for partner in partners}
    if math.prod(map(len, held.values())) <= _MOST_STRATA or len(partners) == 1:
        return [dict(zip(held, values, strict=True)) for values in product(*held.values())]
    usual = {partner.name: _usual(result, partner) for partner in partners}
    return [
        usual,
        *(usual | {name: value} for name, values in held.items() for value in values if value != usual[name]),
    ]


def _counts(result: Result, axis: Axis, values: list[Any], n_strata: int, output: int) -> list[Record]:
    """Where each line is a cell of a table of levels."""
    partners = result.axes.partners(axis)
    factors = [(partner.tree, _held(result, partner)) for partner in partners]
    are_levels = all(_landmarks(result, each).are_levels for each in (axis, *partners))
    is_whole_table = math.prod(len(levels) for _, levels in factors) == n_strata
    if are_levels and is_whole_table and set(values) == set(_landmarks(result, axis).values):
        return counts_by(result, [*factors, (axis.tree, values)], output)
    return [{}] * (n_strata * len(values))


def _shown(result: Result, name: str, value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    columns = result.axes.by_name[name].tree
    meaning = result.schema.meanings.get(columns[1]) if columns[0] == "column" else None
    return str(_EPOCH + dt.timedelta(value)) if meaning and meaning.kind == "date" else f"{value:z.10g}"
