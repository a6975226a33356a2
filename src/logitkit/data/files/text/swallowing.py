"""Two stray quotation marks can make a well-formed cell of the rows between them."""

import re

import polars as pl

from logitkit.data.files.grid.sample import Sample

_LINE_END = r"\r\n?|\n"


def first_swallowing_line(frame: pl.DataFrame, separator: str, sample: Sample) -> int | None:
    """Where the first such cell opens, counted from 1 at the frame's first line."""
    spanning = frame.select(pl.any_horizontal(pl.all().str.contains(_LINE_END))).to_series().arg_true()
    extra_lines = 0
    for position, row in zip(spanning, frame[spanning].iter_rows(), strict=True):
        lines = _as_if_unquoted(row, separator)
        if _are_rows(lines, frame.width, sample):
            return position + extra_lines + 1
        extra_lines += len(lines) - 1
    return None


def _as_if_unquoted(row: tuple[str | None, ...], separator: str) -> list[list[str]]:
    """The cells on each of a row's lines, were the marks around the cells that span lines just text."""
    between = None if separator == " " else separator
    lines: list[list[str]] = [[]]
    for cell in row:
        first, *others = re.split(_LINE_END, cell or "")
        lines[-1] += first.split(between) if others else [first]
        lines += [line.split(between) for line in others]
    return lines


def _are_rows(lines: list[list[str]], width: int, sample: Sample) -> bool:
    """Prose has commas too, but hardly as many as a row on line after line, with numbers in the right places."""

    def is_row(line: list[str]) -> bool:
        return len(line) >= width and not any(line[width:]) and sample.resembles(line)

    later = [line for line in lines[1:] if any(line)]
    return width > 1 and is_row(lines[0]) and 2 * sum(map(is_row, later)) > len(later)
