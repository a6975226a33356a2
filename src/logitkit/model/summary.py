"""The summary of a model: what was fitted, its coefficients, and how well it fits."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.text import NOT_ESTIMABLE, Rows, Summary, number, p_value, span
from logitkit._support.wording import counted, listed
from logitkit.fitting.result import Result
from logitkit.model import intervals
from logitkit.model.captions import method_and_errors, outcome_and_rows
from logitkit.model.diagnostics import pseudo_r2
from logitkit.model.odds.coefficients import log_odds_ratios

# The most that a fact lists, so that it stays a few lines long.
_MOST_REASONS = 20
_MOST_REFERENCES = 30


def summarise(result: Result, level: float = 0.95) -> Summary:
    tables = _coefficient_tables(result, level)
    if result.family.n_thresholds:
        tables["logit P(Y <= class) = threshold - x·coef"] = _threshold_table(result)
    return Summary(facts(result), tables, _measures(result), [*map(str, result.warnings), *_remarks(result)])


def _remarks(result: Result) -> Iterator[str]:
    """On reading the coefficients."""
    axes = result.axes
    if entangled := [name for name, axis in axes.by_name.items() if axes.simple_term(axis) is None]:
        yield (
            f"No coefficient by itself is the effect of {listed(entangled)}, so those have no odds ratio here. "
            "odds_table() (--table) compares stated values, and odds_ratios() has the exponential of each."
        )
    lacks_error = np.isnan(result.se) & np.isfinite(result.estimates)
    if result.variance.root is not None and len(lacking := np.flatnonzero(lacks_error[result.reported.ravel()])):
        names = result.family.coefficient_names(result.schema.names, result.outcome.classes)
        yield (
            f"There is no robust error for {listed(names[j] for j in result.reported.ravel()[lacking])}: "
            "each rests on a single cluster or row, so nothing shows how it would vary."
        )


def facts(result: Result) -> list[tuple[str, str]]:
    provenance = result.provenance
    reasons = listed((f"{reason} ({count:,})" for reason, count in provenance.dropped.items()), _MOST_REASONS)
    factors = result.schema.factors
    references = (f"{factor.name} = {factor.levels[factor.reference]}" for factor in factors)
    found = [
        *outcome_and_rows(result),
        ("Dropped", f"{counted(provenance.n_dropped, 'row')}: {reasons}" if provenance.n_dropped else "none"),
        ("Reference", listed(references, _MOST_REFERENCES)),
        *method_and_errors(result),
        *provenance.remarks,
    ]
    return [(heading, text) for heading, text in found if text]


def _coefficient_tables(result: Result, level: float) -> dict[str, Rows]:
    """One for each output, by its heading."""
    reported = result.reported.ravel()
    is_ratio = _is_ratio(result)[reported]
    columns = {"Coefficient": [number(estimate) or NOT_ESTIMABLE for estimate in result.estimates[reported]]}
    with np.errstate(over="ignore"):
        ratios = {
            "Odds ratio": list(map(number, np.exp(np.where(is_ratio, log_odds_ratios(result)[reported], np.nan))))
        }
    columns |= _inference(result, level, ratios, is_ratio) if result.method.has_inference else ratios
    lines = zip(*columns.values(), strict=True)
    classes = result.outcome.classes
    tables = {}
    for name in result.family.output_classes(classes):
        heading = "" if name is None else f"{name} against {classes[0]}"
        tables[heading] = [["Term", *columns], *([term, *next(lines)] for term in result.terms)]
    return tables


def _is_ratio(result: Result) -> Array:
    """A mask of the coefficients that are a comparison by themselves, and of the intercepts."""
    terms = (result.axes.simple_term(axis) for axis in result.axes.by_name.values())
    columns = np.array([0, *(j for term in terms if term for j in term.columns)])
    if (aliased := result.undetermined.aliased) is not None:
        columns = columns[aliased[columns] == 0]
    return np.bincount(result.family.positions(columns, result.schema.width), minlength=len(result.coef)) > 0


def _inference(result: Result, level: float, ratios: dict[str, list[str]], is_ratio: Array) -> dict[str, list[str]]:
    """The columns from the standard error on."""
    reported = result.reported.ravel()
    method = None if intervals.has_default(result, level) else "wald"
    columns = {"Std. error": list(map(number, result.se[reported]))}
    if result.variance.satterthwaite is not None:
        columns["df"] = ["" if math.isnan(df) else f"{df:.1f}" for df in (result.df + 0 * result.se)[reported]]
    p_values = intervals.available_p_values(result)
    limits = intervals.conf_int(result, level, method).reshape(-1, 2)
    with np.errstate(over="ignore"):
        spans = [span(*pair) for pair in np.exp(np.where(is_ratio[:, None], limits, np.nan))]
    heading = f"{100 * level:g}% {'Wald ' if method else ''}interval"
    return columns | {"p-value": list(map(p_value, p_values.ravel()))} | ratios | {heading: spans}


def _threshold_table(result: Result) -> Rows:
    thresholds = intervals.thresholds(result)
    rows = zip(pairwise(result.outcome.classes), thresholds.estimate, thresholds.se, strict=True)
    lines = [[f"{low} | {high}", number(estimate) or NOT_ESTIMABLE, number(se)] for (low, high), estimate, se in rows]
    return [["Threshold", "Estimate", "Std. error"], *lines]


def _measures(result: Result) -> list[tuple[str, str]]:
    measures = [("Log-likelihood", f"{result.logliks.fitted:.4f} (null {result.logliks.null:.4f})")]
    if result.method.has_inference and not (result.outcome.survey or result.outcome.fractional):
        measures.append(("AIC, BIC", f"{result.aic:.2f}, {result.bic:.2f}"))
        measures.append(("McFadden's R²", f"{pseudo_r2(result)['mcfadden']:.4f}"))
    return measures
