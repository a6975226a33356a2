"""What can be known of the Hessian without building it."""

from functools import partial

import numpy as np

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.solvers.objective.derived import of_columns
from logitkit.solvers.objective.objective import Objective

FAR = 0.1  # A change in one row's log-odds, which changes its curvature by up to a tenth.
# The most curvature that a row of unit weight has: `p (1 - p)`, and with more classes twice that (Böhning's bound).
_BINARY_CURVATURE = 0.25
_MANY_CLASS_CURVATURE = 0.5
_POWER_ITERATIONS = 20  # The result is wanted to only one digit.
_FEW_ROWS = 20  # Under one row in so many, copying them out is quicker than a pass over all. Tuned.
_NEGLIGIBLE = 1e-12  # A row with less than this share of the decrement has nothing left to gain.


def ridge_diagonals(objective: Objective) -> Array:
    """With one row that serves every row of `family.matrix`, or else a row for each."""
    family = objective.family
    if objective.ridge is None:
        return np.zeros((1, objective.width))
    ridge = objective.ridge.diagonal()[: objective.size - family.extras].reshape(-1, objective.width)
    return np.vstack([ridge.mean(axis=0), ridge]) if family.relative and len(ridge) > 1 else ridge


def hessian_diagonal(objective: Objective, x: Array) -> Array:
    """The Hessian's diagonal, or near it."""
    family = objective.family
    squares = objective.source.reduce(partial(family.moments, x, 2)) + ridge_diagonals(objective)
    squares = squares[-family.outputs :].ravel()
    # A threshold is taken to be like the intercept.
    return np.concatenate([squares, np.full(family.extras, squares[0])]) if family.extras else squares


def is_decrement_unreliable(objective: Objective, x: Array, step: Array, decrement: float) -> bool:
    """Whether a small decrement may understate the gap, because the step moves a well-fitted row far.

    The loss of such a row is decaying, not quadratic: one far outlier holds back every step until it is fitted.
    """
    family = objective.family
    most_curvature = decrement / FAR**2  # A row with more that moved far would show in the decrement.

    def moves_a_row_far(block: Block) -> bool:
        curvature = family.curvature(x, block)
        if curvature.min() > most_curvature:
            return False
        rows = np.flatnonzero((curvature <= most_curvature) & (curvature > 0))
        if not len(rows):
            return False
        if _FEW_ROWS * len(rows) < len(curvature):
            changes = family.predictor_changes(step, block.design.take(rows))
        else:
            changes = family.predictor_changes(step, block.design)[rows]
        matters = changes**2 * curvature[rows] > _NEGLIGIBLE * decrement
        return bool(((changes > FAR) & matters).any())

    return objective.source.reduce(moves_a_row_far, max)


def greatest_curvature(objective: Objective) -> float:
    """A bound on the Hessian's eigenvalues anywhere, by power iteration.

    Thresholds have no such bound, as they close up, so their curvature is taken at the start.
    """
    family = objective.family
    columns = of_columns(objective)
    bound = _BINARY_CURVATURE if family.is_one_run else _MANY_CLASS_CURVATURE
    vector = np.random.default_rng(0).uniform(1, 2, objective.width)
    for _ in range(_POWER_ITERATIONS):
        vector = columns.without_fixed(vector / np.linalg.norm(vector))
        product = objective.source.reduce(partial(gram_times, vector)) * bound
        vector = product if columns.ridge is None else product + columns.ridge.times(vector)
    greatest = float(np.linalg.norm(vector))
    if family.extras:
        greatest += float(objective.hessian(objective.start()).diagonal()[-family.extras :].sum())
    return greatest


def gram_times(vector: Array, block: Block) -> Array:
    return block.design.curvature_product(block.response.weights(), vector)


def column_squares(objective: Objective) -> Array:
    """The diagonal of the columns' Gram matrix."""
    return objective.source.reduce(lambda block: block.design.transposed(block.response.weights(), power=2))


def gram_matrix(objective: Objective, stride: int = 1) -> Array:
    """The Hessian that an objective of one run would have if every row had unit curvature, from one row in `stride`."""

    def summarise(block: Block) -> Array:
        if stride == 1:
            return block.design.gram(block.response.weights())
        rows = np.arange(0, block.design.n_rows, stride)
        return block.design.gram(block.response.pick(rows).weights() * stride, rows)

    return objective.completed(objective.source.reduce(summarise))
