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
from logitkit.solvers.cholesky import Bordered, factorise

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


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("trap", ["none", "repeated rows", "mixed units", "one huge column"])
def test_more_columns_than_rows(trap, classes, intercept):
    rng = np.random.default_rng(0)
    X, y, weight = problem(90, 700)[0], rng.integers(classes, size=90), rng.integers(4, size=90)
    X[:30] = X[30:60] if trap == "repeated rows" else X[:30]
    X *= 10 ** rng.uniform(-2, 2, 700) if trap == "mixed units" else 1
    X[:, 0] *= 1e8 if trap == "one huge column" else 1
    model = LogisticRegression(fit_intercept=intercept).fit(X, y, weight)
    residuals = (weight[:, None] * (np.eye(classes)[y] - model.predict_proba(X)))[:, -len(model.coef_) :]
    np.testing.assert_allclose(model.coef_[:, 1:], residuals.T @ X[:, 1:], atol=2e-4)
    assert not intercept or np.abs(residuals.sum(axis=0)).max() < 1e-5


@pytest.mark.parametrize("first", [0, 7, 20])
def test_a_diagonal_block_is_factored_like_any_other_matrix(first):
    rng = np.random.default_rng(first)
    dummies, others = np.eye(400)[np.arange(4000) % 400], rng.normal(size=(4000, 20)) + 1
    A = np.column_stack([others[:, :first], dummies, others[:, first:]]) * 10 ** rng.uniform(-3, 3, 420)
    H, vector = A.T @ A, rng.normal(size=420)
    factor, unit = factorise(H), 1 / np.sqrt(H.diagonal())
    scaled = H * unit * unit[:, None]
    assert isinstance(factor, Bordered)
    np.testing.assert_allclose(factor.solve(vector / unit) / unit, np.linalg.solve(scaled, vector), atol=1e-10)
    root = factor.inverse_root() / unit[:, None]
    np.testing.assert_allclose(root @ root.T, np.linalg.inv(scaled), atol=1e-10)
    assert factor.log_determinant() == pytest.approx(np.linalg.slogdet(H)[1])
    assert 0.99 < factor.reciprocal_condition() * np.linalg.cond(scaled, 1) < 3
    trap = np.column_stack([np.ones(4000), dummies])
    assert factorise(trap.T @ trap, damp=False).reciprocal_condition() < 1e-12


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("code", [99999, -9999, 999999999])
def test_a_few_far_outliers_cost_only_a_few_steps(classes, code):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(20_000, 15))
    z = X @ rng.normal(size=15) / 4 + rng.logistic(size=len(X))
    y = np.digitize(z, [0] if classes == 2 else [-1, 1])
    X[rng.choice(len(X), 3), 0] = X[rng.choice(len(X), 4), 1] = code
    model = LogisticRegression().fit(X, y)
    assert model.converged_ and model.n_iter_[0] < 30
    residuals = (model.predict_proba(X) - np.eye(classes)[y])[:, -len(model.coef_) :]
    np.testing.assert_allclose((residuals.T @ X + model.coef_) / np.linalg.norm(X, axis=0), 0, atol=1e-3)
