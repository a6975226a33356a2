"""Pooled levels, interactions of large factors and very wide matrices, each against the plain way of saying it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from routes import in_onnx, in_sqlite
from scipy import sparse
from support import quietly

import logitkit
from logitkit import LogisticRegression
from logitkit.data.formula import combinations
from logitkit.errors import DataError, FormulaError, SettingError
from logitkit.model import level_averages

rng = np.random.default_rng(0)
N = 1500
DATA = pd.DataFrame({"x": rng.normal(size=N), "k": rng.zipf(1.5, N) % 60, "w": rng.integers(1, 4, N)})
DATA = DATA.assign(shop=[f"Shop {k}" for k in DATA.k], a=rng.integers(7, size=N), stage=rng.integers(3, size=N))
DATA = DATA.assign(b=(DATA.a + rng.integers(3, size=N)) % 8, y=(DATA.x + np.sin(DATA.k) + rng.logistic(size=N) > 0) * 1)


def fit(formula, data=DATA, **options):
    with quietly():
        return logitkit.fit(formula, data, **options)


def reloaded(model, folder):
    model.save(folder / "m.json")
    return logitkit.load(folder / "m.json")


@pytest.mark.parametrize("column", ["shop", "k"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_rare_levels_become_one(column, weights, tmp_path):
    counts = DATA.assign(n=DATA.w if weights else 1).groupby(column).n.transform("sum")
    by_hand = DATA.assign(pooled=DATA.shop.where(counts >= 20, "rare"))
    model = fit(f"y ~ x + C({column}, min_count=20)", weights=weights)
    expected = fit("y ~ x + pooled", by_hand, weights=weights)
    assert model.terms[-1].endswith("[T.(other)]")
    assert len(model.coef) == len(expected.coef)
    assert_allclose(model.predict(), expected.predict())
    for table, name in ("adjusted_risks", "risk"), ("marginal_effects", "se"), ("odds_ratios", "total"):
        assert_allclose(*(np.sort(getattr(each, table)()[name].to_numpy(float)) for each in (model, expected)))

    new = pd.DataFrame({"x": 0.5, "k": [1, 1000, np.nan], "shop": ["Shop 1", "Elsewhere", ""]})
    risks = expected.predict({"x": [0.5] * 3, "pooled": ["Shop 1", "rare", None]})
    for found in model.predict(new), reloaded(model, tmp_path).predict(new), in_sqlite(model, new), in_onnx(model, new):
        assert_allclose(found, risks)
    assert model.predict_one(new.iloc[1].to_dict()) == pytest.approx(risks[1])


def test_an_export_never_pools_a_code_for_missing_or_another_spelling():
    model = fit("y ~ C(shop, min_count=20)", na_values=["Unknown"])
    assert np.isnan(in_sqlite(model, pd.DataFrame({"shop": ["SHOP 1", "Unknown"]}))).all()
    assert np.isnan(in_onnx(model, pd.DataFrame({"shop": ["Unknown"]}))).all()
    model = fit("y ~ C(k, min_count=20)", na_values=[999])
    assert np.isnan([score(model, pd.DataFrame({"k": [999]})) for score in (in_sqlite, in_onnx)]).all()


def test_levels_are_counted_over_every_part_of_a_stream(tmp_path):
    DATA.to_csv(tmp_path / "d.csv", index=False)
    formula = "y ~ C(shop, min_count=20, reference='(other)')"
    streamed, whole = fit(formula, tmp_path / "d.csv", memory="20KB"), fit(formula)
    assert streamed.terms == whole.terms
    assert not any("[T.(other)]" in term for term in whole.terms)
    assert_allclose(streamed.coef, whole.coef)


def test_pooling_needs_a_count_and_a_level_that_has_it():
    assert len(fit("y ~ C(a, min_count=5)").coef) == 7
    with pytest.raises(FormulaError, match="whole number"):
        fit("y ~ C(a, min_count=0.1)")
    with pytest.raises(DataError, match="so rare"):
        fit("y ~ C(k, min_count=100, reference=30)")
    with pytest.raises(DataError, match="no level has 5,000 rows"):
        fit("y ~ C(a, min_count=5000)")


@pytest.mark.parametrize("method", ["ml", "ridge"])
@pytest.mark.parametrize("terms", ["C(a) * C(b)", "C(b):C(a)", "C(a):poly(x, 2):C(b, reference=3)", "C(a):C(b):C(w)"])
def test_an_interaction_of_large_factors_has_only_the_pairs_that_occur(terms, method, monkeypatch, tmp_path):
    plain = fit(f"y ~ {terms}", method=method)
    monkeypatch.setattr(combinations, "_LARGE", 10)
    model = fit(f"y ~ {terms}", method=method)
    assert len(model.coef) < 0.7 * len(plain.coef)
    own = {name: coef for name, coef in zip(model.terms, model.coef, strict=True) if "not seen" not in name}
    if method == "ridge":
        assert own == pytest.approx({name: b for name, b in zip(plain.terms, plain.coef, strict=True) if b}, abs=1e-5)
    assert own.keys() < set(plain.terms)
    every_pair = DATA[:56].assign(a=np.arange(56) // 8, b=np.arange(56) % 8)
    expected = plain.predict(every_pair)
    assert np.isnan(expected).sum() == (35 if method == "ml" else 0)
    loaded = reloaded(model, tmp_path)
    for found in loaded.predict(every_pair), in_sqlite(model, every_pair), in_onnx(model, every_pair):
        assert_allclose(found, expected, atol=1e-6)
    assert method == "ml" or "THEN 0.0e0" not in model.to_sql()
    assert model.odds_table().rows[:3] == plain.odds_table().rows[:3]


def test_two_factors_of_thousands_of_levels_fit_and_predict():
    ids = np.arange(6000)
    data = pd.DataFrame({"a": ids % 3000, "b": ids % 2000, "y": ids % 7 < 3})
    model = logitkit.fit("y ~ C(a):C(b)", data, method="lasso")
    assert len(model.coef) == 1 + 6000 + 1
    assert model.predict_one({"a": 0, "b": 1}) == pytest.approx(1 / (1 + np.exp(-model.coef[0])))
    with pytest.raises(SettingError, match="6,000,000 cells"):
        model.to_sql()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + shop", {}),
        ("y ~ 0 + shop + x + I(2 * x)", {"weights": "w", "offset": "a"}),
        ("y ~ x + C(k, reference=59)", {"cluster": "b"}),
        ("y ~ x + shop", {"method": "ridge"}),
        ("y ~ x + shop", {"method": "firth"}),
        ("stage ~ x + C(k, min_count=12)", {}),
        ("stage ~ x + shop", {"order": [0, 1, 2]}),
    ],
)
def test_averages_over_many_levels_are_those_of_each_level_in_turn(formula, options, monkeypatch):
    model = fit(formula, DATA.assign(k=DATA.k.where(DATA.index % 20 > 0, 59)), **options)
    quick = model.marginal_effects(), model.adjusted_risks()
    monkeypatch.setattr(level_averages, "_MANY", 1000)
    for found, expected in zip(quick, (model.marginal_effects(), model.adjusted_risks()), strict=True):
        pd.testing.assert_frame_equal(found, expected, rtol=1e-8, atol=1e-11)


def test_an_interpolated_mean_risk_has_every_digit():
    z = rng.normal(0, 3, 200)

    def exact(coef):
        return np.array([[np.mean(1 / (1 + np.exp(-z - coef[0])))]])

    shifts = list(np.linspace(-6, 4, 300))
    calls = []
    quick = level_averages._interpolated(lambda coef: calls.append(1) or exact(coef), np.array([0.5]), shifts)
    for shift in [*shifts, 30]:
        assert_allclose(quick([0.5 + shift]), exact([0.5 + shift]), atol=1e-14)
    assert len(calls) < 100


WIDE = 1 << 20
USED = np.sort(rng.choice(WIDE, 300, replace=False))
NARROW = sparse.random_array((800, 300), density=0.03, rng=rng, format="csr")
HASHED = sparse.csr_array((NARROW.data, USED[NARROW.indices], NARROW.indptr), (800, WIDE))
LABELS = np.digitize(NARROW @ rng.normal(size=300) + rng.logistic(size=800), [-1, 1])


@pytest.mark.parametrize("y", [LABELS > 0, LABELS])
@pytest.mark.parametrize("settings", [{}, {"l1_ratio": 1, "C": 3}, {"fit_intercept": False, "standardize": True}])
def test_empty_columns_change_nothing_and_are_not_kept(settings, y, tmp_path):
    model, narrow = (LogisticRegression(**settings, tol=1e-8).fit(X, y) for X in (HASHED, NARROW))
    assert_allclose(model.coef_[:, USED], narrow.coef_, atol=1e-6)
    assert np.count_nonzero(model.coef_) == np.count_nonzero(narrow.coef_)
    expected = narrow.predict_proba(NARROW)
    assert_allclose(model.predict_proba(HASHED[:3]), expected[:3], atol=1e-6)
    saved = pickle.dumps(model)
    assert len(saved) < 200_000
    assert_array_equal(pickle.loads(saved).coef_, model.coef_)
    loaded = reloaded(model.model_, tmp_path)
    assert (tmp_path / "m.json").stat().st_size < 50_000
    assert loaded.terms[-1] == f"x{USED[narrow.coef_.any(axis=0)][-1] + 1}"
    risks = expected[:, 1] if expected.shape[1] == 2 else expected
    assert_allclose(loaded.predict(HASHED), risks, atol=1e-6)
    assert_allclose(loaded.predict(HASHED[:2].toarray()), risks[:2], atol=1e-6)
    assert_allclose(narrow.model_.predict(NARROW), risks)
    with pytest.raises(DataError, match="1,048,576 columns"):
        loaded.predict(NARROW)


def test_an_empty_column_still_keeps_to_its_bounds_and_a_warm_start_to_its_columns():
    empty = np.setdiff1d(np.arange(400), USED)[0]
    lower = np.full(WIDE, -np.inf)
    lower[empty] = 0.5
    model = LogisticRegression(bounds=(lower, None), warm_start=True).fit(HASHED, LABELS > 0)
    assert model.coef_[0, empty] == 0.5
    assert model.fit(HASHED, LABELS > 0).n_iter_[0] == 1
    path, narrow = (logitkit.fit_path(X, LABELS > 0, n_lambdas=3, lambda_min_ratio=0.3) for X in (HASHED, NARROW))
    assert_allclose(path.coef[:, USED], narrow.coef, atol=1e-2)
