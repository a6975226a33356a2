"""Separation and aliasing, judged by a linear programme and a singular value decomposition."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.linalg import null_space
from scipy.optimize import linprog
from support import coefficients, plain_newton, problem, quietly

from logitkit import LogisticRegression
from logitkit.errors import AliasingWarning, SeparationWarning


def separable_rows(X, y):
    signed = np.c_[np.ones(len(y)), X] * (2 * y - 1)[:, None]
    n, width = signed.shape
    bounds = [(None, None)] * width + [(0, 1)] * n
    result = linprog(np.r_[np.zeros(width), -np.ones(n)], np.c_[-signed, np.eye(n)], np.zeros(n), bounds=bounds)
    return result.x[width:] > 0.5


def undetermined(X):
    return np.flatnonzero(np.abs(null_space(np.c_[np.ones(len(X)), X])[1:]).sum(axis=1) > 1e-8).tolist()


@settings(max_examples=200)
@given(st.integers(0, 10**6))
def test_small_tables_agree_with_the_linear_programme(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(8, 40), rng.integers(1, 6)
    X = np.where(rng.random(p) < 0.7, rng.random((n, p)) < 0.25, rng.integers(-3, 4, (n, p))) * 1.0
    y = (X @ rng.normal(size=p) + rng.logistic(size=n) > 0) * 1
    assume(0 < y.sum() < n and not undetermined(X))
    separable = separable_rows(X, y)
    units = 10.0 ** rng.integers(-6, 7, p)
    with quietly():
        model = LogisticRegression(C=np.inf).fit(X * units, y)
    assert model.converged_ == (not separable.any())
    assert model.separated_.tolist() == (list(range(p)) if separable.all() else undetermined(X[~separable]))
    np.testing.assert_allclose(model.predict_proba(X * units)[separable, 1], y[separable], atol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n", [500, 100_000])
def test_the_other_terms_take_their_limiting_values(n, store):
    X, y = problem(n)
    X[:, 1] = 0
    X[:3, 1], y[:3] = 1, 1
    with pytest.warns(SeparationWarning, match="3 rows.*column 1"):
        model = LogisticRegression(C=np.inf).fit(store(X), y)
    np.testing.assert_allclose(coefficients(model)[[0, 1, 3, 4]], plain_newton(X[3:, [0, 2, 3]], y[3:]), rtol=1e-7)
    assert model.model_.coef[2] == np.inf and np.isnan(model.model_.p_values[2])


@pytest.mark.parametrize("overlap", [1e-2, 1e-6])
def test_a_slight_overlap_raises_no_alarm(overlap):
    x = np.r_[np.linspace(-5, 5, 2000), -overlap, overlap]
    y = np.r_[x[:-2] > 0, True, False]
    assert LogisticRegression(C=np.inf).fit(x[:, None], y).converged_


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("extra", "involved"),
    [
        (lambda X: X[:, 0] / 3 - 7 * X[:, 2] + 1e4, [0, 2, 4]),
        (lambda X: np.full(len(X), 0.1), [4]),
        (lambda X: np.zeros(len(X)), [4]),
    ],
)
def test_aliased_columns_change_no_probability(extra, involved, store):
    X, y = problem()
    with pytest.warns(AliasingWarning):
        model = LogisticRegression(C=np.inf).fit(store(np.c_[X, extra(X)]), y)
    assert model.aliased_.tolist() == involved
    np.testing.assert_allclose(coefficients(model), np.r_[plain_newton(X, y), 0], atol=1e-8)


def test_separation_is_found_without_a_hessian():
    rng = np.random.default_rng(0)
    p, n = 6200, 6200 * 4
    X = sparse.csr_array((np.ones(n), np.arange(n) // 4, np.arange(n + 1)))
    y = np.tile([0, 1, 1, 0], p) | (np.arange(n) % 4 == 0) & (rng.random(n) < 0.5)
    y[40:44] = 1
    with pytest.warns(SeparationWarning):
        assert LogisticRegression(C=np.inf, fit_intercept=False).fit(X, y).separated_.tolist() == [10]


def test_a_dependency_among_many_columns():
    X, y = problem(4000, 300)
    X[:, 280], X[:, 150] = X[:, 5] - X[:, 200], 0
    with pytest.warns(AliasingWarning):
        assert LogisticRegression(C=np.inf).fit(X, y).aliased_.tolist() == [5, 150, 200, 280]


@pytest.mark.parametrize("noise", np.geomspace(1e-5, 1e-3, 12))
def test_columns_at_the_edge_of_suspicion(noise):
    X, y = problem(2000, 8)
    near = np.c_[X[:, :4], X[:, :4].sum(axis=1, keepdims=True) + noise * X[:, 4:]]
    best = plain_newton(X, y)
    found = LogisticRegression(C=np.inf).fit(sparse.csr_array(near), y).decision_function(near)
    np.testing.assert_allclose(found, best[0] + X @ best[1:], atol=1e-6)


@pytest.mark.parametrize("seed", [2, 7, 11, 13])
def test_rounding_between_two_nearly_equal_columns_does_not_pass_for_overlap(seed):
    rng = np.random.default_rng(seed)
    n = 100_000
    billed, z = rng.normal(5000, 1000, n).round(2), rng.normal(size=n)
    y, paid = z + rng.logistic(size=n) > 0, billed.copy()
    rows = rng.choice(n, 2, replace=False)
    paid[rows] += 1
    y[rows] = True
    with pytest.warns(SeparationWarning, match="2 rows"):
        model = LogisticRegression(C=np.inf).fit(np.c_[z, billed, paid], y)
    assert model.model_.coef[2:].tolist() == [-np.inf, np.inf]
