"""Many classes, L1 and bounds, judged by the optimality conditions and by scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import sparse
from scipy.special import entr, expit
from sklearn import linear_model
from sklearn.model_selection import GroupKFold, cross_val_score
from support import problem, quietly

from logitkit import LogisticRegression, LogisticRegressionCV, fit_path
from logitkit.errors import AliasingWarning, DataError, SeparationWarning, SettingError
from logitkit.solvers import SGD, GradientDescent


def classes(n, p, k, seed=0, density=1.0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) * (rng.random((n, p)) < density)
    return X, (X[:, :10] @ rng.normal(size=(min(p, 10), k)) / 2 + rng.gumbel(size=(n, k))).argmax(axis=1)


def violation(model, X, y, weight=1.0, factor=1.0, scale=1.0, bounds=(-np.inf, np.inf)):
    """How far a proximal gradient step moves the coefficients."""
    residual = (model.predict_proba(X) - (y[:, None] == model.classes_)).T[-len(model.coef_) :] * weight
    b, ratio = model.coef_, model.l1_ratio
    moved = b - (residual @ X + (1 - ratio) * factor * scale**2 * b / model.C)
    moved = np.clip(np.sign(moved) * np.maximum(np.abs(moved) - ratio * factor * scale / model.C, 0), *bounds)
    return max(np.abs(moved - b).max(), np.abs(residual.sum(axis=1)).max())


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.3, 1.0]), st.integers(2, 4), st.booleans(), st.booleans())
def test_any_penalty_is_optimal(seed, ratio, k, compress, bounded):
    rng = np.random.default_rng(seed)
    p = rng.choice([3, 20, 300])
    X, y = classes(150, p, k, seed)
    weight, factor = rng.integers(1, 4, 150), np.r_[0, rng.uniform(0.5, 2, p - 1)]
    bounds = (-0.1, rng.uniform(0, 0.5, p)) if bounded else (-np.inf, np.inf)
    model = LogisticRegression(C=0.3, l1_ratio=ratio, standardize=True, penalty_factor=factor, bounds=bounds, tol=1e-7)
    model.fit(sparse.csr_array(X) if compress else X, y, weight)
    assert (
        violation(model, X, y, weight, factor, np.sqrt(np.cov(X.T, fweights=weight, ddof=0).diagonal()), bounds) < 1e-4
    )


@pytest.mark.parametrize(("ratio", "k"), [(1.0, 2), (1.0, 3), (0.0, 5)])
def test_wide_sparse_problems(ratio, k):
    rng = np.random.default_rng(0)
    X = sparse.random_array((6000, 8000), density=0.003, rng=rng, format="csr")
    y = (X @ rng.normal(size=(8000, k)) + rng.gumbel(size=(6000, k))).argmax(axis=1)
    model = LogisticRegression(C=3, l1_ratio=ratio).fit(X, y)
    assert violation(model, X, y) < 2e-3 and (model.coef_ == 0).any() == bool(ratio)


@pytest.mark.parametrize("solver", ["auto", "newton-cg", "lbfgs", "gd", "sgd"])
@pytest.mark.parametrize("settings", [{"C": 0.1}, {"C": np.inf}, {"fit_intercept": False}])
def test_many_classes_are_scikit_learns(settings, solver):
    X, y = classes(6000, 5, 4)
    with quietly():
        theirs = linear_model.LogisticRegression(tol=1e-12, solver="newton-cg", **settings).fit(X, y)
    ours, tolerance = LogisticRegression(solver=solver, **settings).fit(X, y), 1e-2 if solver == "sgd" else 1e-4
    np.testing.assert_allclose(
        np.c_[ours.intercept_, ours.coef_], np.c_[theirs.intercept_, theirs.coef_], atol=tolerance
    )


@pytest.mark.parametrize("solver", [GradientDescent(0.1, 1), SGD(0.1, 1, batch_size=50)])
def test_textbook_softmax_step(solver):
    X, y = classes(50, 3, 3)
    with quietly():
        model = LogisticRegression(solver=solver).fit(X, y)
    np.testing.assert_allclose(model.coef_, 0.1 * (np.eye(3)[y] - 1 / 3).T @ X / 50)


def test_many_classes_are_diagnosed():
    X, y = classes(300, 3, 3)
    with pytest.warns(AliasingWarning):
        assert LogisticRegression(C=np.inf).fit(np.c_[X, X[:, 0] + 1], y).aliased_.tolist() == [0, 3]
    with pytest.warns(SeparationWarning):
        assert LogisticRegression(C=np.inf).fit(np.c_[X, (y == 1) & (X[:, 0] > 0)], y).separated_.tolist() == [3]


@pytest.mark.parametrize("ratio", [0.0, 1.0])
def test_an_unpenalised_column_can_still_separate(ratio):
    X, y = problem()
    with pytest.warns(SeparationWarning):
        model = LogisticRegression(l1_ratio=ratio, penalty_factor=[1, 1, 1, 1, 0]).fit(np.c_[X, y * (X[:, 0] > 1)], y)
    assert model.separated_.tolist() == [4]


@pytest.mark.parametrize("shape", [(200, 2000, 2), (30_000, 40, 2), (300, 120, 3)])
def test_every_point_of_a_path_is_optimal(shape):
    X, y = classes(*shape)
    path = fit_path(X, y, n_lambdas=30, lambda_min_ratio=0.02, standardize=False)
    assert path.n_nonzero[0] == 0 < path.n_nonzero[1]
    for k in 5, 17, 29:
        exact = LogisticRegression(C=1 / (len(y) * path.lambdas[k]), l1_ratio=1, tol=1e-8).fit(X, y)
        np.testing.assert_allclose(np.atleast_2d(path.coef[k]) @ X.T - exact.coef_ @ X.T, 0, atol=5e-3)


def test_path_figures():
    path = fit_path(*problem(), folds=5, n_lambdas=20)
    assert (path.plot_cv(Figure().subplots()).lines[0].get_ydata() == path.cv_mean).all()
    assert len(path.plot(Figure().subplots()).lines) == 4 + 2


@pytest.mark.parametrize(("scoring", "k"), [(None, 2), (None, 3), ("roc_auc", 2)])
def test_cross_validation_matches_separate_fits(scoring, k):
    X, y = classes(300, 6, k)
    X, groups, settings = X * np.arange(1, 7), np.arange(300) % 20, {"standardize": True}
    model = LogisticRegressionCV(Cs=[1, 0.01], cv=GroupKFold(4), scoring=scoring, **settings).fit(X, y, groups=groups)
    options = {"groups": groups, "cv": GroupKFold(4), "scoring": scoring or "neg_log_loss"}
    expected = np.transpose([cross_val_score(LogisticRegression(C=C, **settings), X, y, **options) for C in (1, 0.01)])
    np.testing.assert_allclose(model.scores_[1], expected, rtol=1e-5)
    np.testing.assert_allclose(model.coef_, LogisticRegression(C=model.C_[0], **settings).fit(X, y).coef_, atol=1e-5)


def test_our_grid_grows_past_an_edge():
    X, y = problem(2000)
    assert LogisticRegressionCV().fit(X * 1e-4, y).C_[0] > 1e6


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda X, y: LogisticRegression(bounds=(1, [2, 0, 2, 2])).fit(X, y), "column 1 are crossed"),
        (lambda X, y: LogisticRegression(penalty_factor=[1, 2]).fit(X, y), "4 columns"),
        (lambda X, y: fit_path(X, y, l1_ratio=1.5), "l1_ratio"),
    ],
)
def test_bad_settings(attempt, message):
    with pytest.raises((SettingError, DataError), match=message):
        attempt(*problem())


@pytest.mark.parametrize("count", [6, 60])
@pytest.mark.parametrize("case", ["plain", "fortran", "sparse", "positive", "elastic"])
def test_a_wide_path_is_optimal_on_columns_that_were_not_shortlisted(case, count):
    rng = np.random.default_rng(0)
    X, weight, offset = rng.normal(size=(150, 2500)), rng.uniform(0.5, 2, 150), rng.normal(size=150) / 4
    signal = rng.normal(size=150)
    y = (3 * signal + rng.logistic(size=150) > 0) * 1
    # The second column has no bearing on the outcome until the first is in the model.
    X[:, 1] -= np.polyval(np.polyfit(y, X[:, 1], 1, w=weight**0.5), y)
    X[:, 0], X[:, 1] = 3 * (signal + X[:, 1]), -20 * X[:, 1]
    given = {"fortran": np.asfortranarray, "sparse": sparse.csr_array}.get(case, np.asarray)(X)
    ratio, bounds = 0.5 if case == "elastic" else 1.0, (0, None) if case == "positive" else None
    settings = {"sample_weight": weight, "offset": offset, "bounds": bounds, "n_lambdas": count}
    path = fit_path(given, y, ratio, standardize=False, **settings)
    assert path.coef[-1, 1] > 0
    for strength, intercept, coef in zip(path.lambdas, path.intercept, path.coef, strict=True):
        p = expit(intercept + X @ coef + offset)
        residuals = weight * (y - p) / weight.sum()
        pull = (residuals @ X / strength - (1 - ratio) * coef) / ratio
        curvature = weight * p * (1 - p) @ X**2 / weight.sum()
        still_to_gain = ((pull - np.sign(coef)) * ratio * strength) ** 2 / curvature / 2
        assert still_to_gain[coef != 0].sum() < 1e-7
        assert (pull if bounds else np.abs(pull))[coef == 0].max() < 1 + 1e-4


@pytest.mark.parametrize("l1_ratio", [1.0, 0.999999])
@pytest.mark.parametrize("seed", range(4))
def test_a_weak_l1_penalty_on_powers_of_the_year_reaches_the_optimum(seed, l1_ratio):
    rng = np.random.default_rng(seed)
    year = rng.integers(1990, 2024, 2000) * 1.0
    u = (year - 2005) / 10
    X, y = np.c_[year, year**2, year**3], (u - u * u + 0.3 * u**3 + rng.logistic(size=2000) > 0) * 1

    def value(model):
        z, coef = model.decision_function(X), model.coef_
        penalty = l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * np.square(coef).sum() / 2
        return (np.logaddexp(0, z) - y * z).sum() + penalty / 1e4

    unpenalised = LogisticRegression(C=np.inf).fit(X, y)
    assert value(LogisticRegression(C=1e4, l1_ratio=l1_ratio).fit(X, y)) <= value(unpenalised)


@pytest.mark.parametrize("seed", range(3))
def test_a_path_too_crowded_for_a_stored_hessian_is_as_accurate(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(150, 4000)) + 2 * rng.normal(size=(150, 1)), np.arange(150) % 2
    X[:, :8] += 0.7 * y[:, None]
    path = fit_path(X, y, 0.5, np.geomspace(0.5, 0.003, 15), standardize=False)
    for strength, intercept, coef in zip(path.lambdas, path.intercept, path.coef, strict=True):
        z = intercept + X @ coef
        value = (np.logaddexp(0, z) - y * z).mean() + strength * (np.abs(coef).sum() / 2 + coef @ coef / 4)
        # Fenchel's dual bounds the optimum from below, at any probabilities whose residuals sum to zero.
        p = LogisticRegression(C=1 / strength / 150, l1_ratio=0.5, tol=1e-9).fit(X, y).predict_proba(X)[:, 1]
        excess = np.maximum(np.abs((y - p) @ X / 150) - strength / 2, 0)
        assert abs((p - y).mean()) < 1e-9
        assert value - (entr(p) + entr(1 - p)).mean() + excess @ excess / strength < 1e-6 * value
