"""The commands print R's numbers, and each option reaches them."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from reference import judges
from reference.printed import html_rows, lines_of, shows, text_rows
from reference.r_answers import CASES, LIKELIHOODS, UNPENALISED, answers, cases, data_of, fitted, limits, numbers, same
from scipy.special import expit
from sklearn import metrics
from support import command, objective_value, plain_newton

import logitkit

BIRTHS = data_of("mle_birthwt")


@pytest.fixture
def rows(tmp_path):
    return tmp_path / "rows.csv"


@pytest.fixture
def fit(rows):
    """Runs `logitkit fit` on one of R's cases."""

    def run(name, *more):
        case = CASES[name]
        data_of(name).to_csv(rows, index=False)
        options = case["options"] | {"event": case.get("event"), "cluster": None, "formula": case["formula"]}
        options["order"] = ", ".join(map(str, options.get("order", [])))
        options["method"] = case["kind"] == "firth" and "firth"
        return command("fit", rows, *(f"--{k.replace('_', '-')}={v}" for k, v in options.items() if v), *more)

    return run


@pytest.fixture
def saved(fit, tmp_path):
    def run(name, *more):
        assert fit(name, "--save", tmp_path / "model.json", *more).code == 0
        return tmp_path / "model.json"

    return run


@cases(*UNPENALISED)
def test_json_holds_the_estimates_and_their_inference(name, fit):
    record, expected = fit(name, "--json").json(), answers(name)
    assert (record["terms"], record["n_obs"]) == (CASES[name]["terms"], expected["n"])
    assert record["n_dropped"] == len(data_of(name)) - len(data_of(name).dropna())
    assert record["outcome"] == CASES[name]["formula"].split()[0]
    for field in {"coef", "se", "loglik", "null_loglik", "aic", "bic", "thresholds"} & set(expected):
        same(record[field], expected[field])
    firth = CASES[name]["kind"] == "firth"
    same(record["p_values"], expected["p_profile" if firth else "p"])
    same(record["conf_int"], expected["ci_profile" if firth else "ci_wald"], 1e-5)
    assert "cross_validation" not in record


@cases(*LIKELIHOODS)
def test_the_text_is_the_models_summary(name, fit):
    printed = text_rows(fit(name).out)
    assert all(row in printed for row in text_rows(fitted(name).summary()))


def test_options_choose_the_errors(fit):
    expected = answers("mle_bacteria_cluster")
    same(fit("mle_bacteria_cluster", "--json", "--cov=hc3").json()["se"], expected["se_hc3"])
    same(fit("mle_bacteria_cluster", "--json", "--cov=hc1", "--cluster=ID").json()["se"], expected["se_cluster_hc1"])


def test_options_choose_the_reference(fit):
    record = fit("mle_birthwt", "--json", "--reference", "race=3").json()
    same(record["coef"][record["terms"].index("C(race)[T.1]")], -answers("mle_birthwt")["coef"]["C(race)[T.3]"])


def test_the_seed_reaches_the_tuning_of_a_penalty(fit):
    model = logitkit.fit(CASES["mle_birthwt"]["formula"], BIRTHS, method="lasso", random_state=3)
    record = fit("mle_birthwt", "--json", "--method=lasso", "--seed=3").json()
    same(record["coef"], model.coef)
    assert set(record["se"]) == {None}


@pytest.mark.parametrize("name", ["mle_birthwt_offset", "mle_esoph_grouped", "mle_ucb_freq_weights", "ordinal_housing"])
def test_accuracy_is_that_of_the_people_fitted(name, fit):
    accuracy = fitted(name).evaluate().accuracy
    same(fit(name, "--json").json()["accuracy"], accuracy)
    assert lines_of(fit(name).out)["Accuracy"].startswith(f"{accuracy:.1%}")


def test_a_matched_study_has_no_accuracy(fit):
    assert fit("conditional_infert", "--json").json()["accuracy"] is None
    assert "Accuracy" not in fit("conditional_infert").out


def test_json_spells_an_infinite_estimate_and_warns_of_it(rows):
    BIRTHS.to_csv(rows, index=False)
    result = command("fit", rows, "--formula", "low ~ I(ptl > 2) + I(bwt < 1200)", "--json")
    assert result.json()["coef"][1:] == ["-inf", "inf"]
    assert result.json()["se"][1:] == [None, None]
    assert "separation" in result.json()["warnings"][0]
    assert "separation" in result.err


def test_folds_are_judged_at_the_threshold_and_drawn_by_the_seed(fit):
    expected, options = fitted("mle_birthwt").evaluate(folds=4, threshold=0.3, random_state=5), ["--threshold=0.3"]
    options += ["--folds=4", "--seed=5"]
    record = fit("mle_birthwt", "--json", *options).json()["cross_validation"]
    same([record["log_loss"], record["sensitivity"]], [expected.log_loss, expected.sensitivity])
    assert str(expected) in fit("mle_birthwt", *options).out


def test_the_table_and_the_report_hold_the_models_odds_ratios(fit, tmp_path):
    assert fit("survey_birthwt", "--table", tmp_path / "a.csv", "--report", tmp_path / "a.html").code == 0
    expected, page = fitted("survey_birthwt").odds_table().rows, html_rows((tmp_path / "a.html").read_text("utf-8"))
    assert list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))[: len(expected)] == expected
    assert "Event: low = 1 (against 0). Rows: 189 used" in (tmp_path / "a.csv").read_text()
    assert all(row in page for row in expected)


@pytest.mark.parametrize(
    ("saving", "scoring", "threshold"),
    [([], [], 0.5), (["--threshold=0.3"], [], 0.3), (["--threshold=0.3"], ["--threshold=0.2"], 0.2)],
)
def test_scoring_uses_the_threshold_given_or_else_the_one_saved(saving, scoring, threshold, saved, rows):
    model, p = saved("mle_birthwt", *saving), fitted("mle_birthwt").predict()
    scored = pd.read_csv(io.StringIO(command("predict", model, rows, *scoring).out))
    same(scored.probability, p)
    assert list(scored.predicted) == list(p > threshold)
    record = command("evaluate", model, rows, "--json", *scoring).json()
    for name, value in judges.binary_measures(BIRTHS.low, p, threshold=threshold).items():
        assert record[name] == pytest.approx(value, abs=1e-7), name
    same(record["confusion"], metrics.confusion_matrix(BIRTHS.low, p > threshold))


def test_evaluate_prints_rs_figures(saved, rows):
    lines, expected = lines_of(command("evaluate", saved("mle_birthwt"), rows).out), answers("mle_birthwt")
    shows(lines["AUC"], expected["auc"], expected["auc_ci_delong"])
    shows(lines["Brier score"], expected["brier"])
    shows(lines["Hosmer-Lemeshow"], *(expected["hosmer_lemeshow"][field] for field in ("stat", "df", "p")))


def test_evaluate_takes_weights(saved, rows):
    record = command("evaluate", saved("mle_birthwt"), rows, "--weights=race", "--json").json()
    area, se = judges.auc_and_error(BIRTHS.low.repeat(BIRTHS.race), fitted("mle_birthwt").predict().repeat(BIRTHS.race))
    same([record["auc"], *record["auc_ci"]], [area, *limits(area, se)])
    assert record["n_obs"] == BIRTHS.race.sum()


@pytest.mark.parametrize("name", ["multinomial_womenlf", "ordinal_housing"])
def test_predict_gives_each_class_and_the_likeliest(name, saved, rows):
    scored = pd.read_csv(io.StringIO(command("predict", saved(name), rows).out)).head()
    classes, p = answers(name)["classes"], numbers(name, "first_rows")[0]
    same(scored[[f"probability_{each}" for each in classes]], p)
    same(scored.probability, p.max(axis=1))
    assert list(scored.predicted) == [classes[k] for k in p.argmax(axis=1)]


def test_predict_counts_the_rows_that_it_could_not_score(saved, rows):
    assert "263 rows" in command("predict", saved("mle_titanic_missing"), rows).err
    assert not command("predict", saved("mle_birthwt"), rows).err


@pytest.mark.parametrize("C", [np.inf, 0.05])
def test_compare_reports_the_least_loss_and_each_solvers_accuracy(C, rows):
    BIRTHS.to_csv(rows, index=False)
    X, y = BIRTHS[["lwt", "ht"]].to_numpy(), BIRTHS.low.to_numpy()
    best = plain_newton(X, y, C)
    least, accuracy = objective_value(best, X, y, C), np.mean((expit(best[0] + X @ best[1:]) > 0.5) == y)
    arguments = ["compare", rows, "--formula=low ~ lwt + ht", "--solver=newton", "--solver=lbfgs"]
    arguments += [f"--C={C}"] * (np.inf > C)
    record, text = command(*arguments, "--json").json(), command(*arguments).out
    same([record["least_loss"], record["n_obs"]], [least, 189])
    shows(text.splitlines()[0], 189, 189, least, digits=10)
    assert [entry["solver"] for entry in record["solvers"]] == ["newton", "lbfgs"]
    for entry in record["solvers"]:
        same(entry["accuracy"], accuracy)
        assert entry["converged"] and 0 <= entry["loss_gap"] < 1e-6
        assert 1 < entry["passes"] < 50 and 0 < entry["seconds"] < 60
        passes, _, _, share, converged = lines_of(text)[entry["solver"]].split("  ")
        assert (passes, share, converged) == (f"{entry['passes']:.0f}", f"{accuracy:.1%}", "yes")
