"""`LogisticRegressionCV` against scikit-learn's, and the folds of `fit_path`."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn import linear_model, metrics
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold
from support import coefficients, plain_newton, problem, quietly

from logitkit import LogisticRegressionCV, fit_path
from logitkit.errors import DataError, SettingError

X, Y = problem(120, 4, seed=2)
THREE = np.where(X[:, 0] + np.random.default_rng(0).logistic(size=120) > 1, 2, Y)
WEIGHT = np.arange(120) % 3 + 1.0
CS = [0.3, 0.01, 10.0, 0.05, 1.5]
ATTRIBUTES = ["coef_", "intercept_", "alpha_", "alphas_", "scores_", "coefs_paths_", "classes_"]


def both(y, weight=None, **settings):
    settings = {"alphas": 1 / np.array(CS), "cv": 3, "scoring": "neg_log_loss"} | settings
    solver = "saga" if "l1_ratios" in settings else "newton-cg"
    with quietly():
        theirs = linear_model.LogisticRegressionCV(solver=solver, tol=1e-9, max_iter=5000, random_state=0, **settings)
        theirs.fit(X, y, sample_weight=weight)
    return LogisticRegressionCV(tol=1e-8, **settings).fit(X, y, sample_weight=weight), theirs


def agree(ours, theirs, *names):
    for name in names:
        got, expected = getattr(ours, name), getattr(theirs, name)
        if isinstance(expected, dict):
            assert list(got) == list(expected)
            got, expected = list(got.values()), list(expected.values())
        np.testing.assert_allclose(
            np.array(got, float), np.array(expected, float), atol=1e-5, strict=True, err_msg=name
        )


@pytest.mark.parametrize("y", [Y, THREE], ids=["two classes", "three classes"])
@pytest.mark.parametrize("refit", [True, False])
def test_every_attribute_is_scikit_learns(y, refit):
    ours, theirs = both(y, refit=refit)
    agree(ours, theirs, *ATTRIBUTES)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-5)
    np.testing.assert_allclose(*(model.score(X, y, sample_weight=WEIGHT) for model in (ours, theirs)), atol=1e-5)


@pytest.mark.parametrize("refit", [True, False])
def test_l1_ratios_are_searched_as_in_scikit_learn(refit):
    ours, theirs = both(Y, alphas=[2.5, 5, 0.2], l1_ratios=np.array([0.9, 0.1]), refit=refit)
    agree(ours, theirs, *ATTRIBUTES, "l1_ratio_", "l1_ratios_")


@pytest.mark.parametrize("ratios", [None, [0.9, 0.1]])
def test_the_older_shapes_are_by_class_with_the_ratio_after_the_strength(ratios):
    old = LogisticRegressionCV(Cs=CS, l1_ratios=ratios, cv=3).fit(X, THREE)
    new = LogisticRegressionCV(alphas=1 / np.array(CS), l1_ratios=ratios, cv=3, use_legacy_attributes=False)
    new.fit(X, THREE)

    def reshaped(values):
        return values.swapaxes(1, 2) if ratios else values[:, 0]

    np.testing.assert_allclose(old.Cs_, CS)
    np.testing.assert_allclose(old.C_, np.full(3, 1 / new.alpha_), strict=True)
    np.testing.assert_array_equal(old.n_iter_, reshaped(new.n_iter_)[None], strict=True)
    for label in range(3):
        np.testing.assert_allclose(old.scores_[label], reshaped(new.scores_), strict=True)
        np.testing.assert_allclose(old.coefs_paths_[label], reshaped(new.coefs_paths_)[..., label, :], strict=True)


@pytest.mark.parametrize(
    "settings", [{"alphas": [1], "Cs": [1]}, {"alphas": [-1]}, {"alphas": []}, {"alphas": [np.inf]}]
)
def test_strengths_are_given_once_and_are_finite(settings):
    with pytest.raises(SettingError, match="alphas"):
        LogisticRegressionCV(**settings).fit(X, Y)


@pytest.mark.parametrize(
    "settings",
    [
        {"fit_intercept": False},
        {"weight": WEIGHT},
        {"cv": KFold(4, shuffle=True, random_state=0)},
        {"scoring": "neg_brier_score"},
        {"scoring": "neg_brier_score", "weight": WEIGHT},
    ],
    ids=lambda settings: "-".join(settings),
)
def test_settings_act_as_in_scikit_learn(settings):
    agree(*both(Y, **settings), *ATTRIBUTES)


def test_a_scorer_sees_the_labels_of_the_classes():
    ours, theirs = both(np.array(["a", "b", "c"])[THREE], scoring="accuracy")
    agree(ours, theirs, "scores_")


def test_without_a_refit_the_coefficients_are_the_mean_of_each_folds_best():
    best = []
    for train, test in StratifiedKFold(5).split(X, Y):
        fits = [plain_newton(X[train], Y[train], C) for C in CS]
        best.append(min(fits, key=lambda b: metrics.log_loss(Y[test], expit(b[0] + X[test] @ b[1:]))))
    model = LogisticRegressionCV(Cs=CS, refit=False).fit(X, Y)
    np.testing.assert_allclose(coefficients(model), np.mean(best, axis=0), atol=1e-6)
    np.testing.assert_allclose(model.model_.coef, np.mean(best, axis=0), atol=1e-6)


def test_an_offset_counts_in_training_and_in_scoring():
    offset, (train, test) = X[:, 0] ** 2 / 2, (np.arange(80), np.arange(80, 120))
    model = LogisticRegressionCV(Cs=[0.5], cv=[(train, test)]).fit(X, Y, offset=offset)
    b = plain_newton(X[train], Y[train], 0.5, offset=offset[train])
    loss = metrics.log_loss(Y[test], expit(b[0] + X[test] @ b[1:] + offset[test]))
    np.testing.assert_allclose(model.scores_[1], [[-loss]], rtol=1e-6)
    np.testing.assert_allclose(coefficients(model), plain_newton(X, Y, 0.5, offset=offset), atol=1e-5)


def test_the_default_grid_is_scikit_learns_and_the_default_score_is_accuracy():
    model = LogisticRegressionCV().fit(X, Y)
    np.testing.assert_allclose(model.Cs_, np.logspace(-4, 4, 10))
    assert model.scores_[1].shape == (5, 10)
    assert list(model.l1_ratio_) == [0]
    assert model.score(X, Y, WEIGHT) == pytest.approx(np.average(model.predict(X) == Y, weights=WEIGHT))


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_a_grid_that_grew_scores_as_if_it_had_been_given(unit):
    settings = {"l1_ratios": [0.0, 0.001], "use_legacy_attributes": False}
    grown = LogisticRegressionCV(**settings).fit(X * unit, Y)
    given = LogisticRegressionCV(Cs=list(grown.Cs_), **settings).fit(X * unit, Y)
    assert grown.Cs_[0] < grown.C_ < grown.Cs_[-1]
    assert not 1e-4 <= grown.C_ <= 1e4
    np.testing.assert_allclose(np.diff(np.log10(grown.Cs_)), 8 / 9)
    np.testing.assert_allclose(grown.scores_, given.scores_, rtol=1e-5)
    np.testing.assert_allclose(grown.coefs_paths_, given.coefs_paths_, rtol=1e-3, atol=1e-6)


def test_a_grid_that_was_given_does_not_grow():
    assert list(LogisticRegressionCV(Cs=[1e-4, 1e-3]).fit(X, Y).Cs_) == [1e-4, 1e-3]


@pytest.mark.parametrize(("events", "folds"), [(2, 2), (4, 4)])
def test_a_rare_class_lowers_the_default_number_of_folds(events, folds):
    assert len(LogisticRegressionCV(Cs=[1.0]).fit(X, np.arange(120) < events).scores_[True]) == folds


@pytest.mark.parametrize(("penalty", "ratio"), [("l1", 1), ("l2", 0)])
def test_a_named_penalty_sets_the_ratio(penalty, ratio):
    model = LogisticRegressionCV(Cs=[0.05], penalty=penalty).fit(X, Y)
    assert list(model.l1_ratio_) == [ratio]
    assert (model.coef_ == 0).any() == ratio


@pytest.mark.parametrize("ratios", [[], [1.5], [-0.1], 0.5, ["a"]])
def test_ratios_must_be_a_list_of_shares(ratios):
    with pytest.raises(SettingError, match="l1_ratios"):
        LogisticRegressionCV(l1_ratios=ratios).fit(X, Y)


def ridge_deviance(y, weight, train, test, strength):
    C = 1 / (strength * weight[train].sum())
    model = linear_model.LogisticRegression(alpha=1 / C, solver="newton-cg", tol=1e-10).fit(
        X[train], y[train], weight[train]
    )
    p = model.predict_proba(X[test])[np.arange(len(test)), y[test]]
    return -2 * np.average(np.log(p), weights=weight[test])


@pytest.mark.parametrize("y", [Y, THREE], ids=["two classes", "three classes"])
def test_a_path_weighs_each_fold_by_its_rows(y):
    ids = np.digitize(np.arange(120), [15, 50])
    path = fit_path(X, y, 0.0, [0.05], standardize=False, folds=ids, sample_weight=WEIGHT)
    losses = [ridge_deviance(y, WEIGHT, np.flatnonzero(ids != k), np.flatnonzero(ids == k), 0.05) for k in range(3)]
    sizes = np.bincount(ids, WEIGHT)
    np.testing.assert_allclose(path.cv_mean, np.average(losses, weights=sizes), rtol=1e-6)
    np.testing.assert_allclose(path.cv_se, np.sqrt(np.cov(losses, aweights=sizes, ddof=0) / 2), rtol=1e-5)


def test_stratified_folds_of_a_path_share_out_each_class():
    """With no slopes, a fold that had more than its share of events would have another deviance."""
    y = np.arange(120) < 30
    path = fit_path(X, y, lambdas=[10.0], folds=5)
    np.testing.assert_allclose(path.cv_mean, 2 * metrics.log_loss(y, np.full(120, 0.25)))
    np.testing.assert_allclose(path.cv_se, 0, atol=1e-9)


def test_the_seed_draws_the_folds_of_a_path():
    first, again, other = (fit_path(X, Y, lambdas=[0.01], folds=2, random_state=k).cv_mean for k in (1, 1, 2))
    assert first == again != other


def test_a_path_clips_held_out_probabilities_as_glmnet_does():
    x, y = np.r_[-1, -1, 1, 1, 50.0], np.array([0, 0, 1, 1, 0])
    path = fit_path(x[:, None], y, 0.0, [0.01], standardize=False, folds=np.arange(5))
    fits = [plain_newton(x[train, None], y[train], C=25) for train, _ in LeaveOneOut().split(x)]
    p = expit([b[0] + b[1] * value for b, value in zip(fits, x, strict=True)])
    np.testing.assert_allclose(path.cv_mean, 2 * metrics.log_loss(y, np.clip(p, 1e-5, 1 - 1e-5)), rtol=1e-6)


@pytest.mark.parametrize("folds", [1, 121, [0, 1], np.zeros(120)])
def test_folds_that_cannot_work_are_refused(folds):
    with pytest.raises((SettingError, DataError), match="folds"):
        fit_path(X, Y, lambdas=[0.1], folds=folds)


def test_the_grid_of_a_path_grows_only_if_its_end_was_not_given():
    settings = {"l1_ratio": 0.0, "folds": 3, "n_lambdas": 10}
    y = X[:, 0] + X[:, 1] > 0
    assert len(fit_path(X, y, **settings).lambdas) > 10
    assert len(fit_path(X, y, lambda_min_ratio=1e-4, **settings).lambdas) == 10
