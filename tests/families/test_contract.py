"""One contract for every family, judged by plain NumPy formulas and finite differences."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import nnls
from scipy.special import expit, logsumexp, softmax

from logitkit.errors import SettingError
from logitkit.families import BINARY, Sketch, family_for, family_named, registry
from logitkit.families.conditional import SETS
from logitkit.matrix import ABSENT, Block, Response
from logitkit.matrix.matrices import dense
from logitkit.matrix.storage import as_design

N, WIDTH, CLASSES, SET_SIZE = 24, 4, 4, 4
rng = np.random.default_rng(0)
X = rng.normal(size=(N, WIDTH - 1)) * (rng.random((N, WIDTH - 1)) < 0.7)
A = np.column_stack([np.ones(N), X])
WEIGHT = np.r_[0.0, rng.uniform(0.5, 2, N - 1)]
OFFSET = rng.normal(0, 0.5, N)
SHARES = np.r_[0, 1, rng.integers(0, 6, N - 2) / 5]
GRADES = rng.permutation(N) % CLASSES
CASES = np.concatenate([rng.permutation(SET_SIZE) <= k % 3 for k in range(N // SET_SIZE)])  # One to three a set.


# Each family's linear predictors, with a column for each, and the probabilities that they give.


def binary_predictors(x, offset):
    return (A @ x + offset)[:, None]


def class_predictors(x, offset):
    z = A @ x.reshape(-1, WIDTH).T
    return z if z.shape[1] == CLASSES else np.column_stack([np.zeros(N), z])


def binary_probabilities(x, offset):
    return expit(binary_predictors(x, offset) * [-1, 1])


def multinomial_probabilities(x, offset):
    return softmax(class_predictors(x, offset), axis=1)


def ordinal_probabilities(x, offset):
    cuts = np.r_[-np.inf, 0, x[WIDTH:], np.inf]
    return np.diff(expit(cuts - binary_predictors(x[:WIDTH], offset)), axis=1)


def set_losses(x, offset):
    """Each set's cases against every choice of as many of its rows."""
    sets = zip((A @ x + offset).reshape(-1, SET_SIZE), CASES.reshape(-1, SET_SIZE), strict=True)
    return np.array([logsumexp([sum(rows) for rows in combinations(z, y.sum())]) - z @ y for z, y in sets])


# The family, its outcome, and its probabilities if it has any.
KINDS = {
    "binary": (BINARY, SHARES, binary_probabilities),
    "multinomial": (family_for(CLASSES), GRADES, multinomial_probabilities),
    "every class": (family_for(CLASSES).with_every_class(), GRADES, multinomial_probabilities),
    "ordinal": (family_for(CLASSES, ordered=True), GRADES, ordinal_probabilities),
    "conditional": (family_for(2, matched=True), CASES, None),
}
STORAGE = {"dense": np.array, "sparse": sparse.csr_array}


class Case:
    """A family on a block, at the point `x`. If `weighted`, with whichever of weights and offsets it takes."""

    def __init__(self, kind, storage="dense", weighted=False):
        self.family, self.y, self._probabilities = KINDS[kind]
        weight = WEIGHT if weighted and self.family.independent_rows else ABSENT
        offset = OFFSET if weighted and self.family.takes_offset else ABSENT
        self.weight = weight if len(weight) else np.ones(N)
        self.offset = offset if len(offset) else np.zeros(N)
        response = Response(self.y.astype(float), weight, offset, groups={SETS: np.arange(N) // SET_SIZE})
        self.block = Block(as_design(STORAGE[storage](X), centred=False), response)
        slopes = np.random.default_rng(1).normal(0, 0.5, self.family.outputs * WIDTH)
        self.x = np.r_[slopes, 0.7 * np.arange(1, self.family.extras + 1)]

    def probabilities(self, x):
        return self._probabilities(x, self.offset)

    def losses(self, x, shift=0.0):
        """Of each row or matched set. `shift` is added to the offset."""
        if self._probabilities is None:
            return set_losses(x, self.offset + shift)
        observed = np.c_[1 - self.y, self.y] if self.family.classes == 2 else np.eye(CLASSES)[self.y]
        return -self.weight * (observed * np.log(self._probabilities(x, self.offset + shift))).sum(axis=1)

    def loss(self, x):
        return self.losses(x).sum()

    def hessian(self):
        return derivative(lambda x: derivative(self.loss, x), self.x)


def cases(able=lambda family: True):
    cells = [cell for cell in product(KINDS, STORAGE, [False, True]) if able(KINDS[cell[0]][0])]
    ids = [f"{kind}, {storage}, {'weighted' if weighted else 'plain'}" for kind, storage, weighted in cells]
    return pytest.mark.parametrize("case", cells, ids=ids, indirect=True)


@pytest.fixture
def case(request):
    return Case(*request.param)


def derivative(function, x, h=1e-4):
    """By central differences, with a last axis for `x`."""
    return np.stack([(function(x + step) - function(x - step)) / (2 * h) for step in h * np.eye(len(x))], axis=-1)


def same(got, expected, tolerance=1e-6):
    assert np.shape(got) == np.shape(expected)
    np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance * (1 + np.abs(expected).max()), equal_nan=False)


def test_every_registered_family_is_covered():
    registered = {*registry._OF_TWO_CLASSES, *registry._OF_MORE_CLASSES}
    assert {family.name for family, _, _ in KINDS.values()} == registered
    for family, _, _ in KINDS.values():
        assert type(family_named(family.name, family.classes)) is type(family)


@cases()
def test_the_loss_and_its_gradient(case):
    value, gradient = case.family.evaluate(case.x, case.block)
    same(value, case.loss(case.x), 1e-13)
    same(gradient, derivative(case.loss, case.x))


@cases()
def test_gradients_at_several_points(case):
    points = np.array([case.x, case.x / 2])
    points[:, 2] = 0.0  # As along a path, a column is in use at none of them.
    same(case.family.gradients(points, case.block), [derivative(case.loss, x) for x in points])


@cases()
def test_the_hessian_and_its_products(case):
    family, expected = case.family, case.hessian()
    family.evaluate(case.x / 2, case.block)  # What it noted there must not be used.
    same(family.hessian(case.x, None, case.block), expected)
    whole = Sketch(share=1.0, diagonal=np.abs(expected.diagonal()), single=True, total_rows=N)
    same(family.hessian(case.x, whole, case.block), expected, 1e-5)
    vector = np.cos(np.arange(len(case.x)))
    same(family.hessian_times(case.x, vector, case.block), expected @ vector)


@cases()
def test_curvature_and_moments(case):
    family = case.family
    if family.outputs == 1:
        here = case.losses(case.x)
        second = [case.losses(case.x, step) - 2 * here + case.losses(case.x, -step) for step in 1e-3 * np.eye(N)]
        curvatures = np.sum(second, axis=1)[None] / 1e-6
    else:
        # With every class, an intercept shifts one linear predictor of every row.
        full = family.matrix(case.x).ravel()
        steps = 1e-3 * np.eye(len(full))[::WIDTH]
        second = [case.losses(full + step) - 2 * case.losses(full) + case.losses(full - step) for step in steps]
        curvatures = np.array(second) / 1e-6
    same(family.curvature(case.x, case.block), curvatures.sum(axis=0))
    same(family.moments(case.x, None, case.block), curvatures @ A)
    same(family.moments(case.x, 2, case.block), curvatures @ A**2)


@cases(lambda family: family.independent_rows)
def test_scores_and_their_products(case):
    scores = derivative(case.losses, case.x)
    factor = np.linspace(0.5, 2, N)
    same(dense(case.family.scores(case.x, case.block)), scores)
    same(case.family.score_products(case.x, factor, case.block), scores.T * factor @ scores)


@cases()
def test_the_start_is_the_best_model_with_no_predictors(case):
    block = Block(case.block.design, case.block.response._replace(offset=ABSENT))
    start = case.family.start(case.family.totals(block), WIDTH)
    slopes = case.family.positions(np.arange(1, WIDTH), WIDTH)
    assert not start[slopes].any()
    assert np.abs(np.delete(case.family.evaluate(start, block)[1], slopes)).max() < 1e-6


@cases(lambda family: family.gives_risks)
def test_probabilities_and_their_gradients(case):
    risks, design, offset = case.family.risks(), case.block.design, case.block.response.offset
    probabilities = risks.probabilities(case.x, design, offset)
    same(probabilities, case.probabilities(case.x), 1e-14)
    same(probabilities.sum(axis=1), np.ones(N), 1e-14)
    expected = derivative(lambda x: WEIGHT @ case.probabilities(x), case.x)
    same(risks.risk_gradients(case.x, design, offset, WEIGHT), expected)


def evaluate(tree, scores):
    match tree:
        case "number", value:
            return value
        case "score", k:
            return scores[:, k]
        case "softmax", k:
            return softmax(scores, axis=1)[:, k]
        case "sigmoid", operand:
            return expit(evaluate(operand, scores))
        case "-", left, right:
            return evaluate(left, scores) - evaluate(right, scores)
    raise AssertionError(f"{tree} is not in the vocabulary of inverse_link.")


@cases(lambda family: family.gives_risks)
def test_the_inverse_link_gives_the_probabilities(case):
    scores = A @ case.family.matrix(case.x).T + case.offset[:, None]
    columns = [evaluate(tree, scores) for tree in case.family.risks().inverse_link(case.x)]
    same(np.column_stack(columns), case.probabilities(case.x), 1e-14)


@cases(lambda family: not family.gives_risks)
def test_risks_are_otherwise_refused(case):
    with pytest.raises(SettingError, match="no absolute risks"):
        case.family.risks()


def expected_comparisons(case):
    """As linear functions of `x`: all that must grow, or at least not fall, if no row's fit is to get worse."""
    rows = np.flatnonzero(case.weight)

    def compare(x):
        if case.family.name == "conditional":
            pairs = product(np.flatnonzero(CASES), np.flatnonzero(~CASES))
            return [(A[i] - A[j]) @ x for i, j in pairs if i // SET_SIZE == j // SET_SIZE]
        if case.family.name == "ordinal":
            z, cuts = A @ x[:WIDTH], np.r_[0, x[WIDTH:]]
            below = [cuts[case.y[i]] - z[i] for i in rows if case.y[i] < CLASSES - 1]
            return below + [z[i] - cuts[case.y[i] - 1] for i in rows if case.y[i] > 0]
        z = class_predictors(x, 0.0)
        return [z[i, case.y[i]] - z[i, k] for i in rows for k in range(CLASSES) if k != case.y[i]]

    return np.array([compare(x) for x in np.eye(len(case.x))]).T


@cases(lambda family: family is not BINARY)
def test_comparisons(case):
    got, expected = dense(case.family.comparisons(case.block)), expected_comparisons(case)
    same(got[np.lexsort(got.T)], expected[np.lexsort(expected.T)], 1e-14)
    # The gradient is minus a positive combination of them, which is why they decide separation.
    assert nnls(got.T, -case.family.evaluate(case.x, case.block)[1])[1] < 1e-9


def test_binary_rows_are_their_own_comparisons():
    assert BINARY.comparisons is None


@cases(lambda family: family is not BINARY)
def test_predictor_changes_bound_the_comparisons(case):
    step = np.sin(np.arange(len(case.x)))
    changes = case.family.predictor_changes(step, case.block.design)
    assert changes.shape == (N,)
    assert changes.max() >= np.abs(expected_comparisons(case) @ step).max() - 1e-12


@pytest.mark.parametrize("kind", KINDS)
def test_the_layout_round_trips(kind):
    case = Case(kind)
    family, x = case.family, case.x
    runs = family.runs(x)
    assert family.size(WIDTH) == len(x)
    assert family.is_one_run == (len(x) == WIDTH)
    assert runs.shape == (family.outputs, WIDTH) and np.shares_memory(runs, x)
    same(x[family.positions(np.array([0, 2]), WIDTH)], runs[:, [0, 2]].ravel(), 0)
    same(family.vector(family.matrix(x)), runs.ravel(), 0)
    same(family.log_odds_matrix(x)[:, 1:], runs[:, 1:], 0)
    assert family.log_odds_matrix(x)[:, 0].any() == family.has_intercept_term
    assert len(family.thresholds(x)) == family.n_thresholds

    # Neither centring nor a change of reference changes the model.
    extras = x[runs.size :]
    same(case.loss(np.r_[family.vector(family.centred(x)), extras]), case.loss(x), 1e-14)
    for other in family.with_every_class(), family.against_first_class():
        same(other.evaluate(np.r_[other.vector(family.matrix(x)), extras], case.block)[0], case.loss(x), 1e-13)


def test_thresholds_are_the_log_odds_of_each_class_or_lower():
    case = Case("ordinal")
    below = expit(case.family.thresholds(case.x) - (X @ case.x[1:WIDTH])[:, None])
    same(below, case.probabilities(case.x).cumsum(axis=1)[:, :-1], 1e-14)


@pytest.mark.parametrize("kind", KINDS)
def test_each_coefficient_has_its_own_name(kind):
    family = KINDS[kind][0]
    columns, classes = ["Intercept", "age", "dose", "mass"], ["none", "mild", "bad", "worst"][: family.classes]
    names = np.array(family.coefficient_names(columns, classes))
    assert len(set(names)) == len(names) == family.size(WIDTH)
    for run, owner in zip(family.runs(names), family.output_classes(classes), strict=True):
        assert all(column in name for column, name in zip(columns[1:], run[1:], strict=True))
        assert owner is None or all(owner in name for name in run)
