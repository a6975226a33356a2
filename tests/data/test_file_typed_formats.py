"""Formats that state their types: Parquet, Arrow, SPSS, Stata, JSON Lines, ARFF and LIBSVM."""

import io
from types import SimpleNamespace

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest

from logitkit.data.files.formats import json_lines, labelled, parquet
from logitkit.data.files.opening import find_files
from logitkit.data.files.reading import Reading
from logitkit.data.inputs import read_as_trained, tables_in
from logitkit.data.meanings.meaning import Meaning
from logitkit.data.tables.columns import Labels, Numbers
from logitkit.errors import DataError, FileError


@pytest.fixture
def read(tmp_path):
    def table(name, content=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode())
        (file,) = find_files(tmp_path / name)
        return file.whole(Reading(**options))

    return table


def write_stream(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write(table)


def write_old_feather(table, path):
    pa.feather.write_feather(table, path, version=1)


@pytest.mark.filterwarnings("ignore:Feather V1", "ignore:pyarrow.feather")
@pytest.mark.parametrize("write", [pa.parquet.write_table, pa.feather.write_feather, write_stream, write_old_feather])
def test_batches_have_every_row_once_and_know_their_places(write, tmp_path):
    for n_rows, size, heights in [(0, 1, [0]), (1, 1, [1]), (2100, 1, [1000, 1000, 100]), (2100, 6000, [1500, 600])]:
        write(pa.table({"a": np.arange(n_rows), "b": np.arange(n_rows)}), tmp_path / "data")
        tables = list(tables_in(tmp_path / "data", size=size))
        assert [table.n_rows for table in tables] == heights
        for k, table in enumerate(tables):
            assert table.first_row == sum(heights[:k])
            np.testing.assert_array_equal(table.read("a").values, np.arange(table.n_rows) + table.first_row)


def test_a_batch_has_fewer_rows_the_more_columns_there_are():
    assert parquet.rows_in_batch(6 * 10**6, 0) == parquet.rows_in_batch(6 * 10**6, 1)
    assert parquet.rows_in_batch(6 * 10**6, 1) == 3 * parquet.rows_in_batch(6 * 10**6, 3)


def test_short_batches_of_parquet_are_joined_until_they_are_over_half_full():
    batch = pa.record_batch({"a": [1, 2]})
    file = SimpleNamespace(
        metadata=SimpleNamespace(num_rows=14), schema_arrow=batch.schema, iter_batches=lambda _: [batch] * 7
    )
    assert [len(part) for part in parquet._parts(file, 8)] == [6, 6, 2]
    assert [len(part) for part in parquet._parts(file, 7)] == [4, 4, 4, 2]


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.sav", "a.dta"])
def test_a_damaged_file_gives_one_line_of_its_librarys_reason(name, read):
    with pytest.raises(FileError, match=r"it is damaged.* \(\w.*[^.]\)\.$"):
        read(name, "\0" * 99)


@pytest.mark.parametrize(
    ("low", "high", "codes"),
    [
        *[(7, 9, [7, 8, 9]), (-2.5, 1.5, [-2.5, -2, -1, 0, 1, 1.5]), (900, 1000, list(range(900, 1001)))],
        *[(900, 1001, []), (-60, 60, []), (float("-inf"), 0, [])],
    ],
)
def test_a_missing_range_of_spss_is_kept_unless_it_is_wider_than_100(low, high, codes, read, tmp_path):
    ranges = {"a": [{"lo": low, "hi": high}], "b": ["no"]}
    pyreadstat.write_sav(
        pl.DataFrame({"a": [float(high), 5e3], "b": ["no", "ok"]}), tmp_path / "a.sav", missing_ranges=ranges
    )
    table = read("a.sav")
    assert table.missing == {"a": codes, "b": []}
    assert table.frame["a"].to_list() == [None, 5e3]


def column(cells, labels):
    table = labelled.labelled_table(
        pl.DataFrame({"a": cells}), SimpleNamespace(column_names_to_labels={}), {"a": labels}
    )
    return table.read("a"), table.frame["a"].to_list()


def test_labels_are_levels_if_every_value_has_one():
    stored, shown = column([2.0, None, np.nan, 1.0], {3: "high", 2: "high", "a": "refused", np.nan: "none", 1: " "})
    assert (stored.levels, list(stored.codes)) == (["1", "high (2)", "high (3)"], [1, -1, -1, 0])
    assert (stored.numbers, stored.declared, stored.has_own_order) == ([1, 2, 3], True, True)
    assert shown == ["high (2)", None, None, "1"]
    stored, shown = column(["m", "", "f"], {"m": "male", "f": "female", 1: "other"})
    assert (stored.levels, stored.numbers, shown) == (["female", "male"], (), ["male", None, "female"])


def test_a_column_stays_as_it_is_if_a_value_has_no_label():
    for cells, labels in [([1, 2], {1: "a"}), ([1], {"a": "b"}), (pl.Series([None], dtype=pl.Float64), {1: "a"})]:
        stored, shown = column(cells, labels)
        assert (type(stored), stored.kind, shown) == (Numbers, None, list(cells))
    assert column([True], {1: "a"})[1] == [True]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (UnicodeError("a"), "set the option encoding"),
        (pyreadstat.ReadstatError("Unable to convert string to the requested encoding"), "set the option encoding"),
        (pyreadstat.ReadstatError("File has an unsupported character set"), "set the option encoding"),
        *[(kind("a"), r"not a file of SAS \(a\)") for kind in (pyreadstat.PyreadstatError, ValueError, OverflowError)],
    ],
)
def test_text_that_cannot_be_decoded_is_told_from_damage(error, message):
    def fail(path, output_format, encoding):
        raise error

    with pytest.raises(FileError, match=message):
        labelled.load(fail, "a", Reading(encoding="gbk"), "SAS")


def test_json_lines_are_numbered_with_their_blank_lines(read):
    assert list(read("a.jsonl", '{"a": 1}\n\n{"b": 2}\n').row_numbers) == [1, 3]
    for content, message in [("{}\n", "it is empty"), ("\n[1]", "line 2 is not"), ("[" * 10**5, "line 1 is not")]:
        with pytest.raises(FileError, match=message):
            read("a.jsonl", content)


def test_json_lines_may_have_the_most_columns(monkeypatch):
    monkeypatch.setattr(json_lines, "MOST_COLUMNS", 2)
    assert next(json_lines.batches(io.BytesIO(b'{"a": 1}\n{"b": 2}'), Reading(), 1)).names == ["a", "b"]
    with pytest.raises(FileError, match="it has 3 columns, and the limit is 2"):
        next(json_lines.batches(io.BytesIO(b'{"a": 1, "b": 2, "c": 3}'), Reading(), 1))


ARFF = "@relation a\n@attribute n integer\n@attribute d date 'yyyy'\n@attribute k {2,1}\n@attribute w {b,01}\n@data\n"


def test_arff_keeps_fractions_dates_and_missing_values(read):
    table = read("a.arff", ARFF + "1.5,2020,1,01\n?,?,?,?\n")
    assert table.frame.rows() == [(1.5, "2020", 1, "01"), (None,) * 4]
    np.testing.assert_array_equal(table.read("n").values, [1.5, np.nan])
    assert table.read("d").cells.to_list() == ["2020", None]
    assert (table.read("k").levels, list(table.read("k").codes)) == ([2, 1], [1, -1])


@pytest.mark.parametrize("row", ["1,2020,3,b", "1,2020,1,5%", "1,2020,1,%s%s"])
def test_a_bad_row_of_arff_is_named_by_its_line(row, read):
    with pytest.raises(FileError, match=r"not valid ARFF: .*line 7"):
        read("a.arff", ARFF + row)


def test_a_libsvm_file_has_a_label_and_every_feature(read):
    table = read("a.svm", "1 0:5 7:2\n0\n-1 3:4 7:3\n")
    assert (table.names, list(table.row_numbers), table.has_header) == (["f0", "f3", "f7", "y"], [1, 2, 3], False)
    columns = {"x1": [1, 0, -1], "Y": [1, 0, -1], "f0": [5, 0, 0], "f3": [0, 0, 4], "f7": [2, 0, 3], "f9": [0, 0, 0]}
    assert all(map(table.has, columns))
    assert {name: list(table.read(table.resolve(name)).values) for name in columns} == columns
    for name in ("a", "f01", "x2"):
        assert not table.has(name)
        with pytest.raises(DataError, match=f"no column '{name}'. In a LIBSVM file the label is 'y'"):
            table.resolve(name)
    with pytest.raises(DataError, match="no column 3"):
        table.resolve(3)


@pytest.mark.parametrize("row", ["1 2:a", "1 99999999999999999999:1"])
def test_a_bad_row_of_libsvm_is_refused(row, read):
    with pytest.raises(FileError, match="not valid LIBSVM text"):
        read("a.svm", row)


def test_a_column_without_a_meaning_is_read_by_its_role(read):
    roles = {"a": "number", "b": "label", "c": "identifier"}
    table = read_as_trained([read("a.csv", "a,b,c\n1.10,1.10,1.10\n2,2,2\n")], roles, {}, {})
    assert list(table.read("a").values) == [1.1, 2]
    assert [(type(table.read(name)), table.read(name).levels) for name in "bc"] == [(Labels, ["1.10", "2"])] * 2


@pytest.mark.parametrize(
    ("separator", "trained", "given", "value"),
    [
        (",", None, None, 1.5),
        ("|", None, None, 1.5),
        (",", ",", None, 1500),
        (";", ".", None, 1.5),
        (",", ".", ",", 1500),
    ],
)
def test_a_doubtful_number_is_read_as_told_or_as_trained_or_as_is_usual(separator, trained, given, value, read):
    table = read("a.csv", "a,b\n1.500,1\n2,1\n".replace(",", separator))
    own = read_as_trained([table], {"a": "number"}, {"a": Meaning(decimal=trained)}, {}, given)
    assert list(own.read("a").values) == [value, 2]


def test_a_doubtful_number_between_semicolons_needs_a_mark(read):
    with pytest.raises(DataError, match="decimal"):
        read_as_trained([read("a.csv", "a;b\n1.500;1\n2;1\n")], {"a": "number"}, {"a": Meaning()}, {})


def test_libsvm_files_cannot_be_joined(read, tmp_path):
    read("a.svm", "1 1:1\n")
    read("b.svm", "0 2:1\n")
    with pytest.raises(FileError, match="a LIBSVM file cannot be one of several"):
        list(tables_in(tmp_path / "*.svm"))


@pytest.mark.parametrize("catalog", ["a.sas7bcat", "formats.sas7bcat"])
def test_a_catalog_beside_a_file_of_sas_gives_its_labels(catalog, read, tmp_path, monkeypatch):
    frame = pl.DataFrame({"sex": [1.0, 2.0], "age": [1.0, 2.0]})
    pyreadstat.write_xport(frame, tmp_path / "a.xpt")
    about = SimpleNamespace(variable_to_label={"sex": "SEX", "age": "BEST"}, column_names_to_labels={})
    formats = SimpleNamespace(value_labels={"SEX": {1.0: "male", 2.0: "female"}})
    assert read("a.xpt").frame.rows() == [(1, 1), (2, 2)]
    # No library writes a catalog.
    monkeypatch.setattr(pyreadstat, "read_xport", lambda *_, **__: (frame, about))
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, formats))
    (tmp_path / catalog).touch()
    assert read("a.xpt").frame.rows() == [("male", 1), ("female", 2)]


def test_only_the_very_bytes_begin_a_file(tmp_path):
    (tmp_path / "a").write_bytes(b"bb")
    assert [labelled.begins_with(tmp_path / "a", start) for start in (b"a", b"b", b"bb", b"c")] == [0, 1, 1, 0]
