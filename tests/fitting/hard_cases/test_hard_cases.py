"""The answers come from long-double Newton steps and linear programming."""

import json
from pathlib import Path

import numpy as np
import pytest
from cases import CASES

from logitkit import LogisticRegression
from logitkit.errors import AliasingWarning, DataError, SeparationWarning

ANSWERS = json.loads(Path(__file__).with_name("answers.json").read_text())


def expecting(kind):
    names = [name for name in CASES if ANSWERS[name]["expect"] == kind]
    return pytest.mark.parametrize("name", names)


def fitted(name):
    case = CASES[name]()
    model = LogisticRegression(C=case.C, l1_ratio=case.l1_ratio).fit(case.X, case.y, case.sample_weight)
    return model, model.predict_proba(case.X)[:10]


@expecting("optimum")
def test_optimum(name):
    model, probabilities = fitted(name)
    assert model.converged_ and not len(model.separated_) and not len(model.aliased_)
    np.testing.assert_allclose(probabilities, ANSWERS[name]["proba_first_10"], atol=1e-6)
    expected = np.array(ANSWERS[name]["coef"])
    assert np.linalg.norm(model.coef_ - expected) < 1e-5 * np.linalg.norm(expected)


@expecting("rank_deficient")
def test_aliased_columns_are_named(name):
    with pytest.warns(AliasingWarning):
        model, probabilities = fitted(name)
    assert model.aliased_.tolist() == ANSWERS[name]["aliased_columns"]
    np.testing.assert_allclose(probabilities, ANSWERS[name]["proba_first_10"], atol=1e-6)


@expecting("separation")
def test_separated_columns_are_named(name):
    with pytest.warns(SeparationWarning):
        model, _ = fitted(name)
    answer = ANSWERS[name]
    assert set(answer["required_columns"]) <= set(model.separated_) <= set(answer["infinite_columns"])
    assert np.isfinite(model.coef_).all() and not model.converged_
    limits = np.array(answer["coef"] or [[None] * model.n_features_in_], float)
    np.testing.assert_allclose(model.coef_[~np.isnan(limits)], limits[~np.isnan(limits)], rtol=1e-6)


@expecting("error")
def test_bad_input_is_refused(name):
    with pytest.raises(DataError, match="(?i)" + "|".join(ANSWERS[name]["must_mention"])):
        fitted(name)
