"""A binary ridge fit on sparse rows as its dual, in which each row has a probability of its own.

The slopes are `-S⁻¹ X' w (p - y)`. A step moves one row's `p` toward what the slopes predict for it, as far as is sure
to gain (Shalev-Shwartz and Zhang 2013). The intercept has no ridge, so it is lent one about a centre that follows it.
"""

import numpy as np
from numba import uint64

from logitkit._support.arrays import Array
from logitkit._support.jit import kernel
from logitkit._support.jit.native import add_loosely
from logitkit._support.jit.simd import prefetch
from logitkit.families.losses.binomial import smaller_odds
from logitkit.matrix import Response, Tile
from logitkit.solvers.objective.objective import Objective

_CONSTANT_SHARE = 0.025  # Of a mean row's squared length, that the constant is given. Tuned.
_LEAST_CONSTANT = 200  # Over the null loss, so that the lent ridge is weak beside the intercept's curvature. Tuned.
_AHEAD = 4  # Rows, to cover the wait for memory.
_LINE = 8  # Entries that one prefetch covers.
# The columns of `state`, which keeps what a step needs of its row in one cache line.
_P, _LENGTH, _WEIGHT, _OFFSET = range(4)


class Dual:
    def __init__(self, objective: Objective, rows: Tile, response: Response, strength: float) -> None:
        self._storage = rows[1:]
        self._reach = 1 / strength
        self._state = state = np.zeros((len(response.y), 4))
        state[:, _P] = response.y
        state[:, _WEIGHT] = response.weights()
        state[:, _OFFSET] = response.offset if len(response.offset) else 0.0
        _measure(rows.starts, rows.data, self._reach, state)
        # A row's pull on its own margin, for each unit of probability. The larger it is, the shorter the steps.
        self.stiffness = float(state[:, _LENGTH] @ state[:, _WEIGHT]) / objective.totals.rows
        constant = max(_CONSTANT_SHARE * state[:, _LENGTH].mean(), _LEAST_CONSTANT / objective.totals.entropy())
        self._constant = constant * objective.has_intercept
        self._imbalance = 0.0
        self.x = objective.start()

    @classmethod
    def of(cls, objective: Objective) -> Dual | None:
        """None unless the rows are compressed and in memory, and every slope is free and has the same ridge."""
        ridge = objective.ridge
        if not objective.is_binomial_in_memory:
            return None
        if ridge is None or ridge.mean is not None or ridge.strength.ndim > 1 or ridge.strength[0]:
            return None
        if not 0 < ridge.strength[1:].min() == ridge.strength.max() or not objective.free()[1:].all():
            return None
        block = objective.source.whole()
        rows = block.design.compressed_rows()
        return rows and cls(objective, rows, block.response, float(ridge.strength[1]))

    def epoch(self, order: Array) -> float:
        """Step through the rows, and return about twice the duality gap, which bounds the primal's."""
        self.x[0] -= self._constant * self._imbalance
        gap, change = _steps(*self._storage, order, self._reach, self._constant, self._state, self.x)
        self._imbalance += change
        return gap + self._constant * self._imbalance**2


@kernel
def _measure(starts: Array, data: Array, reach: float, state: Array) -> None:
    for i in range(len(state)):
        length = 0.0
        for k in range(uint64(starts[i]), uint64(starts[i + 1])):
            length = add_loosely(length, 1.0 * data[k] * data[k])
        state[i, _LENGTH] = reach * length


@kernel
def _steps(
    starts: Array, columns: Array, data: Array, order: Array, reach: float, constant: float, state: Array, x: Array
) -> tuple[float, float]:
    gap = imbalance = 0.0
    slopes = x[1:]
    for turn in range(len(order)):
        later = order[min(turn + 2 * _AHEAD, len(order) - 1)]
        prefetch(starts, later)
        prefetch(state, (later, 0))
        soon = order[min(turn + _AHEAD, len(order) - 1)]
        for ahead in range(starts[soon], starts[soon + 1] + _LINE, _LINE):
            prefetch(columns, ahead)
            prefetch(data, ahead)

        i = order[turn]
        first, stop = uint64(starts[i]), uint64(starts[i + 1])
        z = 0.0
        for k in range(first, stop):
            z = add_loosely(z, data[k] * slopes[columns[k]])
        z += x[0] + state[i, _OFFSET]
        odds = smaller_odds(z)
        fitted = (1.0 if z > 0.0 else odds) / (1.0 + odds)
        p = state[i, _P]
        # The most curvature that lies between the two probabilities.
        curvature = 0.25 if (p > 0.5) != (z > 0.0) else max(p * (1.0 - p), fitted * (1.0 - fitted))
        weight = state[i, _WEIGHT]
        move = (fitted - p) / (1.0 + weight * (state[i, _LENGTH] + constant) * curvature)
        gap += weight * (fitted - p) ** 2 / (curvature + 1e-300)
        state[i, _P] = p + move
        imbalance += weight * move
        x[0] -= weight * move * constant
        pull = weight * move * reach
        for k in range(first, stop):
            slopes[columns[k]] -= pull * data[k]
    return gap, imbalance
