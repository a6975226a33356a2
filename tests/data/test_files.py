"""A file as people really save it gives the clean file's fit, or an error that names the cause."""

import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from support import ROOT

import logitkit
from logitkit.errors import DataError, FileError

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "年龄": rng.integers(20, 80, 60),
        "dose": rng.uniform(0, 9, 60).round(2),
        "吸烟": rng.choice(["从不", "已戒", "现在"], 60),
        "患病": rng.choice(["是", "否"], 60),
    }
)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")
LINES = CLEAN.splitlines()


def check(source, frame=FRAME, **options):
    model, expected = logitkit.fit("患病 ~ .", source, **options), logitkit.fit("患病 ~ .", frame)
    assert (model.terms, model.classes) == (expected.terms, ["否", "是"])
    np.testing.assert_allclose(model.coef, expected.coef, rtol=1e-9)
    return model


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


FORMS = {
    "clean": CLEAN,
    "tabs and CRLF": CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "spaces": CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "padded": CLEAN.replace(",", " , "),
    "title": "Study of 2020,,,\n,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n", 5) + ",,,\n",
    **{encoding: CLEAN.encode(encoding) for encoding in ("gbk", "utf-16", "utf-8-sig")},
}


@pytest.mark.parametrize("form", FORMS)
def test_text(form, saved):
    check(saved(FORMS[form]))


def test_other_containers(saved, tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
    packed = saved(gzip.compress(CLEAN.encode()), "a.csv.gz"), saved(lzma.compress(CLEAN.encode()), "a.csv.xz")
    for source in (
        *packed,
        tmp_path / "a.parquet",
        tmp_path / "a.zip",
        FRAME.to_dict("list"),
        FRAME.astype({"吸烟": "category"}),
    ):
        check(source)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_frames_come_back_in_kind(convert):
    assert type(check(convert(FRAME)).odds_ratios()) is type(convert(FRAME))


def test_sheets(tmp_path):
    frame = FRAME.assign(dose=FRAME.dose / 7e9)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("About").write(0, 0, "Notes")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Study of 2020")
        for k, row in enumerate([frame.columns, *frame.values.tolist()], 3):
            sheet.write_row(k, 1, row)
        sheet.write(4, 2, "NA")
    check(tmp_path / "a.xlsx", frame[1:], sheet="Data")
    with pytest.raises(FileError, match="'About' and 'Data'"):
        check(tmp_path / "a.xlsx", sheet="data 2")


@pytest.mark.parametrize("word", ["", "NA", "n/a", "#N/A", "?", "-", "NULL", "缺失"])
def test_missing_values_are_dropped_and_counted(word, saved):
    model = check(saved(CLEAN + f"50,{word},从不,是\n"))
    assert model.n_dropped == 1 and "missing dose (1)" in model.summary()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("about 50,1,从不,是", "'about 50' in column '年龄', row 62"),
        ("years,mg,,", "'years' in column '年龄', row 62"),
        ("50,1,从不,不详", "'不详' in just 1 row, first row 62"),
        ("50,inf,从不,是", "dose is inf in row 62"),
        ("50,1,从不,是,7", "row 62 has 5 cells"),
    ],
)
def test_a_doubtful_row_is_named(line, message, saved):
    with pytest.raises((DataError, FileError), match=message):
        check(saved(CLEAN + line))


def test_levels_that_differ_by_case_need_a_decision():
    frame = FRAME.assign(gene=["AA", "Aa", "AA"] * 20)
    with pytest.raises(DataError, match="'Aa' in column 'gene', row 1"):
        check(frame)
    assert logitkit.fit("患病 ~ C(gene)", frame).terms[1] == "C(gene)[T.Aa]"


@pytest.mark.parametrize("as_file", [False, True])
def test_columns_that_predict_nothing_are_listed(as_file, saved):
    extra = {
        "patient_id": rng.permutation(60) + 1000,
        "code": [f"P{k:03}" for k in range(60)],
        "seen": pd.date_range("2020-01-01", periods=3).repeat(20),
        "site": "A",
        "blank": np.nan,
        "story": [f"came in on day {k} with pain" for k in range(60)],
    }
    frame = FRAME.assign(**extra)
    summary = check(saved(frame.to_csv(index=False)) if as_file else frame).summary()
    assert all(name in dict(summary.facts)["Left out"] for name in extra)


def test_names_are_matched_loosely_and_suggested():
    assert logitkit.fit("患病 ~ DOSE", FRAME).terms == ["Intercept", "dose"]
    with pytest.raises(DataError, match="Did you mean 'dose'"):
        logitkit.fit("患病 ~ dosse", FRAME)


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz", "a.zip", "a.csv"])
def test_a_damaged_file_is_named(name, saved):
    with pytest.raises(FileError, match=name):
        check(saved(rng.bytes(500), name))


@pytest.mark.parametrize("name", ["^a.*$", "*"])
def test_a_name_is_no_pattern(name, saved):
    path = saved(FORMS["blank rows"].replace("吸烟", name))
    check(path, FRAME.rename(columns={"吸烟": name}))


@pytest.mark.parametrize("memory", [None, "1"])
@pytest.mark.parametrize("level", ["Nië Nédé-Roçdödâ", "São João", "Ærø", "µg", "≥65"])
def test_valid_utf_8_is_never_taken_for_another_encoding(level, memory, tmp_path):
    births = (ROOT / "examples" / "birthwt.csv").read_text()
    (tmp_path / "a.csv").write_text(births.replace("black", level), "utf-8")
    model = logitkit.fit("low ~ race", tmp_path / "a.csv", reference={"race": "white"}, memory=memory)
    assert f"race[T.{level}]" in model.terms
