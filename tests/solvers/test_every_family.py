"""Every solver reaches the optimum of every family, or is refused by name."""

import re
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

import logitkit
from logitkit.errors import ConvergenceWarning, SettingError
from logitkit.solvers import LBFGS, SGD, Decay, GradientDescent, Newton

rng = np.random.default_rng(0)
N, SET_SIZE = 120, 4
X = rng.normal(size=(N, 2)) @ [[1.0, 0.4], [0.0, 1.0]] + [0.3, -0.2]
OFFSET, WEIGHT = rng.normal(0, 0.5, N), rng.integers(1, 4, N)
LATENT = X @ [0.8, -0.6] + OFFSET + rng.logistic(size=N)
Y, GRADE = (LATENT > 0.3) * 1, np.digitize(LATENT, [-0.8, 0.4, 1.5])
DATA = {"a": X[:, 0], "b": X[:, 1], "y": Y, "grade": GRADE, "o": OFFSET, "w": WEIGHT, "set": np.arange(N) // SET_SIZE}
A = np.column_stack([np.ones(N), X])


def binary_loss(b, weight, offset):
    z = A @ b + offset
    return weight @ (np.logaddexp(0, z) - Y * z)


def multinomial_loss(b, weight, offset):
    z = np.column_stack([np.zeros(N), A @ b.reshape(3, 3).T])
    return weight @ (logsumexp(z, axis=1) - z[np.arange(N), GRADE])


def ordinal_loss(b, weight, offset):
    z, cuts = X @ b[:2] + offset, np.r_[-np.inf, np.sort(b[2:]), np.inf]
    return -weight @ np.log(expit(cuts[GRADE + 1] - z) - expit(cuts[GRADE] - z))


def conditional_loss(b, weight, offset):
    """Each set's cases against every other choice of as many of its rows."""
    sets = zip((X @ b + offset).reshape(-1, SET_SIZE), Y.reshape(-1, SET_SIZE), strict=True)
    return sum(np.logaddexp.reduce([sum(chosen) for chosen in combinations(z, y.sum())]) - z @ y for z, y in sets)


# The loss, a start for SciPy, the outcome, and the settings that make the family.
FAMILIES = {
    "binary": (binary_loss, np.zeros(3), "y", {}),
    "multinomial": (multinomial_loss, np.zeros(9), "grade", {}),
    "ordinal": (ordinal_loss, np.array([0.0, 0, -1, 0, 1]), "grade", {"order": [0, 1, 2, 3]}),
    "conditional": (conditional_loss, np.zeros(2), "y", {"strata": "set"}),
}
EXTRAS = {
    "binary": {"weights": "w", "offset": "o"},
    "multinomial": {"weights": "w"},
    "ordinal": {"weights": "w", "offset": "o"},
    "conditional": {"offset": "o"},
}

# Each with the gap that docs/solvers.md promises, as a share of the least loss.
NAMES = {name: (name, 1e-8) for name in ["auto", "newton", "newton-cg", "bfgs", "lbfgs"]}
NAMES |= {"gd": ("gd", 1e-6), "sgd": ("sgd", 1e-3), "minibatch": ("minibatch", 1e-3)}
NAMES |= {"lbfgs with a short memory": (LBFGS(memory=2), 1e-8)}
RULES = {
    "newton at a rate": (Newton(1.0, 12), 1e-6),
    "newton at a rate from ones": (Newton(0.3, 60, init="ones"), 1e-6),
    "newton from ones": (Newton(init="ones"), 1e-8),
    "newton from normal": (Newton(init="normal"), 1e-8),
    "gd at a rate": (GradientDescent(1.0, 600), 1e-6),
    "gd at a summed rate": (GradientDescent(0.004, 1000, reduction="sum"), 1e-6),
    "gd at a rate from normal": (GradientDescent(1.0, 600, init="normal"), 1e-6),
    "gd from zeros": (GradientDescent(init="zeros"), 1e-6),
    "gd from ones": (GradientDescent(init="ones"), 1e-6),
    "sgd at a rate": (SGD(0.002, 300), 1e-3),
    "sgd at a decaying rate": (SGD(Decay(0.5, 1e-4), 300, init="ones"), 1e-3),
    "sgd from normal": (SGD(init="normal"), 1e-3),
    "minibatch at a rate": (SGD(0.05, 400, batch_size=30), 1e-3),
    "minibatch from ones": (SGD(init="ones", batch_size=30), 1e-3),
}
SOLVERS = NAMES | RULES


def is_refused(name, family):
    return name.startswith(("sgd", "minibatch")) and family in ("ordinal", "conditional")


def cells(refused):
    return [cell for cell in product(SOLVERS, FAMILIES) if is_refused(*cell) == refused]


def fit(family, solver, extras):
    _, _, outcome, settings = FAMILIES[family]
    return logitkit.fit(f"{outcome} ~ a + b", DATA, solver=solver, **settings, **extras)


def loss(b, family, extras):
    weight = WEIGHT if "weights" in extras else np.ones(N)
    return FAMILIES[family][0](b, weight, OFFSET if "offset" in extras else 0.0)


def loss_of(model, family, extras):
    return loss(np.append(model.coef, model.thresholds if family == "ordinal" else []), family, extras)


@cache
def least_loss(family, *extras):
    return minimize(loss, FAMILIES[family][1], (family, extras), "BFGS", "3-point", tol=1e-7).fun


@pytest.mark.parametrize(("name", "family"), cells(refused=False))
def test_it_reaches_the_optimum(name, family):
    solver, gap = SOLVERS[name]
    for extras in {}, EXTRAS[family]:
        model = fit(family, solver, extras)
        reached = loss_of(model, family, extras)
        assert -1e-11 <= reached / least_loss(family, *extras) - 1 <= gap
        assert model.loglik == pytest.approx(-reached, rel=1e-9)
        np.testing.assert_allclose(model.se, fit(family, "auto", extras).se, rtol=10 * gap**0.5, equal_nan=False)


@pytest.mark.parametrize(("name", "family"), cells(refused=True))
def test_it_is_refused_by_name(name, family):
    with pytest.raises(SettingError, match=rf"(?is)(?=.*(stochastic|sgd|minibatch)).*{family}"):
        fit(family, SOLVERS[name][0], {})


@pytest.mark.parametrize("family", FAMILIES)
def test_a_rule_that_stops_short_keeps_its_own_answer(family):
    with pytest.warns(ConvergenceWarning):
        model = fit(family, GradientDescent(0.1, 2), {})
    assert loss_of(model, family, {}) > 1.001 * least_loss(family)


@pytest.mark.parametrize("family", FAMILIES)
def test_init_decides_the_start(family):
    zeros, ones = (fit(family, Newton(init=init), {}).history.loss[0] for init in ("zeros", "ones"))
    assert zeros != pytest.approx(ones)


def test_an_ordinal_model_is_told_a_stable_rate():
    with pytest.warns(ConvergenceWarning, match="too large") as caught:
        fit("ordinal", GradientDescent(100.0, 50), {})
    rate = float(re.search(r"learning_rate=(\S+)", str(caught[0].message))[1])
    with pytest.warns(ConvergenceWarning, match="its least is"):
        losses = fit("ordinal", GradientDescent(rate, 10), {}).history.loss
    assert (np.diff(losses) < 0).all()
