"""Both sides of each rule on the estimators' arguments, and their defaults."""

import dask.array
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from support import coefficients, problem

from logitkit import LogisticRegression, LogisticRegressionCV, fit_path
from logitkit.errors import ConvergenceWarning, DataError, SettingError
from logitkit.estimators import settings
from logitkit.estimators.path import _fold_ids
from logitkit.fitting import paths, validation

X, Y = problem(60, 3)
FRAME = pd.DataFrame({"x": X[:, 0], "g": list("abc") * 20})
INF = np.inf


@pytest.mark.parametrize(
    ("name", "allowed", "refused"),
    [
        ("C", [1e-300, 1, INF], [0, -0.5, np.nan, "1"]),
        ("alpha", [None, 0, 1e300], [-1e-9, INF, np.nan, "1"]),
        ("l1_ratio", [None, 0, 0.5, 1], [-1e-9, 1.001, np.nan, "1"]),
        ("tol", [0, 0.5, 2], [-1e-9, None]),
        ("max_iter", [None, 0, 1, np.int8(5)], [-1, 2.0]),
        ("n_jobs", [None, -2, -1, 1, 2], [0, 1.5]),
        ("penalty", ["auto", None, "l1", "l2", "elasticnet"], ["none"]),
        ("class_weight", [None, {}, "".join("balanced")], ["auto", "even", [1, 2]]),
        ("random_state", [None, 0, 7, np.random.default_rng(0)], [-1, 0.5]),
        ("standardize", [True, np.False_], [1, None]),
    ],
)
def test_a_setting_is_allowed_exactly_within_its_range(name, allowed, refused):
    for value in allowed:
        settings.check_settings({name: value})
    for value in refused:
        with pytest.raises(SettingError, match=name):
            LogisticRegression(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(LogisticRegression, linear_model.LogisticRegression), (LogisticRegressionCV, linear_model.LogisticRegressionCV)],
)
def test_defaults_are_those_of_scikit_learn(ours, theirs):
    shared = {"verbose", "fit_intercept", "warm_start", "refit"}
    for name in shared & set(ours().get_params()):
        assert getattr(ours(), name) == getattr(theirs(), name)
    assert not ours().standardize
    strength = "alpha" if ours is LogisticRegression else "alphas"
    assert_array_equal(ours().fit(X, Y).coef_, ours(**{strength: getattr(theirs(), strength)}).fit(X, Y).coef_)


@pytest.mark.parametrize(("alpha", "C"), [(0, INF), (4, 0.25)])
def test_alpha_is_the_inverse_of_c(alpha, C):
    assert_array_equal(LogisticRegression(alpha=alpha).fit(X, Y).coef_, LogisticRegression(C=C).fit(X, Y).coef_)
    with pytest.raises(SettingError, match="not both"):
        LogisticRegression(alpha=alpha, C=C).fit(X, Y)


def test_no_seed_means_zero():
    assert [settings.seed(value) for value in (None, 0, 5)] == [0, 0, 5]
    first, again, other = (settings.seed(np.random.default_rng(k)) for k in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"lambdas": each}, "positive, finite") for each in ("many", {}, [], [[1, 2]], [1, np.nan])),
        *(({"lambda_min_ratio": each}, "between 0 and 1") for each in (-0.5, 0, 1, 1.5)),
        *(({"folds": each}, "from 2 to the number of rows") for each in (0, 1, 61)),
        *(({"penalty_factor": each}, "finite and not negative") for each in ([1, -0.1, 1], INF, np.nan)),
        *(({"penalty_factor": each}, "must hold numbers") for each in ("big", {0: "big"})),
        *(({"penalty_factor": [1] * count}, f"each of the 3 columns; got {count}") for count in (2, 4)),
        *(({"bounds": each}, r"\(lower, upper\)") for each in (0, (0,), (0, 1, 2))),
        ({"bounds": ([0, 2, 0], 1)}, "column 1 are crossed: lower is 2 and upper 1"),
        ({"bounds": (INF, INF)}, "crossed"),
        ({"bounds": (INF, 0)}, "crossed"),
        ({"bounds": (0, -INF)}, "crossed"),
        ({"bounds": (None, [0, 0, -INF])}, "column 2 are crossed"),
    ],
)
def test_a_bad_setting_of_a_path_is_named(options, cause):
    with pytest.raises(SettingError, match=cause):
        fit_path(X, Y, **options)


@pytest.mark.parametrize("ids", [np.zeros(60), np.arange(59) % 2, np.arange(61) % 2, np.r_[np.nan, np.arange(59) % 2]])
def test_fold_ids_need_one_value_a_row_and_two_in_all(ids):
    with pytest.raises(DataError, match="each of the 60 rows"):
        fit_path(X, Y, folds=ids)


@pytest.mark.parametrize("folds", [2, 8, np.arange(8) // 4])
def test_there_may_be_two_folds_or_one_for_each_row(folds):
    assert fit_path(X[:8], np.arange(8) % 2, lambdas=[0.3], folds=folds).lambda_min == 0.3


@pytest.mark.parametrize(
    ("width", "bounds", "expected"),
    [
        (3, (0.25, 0.25), [0.25] * 3),
        (3, [(1, 1), (9, None), (None, -9)], [1, 9, -9]),
        (2, [(1, 1), (2, 2)], [1, 1]),
        (2, ((1, -2), (1, -2)), [1, -2]),
        (2, [(3, None), (3, None)], [3, 3]),
    ],
)
def test_bounds_are_lower_and_upper_or_a_pair_for_each_column(width, bounds, expected):
    assert LogisticRegression(bounds=bounds).fit(X[:, :width], Y).coef_[0].tolist() == expected


def test_a_path_gives_every_level_a_coefficient_and_its_factors_penalty():
    path = fit_path(FRAME, Y, 0.0, [0.01, 0.1], penalty_factor=[3, 0.5])
    dummies = np.c_[FRAME.x, np.eye(3)[np.arange(60) % 3]]
    assert_allclose(path.coef, fit_path(dummies, Y, 0.0, [0.01, 0.1], penalty_factor=[3, 0.5, 0.5, 0.5]).coef, 1e-6)


def test_a_path_has_a_hundred_lambdas_and_prints_without_its_coefficients():
    path = fit_path(X, Y)
    assert path.n_nonzero.shape == (100,) and path.n_nonzero[[0, -1]].tolist() == [0, 3]
    assert not any(f"{name}=" in repr(path) for name in ("coef", "intercept", "terms", "cv_mean", "cv_se"))


def test_a_path_of_three_classes_counts_the_coefficients_of_all():
    path = fit_path(X, np.arange(60) % 3, 0.0, [0.1])
    assert path.n_nonzero.tolist() == [9]


def test_a_count_of_folds_deals_each_class_evenly():
    ids = _fold_ids(4, Y * 1.0, seed=0)
    counts = pd.crosstab(ids, Y).to_numpy()
    assert counts.shape == (4, 2) and (np.ptp(counts, axis=0) <= 1).all()


@pytest.mark.parametrize(
    ("module", "attempt"),
    [
        (paths, lambda: fit_path(X, Y, lambdas=[0.1])),
        (paths, lambda: fit_path(X, Y, lambdas=[0.1], folds=2)),
        (validation, lambda: fit_path(X, Y, lambdas=[0.1], folds=2)),
        (validation, lambda: LogisticRegressionCV(Cs=[1], cv=2).fit(X, Y)),
    ],
)
def test_a_point_that_is_not_solved_warns_at_the_callers_line(monkeypatch, module, attempt):
    follow = paths.follow
    monkeypatch.setattr(module, "follow", lambda *arguments: follow(*arguments)._replace(converged=np.zeros(1, bool)))
    with pytest.warns(ConvergenceWarning, match="not reached") as caught:
        attempt()
    assert caught[0].filename == __file__


@pytest.mark.parametrize(("events", "folds"), [(2, 2), (3, 3), (5, 5), (9, 5)])
def test_there_are_five_folds_or_as_many_as_the_rarest_class_has_rows(events, folds):
    assert len(LogisticRegressionCV(Cs=[1]).fit(X, np.arange(60) < events).scores_[True]) == folds


@pytest.mark.parametrize("ratios", [[], 0.5, [[0.5]], [0.5, 2], np.array([[0.5]])])
def test_the_ratios_are_a_list_of_shares(ratios):
    with pytest.raises(SettingError, match="l1_ratios"):
        LogisticRegressionCV(l1_ratios=ratios).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "is_offered"),
    [
        *(({"penalty": name}, name != "l1") for name in ("auto", "l1", "l2", None)),
        ({"l1_ratio": 0.1}, False),
        ({"standardize": True}, False),
        ({"bounds": (0, 1)}, False),
    ],
)
def test_partial_fit_is_absent_with_l1_bounds_or_standardising(options, is_offered):
    assert hasattr(LogisticRegression(**options), "partial_fit") == is_offered


@pytest.mark.parametrize(
    "options", [{"penalty": None}, {"C": INF}, {"penalty_factor": 0}, {"C": INF, "bounds": (None,) * 2}]
)
def test_a_fit_that_nothing_restrains_has_standard_errors(options):
    assert np.isfinite(LogisticRegression(**options).fit(X, Y).model_.se).all()


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: LogisticRegression().fit(X, np.arange(60) % 3).predict(X, X[:, 0]), "two classes"),
        (lambda: LogisticRegression().fit(X, Y).predict(dask.array.from_array(X), X[:, 0]), "add the offset"),
        (lambda: LogisticRegressionCV(scoring="accuracy").fit(X, Y, offset=X[:, 0]), "log-loss"),
        (lambda: fit_path(dask.array.from_array(X), Y), "compute"),
        (lambda: LogisticRegression().fit(np.ma.masked_greater(X, 2), Y), "NaN"),
    ],
)
def test_what_cannot_be_combined_is_refused(attempt, cause):
    with pytest.raises((DataError, SettingError), match=cause):
        attempt()


@pytest.mark.parametrize("classes", [2, 3])
def test_lazy_predictions_know_their_chunks(classes):
    model = LogisticRegression().fit(X, np.arange(60) % classes)
    lazy = dask.array.from_array(X, ((50, 10), (3,)))
    assert model.predict_proba(lazy).chunks == ((50, 10), (classes,))
    assert model.predict(lazy).chunks == ((50, 10),)


def test_sparse_coefficients_can_be_made_dense_again():
    model = LogisticRegression().fit(X, Y)
    before = coefficients(model)
    assert sparse.issparse(model.sparsify().coef_)
    assert_array_equal(coefficients(model.densify()), before)
