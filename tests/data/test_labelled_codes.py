"""The codes of an SPSS file mean in new data what they meant in it."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import logitkit

rng = np.random.default_rng(1)
DATA = pd.DataFrame(
    {"y": rng.integers(0, 2, 120), "k": np.resize([1.0, 2, 3], 120), "x": rng.integers(1, 60, 120) * 1.0}
)
LABELS = {"k": {1: "a", 2: "b", 3: "c"}}


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="a.sav", labels=LABELS, **details):
        pyreadstat.write_sav(pd.DataFrame(frame), tmp_path / name, variable_value_labels=labels, **details)
        return tmp_path / name

    return save


def test_a_code_finds_its_label_whatever_the_other_rows_hold(saved, tmp_path):
    logitkit.fit("y ~ k", saved(DATA)).save(tmp_path / "m.json")
    model = logitkit.load(tmp_path / "m.json")
    rates = DATA.groupby("k").y.mean().to_numpy()
    (tmp_path / "new.csv").write_text("k,z\n1,0\n2,0\n7,0\n")
    for new in saved({"k": [1.0, 2, 7]}), {"k": [1, 2, 7]}, {"k": ["a", "b", "q"]}, tmp_path / "new.csv":
        np.testing.assert_allclose(model.predict(new, unseen="missing"), [*rates[:2], np.nan])
    assert model.predict_one({"k": 3}) == pytest.approx(rates[2])


def test_a_scale_labelled_at_its_ends_stays_numbers_when_only_its_ends_come(saved):
    ends = {"k": {1: "none", 3: "worst"}}
    model = logitkit.fit("y ~ C(k)", saved(DATA, labels=ends))
    np.testing.assert_allclose(model.predict(saved({"k": [1.0, 3]}, labels=ends)), model.predict({"k": [1, 3]}))


def test_one_code_without_a_label_in_any_file_makes_numbers(saved, tmp_path):
    whole = DATA.assign(k=[*DATA.k[:-1], 7])
    saved(whole[:60], "part1.sav")
    saved(whole[60:], "part2.sav")
    np.testing.assert_allclose(logitkit.fit("y ~ k", tmp_path / "part?.sav").coef, logitkit.fit("y ~ k", whole).coef)


def test_declared_missing_values_are_missing_in_new_data(saved):
    model = logitkit.fit("y ~ x", saved(DATA, missing_ranges={"x": [{"lo": 990, "hi": 999}, -1]}))
    assert np.isnan(model.predict({"x": [995, -1, 989]})).tolist() == [True, True, False]


def test_a_label_may_stand_for_its_code_among_missing_values(saved):
    path = saved(DATA.assign(x=[-9, *DATA.x[1:]]), labels={"x": {-9: "Not measured"}})
    assert logitkit.fit("y ~ x", path, na_values=["Not measured"]).n_dropped == 1
