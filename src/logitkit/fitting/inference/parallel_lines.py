"""Brant's test of proportional odds: whether a binary fit at each threshold gives the same slopes."""

from functools import partial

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
    coordinates = columns.coordinates
    fits = []
    for level in range(objective.family.classes - 1):
        part = on_rows(columns, columns.source.map(partial(_above, level)))
        polished = polish(part, Auto().minimise(part, Control(tol=1e-7)).x)
        if not polished.proven or polished.factor is None:
            return None
        fits.append((polished.x, polished.factor.inverse_root()[:, part.free()]))
    size = fits[0][1].shape[1]
    blocks = [[np.eye(size)] * len(fits) for _ in fits]
    for j, (lower, left) in enumerate(fits):
        for k, (higher, right) in enumerate(fits[j + 1 :], j + 1):
            blocks[j][k] = left.T @ columns.source.reduce(partial(_overlap, lower, higher)) @ right
            blocks[k][j] = blocks[j][k].T
    values, vectors = np.linalg.eigh(np.block(blocks))
    shared = np.split(vectors * np.sqrt(np.maximum(values, 0.0)), len(fits))
    coef = np.array([coordinates.original(x) for x, _ in fits])
    roots = np.array([coordinates.original(root @ part) for (_, root), part in zip(fits, shared, strict=True)])
    return coef[1:] - coef[0], roots[1:] - roots[0]
