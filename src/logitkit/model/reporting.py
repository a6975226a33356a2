"""The table for a paper, and what goes into a report."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from logitkit._support.text import html_table, number, p_value, span
from logitkit.model.page import Section, svg
from logitkit.model.plotting import Plots
from logitkit.model.text_table import TextTable
from logitkit.plots import effects

_MOST_LINES = 300
_MOST_CURVES = 24
_MOST_CRUDE = 100
_MARGINS = (0.16, 0.16, 0.81, 0.75)  # Fixed, which spares the passes that lay a figure out.


def odds_table(records: list[dict[str, Any]], level: float) -> TextTable:
    def ratio(record: dict[str, Any], prefix: str) -> str:
        limits = span(record[f"{prefix}lower"], record[f"{prefix}upper"])
        value = number(record[f"{prefix}odds_ratio"]) or "aliased"
        return "1 (reference)" if record["term"] is None else value + f" ({limits})" * bool(limits)

    rows = []
    last = None
    interval = f" ({100 * level:g}% CI)"
    for record in records:
        row = {"Variable": record["variable"] * (record["variable"] != last), "Level": record["level"]}
        row |= {"Class": record["class"]} if "class" in record else {}
        row["Events / total"] = f"{record['events']:,} / {record['total']:,}" if "events" in record else ""
        row |= {f"Crude OR{interval}": ratio(record, "crude_")} if "crude_lower" in record else {}
        row |= {f"Adjusted OR{interval}": ratio(record, ""), "p-value": p_value(record["p_value"])}
        rows.append(row)
        last = record["variable"]
    names = [name for name in (rows[0] if rows else []) if any(row[name] for row in rows)]
    return TextTable([names, *([row[name] for name in names] for row in rows)], 1 + ("Level" in names))


def sections(model: Any, data: Any, per: Any) -> Iterator[Section]:
    summary = model.summary()
    plot = Plots(model)
    has_rows = model._origin is not None
    inferring = model._has_inference
    risks = model._family.name != "conditional"
    yield Section("Data and model", tables=[html_table(summary.facts + summary.measures, 2, False)])
    records = model._odds_ratios(0.95, None, per, has_rows and inferring and len(model._schema.terms) <= _MOST_CRUDE)
    if records:
        text = (
            "An adjusted odds ratio holds the other variables fixed, and a crude one ignores them. Numbers are "
            "per unit."
        )
        text += f" The first {_MOST_LINES} of {len(records):,} lines are shown." * (len(records) > _MOST_LINES)
        forest = svg(partial(effects.forest, records), (8.5, 1.0 + 0.26 * min(len(records), effects.MOST_LINES)))
        yield Section("Odds ratios", text, [odds_table(records[:_MOST_LINES], 0.95)._repr_html_()], [forest], False)
    if has_rows and risks and (names := list(model._schema.roles)):
        text = "The mean predicted risk if every row had each value, the other variables staying as they are."
        text += f" The first {_MOST_CURVES} of {len(names):,} variables are shown." * (len(names) > _MOST_CURVES)
        curves = [
            svg(partial(plot.effect, name), (4.8, 3.2), None if model._levels_of(name) else _MARGINS)
            for name in names[:_MOST_CURVES]
        ]
        yield Section("Effects on the risk", text, figures=curves)
    if risks and (has_rows or data is not None):
        evaluation = model.evaluate(data)
        figures = [
            svg(partial(draw, evaluation), margins=_MARGINS)
            for draw in (plot.roc, plot.calibration)
            if evaluation.binary
        ]
        yield Section("Performance", tables=[evaluation._repr_html_()], figures=figures)
    if has_rows and model._family.name == "binary" and model._origin.fit.optimum is not None:
        table = model._influence()
        labels = model._origin.study.rows.names()
        columns = {
            "Fitted risk": "fitted",
            "Deviance residual": "deviance_residual",
            "Leverage": "leverage",
            "Cook's distance": "cooks_distance",
        }
        worst = np.argsort(-np.nan_to_num(table["cooks_distance"]))[:5]
        rows = [
            ["Row", *columns],
            *([str(labels[k]), *(number(table[name][k]) for name in columns.values())] for k in worst),
        ]
        text = "The rows that move the estimates most. Check them for errors; influence alone is no reason to drop one."
        yield Section(
            "Influential rows",
            text,
            [html_table(rows)],
            [svg(partial(effects.influence, table, labels), margins=_MARGINS)],
        )
    if model.history is not None:
        text = "See the warnings above." if model.warnings else "The solver reached the optimum."
        yield Section("Convergence", text, figures=[svg(plot.convergence, (4.8, 3.0))])
