"""Each rule with a learning rate against the plain loop of a textbook."""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from support import coefficients, plain_newton, problem, quietly

from logitkit import LogisticRegression
from logitkit.errors import ConvergenceWarning, SeparationWarning, SettingError
from logitkit.solvers import LBFGS, SGD, Decay, GradientDescent, Newton

N = 90
SETTINGS = pytest.mark.parametrize(
    ("C", "store", "weighted"),
    [(np.inf, np.asarray, False), (0.5, np.asfortranarray, True), (0.5, sparse.csr_array, True)],
)


def setting(weighted):
    X, y = problem(N, 11)
    X = np.where(X > -0.3, X, 0)
    return X, np.c_[np.ones(N), X], y, np.arange(N) % 3 + 0.5 if weighted else np.ones(N)


def run(solver, X, y, C=np.inf, weight=None, **settings):
    with quietly():
        return LogisticRegression(C=C, solver=solver, **settings).fit(X, y, weight)


@SETTINGS
@pytest.mark.parametrize(("reduction", "rate"), [("sum", 0.002), ("mean", 0.3)])
def test_gradient_descent(reduction, rate, C, store, weighted):
    X, A, y, weight = setting(weighted)
    w = np.ones(12)
    for _ in range(25):
        gradient = A.T @ (weight * (y - expit(A @ w))) - np.r_[0, w[1:]] / C
        w += rate * gradient / (weight.sum() if reduction == "mean" else 1)
    model = run(GradientDescent(rate, 25, init="ones", reduction=reduction), store(X), y, C, weight)
    np.testing.assert_allclose(coefficients(model), w, rtol=1e-10)
    assert model.n_iter_[0] == 25 and model.history_.coef.shape == (26, 11)


@SETTINGS
@pytest.mark.parametrize("batch", [1, 32])
@pytest.mark.parametrize("order", ["cyclic", "shuffle", "random"])
@pytest.mark.parametrize("rate", [0.05, Decay(0.4, floor=1e-4)])
def test_stochastic(rate, order, batch, C, store, weighted):
    X, A, y, weight = setting(weighted)
    w, rng = np.zeros(12), np.random.default_rng(7)
    for epoch in range(4):
        rows = (
            np.arange(N) if order == "cyclic" else rng.permutation(N) if order == "shuffle" else rng.integers(N, size=N)
        )
        for step, first in enumerate(range(0, N, batch)):
            i = rows[first : first + batch]
            gradient = A[i].T @ (weight[i] * (y[i] - expit(A[i] @ w))) / len(i) - np.r_[0, w[1:]] / (C * N)
            w += (0.05 if rate == 0.05 else 0.4 / (1 + epoch + step) + 1e-4) * gradient
    model = run(SGD(rate, 4, order=order, batch_size=batch), store(X), y, C, weight, random_state=7)
    np.testing.assert_allclose(coefficients(model), w, rtol=1e-9)


@SETTINGS
def test_newton(C, store, weighted):
    X, A, y, weight = setting(weighted)
    w, ridge = np.zeros(12), np.r_[0, np.ones(11)] / C
    for _ in range(3):
        p = expit(A @ w)
        hessian = (A.T * weight * p * (1 - p)) @ A + np.diag(ridge)
        w -= 0.5 * np.linalg.solve(hessian, A.T @ (weight * (p - y)) + ridge * w)
    np.testing.assert_allclose(coefficients(run(Newton(0.5, 3), store(X), y, C, weight)), w, rtol=1e-9)


def test_convergence_is_claimed_only_at_the_optimum():
    X, y = problem()
    with pytest.warns(ConvergenceWarning, match="its least is"):
        assert not LogisticRegression(solver=GradientDescent(0.01, 5)).fit(X, y).converged_
    model = LogisticRegression(solver=GradientDescent(1.0, tol=1e-14)).fit(X, y)
    assert model.converged_ and model.n_iter_[0] < 1000
    np.testing.assert_allclose(coefficients(model), plain_newton(X, y, 1), atol=1e-5)


def test_separation_is_reported_beside_the_rules_own_coefficients():
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(C=np.inf, solver=GradientDescent(1.0, 1)).fit([[-1.0], [1.0]], [0, 1])
    assert model.coef_[0, 0] == 0.5


@pytest.mark.parametrize("C", [np.inf, 1e-3])
@pytest.mark.parametrize(
    ("kind", "rate"), [(GradientDescent, 5.0), (GradientDescent, 1e300), (SGD, 5.0), (SGD, 1e300), (Newton, 2.5)]
)
def test_a_wild_step_is_named_with_one_that_works(kind, rate, C):
    X, y = problem()
    with pytest.warns(ConvergenceWarning, match="blew up|oscillates") as caught:
        model = LogisticRegression(C=C, solver=kind(rate, 40)).fit(30 * X, y)
    assert np.isfinite(model.coef_).all() and not model.converged_
    better = float(re.search(r"learning_rate=(\S+)", str(caught[0].message))[1])
    loss = run(kind(better, 40), 30 * X, y, C).history_.loss
    assert loss[-1] < 0.97 * loss[0] and (np.diff(loss) < 0.02 * loss[0]).all()


def test_steps_within_an_epoch_can_be_recorded():
    X, y = problem(100)
    fine, coarse = (run(SGD(0.01, 2, record_every=every), X, y) for every in (10, None))
    assert len(fine.history_) == 21
    np.testing.assert_allclose(fine.coef_, coarse.coef_)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (SGD, "learning_rate", -1), (SGD, "epochs", 0), (SGD, "order", "sorted"), (SGD, "batch_size", 2.5),
        (GradientDescent, "reduction", "avg"), (Newton, "init", "one"), (Newton, "tol", np.nan), (LBFGS, "memory", 0),
    ],
)  # fmt: skip
def test_invalid_settings_are_refused_by_name(kind, name, value):
    with pytest.raises(SettingError, match=name):
        kind(**{name: value})


BOOK = os.environ.get("LOGITKIT_BOOK_DATA")


@pytest.mark.skipif(not BOOK, reason="set LOGITKIT_BOOK_DATA to chapter 5's folder of Machine Learning in Action")
def test_harringtons_printed_answers():
    def read(name):
        table = np.loadtxt(Path(BOOK, f"{name}.txt"))
        return table[:, :-1], table[:, -1]

    for solver, printed in [
        (GradientDescent(0.001, 500, init="ones", reduction="sum"), [4.12414349, 0.48007329, -0.6168482]),
        (SGD(0.01, 1, order="cyclic", init="ones"), [1.01702007, 0.85914348, -0.36579921]),
        *((name, [14.75214744, 1.25358296, -2.00267269]) for name in ("auto", "newton", "bfgs", "lbfgs")),
    ]:
        assert coefficients(run(solver, *read("testSet"))).round(8).tolist() == printed
    model = run("auto", *read("horseColicTraining"))
    assert round(model.model_.loglik, 10) == -155.9879288345
    assert model.score(*read("horseColicTest")) == 48 / 67
