"""A ridge fit with more columns than rows, as a smaller one.

The optimum is a combination of the rows. So with `L L' = X S⁻¹ X'`, the same fit on the square `L` finds it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from logitkit._support.arrays import Array
from logitkit.solvers.objective.derived import restricted, with_ridge
from logitkit.solvers.objective.objective import Objective


class RowSpace(NamedTuple):
    whole: Objective
    strength: Array  # Of its ridge.
    lower: Array
    small: Objective

    @classmethod
    def of(cls, whole: Objective) -> RowSpace | None:
        """None unless every slope is free and penalised, and the rows can be factored."""
        ridge = whole.ridge
        if ridge is None or ridge.mean is not None or ridge.strength.shape != (whole.width,):
            return None
        if not (ridge.strength[1:].min() > 0 and whole.family.runs(whole.free())[:, 1:].all()):
            return None
        factored = whole.source.factored_rows(ridge.strength[1:] ** -0.5)
        if factored is None:
            return None
        lower, square = factored
        small = replace(restricted(whole, np.arange(square.width)), source=square)
        small_ridge = np.r_[ridge.strength[0], np.ones(len(lower))]  # The slopes' strengths are in the factor.
        return cls(whole, ridge.strength, lower, with_ridge(small, small_ridge))

    def lifted(self, x: Array) -> Array:
        """The point of the whole objective that a point of the small one stands for."""
        runs = self.small.family.runs(x)
        by_row = lapack.dtrtrs(self.lower, runs[:, 1:].T, lower=1, trans=1)[0]
        design = self.whole.source.whole().design
        slopes = [design.transposed(weights)[1:] / self.strength[1:] for weights in by_row.T.copy()]
        return np.column_stack([runs[:, 0], slopes]).ravel()
