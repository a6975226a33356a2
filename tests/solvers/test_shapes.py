"""The methods that suit one shape of data, each judged by scikit-learn or by plain arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax
from sklearn import linear_model, metrics
from support import coefficients, plain_newton, problem, quietly

from logitkit import LogisticRegression, fit_path
from logitkit._support import costs
from logitkit.families import BINARY, family_for
from logitkit.fitting.penalty import Penalty
from logitkit.matrix import Block, Response
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage import as_design
from logitkit.solvers import Control, proximal_steps
from logitkit.solvers.approach import approach
from logitkit.solvers.coordinate import minimise_quadratic
from logitkit.solvers.dual_ascent import dual_start
from logitkit.solvers.objective import build_objective
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty
from logitkit.solvers.preconditioning import Preconditioner
from logitkit.solvers.shifting import best_shifted
from logitkit.solvers.small import solve_small
from logitkit.solvers.truncated import conjugate_gradients


def loss_on(X, y, intercept=True, **response):
    block = Block(as_design(X, centred=intercept), Response(y * 1.0, **response))
    return build_objective(InMemory.split(block), family_for(y.max() + 1), intercept=intercept)


def ridge_on(X, y, C=1.0, **options):
    return Penalty().on(loss_on(X, y, **options)).smooth(1 / C)


def embeddings(n, p, classes, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    Z = (0.5 * rng.normal(size=(classes, p))[y] + rng.normal(size=(n, p))) / np.arange(1, p + 1) ** 0.6
    return (5 * Z @ np.linalg.qr(rng.normal(size=(p, p)))[0] + rng.normal(size=p)).astype(np.float32), y


def factors(n, sizes, seed=0):
    rng = np.random.default_rng(seed)
    X = sparse.hstack([sparse.eye_array(k, format="csr")[rng.zipf(1.3, n) % k] for k in sizes], "csr")
    return X, (X @ rng.normal(size=X.shape[1]) + rng.logistic(size=n) > 0) * 1


def violation(X, y, matrix, l1, l2, weight=1.0):
    """Of the optimality conditions, beside the columns' lengths. Intercepts come first."""
    X = X.toarray() if sparse.issparse(X) else X.astype(float)
    z = matrix[:, 0] + X @ matrix[:, 1:].T
    p = softmax(np.c_[0 * z, z] if len(matrix) == 1 else z, axis=1)
    residuals = ((p - np.eye(p.shape[1])[y]).T * weight)[-len(matrix) :]
    coef = matrix[:, 1:]
    slopes = residuals @ (X - X.mean(axis=0)) + l2 * coef
    left = np.where(coef == 0, np.maximum(np.abs(slopes) - l1, 0), slopes + l1 * np.sign(coef))
    return np.abs(np.c_[residuals.sum(axis=1), left / (X.std(axis=0) + 1e-9)]).max() / len(y) ** 0.5


def products_needed(objective, x, precondition):
    calls = []
    target = -objective.evaluate(x).gradient + objective.hessian_times(x, objective.free() * np.cos(np.arange(len(x))))
    step, _ = conjugate_gradients(
        lambda v: calls.append(1) or objective.hessian_times(x, v), precondition, target, lambda at: at.residual < 1e-12
    )
    assert_allclose(objective.hessian_times(x, step), target, atol=1e-4 * np.abs(target).max())
    return len(calls)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ridge_on(*embeddings(3000, 40, 12)),
        lambda: ridge_on(*embeddings(3000, 200, 2)),
        lambda: ridge_on(*embeddings(3000, 40, 5), intercept=False),
        lambda: ridge_on(*factors(40_000, [5, 9, 20, 40, 3000]), C=3),
    ],
)
def test_allowing_for_correlations_saves_half_the_products(make):
    objective = make()
    with objective.source.working():
        x = objective.start() + 0.01 * objective.free() * np.sin(np.arange(objective.size))
        plain, full = (Preconditioner(objective, x, correlated=each) for each in (False, True))
        assert products_needed(objective, x, full) < 0.5 * products_needed(objective, x, plain)
        a, b = np.random.default_rng(0).normal(size=(2, objective.size)) * objective.free()
        assert a @ full(b) == pytest.approx(b @ full(a))
        assert a @ full(a) > 0


@pytest.mark.parametrize(
    "layout", [np.asarray, np.asfortranarray, lambda X: X + 2000, lambda X: X.astype(float) * 1e30]
)
@pytest.mark.parametrize("shape", [(1500, 100, 20), (400, 900, 3)])
def test_a_probe_in_single_precision_ends_at_the_optimum(shape, layout):
    X, y = embeddings(*shape)
    X = layout(X)
    C = 1 / float(X.std(dtype=float)) ** 2
    weight = np.arange(len(y)) % 7 * 1.0
    model = LogisticRegression(C=C).fit(X, y, sample_weight=weight)
    assert model.converged_
    assert violation(X, y, np.c_[model.intercept_, model.coef_], 0, 1 / C, weight) < 1e-5


def test_the_approach_alone_closes_the_gap():
    X, y = embeddings(1500, 60, 5)
    objective = ridge_on(X, y)
    judge = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X.astype(float), y)
    best = metrics.log_loss(y, judge.predict_proba(X), normalize=False) + np.square(judge.coef_).sum() / 2
    with objective.source.working():
        x, _ = approach(objective, objective.start(), Control())
    assert objective.evaluate(x).value == pytest.approx(best, rel=1e-8)


@pytest.mark.parametrize("intercept", [True, False])
def test_the_dual_alone_closes_the_gap(intercept):
    rng = np.random.default_rng(0)
    X = sparse.random_array((300, 900), density=0.04, rng=rng, format="csr")
    y, weight, offset = rng.integers(2, size=300), rng.integers(3, size=300) * 1.0, rng.normal(size=300)
    objective = ridge_on(X, y, 0.3, intercept=intercept, weight=weight, offset=offset)
    expected = plain_newton(X, y, 0.3, weight, offset, intercept)
    assert_allclose(dual_start(objective, Control()), expected, atol=1e-4)
    assert dual_start(ridge_on(1000 * X, y), Control()) is None


@given(st.integers(0, 10_000), st.integers(1, 12), st.booleans())
def test_a_quadratic_with_kinks_is_minimised(seed, size, is_singular):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(size + 3, size)) + 2 * rng.normal(size=(size + 3, 1))
    root[:, 0] = root[:, -1] if is_singular else root[:, 0]
    H, gradient = root.T @ root, root.T @ rng.normal(size=size + 3)
    lower, upper = rng.choice([-np.inf, -0.2, 0], size), rng.choice([np.inf, 0.1], size)
    penalty = NonSmoothPenalty(rng.choice([0, 0.5, 2], size), lower, upper)
    x = minimise_quadratic(H, gradient, np.zeros(size), penalty, 1e-20)
    assert ((lower <= x) & (x <= upper)).all()
    assert np.abs(penalty.slope(x, gradient + H @ x)).max() < 1e-7


@pytest.mark.parametrize("C", [0.1, np.inf])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_small_fit_is_compiled_whole_and_keeps_its_history(C, intercept):
    X, y = problem(150, 5)
    weight, offset = np.arange(150) % 3 * 1.0, np.sin(np.arange(150))
    objective = ridge_on(X, y, C, intercept=intercept, weight=weight, offset=offset)
    solution, _ = solve_small(objective, Control(tol=1e-7), None)
    expected = plain_newton(X, y, C, weight, offset, intercept)
    assert_allclose(objective.coordinates.original(solution.x), expected, atol=1e-10)
    route = solution.history.route()
    assert len(route) == solution.iterations > 2
    assert_allclose(route[-1], expected, atol=1e-10)
    points = [objective.evaluate(objective.coordinates.working(coef)) for coef in route]
    assert_allclose(solution.history.loss, [point.value for point in points])
    assert_allclose(solution.history.gradient_norm[:2], [np.linalg.norm(point.gradient) for point in points[:2]])


def test_a_small_fit_gives_up_at_any_trouble():
    X, y = problem(150, 3)
    for columns in np.c_[X, X[:, 0]], np.c_[X, y], np.where(X > 2, np.nan, X):
        assert solve_small(loss_on(columns, y), Control(), None) is None
    assert solve_small(loss_on(X, y), Control(max_iter=2), None) is None


@pytest.mark.parametrize("shape", [(120, 15), (40, 300)])
@pytest.mark.parametrize("ratio", [1.0, 0.4, 0.0])
def test_a_small_path_is_optimal_and_agrees_with_the_general_one(shape, ratio, monkeypatch):
    X, y = problem(*shape)
    path = fit_path(X, y, ratio, standardize=False, n_lambdas=30, lambda_min_ratio=0.01)
    for strength, intercept, coef in zip(path.lambdas * len(y), path.intercept, path.coef, strict=True):
        assert violation(X, y, np.r_[intercept, coef][None], strength * ratio, strength * (1 - ratio)) < 1e-6
    settings = {"n_lambdas": 30, "bounds": (-0.1, 0.2), "penalty_factor": np.arange(shape[1]) % 15}
    small = fit_path(X, y, ratio, **settings)
    monkeypatch.setattr(costs, "is_small_path", lambda *_: False)
    assert_allclose(small.coef, fit_path(X, y, ratio, **settings).coef, atol=1e-5)


@pytest.mark.parametrize("sweeps", [60, 2], ids=["sweeps", "gives up"])
@pytest.mark.parametrize("settings", [{"l1_ratio": 1}, {"l1_ratio": 0.5, "C": 3}])
def test_sweeps_over_sparse_columns_reach_the_optimum(settings, sweeps, monkeypatch):
    monkeypatch.setattr(proximal_steps, "_MOST_SWEEPS", sweeps)
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 600), density=0.03, rng=rng, format="csr")
    y = (X @ rng.normal(size=600) + rng.logistic(size=2000) > 0) * 1
    assert proximal_steps.is_swept(loss_on(X, y))
    weight = np.arange(2000) % 3 * 1.0
    model = LogisticRegression(**settings, tol=1e-7).fit(X, y, sample_weight=weight)
    l1 = settings["l1_ratio"] / settings.get("C", 1)
    assert violation(X, y, coefficients(model)[None], l1, 1 / settings.get("C", 1) - l1, weight) < 1e-5


@given(st.integers(0, 10_000), st.sampled_from([1.0, 0.5, 0.02]), st.integers(3, 6), st.booleans())
def test_each_column_gets_the_shift_with_the_least_penalty(seed, ratio, classes, is_bounded):
    rng = np.random.default_rng(seed)
    bounds = (np.full(4, -1.0), np.full(4, 3.0)) if is_bounded else None
    loss = loss_on(rng.normal(size=(12, 4)), np.arange(12) % classes)
    smooth, non_smooth = Penalty(ratio, bounds=bounds).on(loss).at(1.0)
    before = rng.uniform(-1, 3, (classes, 5)) * (rng.random((classes, 5)) < 0.8)
    with np.errstate(all="ignore"):
        after = best_shifted(smooth, non_smooth, before.flatten()).reshape(classes, 5)

    def penalty(coef):
        is_allowed = not is_bounded or (coef.min() >= -1 and coef.max() <= 3)
        return ratio * np.abs(coef).sum() + (1 - ratio) * coef @ coef / 2 if is_allowed else np.inf

    assert_allclose(np.ptp(after - before, axis=0), 0, atol=1e-12)
    for old, new in zip(before.T[1:], after.T[1:], strict=True):
        assert penalty(new) <= min(penalty(old - shift) for shift in np.linspace(-1, 3, 401)) + 1e-12


def test_a_multinomial_elastic_net_on_unscaled_columns_reaches_the_optimum():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(700, 45)) + rng.normal(size=(700, 1))
    y = (Z @ rng.normal(size=(45, 25)) / 3 + rng.gumbel(size=(700, 25))).argmax(axis=1)
    X = Z * 10.0 ** rng.integers(0, 5, 45)
    with quietly():
        values = [LogisticRegression(C=0.3, l1_ratio=0.5, tol=tol).fit(X, y) for tol in (1e-5, 1e-8)]
    assert values[0].history_.loss[-1] == pytest.approx(values[1].history_.loss[-1], rel=1e-8)
    assert violation(X, y, np.c_[values[1].intercept_, values[1].coef_], 0.5 / 0.3, 0.5 / 0.3) < 1e-5


def test_many_points_share_a_pass():
    X, y = problem(700, 5)
    block = Block(as_design(X, centred=True), Response(y * 1.0, np.arange(700) % 3 * 1.0, np.cos(np.arange(700))))
    points = np.random.default_rng(0).normal(size=(9, 6))
    values, gradients = BINARY.evaluate_many(points, block)
    assert_allclose(values, [BINARY.evaluate(x, block)[0] for x in points])
    assert_allclose(gradients, [BINARY.evaluate(x, block)[1] for x in points])


@pytest.mark.parametrize("settings", [{}, {"solver": "newton-cg"}, {"l1_ratio": 0.5}])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("far", [1e8, 1e10])
def test_a_far_outlier_that_is_fitted_costs_the_other_rows_nothing(far, storage, settings):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 400)) * (rng.random((300, 400)) < 0.05)
    X[:, 0] = rng.normal(size=300)
    y = (X[:, 0] + rng.logistic(size=300) > 0) * 1
    X[0, 0] = (2 * y[0] - 1) * far
    model, without = (LogisticRegression(**settings).fit(storage(X[first:]), y[first:]) for first in (0, 1))
    assert model.history_.loss[-1] == pytest.approx(without.history_.loss[-1], rel=1e-8)


@pytest.mark.parametrize(
    ("width", "classes", "storage"), [(5, 2, np.asarray), (900, 2, sparse.csr_array), (900, 3, sparse.csr_array)]
)
def test_the_lasso_takes_a_column_with_no_curvature_back_to_zero(width, classes, storage):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, width)) * (rng.random((400, width)) < 8 / width)
    X[:, 1] = 0
    y = rng.integers(classes, size=400)
    model = LogisticRegression(C=2, l1_ratio=1, warm_start=True).fit(storage(X), y)
    best = model.history_.loss[-1]
    model.coef_[-1, 1] = 3
    assert model.fit(storage(X), y).history_.loss[-1] == pytest.approx(best, rel=1e-8)
    assert not model.coef_[:, 1].any()


def test_the_lasso_gets_past_rows_that_an_offset_has_saturated():
    X, y = problem(80, 3)
    flag = np.isin(np.arange(80), np.flatnonzero(y == 0)[:3])
    model = LogisticRegression(l1_ratio=1).fit(np.c_[X, flag], y, offset=60.0 * flag)
    assert 3 * model.predict_proba(np.c_[X, flag], offset=60.0 * flag)[flag, 1].mean() == pytest.approx(1, abs=1e-4)


def test_a_long_path_goes_on_past_columns_that_repeat_one_another(monkeypatch):
    monkeypatch.setattr(proximal_steps, "_MOST_SWEPT_ROWS", 0)
    monkeypatch.setattr(proximal_steps, "_MOST_STORED", 0)
    X, y = factors(500, [150, 400])
    X = sparse.hstack([X, X[:, ::2], X[:, ::3]], "csr")
    path = fit_path(X, y, standardize=False, n_lambdas=60, lambda_min_ratio=1e-3)
    assert violation(X, y, np.r_[path.intercept[-1], path.coef[-1]][None], 500 * path.lambdas[-1], 0) < 1e-4
