"""A model file of version 2 opens, whole, in every later release. Never write the files in `version_2` again."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from support import ROOT

import logitkit
from logitkit.errors import SettingError

BIRTHS = ROOT / "examples" / "birthwt.csv"
FOLDER = Path(__file__).with_name("version_2")
COEF = [18.58442049, 1.042640052e-4, -0.01199558676, -9.710523418e-4, 8.266011061e-5, 0.1296637954]
COEF += [-0.06696510033, -0.1507930605, 0.08996725228, 0.3554520023, -0.4315570094]
NEW = """weight,age,seen,share,sex,code,stage,flag
1.500,30,04/03/2021,12%,MALE,1,3,true
950,40,2021-03-04,7%,Female,01,1,FALSE
950,999,2021-03-04,7%,Female,01,1,FALSE
"""
DESIGN = [[1, 1500, 30, 18690, 12, 1, 1, 0, 0, 1, 1], [1, 950, 40, 18690, 7, 0, 0, 0, 0, 0, 0], [np.nan] * 11]


def test_cells_mean_what_they_meant(tmp_path):
    (tmp_path / "new.csv").write_text(NEW)
    model = logitkit.load(FOLDER / "cells.json")
    np.testing.assert_allclose(model.predict(tmp_path / "new.csv"), expit(np.array(DESIGN) @ COEF), rtol=1e-7)
    np.testing.assert_allclose(model.se[:2], [11.271848195, 8.988005773e-5])
    with pytest.raises(SettingError, match="rows"):
        model.vif()


def test_labels_are_kept():
    model = logitkit.load(FOLDER / "labelled.json")
    assert (model.labels, model.terms) == ({"q1": "Ever smoked"}, ["Intercept", "q1[T.Yes]"])
    assert "Ever smoked" in str(model.odds_table())


@pytest.mark.parametrize("path", FOLDER.glob("*.json"), ids=lambda path: path.stem)
def test_saving_it_again_loses_nothing(path, tmp_path):
    model = logitkit.load(path)
    model.save(tmp_path / "again.json")
    again = logitkit.load(tmp_path / "again.json")
    assert again._result.schema.meanings == model._result.schema.meanings
    assert str(again.summary()) == str(model.summary())


def test_what_stands_in_for_the_rows_is_kept():
    clustered, firth, gaps = (
        logitkit.load(FOLDER / f"{name}.json") for name in ("few_clusters", "firth", "undetermined")
    )
    refitted = logitkit.fit("low ~ lwt + smoke", BIRTHS, cluster=["ftv", "ui"])
    np.testing.assert_allclose(clustered.conf_int(), refitted.conf_int())
    np.testing.assert_allclose(clustered.predict(BIRTHS, interval=True), refitted.predict(BIRTHS, interval=True))
    np.testing.assert_allclose(clustered.evaluate(BIRTHS).auc_ci, refitted.evaluate().auc_ci)
    assert str(firth.summary()) == str(logitkit.fit(firth.formula, BIRTHS, method="firth").summary())
    rows = {"ptl": [3, 3], "smoke": ["no", "yes"], "ftv": [0, 0], "age": [20, 20], "ui": [0, 0]}
    np.testing.assert_allclose(gaps.predict(rows), [np.nan, 0], atol=1e-12)
    assert "at age = 23" in str(gaps.odds_table())
