"""Folds, held-out losses, and the growth of a grid of penalties."""

import operator
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from support import problem

from logitkit.errors import DataError
from logitkit.families import BINARY
from logitkit.families.multinomial import Multinomial
from logitkit.fitting import folds, paths, validation
from logitkit.fitting.penalty import Penalty
from logitkit.fitting.validation import Validation
from logitkit.matrix import Block, Response
from logitkit.matrix.source import Tally
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage import as_design
from logitkit.solvers.objective import build_objective

X, Y = problem(30, 3)
WEIGHT = 1.0 * (np.arange(30) % 4)


def loss_on(y, family=BINARY, ends=(0, 30), **response):
    rows = Block(as_design(X, centred=False), Response(y * 1.0, **response))
    blocks = [rows.slice(start, stop) for start, stop in pairwise(ends)]
    return build_objective(InMemory(blocks, 1, lambda: rows, Tally()), family)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("floor", [0.05, 1e-5])
@pytest.mark.parametrize("at_once", [1, 60, 10**6])
@pytest.mark.parametrize("used", [[1, 1, 1, 1], [0, 0, 1, 0], [1, 0, 0, 0]])
def test_held_out_losses_are_weighted_means_with_clipped_probabilities(monkeypatch, classes, floor, at_once, used):
    monkeypatch.setattr(validation, "_VALUES_AT_ONCE", at_once)
    y = np.arange(30) % classes
    coef = np.random.default_rng(0).normal(size=(3, classes, 4)) * np.array([0, 1, 1e3])[:, None, None] * used
    z = np.einsum("nj,pkj->pnk", np.c_[np.ones(30), X], coef)
    if classes == 2:
        z[..., 1] += X[:, 0]
        test, coef = loss_on(y, weight=WEIGHT, offset=X[:, 0].copy()), coef[:, 1:] - coef[:, :1]
    else:
        test = loss_on(y, Multinomial(3), weight=WEIGHT)
    own = softmax(z, axis=2)[:, np.arange(30), y].clip(floor, 1 - floor)
    assert_allclose(validation.held_out_losses(coef, test, floor), np.average(-np.log(own), 1, WEIGHT))


def test_a_mean_loss_needs_no_offset_and_ignores_the_scale_of_the_weights():
    coef = np.array([[[0.5, 1, 0, -2]]])
    expected = np.average(np.logaddexp(0, (1 - 2 * Y) * (0.5 + X @ [1, 0, -2])), weights=WEIGHT)
    assert_allclose(validation.held_out_losses(coef, loss_on(Y, weight=WEIGHT * 1e-9)), expected)


@pytest.mark.parametrize(("at_once", "least", "most"), [(None, 1, 1), (2000, 4, 12)])
def test_held_out_rows_are_taken_in_few_parts_of_bounded_size(monkeypatch, at_once, least, most):
    if at_once:
        monkeypatch.setattr(validation, "_VALUES_AT_ONCE", at_once)
    monkeypatch.setattr(validation, "_binary_losses", watched := mock.Mock(wraps=validation._binary_losses))
    validation.held_out_losses(np.ones((400, 1, 4)), loss_on(Y, weight=np.ones(30)))
    assert least <= watched.call_count <= most


def curve(losses, sizes=None, converged=True):
    losses = np.atleast_2d(losses) * 1.0
    sizes = np.ones(len(losses)) if sizes is None else np.array(sizes)
    return Validation(0.5 ** np.arange(losses.shape[1]), losses, sizes, losses[..., None], losses, converged)


@pytest.mark.parametrize("sizes", [[3, 5], [3, 5, 2], [1, 7, 2, 4, 4]])
def test_the_mean_and_its_error_weigh_the_folds_by_size(sizes):
    losses = X[: len(sizes)]
    found = curve(losses, sizes)
    assert_allclose(found.mean, np.average(losses, 0, sizes))
    assert_allclose(found.se**2, np.cov(losses.T, aweights=sizes, ddof=0).diagonal() / (len(sizes) - 1))


@pytest.mark.parametrize(("spread", "chosen"), [(0, 3), (0.9, 3), (1, 2), (2.5, 1)])
def test_the_strongest_penalty_within_one_error_of_the_best_is_found(spread, chosen):
    found = curve(np.array([9, 5, 4, 3, 3.5]) + np.outer([1, -1], [0, 0, 0, spread, 0]))
    assert (found.best, found.within_one_se) == (3, chosen)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize(
    ("losses", "is_improving"),
    [
        ([1, 1.01, 2, 2, 2], True),
        ([1, 1 + 1e-8, 2, 3, 4], False),
        ([3, 1, 2, 3, 4], False),
        ([5, 4, 1, 2, 3], False),
        ([-1, -1 + 1e-8, 0, 1], False),
    ],
)
def test_a_curve_is_improving_only_if_it_still_falls_at_an_end(scale, losses, is_improving):
    for way in losses, losses[::-1]:
        assert curve(np.multiply(way, scale)).is_improving_at_an_edge() == is_improving


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("second", [True, False])
def test_joined_curves_have_converged_only_if_both_have(first, second):
    assert curve([1, 2], converged=first).followed_by(curve([3], converged=second)).converged == (first and second)


def validate(monkeypatch, grid, best, *, failing=(), per_weight=False, extend=True, **options):
    """With a stand-in for the solver whose coefficients are the penalty and the fold's weight. Also, its starts."""
    starts = []

    def follow(train, penalty, strengths, start):
        starts.append(None if start is None else start.ravel().tolist())
        coef = np.array([[[strength, train.totals.weight]] for strength in strengths])
        return paths.Path(coef, np.array([len(starts) not in failing, True]), np.ones(len(strengths)))

    def losses(coef, test):
        return 1 + np.log(coef[:, 0, 0] / best) ** 2

    def dealt():
        held = [np.arange(30) < 10, np.arange(30) >= 22, np.arange(30) % 5 == 0]
        return folds.from_weights(loss_on(Y), [(1.0 * ~rows, 1.0 * rows) for rows in held])

    monkeypatch.setattr(validation, "follow", follow)
    options |= {"per_weight": per_weight, "extend": extend, "losses": losses}
    return validation.cross_validate(Penalty(), np.array(grid), dealt, **options), starts


@pytest.mark.parametrize(
    ("per_decade", "best", "above", "below"),
    [(3, 1.5, 0, 0), (3, 0.1, 0, 3), (3, 0.03, 0, 6), (4, 20, 4, 0), (3, 1e-9, 0, 12), (5, 1e9, 20, 0), (1, 60, 2, 0)],
)
def test_a_grid_grows_by_decades_up_to_four_times(monkeypatch, per_decade, best, above, below):
    whole = 4 * 0.1 ** (np.arange(-above, 4 + below) / per_decade)
    found, _ = validate(monkeypatch, whole[above : above + 4], best, keep_all=True)
    assert_allclose(found.grid, whole)
    assert_allclose(found.coef[:, :, 0, 0], [whole] * 3)
    assert_allclose(found.mean, 1 + np.log(whole / best) ** 2)
    assert found.converged


@pytest.mark.parametrize(("grid", "extend", "size"), [([4.0], True, 1), ([4.0, 0.4], False, 2), ([4.0, 0.4], True, 4)])
def test_a_grid_grows_only_if_asked_and_if_it_has_a_step(monkeypatch, grid, extend, size):
    assert len(validate(monkeypatch, grid, 0.04, extend=extend)[0].grid) == size


@pytest.mark.parametrize(("best", "edge"), [(0.5, 1), (8, 4)])
def test_a_fold_starts_from_the_last_fold_and_an_extension_from_its_own_edge(monkeypatch, best, edge):
    _, starts = validate(monkeypatch, [4.0, 2, 1], best)
    assert starts == [None, [4, 20], [4, 22], [edge, 20], [edge, 22], [edge, 24]]


@pytest.mark.parametrize(
    ("per_weight", "sizes", "scales"), [(True, [10, 8, 6], [20, 22, 24]), (False, [1] * 3, [1] * 3)]
)
def test_a_penalty_per_row_is_scaled_by_each_folds_weight(monkeypatch, per_weight, sizes, scales):
    found, _ = validate(monkeypatch, [4.0, 3, 2, 1], 1, per_weight=per_weight, extend=False)
    assert_array_equal(found.sizes, sizes)
    assert_array_equal(found.coef[:, :, 0, 0], np.outer(scales, [4, 1]))


@pytest.mark.parametrize("failing", [1, 3, 5])
def test_one_unconverged_point_in_any_fold_is_reported(monkeypatch, failing):
    assert not validate(monkeypatch, [4.0, 2, 1], 0.5, failing=[failing])[0].converged


def weights_in(loss):
    return np.array(loss.source.reduce(lambda block: block.response.weight.tolist(), operator.add))


@pytest.mark.parametrize("repeats", [np.ones(30), WEIGHT * 5])
@pytest.mark.parametrize("most_folds", [3, 4, 7])
def test_folds_are_even_in_each_class_wherever_the_rows_are_cut(repeats, most_folds):
    def held_out(ends, seed=0):
        loss = loss_on(Y, ends=ends, weight=repeats / 2, repeats=repeats)
        dealt = folds.InTurn.of(loss, most_folds=most_folds, seed=seed, survey=False).folds()
        train, test = np.swapaxes([[weights_in(part) for part in fold] for fold in dealt], 0, 1)
        assert_allclose(train + test, [repeats / 2] * most_folds)
        return (2 * test).round(9)

    held = held_out((0, 30))
    assert_array_equal(held.sum(axis=0), repeats)
    assert (np.ptp(held @ np.eye(2)[Y], axis=0) <= 1).all()
    assert_array_equal(held_out((0, 1, 12, 19, 30)), held)
    assert (held_out((0, 30), seed=1) != held).any()


@pytest.mark.parametrize(("survey", "size"), [(False, 5), (True, 1)])
def test_trials_are_dealt_singly_unless_their_row_was_sampled_whole(survey, size):
    loss = loss_on(Y, weight=np.full(30, 5.0), trials=np.full(30, 5.0))
    numbered = folds.InTurn.of(loss, most_folds=3, seed=0, survey=survey).numbered
    repeats = numbered.source.reduce(lambda block: block.response.repeats.tolist(), operator.add)
    assert sorted(repeats) == [0] * 30 + [size] * 30


def test_rows_and_clusters_are_dealt_like_cards():
    repeats = WEIGHT + 1
    hands = np.array(list(folds.stratified(Y, repeats, 4, np.random.default_rng(0))))
    assert_array_equal(hands.sum(axis=0), repeats)
    assert np.ptp(hands.sum(axis=1)) <= 1 and (np.ptp(hands @ np.eye(2)[Y], axis=0) <= 1).all()

    held = np.array(list(folds.by_cluster(np.arange(30) // 3, repeats, 5, np.random.default_rng(0)))) / repeats
    assert_array_equal(held, held[:, ::3].repeat(3, axis=1))
    assert (held.sum(axis=0) == 1).all() and (held.sum(axis=1) == 6).all()


def test_a_fold_must_train_on_some_weight_of_every_class():
    folds.require_every_class([1e-9, 2], "ab")
    with pytest.raises(DataError, match="'b' is too rare"):
        folds.require_every_class([3, 0, 1], "abc")


@pytest.mark.parametrize("most_cards", [10**6, 997])
def test_a_rows_repeats_fall_into_folds_by_chance(most_cards, monkeypatch):
    monkeypatch.setattr(folds, "_MOST_CARDS", most_cards)
    hands = np.array(list(folds.stratified(np.zeros(400), np.full(400, 20.0), 5, np.random.default_rng(0))))
    assert (hands.sum(axis=0) == 20).all()
    assert hands.var() == pytest.approx(20 * 0.2 * 0.8, rel=0.2)
