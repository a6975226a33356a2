from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import coefficients, objective_value, plain_newton, problem, quietly

from logitkit import LogisticRegression
from logitkit.data.arrays import factors
from logitkit.errors import DataError
from logitkit.solvers import SGD, Decay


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


def streamed(model, X, y, sizes, classes=(0, 1)):
    ends = np.cumsum(np.resize(sizes, len(y)))
    for first, end in pairwise([0, *ends[ends < len(y)], len(y)]):
        model.partial_fit(X[first:end], y[first:end], classes=classes)
    return model


@pytest.mark.parametrize("rate", [0.01, Decay(0.2, 0.005)])
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_sgd_ends_in_about_one_place_however_the_stream_is_cut(rate, C):
    X, y = problem(6000)
    models = [LogisticRegression(C=C, solver=SGD(rate, order="cyclic")) for _ in range(3)]
    fits = [
        coefficients(streamed(model, X, y, sizes))
        for model, sizes in zip(models, ([6000], [10], [3, 2000]), strict=True)
    ]
    np.testing.assert_allclose(fits[1:], fits[:1] * 2, atol=1e-10 if np.isinf(C) else 0.05)
    np.testing.assert_allclose(fits[0], plain_newton(X, y, C), atol=0.2)


def with_levels(n_classes):
    X, _ = problem(40_000, 2)
    rng = np.random.default_rng(1)
    codes = (rng.integers(8, size=len(X)) * np.linspace(0.2, 3, len(X))).astype(int) % 8  # Most come late.
    frame = pd.DataFrame(
        {"g": np.array(list("dbhafceg"))[codes], "x": X[:, 0] + 1, "h": rng.choice(["p", "q"], len(X))}
    )
    return frame, np.digitize(X[:, 0] + codes % 3 - 1 + rng.logistic(size=len(X)), [0, 1][: n_classes - 1])


@pytest.mark.parametrize("sizes", [[1, 30, 40_000], [400]])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_levels_are_taken_as_they_come(sizes, n_classes):
    frame, y = with_levels(n_classes)
    online = streamed(LogisticRegression(), frame, y, sizes, range(n_classes))
    whole = LogisticRegression().fit(frame, y)
    assert online.model_.terms == whole.model_.terms
    np.testing.assert_allclose(online.predict_proba(frame), whole.predict_proba(frame), atol=0.01)


@pytest.mark.parametrize(
    ("settings", "most_full"), [({"C": np.inf}, 1000), ({}, 8), ({"solver": SGD(0.002, 20)}, 1000)]
)
def test_new_levels_may_follow_a_fit(settings, most_full, monkeypatch):
    monkeypatch.setattr("logitkit.fitting.methods.online._MOST_FULL", most_full)
    frame, y = with_levels(2)
    with quietly():
        model = LogisticRegression(**settings).fit(frame[:500], y[:500])
    streamed(model, frame[500:], y[500:], [5000])
    whole = LogisticRegression().fit(frame, y)
    assert np.abs(model.predict_proba(frame) - whole.predict_proba(frame)).mean() < 0.03


@pytest.mark.parametrize("every_level", [True, False])
def test_columns_keep_their_names_among_new_levels(every_level):
    first = pd.DataFrame(
        {"g": ["b", "placebo", "t"], "x": [1.0, 2, 3], "h": pd.Categorical(["z", "y", "z"], ["z", "y"])}
    )
    schema, _ = factors.learn(first, intercept=True, every_level=every_level)
    grown, _ = factors.extend(pd.DataFrame({"g": ["a", "q"], "x": [1.0, 2], "h": ["z", "a"]}), schema)
    assert [each.levels for each in grown.factors] == [["a", "b", "placebo", "q", "t"], ["z", "y", "a"]]
    assert [grown.names[k] for k in factors.places_in(grown, schema)] == schema.names
