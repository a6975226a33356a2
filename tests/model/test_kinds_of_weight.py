"""Only whole numbers repeat a row. A fraction may be the outcome, and a likelihood ratio needs only the same rows."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from reference.r_answers import answers, data_of, fitted, same
from support import command

import logitkit
from logitkit import LogisticRegression, metrics
from logitkit.errors import DataError, SettingError

BIRTHS = data_of("mle_birthwt")
X, Y = BIRTHS[["lwt", "smoke"]].to_numpy(float), BIRTHS.low.to_numpy()
REPEATS, FRACTIONS = 1 + BIRTHS.ftv.to_numpy(), 0.001 * BIRTHS.age.to_numpy()


def figures(model):
    return [*model.coef, *model.se, model.n_obs, model.loglik, model.null_loglik]


def estimated(on_dask, sample_weight, class_weight=None):
    rows = da.from_array(X, (70, 2)) if on_dask else X
    return LogisticRegression(C=np.inf, class_weight=class_weight).fit(rows, Y, sample_weight).model_


@pytest.mark.parametrize("on_dask", [False, True])
def test_an_estimators_weights_mean_what_they_mean_in_a_formula(on_dask):
    data = BIRTHS.assign(n=REPEATS, w=FRACTIONS, by_class=1 + 2 * Y)
    for model, settings in [
        (estimated(on_dask, REPEATS), {"weights": "n"}),
        (estimated(on_dask, REPEATS, {0: 1, 1: 1}), {"weights": "n"}),
        (estimated(on_dask, FRACTIONS), {"sampling_weights": "w"}),
        (estimated(on_dask, None, {0: 1, 1: 3}), {"sampling_weights": "by_class"}),
    ]:
        expected = logitkit.fit("low ~ lwt + smoke", data, **settings)
        same(figures(model), figures(expected))
        assert model.summary().facts[1] == expected.summary().facts[1]
    expected = logitkit.fit("low ~ lwt + smoke", data.loc[data.index.repeat(REPEATS)], sampling_weights="by_class")
    same(figures(estimated(on_dask, REPEATS, {0: 1, 1: 3})), figures(expected))


def test_a_row_without_weight_is_not_counted():
    model = estimated(False, FRACTIONS * (np.arange(189) >= 9))
    assert model.summary().facts[1] == ("Rows", "180 used, with 59 events")


@pytest.mark.parametrize("scale", [1 / 189, 2.5])
def test_equal_fractional_weights_change_no_measure(scale):
    p, other, weights = fitted("mle_birthwt").predict(), -X[:, 0], np.full(189, scale)
    plain, weighted = metrics.evaluate(Y, p), metrics.evaluate(Y, p, weights)
    assert weighted.n_obs == 189 and np.isnan(weighted.hosmer_lemeshow.p_value)
    same([*weighted.auc_ci, *weighted.confusion.ravel()], [*plain.auc_ci, *plain.confusion.ravel()])
    same(weighted.calibration(), plain.calibration())
    same(metrics.auc(Y, p, weights), metrics.auc(Y, p))
    same(metrics.delong_test(Y, p, other, weights), metrics.delong_test(Y, p, other))


def test_the_auc_of_unequal_fractional_weights_is_a_surveys():
    model = logitkit.fit("low ~ lwt", BIRTHS.assign(w=FRACTIONS), sampling_weights="w")
    same(metrics.auc(Y, model.predict(), FRACTIONS)[2:], model.evaluate().auc_ci)


@pytest.mark.parametrize("route", ["memory", "streamed", "loaded"])
def test_a_fraction_with_robust_errors_is_a_fractional_logit(route, tmp_path):
    model, expected = fitted("fraction_esoph"), answers("fraction_esoph")
    data_of("fraction_esoph").to_csv(tmp_path / "d.csv")
    if route == "streamed":
        model = logitkit.fit(model.formula, tmp_path / "d.csv", cov="hc0", memory="1KB")
    if route == "loaded":
        model.save(tmp_path / "m.json")
        model = logitkit.load(tmp_path / "m.json")
    for field in "coef", "se", "deviance", "null_deviance":
        same(getattr(model, field), expected[field])
    assert f"share, a fraction with a mean of {data_of('fraction_esoph').share.mean():.4g}" in model.summary()
    assert np.isnan([model.aic, model.bic]).all() and "AIC" not in model.summary()
    assert "events" not in list(model.odds_ratios().columns)
    with pytest.raises(SettingError, match="share is a fraction"):
        model.evaluate(tmp_path / "d.csv")
    model.report(tmp_path / "r.html")


def test_the_command_fits_a_fraction_and_says_how_to(tmp_path):
    data_of("fraction_esoph").to_csv(tmp_path / "d.csv")
    arguments = "fit", tmp_path / "d.csv", "--formula=share ~ alcgp + tobgp"
    record = command(*arguments, "--cov=hc0", "--json").json()
    same(record["se"], answers("fraction_esoph")["se"])
    assert record["accuracy"] is None and "hc0" in command(*arguments).err


@pytest.mark.parametrize(
    ("values", "classes"), [([0.2, 0.8], [0.2, 0.8]), ([0, 1, 2], [0, 1, 2]), ([0, 0.5, 1], [0, 1])]
)
def test_only_more_than_two_values_from_0_to_1_are_a_fraction(values, classes):
    assert logitkit.fit("y ~ x", {"y": np.resize(values, 189), "x": X[:, 0]}, cov="hc0").classes == classes


@pytest.mark.parametrize("values", [[0, 0.5, 1.01], [-0.01, 0.5, 1]])
def test_a_fraction_stays_from_0_to_1(values):
    with pytest.raises(DataError, match="does not look like classes"):
        logitkit.fit("y ~ x", {"y": np.resize(values, 189), "x": X[:, 0]}, cov="hc0")


@pytest.mark.parametrize("how", [{}, {"strata": "age"}, {"weights": "n"}, {"offset": "n"}])
def test_a_likelihood_ratio_takes_the_same_rows_in_any_order_and_frame(how):
    data = BIRTHS.assign(n=REPEATS, race=BIRTHS.race.map(dict(enumerate("wbo", 1))))
    large = logitkit.fit("low ~ lwt + race + smoke", data, **how)
    other = data.sample(frac=1, random_state=0).assign(race=lambda d: pd.Categorical(d.race, list("owb")))
    other = pd.concat([other[:3].assign(lwt=np.nan), other])
    expected = large.lr_test(logitkit.fit("low ~ lwt + race", data, **how))
    same(large.lr_test(logitkit.fit("low ~ lwt + race", other, **how)), expected)
    with pytest.raises(DataError, match=r"rows differ|different outcomes"):
        large.lr_test(logitkit.fit("low ~ lwt + race", data.assign(low=np.roll(Y, 20)), **how))


def test_firths_profiles_outlast_the_rows():
    model = fitted("firth_birthwt")
    kept = pickle.loads(pickle.dumps(model))
    assert str(kept.summary()) == str(model.summary())
    assert "90% Wald interval" in kept.summary(0.9) and "90% interval" in model.summary(0.9)
    with pytest.raises(SettingError, match=r"rows.*wald"):
        kept.conf_int(0.9)
