"""Groups of risk, the Hosmer-Lemeshow test, and the calibration line."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logit
from support import plain_newton

from logitkit.metrics.calibration import Groups, grouped, hosmer_lemeshow, slope_and_intercept


@pytest.mark.parametrize("n", [1, 2, 7, 11, 21, 40, 91])
@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize(("digits", "most_repeats"), [(9, 1), (9, 4), (1, 3)])
def test_groups_are_cut_at_the_quantiles_of_the_repeated_rows(n, count, digits, most_repeats):
    rng = np.random.default_rng(n)
    p, y, repeats = rng.random(n).round(digits), rng.integers(2, size=n), rng.integers(most_repeats, size=n) + 1
    found = grouped(y, p, repeats * 1.0, *filter(None, [count]))
    p, y = p.repeat(repeats), y.repeat(repeats)
    cuts = np.quantile(p, np.linspace(0, 1, (count or 10) + 1)[1:-1]).round(12)
    group = (p[:, None] > cuts).sum(axis=1)
    expected = [(sum(group == k), p[group == k].mean(), y[group == k].mean()) for k in np.unique(group)]
    assert_allclose(np.transpose(found), expected)


@pytest.mark.parametrize(("size", "fitted", "df"), [(5, True, 3), (5, False, 5), (3, True, 1), (1, True, 0)])
def test_hosmer_and_lemeshows_statistic_is_pearsons(size, fitted, df):
    groups = Groups(*np.array([[10, 20, 8, 5, 40], [0.1, 0.3, 0.45, 0.6, 0.95], [0.2, 0.25, 0, 0.8, 0.9]])[:, :size])
    observed, expected = (groups.total * [share, 1 - share] for share in (groups.observed, groups.predicted))
    test = hosmer_lemeshow(groups, fitted=fitted)
    assert (test.statistic, test.df) == (pytest.approx(stats.chisquare(observed, expected, axis=None)[0]), df)


def test_groups_of_certain_and_correct_predictions_add_nothing():
    groups = Groups(np.array([5.0, 4, 5]), np.array([0, 0.5, 1]), np.array([0, 0.75, 1]))
    assert hosmer_lemeshow(groups, fitted=False).statistic == 1


@pytest.mark.parametrize(("slope", "shift"), [(1, 0), (0.3, 2), (-2, -1)])
@pytest.mark.parametrize("scale", [1e-3, 1])
def test_the_line_is_a_logistic_fit_on_the_log_odds_with_both_tails_cut(slope, shift, scale):
    rng = np.random.default_rng(0)
    p, weight = np.r_[0, 1, rng.random(200)], scale * rng.uniform(1, 2, 202)
    z = logit(p.clip(1e-15, 1 - 1e-15))
    y = 1.0 * (rng.random(202) < expit(slope * z + shift))
    y[:2] = 1 - y[:2]
    expected = plain_newton(z[:, None], y, weight=weight)[1], plain_newton(np.empty((202, 0)), y, np.inf, weight, z)[0]
    assert_allclose(slope_and_intercept(y, p, weight), expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("y", "p", "undefined"),
    [
        ([0, 0, 0, 0], [0.1, 0.2, 0.6, 0.7], [True, True]),
        ([1, 1, 1, 1], [0.1, 0.2, 0.6, 0.7], [True, True]),
        ([0, 0, 1, 1], [0.1, 0.2, 0.6, 0.7], [True, False]),
        ([0, 1, 0, 0], [0.3, 0.3, 0.3, 0.3], [True, False]),
    ],
)
def test_a_line_that_the_rows_do_not_determine_is_missing(y, p, undefined):
    assert np.isnan(slope_and_intercept(np.array(y, float), np.array(p), np.ones(4))).tolist() == undefined
