"""CR2 and Satterthwaite's degrees of freedom, against R and against their definitions."""

import numpy as np
import pandas as pd
import pytest
from reference.printed import lines_of, shows
from reference.r_answers import answers, cases, fitted, numbers, same
from scipy import linalg, stats
from scipy.special import expit, log_softmax
from support import command, quietly

import logitkit
from logitkit.errors import DataError, SettingError
from logitkit.fitting.covariances import bias_reduced, shares


def study(n_clusters=10, size=40, seed=0):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(n_clusters), rng.integers(size // 2, 2 * size, n_clusters))
    data = pd.DataFrame({"g": g, "treated": g % 2, "x": rng.normal(size=len(g))})
    z = data.x / 2 + rng.normal(size=n_clusters)[g] / 2 + rng.logistic(size=len(g))
    return data.assign(y=(z > 0) * 1, grade=np.digitize(z, [-1, 1]), level=rng.integers(40, size=len(g)))


def by_definition(X, p, y, groups):
    """Errors and degrees of freedom from the whole hat matrix, as Bell and McCaffrey write them."""
    root = np.sqrt(p * (1 - p))
    A = X * root[:, None]
    inverse = np.linalg.pinv(A)
    residual_maker = np.eye(len(A)) - A @ inverse
    columns = []
    for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
        values, vectors = np.linalg.eigh(residual_maker[np.ix_(rows, rows)])
        restore = vectors * np.where(values > 1e-8, np.abs(values) + 1e-300, np.inf) ** -0.5 @ vectors.T
        columns.append(inverse[:, rows] @ restore @ residual_maker[rows])
    columns = np.stack(columns, axis=1)
    gram = columns @ columns.mT
    df = np.trace(gram, axis1=1, axis2=2) ** 2 / np.square(gram).sum(axis=(1, 2))
    return np.linalg.norm(columns @ ((y - p) / root), axis=1), df


@cases("cr2")
def test_errors_degrees_of_freedom_and_p_values_are_rs(name):
    model, expected = fitted(name, clustered=True), answers(name)
    for got, field in [(model.coef, "coef"), (model.se, "se"), (model.coef_df, "df"), (model.p_values, "p")]:
        same(got, expected[field], 2e-5)
    same(model.conf_int().T, stats.t.interval(0.95, expected["df"], expected["coef"], expected["se"]), 1e-4)
    same(model.se, expected["se_of_glm"], 0.1)
    coef, se, df, p = (numbers(name, field)[1] for field in ("coef", "se", "df", "p"))
    row = lines_of(model.summary())[model.terms[1]].split("  ")
    shows("  ".join(row[:2] + row[3:4]), coef, se, p)
    assert row[2] == f"{df:.1f}"


@cases("cr2")
def test_a_joint_test_is_hotellings_and_near_rs(name):
    model = fitted(name, clustered=True)
    test = model.wald_test(model.terms[1:3])
    df = stats.hmean(numbers(name, "df")[1:3])
    statistic = model.coef[1:3] @ np.linalg.solve(model.cov[1:3, 1:3], model.coef[1:3]) * (df - 1) / (2 * df)
    same(test, [statistic, 2, stats.f.sf(statistic, 2, df - 1)], 1e-4)
    assert test.p_value == pytest.approx(answers(name)["p_of_second_and_third"], abs=0.05)


@pytest.mark.parametrize("cells", [0, 10**6], ids=["coded", "dummies"])
def test_many_levels_and_an_effect_for_each_cluster(cells, monkeypatch):
    monkeypatch.setattr("logitkit.data.formula.encoding._SMALL", cells)
    monkeypatch.setattr(bias_reduced, "_CHUNK_VALUES", 4000)
    data = study(8, 70)
    model = logitkit.fit("y ~ C(level) + x + C(g)", data, cluster="g")
    X = np.column_stack([np.ones(len(data)), np.eye(40)[data.level][:, 1:], data.x, np.eye(8)[data.g][:, 1:]])
    se, df = by_definition(X, model.predict(), data.y.to_numpy(), data.g.to_numpy())
    same(model.se[1:41], se[1:41], 1e-5)
    same(model.coef_df[1:41], df[1:41], 1e-5)
    assert np.isnan(np.delete(model.se, np.s_[1:41])).all()
    assert "single cluster" in " ".join(str(model.summary()).split())


def test_a_level_seen_in_one_cluster_has_no_error_and_costs_the_others_nothing():
    data = study(12).assign(arm=lambda d: np.where(d.g == 0, "lone", np.where(d.treated, "b", "a")))
    model = logitkit.fit("y ~ arm + x", data, cluster="g")
    assert np.isnan(model.se).tolist() == [False, False, True, False]
    assert model.marginal_effects()["lower"].isna().tolist() == [False, True, False]
    assert model.adjusted_risks("arm")["lower"].isna().tolist() == [False, False, True]
    rows = model.predict({"arm": ["a", "b", "lone"], "x": [0, 0, 0]}, interval=True)
    assert np.isnan(rows["lower"].to_numpy()).tolist() == [False, False, True]
    assert model.term_tests()["p_value"].isna().tolist() == [True, False]


def test_a_prediction_for_a_group_of_equal_clusters_has_one_degree_fewer_than_they():
    events = [3, 5, 7, 4, 6, 2, 8, 5, 5, 3]
    data = {"g": range(10), "treated": [1] * 3 + [0] * 7, "events": events, "n": [10] * 10}
    model = logitkit.fit("events ~ treated", data, trials="n", cluster="g")
    found = model.predict({"treated": [1, 0]}, kind="log-odds", interval=True)
    same((found["upper"] - found["log_odds"]) / found["se_log_odds"], stats.t.ppf(0.975, [2, 6]))
    effect = model.marginal_effects().row(0, named=True)
    same(effect["upper"], stats.t.ppf(0.975, model.coef_df[1], effect["estimate"], effect["se"]))


def test_a_predictions_degrees_of_freedom_are_a_bound_that_is_exact_for_a_group():
    def reaches(model, row, coefficient):
        found = model.predict(row, kind="log-odds", interval=True)
        exact = stats.t.ppf(0.975, coefficient.coef_df[0])
        return float(((found["upper"] - found["log_odds"]) / found["se_log_odds"])[0]), exact

    by_arm, with_x = (logitkit.fit(f"y ~ treated{more}", study(7), cluster="g") for more in ("", " + x"))
    same(*reaches(by_arm, {"treated": 0}, by_arm))
    bound, exact = reaches(with_x, {"treated": 0, "x": 0}, with_x)
    assert exact <= bound < 1.1 * exact


def losses(family, theta, data):
    X = np.column_stack([data.treated, data.x])
    if family == "multinomial":
        z = np.column_stack([np.zeros(len(X)), X @ theta.reshape(2, 3)[:, 1:].T + theta[[0, 3]]])
        return -log_softmax(z, axis=1)[np.arange(len(X)), data.grade]
    below = expit(np.r_[-np.inf, theta[2:], np.inf] - (X @ theta[:2])[:, None])
    return -np.log(np.diff(below)[np.arange(len(X)), data.grade])


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_several_classes_agree_with_finite_differences(family):
    data = study()
    model = logitkit.fit("grade ~ treated + x", data, cluster="g", order=[0, 1, 2] if family == "ordinal" else None)
    theta = np.append(model.coef, getattr(model, "thresholds", []))
    steps = 1e-4 * np.eye(len(theta))

    def scores(at):
        return (
            np.array(
                [np.bincount(data.g, losses(family, at + h, data) - losses(family, at - h, data)) for h in steps]
            ).T
            / 2e-4
        )

    hessians = np.stack([scores(theta + h) - scores(theta - h) for h in steps], axis=2) / 2e-4
    inverse = np.linalg.inv(hessians.sum(axis=0))
    restore = [linalg.fractional_matrix_power(np.eye(len(theta)) - own @ inverse, -0.5).real for own in hessians]
    moves = np.array([inverse @ matrix @ score for matrix, score in zip(restore, scores(theta), strict=True)])
    same(np.append(model.se, getattr(model, "thresholds_se", [])), np.linalg.norm(moves, axis=0), 1e-4)


@pytest.mark.parametrize("outcome", ["y", "grade"])
def test_among_many_clusters_the_few_that_matter_are_found(outcome, monkeypatch):
    data = study(260, 4).assign(treated=lambda d: (d.g % 65 == 0) * 1)
    data = pd.concat([data, *[data[data.treated == 1]] * 5])
    with quietly():
        quick = logitkit.fit(f"{outcome} ~ treated + x", data, cluster="g")
        monkeypatch.setattr(shares, "_FEW", 260)
        exact = logitkit.fit(f"{outcome} ~ treated + x", data, cluster="g")
    assert exact.coef_df[..., 1].max() < 4
    same(quick.se, exact.se, 0.01)
    same(quick.coef_df[..., 1], exact.coef_df[..., 1], 0.01)
    same(quick.conf_int(), exact.conf_int(), 0.05)


def test_very_many_clusters_get_the_plain_sandwich_and_t():
    data = study(3000, 2)
    model = logitkit.fit("y ~ x", data, cluster="g")
    same(model.se, logitkit.fit("y ~ x", data, cluster="g", cov="hc0").se)
    same(model.coef_df, [2999, 2999])


def test_a_correction_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(shares, "_MOST_VALUES", 10 * 3 * 3 - 1)
    with pytest.raises(SettingError, match=r"3 coefficients and 10 clusters.*hc1"):
        logitkit.fit("y ~ treated + x", study(), cluster="g")


@pytest.mark.parametrize("cov", ["hc0", "hc1", "cr2"])
def test_a_singular_test_is_refused(cov):
    model = logitkit.fit("y ~ x + C(level)", study(5, 200).assign(level=lambda d: d.level % 7), cluster="g", cov=cov)
    with pytest.raises(DataError, match=r"singular.*6 contrasts"):
        model.wald_test(model.terms[2:])
    tests = model.term_tests()
    assert tests["p_value"].isna().tolist() == [False, True] and tests["df"].tolist() == [1, 6]
    np.testing.assert_array_equal(tests.get("denominator_df", []), [model.coef_df[1], np.nan] if cov == "cr2" else [])
    assert model.wald_test(["x", {"x": 2}]) == pytest.approx(model.wald_test("x"))


def test_a_sandwich_of_nothing_gives_no_error():
    model = logitkit.fit("y ~ treated", study(2), cluster="g", cov="hc0")
    assert np.isnan([model.se, model.p_values]).all()


@pytest.mark.parametrize("setting", ["cluster", "strata"])
def test_several_columns_name_a_group(setting, tmp_path):
    data = study(12).assign(site=lambda d: np.array(["n", "s", "e"])[d.g // 4], ward=lambda d: d.g % 4)
    data = data[data.g != 5].sample(frac=1, random_state=0)
    expected = logitkit.fit("y ~ x", data, **{setting: "g"})
    data[["y", "x", "site", "ward"]].to_csv(tmp_path / "d.csv", index=False)
    memory = "1KB" if setting == "cluster" else None
    model = logitkit.fit("y ~ .", tmp_path / "d.csv", **{setting: ["site", "ward"]}, memory=memory)
    same([model.coef, model.se], [expected.coef, expected.se])
    assert "11 " in model.summary() and "ward within site" in model.summary()
    record = command("fit", tmp_path / "d.csv", "--target=y", f"--{setting}=site", f"--{setting}=ward", "--json").json()
    same(record["se"], expected.se)


@pytest.mark.parametrize("setting", ["cluster", "strata"])
@pytest.mark.parametrize("given", [[], ["g", 1], "", 3])
def test_groups_are_named_by_columns(setting, given):
    with pytest.raises(SettingError, match=f"{setting} must be the name of a column"):
        logitkit.fit("y ~ x", study(), **{setting: given})


def test_the_auc_of_copied_rows_is_as_uncertain_as_that_of_one_copy(tmp_path):
    data = study(4, 100).assign(g=lambda d: np.arange(len(d)))
    once, copies = logitkit.fit("y ~ x", data).evaluate(), pd.concat([data] * 9)
    model = logitkit.fit("y ~ x", copies, cluster="g")
    model.save(tmp_path / "m.json")
    df = 4 / (1 / data.y.sum() + 1 / (1 - data.y).sum()) - 1
    reach = (once.auc_ci[1] - once.auc) * stats.t.ppf(0.975, df) / stats.norm.ppf(0.975)
    for evaluation in model.evaluate(), logitkit.load(tmp_path / "m.json").evaluate(copies):
        same(evaluation.auc_ci, [once.auc - reach, once.auc + reach])
        assert np.isnan(evaluation.hosmer_lemeshow.p_value)
    assert np.ptp(model.evaluate(folds=3).auc_ci) == pytest.approx(2 * reach, rel=0.1)
    assert np.isnan(model.evaluate(copies.drop(columns="g")).auc_ci).all()
    assert "intervals" not in model.plot.calibration().get_legend().get_texts()[0].get_text()


def test_robust_errors_make_a_row_of_trials_one_cluster_for_the_auc():
    data = study(30, 6).groupby("g", as_index=False).agg(x=("x", "mean"), y=("y", "sum"), n=("y", "size"))
    widths = [
        np.ptp(logitkit.fit("y ~ x", data.assign(y=9 * data.y, n=9 * data.n), trials="n", **errors).evaluate().auc_ci)
        for errors in ({"cov": "hc0"}, {"cluster": "g"}, {})
    ]
    assert widths[0] == pytest.approx(widths[1]) and widths[0] > 2 * widths[2]
