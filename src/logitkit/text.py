"""Numbers and tables as text, HTML, Markdown, LaTeX and CSV. Users' words stay words in each."""

import csv
import html
import io
import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.cells import cell_len

from logitkit.arrays import Array
from logitkit.outputs import Place, check_output, replacing
from logitkit.wording import printable

Rows = list[list[str]]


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


def coefficient_table(terms: Sequence[str], level: float, coef: Array, *inference: Array) -> Rows:
    """`inference` is the standard errors, p-values and intervals, if there are any."""
    with np.errstate(over="ignore"):
        columns = {"Term": list(terms), "Coefficient": [number(b) or "aliased" for b in coef]}
        if inference:
            columns |= {"Std. error": list(map(number, inference[0])), "p-value": list(map(p_value, inference[1]))}
        columns["Odds ratio"] = list(map(number, np.exp(coef)))
        if inference:
            columns[f"{100 * level:g}% interval"] = [span(*limits) for limits in np.exp(inference[2])]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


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
    facts: list[tuple[str, str]]
    tables: dict[str, Rows]  # By heading, which may be empty.
    measures: list[tuple[str, str]]
    notes: list[str]

    def __repr__(self) -> str:
        facts = [
            (name * (not k), line)
            for name, text in self.facts
            for k, line in enumerate(textwrap.wrap(printable(text), 88))
        ]
        parts = [
            aligned(facts, 2),
            *([printable(name)] * bool(name) + aligned(rows) for name, rows in self.tables.items()),
        ]
        parts += [aligned(self.measures, 2), *(textwrap.wrap(printable(note), 100) for note in self.notes)]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def __contains__(self, text: str) -> bool:
        return text in repr(self)

    def _repr_html_(self) -> str:
        def paragraph(text: str) -> str:
            return f"<p><b>{html.escape(printable(text))}</b></p>" if text else ""

        tables = (paragraph(name) + html_table(rows) for name, rows in self.tables.items())
        parts = [
            html_table(self.facts, 2, False),
            *tables,
            html_table(self.measures, 2, False),
            *map(paragraph, self.notes),
        ]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


@dataclass
class TextTable:
    """A header and rows of cells, of which the first `left` columns are words."""

    rows: Rows
    left: int = 1
    sources: Sequence[Place] = ()  # Files that must not be overwritten.

    @classmethod
    def of(cls, frame: Any) -> "TextTable":
        """From any of the frames that a model returns."""

        def cell(name: str, value: Any) -> str:
            if isinstance(value, float):
                return p_value(value) if name.endswith("p_value") else number(value)
            return "" if value is None else str(value)

        names = getattr(frame, "column_names", frame.columns)
        columns = [
            frame[name].to_pylist() if hasattr(frame, "column_names") else frame[name].to_list() for name in names
        ]
        words = next(
            (k for k, column in enumerate(columns) if not any(isinstance(value, str) for value in column)), len(names)
        )
        return cls([list(names), *(list(map(cell, names, row)) for row in zip(*columns, strict=True))], words)

    def __repr__(self) -> str:
        return "\n".join(aligned(self.rows, self.left))

    def _repr_html_(self) -> str:
        return html_table(self.rows, self.left)

    def to_markdown(self) -> str:
        rows = [[re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", printable(cell)) for cell in row] for row in self.rows]
        rows.insert(1, ["---" if k < self.left else "--:" for k in range(len(rows[0]))])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def to_latex(self) -> str:
        """It needs the booktabs package."""

        def escaped(cell: str) -> str:
            return re.sub(
                r"[\\~^<>|\[\]*&%$#_{}]", lambda match: _LATEX.get(match[0], "\\" + match[0]), printable(cell)
            )

        header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in self.rows)
        columns = "l" * self.left + "r" * (len(self.rows[0]) - self.left)
        return "\n".join(
            [
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                header,
                r"\midrule",
                *body,
                r"\bottomrule",
                "\\end{tabular}\n",
            ]
        )

    def to_csv(self) -> str:
        """Text that a spreadsheet would run as a formula is led by an apostrophe."""
        out = io.StringIO()
        risky = re.compile(r"\s*([=@]|[-+](?![\d.e+-]+$|inf$))")
        csv.writer(out, lineterminator="\n").writerows(
            ["'" * bool(risky.match(cell)) + printable(cell) for cell in row] for row in self.rows
        )
        return out.getvalue()

    def save(self, path: Place) -> None:
        """As its name ends: .csv, .md or .tex."""
        writers = {".csv": self.to_csv, ".md": self.to_markdown, ".tex": self.to_latex}
        check_output(path, self.sources, list(writers))
        with replacing(path) as temporary:
            temporary.write_text(writers[Path(path).suffix.lower()](), "utf-8")
