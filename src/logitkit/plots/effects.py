"""Odds ratios, risks by variable, and influential rows."""

from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.text import with_limits
from logitkit.plots import style

Record = dict[str, Any]
MOST_LINES = 60  # Of a forest plot, which then fills a page.
MOST_LEVELS = 20  # Along one axis, whose labels would otherwise collide.
_RATIOS_SHOWN = 1e-4, 1e4  # Any beyond these are drawn as arrows, so that they do not squeeze the others.
_LEAST_RANGE = [0.8, 1.25]  # So that 1 is always on the axis.
_MOST_INFLUENTIAL = 100  # Rows, which are always drawn.
_OTHER_ROWS = 600  # A sample, which shows where the rest lie.
_NAMED_ROWS = 5
_LONGEST_NAME = 70  # Characters of a forest's line, which may state the values of two partners.


def _line_name(record: Record) -> str:
    name = record["variable"]
    level = record["level"]
    if level:
        is_full_name = ":" in name and ":" in level  # As the levels of an interaction's coefficients are.
        name = level if is_full_name else f"{name}: {level}"
    return style.label(f"{name} ({record['class']})" if "class" in record else name, _LONGEST_NAME)


def _line_figures(record: Record) -> str:
    if record.get("reference"):
        return "reference"
    return "dropped" if record["dropped"] else with_limits(record["odds_ratio"], record["lower"], record["upper"])


def _log_axis(ax: Any, low: float, high: float) -> None:
    """With plain numbers, and as many as fit."""
    from matplotlib import ticker

    ax.set(xscale="log", xlim=(low, high))
    multiples = (1, 2, 5) if high / low < 300 else (1,)
    ax.xaxis.set(
        major_locator=ticker.LogLocator(subs=multiples) if high / low > 4 else ticker.MaxNLocator(5),
        major_formatter=ticker.FormatStrFormatter("%g"),
        minor_locator=ticker.NullLocator(),
    )


def forest(records: list[Record], ax: Any = None, *, odds: str, caption: str) -> Any:
    """`odds` says of what."""
    records = [record for record in records if "odds_ratio" in record]
    shown = records[:MOST_LINES]
    ax = style.axes(ax, (7.5, 1.0 + 0.28 * len(shown)))
    ratio, lower, upper = (np.array([line[name] for line in shown], float) for name in ("odds_ratio", "lower", "upper"))
    seen = np.concatenate([_LEAST_RANGE, ratio, lower, upper])
    seen = np.clip(seen[(seen > 0) & (seen < np.inf)], *_RATIOS_SHOWN)
    low = seen.min() / 1.15
    high = seen.max() * 1.15
    places = np.arange(len(shown))
    is_reference = np.array([record.get("reference", False) for record in shown], bool)
    ax.axvline(1, color=style.GREY, linewidth=0.8)
    ax.hlines(places, np.clip(lower, low, high), np.clip(upper, low, high), color=style.colour(0))
    markers = {"s": (ratio >= low) & (ratio <= high) & ~is_reference, "<": ratio < low, ">": ratio > high}
    look = {"color": style.colour(0), "markersize": 5, "clip_on": False, "in_layout": False}
    for marker, rows in markers.items():
        ax.plot(np.clip(ratio[rows], low, high), places[rows], marker, **look)
    ax.plot(ratio[is_reference], places[is_reference], "o", color=style.GREY, markerfacecolor="white", markersize=5)
    for k, record in enumerate(shown):
        ax.text(1.02, k, _line_figures(record), transform=ax.get_yaxis_transform(), va="center", fontsize="small")
    _log_axis(ax, low, high)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.set_yticks(places, list(map(_line_name, shown)))
    style.note(ax, caption + f"; the first {len(shown)} of {len(records):,} lines" * (len(records) > len(shown)))
    interval = ", with its 95% interval" * bool(np.isfinite(lower).any())
    return style.finished(ax, f"Odds ratio of {style.label(odds, _LONGEST_NAME)}{interval}", None)


def effect(records: list[Record], ax: Any = None, *, name: str, risk: str, continuous: bool, caption: str) -> Any:
    ax = style.axes(ax, (4.8, 3.4))
    classes = list(dict.fromkeys(record.get("class") for record in records))
    for k, each in enumerate(classes):
        values, middle, lower, upper = (
            [r[key] for r in records if r.get("class") == each] for key in ("level", "risk", "lower", "upper")
        )
        colour = style.colour(k)
        label = None if each is None else style.label(each)
        if continuous:
            ax.fill_between(values, lower, upper, color=colour, alpha=0.2, linewidth=0)
            ax.plot(values, middle, color=colour, label=label)
        else:
            places = np.arange(len(values)) + 0.5 * (k + 0.5) / len(classes) - 0.25
            ax.vlines(places, lower, upper, color=colour)
            ax.plot(places, middle, "o", color=colour, label=label)
            labels = [style.label(value, 16) for value in values]
            slant = {"rotation": 45, "ha": "right"} if sum(map(len, labels)) > 30 else {}
            ax.set_xticks(range(len(values)), labels, **slant)
            ax.set_xlim(-0.5, len(values) - 0.5)
    ax.set_ylim(bottom=0)
    is_partial = any(np.isnan(record["risk"]) for record in records)
    style.note(ax, caption + "; gaps are not estimable" * is_partial)
    return style.finished(ax, style.label(name), style.label(risk), legend=len(classes) > 1)


def influence(table: dict[str, Array], names: Array, ax: Any = None, *, caption: str) -> Any:
    """The most influential rows, and a sample of the others."""
    ax = style.axes(ax, (4.8, 4.4))
    cooks = np.nan_to_num(table["cooks_distance"], posinf=1e3)
    top = np.argsort(-cooks)[:_MOST_INFLUENTIAL]
    rows = np.union1d(top, np.arange(0, len(cooks), 1 + len(cooks) // _OTHER_ROWS))
    x = table["leverage"]
    y = table["deviance_residual"]
    ax.scatter(x[rows], y[rows], 6 + 120 * cooks[rows] / (cooks.max() or 1), style.colour(0), alpha=0.45, linewidths=0)
    for row in top[:_NAMED_ROWS]:
        ax.annotate(str(names[row]), (x[row], y[row]), (6, 4), textcoords="offset points", fontsize="small")
    style.note(ax, f"{caption}\nArea shows Cook's distance")
    return style.finished(ax, "Leverage", "Deviance residual")
