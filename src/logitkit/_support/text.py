"""Numbers, tables and summaries, for a terminal and for HTML. Users' words stay words in each."""

import html
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from logitkit._support.wording import printable

Rows = list[list[str]]
NOT_ESTIMABLE = "not estimable"
_WIDTH = 100  # Characters, which most terminals show.
_FACT_WIDTH = 88  # That, less a heading.


def number(value: float) -> str:
    """Four significant digits, without an exponent where that stays short. Blank for NaN."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else f"{value:+}"
    if value == 0 or not 1e-4 <= abs(value) < 1e6:
        return f"{value:.4g}"
    return f"{value:.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def p_value(value: float) -> str:
    return "" if math.isnan(value) else "<0.0001" if value < 1e-4 else f"{value:.4f}"


def span(low: float, high: float) -> str:
    return "" if math.isnan(low) else f"{number(low)} to {number(high)}"


def with_limits(estimate: float, low: float, high: float) -> str:
    limits = span(low, high)
    return f"{number(estimate)} ({limits})" if limits else number(estimate) or NOT_ESTIMABLE


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns flush left and the others flush right, allowing for wide characters."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(k: int, cell: str) -> str:
        gap = " " * (widths[k] - cell_len(cell))
        return cell + gap if k < left else gap + cell

    return ["  ".join(padded(k, cell) for k, cell in enumerate(row)).rstrip() for row in rows]


def html_table(rows: Sequence[Sequence[str]], left: int = 1, header: bool = True) -> str:
    def cell(i: int, k: int, text: str) -> str:
        tag = "th" if header and not i else "td"
        return f'<{tag} style="text-align:{"left" if k < left else "right"}">{html.escape(printable(text))}</{tag}>'

    lines = ("".join(cell(i, k, text) for k, text in enumerate(row)) for i, row in enumerate(rows))
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


@dataclass
class Summary:
    """Text in a terminal, and HTML in a notebook. Facts and measures are headings with their texts."""

    facts: list[tuple[str, str]]
    tables: dict[str, Rows]  # By heading, which may be empty.
    measures: list[tuple[str, str]]
    notes: list[str]

    def __repr__(self) -> str:
        facts = [
            ("" if k else name, line)
            for name, text in self.facts
            for k, line in enumerate(textwrap.wrap(printable(text), _FACT_WIDTH))
        ]
        paragraphs = [aligned(facts, left=2)]
        for heading, rows in self.tables.items():
            paragraphs.append([printable(heading), *aligned(rows)] if heading else aligned(rows))
        paragraphs.append(aligned(self.measures, left=2))
        paragraphs += [textwrap.wrap(printable(note), _WIDTH) for note in self.notes]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def _repr_html_(self) -> str:
        def paragraph(text: str) -> str:
            return f"<p><b>{html.escape(printable(text))}</b></p>" if text else ""

        tables = (paragraph(name) + html_table(rows) for name, rows in self.tables.items())
        parts = [
            html_table(self.facts, left=2, header=False),
            *tables,
            html_table(self.measures, left=2, header=False),
            *map(paragraph, self.notes),
        ]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
