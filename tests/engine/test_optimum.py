"""The default solver against a plain Newton loop or the optimality conditions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit
from support import coefficients, objective_value, plain_newton, problem

from logitkit import LogisticRegression
from logitkit.errors import ConvergenceWarning

PENALTIES = pytest.mark.parametrize("C", [1.0, np.inf])


@given(st.integers(0, 10**6), st.sampled_from([0.01, 1.0, np.inf]), st.booleans(), st.booleans())
def test_weights_offsets_and_intercept(seed, C, intercept, compress):
    rng = np.random.default_rng(seed)
    X, y = problem(200, rng.integers(1, 12), seed)
    weight, offset = rng.integers(0, 4, 200), rng.normal(size=200)
    model = LogisticRegression(C=C, fit_intercept=intercept)
    model.fit(sparse.csr_array(X) if compress else X, y, weight, offset)
    np.testing.assert_allclose(coefficients(model), plain_newton(X, y, C, weight, offset, intercept), atol=1e-6)


@given(st.integers(0, 10**6))
def test_units_origins_and_the_scale_of_weights_change_nothing(seed):
    rng = np.random.default_rng(seed)
    X, y = problem(seed=seed)
    changed = (X + 10 ** rng.uniform(0, 6, 4)) * 10 ** rng.uniform(-30, 30, 4)
    model = LogisticRegression(C=np.inf).fit(changed, y, np.full(len(y), 10 ** rng.uniform(-20, 20)))
    best = plain_newton(X, y)
    np.testing.assert_allclose(model.predict_proba(changed)[:, 1], expit(best[0] + X @ best[1:]), atol=1e-7)


@PENALTIES
@pytest.mark.parametrize("trap", ["sorted", "rare events", "rare flag", "periodic", "heavy tails", "heavy rows"])
def test_samples_of_rows_do_not_fool_a_large_fit(trap, C):
    X, y = problem(120_000, 12, shift=-8 if trap == "rare events" else -0.5)
    weight = np.ones(len(y))
    if trap == "sorted":
        X, y = X[np.argsort(y)], np.sort(y)
    elif trap == "rare flag":
        X[:, 0], X[1001:1008, 0], y[1001:1008] = 0, 1, [1, 1, 1, 0, 1, 1, 1]
    elif trap == "periodic":
        X[:, 0] = np.arange(len(y)) % 8 == 3
    elif trap == "heavy tails":
        X[:, :3] = np.random.default_rng(1).standard_cauchy((len(y), 3))
    elif trap == "heavy rows":
        weight[5::9000] = 1e5
    model = LogisticRegression(C=C).fit(X, y, weight)
    np.testing.assert_allclose(coefficients(model), plain_newton(X, y, C, weight), atol=2e-4)


@PENALTIES
def test_more_columns_than_a_hessian_can_hold(C):
    rng = np.random.default_rng(0)
    p = 6500
    X = sparse.csr_array((rng.normal(size=60 * p), np.arange(60 * p) % p, np.arange(60 * p + 1)))
    y = rng.random(60 * p) < expit(X @ rng.normal(size=p) / 3)
    model = LogisticRegression(C=C).fit(X, y)
    residual = model.predict_proba(X)[:, 1] - y
    assert model.converged_
    assert np.abs(X.T @ residual + model.coef_[0] / C).max() < 1e-3


@pytest.mark.parametrize("shape", [(60, 400), (3000, 300)])
def test_wide_correlated_columns(shape):
    X, y = problem(*shape)
    got, best = coefficients(LogisticRegression(C=10).fit(X, y)), plain_newton(X, y, 10)
    assert objective_value(got, X, y, 10) == pytest.approx(objective_value(best, X, y, 10), rel=1e-9)


def test_a_quartic_in_years_is_resolved():
    rng = np.random.default_rng(0)
    year = rng.integers(1950, 2025, 2000) * 1.0
    tame = np.vander((year - 1987) / 20, 5)[:, :4]
    y = rng.random(2000) < expit(tame @ [-0.2, 0.3, 0.5, -0.4])
    X, best = np.vander(year, 5)[:, :4], plain_newton(tame, y)
    model = LogisticRegression(C=np.inf).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(best[0] + tame @ best[1:]), atol=1e-5)


@PENALTIES
@pytest.mark.parametrize("n", [300, 100_000])
@pytest.mark.parametrize("size", [1e6, 1e9, 1e12, 1e15, 1e20])
def test_one_huge_outlier_does_not_hide_the_slope(size, n, C):
    X, y = problem(n)
    best = plain_newton(X, y, C)
    X, y = np.vstack([[size * np.sign(best[1]), 0, 0, 0], X]), np.r_[1, y]
    np.testing.assert_allclose(coefficients(LogisticRegression(C=C).fit(X, y)), best, atol=1e-5)


@PENALTIES
def test_stopping_short_is_reported(C):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not LogisticRegression(C=C, max_iter=1).fit(*problem()).converged_


@pytest.mark.parametrize("offset", [150.0, 2000.0])
def test_a_start_where_no_row_has_any_curvature(offset):
    X, y = problem()
    model = LogisticRegression(C=np.inf, fit_intercept=False).fit(np.c_[np.ones(len(y)), X], y, offset=offset)
    np.testing.assert_allclose(model.coef_[0] + [offset, 0, 0, 0, 0], plain_newton(X, y), atol=1e-6)
