"""Dependent columns, by a Gram matrix, by a sample and by a probe, in any units and with any weights."""

from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space

from logitkit.fitting.diagnosis import rank
from logitkit.matrix import Block, Response
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage import as_design
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.objective import build_objective
from logitkit.solvers.objective.curvature import gram_matrix
from logitkit.solvers.objective.derived import fixing, with_ridge

Z = np.random.default_rng(0).normal(size=(40, 6))
A, B, C, D, E, F = Z.T
WEIGHT = 1.0 + np.arange(40) % 3
FLAG = (np.arange(40) % 4 == 0) * 1.0
# The columns, and the coefficients that they leave undetermined, counting the intercept as 0.
DESIGNS = {
    "independent": ([A, B, C], []),
    "a sum": ([A, B, C, A - 2 * C, D], [1, 3, 4]),
    "a sum with a constant": ([A, B, A + 5], [0, 1, 3]),
    "a sum far from zero": ([A + 300, B - 700, C, A + B - 400], [1, 2, 4]),
    "a dummy trap": ([A, FLAG, 1 - FLAG], [0, 2, 3]),
    "empty columns": ([0 * A, A, 0 * A, B], [1, 3]),
    "two dependencies and an empty column": ([A, B, 0 * A, 3 * A, C, D, C + D], [1, 3, 4, 5, 6, 7]),
    "a small part": ([A, B, C, A + 1e-3 * B], [1, 2, 4]),
}
EACH_DESIGN = pytest.mark.parametrize(("columns", "involved"), DESIGNS.values(), ids=DESIGNS)


def loss_on(X, weight=1.0, *, centred=True, intercept=True):
    response = Response(np.arange(len(X)) % 2 * 1.0, weight * np.ones(len(X)))
    return build_objective(InMemory.split(Block(as_design(X, centred=centred), response)), intercept=intercept)


def condition(loss, probe=None):
    with loss.source.working():
        return rank.condition(loss, probe)


def centred_columns(loss, X):
    return np.c_[np.ones(len(X)), X - loss.coordinates.centre]


@EACH_DESIGN
@pytest.mark.parametrize("probed", [False, True])
def test_the_undetermined_coefficients_do_not_depend_on_units_or_weights(monkeypatch, columns, involved, probed):
    monkeypatch.setattr(rank, "MOST_FACTORED", len(columns) + (not probed))
    monkeypatch.setattr(rank, "_BLOCK", 3)
    monkeypatch.setattr(rank, "_RESIDUAL_VALUES", 16)
    for units, weight in [(1, 1), (1e-12, 1e9), (1e12, 1e-9), (np.resize([1e-9, 1e9, 1], len(columns)), 1)]:
        X = np.transpose(columns) * units
        loss = loss_on(X, weight * WEIGHT)
        found = condition(loss)
        assert found.involved().tolist() == involved
        assert found.conclusive
        working = centred_columns(loss, X)
        assert_allclose(found.lengths, np.sqrt(weight * WEIGHT @ working**2))
        assert (np.abs(working @ found.null) <= 1e-9 * (np.abs(working) @ np.abs(found.null)).max(initial=0)).all()
        nullity = null_space(np.c_[np.ones(40), np.transpose(columns)], 1e-12).shape[1]
        assert found.null.shape == (len(columns) + 1, min(nullity, 1) if probed else nullity)
        assert len(found.dropped) == (0 if probed else nullity)
        assert np.flatnonzero(~found.objective.free()).tolist() == sorted(found.dropped)


@pytest.mark.parametrize("columns", [[A, 0 * A, B], [A, A + B, B]])
def test_exact_dependencies_cost_one_gram_matrix_and_only_those_of_filled_columns_a_residual(monkeypatch, columns):
    for name in "gram_matrix", "_residuals":
        monkeypatch.setattr(rank, name, mock.Mock(wraps=getattr(rank, name)))
    assert len(condition(loss_on(np.transpose(columns))).dropped) == 1
    assert (rank.gram_matrix.call_count, rank._residuals.call_count) == (1, columns[1].any())


def test_a_given_probe_is_projected_on_the_null_space_of_the_free_columns(monkeypatch):
    monkeypatch.setattr(rank, "MOST_FACTORED", 0)
    X = np.c_[A, 30 * B, A + B, C, C]
    probe = np.array([1.0, 2, -3, 5, 7, 11])
    found = condition(fixing(loss_on(X, centred=False), np.array([5])), probe)
    direction, metric = np.array([0, 1, 1 / 30, -1, 0, 0]), np.r_[40, (X**2).sum(axis=0)]
    assert_allclose(found.null[:, 0], direction * (direction * metric @ probe) / (direction**2 @ metric))


def test_a_probe_that_does_not_finish_accuses_only_empty_columns(monkeypatch):
    monkeypatch.setattr(rank, "MOST_FACTORED", 0)
    monkeypatch.setattr(rank, "conjugate_gradients", lambda multiply, precondition, target, enough: (0 * target, False))
    found = condition(loss_on(np.c_[A, 0 * A, B]))
    assert not found.conclusive
    assert found.involved().tolist() == [2]


@pytest.mark.parametrize("weight", [1e-8, 1, 1e8])
@pytest.mark.parametrize(("centre", "own", "is_aliased"), [(0, 1e-10, 0), (0, 1e-14, 1), (1e9, 1e-3, 0), (1e9, 0, 1)])
def test_a_column_is_aliased_only_if_its_own_part_is_rounding(weight, centre, own, is_aliased):
    found = condition(loss_on(np.c_[A, B, A + centre + own * C], weight))
    assert found.dropped.tolist() == [3] * is_aliased


@pytest.mark.parametrize("weight", [1e-8, 1, 1e8])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_column_that_varies_only_in_its_last_bit_is_constant(weight, intercept):
    X = np.c_[A, 1e9 + FLAG * np.spacing(1e9), B]
    found = condition(loss_on(X, weight, centred=intercept, intercept=intercept))
    assert found.dropped.tolist() == [2] * intercept


@pytest.mark.parametrize("block", [2, 3, 128])
def test_nearly_aliased_columns_are_replaced_by_well_conditioned_ones_with_the_same_span(monkeypatch, block):
    monkeypatch.setattr(rank, "_BLOCK", block)
    X = np.c_[A, B, A + 1e-6 * C, D, 7 * (B + D) + 1e-7 * E, A + B, F] * [1, 1e3, 1e-3, 1, 5, 1, 1]
    found = condition(loss_on(X))
    assert found.dropped.tolist() == [6]
    assert found.involved().tolist() == [1, 2, 6]
    working = found.objective.source.whole().design.times(np.eye(found.objective.size))[:, found.objective.free()]
    working /= np.linalg.norm(working, axis=0)
    assert working.shape[1] == 7 and np.linalg.cond(working) < 10
    assert_allclose(working @ np.linalg.lstsq(working, Z)[0], Z, atol=1e-6)


@pytest.mark.parametrize("block", [1, 2, 3, 128])
def test_a_suspects_combination_is_its_residual_on_the_earlier_columns(monkeypatch, block):
    monkeypatch.setattr(rank, "_BLOCK", block)
    X = np.c_[A, 3 * (A + B), 0 * A, 5 * B + 1e-6 * E, A + 1e-2 * C, 0.1 * D, C - D + 1e-6 * F]
    suspects, combinations = rank._suspects(X.T @ X)
    assert suspects.tolist() == [2, 3, 6]
    for j, earlier, combination in zip(suspects, [[0, 1], [0, 1], [0, 1, 4, 5]], combinations.T, strict=True):
        expected = np.eye(7)[j]
        expected[earlier] = -np.linalg.lstsq(X[:, earlier], X[:, j])[0]
        assert_allclose(combination, expected, atol=1e-7)


def test_a_residual_counts_the_weights_and_the_penalty(monkeypatch):
    monkeypatch.setattr(rank, "_RESIDUAL_VALUES", 1)
    strength, combinations = np.array([0, 2.0, 5]), Z[:3, :2]
    loss = with_ridge(loss_on(Z[:, :2], WEIGHT, centred=False), strength)
    squares = WEIGHT @ (np.c_[np.ones(40), A, B] @ combinations) ** 2 + strength @ combinations**2
    assert_allclose(rank._residuals(loss, combinations), np.sqrt(squares))


def test_a_faint_ridge_determines_a_repeated_column():
    found = condition(with_ridge(loss_on(np.c_[A, A]), np.array([0, 1e-12, 1e-12])))
    assert not len(found.involved())
    assert found.objective.size == 4


def test_an_infinite_value_is_refused():
    with pytest.raises(NotFiniteError):
        condition(loss_on(np.c_[A, np.where(FLAG, np.inf, B)], centred=False))


@pytest.mark.parametrize(
    ("rows", "flagged", "most_sampled", "strides"),
    [
        (1000, 0, 4, [50]),
        (1000, 5, 4, [50, 5]),
        (1000, 1, 4, [50, 5, 1]),
        (800, 1, 4, [40, 4, 1]),
        (799, 1, 4, [39, 1]),
        (79, 0, 4, [1]),
        (1000, 0, 3, [1]),
        (1000, 0, 2, [1]),
    ],
)
def test_all_rows_are_read_only_if_no_sample_proves_full_rank(monkeypatch, rows, flagged, most_sampled, strides):
    tuning = {"ROWS_PER_COLUMN": 5, "SPARE_ROWS": 5, "GROWTH": 10}  # A first sample of 20 rows.
    for name, value in tuning.items():
        monkeypatch.setattr(rank, f"_SAMPLE_{name}", value)
    monkeypatch.setattr(rank, "_LEAST_STRIDE", 4)
    monkeypatch.setattr(rank, "_MOST_SAMPLED", most_sampled)
    seen = []
    monkeypatch.setattr(rank, "gram_matrix", lambda loss, stride=1: seen.append(stride) or gram_matrix(loss, stride))
    found = condition(loss_on(np.c_[np.cos(np.arange(rows)), np.arange(rows) == flagged], centred=False))
    assert seen == strides
    assert found.null.shape == (3, 0) and found.dropped.shape == (0,) and found.lengths.shape == (3,)


@pytest.mark.parametrize("units", [1e-9, 1, 1e9])
@pytest.mark.parametrize(("other", "is_spanned"), [(A - B + 2, True), (0 * A, True), (C, False), (A + 1e-3 * C, False)])
def test_a_column_is_spanned_or_not_whatever_its_units(units, other, is_spanned):
    loss = loss_on(np.c_[A, B, A + B], WEIGHT)
    design = as_design(np.c_[B / units, other * units], centred=False)
    with loss.source.working():
        assert rank.spans(loss, design, np.array([1.3, 1.1, 1.7])) == is_spanned
