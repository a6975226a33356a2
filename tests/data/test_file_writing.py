"""What is written as text, Parquet or a sheet reads back as it was."""

import codecs
import io
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from logitkit.data.files import writing
from logitkit.errors import FileError


def objects(*cells):
    return pl.DataFrame([pl.Series("1", cells, pl.Object)])


@pytest.fixture
def sheet(tmp_path):
    def rows(*frames, **options):
        writing.write_sheet(iter(frames), tmp_path / "a.xlsx", **options)
        with CalamineWorkbook.from_path(tmp_path / "a.xlsx") as book:
            return book.get_sheet_by_index(0).to_python(skip_empty_area=False)

    return rows


def test_a_sheet_keeps_each_cell_or_else_has_its_text(sheet):
    kept = [
        *(True, False, 0.1 + 0.2, 1e-300, -7.0, "12", "=1+1", "<r>a</r>", "<r>a", "a</r>", "<r><t>b</t></r>"),
        *(date(1900, 3, 1), date(1901, 1, 1), datetime(2020, 1, 2, 3, 4, 5), time(6, 7, 8), timedelta(hours=30)),
    ]
    changed = [
        *[(None, ""), (float("nan"), ""), (float("-inf"), "-inf"), (date(1899, 12, 31), "1899-12-31")],
        *[(10**15 - 1, 1e15 - 1), (-(10**15), "-1" + "0" * 15), (10**16, "1" + "0" * 16), (Decimal("1.5"), 1.5)],
        *[(Decimal("1.23456789012345"), 1.23456789012345), (Decimal("1.234567890123456"), "1.234567890123456")],
        (datetime(2020, 1, 2, 3, tzinfo=UTC), datetime(2020, 1, 2, 3)),
    ]
    given, shown = zip(*changed, strict=True)
    rows = sheet(objects(*kept), objects(*given))
    assert [repr(cell) for (cell,) in rows] == list(map(repr, ["1", *kept, *shown]))


def test_text_from_a_text_file_is_a_number_only_if_it_would_be_shown_as_typed(sheet):
    numbers, texts = ["0", "-12", "1.5", "1234567890.12345"], ["007", "1.50", "12345678901", "1e5", "a"]
    rows = sheet(objects(*numbers, *texts, 3), is_untyped=True)
    assert [cell for (cell,) in rows] == ["1", *map(float, numbers), *texts, 3]


def test_the_limits_of_a_sheet_are_those_of_excel():
    assert (writing._MOST_ROWS + 1, writing._MOST_COLUMNS) == (2**20, 2**14)


@pytest.mark.parametrize("heights", [[5], [2, 3], [4, 1, 0], [0, 5], [2, 1, 2]])
def test_a_sheet_is_filled_to_its_last_row_and_no_further(heights, sheet, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_ROWS", 5)
    assert len(sheet(*(objects(*range(n)) for n in heights))) == 6
    with pytest.raises(FileError, match="A sheet holds 5 rows of 16,384 columns"):
        sheet(*(objects(*range(n)) for n in [*heights[:-1], heights[-1] + 1]))


def test_a_sheet_is_filled_to_its_last_column_and_no_further(sheet, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_COLUMNS", 2)
    assert sheet(pl.DataFrame({"a": [1], "b": [2]})) == [["a", "b"], [1, 2]]
    with pytest.raises(FileError, match="rows of 2 columns"):
        sheet(pl.DataFrame({"a": [1], "b": [2], "c": [3]}))


def test_a_cell_too_long_for_a_sheet_is_named_by_its_row(sheet):
    assert sheet(objects("a" * 32_767))[1] == ["a" * 32_767]
    with pytest.raises(FileError, match="Row 4 has a cell of more than 32,767 characters"):
        sheet(objects("a", "b", "a" * 32_768))


def test_a_sheet_is_written_a_row_at_a_time(sheet, tmp_path):
    sheet(objects("a"))
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        assert "xl/sharedStrings.xml" not in archive.namelist()  # It would hold all of the text in memory.


def test_parquet_takes_a_type_that_holds_every_part(tmp_path):
    folder = tmp_path / "k=[1]"
    folder.mkdir()
    for frames, cells in [
        ([pl.DataFrame({"1": [1]}), pl.DataFrame({"1": [2.5]})], [1.0, 2.5]),
        ([objects(1.0, None, "a")], ["1", None, "a"]),
    ]:
        writing.write_parquet(iter(frames), folder / "a.parquet")
        assert pl.read_parquet((folder / "a.parquet").read_bytes()).to_dict(as_series=False) == {"1": cells}
    with pytest.raises(FileError, match=r"cannot be written as one Parquet file \(\w.+\)\. Write CSV"):
        writing.write_parquet(iter([pl.DataFrame({"a": [1]}), pl.DataFrame({"b": [1]})]), folder / "a.parquet")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_text_has_one_header_and_no_control_characters_on_a_terminal(is_terminal):
    class Stream(io.BytesIO):
        def isatty(self):
            return is_terminal

    frame = pl.DataFrame({"a": ["\x1b"], "b": [1.5]})
    writing.write_text(iter([frame] * 3), stream := Stream(), ";", True)
    assert stream.getvalue() == b"a;b\n" + (rb"\x1b" if is_terminal else b"\x1b").join([b"", *[b";1,5\n"] * 3])


def test_only_a_file_that_is_not_all_ascii_gets_the_mark_of_utf_8(tmp_path):
    for text, mark in [("a,b\n1,2\n", b""), ("a,b\n" * 300_000 + "é,3\n", codecs.BOM_UTF8)]:
        (path := tmp_path / "a.csv").write_bytes(text.encode())
        writing.mark_for_excel(path)
        assert path.read_bytes() == mark + text.encode()
    writing.mark_for_excel(tmp_path)


def test_numbers_and_times_are_written_as_a_person_types_them():
    moment = datetime(2020, 1, 2, 3, 4, 5)
    cells = [3.0, 2.5, 7, "1.0", moment, moment.replace(tzinfo=UTC), moment.time(), moment.date()]
    assert writing.as_typed(pl.DataFrame([cells], orient="row")).row(0) == (
        *("3", "2.5", 7, "1.0", "2020-01-02 03:04:05", "2020-01-02 03:04:05+00:00", "03:04:05", moment.date()),
    )


def test_every_kind_of_text_is_kept_from_running_as_a_formula():
    columns = [
        pl.Series("=a", ["=b+1", None]),
        pl.Series("b", ["=b+1", "-1"], pl.Categorical),
        pl.Series("c", ["=b+1", 2.0], pl.Object),
        pl.Series("d", [[1], None]),
        pl.Series("e", [timedelta(hours=1), None]),
        pl.Series("f", [-1, None]),
    ]
    frame = writing.without_formulas(pl.DataFrame(columns))
    assert frame.columns == ["'=a", *"bcdef"]
    assert frame.rows() == [("'=b+1", "'=b+1", "'=b+1", "[1]", "1:00:00", -1), (None, "-1", "2", None, None, None)]
