"""What goes into a report."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from logitkit._support.progress import tracked
from logitkit._support.text import html_table, number
from logitkit.fitting.result import Result
from logitkit.model import diagnostics
from logitkit.model.averages import levels_of
from logitkit.model.figures import Plots, caption_of, forest
from logitkit.model.odds.comparisons import available_method, comparisons
from logitkit.model.odds.table import odds_table
from logitkit.model.odds.units import Units
from logitkit.model.page import Section, render, svg
from logitkit.model.performance import evaluate
from logitkit.model.predictions import NewData
from logitkit.model.summary import summarise
from logitkit.plots import effects, performance

# Limits that keep a report of a huge model readable, and a matter of seconds.
_MOST_LINES = 300
_MOST_CURVES = 24
_MOST_CRUDE = 100  # Terms, each of which needs a fit of its own.
_MOST_CHARACTERS = 2000  # Of the formula.
_INFLUENTIAL_ROWS = 5
_MARGINS = (0.16, 0.16, 0.81, 0.71)  # Fixed, which spares the passes that lay a figure out.
_INFLUENCE_HEADINGS = {
    "fitted": "Fitted risk",
    "deviance_residual": "Deviance residual",
    "leverage": "Leverage",
    "cooks_distance": "Cook's distance",
}


def report_page(result: Result, data: NewData | None, *, threshold: float, title: str | None, per: Units) -> str:
    return render(
        title=title or f"Logistic regression of {result.outcome.name}",
        formula=result.formula[:_MOST_CHARACTERS],
        notes=list(map(str, result.warnings)),
        sections=list(tracked(_sections(result, data, threshold, per), "Report")),
    )


def _sections(result: Result, data: NewData | None, threshold: float, per: Units) -> Iterator[Section]:
    summary = summarise(result)
    plot = Plots(result, threshold)
    yield Section("Data and model", tables=[html_table(summary.facts + summary.measures, left=2, header=False)])
    if result.schema.width > 1:
        yield _odds_ratios(result, per)
    if result.family.gives_risks and result.has_rows and result.schema.roles:
        yield _effects(result, plot)
    if data is not None or (result.has_rows and result.family.gives_risks and not result.outcome.fractional):
        yield _performance(result, data, threshold)
    if diagnostics.has_influence(result):
        yield _influential_rows(result)
    if result.history is not None:
        text = "See the warnings above." if result.warnings else "The solver reached the optimum."
        yield Section("Convergence", text, figures=[svg(plot.convergence, size=(4.8, 3.0))])


def _first_shown(most: int, count: int, things: str) -> str:
    return f" The first {most} of {count:,} {things} are shown." if count > most else ""


def _odds_ratios(result: Result, per: Units) -> Section:
    crude = result.has_rows and result.method.has_inference and len(result.schema.terms) <= _MOST_CRUDE
    method = available_method(result)
    records = comparisons(result, method=method, per=per, crude=crude)
    text = "An adjusted odds ratio holds the other variables fixed, and a crude one ignores them. Numbers are per unit."
    height = 1.0 + 0.26 * min(len(records), effects.MOST_LINES)
    return Section(
        "Odds ratios",
        text + _first_shown(_MOST_LINES, len(records), "lines"),
        tables=[odds_table(result, records[:_MOST_LINES], 0.95, method)._repr_html_()],
        figures=[svg(partial(forest, result, records, method), size=(8.5, height))],
        small=False,
    )


def _effects(result: Result, plot: Plots) -> Section:
    names = list(result.schema.roles)
    sample = result.rows_for("An effect curve")
    curves = [
        # The names of levels need room, so those figures are laid out.
        svg(partial(plot.effect, name), size=(4.8, 3.2), margins=None if levels_of(result, sample, name) else _MARGINS)
        for name in names[:_MOST_CURVES]
    ]
    text = "The mean predicted risk if every row had each value, the other variables staying as they are."
    return Section("Effects on the risk", text + _first_shown(_MOST_CURVES, len(names), "variables"), figures=curves)


def _performance(result: Result, data: NewData | None, threshold: float) -> Section:
    evaluation = evaluate(result, data, threshold=threshold)
    curves = (performance.roc, performance.calibration) if evaluation.binary else ()
    figures = [svg(partial(draw, evaluation), margins=_MARGINS) for draw in curves]
    return Section("Performance", tables=[evaluation._repr_html_()], figures=figures)


def _influential_rows(result: Result) -> Section:
    table = diagnostics.influence(result)
    names = result.rows_for("Influence").rows.names()
    worst = np.argsort(-np.nan_to_num(table["cooks_distance"]))[:_INFLUENTIAL_ROWS]
    rows = [[str(names[k]), *(number(table[column][k]) for column in _INFLUENCE_HEADINGS)] for k in worst]
    return Section(
        "Influential rows",
        "The rows that move the estimates most. Check them for errors; influence alone is no reason to drop one.",
        tables=[html_table([["Row", *_INFLUENCE_HEADINGS.values()], *rows])],
        figures=[svg(partial(effects.influence, table, names, caption=caption_of(result)), margins=_MARGINS)],
    )
