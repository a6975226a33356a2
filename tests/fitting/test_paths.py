"""Grids of penalties, the starts along them, and the shortlists that spare passes over every column."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from support import plain_newton, problem

from logitkit import fit_path
from logitkit._support import costs
from logitkit.fitting import paths
from logitkit.fitting.penalty import Penalised, Penalty, deviations
from logitkit.matrix import Block, Response
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage import as_design
from logitkit.solvers import Auto
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.objective import build_objective
from logitkit.solvers.screening import GROWTH


def loss_on(X, y, **response):
    return build_objective(InMemory.split(Block(as_design(X, centred=False), Response(y * 1.0, **response))))


@pytest.mark.parametrize("ratio", [1.0, 0.3, 0.0])
@pytest.mark.parametrize("factor", [[1, 1, 1], [0.2, 3, 0.5], [0, 2, 1], [1, 2, 0]])
@pytest.mark.parametrize("shift", [0, 1])
def test_the_largest_lambda_is_the_steepest_slope_of_the_null_model(ratio, factor, shift):
    X, y = problem(50, 3)
    factor, weight, offset = np.array(factor, float), 1.0 + np.arange(50) % 3, shift * np.cos(np.arange(50))
    free = X[:, factor == 0]
    null = plain_newton(free, y, weight=weight, offset=offset)
    slopes = weight * (y - expit(null[0] + free @ null[1:] + offset)) @ X / weight.sum()
    steepest = np.abs(slopes[factor > 0] / factor[factor > 0]).max()
    loss = loss_on(X, y, weight=weight, **({"offset": offset} if shift else {}))
    found = paths.largest_lambda(loss, Penalty(ratio, factor=factor))
    assert found == pytest.approx(steepest / (ratio or 0.001), rel=1e-7)


def test_the_largest_lambda_is_just_beyond_the_reach_of_rounding():
    X, y = problem(50, 3)
    steepest = np.abs((y - y.mean()) @ X).max() / 50
    assert 1e-14 < paths.largest_lambda(loss_on(X, y), Penalty(1.0)) / steepest - 1 < 1e-9


def test_a_grid_starts_from_one_when_nothing_is_penalised():
    grid = paths.grid(loss_on(*problem(50, 2)), Penalty(1.0, factor=np.zeros(2)))
    assert_allclose(grid, np.geomspace(1, 1e-4, 100))


@pytest.mark.parametrize(("p", "share", "least"), [(19, None, 1e-4), (21, None, 1e-2), (21, 0.3, 0.3)])
def test_a_grid_ends_sooner_when_columns_outnumber_rows(p, share, least):
    grid = paths.grid(loss_on(*problem(20, p)), Penalty(1.0), 5, share)
    assert_allclose(grid / grid[0], np.geomspace(1, least, 5))


def test_a_missing_value_stops_a_grid_and_a_screening():
    X, y = problem(20, 2)
    X[3, 1] = np.nan
    with pytest.raises(NotFiniteError):
        paths.grid(loss_on(X, y), Penalty(1.0))
    with pytest.raises(NotFiniteError):
        paths._scores_at(Penalty(1.0).on(loss_on(X, y)), np.zeros((1, 3)))


def test_a_constant_column_counts_as_having_unit_deviation():
    X, y = problem(50, 3)
    X = X * [1e-9, 0, 1e4] + [0, 0.3, 1e6]
    weight = 1.0 + np.arange(50) % 3
    expected = np.sqrt(np.cov(X.T, aweights=weight, ddof=0).diagonal())
    assert_allclose(deviations(loss_on(X, y, weight=weight)), [1, expected[0], 1, expected[2]])


@pytest.mark.parametrize(
    ("strengths", "moves"),
    [
        ((50, 40, 36), True),
        ((0.05, 0.045, 0.036), True),
        ((50, 40, 4), False),
        ((0.5, 0.4, 0.04), False),
        ((50, 40, 45), False),
        ((40, 40, 36), False),
        ((30, 40, 36), False),
        ((np.nan, 40, 36), False),
    ],
)
def test_a_start_follows_the_line_in_log_lambda_only_to_a_near_penalty(strengths, moves):
    before, last = np.array([[3, -1, 9, -9, 9, 2, 0, 0.3], [4, -3, 1, -1, 1, 0, 0.1, 0.29]])
    has_kink = np.arange(8) != 4
    recent = [paths._PathPoint(strengths[0], before), paths._PathPoint(strengths[1], last)]
    expected = last
    if moves:
        expected = np.polyval(np.polyfit(np.log(strengths[:2]), [before, last], 1), np.log(strengths[2]))
        expected[[2, 3, 5]] = 0  # They would cross zero, or leave it.
    assert_allclose(paths._extrapolated(recent, strengths[2], has_kink), expected)


def test_each_point_starts_from_the_two_before_it(monkeypatch):
    monkeypatch.setattr(costs, "is_small_path", lambda *_: False)
    seen = []

    def watched(recent, strength, has_kink):
        seen.append(([point.strength for point in recent], has_kink.tolist()))
        return recent[-1].x

    monkeypatch.setattr(paths, "_extrapolated", watched)
    paths.follow(loss_on(*problem(50, 2)), Penalty(1.0, factor=np.array([0.0, 0.1])), np.array([5.0, 4, 3, 2]))
    assert seen[2:] == [([5, 4], [False, False, True]), ([4, 3], [False, False, True])]


@pytest.mark.parametrize("few", [0, 100])
@pytest.mark.parametrize("ratio", [0.0, 0.5])
def test_a_path_is_optimal_with_few_coefficients_or_many(monkeypatch, few, ratio):
    monkeypatch.setattr(paths, "FEW_COEFFICIENTS", few)
    X, y = problem(50, 3)
    path = fit_path(X, y, ratio, [0.1, 0.01], standardize=False)
    for strength, intercept, coef in zip(path.lambdas, path.intercept, path.coef, strict=True):
        pull = (y - expit(intercept + X @ coef)) @ X / 50 / strength - (1 - ratio) * coef
        assert_allclose(pull, np.where(coef, ratio * np.sign(coef), pull.clip(-ratio, ratio)), atol=1e-4)


@pytest.mark.parametrize(("cheap", "is_tight"), [(0.5, False), (2, True)])
def test_points_are_solved_tightly_only_where_passes_are_cheap(monkeypatch, cheap, is_tight):
    loss, controls = loss_on(*problem(50, 2)), []
    monkeypatch.setattr(costs, "CHEAP_PASS", cheap * loss.pass_cost)
    monkeypatch.setattr(paths, "_one_by_one", lambda *given: controls.append(given[-1]) or [])
    paths.follow(loss, Penalty(1.0), np.ones(1))
    assert controls == [paths._TIGHT if is_tight else paths._LOOSE]


@pytest.mark.parametrize(("ratio", "few", "calls"), [(0, 2, 1), (0, 3, 0), (0, 4, 0), (0.5, 2, 0)])
def test_only_a_large_smooth_path_leaves_proximal_newton(monkeypatch, ratio, few, calls):
    monkeypatch.setattr(costs, "is_small_path", lambda *_: False)
    made = []
    monkeypatch.setattr(paths, "FEW_COEFFICIENTS", few)
    monkeypatch.setattr(paths, "Auto", lambda: made.append(Auto()) or made[-1])
    assert paths.follow(loss_on(*problem(50, 2)), Penalty(ratio), np.ones(1)).converged.all()
    assert len(made) == calls


class Stretch(NamedTuple):
    columns: np.ndarray
    first: int  # Its place in the path.
    length: int
    starts: list


SPARE = 4
WIDE = np.random.default_rng(0).normal(size=(80, 300))
WIDE[:, 1] -= WIDE[:, 0] * (WIDE[:, 1] @ WIDE[:, 0]) / (WIDE[:, 0] @ WIDE[:, 0])
OUTCOME = WIDE[:, 0] > 0
WIDE[:, 0] += WIDE[:, 1]  # Column 1 says nothing until column 0 is in, so a first shortlist lacks it.


@pytest.fixture
def follow(monkeypatch):
    """Gives the coefficients, the stretches solved on shortlists, the points left to all columns, and the checks."""
    monkeypatch.setattr(paths, "_SPARE_COLUMNS", SPARE)
    restricted, one_by_one, scores_at = Penalised.restricted, paths._one_by_one, paths._scores_at

    def run(penalty, strengths):
        lists, stretches, on_all, checks = [], [], [], []

        def solve(problem, part, recent, control):
            if problem.objective.width > WIDE.shape[1]:
                on_all.extend(part)
            else:
                assert len(stretches) < 30
                stretches.append(Stretch(lists[-1], strengths.tolist().index(part[0]), len(part), recent))
            return one_by_one(problem, part, recent, control)

        monkeypatch.setattr(Penalised, "restricted", lambda self, kept: lists.append(kept) or restricted(self, kept))
        monkeypatch.setattr(paths, "_scores_at", lambda problem, x: checks.append(x) or scores_at(problem, x))
        monkeypatch.setattr(paths, "_one_by_one", solve)
        path = paths.follow(loss_on(WIDE, OUTCOME), penalty, strengths)
        assert path.converged.all()
        coef = path.coef[:, 0]
        # No step along the gradient, shrunk by the penalty and kept in bounds, moves any coefficient.
        moved = coef[:, 1:] + slopes_at(coef)
        shrinkage = np.outer(strengths, 1.0 if penalty.factor is None else penalty.factor)
        moved = np.sign(moved) * np.maximum(np.abs(moved) - shrinkage, 0)
        assert_allclose(moved.clip(*penalty.bounds or (-np.inf, np.inf)), coef[:, 1:], atol=1e-4)
        return coef, stretches, on_all, checks

    return run


def slopes_at(coef):
    return (OUTCOME - expit(coef[..., :1] + coef[..., 1:] @ WIDE.T)) @ WIDE


@pytest.mark.parametrize(("least", "count"), [(0.3, 30), (0.2, 9), (0.1, 4)])
def test_shortlists_hold_the_columns_in_use_and_are_checked_once_each(follow, least, count):
    strengths = np.abs((OUTCOME - OUTCOME.mean()) @ WIDE).max() * np.geomspace(0.99, least, count)
    coef, stretches, on_all, checks = follow(Penalty(1.0), strengths)
    assert not on_all
    assert len(checks) == len(stretches) + 1
    steepest = np.argsort(-np.abs((OUTCOME - OUTCOME.mean()) @ WIDE))[: SPARE + GROWTH - 1]
    assert set(stretches[0].columns) == {0, *(steepest + 1)}

    for previous, stretch, solutions in zip([None, *stretches], stretches, checks[1:], strict=False):
        ahead = strengths[stretch.first :][: paths._STRETCH]
        assert stretch.length == sum(ahead >= paths._STRETCH_RATIO * ahead[0]) == len(solutions)
        in_use = np.flatnonzero(coef[stretch.first - 1]) if stretch.first else [0]
        assert set(in_use) <= set(stretch.columns)
        is_retry = previous is not None and previous.first == stretch.first
        assert len(stretch.columns) == (2 * len(previous.columns) if is_retry else SPARE + GROWTH * len(in_use))
        if stretch.first >= 2:
            assert_array_equal([x.x for x in stretch.starts], coef[stretch.first - 2 : stretch.first, stretch.columns])

    for stretch, solutions, following in zip(stretches, checks[1:], stretches[1:], strict=False):
        scores = np.abs(slopes_at(solutions)) / strengths[stretch.first :][: stretch.length, None]
        kept = following.first - stretch.first
        assert kept == np.logical_and.accumulate(scores.max(axis=1) < 1 + 1e-4).sum()
        # The next list is filled with the columns that pull hardest at the points not kept, or else at the last.
        pull = np.r_[np.inf, (scores[kept:] if kept < len(scores) else scores[-1:]).max(axis=0)]
        spare = [j for j in following.columns if not (following.first and coef[following.first - 1, j])]
        assert pull[spare].min() >= np.delete(pull, following.columns).max() - 1e-4


def test_a_shortlist_that_fails_at_once_is_doubled(follow):
    _, stretches, *_ = follow(Penalty(1.0), np.array([5.0, 4.9, 4.8, 4.7]))
    assert [(each.first, len(each.columns)) for each in stretches[:2]] == [(0, k * (SPARE + GROWTH)) for k in (1, 2)]


def test_a_shortlist_has_every_column_that_cannot_be_zero(follow):
    factor, lower, upper = np.ones(300), np.full(300, -np.inf), np.full(300, np.inf)
    factor[[10, 13]], lower[[11, 13]], upper[[12, 20]], lower[21] = 0, 0.01, [-0.01, 0], 0
    factor[22], lower[23], upper[24], factor[25], upper[25] = 0.9, -0.5, 0.5, 0, -0.01
    _, stretches, on_all, _ = follow(Penalty(1.0, factor=factor, bounds=(lower, upper)), np.array([90.0, 80, 70, 60]))
    assert not on_all
    assert {0, 11, 12, 13, 14, 26} <= set(stretches[0].columns)
    assert len(stretches[0].columns) == SPARE + GROWTH * 6


@pytest.mark.parametrize(("share", "count", "is_used"), [(0.02, 4, False), (0.03, 4, True), (0.4, 2, False)])
def test_no_shortlist_is_made_if_it_would_be_long_or_serve_few_points(follow, monkeypatch, share, count, is_used):
    monkeypatch.setattr(paths, "_LONGEST_SHORTLIST", share)
    _, stretches, on_all, _ = follow(Penalty(1.0), np.linspace(90, 60, count))
    assert (len(stretches), len(on_all)) == ((1, 0) if is_used else (0, count))
