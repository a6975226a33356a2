"""A model as plain text."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len

from logitkit.arrays import Array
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


def coefficient_table(terms: Sequence[str], coef: Array, se: Array, p: Array, interval: Array) -> Rows:
    rows = [["Term", "Coefficient", "Std. error", "p-value", "Odds ratio", "95% interval"]]
    with np.errstate(over="ignore"):
        for term, b, error, chance, (low, high) in zip(terms, coef, se, p, np.exp(interval), strict=True):
            odds = [number(np.exp(b)), "" if math.isnan(low) else f"{number(low)} to {number(high)}"]
            rows.append([printable(term), number(b) or "aliased", number(error), p_value(chance), *odds])
    return rows


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns flush left and the others flush right, allowing for wide characters."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(k: int, cell: str) -> str:
        gap = " " * (widths[k] - cell_len(cell))
        return cell + gap if k < left else gap + cell

    return ["  ".join(padded(k, cell) for k, cell in enumerate(row)).rstrip() for row in rows]


@dataclass
class Summary:
    facts: list[tuple[str, str]]
    table: Rows
    measures: list[tuple[str, str]]
    notes: list[str]

    def __repr__(self) -> str:
        parts = [aligned(self.facts, 2), aligned(self.table), aligned(self.measures, 2)]
        parts += [textwrap.wrap(note, 100) for note in self.notes]
        return "\n\n".join("\n".join(lines) for lines in parts)
