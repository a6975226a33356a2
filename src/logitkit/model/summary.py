"""The summary of a model: what was fitted, its coefficients, and how well it fits."""

from itertools import pairwise

import numpy as np

from logitkit._support.text import Rows, Summary, number, p_value, span
from logitkit._support.wording import counted, listed
from logitkit.fitting.result import Result
from logitkit.model import intervals
from logitkit.model.diagnostics import pseudo_r2

# The most that a fact lists, so that it stays a few lines long.
_MOST_CLASSES = 12
_MOST_REASONS = 20
_MOST_REFERENCES = 30


def summarise(result: Result, level: float = 0.95) -> Summary:
    tables = _coefficient_tables(result, level)
    if result.family.n_thresholds:
        tables["logit P(Y <= class) = threshold - x·coef"] = _threshold_table(result)
    return Summary(facts(result), tables, _measures(result), list(map(str, result.warnings)))


def facts(result: Result) -> list[tuple[str, str]]:
    provenance = result.provenance
    reasons = listed((f"{reason} ({count:,})" for reason, count in provenance.dropped.items()), _MOST_REASONS)
    factors = [] if result.schema.every_level else result.schema.factors
    references = (f"{factor.name} = {factor.levels[factor.reference]}" for factor in factors)
    variance = result.variance
    found = [
        *_outcome_and_rows(result),
        ("Dropped", f"{counted(provenance.n_dropped, 'row')}: {reasons}" if provenance.n_dropped else "none"),
        ("Reference", listed(references, _MOST_REFERENCES)),
        ("Offset", result.outcome.offset or ""),
        ("Method", result.method.description),
        ("Errors", "" if variance.is_model_based or variance.label is None else f"robust ({variance.label})"),
        *provenance.remarks,
    ]
    return [(heading, text) for heading, text in found if text]


def _outcome_and_rows(result: Result) -> list[tuple[str, str]]:
    outcome = result.outcome
    counts = result.class_counts
    used = f"{result.n_obs:,} used"
    if len(outcome.classes) > 2:
        sizes = (f"{name} ({count:,.0f})" for name, count in zip(outcome.classes, counts, strict=True))
        return [("Outcome", f"{outcome.name}, {result.family.name}: {listed(sizes, _MOST_CLASSES)}"), ("Rows", used)]
    rows = f"{used}, with {counted(counts[1], 'event')}"
    if outcome.trials is None:
        return [("Event", f"{outcome.name} = {outcome.classes[1]} (against {outcome.classes[0]})"), ("Rows", rows)]
    return [
        ("Event", f"{outcome.name} out of {outcome.trials}"),
        ("Rows", f"{rows} in {counted(sum(counts), 'trial')}"),
    ]


def _coefficient_tables(result: Result, level: float) -> dict[str, Rows]:
    """One for each output, by its heading."""
    estimates = result.estimates[result.reported].ravel()
    with np.errstate(over="ignore"):
        coefficients = {"Coefficient": [number(estimate) or "aliased" for estimate in estimates]}
        ratios = {"Odds ratio": list(map(number, np.exp(estimates)))}
    columns = coefficients | ratios
    if result.method.has_inference:
        tests = {
            "Std. error": list(map(number, result.se[result.reported].ravel())),
            "p-value": list(map(p_value, intervals.p_values(result).ravel())),
        }
        limits = intervals.conf_int(result, level, None).reshape(-1, 2)
        with np.errstate(over="ignore"):
            spans = [span(*pair) for pair in np.exp(limits)]
        columns = coefficients | tests | ratios | {f"{100 * level:g}% interval": spans}
    lines = zip(*columns.values(), strict=True)
    classes = result.outcome.classes
    tables = {}
    for name in result.family.output_classes(classes):
        heading = "" if name is None else f"{name} against {classes[0]}"
        tables[heading] = [["Term", *columns], *([term, *next(lines)] for term in result.terms)]
    return tables


def _threshold_table(result: Result) -> Rows:
    pairs = pairwise(result.outcome.classes)
    rows = zip(pairs, intervals.thresholds(result), intervals.thresholds_se(result), strict=True)
    lines = [[f"{low} | {high}", number(estimate), number(se)] for (low, high), estimate, se in rows]
    return [["Threshold", "Estimate", "Std. error"], *lines]


def _measures(result: Result) -> list[tuple[str, str]]:
    measures = [("Log-likelihood", f"{result.logliks.fitted:.4f} (null {result.logliks.null:.4f})")]
    if result.method.has_inference and not result.outcome.survey:
        measures.append(("AIC, BIC", f"{result.aic:.2f}, {result.bic:.2f}"))
        measures.append(("McFadden's R²", f"{pseudo_r2(result)['mcfadden']:.4f}"))
    return measures
