import io
import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from support import ROOT, command

import logitkit
from logitkit.data.files import writing
from logitkit.data.files.opening import read_table
from logitkit.data.files.reading import Reading
from logitkit.data.files.streaming import batches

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
        read_table(out).frame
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
    assert kind == "xlsx" or frame["id"][0] == "00123"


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
    parts = list(batches(tmp_path / "a.csv", Reading(), as_typed=True, size=50_001))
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
