"""A model file of version 2 opens, whole, in every later release. Never write the files in `version_2` again."""

from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

import logitkit
from logitkit.errors import SettingError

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
