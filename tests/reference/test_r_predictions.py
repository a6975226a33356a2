"""Predictions, their intervals, residuals and measures of performance."""

import numpy as np
import pytest
from reference.r_answers import CASES, answers, cases, data_of, fitted, limits, numbers, same
from scipy.special import expit, logit

import logitkit
from logitkit.errors import SeparationWarning, SettingError

SCALES = {"probability": expit, "odds": np.exp, "log-odds": np.asarray}


def first_rows(name):
    data = data_of(name)
    return data.dropna().head(), answers(name)["first_rows"]


@cases("mle", "firth", having="first_rows")
@pytest.mark.parametrize("kind", SCALES)
def test_predictions_on_each_scale(name, kind):
    rows, expected = first_rows(name)
    same(fitted(name).predict(rows, kind=kind), SCALES[kind](logit(expected["fitted"])))


@cases("mle")
@pytest.mark.parametrize(("kind", "level"), [("probability", None), ("odds", 0.9), ("log-odds", 0.5)])
def test_intervals_for_predictions(name, kind, level):
    (rows, expected), scale = first_rows(name), SCALES[kind]
    table = fitted(name).predict(rows, kind=kind, interval=True, **{"level": level} if level else {})
    z, se = logit(expected["fitted"]), expected["se_link"]
    assert list(table.columns) == [kind.replace("-", "_"), "lower", "upper", "se_log_odds"]
    same(table, np.column_stack([scale(z), scale(limits(z, se, level or 0.95)), se]))


def test_intervals_for_predictions_follow_robust_errors():
    data, cov = data_of("survey_birthwt"), numbers("survey_birthwt", "cov")
    X = np.column_stack([np.ones(len(data)), data.lwt, data.race == 2, data.race == 3, data.smoke])
    same(fitted("survey_birthwt").predict(interval=True).se_log_odds, np.sqrt(np.diag(X @ cov @ X.T)))


def test_a_row_with_a_missing_value_keeps_its_place_and_has_no_interval():
    data, model = data_of("mle_titanic_missing"), fitted("mle_titanic_missing")
    for table in model.predict(interval=True), model.predict(data, interval=True):
        assert list(table.isna().all(axis=1)) == list(data.age.isna())
    assert model.predict(data[data.age.isna()], interval=True).isna().all(axis=None)


@cases("multinomial", "ordinal")
def test_probabilities_of_each_class(name):
    model, (rows, expected) = fitted(name), first_rows(name)
    assert model.classes == answers(name)["classes"]
    same(model.predict(rows), expected["proba"])
    same(model.predict_one(rows.iloc[2].to_dict()), expected["proba"][2])
    assert list(model.predict_class(rows)) == [model.classes[k] for k in np.argmax(expected["proba"], axis=1)]


@cases("multinomial")
def test_multinomial_odds_are_against_the_first_class(name):
    rows, expected = first_rows(name)
    p = np.array(expected["proba"])
    same(fitted(name).predict(rows, kind="odds"), p[:, 1:] / p[:, :1])


@cases("ordinal")
def test_ordinal_log_odds_leave_out_the_thresholds(name):
    rows, expected = first_rows(name)
    lowest = logit(np.array(expected["proba"])[:, 0])
    np.testing.assert_allclose(
        fitted(name).predict(rows, kind="log-odds"), answers(name)["thresholds"][0] - lowest, atol=1e-6
    )


def test_conditional_odds_have_no_intercept():
    data = data_of("conditional_infert")
    z = data[["spontaneous", "induced"]] @ numbers("conditional_infert", "coef")
    same(fitted("conditional_infert").predict(data, kind="odds"), np.exp(z))


def test_a_row_is_called_an_event_only_above_the_threshold():
    model, (rows, expected) = fitted("mle_birthwt"), first_rows("mle_birthwt")
    p = np.array(expected["fitted"])
    assert list(model.predict_class(rows)) == list(p > 0.5)
    assert list(model.predict_class(rows, 0.2)) == list(p > 0.2)
    assert list(model.predict_class(rows, model.predict(rows)[0])) == list(p > p[0])
    assert model.predict_class(rows, 0).all()
    assert not model.predict_class(rows, 1).any()


@cases("mle")
def test_residuals_and_influence(name):
    table, (rows, expected) = fitted(name).influence(), first_rows(name)
    columns = {
        "fitted": "fitted",
        "residual": "resid",
        "pearson_residual": "pearson_resid",
        "deviance_residual": "deviance_resid",
        "leverage": "leverage",
        "cooks_distance": "cooks",
    }
    assert list(table.columns) == ["row", *columns]
    assert list(table.row) == list(data_of(name).dropna().index)
    for column, field in columns.items():
        same(table[column][: len(rows)], expected[field])


@pytest.mark.parametrize("name", ["mle_birthwt", "mle_esoph_grouped"])
def test_deviance_residuals_add_up_to_the_deviance(name):
    same(np.sum(fitted(name).influence().deviance_residual ** 2), answers(name)["deviance"])


@pytest.mark.parametrize("attempt", [lambda model: model.influence(), lambda model: model.predict(interval=True)])
def test_influence_and_intervals_are_for_binary_models(attempt):
    with pytest.raises(SettingError, match="binary"):
        attempt(fitted("ordinal_housing"))


@cases("mle")
def test_performance_on_the_rows_fitted(name):
    model, expected = fitted(name), answers(name)
    for evaluation in model.evaluate(), model.evaluate(data_of(name)):
        assert "training" in evaluation.basis
        assert evaluation.n_obs == expected.get("n_trials", expected["n"])
        same(evaluation.auc, expected["auc"])
        same(evaluation.auc_ci, expected["auc_ci_delong"])
        same(evaluation.brier, expected["brier"])


@cases("mle")
def test_hosmer_and_lemeshows_test(name):
    evaluation, expected = fitted(name).evaluate(), answers(name)["hosmer_lemeshow"]
    same(evaluation.calibration().total, [size for size in expected["group_sizes"] if size])
    same(evaluation.hosmer_lemeshow, [expected["stat"], expected["df"], expected["p"]])


@cases("metrics")
def test_delongs_intervals(name):
    data, expected = data_of(name), answers(name)
    y = data.type == CASES[name]["event"]
    for score in CASES[name]["terms"]:
        found = logitkit.metrics.auc(y, data[score])
        same([found.estimate, found.se], [expected["auc"][score], expected["auc_se_delong"][score]])
        same([found.lower, found.upper], expected["auc_ci_delong"][score])
        same(logitkit.metrics.auc(y, data[score], level=0.9)[2:], expected["auc_ci_delong_90"][score])


@cases("metrics")
def test_delongs_test(name):
    data, areas, expected = data_of(name), answers(name)["auc"], answers(name)["delong_test"]
    first, second = expected["scores"]
    y, gap = data.type == CASES[name]["event"], areas[first] - areas[second]
    for pair, sign in ((first, second), 1), ((second, first), -1):
        test = logitkit.metrics.delong_test(y, *(data[score] for score in pair))
        same([test.difference, test.se], [sign * gap, gap / expected["z"]])
        same([test.z, test.p_value], [sign * expected["z"], expected["p"]])


def test_rows_that_are_predicted_perfectly_have_no_influence_and_no_interval():
    births = data_of("mle_birthwt")
    with pytest.warns(SeparationWarning):
        model = logitkit.fit("low ~ age + I(ptl > 2) + I(bwt < 1200)", births)
    perfect = (births.ptl > 2) | (births.bwt < 1200)
    table, rest = model.influence(), logitkit.fit("low ~ age", births[~perfect])
    columns = ["fitted", "pearson_residual", "deviance_residual", "leverage"]
    same(table[columns][~perfect], rest.influence()[columns])
    np.testing.assert_allclose(table.fitted[perfect], births.low[perfect], atol=1e-9)
    np.testing.assert_allclose(table[columns[1:]][perfect], 0, atol=1e-9)
    same(model.predict(interval=True)[~perfect], rest.predict(interval=True))
    assert model.predict(interval=True).se_log_odds[perfect].isna().all()
