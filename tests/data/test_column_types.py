"""What each type of a frame's column becomes, and what can be done with numbers and labels."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from logitkit.data.tables import columns
from logitkit.data.tables.arrow import lost_orders
from logitkit.data.tables.columns import Entries, Labels, Numbers, SparseNumbers, concatenated, merged_levels
from logitkit.data.tables.frames import from_arrow, from_frame, from_series, make_frame
from logitkit.data.tables.stored import Dates, Text, Unusable, Words
from logitkit.data.tables.table import Table
from logitkit.errors import DataError


def cells_in(column):
    """As text, so that 1, 1.0, True and '1' all differ."""
    match column:
        case Unusable():
            return column.what
        case Dates():
            return f"days {column.days.tolist()}"
        case Text():
            return f"{column.source} {column.cells.to_list()}"
        case Words():
            return f"{column.source} {cells_in(Labels(column.codes, column.cells))}"
    labels = column.as_labels()
    return str([[*labels.levels, None][code] for code in labels.codes])


def objects(*values):
    return pd.Series(values, dtype=object)


def test_a_column_is_what_its_type_says():
    day, edge = date(1970, 1, 3), 2**53
    for series, expected in [
        (pd.Series([1.0, 2.0**60]), [1.0, 2.0**60]),
        (pd.Series([True, None], dtype="boolean"), [True, None]),
        (pd.Series([2, None], dtype="Int64"), [2, None]),
        *((series([1 - edge, edge - 1]), [1 - edge, edge - 1]) for series in (pd.Series, pl.Series)),
        *(
            (series([1, n]), f"file ['1', '{n}']")
            for series in (pd.Series, pl.Series)
            for n in (edge, -edge, -4 * edge)
        ),
        (pd.Series([day, None], dtype="datetime64[ns]"), "days [2.0, nan]"),
        (objects(day, None), "days [2.0, nan]"),
        (objects(np.True_, False), [True, False]),
        (pl.Series([1, 4 * edge]), f"file ['1', '{4 * edge}']"),
        (objects(True, None, False), [True, None, False]),
        (objects(True, 2), [1, 2]),
        (objects(0.5, edge), [0.5, float(edge)]),
        (objects(None), [None]),
        (objects("a", None), "frame ['a', None]"),
        (objects("a", 1, None), "file ['a', '1', None]"),
        (objects(day, 1), "file ['1970-01-03', '1']"),
        (objects([1], [2]), "lists or other objects"),
        (objects(frozenset("a"), 1), "values of type frozenset"),
        (pd.Series([day, None], dtype="category"), ["1970-01-03", None]),
        (pl.Series([1.0, None]), [1.0, None]),
        (pl.Series([True, False]), [True, False]),
        (pl.Series([Decimal(2)]), [2]),
        (pl.Series([Decimal("2.0")]), [2.0]),
        (pl.Series([day, None]), "days [2.0, nan]"),
        (pl.Series(["b", None, "a"], dtype=pl.Enum(["b", "a"])), ["b", None, "a"]),
        (pl.Series(["z", "c", None, "a", "b"], dtype=pl.Categorical)[1:], ["c", None, "a", "b"]),
        (pl.Series([None], dtype=pl.Categorical), [None]),
        (pl.Series([[1]]), "values of type List(Int64)"),
        (pa.DictionaryArray.from_arrays([0, None, 1, 2, 3], ["b", None, "a", "b"]), ["b", None, None, "a", "b"]),
        (pa.DictionaryArray.from_arrays([1, 0], [np.nan, 0.5]), [0.5, None]),
        (pa.DictionaryArray.from_arrays([0], [day]), ["1970-01-03"]),
        (pa.DictionaryArray.from_arrays([0], [{"left": 1, "right": 2}]), ["(1, 2]"]),
        *(
            (pa.DictionaryArray.from_arrays([0], [dict.fromkeys(keys, 1)]), [str(dict.fromkeys(keys, 1))])
            for keys in (["left"], ["left", "right", "z"])
        ),
    ]:
        build = {pd.Series: pd.DataFrame, pl.Series: pl.DataFrame}.get(type(series), pa.table)
        assert cells_in(from_frame(build({"x": series})).read("x")) == str(expected)
    assert [cells_in(from_series(pl.Series([1.0]), source)) for source in ("file", "sheet")] == ["[1]", "[1]"]


@pytest.mark.parametrize("error", [pl.exceptions.ComputeError, pl.exceptions.PanicException])
def test_an_arrow_column_that_polars_cannot_take_is_named_by_its_type(error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr("logitkit.data.tables.frames.from_series", fail)
    assert "values of type binary" in cells_in(from_frame(pa.table({"x": [b"a"]})).read("x"))


def test_numbers_are_read_in_place_only_where_pandas_copies_before_a_write():
    frame = pd.DataFrame({"x": [1.5, 2.5]})
    column = from_frame(frame).read("x")
    assert np.shares_memory(column.values, frame["x"].to_numpy()) == (int(pd.__version__.split(".")[0]) >= 3)
    frame.iloc[0, 0] = 9
    assert column.values.tolist() == [1.5, 2.5]


def test_other_shapes_of_data():
    matrix = from_frame(np.arange(6).reshape(2, 3))
    assert (matrix.names, cells_in(matrix.read("x3"))) == (["x1", "x2", "x3"], "[2.0, 5.0]")
    for data in ({"x": 2.5}, [{"x": 2.5}], pl.LazyFrame({"x": [2.5]}), pa.record_batch({"x": [2.5]})):
        assert cells_in(from_frame(data).read("x")) == "[2.5]"
    assert cells_in(from_frame({"x": [1, 2.5]}).read("x")) == "[1.0, 2.5]"
    for data in (5, {"a": [1, 2], "b": [1, 2, 3]}):
        with pytest.raises(DataError, match="must be a frame"):
            from_frame(data)
    for kind, expected in [("pandas", pd.DataFrame), ("arrow", pa.Table), ("polars", pl.DataFrame)]:
        frame = make_frame(kind, {"x": [1, 2.5]})
        assert (type(frame), from_frame(frame).kind) == (expected, kind)


def test_arrow_keeps_what_pandas_noted():
    frame = pd.DataFrame({"x": pd.Categorical([3, 1, 3], [3, 1], ordered=True)}, pd.RangeIndex(5, 11, 2, name="i"))
    whole = pa.Table.from_pandas(frame)
    part = from_arrow(whole.slice(1, 1), first_row=1, n_rows_in_all=3)
    assert (part.index, cells_in(part.read("i")), part.row(0)) == (["i"], "[7]", "row 1")
    assert cells_in(from_arrow(whole).read("i")) == "[5, 7, 9]"
    assert from_arrow(whole.slice(1)).names == from_arrow(pa.concat_tables([whole, whole])).names == ["x"]
    assert from_arrow(pa.Table.from_pandas(frame.set_axis(["a", "b", "c"]))).names == ["x"]
    plain = whole.set_column(0, "x", pa.array([3, 1, 3]))
    assert (lost_orders(whole.schema), lost_orders(plain.schema)) == ([], ["x"])
    assert from_arrow(whole).read("x")[1:5] == ([3, 1], True, True, True)
    assert from_arrow(plain).read("x")[1:5] == ([1, 3], True, True, False)
    for ordered in (False, True):
        bare = pa.table({"x": pa.DictionaryArray.from_arrays([0], ["a"], ordered=ordered)}, metadata={"pandas": "{"})
        assert from_arrow(bare).read("x").ordered == ordered


def test_only_a_chosen_order_of_categories_is_kept():
    for given, expected, is_chosen in [
        ("9 10 a", "9 10 a", False),
        ("10 9 a", "9 10 a", False),
        ("a 9 10", "a 9 10", True),
        ("10 a 9", "10 a 9", True),
    ]:
        labels = Labels.of_categories(np.arange(3), given.split())
        assert labels[1:5] == (expected.split(), True, False, is_chosen)
        assert cells_in(labels) == str(given.split())


def test_levels_of_parts_are_merged():
    def labels(levels, chosen=False):
        return Labels(np.arange(-1, len(levels)), list(levels), has_own_order=chosen)

    for left, right, expected, is_chosen in [
        (labels("bd"), labels("ca"), "abcd", False),
        (labels("ab"), labels("ac"), "abc", False),
        (labels("db", True), labels("ca"), "dbca", True),
        (labels("bd"), labels("ca", True), "bdca", True),
        (labels(""), labels("ca", True), "ca", True),
        (labels("ca"), labels(""), "ca", False),
    ]:
        merged = merged_levels(left, right)
        assert (merged.levels, merged.has_own_order) == (list(expected), is_chosen)
        assert cells_in(concatenated([left, right])) == str([None, *left.levels, None, *right.levels])
    whole = concatenated([Numbers(np.ones(1), int, True), Numbers(np.array([np.nan]))])
    assert (cells_in(whole), whole.missing().tolist()) == ("[1, None]", [False, True])


@pytest.mark.parametrize("n_levels", [3, 127, 128, 129, 300])
def test_codes_survive_being_made_small(n_levels):
    labels = Labels(np.arange(-1, n_levels), list(range(n_levels)))
    assert labels.examined().codes.tolist() == labels.codes.tolist()
    assert labels.renamed(labels.levels[::-1]).codes.tolist() == [-1, *range(n_levels)[::-1]]
    assert labels.take(slice(3)).counts().tolist() == [1, 1] + [0] * (n_levels - 2)
    assert labels.renamed([None, *labels.levels[1:]]).codes.tolist() == [-1, -1, *range(n_levels - 1)]
    assert labels.missing().sum() == 1
    assert labels.missing().argmax() == 0
    assert labels.take(slice(1, 3)).missing() is labels.take(slice(0)).missing() is None


@pytest.mark.parametrize("is_long", [False, True])
def test_short_and_long_columns_behave_alike(is_long, monkeypatch):
    monkeypatch.setattr(columns, "_WORTH_COMPILING", 1 if is_long else 100)
    labels = Labels(np.array([2, -1, 0, 2, 2, 0, 2, -1, 2], np.int8), list("abcd"))
    assert (labels.counts().tolist(), labels.present()) == ([2, 0, 5, 0], ["a", "c"])
    assert labels.mapped(np.arange(5.0)).tolist() == [2, 4, 0, 2, 2, 0, 2, 4, 2]
    for value, expected in [(2.0, True), (-1e100, True), (1.1e100, False), (np.inf, False), (np.nan, False)]:
        column = Numbers(np.array([0, value]))
        assert column.examined().finite == column.owned().finite == expected
    for edited in ([2.0, 1.0, 3.0], [-1.0, 2.0, 3.0], [-1.0, -2.0, 3.0], [1.0, 2.0, np.nextafter(3, 4)]):
        values = np.array([1.0, 2.0, 3.0])
        column = Numbers(values).examined()
        assert not column.is_edited()
        values[:] = edited
        assert column.is_edited() == is_long
        assert column.values.tolist() == (edited if is_long else [1, 2, 3])


def test_numbers_as_labels_and_as_entries():
    for values in ([0, 1, 1], [0, 0], [1, 2, 0], [-1, 0, 1], [1, None, 0], [0.5, 1.0], [2, 2], []):
        dense = np.array(values, float)
        sparse = SparseNumbers.of(Entries.of(dense))
        assert cells_in(Numbers(dense, None)) == cells_in(sparse) == str(values)
        assert len(sparse.entries.data) == len(values) - values.count(0)
        assert columns.is_flag(dense) == (set(values) <= {0, 1})


def test_floating_point_levels_must_be_exact():
    columns.require_exact("x", Labels(np.ones(0), [-np.inf, 2.0**53 - 1]))
    columns.require_exact("x", Labels(np.ones(0), [2**60], declared=True))
    for levels, shown in [([1.0, 2.0, 2.0**53], 2**53), ([-(2.0**54), 1.0, 2.0**55], -(2**54))]:
        with pytest.raises(DataError, match=f"such as {shown},"):
            columns.require_exact("x", Labels(np.ones(0), levels))


def test_a_name_finds_its_column_or_says_which_there_are():
    table = Table(["Body Mass", "age", "AGE", "d", "d", "dose1", "dose2", "dose3", "dose4"], 3, None)
    assert [table.resolve(name) for name in ("body_mass", "AGE")] == ["Body Mass", "AGE"]
    assert [table.has(name) for name in ("BODY  MASS", "age", "z")] == [True, True, False]
    wide = Table(
        [f"v{k}" for k in range(31)], 0, None, origin="a.csv", notes=["sheet 'A'", "b"], guessed_encoding="gbk"
    )
    for own, name, message in [
        (table, 3, "by its name; got int"),
        (table, "d", "Two columns are called 'd'"),
        (table, "Age", r"no column 'Age'. Did you mean 'age' or 'AGE'\?$"),
        (table, "dose", r"mean 'dose.' or 'dose.' or 'dose.'\?"),
        (wide, "z", "'z' in a.csv. The columns are v0, .* v28 and 2 more. This is sheet 'A'; [^;]* read as gbk"),
    ]:
        with pytest.raises(DataError, match=message):
            own.resolve(name)


def test_a_table_numbers_its_rows_and_knows_its_usual_mark():
    part = Table(["x"], 3, None, first_row=6)
    assert (part.numbers().tolist(), part.row(2), part.heading().n_rows) == ([6, 7, 8], "row 8", 0)
    assert Table(["x"], 3, None).row(2) == "row 2"
    assert [Table([], 0, None, separator=mark).usual_mark for mark in ",;|"] == [".", None, "."]
