"""A table for a paper, as CSV, Markdown or LaTeX. Users' words stay words in each."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from logitkit._support.outputs import Place, check_output, replacing
from logitkit._support.text import Rows, aligned, html_table, number, p_value
from logitkit._support.wording import printable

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
