"""A table for a paper, as CSV, Markdown or LaTeX. Users' words stay words in each."""

import csv
import html
import io
import math
import re
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from logitkit._support.checks import require
from logitkit._support.outputs import Place, check_output, csv_mark, replacing
from logitkit._support.text import NOT_ESTIMABLE, Rows, aligned, html_table, number, p_value
from logitkit._support.wording import printable, without_formula

SUFFIXES = (".csv", ".md", ".tex")
_ESTIMATES = {"estimate", "risk", "odds_ratio", "crude_odds_ratio"}  # Columns in which NaN is worth words.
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

# By the identity of a frame of results, while it lives. Frames cannot be keys, and not every kind takes attributes.
_NOTES: dict[int, Sequence[str]] = {}


def remember_notes(frame: Any, notes: Sequence[str]) -> Any:
    _NOTES[id(frame)] = notes
    weakref.finalize(frame, _NOTES.pop, id(frame), None)
    return frame


def _columns(table: Any) -> dict[str, list[Any]]:
    if hasattr(table, "_asdict"):
        return {name: np.atleast_1d(values).tolist() for name, values in table._asdict().items()}
    if hasattr(table, "to_pydict"):
        return table.to_pydict()
    require(hasattr(table, "columns"), "frame", "a frame, or a named tuple such as a test", type(table).__name__)
    return {str(name): table[name].to_list() for name in table.columns}


@dataclass
class TextTable:
    """A table of text for a paper.

    Parameters
    ----------
    rows : list of lists of str
        The header, and then the rows.
    left : int, default 1
        How many columns are words, which are set flush left.
    sources : list of paths, optional
        Files that `save` must not overwrite.
    notes : list of str, optional
        Lines below the table, which for a model's name the event and the rows used.
    """

    rows: Rows
    left: int = 1
    sources: Sequence[Place] = ()
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, frame: Any, notes: Sequence[str] | None = None) -> TextTable:
        """Lay out a table of results, with its numbers rounded.

        Parameters
        ----------
        frame : pandas, polars or Arrow frame, or a named tuple
            Such as any that a model returns, a test, or an evaluation's `calibration()`.
        notes : list of str, optional
            Lines below the table. By default the event and the rows, for a frame just as a model returned it.

        Returns
        -------
        TextTable
            With the frame's columns.
        """

        def cell(name: str, value: Any) -> str:
            if isinstance(value, float) and math.isnan(value) and name in _ESTIMATES:
                return NOT_ESTIMABLE
            if isinstance(value, float):
                return p_value(value) if name.endswith("p_value") else number(value)
            return "" if value is None else str(value)

        by_name = _columns(frame)
        names = list(by_name)
        columns = by_name.values()
        own_notes = getattr(frame, "notes", ()) if isinstance(frame, tuple) else _NOTES.get(id(frame), ())
        notes = own_notes if notes is None else [notes] if isinstance(notes, str) else notes
        has_words = [any(isinstance(value, str) for value in column) for column in columns]
        rows = [list(map(cell, names, row, strict=True)) for row in zip(*columns, strict=True)]
        return cls([names, *rows], left=[*has_words, False].index(False), notes=notes)

    def __repr__(self) -> str:
        return "\n".join([*aligned(self.rows, self.left), *map(printable, self.notes)])

    def _repr_html_(self) -> str:
        return html_table(self.rows, self.left) + "".join(
            f"<p>{html.escape(printable(note))}</p>" for note in self.notes
        )

    def to_markdown(self) -> str:
        """Write the table in Markdown.

        Returns
        -------
        str
            A pipe table.
        """

        def escaped(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", printable(text))

        rows = [list(map(escaped, row)) for row in self.rows]
        rows.insert(1, ["---" if k < self.left else "--:" for k in range(len(rows[0]))])
        lines = [f"| {' | '.join(row)} |\n" for row in rows] + [f"\n{escaped(note)}\n" for note in self.notes]
        return "".join(lines)

    def to_latex(self) -> str:
        """Write the table in LaTeX.

        Returns
        -------
        str
            A `tabular`, which needs the booktabs package.
        """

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
                "\\end{tabular}",
                *(rf"\par{{\footnotesize {escaped(note)}}}" for note in self.notes),
                "",
            ]
        )

    def to_csv(self) -> str:
        """Write the table as CSV.

        Returns
        -------
        str
            Text that a spreadsheet would run as a formula is led by an apostrophe. Each note is a last row.
        """
        out = io.StringIO()
        notes = [[note] + [""] * (len(self.rows[0]) - 1) for note in self.notes]
        cells = ([without_formula(printable(cell)) for cell in row] for row in self.rows + notes)
        csv.writer(out, lineterminator="\n").writerows(cells)
        return out.getvalue()

    def save(self, path: Place) -> None:
        """Write the table to a file.

        Parameters
        ----------
        path : path
            Its ending gives the format: .csv, .md or .tex. A CSV file that is not plain ASCII begins with a
            byte-order mark, for Excel.
        """
        writers = dict(zip(SUFFIXES, (self.to_csv, self.to_markdown, self.to_latex), strict=True))
        check_output(path, self.sources, SUFFIXES)
        suffix = Path(path).suffix.lower()
        text = writers[suffix]()
        mark = csv_mark(text.isascii()) if suffix == ".csv" else b""
        with replacing(path) as temporary:
            temporary.write_bytes(mark + text.encode())
