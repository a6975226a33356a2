"""For sparse columns: the few with most curvature are solved together, and the rest one by one.

The ridge keeps rare columns apart. Frequent ones are what slows conjugate gradients, since the levels of one factor
add up to nearly the same as those of another.
"""

from typing import NamedTuple

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.solvers.cholesky import Cholesky
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.guards import NO_CURVATURE
from logitkit.solvers.preconditioning.moments import Moments, reciprocal
from logitkit.solvers.screening import highest

# All tuned. A column's dominance is its curvature over its ridge.
_WORTH_A_BLOCK = 300  # The greatest dominance, below which conjugate gradients are quick enough.
_LEAST_DOMINANCE = 3
_PASSES = 2  # That factoring may cost.
_MOST_COLUMNS = 1500
_MOST_PASSES = 25  # That the Gram matrix of every column may cost, of which the block's is a part.
_DAMPING = 1e-6  # Beside a unit diagonal.


class HeavyBlock(NamedTuple):
    columns: Array
    correlations: Cholesky

    @classmethod
    def at(cls, objective: Objective, x: Array, moments: Moments, diagonal: Array) -> HeavyBlock | None:
        """None where it would not pay. `diagonal` is that of the centred Hessian of each output."""
        source = objective.source
        ridge = moments.ridge.mean(axis=0)
        curvature = diagonal.mean(axis=0) * moments.free.all(axis=0)
        curvature[0] = 0.0
        if not (curvature > _WORTH_A_BLOCK * ridge).any() or source.gram_cost > _MOST_PASSES * objective.pass_cost:
            return None
        heavy = np.flatnonzero(curvature > _LEAST_DOMINANCE * ridge + NO_CURVATURE)
        count = min(costs.factored_within(_PASSES * objective.pass_cost / source.threads), _MOST_COLUMNS, len(heavy))
        if count < 2:
            return None
        heavy = heavy[highest(curvature[heavy] / (ridge[heavy] + ridge.max() + NO_CURVATURE), count)]
        family = objective.family
        with_constant = np.append(0, heavy)
        gram = source.reduce(lambda block: block.design.columns(with_constant).gram(family.curvature(x, block)))[1:, 1:]
        means = moments.mean[:, heavy]
        gram -= means.T @ (moments.total * means)
        unit = np.sqrt(reciprocal(len(diagonal) * curvature[heavy]))
        gram *= unit
        gram *= unit[:, None]
        np.fill_diagonal(gram, 1 + _DAMPING)
        correlations = Cholesky(gram, damp=False)
        return cls(heavy, correlations) if correlations.pivot else None

    def solve(self, rows: Array, inverse_diagonal: Array) -> Array:
        """For its own columns."""
        unit = np.sqrt(inverse_diagonal[:, self.columns])
        return self.correlations.solve((rows[:, self.columns] * unit).T).T * unit
