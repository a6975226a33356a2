"""Odds ratios, risks by variable, and influential rows."""

from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.text import number, span
from logitkit.plots import style

Record = dict[str, Any]
MOST_LINES = 60
MOST_LEVELS = 20


def _line_name(record: Record) -> str:
    name = record["variable"]
    level = record["level"]
    name = level if ":" in name and level and not level.startswith("per ") else f"{name}: {level}" if level else name
    return style.label(f"{name} ({record['class']})" if "class" in record else name)


def forest(records: list[Record], ax: Any = None) -> Any:
    from matplotlib import ticker

    shown = records[:MOST_LINES]
    ax = style.axes(ax, (7.5, 1.0 + 0.28 * len(shown)))
    ratio, lower, upper = (
        np.array([record[name] for record in shown], float) for name in ("odds_ratio", "lower", "upper")
    )
    seen = np.concatenate([[0.8, 1.25], ratio, lower, upper])
    seen = np.clip(seen[(seen > 0) & (seen < np.inf)], 1e-4, 1e4)
    low = seen.min() / 1.15
    high = seen.max() * 1.15
    places = np.arange(len(shown))
    reference = np.array([record["term"] is None for record in shown], bool)
    ax.axvline(1, color=style.GREY, linewidth=0.8)
    ax.hlines(places, np.clip(lower, low, high), np.clip(upper, low, high), color=style.colour(0))
    for rows, marker in ((ratio >= low) & (ratio <= high) & ~reference, "s"), (ratio < low, "<"), (ratio > high, ">"):
        ax.plot(
            np.clip(ratio[rows], low, high),
            places[rows],
            marker,
            color=style.colour(0),
            markersize=5,
            clip_on=False,
            in_layout=False,
        )
    ax.plot(ratio[reference], places[reference], "o", color=style.GREY, markerfacecolor="white", markersize=5)
    for k in places:
        text = (
            "reference"
            if reference[k]
            else number(ratio[k]) + f" ({span(lower[k], upper[k])})" * (not np.isnan(lower[k]))
        )
        ax.text(1.02, k, text or "aliased", transform=ax.get_yaxis_transform(), va="center", fontsize="small")
    ax.set(xscale="log", xlim=(low, high), ylim=(len(shown) - 0.4, -0.6))
    ax.set_yticks(places, list(map(_line_name, shown)))
    ax.xaxis.set_major_locator(
        ticker.LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)) if high / low > 4 else ticker.MaxNLocator(5)
    )
    ax.xaxis.set(major_formatter=ticker.FormatStrFormatter("%g"), minor_locator=ticker.NullLocator())
    if len(records) > len(shown):
        ax.set_title(
            f"The first {len(shown)} of {len(records):,} lines", fontsize="small", color=style.GREY, loc="right"
        )
    return style.finished(ax, "Odds ratio, with its 95% interval" if np.isfinite(lower).any() else "Odds ratio", None)


def effect(records: list[Record], ax: Any = None, *, name: str, risk: str, continuous: bool) -> Any:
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
    return style.finished(ax, style.label(name), style.label(risk), len(classes) > 1)


def influence(table: dict[str, Array], names: Array, ax: Any = None) -> Any:
    """The most influential rows, and a sample of the others."""
    ax = style.axes(ax, (4.8, 4.4))
    cooks = np.nan_to_num(table["cooks_distance"], posinf=1e3)
    top = np.argsort(-cooks)[:100]
    rows = np.union1d(top, np.arange(0, len(cooks), 1 + len(cooks) // 600))
    x = table["leverage"]
    y = table["deviance_residual"]
    ax.scatter(x[rows], y[rows], 6 + 120 * cooks[rows] / (cooks.max() or 1), style.colour(0), alpha=0.45, linewidths=0)
    for row in top[:5]:
        ax.annotate(str(names[row]), (x[row], y[row]), (6, 4), textcoords="offset points", fontsize="small")
    ax.set_title("Area shows Cook's distance", fontsize="small", color=style.GREY, loc="right")
    return style.finished(ax, "Leverage", "Deviance residual")
