"""Which sheet is read and where its table lies. The loader runs in this process, which is far quicker."""

import json
import pickle
import subprocess
import zipfile
from types import SimpleNamespace

import pytest
import xlsxwriter

from logitkit.data.files.formats import sheet_loader, sheets
from logitkit.data.files.grid.layout import HEAD_ROWS
from logitkit.data.files.grid.trailer import TAIL_ROWS
from logitkit.data.files.reading import Reading
from logitkit.errors import FileError

TABLE = [["site", "x", "z"], ["north", 1, 10], ["south", 2, 20], ["east", 4, 40]]


@pytest.fixture
def read(tmp_path, monkeypatch):
    def run(command, input, capture_output):
        assert capture_output
        request = json.loads(input)
        return SimpleNamespace(
            returncode=0, stdout=pickle.dumps(sheet_loader._answer(request["path"], request["sheet"]))
        )

    def table(content=None, **options):
        """`content` is rows, or rows by the names of their sheets. By default it is the same as before."""
        if content is not None:
            with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"in_memory": True}) as book:
                for name, rows in content.items() if isinstance(content, dict) else [("data", content)]:
                    sheet = book.add_worksheet(name)
                    sheet.hide() if name == "hidden" else sheet.activate()
                    for k, row in enumerate(rows):
                        sheet.write_row(k, 0, row)
        (found,) = sheets.batches(tmp_path / "a.xlsx", Reading(**options), 1)
        return found

    monkeypatch.setattr(subprocess, "run", run)
    return table


def rows_of(cells):
    """The same table, as the loader gives it."""
    return {"names": ["data"], "name": "data", "rows": {k: row for k, row in enumerate(cells) if row}}


@pytest.fixture
def loaded(monkeypatch, tmp_path):
    def table(cells, **options):
        monkeypatch.setattr(sheets, "_load", lambda *_: sheets._Sheet(**rows_of(cells)))
        (found,) = sheets.batches(tmp_path / "a.xlsx", Reading(**options), 1)
        return found

    return table


def test_the_sheet_is_the_first_visible_one_with_cells_unless_a_name_or_a_position_is_given(read):
    content = {"hidden": [["a"], [1]], "blank": [], "0": [["b"], [1]], "last": [["c"], [1]]}
    assert read(content).names == ["b"]
    assert [read(sheet=sheet).names for sheet in (0, "0", 2, "3", "last")] == [["a"], ["b"], ["b"], ["c"], ["c"]]
    for sheet, message in [(1, "it is empty"), (4, "no sheet 4; its sheets are 'hidden', "), ("z", "no sheet 'z'")]:
        with pytest.raises(FileError, match=message):
            read(sheet=sheet)


def test_the_choice_is_noted_only_among_several_sheets(read):
    assert read(TABLE).notes == []
    assert read({"hidden": TABLE, "blank": []}).notes[0].startswith("sheet 'hidden' of 'hidden'")


def test_a_chart_is_passed_over_and_errors_are_text(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        chart = book.add_chart({"type": "line"})
        chart.add_series({"values": "=data!$B$4:$B$5"})
        book.add_chartsheet().set_chart(chart)
        sheet = book.add_worksheet("data")
        sheet.write_row("B3", ["a", "b", "c"])
        sheet.write_row("B4", [1, "word", 3])
        sheet.write_row("B6", [2])
        sheet.write_formula("C6", "=1/0", None, "#DIV/0!")
        sheet.write_string("D6", "")
    assert sheet_loader._answer(str(tmp_path / "a.xlsx"), None)["rows"] == {
        2: ["a", "b", "c"],
        3: [1, "word", 3],
        5: [2, "#DIV/0!", None],
    }
    assert list(read().row_numbers) == [4, 6]


def test_the_limits_of_a_workbook_are_the_documented_ones(monkeypatch):
    assert (sheets._MOST_UNPACKED, sheet_loader._MOST_CELLS) == (10**9, 50_000_000)
    resource = pytest.importorskip("resource")
    limits = {}
    monkeypatch.setattr(resource, "setrlimit", limits.__setitem__)
    sheet_loader._limit_memory()
    assert limits == {resource.RLIMIT_CORE: (0, 0), resource.RLIMIT_AS: (3 * 10**9, 3 * 10**9)}


def test_a_sheet_may_fill_the_largest_rectangle(read, monkeypatch):
    monkeypatch.setattr(sheet_loader, "_MOST_CELLS", 12)
    assert read(TABLE).n_rows == 3
    monkeypatch.setattr(sheet_loader, "_MOST_CELLS", 11)
    with pytest.raises(FileError, match="too large"):
        read()


def test_a_workbook_may_unpack_to_a_gigabyte(read, monkeypatch):
    read(TABLE)
    members = [SimpleNamespace(file_size=size) for size in (10**9 - 1, 1)]
    monkeypatch.setattr(zipfile.ZipFile, "infolist", lambda _: members)
    assert read().n_rows == 3
    members[1].file_size = 2
    with pytest.raises(FileError, match="unpacks to more than 1 GB"):
        read()


def test_a_missing_or_damaged_workbook_is_refused(read, tmp_path):
    for _ in range(2):
        with pytest.raises(FileError, match="damaged, locked or not a workbook"):
            read()
        (tmp_path / "a.xlsx").write_bytes(b"\0" * 99)


@pytest.mark.parametrize(
    ("code", "errors", "message"),
    [
        (-1, b"", "too large"),
        (-9, b"", "too large"),
        (1, b"Traceback\nMemoryError\n", "too large"),
        (1, b"Traceback\nin line 3\nPanic \xff\n", r"damaged or not a workbook \(Panic .\)$"),
    ],
)
def test_the_death_of_the_loader_is_explained(code, errors, message, read, monkeypatch):
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(returncode=code, stderr=errors))
    with pytest.raises(FileError, match=message):
        read()


@pytest.mark.parametrize("n_above", [0, 1, 3, HEAD_ROWS, HEAD_ROWS + 56])
def test_rows_keep_their_numbers_however_far_down_the_table_starts(n_above, loaded):
    for above, options in [([], {}), (["a", "b", "c"], {"skip_rows": n_above})]:
        table = loaded([above] * n_above + [*TABLE[:2], [" ", None, ""], *TABLE[2:]], **options)
        assert (table.names, table.has_header) == (TABLE[0], True)
        assert list(table.row_numbers) == [n_above + 2, n_above + 4, n_above + 5]


def test_the_last_row_can_be_read_alone_but_not_skipped(loaded):
    assert loaded(TABLE, skip_rows=3, header=False).frame.rows() == [("east", 4, 40)]
    with pytest.raises(FileError, match="no rows of data"):
        loaded(TABLE, skip_rows=3, header=True)
    for n_rows in (4, 5):
        with pytest.raises(FileError, match=f"no rows below the {n_rows} that"):
            loaded(TABLE, skip_rows=n_rows)


@pytest.mark.parametrize("n_rows", [3, 4, TAIL_ROWS - 1, TAIL_ROWS + 50, 2 * TAIL_ROWS + 50])
def test_a_gap_of_any_length_sets_a_statistic_apart(n_rows, loaded):
    for gap in (0, 1, TAIL_ROWS + 1):
        table = loaded([["site", "x"], *[["a", 1]] * n_rows, *[[]] * gap, ["SD", 1], ["Note: a", None]])
        assert table.skipped == ({"totals": 1, "footnote": 1} if gap else {"footnote": 1})
        assert list(table.row_numbers) == list(range(2, n_rows + 2 + (not gap)))


def test_a_gap_among_the_last_rows_of_data_is_only_spacing(loaded):
    for n_below, skipped in [(1, {}), (TAIL_ROWS - 3, {}), (TAIL_ROWS - 2, {"totals": 1})]:
        assert loaded([*TABLE, [], *[TABLE[1]] * n_below, [], ["SD", 1, 1]]).skipped == skipped


def test_a_mean_is_checked_while_the_first_and_last_rows_are_the_whole_table(loaded):
    most = HEAD_ROWS + TAIL_ROWS - 1
    for n_rows in (most - 9, most, most + 1):
        column = [k * k % 97 for k in range(n_rows)]
        mean = round(sum(column) / n_rows, 5)
        table = loaded([TABLE[0], *(["a", each, each] for each in column), ["Mean", mean, mean]])
        assert table.n_rows == n_rows + (n_rows > most)


def test_a_column_is_left_out_only_with_neither_a_name_nor_a_cell(loaded):
    rows = [[1, None, 2, 3, None, 4, 1], [5, " ", 6, 7, None, 8, 5]]
    assert loaded([["a", None, "b", None, "c", None, "a"], *rows]).names == ["a", "b", "column 4", "c", "column 6"]
    assert loaded(rows).names == ["x1", "x3", "x4", "x6", "x7"]
    for row in ([1, 2], [2, 1]):
        with pytest.raises(FileError, match="two different columns are called 'a'"):
            loaded([["a", "a"], row])


def test_only_text_shows_a_sheets_decimal_mark(loaded):
    assert loaded([["a", "b", "c"], [1.5, 2.5, "1,5"]]).decimal == ","
