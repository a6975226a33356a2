"""The quick iteration and the bracketing search for profile limits, and Firth's objective."""

import math
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit, log_softmax
from support import objective_value, plain_newton, problem

from logitkit.families import BINARY
from logitkit.families.multinomial import Multinomial
from logitkit.fitting import engine
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.fitting.inference import profile
from logitkit.fitting.inference.profile import Profile, quick_limit
from logitkit.fitting.methods.firth import FirthObjective
from logitkit.matrix import Block, Response
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage import as_design
from logitkit.solvers import Auto, Control
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.objective import Objective, Point, build_objective


def fitted(X, y, family=BINARY, centred=False):
    loss = build_objective(InMemory.split(Block(as_design(X, centred=centred), Response(y * 1.0))), family)
    return loss, engine.fit(loss, Auto(), Control())


def least_loss(X, y, slope):
    """With the last coefficient held."""
    return objective_value(np.r_[plain_newton(X[:, :-1], y, offset=slope * X[:, -1]), slope], X, y)


@pytest.fixture
def visited(monkeypatch):
    points = []
    evaluate = Objective.evaluate
    monkeypatch.setattr(Objective, "evaluate", lambda self, x: points.append(x) or evaluate(self, x))
    return points


@pytest.mark.parametrize(("n", "rise", "most_passes"), [(25, 1.92, 8), (25, 5.4, 10), (60, 0.3, 4), (3000, 1.92, 3)])
@pytest.mark.parametrize("side", [-1, 1])
def test_the_quick_iteration_reaches_the_limit_in_a_few_passes(visited, n, rise, most_passes, side):
    X, y = problem(n, 2)
    _, fit = fitted(X, y)
    visited.clear()
    limit = quick_limit(fit.optimum, np.eye(3)[2], rise, side, None)
    assert 1 <= len(visited) <= most_passes
    assert np.sign(limit.value - fit.coef[2]) == side
    assert least_loss(X, y, limit.value) - fit.value == pytest.approx(rise, rel=1e-3)

    # The first step is to Wald's limit, and from there the bend leads straight to the end.
    covariance = fit.optimum.root @ fit.optimum.root.T
    wald = fit.coef + side * np.sqrt(2 * rise / covariance[2, 2]) * covariance[2]
    assert_allclose(visited[0], wald)
    assert objective_value(wald + limit.bend, X, y) - fit.value == pytest.approx(rise, rel=1e-3)
    visited.clear()
    assert quick_limit(fit.optimum, np.eye(3)[2], rise, side, limit.bend).value == pytest.approx(limit.value, rel=1e-3)
    assert len(visited) == 1


@pytest.mark.parametrize("bend", [np.nan, 1e5])
def test_the_quick_iteration_gives_up_soon_where_the_loss_has_no_value_or_no_curvature(visited, bend):
    loss, fit = fitted(*problem(25, 2))
    visited.clear()
    with loss.source.working():
        assert quick_limit(fit.optimum, np.eye(3)[2], 1.92, 1, np.full(3, bend)) is None
    assert len(visited) < profile._MOST_STEPS / 2


def test_an_aliased_column_changes_no_limit():
    X, y = problem(25, 2)
    plain, aliased = (fitted(columns, y)[1].optimum for columns in (X, np.c_[X, X[:, 0]]))
    expected = quick_limit(plain, np.eye(3)[2], 5.4, 1, None).value
    assert quick_limit(aliased, np.array([0, 0, 1.0, 1]), 5.4, 1, None).value == pytest.approx(expected)


@pytest.mark.parametrize(("n", "is_renewed"), [(20, True), (3000, False)])
def test_the_hessian_is_renewed_only_where_the_loss_is_far_from_quadratic(n, is_renewed):
    optimum = fitted(*problem(n, 2))[1].optimum
    watched = mock.Mock(wraps=optimum.objective)
    assert quick_limit(optimum._replace(objective=watched), np.eye(3)[2], 5.4, 1, None)
    assert watched.hessian.called == is_renewed


@pytest.mark.parametrize(("moves", "settles"), [([2, 1, 0.5, 0.2, 0], True), (1.5 ** np.arange(1, 99), False)])
def test_moves_may_grow_at_first_but_not_for_long(moves, settles):
    """The gradient along the other coordinate sets the length of each move."""
    objective = mock.Mock(**{"free.return_value": np.ones(2, bool), "hessian.return_value": np.eye(2)})
    objective.evaluate.side_effect = [Point(None, 0.5 + move**2 / 2 - 1e-12, np.array([0, move])) for move in moves]
    limit = quick_limit(Optimum(objective, np.zeros(2), 0.0, np.eye(2)), np.array([1.0, 0]), 0.5, 1, None)
    assert (limit is not None) == settles
    assert objective.evaluate.call_count <= 6


@pytest.mark.parametrize("position", range(6))
def test_a_profile_holds_the_users_own_coefficient_though_the_columns_are_centred(position):
    X, y = problem(40, 2)[0] + 2, np.arange(40) % 3
    loss, fit = fitted(X, y, Multinomial(3), centred=True)
    value = fit.coef[position] + 0.5

    def held_loss(others):
        z = np.c_[np.ones(40), X] @ np.r_[0, 0, 0, np.insert(others, position, value)].reshape(3, 3).T
        return -log_softmax(z, axis=1)[np.arange(40), y].sum()

    with loss.source.working():
        found = Profile(loss, np.array([position]), fit)(value)
    assert found == pytest.approx(optimize.minimize(held_loss, np.delete(fit.coef, position), tol=1e-4).fun)


class Curve(Profile):
    def __init__(self, function):
        self.function = function
        self.calls = 0

    def __call__(self, value):
        self.calls += 1
        assert self.calls < 100
        return self.function(value)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize(("start", "step"), [(0, 1), (0, 0.003), (2.9, 5), (3.5, 0.3), (40, 0.01)])
def test_a_limit_is_bracketed_from_inside_or_outside_in_any_units(unit, side, start, step):
    curve = Curve(lambda value: max(side * value / unit, 0) ** 3)
    assert curve.limit(27, side * start * unit, side * step * unit) / unit == pytest.approx(side * 3, rel=1e-8)


@pytest.mark.parametrize(("height", "step", "limit"), [(0, 2, math.inf), (0, -2, -math.inf), (9, 2, math.nan)])
def test_a_flat_profile_has_an_infinite_limit_or_none(height, step, limit):
    np.testing.assert_equal(Curve(lambda value: height).limit(5, 0.0, step), limit)


def test_a_profile_whose_likelihood_vanishes_is_huge_but_finite(monkeypatch):
    def vanish(self, start):
        raise NotFiniteError

    loss, fit = fitted(*problem(25, 2))
    monkeypatch.setattr(Profile, "minimise", vanish)
    assert 1e50 < Profile(loss, np.array([2]), fit)(1.0) < math.inf


def test_under_separation_a_profile_starts_along_the_ray_of_an_earlier_solution():
    X = problem(25, 2)[0]
    y = X[:, 0] + X[:, 1] > 0.5
    loss, fit = fitted(X, y)
    with loss.source.working():
        held = Profile(loss, np.array([2]), fit)
        assert_allclose(held._start(30.0), fit.coef * 30 / fit.coef[2])
        assert held(2.0) == pytest.approx(least_loss(X, y, 2.0))
        assert_allclose(held._start(2.2), 1.1 * np.r_[plain_newton(X[:, :1], y, offset=2 * X[:, 1]), 2], rtol=1e-4)


def test_firths_objective_is_the_loss_less_half_the_log_determinant_of_the_information():
    X, y = problem(25, 2)
    A, b = np.c_[np.ones(25), X], np.array([0.3, -1, 2])

    def penalised(b):
        return objective_value(b, X, y) - np.linalg.slogdet((A.T * expit(A @ b) * expit(-A @ b)) @ A)[1] / 2

    loss, _ = fitted(X, y)
    with loss.source.working():
        point = FirthObjective.of(loss).evaluate(b)
        assert point.value == pytest.approx(penalised(b))
        assert_allclose(point.gradient, optimize.approx_fprime(b, penalised), atol=1e-5)
        singular = build_objective(InMemory.split(Block(as_design(0 * X, centred=False), Response(y * 1.0))))
        assert FirthObjective.of(singular).evaluate(b).value == math.inf
