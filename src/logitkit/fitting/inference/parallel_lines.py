"""Brant's test of proportional odds: whether a binary fit at each threshold gives the same slopes."""

from functools import partial
from itertools import combinations

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import BINARY
from logitkit.fitting.diagnosis.existence import polish
from logitkit.matrix import Block
from logitkit.solvers import Auto, Control
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import of_columns, on_rows


def _above(level: int, block: Block) -> Block:
    return Block(block.design, block.response._replace(y=(block.response.y > level) * 1.0))


def _overlap(lower: Array, higher: Array, block: Block) -> Array:
    first, second = (BINARY.probabilities(x, block.design, block.response.offset) for x in (lower, higher))
    return block.design.gram(block.response.weights() * first[:, 0] * second[:, 1])


def slope_differences(objective: Objective) -> tuple[Array, Array] | None:
    """Each later threshold's coefficients less the first's, and a root of their covariance. None under separation."""
    columns = of_columns(objective)
    fits = [_fit_above(columns, level) for level in range(objective.family.n_thresholds)]
    if any(fit is None for fit in fits):
        return None
    points, roots = zip(*filter(None, fits), strict=True)
    # In the units of its own root, each fit's covariance is the identity.
    blocks = [[np.eye(roots[0].shape[1])] * len(fits) for _ in fits]
    for j, k in combinations(range(len(fits)), 2):
        overlap = columns.source.reduce(partial(_overlap, points[j], points[k]))
        blocks[j][k] = roots[j].T @ overlap @ roots[k]
        blocks[k][j] = blocks[j][k].T
    values, vectors = np.linalg.eigh(np.block(blocks))
    joint_root = np.split(vectors * np.sqrt(np.maximum(values, 0.0)), len(fits))
    original = columns.coordinates.original
    coef = np.array([original(x) for x in points])
    coef_roots = np.array([original(own @ joint) for own, joint in zip(roots, joint_root, strict=True)])
    return coef[1:] - coef[0], coef_roots[1:] - coef_roots[0]


def _fit_above(columns: Objective, level: int) -> tuple[Array, Array] | None:
    """The binary fit of being above a class, and a root of its covariance."""
    binary = on_rows(columns, columns.source.map(partial(_above, level)))
    polished = polish(binary, Auto().minimise(binary, Control(tol=1e-7)).x)
    if not polished.proven or polished.factor is None:
        return None
    return polished.x, polished.factor.inverse_root()[:, binary.free()]
