"""Estimates, errors, intervals and tests of each family."""

import numpy as np
import pytest
from reference.r_answers import (
    CASES,
    LIKELIHOODS,
    UNPENALISED,
    answers,
    cases,
    data_of,
    fitted,
    limits,
    numbers,
    plain,
    same,
    two_sided,
)
from scipy import stats

import logitkit
from logitkit.errors import AliasingWarning, DataError, SettingError

TEST = ["statistic", "df", "p_value"]


def same_fields(name, *fields):
    for field in fields:
        same(getattr(fitted(name), field), answers(name)[field])


def same_tests(table, expected, tolerance=1e-6):
    assert list(table.term) == list(expected)
    same(table[TEST], expected, tolerance)


@cases(*UNPENALISED)
def test_estimates_and_their_errors(name):
    model = fitted(name)
    assert model.terms == CASES[name]["terms"]
    assert model.n_obs == answers(name)["n"]
    same_fields(name, "coef", "se", "loglik")


@cases(*UNPENALISED, having="cov")
def test_covariances(name):
    np.testing.assert_allclose(fitted(name).cov, answers(name)["cov"], rtol=1e-6, atol=1e-12)


@cases(*LIKELIHOODS, "survey")
def test_wald_intervals_and_p_values(name):
    model = fitted(name)
    same(model.p_values, answers(name)["p"])
    same(model.conf_int(), answers(name)["ci_wald"])
    same(model.conf_int(0.8), limits(numbers(name, "coef"), numbers(name, "se"), 0.8))


@cases(*LIKELIHOODS, "firth")
def test_profile_intervals(name):
    model = fitted(name)
    same(model.conf_int(method="profile"), answers(name)["ci_profile"], 1e-5)
    same(model.conf_int(0.9, "profile").reshape(-1, 2), answers(name)["ci_profile_90"], 1e-5)


def test_editing_an_interval_does_not_change_the_next():
    model = fitted("mle_birthwt")
    model.conf_int(method="profile")[:] = 0
    same(model.conf_int(method="profile"), answers("mle_birthwt")["ci_profile"], 1e-5)


@cases(*LIKELIHOODS)
def test_measures_of_fit(name):
    same_fields(name, "null_loglik", "aic", "bic", "df_resid")
    same(fitted(name).penalized_loglik, answers(name)["loglik"])
    assert fitted(name).pseudo_r2 == pytest.approx(answers(name)["pseudo_r2"])


@cases(*LIKELIHOODS)
def test_deviances(name):
    model, expected = fitted(name), answers(name)
    same(model.deviance, expected.get("deviance", -2 * expected["loglik"]))
    same(model.null_deviance, expected.get("null_deviance", -2 * expected["null_loglik"]))


def test_without_an_intercept_the_null_model_has_even_odds():
    model = logitkit.fit("low ~ 0 + age", data_of("mle_birthwt"))
    same(model.null_loglik, 189 * np.log(0.5))
    assert (model.terms, model.df_resid, model.formula) == (["age"], 188, "low ~ 0 + age")


def test_the_log_likelihood_function_leaves_out_the_binomial_coefficients():
    data, log_odds = data_of("mle_esoph_grouped"), fitted("mle_esoph_grouped").predict(kind="log-odds")
    found = logitkit.log_likelihood(data.ncases / data.subjects, log_odds, data.subjects)
    same(found, answers("mle_esoph_grouped")["loglik_kernel"])


@cases(*UNPENALISED, having="se_hc0")
def test_robust_errors(name):
    for kind in "hc0", "hc1", "hc3":
        if expected := answers(name).get(f"se_{kind}"):
            model = fitted(name, cov=kind)
            same(model.se, expected)
            same(model.p_values, two_sided(numbers(name, "coef"), plain(expected)), 1e-5)
            same(model.conf_int(), limits(numbers(name, "coef"), plain(expected)), 1e-5)


@cases(*UNPENALISED, having="se_cluster")
def test_cluster_errors(name):
    same(fitted(name, clustered=True, cov="hc0").se, answers(name)["se_cluster"])
    same(fitted(name, clustered=True, cov="hc1").se, answers(name)["se_cluster_hc1"])


@cases("ordinal")
def test_thresholds_and_their_errors(name):
    same_fields(name, "thresholds", "thresholds_se")
    for kind, expected in answers(name)["thresholds_robust"].items():
        model = fitted(name, clustered="cluster" in kind, cov="hc1" if "hc1" in kind else "hc0")
        same(model.thresholds_se, expected)


@cases("ordinal")
def test_brants_test(name):
    same_tests(fitted(name).proportional_odds_test(), answers(name)["brant"], 1e-5)


@cases("firth")
def test_firths_method_infers_from_the_penalised_likelihood(name):
    model, expected = fitted(name), answers(name)
    same(model.penalized_loglik, expected["penalized_loglik"])
    same(model.p_values, expected["p_profile"])
    same(model.conf_int(), expected["ci_profile"], 1e-5)
    same(model.conf_int(method="wald"), expected["ci_wald"])
    assert (model.se > numbers(name, "se_augmented")).all()


@cases(*LIKELIHOODS, "firth")
def test_terms_get_likelihood_ratio_tests(name):
    table = fitted(name).term_tests()
    same_tests(table, answers(name)["lr_tests"])
    assert set(table.test) == {"lr"}


@cases(*UNPENALISED)
def test_terms_get_wald_tests_on_request(name):
    table = fitted(name).term_tests("wald")
    same_tests(table, answers(name)["wald_tests"])
    assert set(table.test) == {"wald"}


def test_sampling_weights_make_wald_tests_the_default():
    same_tests(fitted("survey_birthwt").term_tests(), answers("survey_birthwt")["wald_tests"])


def test_robust_errors_make_wald_tests_the_default():
    coef, se = (answers("mle_birthwt")[field]["age"] for field in ("coef", "se_hc3"))
    same(fitted("mle_birthwt", cov="hc3").term_tests().statistic[0], (coef / se) ** 2)


@cases(*LIKELIHOODS)
def test_a_loaded_model_keeps_its_inference(name, tmp_path):
    fitted(name).save(tmp_path / "model.json")
    model, expected = logitkit.load(tmp_path / "model.json"), answers(name)
    for field in "n_obs", "coef", "se", "loglik", "null_loglik", "aic", "bic":
        same(getattr(model, field), expected[field.removesuffix("_obs")])
    same(model.deviance, expected.get("deviance", -2 * expected["loglik"]))
    same(model.term_tests()[TEST], expected["wald_tests"])


@pytest.mark.parametrize(
    ("name", "term"),
    [
        ("mle_birthwt", "C(race)"),
        ("mle_esoph_grouped", "tobgp"),
        ("mle_ucb_freq_weights", "Gender"),
        ("multinomial_womenlf", "region"),
        ("ordinal_housing", "Type"),
        ("conditional_infert", "induced"),
    ],
)
def test_nested_models_are_compared_in_either_order(name, term):
    case = CASES[name]
    options = case["options"] | {"event": case.get("event"), "cluster": None}
    smaller = logitkit.fit(f"{case['formula']} - {term}", data_of(name), **options)
    same(fitted(name).lr_test(smaller), answers(name)["lr_tests"][term])
    same(smaller.lr_test(fitted(name)), answers(name)["lr_tests"][term])


@pytest.mark.parametrize(
    ("formula", "options", "error", "word"),
    [
        ("low ~ age", {"method": "firth"}, SettingError, "likelihood"),
        ("low ~ age", {"cov": "hc0"}, SettingError, "likelihood"),
        ("ui ~ age", {}, DataError, "outcomes"),
        ("low ~ age", {"weights": "race"}, DataError, "weights"),
        ("low ~ ftv", {}, DataError, "nested"),
    ],
)
def test_models_whose_likelihoods_cannot_be_compared_are_refused(formula, options, error, word):
    with pytest.raises(error, match=word):
        fitted("mle_birthwt").lr_test(logitkit.fit(formula, data_of("mle_birthwt"), **options))


@cases(*UNPENALISED, having="cov")
def test_a_matrix_of_contrasts_is_tested_against_its_values(name):
    coef, cov = numbers(name, "coef").ravel(), numbers(name, "cov")
    matrix = np.random.default_rng(0).normal(size=(2, len(coef)))
    gap = np.sqrt(np.diag(matrix @ cov @ matrix.T)) * [0.5, 0.7]
    statistic = gap @ np.linalg.solve(matrix @ cov @ matrix.T, gap)
    same(fitted(name).wald_test(matrix, matrix @ coef - gap), [statistic, 2, stats.chi2.sf(statistic, 2)], 1e-5)


@pytest.mark.parametrize("contrast", [{"spontaneous": 2, "induced": -1}, [2, -1], np.array([2, -1]), [[2.0, -1.0]]])
def test_one_contrast_may_be_written_in_several_ways(contrast):
    coef, cov, row = numbers("conditional_infert", "coef"), numbers("conditional_infert", "cov"), np.array([2, -1])
    z = (row @ coef - 1.5) / np.sqrt(row @ cov @ row)
    same(fitted("conditional_infert").wald_test(contrast, 1.5), [z**2, 1, two_sided(z, 1)])


def test_a_redundant_contrast_adds_no_degree_of_freedom():
    names = ["C(race)[T.2]", "C(race)[T.3]"]
    model, expected = fitted("mle_birthwt"), answers("mle_birthwt")["wald_tests"]["C(race)"]
    same(model.wald_test(names), expected)
    same(model.wald_test([*names, dict.fromkeys(names, 1)]), expected)


@cases("ordinal", "conditional")
def test_a_coefficient_is_tested_by_its_name(name):
    same([fitted(name).wald_test(term).p_value for term in CASES[name]["terms"]], answers(name)["p"])


def test_a_multinomial_contrast_names_its_class():
    test = fitted("multinomial_womenlf").wald_test("hincome (class parttime)")
    same(test.p_value, answers("multinomial_womenlf")["p"]["parttime"]["hincome"])


@pytest.mark.parametrize(("contrast", "word"), [("weight", "weight"), ([1, 0], "multipliers")])
def test_a_contrast_that_fits_no_coefficient_is_refused(contrast, word):
    with pytest.raises(SettingError, match=word):
        fitted("mle_birthwt").wald_test(contrast)


@cases(*LIKELIHOODS, having="vif")
def test_variance_inflation(name):
    table, expected = fitted(name).vif(), answers(name)
    df = np.array([test["df"] for test in expected["lr_tests"].values()])
    assert list(table.term) == list(expected["vif"])
    same(table.vif, expected["vif"])
    same(table.df, df)
    same(table.scaled, numbers(name, "vif") ** (1 / (2 * df)))


def test_variance_inflation_ignores_robust_errors():
    same(fitted("mle_birthwt", cov="hc3").vif().vif, answers("mle_birthwt")["vif"])


@cases("mle")
def test_selection_keeps_the_terms_that_step_keeps(name):
    def terms(model):
        return set(model.formula.partition(" ~ ")[2].split(" + ")) - {"1"}

    model, expected = fitted(name), answers(name)["selected"]
    first = model.formula.split(" ~ ")[1].split(" + ")[0]
    assert terms(model.select()) == set(expected["aic"])
    assert terms(model.select("bic")) == set(expected["bic"])
    assert terms(model.select("bic", keep=[first])) == set(expected["bic_keeping_first"])


def test_selection_brings_back_a_term_that_it_dropped():
    """On these rows, dropping alone ends at a model that one more term would improve."""
    rng = np.random.default_rng(20)
    X = rng.normal(size=(80, 5)) @ rng.normal(size=(5, 5))
    data = dict(zip("abcde", X.T, strict=True)) | {"y": X[:, 0] / 2 + rng.logistic(size=80) > 0}
    best = logitkit.fit("y ~ .", data).select()
    kept = set(best.terms[1:])
    for move in "abcde":
        assert logitkit.fit(" + ".join(["y ~ 1", *kept ^ {move}]), data).aic > best.aic


@pytest.mark.parametrize(
    ("name", "attempt", "word"),
    [
        ("survey_birthwt", lambda model: model.select(), "sampling weights"),
        ("survey_birthwt", lambda model: model.conf_int(method="profile"), "sampling weights"),
        ("firth_birthwt", lambda model: model.select(), "maximum likelihood"),
        ("mle_birthwt", lambda model: model.select(keep=["weight"]), "weight"),
        ("mle_birthwt", lambda model: model.select("cp"), "criterion"),
        ("mle_birthwt", lambda model: model.conf_int(1), "level"),
        ("mle_birthwt", lambda model: model.conf_int(0), "level"),
        ("mle_birthwt", lambda model: model.conf_int(method="exact"), "method"),
        ("mle_birthwt", lambda model: model.term_tests("score"), "test"),
        ("mle_birthwt", lambda model: model.proportional_odds_test(), "ordinal"),
    ],
)
def test_a_question_with_no_answer_is_refused(name, attempt, word):
    with pytest.raises(SettingError, match=word):
        attempt(fitted(name))


def test_models_of_different_families_are_not_compared():
    births = data_of("mle_birthwt")
    with pytest.raises(DataError, match="kinds"):
        logitkit.fit("race ~ age", births, order=[1, 2, 3]).lr_test(logitkit.fit("race ~ age + lwt", births))


@pytest.mark.parametrize(
    ("name", "column"), [("multinomial_womenlf", "hincome"), ("ordinal_beps", "Blair"), ("mle_birthwt", "age")]
)
def test_an_aliased_term_changes_no_other_number(name, column):
    case, data, expected = CASES[name], data_of(name), answers(name)
    with pytest.warns(AliasingWarning):
        formula, options = f"{case['formula']} + twin", case["options"] | {"cluster": None}
        model = logitkit.fit(formula, data.assign(twin=2 * data[column]), **options)
    assert np.isnan([model.coef[..., -1], model.se[..., -1]]).all()
    same([model.coef[..., :-1], model.se[..., :-1]], [numbers(name, "coef"), numbers(name, "se")])
    same([model.aic, model.df_resid], [expected["aic"], expected["df_resid"]])
    same(model.term_tests("wald")[TEST][:-1], expected["wald_tests"])
