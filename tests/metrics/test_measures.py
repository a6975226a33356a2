"""Every figure of an evaluation, from given probabilities and from a model on new rows."""

import numpy as np
import pandas as pd
import pytest
from reference import judges
from reference.printed import by_label, html_rows, lines_of, shows
from reference.r_answers import data_of, fitted, limits, same
from scipy.special import expit
from sklearn import metrics

import logitkit
from logitkit.errors import DataError, SettingError
from logitkit.metrics import auc, delong_test, evaluate

rng = np.random.default_rng(0)
Z = rng.normal(size=203)
Y = (1.4 * Z - 0.6 + rng.logistic(size=203) > 0) * 1
P, TIED = expit(Z), expit(Z.round(1))
WEIGHT = rng.integers(4, size=203)
CLASS_P = rng.dirichlet([1, 2, 3], 203)
CLASS_Y = rng.multinomial(1, CLASS_P).argmax(axis=1)
SCORES = pytest.mark.parametrize("p", [P, TIED], ids=["distinct", "tied"])
WEIGHTS = pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
BIRTHS = data_of("mle_birthwt")
TITLES = {
    "accuracy": "Accuracy",
    "log_loss": "Log-loss",
    "brier": "Brier score",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "average_precision": "Average precision",
    "ks": "KS",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
}


def repeated(weight, *columns):
    return [np.repeat(column, 1 if weight is None else weight) for column in columns]


@SCORES
@WEIGHTS
@pytest.mark.parametrize("threshold", [0.5, 0.3])
def test_measures_of_two_classes(p, weight, threshold):
    result = evaluate(Y, p, weight, **{} if threshold == 0.5 else {"threshold": threshold})
    judges.has_measures(result, judges.binary_measures(Y, p, weight, threshold))
    same(result.confusion, metrics.confusion_matrix(Y, p > threshold, sample_weight=weight))
    assert (result.n_obs, result.n_dropped, result.threshold) == (len(*repeated(weight, Y)), 0, threshold)


@WEIGHTS
def test_measures_of_several_classes(weight):
    judges.has_measures(evaluate(CLASS_Y, CLASS_P, weight), judges.class_measures(CLASS_Y, CLASS_P, weight))


def test_two_columns_of_probabilities_mean_the_same_as_the_second():
    judges.has_measures(evaluate(Y, np.c_[1 - P, P]), judges.binary_measures(Y, P))


def test_a_score_that_ranks_backwards_has_the_same_ks():
    judges.has_measures(evaluate(Y, 1 - P), judges.binary_measures(Y, 1 - P))


def test_a_class_with_no_rows_has_no_part_in_the_auc():
    y = CLASS_Y % 2
    same(evaluate(y, CLASS_P).auc, np.mean([metrics.roc_auc_score(y == k, CLASS_P[:, k]) for k in (0, 1)]))


def test_rows_of_one_class_leave_some_measures_undefined():
    result = evaluate([0, 0, 0], [0.1, 0.2, 0.7])
    assert np.isnan([result.auc, *result.auc_ci, result.sensitivity, result.calibration_slope]).all()
    same([result.accuracy, result.specificity], [2 / 3, 2 / 3])
    assert lines_of(result)["AUC"] == "undefined"
    with pytest.raises(DataError, match="both classes"):
        result.best_threshold()


def test_certain_predictions_have_finite_measures():
    result = evaluate([0, 1, 1, 0], [0.0, 1.0, 0.0, 0.5])
    assert 100 < result.log_loss < np.inf
    same(result.brier, 1.25 / 4)


@SCORES
@WEIGHTS
def test_the_auc_has_delongs_error_and_interval(p, weight):
    area, se = judges.auc_and_error(*repeated(weight, Y, p))
    same(auc(Y, p, weight, 0.8), [area, se, *limits(area, se, 0.8)])
    same(evaluate(Y, p, weight).auc_ci, limits(area, se))


def test_the_interval_of_an_auc_stays_between_zero_and_one():
    y, score = [0, 0, 1, 0, 1, 1], np.arange(6)
    assert (auc(y, score).upper, auc(y, -score).lower) == (1, 0)


def test_an_auc_needs_two_of_each_class_for_an_error():
    assert np.isnan(auc([0, 0, 1], [1, 3, 2]).se)
    same(auc([0, 0, 1, 1], [1, 3, 2, 4])[:2], judges.auc_and_error([0, 0, 1, 1], [1, 3, 2, 4]))


def test_delongs_test_counts_weights_as_repeats():
    same(delong_test(Y, P, CLASS_P[:, 0], WEIGHT), delong_test(*repeated(WEIGHT, Y, P, CLASS_P[:, 0])))


def test_scores_in_the_same_order_do_not_differ():
    assert delong_test(Y, P, Z) == (0, 0, 0, 1)


@SCORES
@WEIGHTS
def test_calibration_groups_are_cut_at_the_quantiles(p, weight):
    result, rows = evaluate(Y, p, weight), repeated(weight, Y, p)
    groups = result.calibration()
    same([groups.total, groups.predicted, groups.observed], judges.risk_groups(*rows))
    same(result.calibration(4), judges.risk_groups(*rows, 4))


@SCORES
@WEIGHTS
def test_hosmer_and_lemeshows_test_loses_no_freedom_on_new_rows(p, weight):
    same(evaluate(Y, p, weight).hosmer_lemeshow, judges.hosmer_lemeshow(*repeated(weight, Y, p)))


@SCORES
@WEIGHTS
def test_lift_is_the_rate_in_the_top_share_over_the_overall_rate(p, weight):
    result, rows, shares = evaluate(Y, p, weight), repeated(weight, Y, p), [0.001, 0.25, 0.6, 1]
    same(result.lift(), judges.lift(*rows, 0.1))
    same(result.lift(np.array(shares)), [judges.lift(*rows, share) for share in shares])


@SCORES
@WEIGHTS
@pytest.mark.parametrize(
    "costs",
    [{}, {"false_negative": 4}, {"false_positive": 3}, {"false_positive": 0.2, "false_negative": 0.3}],
    ids=str,
)
def test_the_best_threshold_lies_midway_and_costs_least(p, weight, costs):
    y, scores = repeated(weight, Y, p)
    prices = [costs.get(name, 1) for name in ("false_positive", "false_negative")] if costs else 1 / np.bincount(y)
    edges = np.unique(np.r_[0, p, 1])
    middles = (edges[1:] + edges[:-1]) / 2

    def cost(threshold):
        return np.dot(prices, [np.sum(scores[y == 0] > threshold), np.sum(scores[y == 1] <= threshold)])

    best = evaluate(Y, p, weight).best_threshold(**costs)
    same(cost(best), min(map(cost, middles)))
    assert np.isclose(best, middles).any()


def test_extreme_costs_call_every_row_or_none():
    result = evaluate([1, 0, 1, 0], [0.2, 0.4, 0.6, 0.8])
    same([result.best_threshold(false_negative=99), result.best_threshold(false_positive=99)], [0.1, 0.9])


@pytest.mark.parametrize(
    ("attempt", "error", "word"),
    [
        (lambda: evaluate(Y, P).best_threshold(0), SettingError, "cost"),
        (lambda: evaluate(Y, P).best_threshold(1, np.inf), SettingError, "cost"),
        (lambda: evaluate(Y, P, threshold=1.1), SettingError, "threshold"),
        (lambda: evaluate(Y, P, threshold=-0.1), SettingError, "threshold"),
        (lambda: evaluate(CLASS_Y, CLASS_P).lift(), SettingError, "two classes"),
        (lambda: evaluate(Y, P + 0.5), DataError, "Probabilities"),
        (lambda: evaluate(Y, P - 0.5), DataError, "Probabilities"),
        (lambda: evaluate(CLASS_Y, P), DataError, "Outcomes"),
        (lambda: auc(Y, P[1:]), DataError, "shapes"),
        (lambda: auc([], []), DataError, "shapes"),
        (lambda: auc(["a", "b"], [1, 2]), DataError, "numbers"),
        (lambda: auc([0, 1], [1, np.nan]), DataError, "missing"),
        (lambda: auc([0, 1], [1, 2], [1, -1]), DataError, "weights"),
        (lambda: auc([0, 1], [1, 2], [1, np.inf]), DataError, "weights"),
        (lambda: auc([0, 1], [1, 2], [0, 0]), DataError, "weights"),
    ],
)
def test_input_with_no_answer_is_refused(attempt, error, word):
    with pytest.raises(error, match=word):
        attempt()


def test_a_dict_holds_each_figure_under_its_name():
    result, expected = evaluate(Y, P, threshold=0.3), judges.binary_measures(Y, P, threshold=0.3)
    record = result.to_dict()
    same([record[name] for name in expected], expected)
    same([result[name] for name in expected], expected)
    same(record["auc_ci"], limits(*judges.auc_and_error(Y, P)))
    same([record["hosmer_lemeshow"][name] for name in ("statistic", "df", "p_value")], judges.hosmer_lemeshow(Y, P))
    assert (record["threshold"], record["n_obs"], record["classes"]) == (0.3, 203, [0, 1])


@pytest.mark.parametrize("read", [lines_of, lambda result: by_label(html_rows(result._repr_html_()))])
def test_a_printed_evaluation_shows_each_figure_beside_its_name(read):
    lines, expected = read(evaluate(Y, P, threshold=0.3)), judges.binary_measures(Y, P, threshold=0.3)
    for name, title in TITLES.items():
        shows(lines[title], expected[name])
    shows(lines["AUC"], expected["auc"], limits(*judges.auc_and_error(Y, P)))
    shows(lines["Hosmer-Lemeshow"], judges.hosmer_lemeshow(Y, P))
    shows(lines["Threshold"], 1, 0.3)
    shows(lines["Rows"], 203)
    assert lines["Observed"] == "Predicted 0  Predicted 1"
    shows(f"{lines['0']} {lines['1']}", *metrics.confusion_matrix(Y, P > 0.3))


def test_a_printed_evaluation_has_a_line_for_each_class():
    lines, expected = lines_of(evaluate(CLASS_Y, CLASS_P)), judges.class_measures(CLASS_Y, CLASS_P)
    assert lines["Observed"].startswith("Predicted 0  Predicted 1  Predicted 2  Sensitivity  Specificity  Precision")
    for k in range(3):
        shows(lines[str(k)], *(expected[name][k] for name in ("confusion", "sensitivity", "specificity", "precision")))
    shows(lines["AUC"], expected["auc"])


def test_a_model_is_judged_on_new_rows_at_its_own_threshold():
    model, new = logitkit.fit("low ~ lwt + smoke", BIRTHS[::2]), BIRTHS[1::2]
    model.threshold, p = 0.3, model.predict(new)
    judges.has_measures(model.evaluate(new), judges.binary_measures(new.low, p, threshold=0.3))
    judges.has_measures(model.evaluate(new, threshold=0.4), judges.binary_measures(new.low, p, threshold=0.4))
    judges.has_measures(model.evaluate(), judges.binary_measures(BIRTHS.low[::2], model.predict(), threshold=0.3))
    same(model.evaluate(new).hosmer_lemeshow, judges.hosmer_lemeshow(new.low, p))
    assert "training" not in lines_of(model.evaluate(new))["Figures from"]
    assert list(model.predict_class(new)) == list(p > 0.3)


def test_rows_that_cannot_be_judged_are_counted():
    data = data_of("mle_titanic_missing")
    result = fitted("mle_titanic_missing").evaluate(data)
    assert (result.n_obs, result.n_dropped) == (1046, 263)
    shows(lines_of(result)["Rows"], 1046, 263)
    with pytest.raises(DataError, match="No row"):
        fitted("mle_titanic_missing").evaluate(data[data.age.isna()])


def test_new_rows_bring_the_fits_weights_if_they_have_them():
    model, new = logitkit.fit("low ~ lwt + smoke", BIRTHS[::2], weights="ftv"), BIRTHS[1::2]
    p = model.predict(new)
    judges.has_measures(model.evaluate(new), judges.binary_measures(new.low, p, new.ftv))
    judges.has_measures(model.evaluate(new, weights="race"), judges.binary_measures(new.low, p, new.race))
    judges.has_measures(model.evaluate(new.drop(columns="ftv")), judges.binary_measures(new.low, p))
    assert model.evaluate(new).n_dropped == np.sum(new.ftv == 0)


def test_sampling_weights_count_in_the_measures_but_add_no_rows():
    model, data = fitted("survey_birthwt"), data_of("survey_birthwt")
    for result in model.evaluate(), model.evaluate(data), model.evaluate(data.assign(w=(data.w * 3).round())):
        judges.has_measures(result, judges.binary_measures(data.low, model.predict(), data.w))
        assert result.n_obs == len(data)
        assert np.isnan(result.hosmer_lemeshow.p_value)


def test_under_sampling_weights_the_auc_has_the_error_of_a_weighted_mean():
    model, data = fitted("survey_birthwt"), data_of("survey_birthwt")
    p, event = model.predict(), data.low == 1
    wins = (np.sign(p[event, None] - p[~event]) + 1) / 2
    first, second = (w.to_numpy() / w.sum() for w in (data.w[event], data.w[~event]))
    area = first @ wins @ second
    variance = sum(
        len(part) * part.var(ddof=1) for part in (first * (wins @ second - area), second * (first @ wins - area))
    )
    same(model.evaluate().auc_ci, limits(area, np.sqrt(variance)))


@pytest.mark.parametrize(("name", "outcome"), [("multinomial_womenlf", "partic"), ("ordinal_housing", "Sat")])
def test_a_model_of_several_classes_is_judged_in_their_order(name, outcome):
    model, data = fitted(name), data_of(name)
    y = pd.Categorical(data[outcome], model.classes).codes
    for result in model.evaluate(), model.evaluate(data):
        judges.has_measures(result, judges.class_measures(y, model.predict(), data.get("Freq")))
        assert result.classes == model.classes


@pytest.mark.parametrize(("cost", "threshold"), [(0.99, 0.3), (1.01, 0.8)])
def test_a_slight_change_of_cost_tips_the_threshold(cost, threshold):
    same(evaluate([0, 1, 0], [0.2, 0.4, 0.6]).best_threshold(false_positive=cost), threshold)


def test_a_constant_risk_has_a_calibration_intercept_but_no_slope():
    result = evaluate([0, 0, 0, 1], [0.5] * 4)
    same(result.calibration_intercept, np.log(1 / 3))
    assert np.isnan(result.calibration_slope)


def test_two_groups_of_the_rows_fitted_leave_nothing_to_test():
    test = logitkit.fit("low ~ smoke", BIRTHS).evaluate().hosmer_lemeshow
    assert test.df == 0
    assert np.isnan(test.p_value)
