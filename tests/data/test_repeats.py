"""Frequency weights and trials are repeated rows, for whatever a formula learns from the data."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import logitkit
from logitkit.errors import DataError

rng = np.random.default_rng(2)
DATA = pd.DataFrame({"x": rng.normal(size=80), "z": rng.normal(size=80)})
DATA["n"] = np.where(DATA.x > 0.3, 9, 2)
DATA["k"] = rng.binomial(DATA.n, expit(DATA.x))
BY_OUTCOME = pd.concat([DATA.assign(y=1, w=DATA.k), DATA.assign(y=0, w=DATA.n - DATA.k)], ignore_index=True)
EACH = BY_OUTCOME.loc[BY_OUTCOME.index.repeat(BY_OUTCOME.w)]


@pytest.mark.parametrize("few", [100_000, 5])
@pytest.mark.parametrize("terms", ["ns(x, 3) + scale(z)", "bs(x, 5) + center(z)", "poly(x, 2) + cr(z, 3)"])
def test_bases_are_those_of_the_repeated_rows(terms, few, monkeypatch):
    monkeypatch.setattr("logitkit.data.formula.summaries._FEW", few)
    expected = logitkit.fit(f"y ~ {terms}", EACH).coef
    np.testing.assert_allclose(logitkit.fit(f"y ~ {terms}", BY_OUTCOME, weights="w").coef, expected, rtol=1e-6)
    np.testing.assert_allclose(logitkit.fit(f"k ~ {terms}", DATA, trials="n").coef, expected, rtol=1e-6)


def test_a_deviation_is_that_of_the_trials():
    model = logitkit.fit("k ~ x", DATA, trials="n")
    assert model.odds_ratios(per="sd").odds_ratio[0] == pytest.approx(np.exp(model.coef[1] * EACH.x.std()))


def test_tied_quantiles_give_way_to_those_of_the_distinct_values():
    data = EACH.assign(x=np.maximum(EACH.x.round(1) - 0.8, 0))
    knots = np.quantile(data.x.unique(), [1 / 3, 2 / 3]).tolist()
    assert np.quantile(data.x, 1 / 3) == 0
    np.testing.assert_allclose(*(logitkit.fit(f"y ~ ns(x, {how})", data).coef for how in (3, f"knots={knots}")))


def test_a_share_of_trials_is_its_count(tmp_path):
    data = {"dose": [1, 2, 3, 4, 5], "n": [40, 50, 40, 25, 20], "share": [0.1, 0.28, 0.45, 0.72, 0.9]}
    model = logitkit.fit("share ~ dose", data, trials="n")
    assert model.coef[1] == pytest.approx(1.024234, abs=1e-6)  # R: glm(share ~ dose, binomial, weights = n).
    np.testing.assert_allclose(logitkit.fit("I(share * n) ~ dose", data, trials="n").coef, model.coef)
    model.save(tmp_path / "m.json")
    assert logitkit.load(tmp_path / "m.json").evaluate(data).log_loss == pytest.approx(model.evaluate().log_loss)
    rounded = logitkit.fit("share ~ x", DATA.assign(share=(DATA.k / DATA.n).round(2)), trials="n")
    np.testing.assert_allclose(rounded.coef, logitkit.fit("k ~ x", DATA, trials="n").coef)
    with pytest.raises(DataError, match=r"0\.28 in row 1, which is no share of 3"):
        logitkit.fit("share ~ dose", data | {"n": [40, 3, 40, 25, 20]}, trials="n")


def test_trials_are_whole_in_a_fit_and_in_new_data():
    halves = DATA.assign(n=DATA.n + 0.5)
    with pytest.raises(DataError, match="n must hold whole numbers"):
        logitkit.fit("k ~ x", halves, trials="n")
    with pytest.raises(DataError, match="n must hold whole numbers"):
        logitkit.fit("k ~ x", DATA, trials="n").evaluate(halves)
