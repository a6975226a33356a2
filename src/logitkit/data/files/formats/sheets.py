"""One sheet of a workbook. A cell is what its type says that it is."""

import json
import pickle
import subprocess
import sys
import zipfile
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.wording import listed
from logitkit.data.files.formats import sheet_loader
from logitkit.data.files.grid.layout import HEAD_ROWS, Grid, Layout, decimal_mark, find_layout
from logitkit.data.files.grid.trailer import TAIL_ROWS, find_trailer
from logitkit.data.files.objects import cell_text, from_cells
from logitkit.data.files.reading import Reading
from logitkit.data.tables import cells
from logitkit.data.tables.table import Table
from logitkit.errors import FileError

_MOST_UNPACKED = 1_000_000_000  # Bytes. That is some 25 million cells, which fill the memory that they are allowed.
_TOO_LARGE = "its sheet is too large, or has a stray cell far from the table. Delete that cell, or save it as CSV"


class _Sheet(NamedTuple):
    names: list[str]  # Of all the workbook's sheets.
    name: str
    rows: dict[int, list[Any]]  # Those that are not empty, by their positions.

    def text(self, positions: Sequence[int]) -> Grid:
        blank = [None] * len(next(iter(self.rows.values())))
        return [list(map(cell_text, self.rows.get(k, blank))) for k in positions]


def batches(path: Path, reading: Reading, size: int) -> Iterator[Table]:
    """`reading.sheet` is a name, or a position from 0. By default it is the first that is visible and not empty."""
    _require_modest(path)
    sheet = _load(path, reading.sheet)
    top = max(reading.skip_rows or 0, min(sheet.rows))
    if top > max(sheet.rows):
        raise FileError(f"it has no rows below the {top:,} that skip_rows leaves out")
    head = range(min(top + HEAD_ROWS, max(sheet.rows) + 1))
    layout = find_layout([[]] * top + sheet.text(head[top:]), reading)
    body, skipped = _body(sheet, layout.body)
    first_cells = (cell for k in body[:HEAD_ROWS] for cell in sheet.rows[k])
    choice = [f"sheet {sheet.name!r} of {listed(map(repr, sheet.names))}"] if len(sheet.names) > 1 else []
    yield from_cells(
        _columns([sheet.rows[k] for k in body], layout),
        "sheet",
        cells.MISSING,
        row_numbers=np.array(body) + 1,
        has_header=layout.has_header,
        decimal=decimal_mark(cell for cell in first_cells if isinstance(cell, str)),
        notes=[*choice, *layout.notes],
        skipped=skipped,
    )


def _require_modest(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED:
                raise FileError(f"it unpacks to more than {_MOST_UNPACKED / 1e9:.0f} GB. Save the sheet as CSV")


def _load(path: Path, wanted: str | int | None) -> _Sheet:
    request = json.dumps({"path": str(path), "sheet": wanted, "import_path": list(map(str, sys.path))}, default=int)
    done = subprocess.run([sys.executable, "-P", sheet_loader.__file__], input=request.encode(), capture_output=True)
    if done.returncode:
        raise FileError(_cause_of_death(done.returncode, done.stderr.decode(errors="replace")))
    answer = pickle.loads(done.stdout)
    match answer.get("failure"):
        case "no sheet":
            raise FileError(f"it has no sheet {wanted!r}; its sheets are {listed(map(repr, answer['names']))}")
        case "too large":
            raise FileError(_TOO_LARGE)
        case "empty":
            raise FileError("it is empty")
        case "damaged":
            raise FileError(f"it is damaged, locked or not a workbook ({answer['detail']})")
    return _Sheet(**answer)


def _cause_of_death(code: int, errors: str) -> str:
    if code < 0 or "memory" in errors.lower():
        return _TOO_LARGE
    last_words = errors.strip().rpartition("\n")[2]
    return f"it is damaged or not a workbook ({last_words})"


def _body(sheet: _Sheet, start: int) -> tuple[list[int], dict[str, int]]:
    """The positions of the rows of data, and the counts of those below them that are not."""
    body = [k for k, row in sheet.rows.items() if k >= start and not all(map(_is_blank, row))]
    if not body:
        raise FileError("it has no rows of data")
    # However long a gap is, one blank row stands for it.
    tail = sorted({*body[-TAIL_ROWS:], *(k + 1 for k in body[-TAIL_ROWS:-1])})[-TAIL_ROWS:]
    above = list(takewhile(tail[0].__gt__, body))
    trailer = find_trailer(sheet.text(tail), sheet.text(above[:HEAD_ROWS]), is_whole=len(above) <= HEAD_ROWS)
    cut = set(tail[len(tail) - trailer.n_rows :])
    return [k for k in body if k not in cut], trailer.skipped


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _columns(rows: list[list[Any]], layout: Layout) -> dict[str, Sequence[Any]]:
    """Without those that have neither a name nor a cell."""
    columns: dict[str, Sequence[Any]] = {}
    for j, (name, own) in enumerate(zip(layout.names, zip(*rows, strict=True), strict=False)):
        if not (name and layout.has_header) and all(map(_is_blank, own)):
            continue
        name = name or f"column {j + 1}"
        if columns.setdefault(name, own) != own:
            raise FileError(f"two different columns are called {name!r}. Rename one")
    return columns
