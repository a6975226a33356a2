"""Arguments at the edge of what the methods take."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import logitkit
from logitkit.errors import DataError, SettingError


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=["x", "z", "shift"])
    frame["y"] = (rng.random(200) < expit(frame.x + frame.z)).astype(int)
    frame["three"] = rng.choice(list("abc"), 200)
    return frame


@pytest.fixture(scope="module")
def model(data):
    return logitkit.fit("y ~ x + z", data)


@pytest.mark.parametrize("name", ["weights", "sampling_weights", "trials", "offset", "strata", "cluster"])
def test_an_empty_name_is_no_column(data, name):
    with pytest.raises(SettingError, match="name of a column"):
        logitkit.fit("y ~ x", data, **{name: ""})


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.adjusted_risks("x", at=["a"]),
        lambda model: model.wald_test("x", [1, 2]),
        lambda model: model.wald_test(3),
        lambda model: model.lr_test(3),
        lambda model: model.conf_int("a"),
        lambda model: model.evaluate(folds=3, random_state=-1),
    ],
)
def test_a_bad_argument_is_named(model, call):
    with pytest.raises(SettingError):
        call(model)


def test_numpy_numbers_and_single_values_are_taken(model):
    assert (
        model.evaluate(folds=np.int64(3), random_state=np.int64(1)).auc == model.evaluate(folds=3, random_state=1).auc
    )
    assert model.odds_ratios(per={"x": np.int64(2)}).equals(model.odds_ratios(per={"x": 2}))
    assert model.adjusted_risks("x", at=0.5).equals(model.adjusted_risks("x", at=[0.5]))


def test_a_threshold_cannot_be_set_with_several_classes(data):
    with pytest.raises(SettingError, match="two classes"):
        logitkit.fit("three ~ x", data).threshold = 0.2


def test_a_likelihood_ratio_needs_an_offset_that_the_larger_model_can_give(data, model):
    with pytest.raises(DataError, match="not nested"):
        model.lr_test(logitkit.fit("y ~ x", data, offset="shift"))
    slope_of_one = logitkit.fit("y ~ x", data, offset="z")
    assert model.lr_test(slope_of_one).statistic == pytest.approx(2 * (model.loglik - slope_of_one.loglik))


def test_a_pickle_keeps_the_profiles_already_found(data):
    model = logitkit.fit("y ~ x", data, method="firth")
    summary = str(model.summary())
    assert str(pickle.loads(pickle.dumps(model)).summary()) == summary


def test_risks_are_given_at_a_level_however_it_is_spelt_and_at_no_other(data):
    model = logitkit.fit("y ~ x + C(k)", data.assign(k=np.arange(200) % 3))
    assert model.adjusted_risks("k", at=["2"]).equals(model.adjusted_risks("k", at=[2]))
    with pytest.raises(DataError, match="no level 7"):
        model.adjusted_risks("k", at=[7])


@pytest.mark.parametrize("term", ["I(age >= 65)", "I(age > 64.5)", "C(age >= 65)", "C(floor(age / 65))"])
def test_the_effect_through_a_step_is_its_risk_difference(data, term):
    data = data.assign(age=40 + np.arange(200) % 45)
    rates = data.groupby(data.age >= 65).y.agg(["mean", "size"])
    (effect,) = logitkit.fit(f"y ~ {term}", data).marginal_effects().itertuples()
    assert (effect.type, effect.level) == ("difference", "from 65")
    assert effect.estimate == pytest.approx(rates["mean"].diff().iloc[1])
    assert effect.se == pytest.approx(np.sqrt((rates["mean"] * (1 - rates["mean"]) / rates["size"]).sum()))
    with pytest.raises(SettingError, match="jumps"):
        logitkit.fit(f"y ~ age + {term}", data).marginal_effects()


@pytest.mark.parametrize("unit", [1e-6, 1.0, 1e6])
def test_a_slope_is_exact_in_any_unit_even_beside_zero(data, unit):
    data = data.assign(x=unit * np.append(1e-13, data.x[1:]))
    model = logitkit.fit("y ~ x", data)
    p = model.predict()
    assert model.marginal_effects().estimate[0] == pytest.approx(model.coef[1] * np.mean(p * (1 - p)), rel=1e-6)
