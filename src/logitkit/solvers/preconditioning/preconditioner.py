"""The inverse of a Hessian in which the outputs do not meet, and the columns meet only as far as is cheap to know."""

from functools import partial

import numpy as np

from logitkit._support.arrays import Array
from logitkit.solvers.objective import Objective
from logitkit.solvers.preconditioning.heavy import HeavyBlock
from logitkit.solvers.preconditioning.low_rank import LowRank
from logitkit.solvers.preconditioning.moments import Moments, centred, pooled_squares, reciprocal

_MOST_LOST = 100  # The factor by which a column's curvature may fall.


class Preconditioner:
    """Without `correlated` it is diagonal but for the intercepts, as suits a solve on some of the coordinates."""

    def __init__(
        self, objective: Objective, x: Array, *, correlated: bool = True, earlier: Preconditioner | None = None
    ) -> None:
        self._objective = objective
        self._moments = moments = Moments.at(objective, x)
        is_dense = objective.source.is_dense
        self._x = x
        self._low_rank = None
        if correlated and is_dense:
            self._squares = pooled_squares(objective, x)
            self._low_rank = LowRank.at(objective, x, moments, self._squares)
        self._heavy: HeavyBlock | None = None
        if self._low_rank is None:
            squares = objective.source.reduce(partial(objective.family.moments, x, 2))
            self._squares = squares.sum(axis=0)
            diagonal = centred(squares, moments.total * moments.mean**2) + moments.ridge
            if correlated and not is_dense:
                # Sparse columns' correlations change little from one point to the next.
                self._heavy = earlier._heavy if earlier else HeavyBlock.at(objective, x, moments, diagonal)
        else:
            # It is needed only for the columns that the other leaves out.
            diagonal = np.where(self._low_rank.unit > 0, np.inf, moments.ridge) + np.zeros(moments.mean.shape)
            diagonal[:, 0] = np.inf
        self._inverse = moments.free * reciprocal(diagonal)

    def hides_a_column(self, x: Array) -> bool:
        """Whether one has since lost nearly all its curvature, as when a far outlier has been fitted.

        Conjugate gradients would then hardly move it, and so understate the decrement.
        """
        if x is self._x:
            return False
        ridge = self._moments.ridge.mean(axis=0)
        return bool((self._squares + ridge > _MOST_LOST * (pooled_squares(self._objective, x) + ridge)).any())

    def __call__(self, vector: Array) -> Array:
        family = self._objective.family
        total, mean, *_ = self._moments
        given = family.matrix(vector)
        if family.relative:  # The first class's gradient is what makes all the classes' sum to zero.
            given[0] = -given.sum(axis=0)
        rows = mean * -given[:, :1]
        rows += given
        solved = rows * self._inverse
        if self._low_rank is not None:
            solved += self._low_rank.solve(rows) * self._moments.free
        if self._heavy is not None:
            solved[:, self._heavy.columns] = self._heavy.solve(rows, self._inverse)
        solved[:, 0] -= np.vecdot(mean, solved)
        flat = family.vector(solved)
        if family.extras:
            flat = np.concatenate([flat, vector[len(flat) :] / total[0, 0]])
        return self._objective.without_fixed(flat)
