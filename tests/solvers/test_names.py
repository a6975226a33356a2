"""A solver's name tunes itself."""

import numpy as np
import pytest
from scipy import sparse
from support import coefficients, objective_value, plain_newton, problem

from logitkit import LogisticRegression

GAPS = {"newton": 1e-8, "newton-cg": 1e-8, "bfgs": 1e-8, "lbfgs": 1e-8, "gd": 1e-6, "sgd": 1e-3, "minibatch": 1e-3}


@pytest.mark.parametrize(("p", "store"), [(5, np.asarray), (5, sparse.csr_array), (130, sparse.csr_array)])
@pytest.mark.parametrize("C", [0.1, np.inf])
@pytest.mark.parametrize("name", GAPS)
def test_it_converges_on_unscaled_columns(name, C, p, store):
    X, y = problem(1500, p)
    X[:, 5:] *= X[:, 5:] > 1
    X[:, :5] = X[:, :5] * [1e4, 1e-3, 10, 1, 1] + [5e4, 0, 2000, 0, 0]
    X, y, weight = X[np.argsort(y)], np.sort(y), np.arange(len(y)) % 4
    model = LogisticRegression(C=C, solver=name).fit(store(X), y, weight)
    got, best = (objective_value(b, X, y, C, weight) for b in (coefficients(model), plain_newton(X, y, C, weight)))
    assert model.converged_ and got - best <= GAPS[name] * best
    assert model.history_.loss[-1] == pytest.approx(got, rel=1e-9)


def test_the_seed_decides_the_result():
    X, y = problem()
    first, again, other = (LogisticRegression(solver="sgd", random_state=seed).fit(X, y).coef_ for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
