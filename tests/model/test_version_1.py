"""A model file of version 1 opens, whole, in every later release.

The first release wrote the files in `version_1`, and `expected.json` holds what it gave after loading each. What it
refused to give is left out. Never write them again: they stand for the files that users have kept.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import logitkit

FOLDER = Path(__file__).with_name("version_1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))
ROWS, MODELS = EXPECTED["rows"], EXPECTED["models"]
EACH = pytest.mark.parametrize("name", MODELS)
EACH_ROW = [dict(zip(ROWS, row, strict=True)) for row in zip(*ROWS.values(), strict=True)]
SCORES = {
    "predict": lambda model: model.predict(ROWS),
    "log_odds": lambda model: model.predict(ROWS, kind="log-odds"),
    "se_log_odds": lambda model: model.predict(ROWS, interval=True)["se_log_odds"],
    "explain": lambda model: [list(model.explain(row)["log_odds"]) for row in EACH_ROW],
}


def opened(name):
    return logitkit.load(FOLDER / f"{name}.json")


def numbers(model, key):
    return np.array(SCORES[key](model) if key in SCORES else getattr(model, key), float)


def test_every_file_has_its_answers():
    assert {path.stem for path in FOLDER.glob("*.json")} == {*MODELS, "expected"}


@EACH
def test_the_labels_keep_their_values_and_types(name):
    model = opened(name)
    for key, expected in MODELS[name]["labels"].items():
        assert repr(getattr(model, key)) == repr(expected), key


@EACH
def test_the_numbers_are_the_same(name):
    model = opened(name)
    for key, expected in MODELS[name]["numbers"].items():
        expected = np.array(expected, float)
        np.testing.assert_allclose(numbers(model, key), expected, rtol=1e-8, atol=1e-12, err_msg=key, strict=True)


@EACH
def test_the_warnings_are_kept(name):
    assert len(opened(name).warnings) == MODELS[name]["warnings"]


@pytest.mark.parametrize("name", [name for name in MODELS if "summary" in MODELS[name]])
def test_the_summary_has_the_same_facts(name):
    text = " ".join(str(opened(name).summary()).split())
    for fact in MODELS[name]["summary"]:
        assert fact in text
    assert ("AIC" in text) == MODELS[name]["shows_aic"]


@EACH
def test_saving_it_again_loses_nothing(name, tmp_path):
    model = opened(name)
    model.save(tmp_path / "again.json")
    again = logitkit.load(tmp_path / "again.json")
    for key in [*MODELS[name]["labels"], "warnings"]:
        assert repr(getattr(again, key)) == repr(getattr(model, key)), key
    for key in [*MODELS[name]["numbers"], "cov"]:
        np.testing.assert_array_equal(numbers(again, key), numbers(model, key), err_msg=key, strict=True)
    if "summary" in MODELS[name]:
        assert str(again.summary()) == str(model.summary())


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('lwt,k\n"1,200",1', 1200),
        ("lwt,k\n1.200,1\n950,1", 1.2),
        ("lwt;k\n1.200;2,5", 1200),
        ("lwt,k\n12%,1", 12),
        ("k;lwt\na;1.200", 1.2),
    ],
)
def test_it_reads_each_file_by_that_files_conventions(text, value, tmp_path):
    (tmp_path / "new.csv").write_text(text)
    model = opened("hc3")
    assert model.predict(tmp_path / "new.csv")[0] == pytest.approx(model.predict_one({"lwt": value}))


def test_a_frames_na_is_still_missing():
    assert np.isnan(opened("lasso").predict({**ROWS, "smoke": ["NA"] * 3})).all()


def test_another_spelling_is_still_an_unseen_level():
    assert np.isnan(opened("lasso").predict({**ROWS, "smoke": ["YES"] * 3}, unseen="missing")).all()
