"""A table for a paper, as CSV, Markdown or LaTeX. Users' words stay words in each."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logitkit._support.outputs import Place, check_output, csv_mark, replacing
from logitkit._support.text import Rows, aligned, html_table, number, p_value
from logitkit._support.wording import printable, without_formula

SUFFIXES = (".csv", ".md", ".tex")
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
    """A table of text for a paper.

    Parameters
    ----------
    rows : list of lists of str
        The header, and then the rows.
    left : int, default 1
        How many columns are words, which are set flush left.
    sources : list of paths, optional
        Files that `save` must not overwrite.
    """

    rows: Rows
    left: int = 1
    sources: Sequence[Place] = ()

    @classmethod
    def of(cls, frame: Any) -> "TextTable":
        """Lay out a table of results, with its numbers rounded.

        Parameters
        ----------
        frame : pandas, polars or Arrow frame
            Such as any that a model returns.

        Returns
        -------
        TextTable
            With the frame's columns.
        """

        def cell(name: str, value: Any) -> str:
            if isinstance(value, float):
                return p_value(value) if name.endswith("p_value") else number(value)
            return "" if value is None else str(value)

        is_arrow = hasattr(frame, "column_names")
        names = list(frame.column_names if is_arrow else frame.columns)
        columns = [frame[name].to_pylist() if is_arrow else frame[name].to_list() for name in names]
        has_words = [any(isinstance(value, str) for value in column) for column in columns]
        rows = [list(map(cell, names, row)) for row in zip(*columns, strict=True)]
        return cls([names, *rows], left=[*has_words, False].index(False))

    def __repr__(self) -> str:
        return "\n".join(aligned(self.rows, self.left))

    def _repr_html_(self) -> str:
        return html_table(self.rows, self.left)

    def to_markdown(self) -> str:
        """Write the table in Markdown.

        Returns
        -------
        str
            A pipe table.
        """
        rows = [[re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", printable(cell)) for cell in row] for row in self.rows]
        rows.insert(1, ["---" if k < self.left else "--:" for k in range(len(rows[0]))])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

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
                "\\end{tabular}\n",
            ]
        )

    def to_csv(self) -> str:
        """Write the table as CSV.

        Returns
        -------
        str
            Text that a spreadsheet would run as a formula is led by an apostrophe.
        """
        out = io.StringIO()
        cells = ([without_formula(printable(cell)) for cell in row] for row in self.rows)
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
