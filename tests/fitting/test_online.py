import numpy as np
import pytest
from scipy import sparse
from support import coefficients, objective_value, plain_newton, problem, quietly

from logitkit import LogisticRegression
from logitkit.errors import DataError
from logitkit.solvers import SGD


@pytest.mark.parametrize(("size", "store"), [(1, np.asarray), (100, np.asarray), (100, sparse.csr_array)])
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_batches_come_close_to_the_whole_fit(C, size, store):
    X, y = problem(2000)
    X = X * [1e3, 1, 10, 1] + [0, 0, 2000, 0]
    model = LogisticRegression(C=C)
    for first in range(0, len(y), size):
        model.partial_fit(store(X[first : first + size]), y[first : first + size], classes=[0, 1])
    got, best = (objective_value(b, X, y, C) for b in (coefficients(model), plain_newton(X, y, C)))
    assert got < best * 1.002


def test_a_rule_carries_on_where_it_stopped():
    X, y = problem()
    online, whole = (LogisticRegression(C=np.inf, solver=SGD(0.01, 1, order="cyclic", init="ones")) for _ in range(2))
    with quietly():
        whole.fit(X, y)
    for rows in np.split(np.arange(len(y)), 3):
        online.partial_fit(X[rows], y[rows])
    np.testing.assert_allclose(coefficients(online), coefficients(whole), rtol=1e-12)


def test_a_fit_is_not_forgotten():
    X, y = problem(3000)
    model = LogisticRegression().fit(X[:2900], y[:2900]).partial_fit(X[2900:], y[2900:])
    np.testing.assert_allclose(coefficients(model), plain_newton(X, y, 1), atol=0.02)


def test_a_new_class_is_refused():
    with pytest.raises(DataError, match="7 in row 1"):
        LogisticRegression().partial_fit(np.eye(2), [0, 7], classes=[0, 1])


@pytest.mark.parametrize("most_full", [3, 4, 5, 6])
def test_a_first_batch_is_near_its_optimum_whether_or_not_the_curvature_is_kept_whole(most_full, monkeypatch):
    monkeypatch.setattr("logitkit.fitting.methods.online._MOST_FULL", most_full)
    X, y = problem(2000)
    model = LogisticRegression(C=0.01).partial_fit(X, y)
    np.testing.assert_allclose(coefficients(model), plain_newton(X, y, 0.01), atol=2e-3)
    model.partial_fit(X, y)
    np.testing.assert_allclose(coefficients(model), plain_newton(X, y, 0.01, weight=2.0), atol=3e-2)


def test_many_coefficients_keep_no_square_matrix():
    X = sparse.random_array((50, 300_000), density=1e-4, rng=0, format="csr")
    assert LogisticRegression().partial_fit(X, np.arange(50) % 2).coef_.shape == (1, 300_000)
