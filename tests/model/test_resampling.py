"""Cross-validation and the bootstrap, against refits in NumPy."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from reference import judges
from reference.r_answers import answers, fitted, same
from scipy.special import expit
from sklearn import linear_model
from support import plain_newton, problem

import logitkit
from logitkit.errors import DataError, SettingError

X, Y = problem(90, 2, seed=3, shift=0)
ROWS = np.arange(90)
DATA = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y, "clinic": ROWS % 5, "w": ROWS % 4 + 1, "o": np.sin(ROWS)})


def refitted(count, offset=0.0):
    """Every row's probability, from a fit to `count` of each."""
    b = plain_newton(X, Y, weight=count, offset=offset)
    return expit(b[0] + X @ b[1:] + offset)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"sampling_weights": "w"}, {"offset": "o"}], ids=str)
def test_as_many_folds_as_clusters_leave_out_each_cluster(options):
    weight = DATA.w.to_numpy() if "w" in options.values() else np.ones(90)
    offset = DATA.o.to_numpy() * ("offset" in options)
    p = np.choose(DATA.clinic, [refitted(weight * (k != ROWS % 5), offset) for k in range(5)])
    result = logitkit.fit("y ~ a + b", DATA, cluster="clinic", cov="hc0", **options).evaluate(folds=5, threshold=0.4)
    judges.has_measures(result, judges.binary_measures(Y, p, weight, 0.4))
    assert "5-fold" in result.basis


def test_clusters_are_left_out_of_a_multinomial_model_too():
    y, p = np.where(ROWS % 3 == 0, 2, Y), np.empty((90, 3))
    for held in DATA.clinic.to_numpy() == np.arange(5)[:, None]:
        judge = linear_model.LogisticRegression(alpha=1e-12, solver="newton-cg", tol=1e-12).fit(X[~held], y[~held])
        p[held] = judge.predict_proba(X[held])
    result = logitkit.fit("y ~ a + b", DATA.assign(y=y), cluster="clinic", cov="hc0").evaluate(folds=5)
    judges.has_measures(result, judges.class_measures(y, p))


@pytest.mark.parametrize("counted", ["weights", "trials"])
def test_as_many_folds_as_people_leave_out_each_person(counted):
    cells = pd.DataFrame({"x": [0.0, 1, 3, 4], "events": [2, 2, 3, 4], "n": [6, 5, 5, 6]})
    split = pd.concat([cells.assign(y=1, n=cells.events), cells.assign(y=0, n=cells.n - cells.events)])
    x, y, n = split[["x"]].to_numpy(), split.y.to_numpy(), split.n.to_numpy()
    p = [expit(plain_newton(x, y, weight=n - one) @ [1, one @ split.x]) for one in np.eye(8)]
    formula, data = ("y ~ x", split) if counted == "weights" else ("events ~ x", cells)
    result = logitkit.fit(formula, data, **{counted: "n"}).evaluate(folds=22, threshold=0.45)
    judges.has_measures(result, judges.binary_measures(y, p, n, 0.45))
    same(result.hosmer_lemeshow, judges.hosmer_lemeshow(np.repeat(y, n), np.repeat(p, n)))


def test_folds_share_out_each_class():
    """Every fold then trains on the same rate."""
    result = logitkit.fit("y ~ 1", DATA.assign(y=ROWS < 30)).evaluate(folds=10)
    same(result.brier, 2 / 9)


@pytest.mark.parametrize("cluster", [None, "a"])
@pytest.mark.parametrize("resampling", [{"folds": 3}, {"bootstrap": 2}], ids=str)
def test_the_seed_draws_the_rows(cluster, resampling):
    model = logitkit.fit("y ~ a + b", DATA, cluster=cluster, cov="hc0")
    default, first, second = (
        model.evaluate(**resampling, **seed) for seed in ({}, {"random_state": 0}, {"random_state": 1})
    )
    assert default.log_loss == first.log_loss != second.log_loss


@pytest.mark.parametrize("resampling", [{"folds": 5}, {"bootstrap": 30}], ids=str)
def test_copies_of_a_row_leak_unless_their_cluster_is_named(resampling):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(80, 10))).add_prefix("x").assign(y=np.arange(80) % 2, id=np.arange(80))
    visits = people.loc[people.index.repeat(10)]
    leaky = logitkit.fit("y ~ . - id", visits).evaluate(**resampling)
    honest = logitkit.fit("y ~ . - id", visits, cluster="id", cov="hc0").evaluate(**resampling)
    assert honest.auc < leaky.auc - 0.08
    assert honest.log_loss > np.log(2) > leaky.log_loss


def test_folds_tune_a_penalty_afresh():
    data = DATA[:10].assign(y=DATA.a[:10].rank().isin([3, 6, 8, 9, 10]))
    p = [logitkit.fit("y ~ a + b", data.drop(k), method="ridge").predict(data)[k] for k in range(10)]
    same(logitkit.fit("y ~ a + b", data, method="ridge").evaluate(folds=10).brier, np.mean((data.y - p) ** 2))


@pytest.mark.parametrize("options", [{}, {"weights": "w"}], ids=str)
def test_the_bootstrap_subtracts_the_mean_optimism_of_resampled_clusters(options):
    """Three clusters have ten resamples, so the result of three draws must be one of a few."""
    weight = DATA.w.to_numpy() if options else np.ones(90)

    def figures(p, count):
        return np.array(list(judges.binary_measures(Y, p, count * weight).values()))

    def optimism(drawn):
        count = np.bincount(drawn, minlength=3)[ROWS % 3]
        p = refitted(count * weight)
        return figures(p, count) - figures(p, 1)

    apparent = judges.binary_measures(Y, refitted(weight), weight)
    each = [optimism(drawn) for drawn in combinations_with_replacement(range(3), 3)]
    model = logitkit.fit("y ~ a + b", DATA.assign(clinic=ROWS % 3), cluster="clinic", cov="hc0", **options)
    result = model.evaluate(bootstrap=3)
    taken = [value - getattr(result, name) for name, value in apparent.items()]
    assert any(
        np.allclose(taken, np.mean(three, axis=0), atol=1e-6) for three in combinations_with_replacement(each, 3)
    )
    assert np.abs(taken).max() > 0.01
    assert "3 bootstrap" in result.basis


@pytest.mark.parametrize("weights", [None, "n"])
def test_a_resample_has_as_many_people_as_the_data(weights):
    """A rate q from 40 people, of whom 10 are events, has a Brier score that is too low by (q - 1/4)(2q - 1)."""
    data = pd.DataFrame({"y": [1, 0], "n": [10, 30]})
    model = logitkit.fit("y ~ 1", data if weights else data.loc[data.index.repeat(data.n)], weights=weights)
    q = np.arange(1, 40) / 40
    found = [model.evaluate(bootstrap=1, random_state=seed).brier - 3 / 16 for seed in range(8)]
    assert np.isclose(np.c_[found], (q - 1 / 4) * (2 * q - 1)).any(axis=1).all()
    assert len(set(found)) > 3


def test_the_bootstrap_agrees_with_harrells():
    result, expected = fitted("bootstrap_birthwt").evaluate(bootstrap=200), answers("bootstrap_birthwt")
    assert result.auc == pytest.approx(expected["auc"], abs=0.007)
    assert result.brier == pytest.approx(expected["brier"], abs=0.003)
    assert result.calibration_slope == pytest.approx(expected["calibration_slope"], abs=0.04)


def test_a_resample_that_lacks_a_class_is_left_out():
    result = logitkit.fit("y ~ 1", DATA.assign(y=ROWS < 2)).evaluate(bootstrap=30)
    assert result.log_loss < 0.2


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ({"folds": 1}, "folds"),
        ({"folds": 91}, "folds"),
        ({"folds": 2.5}, "folds"),
        ({"bootstrap": 0}, "bootstrap"),
        ({"folds": 2, "bootstrap": 2}, "one of"),
        ({"folds": 2, "data": DATA}, "one of"),
        ({"weights": "w"}, "weights"),
    ],
)
def test_resampling_that_cannot_work_is_refused(arguments, word):
    with pytest.raises(SettingError, match=word):
        logitkit.fit("y ~ a", DATA).evaluate(**arguments)


def test_there_cannot_be_more_folds_than_clusters():
    with pytest.raises(SettingError, match="folds"):
        logitkit.fit("y ~ a", DATA, cluster="clinic", cov="hc0").evaluate(folds=6)


def test_a_class_within_one_cluster_cannot_be_cross_validated():
    with pytest.raises(DataError, match="rare"):
        logitkit.fit("y ~ a", DATA.assign(y=DATA.clinic == 0), cluster="clinic", cov="hc0").evaluate(folds=2)
