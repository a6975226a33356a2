"""Every way of scoring agrees with `predict`."""

import json
import math
import os
import shutil
import subprocess
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from matplotlib.figure import Figure
from routes import in_onnx
from support import ROOT, fuzz, quietly

import logitkit
from logitkit.errors import DataError, FileError
from logitkit.model.file import checksum

rng = np.random.default_rng(0)
N, ODD = 400, "a \"b' 名"
DATA = pd.DataFrame(
    {
        "x": rng.uniform(1, 9, N),
        "k": rng.integers(1, 4, N),
        ODD: rng.choice(["it's", "<script>", "=1+1 $x$"], N),
        "b": rng.random(N) < 0.5,
    }
)
DATA = DATA.assign(y=rng.choice(["no", "yes"], N), stage=rng.integers(3, size=N), o=rng.normal(size=N))
TERMS = f"ns(x, 3) * C(k) + `{ODD}` * C(b) + log(x + k):b + I(k / 2 > 1) + I(np.maximum(x, 5) ** 2)"
with quietly():
    MODELS = {
        "binary": logitkit.fit(f"y ~ {TERMS}", DATA, offset="o"),
        "multinomial": logitkit.fit(f"stage ~ poly(x, 2) + `{ODD}`", DATA),
        "ordinal": logitkit.fit(f"stage ~ x + `{ODD}`", DATA, order=[0, 1, 2]),
        "lasso": logitkit.fit(f"y ~ x + `{ODD}`", DATA, method="lasso"),
    }
EACH = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
NEW = DATA[:30].assign(x=np.linspace(0.2, 12, 30))
NEW.loc[0, ODD], NEW.loc[1, "x"] = "unseen", np.nan


@EACH
def test_sql(sqlite, model):
    expected = model.predict(NEW, unseen="missing").reshape(30, -1)[:, -1]
    query = f"SELECT {model.to_sql(model.classes[-1])} FROM t"
    lite, duck = sqlite, duckdb.connect()
    NEW.to_sql("t", lite)
    duck.register("t", NEW)
    for database in lite, duck:
        found = [row[0] for row in database.execute(query).fetchall()]
        assert found[:2] == [None, None]
        np.testing.assert_allclose(found[2:], expected[2:], rtol=1e-9)
        database.close()


@EACH
def test_onnx(model):
    np.testing.assert_allclose(in_onnx(model, NEW), model.predict(NEW, unseen="missing"), rtol=1e-9)


@EACH
def test_one_row(model):
    rows = NEW.to_dict("records")
    np.testing.assert_allclose([model.predict_one(row) for row in rows[1:]], model.predict(NEW[1:]), rtol=1e-9)
    np.testing.assert_allclose(model.explain(rows[5]).log_odds.sum(), model.predict(NEW[5:6], kind="log-odds").sum())
    with pytest.raises(DataError, match="unseen"):
        model.predict_one(rows[0])


@EACH
def test_a_saved_model_predicts_the_same_bits(model, tmp_path):
    model.save(tmp_path / "m.json")
    loaded = logitkit.load(tmp_path / "m.json")
    assert np.array_equal(loaded.predict(DATA), model.predict(DATA)) and str(loaded.summary()) == str(model.summary())
    np.testing.assert_array_equal(loaded.cov, model.cov)


FIXTURE = Path(__file__).with_name("version_1.json")


def test_version_1_still_opens():
    model = logitkit.load(FIXTURE)
    fresh = logitkit.fit(model.formula, ROOT / "examples" / "birthwt.csv", reference={"race": "white"})
    assert (model.threshold, model.classes, model.terms) == (0.3, ["no", "yes"], fresh.terms)
    np.testing.assert_allclose([model.coef, model.se], [fresh.coef, fresh.se], rtol=1e-6)
    np.testing.assert_allclose(model.predict(ROOT / "examples" / "birthwt.csv"), fresh.predict(), rtol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-40], "truncated"),
        (lambda text: text.replace('"threshold": 0.3', '"threshold": 0.4'), "edited"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "newer"),
        (lambda text: "{" + '"a":[' * 10**5, "damaged"),
        (lambda text: "a,b\n1,2", "not a logitkit model"),
    ],
)
def test_a_bad_file_says_why(change, message, tmp_path):
    (tmp_path / "m.json").write_text(change(FIXTURE.read_text()))
    with pytest.raises(FileError, match=message):
        logitkit.load(tmp_path / "m.json")


def test_a_forged_file_gives_a_model_or_our_own_error(tmp_path):
    def attempt(case):
        random, junk = case
        record = node = json.loads(FIXTURE.read_text())
        while True:
            key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key]) or random.random() < 0.25:
                break
            node = node[key]
        node[key] = junk
        (tmp_path / "m.json").write_text(json.dumps(record | {"sha256": checksum(record)}))
        model = logitkit.load(tmp_path / "m.json")
        assert str(model.summary()) and len(model.predict(ROOT / "examples" / "birthwt.csv")) == 189

    junk = st.sampled_from([None, -1, 10**30, math.nan, "x", [], {}, True, ["eval", "1"]])
    fuzz(attempt, st.tuples(st.randoms(use_true_random=False), junk), examples=400, least_accepted=20)


def test_an_input_is_never_overwritten(tmp_path):
    DATA.to_csv(path := tmp_path / "d.csv")
    model, before = logitkit.fit("y ~ x", path), path.read_bytes()
    for write in model.save, model.report, model.odds_table().save:
        with pytest.raises(FileError, match="is an input"):
            write(path)
    assert path.read_bytes() == before


def test_tables_keep_text_as_text():
    table = MODELS["ordinal"].odds_table()
    assert "'=1+1" in table.to_csv() and r"\<script\>" in table.to_markdown() and r"\$x\$" in table.to_latex()
    assert logitkit.TextTable.of(MODELS["ordinal"].term_tests()).rows[1][:2] == ["x", "lr"]


@pytest.mark.parametrize(
    "name", ["roc", "precision_recall", "calibration", "lift", "forest", "effect", "influence", "convergence"]
)
def test_each_figure_draws(name):
    ax = Figure().subplots()
    assert getattr(MODELS["binary"].plot, name)(ax=ax) is ax and ax.has_data()


@EACH
def test_a_report_stands_alone(model, tmp_path):
    model.report(tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "<svg" in page and "&lt;script&gt;" in page and "<script" not in page and "http:" not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_opens_the_report(tmp_path):
    MODELS["binary"].report(tmp_path / "r.html", title="<script>document.title='ran'</script>")
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"] + ["--no-sandbox"] * (
        os.name == "posix" and os.geteuid() == 0
    )
    page = subprocess.run(
        ["chromium", *flags, (tmp_path / "r.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>&lt;script&gt;" in page and page.count("<svg") >= 8 and "名" in page
