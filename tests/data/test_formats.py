import gzip
import io
import json
import pickle
import sqlite3
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from contextlib import closing
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import logitkit
from logitkit.data.files.formats import sheets
from logitkit.data.files.opening import find_files
from logitkit.data.files.reading import Reading
from logitkit.data.opening import open_dataset
from logitkit.data.specification import Specification
from logitkit.data.tables.columns import Labels, Numbers
from logitkit.data.tables.stored import Dates, Text, Unusable
from logitkit.errors import FileError, SettingError

rng = np.random.default_rng(0)
DATA = pd.DataFrame({"x": rng.normal(size=300).round(4), "ward": rng.choice(["east", "north", "west"], 300)})
DATA["y"] = (DATA.x + rng.logistic(size=300) > 0) * 1
RIGHT = logitkit.fit("y ~ .", DATA)
ARFF = "% Made up\n@RELATION a toy\n@attribute x real\n@attribute ward{east,north,west}\n@attribute y {0,1}\n@data\n"


def table_of(path, **options):
    (file,) = find_files(path)
    return file.whole(Reading(**options))


def assert_same(model, right=RIGHT):
    assert model.terms == right.terms
    assert model.classes == right.classes
    np.testing.assert_allclose(model.coef, right.coef, 1e-6)


def write_rows(path, rows, far=None):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for k, row in enumerate(rows):
            sheet.write_row(k, 0, row)
        if far:
            sheet.write(*far, "stray")
    return path


def write_ods(path, rows, more=""):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<a><table:table table:name="One">{body}{more}</table:table></a>')
    return path


def write_arrow_stream(path):
    table = pa.table(DATA)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


ROWS = [list(DATA), *DATA.values.tolist()]
WRITERS = {
    "xlsx": lambda path: write_rows(path, ROWS),
    "ods": lambda path: write_ods(path, ROWS),
    "parquet": DATA.to_parquet,
    "feather": DATA.to_feather,
    "arrows": write_arrow_stream,
    "sav": lambda path: pyreadstat.write_sav(DATA, path),
    "zsav": lambda path: pyreadstat.write_sav(DATA, path, compress=True),
    "dta": lambda path: DATA.to_stata(path, write_index=False),
    "xpt": lambda path: pyreadstat.write_xport(DATA, path),
    "jsonl": lambda path: DATA.to_json(path, orient="records", lines=True),
    "arff": lambda path: path.write_text(ARFF + DATA.to_csv(index=False, header=False)),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_each_format_gives_one_model_under_any_name(suffix, tmp_path, monkeypatch):
    WRITERS[suffix](path := tmp_path / f"a.{suffix}")
    content = path.read_bytes()
    (tmp_path / "wrong.csv").write_bytes(content)
    (tmp_path / f"a.{suffix}.gz").write_bytes(gzip.compress(content))
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(content))))
    for source in *tmp_path.iterdir(), "-":
        assert_same(logitkit.fit("y ~ .", source))
    assert pickle.loads(pickle.dumps(find_files(path)[0])).whole(Reading()).n_rows == 300


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_damaged_file_or_a_useless_option_is_named(suffix, tmp_path):
    WRITERS[suffix](path := tmp_path / f"a.{suffix}")
    with pytest.raises(SettingError, match="separator does not apply to"):
        table_of(path, separator=";")
    path.write_bytes(path.read_bytes()[:90])
    with pytest.raises(FileError, match=rf"^Cannot read '.*a\.{suffix}': .*[^.]\.$"):
        table_of(path)


def test_a_portable_file_and_text_called_xls_are_read(tmp_path):
    pyreadstat.write_por(DATA, tmp_path / "a.por")
    np.testing.assert_allclose(logitkit.fit("y ~ .", tmp_path / "a.por").coef, RIGHT.coef, 1e-6)
    DATA.to_csv(tmp_path / "a.xls", sep="\t", index=False)
    assert_same(logitkit.fit("y ~ .", tmp_path / "a.xls"))


def test_the_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"x,y\n1,2\n")))
    (file,) = find_files("-")
    assert file.whole(Reading()).n_rows == file.whole(Reading()).n_rows == 1
    kept = file.kept
    del file
    assert not kept.exists()


@pytest.mark.parametrize("name", ["PAR1", "FEA1", "BMI", "ORCID", "ID3", "RIFF", "X", "[kg]", "BZh", "<20"])
def test_a_header_is_not_taken_for_a_signature(name, tmp_path):
    (tmp_path / "a.csv").write_text(f"{name},y\n1,2\n3,4\n")
    assert table_of(tmp_path / "a.csv").names == [name, "y"]


def write_database(path):
    with closing(sqlite3.connect(path)) as connection:
        DATA.to_sql("a", connection)


def write_zip(path, member):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr(member, "")


def write_tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


FOREIGN = {
    "PDF": lambda path: path.write_bytes(b"%PDF-1.7\n1 0 obj\n"),
    "SQLite": write_database,
    "Word": lambda path: write_zip(path, "word/document.xml"),
    "pickle": DATA.to_pickle,
    "RDS": lambda path: path.write_bytes(gzip.compress(b"X\n\0\0\0\3")),
    "JSON document": lambda path: DATA.to_json(path, orient="records"),
    "HTML": DATA.to_html,
    "tar archive": write_tar,
}


@pytest.mark.parametrize("what", FOREIGN)
def test_other_files_are_refused_by_what_they_are(what, tmp_path):
    FOREIGN[what](tmp_path / "a.csv")
    with pytest.raises(FileError, match=f"it is .*{what}"):
        table_of(tmp_path / "a.csv")


def test_a_sheet_is_believed(tmp_path):
    rows = [
        ["Study of 2020"],
        [],
        ["number", "flag", "day", "code", "mixed", "gaps"],
        [1, True, date(1970, 1, 3), "001", 12, "NA"],
        [],
        [2.5, False, None, "2", "12a", 4],
    ]
    table = table_of(write_rows(tmp_path / "a.xlsx", rows))
    number, flag, day, code, mixed, gaps = map(table.read, table.names)
    assert table.row_numbers.tolist() == [4, 6]
    assert (number.values.tolist(), number.kind, flag.kind) == ([1, 2.5], None, bool)
    np.testing.assert_array_equal(day.days, [2, np.nan])
    np.testing.assert_array_equal(gaps.values, [np.nan, 4])
    assert (code.cells.to_list(), code.source) == (["001", "2"], "sheet")
    assert (mixed.cells.to_list(), mixed.source) == (["12", "12a"], "file")
    assert table_of(tmp_path / "a.xlsx", skip_rows=3, header=False).names[0] == "x1"
    with pytest.raises(FileError, match="no rows below the 2,000,000"):
        table_of(tmp_path / "a.xlsx", skip_rows=2_000_000)


@pytest.mark.parametrize(("text", "value"), [("2", 2), ("未测", np.nan)])
def test_a_numeric_cell_beside_text_is_never_doubtful(text, value, tmp_path):
    numbers = [1.125, 2.375, 3] * 10
    y = DATA.y[:31].tolist()
    path = write_rows(tmp_path / "a.xlsx", [["x", "y"], *zip([*numbers, text], y, strict=True)])
    right = logitkit.fit("y ~ x", pd.DataFrame({"x": [*numbers, value], "y": y}))
    assert_same(logitkit.fit("y ~ x", path, na_values=["未测"]), right)
    assert table_of(path).frame["x"][0] == 1.125


def test_totals_and_footnotes_of_a_sheet_are_left_out(tmp_path):
    rows = [*ROWS, [DATA.x.sum(), "Total", int(DATA.y.sum())], [], ["Source: the hospital's records"]]
    path = write_rows(tmp_path / "a.xlsx", rows)
    assert table_of(path).skipped == {"totals": 1, "footnote": 1}
    assert_same(logitkit.fit("y ~ .", path))


@pytest.mark.parametrize("far", [(1_048_575, 16_383), (1_048_575, 55), (5000, 16_383)])
def test_a_far_cell_is_refused(far, tmp_path):
    with pytest.raises(FileError, match="stray cell"):
        table_of(write_rows(tmp_path / "a.xlsx", ROWS, far))


def test_repeated_cells_cannot_take_the_memory(tmp_path):
    cell = '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" office:value="1"/>'
    row = f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>'
    with pytest.raises(FileError):
        table_of(write_ods(tmp_path / "a.ods", ROWS, row))


def test_a_workbook_that_unpacks_hugely_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "_MOST_UNPACKED", 10_000)
    with pytest.raises(FileError, match="unpacks to more than"):
        table_of(write_rows(tmp_path / "a.xlsx", ROWS))


@pytest.mark.parametrize("memory", [None, "1KB"])
@pytest.mark.parametrize("levels", [["low", "mid", "high"], [5, 10, 20]])
def test_categories_keep_their_order_in_every_batch(levels, memory, tmp_path):
    x = np.sort(rng.normal(size=30_000))[::-1]
    codes = np.digitize(x + rng.logistic(size=len(x)), [-1, 1])
    codes[:12_000] = 2 - (codes[:12_000] < 2)
    frame = pd.DataFrame({"x": x, "y": pd.Categorical.from_codes(codes, levels, ordered=True)})
    frame["arm"] = pd.Categorical.from_codes(np.arange(len(x)) < 15_000, ["old", "new"], validate=False)
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=700)
    frame.to_feather(tmp_path / "a.feather", chunksize=700)
    right = logitkit.fit("y ~ x + arm", frame)
    for source in tmp_path / "a.parquet", tmp_path / "a.feather", pa.table(frame):
        assert_same(logitkit.fit("y ~ x + arm", source, memory=memory), right)


def test_an_order_that_parquet_does_not_keep_is_noted(tmp_path):
    grade = pd.Categorical([1, 2, 3], [3, 1, 2], ordered=True)
    frame = pd.DataFrame({"grade": grade, "text": grade.rename_categories(str), "plain": grade.as_unordered()})
    frame.to_parquet(tmp_path / "a.parquet")
    table = table_of(tmp_path / "a.parquet")
    (note,) = table.notes
    assert "'grade' in ascending order" in note
    assert (table.read("grade").levels, table.read("text").levels) == ([1, 2, 3], ["3", "1", "2"])


def test_polars_categories_mean_what_they_do_in_polars(tmp_path):
    words = ["c", "a", "b"]
    frame = pl.DataFrame({"enum": words, "plain": words}, {"enum": pl.Enum(["b", "c", "a"]), "plain": pl.Categorical})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ipc(tmp_path / "a.arrow")
    for path in tmp_path.iterdir():
        assert table_of(path).read("enum").levels == ["b", "c", "a"]
        assert table_of(path).read("plain").levels == ["a", "b", "c"]


def test_a_stored_index_is_set_apart_and_long_integers_are_exact(tmp_path):
    DATA.sort_values("y").to_parquet(tmp_path / "a.parquet")
    assert table_of(tmp_path / "a.parquet").names == list(DATA)
    for keys in np.arange(300), np.arange(300) ** 2:  # pandas stores the first as a range.
        DATA.assign(key=2**60 + keys).set_index("key").to_parquet(tmp_path / "a.parquet")
        table = table_of(tmp_path / "a.parquet")
        assert table.index == ["key"]
        assert table.read("key").cells[1] == str(2**60 + 1)


def test_a_folder_is_a_dataset(tmp_path):
    pq.write_to_dataset(pa.table(DATA), folder := tmp_path / "_run=1" / "set", ["ward"])
    (folder / "_temporary").mkdir()
    for junk in "_temporary/0.parquet", ".0.parquet", "_SUCCESS":
        DATA.to_parquet(folder / junk)
    for source in folder, folder / "*" / "*.parquet":
        assert_same(logitkit.fit("y ~ .", source))
    (folder / "_delta_log").mkdir()
    with pytest.raises(FileError, match="Delta table"):
        find_files(folder)


def test_a_partition_called_na_is_a_level(tmp_path):
    frame = DATA.assign(ward=rng.choice(["NA", "EU", "7", None], 300), year=rng.choice([1, 2, 5], 300))
    pq.write_to_dataset(pa.table(frame), tmp_path, ["ward", "year"])
    model = logitkit.fit("y ~ x + ward + year", tmp_path)
    assert_same(model, logitkit.fit("y ~ x + ward + year", frame))
    np.testing.assert_allclose(np.isnan(model.predict(tmp_path)).sum(), frame.ward.isna().sum())


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_are_levels_in_the_order_of_their_codes(suffix, tmp_path):
    is_spss = suffix == "sav"
    frame = pd.DataFrame({"pain": [3, 1, 2, 9 if is_spss else "a"], "age": [20, 30, 40, 99], "twice": [1, 2, 2, 1]})
    frame["day"] = date(1970, 1, 3)
    labels = {"pain": {3: "bad", 1: "none", 2: "mild"}, "age": {99: "99 or more"}, "twice": {1: "a", 2: "a"}}
    missing = {"missing_ranges": {"pain": [9]}} if is_spss else {"missing_user_values": {"pain": ["a"]}}
    write = pyreadstat.write_sav if is_spss else pyreadstat.write_dta
    write(
        frame, path := tmp_path / f"a.{suffix}", column_labels={"age": "Age"}, variable_value_labels=labels, **missing
    )
    table = table_of(path)
    pain = table.read("pain")
    assert pain._replace(codes=list(pain.codes)) == Labels(
        [2, 0, 1, -1], ["none", "mild", "bad"], declared=True, has_own_order=True, numbers=[1, 2, 3]
    )
    assert isinstance(table.read("age"), Numbers)
    assert isinstance(table.read("day"), Dates)
    assert table.read("twice").levels == ["a (1)", "a (2)"]
    assert table.labels == {"age": "Age"}


def test_json_lines_take_their_types_from_all_rows(tmp_path):
    rows = [{"n": 1, "id": 2**70, "word": "NA"}] * 2000 + [{"n": 1.5, "id": 2**70 + 1, "late": [1]}]
    (path := tmp_path / "a.ndjson").write_text("\n".join(map(json.dumps, rows)))
    table = table_of(path)
    assert table.read("n").values[-1] == 1.5
    assert table.read("id").cells[-1] == str(2**70 + 1)
    assert table.read("word").source == "frame"
    assert isinstance(table.read("late"), Unusable)
    path.write_text('{"a": 1}\n\n{"a": \n')
    with pytest.raises(FileError, match="line 3"):
        table_of(path)


def test_arff_keeps_its_declared_order_and_may_be_sparse(tmp_path):
    header = "@relation r\n@attribute 'a b' {z,y}\n@attribute n integer\n@attribute d date yyyy-MM-dd\n@data\n"
    (tmp_path / "a.arff").write_text(header + "y,1.5,2020-01-02\n{2 2020-01-03}\n?,?,?\n")
    table = table_of(tmp_path / "a.arff")
    assert (table.read("a b").levels, table.read("a b").codes.tolist()) == (["z", "y"], [1, 0, -1])
    np.testing.assert_array_equal(table.read("n").values, [1.5, 0, np.nan])
    assert isinstance(table.read("d"), Text)


def test_a_text_file_loads_no_other_library(tmp_path):
    DATA.to_csv(tmp_path / "a.csv", index=False)
    arguments = [sys.executable, "-X", "importtime", "-m", "logitkit", "fit", tmp_path / "a.csv", "--target", "y"]
    lines = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.splitlines()
    assert not {line.split()[-1] for line in lines} & {"pyarrow", "pandas", "sklearn", "pyreadstat", "arff"}


def sparse_problem(n_rows, n_features, density):
    X = sparse.random_array((n_rows, n_features), density=density, format="csr", rng=0)
    return X, np.where(X[:, :10].sum(axis=1) + rng.logistic(size=n_rows) > 0, 1, -1)


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ f1 * f2 + C(I(f3 > 0)) * f4 + log1p(f5)"])
@pytest.mark.parametrize("name", ["a.svm", "a.txt", "a"])
def test_libsvm_gives_the_model_of_its_dense_frame(name, formula, tmp_path):
    X, y = sparse_problem(2000, 12, 0.15)
    dump_svmlight_file(X, y, str(path := tmp_path / name), zero_based=False)
    frame = pd.DataFrame(X.toarray(), columns=[f"f{j + 1}" for j in range(12)]).assign(y=y)
    model = logitkit.fit(formula, path)
    assert_same(model, right := logitkit.fit(formula, frame))
    np.testing.assert_allclose(model.predict(path), right.predict(frame), 1e-6)
    assert table_of(path).resolve("x1") == table_of(path).names[-1] == "y"


def test_libsvm_stays_sparse(tmp_path):
    X, y = sparse_problem(20_000, 2000, 0.001)
    dump_svmlight_file(X, y, str(path := tmp_path / "a.svm"), zero_based=False)
    tracemalloc.start()
    try:
        with open_dataset("y ~ .", path, Specification(), Reading(), memory="100MB") as dataset:
            design = dataset.observations.rows.design(dataset.schema)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert design.width == 2001
    assert peak < 8 * 20_000 * 2000 / 4


def test_features_that_a_new_file_lacks_are_zeros(tmp_path):
    X, y = sparse_problem(500, 4, 0.2)
    dump_svmlight_file(X, y, str(tmp_path / "a.svm"), zero_based=False)
    model = logitkit.fit("y ~ .", tmp_path / "a.svm")
    (tmp_path / "new.txt").write_text("0\n1 2:3 2000000000:1\n")
    log_odds = model.predict(tmp_path / "new.txt", kind="log-odds")
    np.testing.assert_allclose(log_odds, model.coef[0] + np.array([0, 3 * model.coef[2]]))
    with pytest.raises(FileError, match="cannot be one of several"):
        logitkit.fit("y ~ .", tmp_path / "*")
    (tmp_path / "a.svm").write_text("1 2:3 1:4\n")
    with pytest.raises(FileError, match="not valid LIBSVM"):
        table_of(tmp_path / "a.svm")
