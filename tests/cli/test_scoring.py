import codecs
import io
import subprocess
import sys
from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook
from support import ROOT, command

import logitkit
from logitkit.data.files import writing
from logitkit.data.files.opening import find_files
from logitkit.data.files.reading import Reading
from logitkit.errors import FileError
from logitkit.model.text_table import TextTable

BIRTHS = ROOT / "examples" / "birthwt.csv"
NEW = 'id,note,SMOKE,age\n00123,=1+1,yes,25.0\n00124,"a,\nb",no,\n'


@pytest.fixture
def folder(tmp_path):
    assert command("fit", BIRTHS, "--formula", "low ~ age + smoke", "--save", tmp_path / "m.json").code == 0
    (tmp_path / "new.csv").write_text(NEW)
    return tmp_path


@pytest.mark.parametrize("kind", ["csv", "parquet", "xlsx"])
def test_rows_come_back_as_typed(kind, folder):
    result = command("predict", folder / "m.json", folder / "new.csv", "-o", out := folder / f"out.{kind}")
    frame = (
        find_files(out)[0].whole(Reading()).frame
        if kind == "xlsx"
        else pl.read_csv(out, infer_schema=False)
        if kind == "csv"
        else pl.read_parquet(out)
    )
    assert (
        frame["note"].to_list() == ["=1+1", "a,\nb"]
        and frame["predicted"].to_list() == ["no", None]
        and "1 row" in result.err
    )
    assert float(frame["probability"][0]) == pytest.approx(
        logitkit.load(folder / "m.json").predict_one({"age": 25, "smoke": "yes"})
    )
    assert frame["id"][0] == "00123"


def test_standard_input_and_output(folder, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("age;smoke\n25,5;yes\n".encode("utf-16"))))
    assert command("predict", folder / "m.json", "-").out.startswith("age;smoke;probability;predicted\n25,5;yes;0,")


def test_a_failure_leaves_the_old_output(folder):
    (folder / "out.csv").write_text("old")
    (folder / "new.csv").write_text(NEW + "1,,often,30\n")
    result = command("predict", folder / "m.json", folder / "new.csv", "-o", folder / "out.csv")
    assert result.code == 1 and "'often' in row 4" in result.err
    assert (folder / "out.csv").read_text() == "old" and len(list(folder.iterdir())) == 3
    assert "is an input" in command("predict", folder / "m.json", folder / "new.csv", "-o", folder / "new.csv").err


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
def test_batches_lose_and_split_nothing(encoding, tmp_path):
    frame = pl.DataFrame({"编号": np.arange(20_000).astype(str), "备注": ['他说"你好",\n再见', "没有问题"] * 10_000})
    (tmp_path / "a.csv").write_bytes(frame.write_csv().encode(encoding))
    parts = list(find_files(tmp_path / "a.csv")[0].batches(Reading(), 50_001))
    assert (
        len(parts) > 5 and pl.concat(part.frame for part in parts).equals(frame) and parts[-1].row_numbers[-1] == 20_001
    )


def test_evaluate_and_export(folder):
    record = command("evaluate", folder / "m.json", BIRTHS, "--json").json()
    assert "training" in record["basis"] and record["auc"] == pytest.approx(
        logitkit.fit("low ~ age + smoke", BIRTHS).evaluate().auc
    )
    assert command("export", folder / "m.json", "--to", "sql").out.strip() == logitkit.load(folder / "m.json").to_sql()


def test_scoring_loads_neither_scikit_learn_nor_pandas(folder):
    arguments = [sys.executable, "-X", "importtime", "-m", "logitkit", "predict", folder / "m.json", folder / "new.csv"]
    imports = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    assert " polars" in imports and " sklearn" not in imports and " pandas" not in imports


def test_slips_in_the_arguments_have_their_own_code():
    assert (
        command("fit", BIRTHS, "--formula", "low ~ (age").code
        == command("fit", BIRTHS, "--target", "low", "--cov", "x").code
        == 2
    )


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
def test_text_does_not_become_a_formula_in_a_csv_file(kind, tmp_path):
    run = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|' /c x'!A0", "=\n1+1", "-A1", "+SCORE-1", "'=1"]
    kept = ["-1e+5", "+ve", "-", "--", "a=b", "-0.5", "'a"]
    frame = pl.DataFrame({"=note": run + kept, "x": [-1.5, 2, 3, 4, 5] * 3, "y": ["=no", "=yes"] * 7 + ["=no"]})
    writer = writing.write_parquet if kind == "parquet" else writing.write_sheet
    writer(iter([frame]), tmp_path / f"new.{kind}")
    logitkit.fit("y ~ x", frame).save(tmp_path / "m.json")
    assert command("predict", tmp_path / "m.json", tmp_path / f"new.{kind}", "-o", tmp_path / "out.csv").code == 0
    scored = pl.read_csv(tmp_path / "out.csv")
    assert scored["'=note"].to_list() == [f"'{text}" for text in run] + kept
    assert scored["x"][0] == -1.5
    assert set(scored["predicted"]) <= {"'=no", "'=yes"}


def test_a_csv_file_gets_lists_and_the_like_as_text(folder):
    cells = {"list": [1, 2], "struct": {"a": 1}, "bytes": b"x", "time": timedelta(hours=1)}
    pl.DataFrame([cells | {"age": 25, "smoke": "yes"}]).write_parquet(folder / "new.parquet")
    scored = pl.read_csv(command("predict", folder / "m.json", folder / "new.parquet").out.encode())
    assert scored.row(0)[:4] == tuple(map(str, cells.values()))


def test_cells_cannot_command_a_terminal():
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    writing.write_text(
        iter([pl.DataFrame({"a\x07": ["\x1b[2J", None], "^.*$": [1, 2]})]), shown := Terminal(), ",", False
    )
    assert shown.getvalue() == b"a\\x07,^.*$\n\\x1b[2J,1\n,2\n"


@pytest.mark.parametrize(("age", "mark"), [("25,5", ","), ("25.5", "."), ("25", ",")])
def test_semicolons_come_back_with_their_decimal_mark(age, mark, folder):
    (folder / "new.csv").write_text(f"smoke;age\nyes;{age}\n")
    row = command("predict", folder / "m.json", folder / "new.csv").out.splitlines()[1].split(";")
    assert row[1] == age
    assert row[2].startswith(f"0{mark}")


CELLS = {
    "code": ["00121", "122"],
    "national": ["110101199003071231", "110101199003071232"],
    "age": [25, 30],
    "dose": [2, 0.25],
    "mixed": [7, "8"],
    "flag": [True, False],
    "born": [date(1990, 3, 7), date(2001, 12, 31)],
    "seen": [datetime(2020, 1, 2, 3, 4, 5), datetime(2020, 1, 3, 12)],
    "at": [time(8, 30), time(9, 15)],
    "smoke": ["yes", "no"],
}


@pytest.fixture
def workbook(folder):
    patterns = {"born": "yyyy-mm-dd", "seen": "yyyy-mm-dd hh:mm", "at": "hh:mm"}
    with xlsxwriter.Workbook(folder / "new.xlsx") as book:
        sheet = book.add_worksheet()
        for j, (name, cells) in enumerate(CELLS.items()):
            sheet.write_column(0, j, [name, *cells], book.add_format({"num_format": patterns.get(name, "General")}))
    return folder / "new.xlsx"


def test_a_workbook_comes_back_with_the_type_of_each_cell(workbook, folder):
    assert command("predict", folder / "m.json", workbook, "-o", folder / "out.xlsx").code == 0
    rows = CalamineWorkbook.from_path(folder / "out.xlsx").get_sheet_by_index(0).to_python()
    columns = {name: cells for name, *cells in zip(*rows, strict=True)}
    assert {name: columns[name] for name in CELLS} == CELLS
    assert columns["flag"][0] is True


def test_a_workbook_comes_back_as_typed_in_csv_and_parquet(workbook, folder):
    first, second = command("predict", folder / "m.json", workbook).out.splitlines()[1:]
    assert first.startswith("00121,110101199003071231,25,2,7,true,1990-03-07,2020-01-02 03:04:05,08:30:00,yes,0.")
    assert second.startswith("122,110101199003071232,30,0.25,8,false,")
    assert command("predict", folder / "m.json", workbook, "-o", folder / "out.parquet").code == 0
    frame = pl.read_parquet(folder / "out.parquet")
    assert frame.select(list(CELLS)).to_dict(as_series=False) == CELLS | {"mixed": ["7", "8"]}
    assert frame["age"].dtype == pl.Int64


def test_a_text_file_gives_a_workbook_numbers_with_all_their_digits(folder):
    (folder / "new.csv").write_text("id,smoke,age\n" + "".join(f"007,yes,{age}\n" for age in range(15, 45)))
    command("predict", folder / "m.json", folder / "new.csv", "-o", folder / "out.xlsx")
    rows = CalamineWorkbook.from_path(folder / "out.xlsx").get_sheet_by_index(0).to_python()[1:]
    assert rows[0][:3] == ["007", "yes", 15]
    assert [row[3] for row in rows] == logitkit.load(folder / "m.json").predict(folder / "new.csv").tolist()


@pytest.mark.parametrize(("note", "mark"), [("ok", b""), ("好", codecs.BOM_UTF8)])
def test_only_files_with_other_scripts_are_marked_for_excel(note, mark, folder):
    (folder / "new.csv").write_text("note,smoke,age\n" + "a,no,20\n" * 50_000 + f"{note},yes,25\n", "utf-8")
    command("predict", folder / "m.json", folder / "new.csv", "-o", folder / "out.csv")
    printed = command("predict", folder / "m.json", folder / "new.csv").out
    assert printed.startswith("note,")
    assert (folder / "out.csv").read_bytes() == mark + printed.encode()
    TextTable([["term"], [note]]).save(folder / "table.csv")
    assert (folder / "table.csv").read_bytes() == mark + f"term\n{note}\n".encode()


def test_a_folder_is_scored_with_its_partition_columns(folder):
    for smoke, age in ("no", 20), ("yes", 30.5):
        (folder / "set" / f"smoke={smoke}").mkdir(parents=True)
        pl.DataFrame({"age": [age]}).write_parquet(folder / "set" / f"smoke={smoke}" / "0.parquet")
    assert command("predict", folder / "m.json", folder / "set", "-o", folder / "out.parquet").code == 0
    assert pl.read_parquet(folder / "out.parquet")[:, :2].rows() == [(20, "no"), (30.5, "yes")]


@pytest.mark.parametrize(
    ("name", "is_data"), [("out.parquet", True), ("a/out.parquet", True), ("_out.parquet", False), ("out.csv", False)]
)
def test_no_output_joins_the_folder_that_is_read(name, is_data, folder):
    (folder / "set" / "a").mkdir(parents=True)
    pl.DataFrame({"age": [20], "smoke": "no"}).write_parquet(folder / "set" / "0.parquet")
    result = command("predict", folder / "m.json", folder / "set", "-o", out := folder / "set" / name)
    assert ("outside that folder" in result.err, out.exists()) == (is_data, not is_data)


def test_files_are_written_under_one_header(folder):
    (folder / "a1.csv").write_text("age,smoke\n20,no\n")
    (folder / "a2.csv").write_text("smoke,age\nyes,30\n")
    assert command("predict", folder / "m.json", folder / "a?.csv").out.splitlines()[2].startswith("30,yes,")
    (folder / "a3.csv").write_text("smoke,age,ward\nyes,30,4\n")
    assert "a3.csv has a column 'ward', and" in command("predict", folder / "m.json", folder / "a?.csv").err


def test_odd_columns_of_a_parquet_file_are_written_or_named(folder):
    path = folder / "new.parquet"
    pd.DataFrame({"age": [25], "smoke": "yes", "month": pd.Period("2020-01")}).to_parquet(path)
    assert command("predict", folder / "m.json", path).out.splitlines()[1].startswith("25,yes,")
    pq.write_table(pa.table([[25], ["yes"], [1], [2]], ["age", "smoke", "q", "q"]), path)
    assert "Two columns are called 'q'" in command("predict", folder / "m.json", path).err


def test_a_closed_pipe_ends_quietly(folder):
    (folder / "new.csv").write_text("smoke,age\n" + "no,20\n" * 50_000)
    arguments = [sys.executable, "-m", "logitkit", "predict", folder / "m.json", folder / "new.csv"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_rows_below_the_table_are_reported(folder):
    (folder / "new.csv").write_text("smoke,age\n" + "no,20\nyes,31\n" * 10 + "Total,510\n")
    result = command("predict", folder / "m.json", folder / "new.csv")
    assert len(result.out.splitlines()) == 21
    assert "Left out 1 row below the table: totals (1)" in result.err


@pytest.mark.parametrize("source", ["-", "d*.csv"])
@pytest.mark.parametrize("writer", ["predict", "fit", "save"])
def test_no_output_replaces_an_input(writer, source, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "d.csv").write_bytes(BIRTHS.read_bytes())
    with open("d.csv") as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        if writer == "save":
            with pytest.raises(FileError, match="is an input"):
                logitkit.fit("low ~ age", source).save("d.csv")
        elif writer == "fit":
            assert "is an input" in command("fit", source, "--target", "low", "--table", "d.csv").err
        else:
            assert "is an input" in command("predict", "m.json", source, "-o", "d.csv").err
    assert (folder / "d.csv").read_bytes() == BIRTHS.read_bytes()
