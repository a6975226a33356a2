"""A script that takes the cells out of one sheet. It imports nothing of logitkit, so that it starts at once.

calamine reserves a sheet's whole rectangle, and aborts its process if it cannot. So it is given a process of its own.
"""

import json
import pickle
import sys
from contextlib import suppress
from typing import Any

# calamine takes 32 bytes for each cell of the rectangle, and about 100 more for each that is filled.
_MOST_BYTES = 3_000_000_000
_MOST_CELLS = 50_000_000  # In the rectangle.


def _limit_memory() -> None:
    with suppress(ImportError, ValueError, OSError):  # There is no way to, or the limit is lower already.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))


def _load(path: str, wanted: str | int | None) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with open(path, "rb") as stream:  # Given a path, calamine would believe its suffix.
        book = CalamineWorkbook.from_filelike(stream)
    names = book.sheet_names
    if wanted is None:
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        choices = [each.name for each in sorted(sheets, key=lambda each: each.visible != SheetVisibleEnum.Visible)]
    elif wanted in names:
        choices = [str(wanted)]
    else:
        choices = [name for k, name in enumerate(names) if str(k) == str(wanted)]
        if not choices:
            return {"names": names, "failure": "no sheet"}
    for name in choices:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height * sheet.width > _MOST_CELLS:
            return {"failure": "too large"}
        if rows := _filled_rows(sheet):
            return {"names": names, "name": name, "rows": rows}
    return {"failure": "empty"}


def _filled_rows(sheet: Any) -> dict[int, list[Any]]:
    """By their positions in the sheet. An error such as #DIV/0! is its text."""
    from python_calamine import CellError

    rows = {}
    for k, row in enumerate(sheet.to_python(preserve_errors=True, empty_as_none=True), (sheet.start or [0])[0]):
        if row.count(None) < len(row):
            rows[k] = [cell.value if type(cell) is CellError else None if cell == "" else cell for cell in row]
    return rows


def _answer(path: str, wanted: str | int | None) -> dict[str, Any]:
    from python_calamine import CalamineError

    try:
        return _load(path, wanted)
    except (CalamineError, OSError) as error:
        return {"failure": "too large" if "limit exceeded" in str(error) else "damaged", "detail": str(error)}


if __name__ == "__main__":
    _limit_memory()
    request = json.load(sys.stdin)
    sys.path[:] = request["import_path"]
    pickle.dump(_answer(request["path"], request["sheet"]), sys.stdout.buffer)
