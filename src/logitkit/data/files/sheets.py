"""One sheet of a spreadsheet."""

import polars as pl

from logitkit._support.wording import listed
from logitkit.data.files.layout import assemble, decimal_mark, find_layout
from logitkit.data.files.reading import Reading
from logitkit.data.tables import cells
from logitkit.data.tables.table import Table
from logitkit.errors import FileError

_HEAD_ROWS = 200  # That are looked at to find the header.


def read_sheet(data: bytes, reading: Reading) -> Table:
    """The sheet is a name, or a position from 0. By default it is the first that is visible and not empty."""
    import fastexcel

    sheet = reading.sheet
    try:
        book = fastexcel.read_excel(data)
        names = book.sheet_names
        if isinstance(sheet, str) and sheet not in names and sheet.isdecimal():
            sheet = int(sheet)
        if sheet is not None and sheet not in names and sheet not in range(len(names)):
            raise FileError(f"it has no sheet {sheet!r}; its sheets are {listed(map(repr, names))}")
        for choice in names if sheet is None else [sheet]:
            loaded = book.load_sheet(choice, header_row=None, skip_rows=0, dtypes="string")
            if loaded.height and (sheet is not None or loaded.visible == "visible"):
                break
        grid = pl.DataFrame(loaded)
        head = [[cell or "" for cell in row] for row in grid.head(_HEAD_ROWS).rows()]
        layout = find_layout(head, reading.header)
        # As text, numbers lose digits. So columns that hold nothing else are read again.
        exact = pl.DataFrame(book.load_sheet(loaded.name, header_row=None, skip_rows=layout.body, dtypes="float"))
    except fastexcel.FastExcelError as error:
        raise FileError(f"it is damaged, locked or not a spreadsheet ({str(error).splitlines()[0]})") from None
    body = grid[layout.body :]
    pairs = zip(body, exact, strict=True) if exact.shape == body.shape else zip(body, body, strict=True)
    body = pl.DataFrame([_typed(text, numbers) for text, numbers in pairs])
    decimal = decimal_mark(cell for row in head[layout.body :] for cell in row)
    notes = [f"sheet {loaded.name!r} of {listed(map(repr, names))}"] if len(names) > 1 else []
    return assemble(body, layout, decimal, notes)


def _typed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    plain = text.set(text.is_in(list(cells.MISSING)).fill_null(False), None)
    return numbers if plain.cast(pl.Float64, strict=False).count() == plain.count() == numbers.count() else text
