"""What `partial_fit` keeps of earlier batches, judged by the same recursion in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit
from support import coefficients, problem, quietly

from logitkit import LogisticRegression
from logitkit.errors import ConvergenceWarning, DataError
from logitkit.fitting.methods import online
from logitkit.matrix.storage import as_design
from logitkit.solvers import Decay, GradientDescent

X, Y = problem(90, 3)
X = X * [0.2, 1, 3]
X -= as_design(X[:30], centred=True).centre  # The first batch sets the centre, which is then zero.
X[:30, 2] = 0  # It is first seen in the second batch.
X[70:] -= as_design(X[70:80], centred=True).centre
A = np.c_[np.ones(90), X]
WEIGHT = 0.7 + np.arange(90) % 4
BATCHES = np.split(np.arange(90), 3)


def curvature(rows, b):
    return (A[rows].T * WEIGHT[rows] * expit(A[rows] @ b) * expit(-A[rows] @ b)) @ A[rows]


def learn(rows, mean, precision, unseen):
    """A column's first batch adds a prior that is worth a fraction of a mean row, on the column's own scale."""
    scale = WEIGHT[rows] @ A[rows] ** 4 / np.maximum(WEIGHT[rows] @ A[rows] ** 2, 1e-300)
    precision = precision + np.diag(online._PRIOR * WEIGHT[rows].mean() * scale * unseen)

    def gradient(b):
        return WEIGHT[rows] * (expit(A[rows] @ b) - Y[rows]) @ A[rows] + precision @ (b - mean)

    b = optimize.fsolve(gradient, mean)
    return b, precision + curvature(rows, b), unseen & (scale == 0)


@pytest.mark.parametrize("most_full", [3, 4, 5])
def test_each_batch_is_fitted_under_the_quadratic_of_those_before(monkeypatch, most_full):
    monkeypatch.setattr(online, "_MOST_FULL", most_full)
    model = LogisticRegression(C=2, tol=1e-9)
    b, precision, unseen = np.zeros(4), np.diag([0, 0.5, 0.5, 0.5]), np.ones(4, bool)
    for rows in BATCHES:
        model.partial_fit(X[rows], Y[rows], sample_weight=WEIGHT[rows])
        b, precision, unseen = learn(rows, b, precision, unseen)
        precision = precision if most_full >= 4 else np.diag(precision.diagonal())
        assert_allclose(coefficients(model), b, atol=1e-7)
        assert not model.converged_


def test_the_rows_of_an_earlier_fit_are_taken_to_be_like_the_next_batch():
    model = LogisticRegression(C=2, tol=1e-9).fit(X[:70], Y[:70], sample_weight=WEIGHT[:70])
    start, rows = coefficients(model), np.arange(70, 80)
    hessian = curvature(rows, start) * WEIGHT[:70].sum() / WEIGHT[rows].sum()
    precision = np.diag([0, 0.5, 0.5, 0.5]) + (10 * hessian + 4 * np.diag(hessian.diagonal())) / 14
    model.partial_fit(X[rows], Y[rows], sample_weight=WEIGHT[rows])
    assert_allclose(coefficients(model), learn(rows, start, precision, np.ones(4, bool))[0], atol=1e-7)


def test_a_batch_after_a_fit_ends_near_the_fit_of_both_on_correlated_columns():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 1)) + 0.3 * rng.normal(size=(2000, 3))
    y = np.where(np.arange(2000) < 1000, 0, 1.5) * (rows[:, 0] - rows[:, 1]) + rng.logistic(size=2000) > 0
    model = LogisticRegression().fit(rows[:1000], y[:1000]).partial_fit(rows[1000:], y[1000:])
    assert_allclose(model.coef_, LogisticRegression().fit(rows, y).coef_, atol=0.06)


def test_rows_sorted_by_class_get_a_warning():
    model = LogisticRegression().partial_fit(X[Y == 0], Y[Y == 0], classes=[0, 1])
    with pytest.warns(ConvergenceWarning, match="sorted by class"):
        model.partial_fit(X[Y == 1], Y[Y == 1])


def test_nine_rows_are_too_few_to_follow_a_fit():
    LogisticRegression().fit(X, Y).partial_fit(X[:11], Y[:11])
    with pytest.raises(DataError, match="at least 10 rows"):
        LogisticRegression().fit(X, Y).partial_fit(X[:9], Y[:9])


def test_scaling_the_weights_and_the_penalty_together_changes_nothing_even_row_by_row():
    light, heavy = LogisticRegression(C=1.0), LogisticRegression(C=1e-3)
    for row in range(30, 36):
        light.partial_fit(X[[row]], Y[[row]], classes=[0, 1])
        heavy.partial_fit(X[[row]], Y[[row]], classes=[0, 1], sample_weight=[1e3])
    assert_allclose(coefficients(heavy), coefficients(light), atol=1e-6)


def test_each_batch_is_the_next_step_of_gradient_descent():
    stepped, whole = (LogisticRegression(C=np.inf, solver=GradientDescent(Decay(0.01), epochs=3)) for _ in range(2))
    with quietly():
        whole.fit(X, Y)
    for _ in range(3):
        stepped.partial_fit(X, Y)
    assert_allclose(coefficients(stepped), coefficients(whole))
