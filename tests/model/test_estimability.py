"""What the data cannot determine gets no number, by any route. The judges are a null space and a linear programme."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reference.printed import lines_of
from reference.r_answers import same
from routes import by_every_route
from scipy.optimize import linprog
from support import quietly

import logitkit
from logitkit import TextTable
from logitkit.errors import DataError
from logitkit.fitting.diagnosis import cone

CELLS = [("placebo", "zero", 10), ("A", "small", 22), ("A", "large", 30), ("B", "small", 24), ("B", "large", 50)]
GRID = pd.DataFrame(product(["placebo", "A", "B"], ["zero", "small", "large"]), columns=["drug", "dose"])


def fit(*arguments, **settings):
    with quietly():
        return logitkit.fit(*arguments, **settings)


def trial(doses=("zero", "small", "large")):
    rows = [(drug, dose, int(i < events), i % 3) for drug, dose, events in CELLS for i in range(60)]
    data = pd.DataFrame(rows, columns=["drug", "dose", "y", "grade"])
    return data.assign(dose=pd.Categorical(data.dose, doses))


@pytest.mark.parametrize("doses", list(permutations(["zero", "small", "large"]))[::2])
def test_an_empty_cell_has_no_prediction_whatever_the_order_of_levels(doses, tmp_path):
    model = fit("y ~ drug * dose", trial(doses))
    rates = {cell[:2]: cell[2] / 60 for cell in CELLS}
    expected = [rates.get(cell, np.nan) for cell in GRID.itertuples(index=False)]
    for found in by_every_route(model, GRID, tmp_path):
        np.testing.assert_allclose(found, expected)
    for kind in "odds", "log-odds":
        assert model.predict(GRID, kind=kind, interval=True).isna().eq(np.isnan(expected), axis=0).all(axis=None)
    assert [label is None for label in model.predict_class(GRID)] == np.isnan(expected).tolist()
    assert model.marginal_effects()["estimate"].isna().all() and model.adjusted_risks()["risk"].isna().all()
    assert "not estimable" in str(TextTable.of(model.adjusted_risks()))
    assert "not estimable" in model.plot.effect("drug").get_title("right")
    assert model.evaluate(GRID.assign(y=np.arange(9) % 2)).n_dropped == 4
    with pytest.raises(DataError, match="not estimable"):
        model.explain({"drug": "A", "dose": "zero"})


@pytest.mark.parametrize("how", [{}, {"order": [0, 1, 2]}, {"method": "firth", "event": 2}, {"memory": "1KB"}])
def test_so_it_is_for_every_family_and_method(how, tmp_path):
    trial().to_csv(tmp_path / "d.csv")
    model = fit("grade ~ drug * dose", tmp_path / "d.csv", **how)
    is_empty = [tuple(cell) not in {each[:2] for each in CELLS} for cell in GRID.to_numpy()]
    for found in by_every_route(model, GRID, tmp_path):
        np.testing.assert_allclose(found, np.where(is_empty, np.nan, 1 / 3), rtol=0.02)


def test_the_table_gives_just_the_comparisons_that_were_observed():
    model = fit("y ~ drug * dose", trial(), reference={"drug": "A", "dose": "small"})
    shown = {row[1]: row[-2] for row in model.odds_table().rows[1:] if row[-2] not in ("1 (reference)", "")}
    found = {level: text.split()[0] for level, text in shown.items() if text != "not estimable"}
    assert len(shown) == 12
    assert found == {
        "B, at dose = small": "1.152",
        "B, at dose = large": "5.000",
        "large, at drug = A": "1.727",
        "large, at drug = B": "7.500",
    }


def test_nested_factors_leave_only_some_main_effects():
    model = fit("y ~ drug + dose", trial())
    rows = model.odds_table(crude=False).rows
    assert [row[3] == "not estimable" for row in rows[1:]] == [False, True, True, False, True, True]
    assert len(lines_of(model.summary())["drug[T.A]"].split()) == 3


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_a_repeated_column_must_agree_with_its_twin(unit, tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(5, 1, 200), "z": rng.normal(size=200), "y": rng.integers(2, size=200)})
    data["b"] = (data.a / 3 + 7) * unit
    model, without = fit("y ~ a + b + z", data), fit("y ~ a + z", data)
    rows = data[:4].assign(b=data.b[:4].astype("float32").astype(float) * [1, 1, 1.001, 0.999])
    for found in by_every_route(model, rows, tmp_path):
        np.testing.assert_allclose(found, without.predict(rows) * [1, 1, np.nan, np.nan])
    np.testing.assert_allclose(model.marginal_effects()["se"], [np.nan, np.nan, without.marginal_effects()["se"][1]])
    table = model.odds_table(crude=False)
    assert [row[1] for row in table.rows[1:]] == [*["not estimable"] * 2, without.odds_table(crude=False).rows[2][1]]
    assert "a and b depend exactly on one another" in table.notes[-1]
    assert np.isnan(model.wald_test("b").p_value) and model.wald_test("a") == pytest.approx(without.wald_test("a"))


def test_a_variable_that_was_matched_on_does_not_stop_comparisons_within_a_set():
    data = trial().assign(x=np.arange(300) % 7, centre=np.arange(300) // 60)
    assert np.isfinite(fit("y ~ x + centre", data, strata="centre").predict(data, kind="odds")).all()


def signs_by_programme(X, y):
    signed = np.c_[np.ones(len(y)), X] * (2 * y - 1)[:, None]
    reaches = [
        [linprog(-side * unit, -signed, np.zeros(len(y)), bounds=(-1, 1)).fun < -1e-7 for side in (1, -1)]
        for unit in np.eye(signed.shape[1])
    ]
    return [np.nan if rises and falls else float(rises) - falls for rises, falls in reaches]


def signs_of(model):
    return np.where(np.isfinite(model.coef), 0, np.sign(model.coef))


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_an_infinite_estimate_has_a_sign_only_if_every_separating_direction_agrees(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(8, 30), rng.integers(2, 6)
    X = np.where(rng.random(p) < 0.7, rng.random((n, p)) < 0.2, rng.integers(-3, 4, (n, p))) * 1.0
    y = (2 * X @ rng.normal(size=p) + rng.logistic(size=n) > 0) * 1
    assume(0 < y.sum() < n and np.linalg.matrix_rank(np.c_[np.ones(n), X]) > p)
    with quietly():
        model = logitkit.LogisticRegression(C=np.inf).fit(X * 10.0 ** rng.integers(-3, 4, p), y).model_
    np.testing.assert_array_equal(signs_of(model), signs_by_programme(X, y))
    assert model.n_parameters == p + 1


@pytest.mark.parametrize("first_rows", [3, 100_000])
def test_among_many_rows_too(first_rows, monkeypatch, tmp_path):
    monkeypatch.setattr(cone, "_MOST_COMPARED", first_rows)
    X = np.random.default_rng(0).normal(size=(1500, 4))
    y = (X @ [2, -1, 0.02, 0] > 0.5) * 1
    model = fit("y ~ .", dict(zip("abcd", X.T, strict=True), y=y))
    np.testing.assert_array_equal(model.coef, [-np.inf, np.inf, -np.inf, np.inf, np.nan])
    np.testing.assert_array_equal(signs_of(model), signs_by_programme(X, y))
    model.save(tmp_path / "m.json")
    np.testing.assert_array_equal(logitkit.load(tmp_path / "m.json").coef, model.coef)
    assert model.marginal_effects()["estimate"].is_nan().all()


def test_hundreds_of_levels_with_one_outcome_keep_their_signs(monkeypatch):
    monkeypatch.setattr(cone, "_MOST_COMPARED", 3)
    y = np.r_[np.tile([0, 1], 10), np.repeat(np.arange(150) % 2, 2)]
    model = fit("y ~ C(level)", {"y": y, "level": np.arange(len(y)) // 2})
    assert model.coef[10:].tolist() == [-np.inf, np.inf] * 75


def with_tiny_levels():
    """Site `a` has only events, and job `rare` none. Nobody has both."""
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"site": rng.choice(["b", "c", "d"], 400), "job": rng.choice(["desk", "field"], 400)})
    data = data.assign(x=rng.normal(size=400), y=rng.integers(2, size=400), grade=rng.integers(3, size=400))
    data.loc[:1, ["site", "y", "grade"]] = "a", 1, 2
    data.loc[2:3, ["job", "y", "grade"]] = "rare", 0, 0
    return data


@pytest.mark.parametrize("reference", ["a", "b"])
@pytest.mark.parametrize(("outcome", "order"), [("y", None), ("grade", None), ("grade", [0, 1, 2])])
def test_a_tiny_separated_level_costs_the_others_nothing(reference, outcome, order):
    data = with_tiny_levels()
    model = fit(f"{outcome} ~ site + x", data, reference={"site": reference}, order=order)
    without = fit(f"{outcome} ~ site + x", data[2:], order=order)
    risks = model.adjusted_risks("site")
    tiny = risks[risks["level"] == "a"]
    assert tiny["se"].isna().all() and tiny["risk"].iloc[-1] == 1
    same(risks[risks["level"] != "a"][["risk", "se"]], without.adjusted_risks("site")[["risk", "se"]], 0.01)
    slopes = [each.marginal_effects().query("variable == 'x'")[["estimate", "se"]] for each in (model, without)]
    same(slopes[0], slopes[1] * 398 / 400, 1e-4)
    if outcome == "y":
        contrast = {"site[T.c]": 1, "site[T.d]": -1}
        assert model.wald_test(contrast) == pytest.approx(without.wald_test(contrast))
        np.testing.assert_allclose(model.predict(interval=True)["upper"][2:], without.predict(interval=True)["upper"])
        assert model.predict(interval=True)["upper"][:2].isna().all()
    if order:
        np.testing.assert_allclose(model.thresholds, without.thresholds if reference == "b" else [-np.inf, -np.inf])


@pytest.mark.parametrize("reference", ["a", "b"])
def test_a_row_that_separation_pulls_both_ways_has_no_prediction(reference, tmp_path):
    model = fit("y ~ site + job + x", with_tiny_levels(), reference={"site": reference})
    rows = pd.DataFrame({"site": ["a", "b", "a"], "job": ["desk", "rare", "rare"], "x": 0.5})
    for found in by_every_route(model, rows, tmp_path):
        np.testing.assert_allclose(found, [1, 0, np.nan], atol=1e-12)
    assert model.adjusted_risks("job")["risk"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("order", [None, [0, 1, 2]])
@pytest.mark.parametrize("reference", ["a", "b"])
def test_so_has_one_for_which_every_class_is_ruled_out(order, reference, tmp_path):
    model = fit("grade ~ site + job + x", with_tiny_levels(), reference={"site": reference}, order=order)
    rows = pd.DataFrame({"site": ["a", "b", "a"], "job": ["desk", "rare", "rare"], "x": 0.5})
    for found in by_every_route(model, rows, tmp_path):
        np.testing.assert_allclose(found, [1, 0, np.nan], atol=1e-12)


def test_one_class_left_is_certain():
    data = with_tiny_levels()
    data.loc[[1, 3], "grade"] = 1  # Site `a` now only lacks class 0, and job `rare` class 2.
    same(fit("grade ~ site + job", data).predict_one({"site": "a", "job": "rare"}).round(9), [0, 1, 0])


def test_an_evaluation_does_not_measure_the_stand_in_for_certainty():
    data = with_tiny_levels()
    model, without = fit("y ~ site + x", data), fit("y ~ site + x", data[2:])
    new = data.assign(y=1 - data.y)
    found, expected = model.evaluate(new), without.evaluate(new[2:])
    assert found.log_loss == np.inf and "2 rows, of which 2 wrongly" in " ".join(str(found).split())
    same([found.calibration_slope, *found.hosmer_lemeshow], [expected.calibration_slope, *expected.hosmer_lemeshow])
    same(model.evaluate().log_loss, without.evaluate().log_loss * 398 / 400)
    data.loc[4, ["site", "y"]] = "a", 0
    assert fit("y ~ site + x", data).evaluate(folds=10).log_loss == np.inf


def test_a_slope_through_the_point_of_separation_is_not_estimable():
    x = np.repeat([1, 2, 3, 4, 5], 20)
    z = np.random.default_rng(0).normal(size=100)
    model = fit("y ~ x + z", {"x": x, "z": z, "y": np.where(x == 3, np.arange(100) % 2, x > 3)})
    assert np.isnan(model.marginal_effects()["estimate"].to_numpy()).tolist() == [True, False]


def test_one_flag_that_splits_the_outcomes_has_a_risk_difference_of_one():
    effect = fit("y ~ x", {"x": [0, 0, 1, 1], "y": [0, 0, 1, 1]}).marginal_effects().row(0, named=True)
    assert effect["estimate"] == pytest.approx(1) and np.isnan(effect["se"])


def test_a_comparison_with_a_separated_cell_is_infinite_and_the_others_are_not():
    data = with_tiny_levels().query("job != 'rare' and site != 'a'").copy()
    data.loc[(data.site == "c") & (data.job == "field"), "y"] = 1
    rows = {row[1]: row[-2] for row in fit("y ~ site * job", data).odds_table().rows}
    alone = fit("y ~ job", data[data.site == "d"]).odds_table().rows[2][-2]
    assert (rows["field, at site = c"], rows["field, at site = d"]) == ("+inf", alone)
