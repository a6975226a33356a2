"""The columns' means under the rows' curvatures, about which each output's Hessian splits off its intercept."""

from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.curvature import ridge_diagonals
from logitkit.solvers.objective.guards import NO_CURVATURE

_LEAST_VARIANCE = 1e-6  # Of a column's mean square, so that a nearly constant column is not scaled without limit.


class Moments(NamedTuple):
    """Each has a row for each row of `family.matrix`."""

    total: Array  # Of the curvatures.
    mean: Array  # Zero for the constant, and for every column if there is no intercept.
    free: Array
    ridge: Array

    @classmethod
    def at(cls, objective: Objective, x: Array) -> Moments:
        family = objective.family
        free = family.matrix(objective.free()).astype(bool)
        if family.relative:
            free[0] = free.any(axis=0)
        mean = objective.source.reduce(partial(family.moments, x, None))
        total = mean[:, :1].copy()
        mean *= free & (free[:, :1] & (total > NO_CURVATURE))
        mean /= np.maximum(total, NO_CURVATURE)
        mean[:, 0] = 0.0
        return cls(total, mean, free, ridge_diagonals(objective))

    def explained(self) -> Array:
        """The part of each column's sum of squares that is due to its means, summed over the outputs."""
        return np.einsum("k,kj,kj->j", self.total[:, 0], self.mean, self.mean)


def centred(squares: Array, explained: Array) -> Array:
    return np.maximum(squares - explained, _LEAST_VARIANCE * squares)


def reciprocal(curvature: Array) -> Array:
    """Zero for an empty column."""
    return 1 / np.where(curvature > NO_CURVATURE, curvature, np.inf)


def pooled_squares(objective: Objective, x: Array) -> Array:
    """Of each column, summed with the curvatures of all the outputs."""
    family = objective.family
    return objective.source.reduce(lambda block: block.design.transposed(family.curvature(x, block), 2))
