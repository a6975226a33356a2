"""What the figures share."""

import re
from functools import cache
from typing import Any

from logitkit._support.wording import counted, printable

# Okabe and Ito's colours, which stay distinct under colour blindness.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
GREY = "#777777"
_WIDE_FONTS = "CJK|YaHei|SimHei|PingFang|Heiti|WenQuanYi|Source Han|Arial Unicode"


def axes(ax: Any, size: tuple[float, float] = (6.4, 4.4)) -> Any:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def label(text: object, most: int = 48) -> str:
    """Users' text, kept from being read as mathematics or as a hidden label."""
    text = printable(int(text) if isinstance(text, float) and text.is_integer() else text)
    text = text if len(text) <= most else text[: most - 1] + "…"
    return re.sub("^_", " _", text.replace("$", r"\$"))


def caption(event: str, rows: int) -> str:
    return f"{label(event, 40)}; {counted(rows, 'row')}" if event else counted(rows, "row")


def note(ax: Any, text: str) -> None:
    """In small type above the axes."""
    ax.set_title(text, fontsize="small", color=GREY, loc="right")


@cache
def _families() -> list[str]:
    from matplotlib import font_manager

    wide = sorted({font.name for font in font_manager.fontManager.ttflist if re.search(_WIDE_FONTS, font.name)})
    return ["sans-serif", *wide[:1]]


def finished(ax: Any, x: str | None, y: str | None, *, legend: bool = False) -> Any:
    """With its axes named, and a font for Chinese labels if one is installed."""
    ax.set(xlabel=x, ylabel=y)
    own = [child for child in ax.get_children() if hasattr(child, "set_fontfamily")]  # Titles and annotations.
    texts = [ax.xaxis.label, ax.yaxis.label, *own, *ax.get_yticklabels(), *ax.get_xticklabels()]
    if legend:
        texts += ax.legend(framealpha=0.85, edgecolor="none", fontsize="small").get_texts()
    for text in texts:
        if not text.get_text().replace("−", "").isascii():
            text.set_fontfamily(_families())
    return ax
