"""All the separating directions, which form a cone. The data says only what holds along every one of them.

By Farkas's lemma a coefficient rises along them all exactly when it is a sum of the rows' constraints with positive
weights. Non-negative least squares finds that sum, or else a direction in which the coefficient falls.
"""

from functools import partial

import numpy as np

from logitkit._support.arrays import Array
from logitkit.fitting.diagnosis.constraints import (
    ROUNDING,
    agreement,
    constraints_of,
    count_rows,
    rows_per_round,
    violated,
)
from logitkit.matrix import Block
from logitkit.solvers.cholesky import factorise
from logitkit.solvers.objective import Objective

RIVALS = "rival"  # The grouping of comparisons by the class that each sets its row's own against.
_EXPLAINED = 1e-7  # What least squares may leave of a unit vector that is such a sum.
_MOST_DIMENSIONS = 100  # In which least squares is tried. Beyond them it takes far longer than the fit.
_MOST_COMPARED = 20_000  # Rows of a block, the nearest to the boundary, among which the distinct ones are found.
_ROUNDS = 50  # Only against cycling.


class Cone:
    """`space` spans it, in centred coefficients, and `direction` separates every row that can be separated."""

    def __init__(self, objective: Objective, space: Array, direction: Array) -> None:
        self._objective = objective
        self._space = space
        self._direction = direction
        self._constraints = np.empty((0, 1))
        if space.shape[1] > 1:
            nearest = partial(_nearest_rows, space, direction)
            self._constraints, self._rivals = objective.source.reduce(nearest, _joined)
            self._constraints, first = np.unique(self._constraints, axis=0, return_index=True)
            self._rivals = self._rivals[first]
        self._first_constraints = self._constraints

    def _original(self, centred: Array) -> Array:
        return self._objective.coordinates._replace(mixing=None).original(centred)

    def signs(self, positions: Array) -> Array:
        """Of some coefficients along every direction, or NaN for one that is not shown to keep its sign."""
        signs = np.copysign(1.0, self._original(self._direction)[positions])
        if self._space.shape[1] == 1:
            return signs
        claims = self._original(self._space)[positions] * signs[:, None]
        claims /= np.linalg.norm(claims, axis=1, keepdims=True)
        holds = self._is_sum_of_axes(claims)
        undecided = ~holds & (self._space.shape[1] <= _MOST_DIMENSIONS)
        for k in np.flatnonzero(undecided):
            if undecided[k]:
                against = self._direction_against(claims[k])
                holds[k] = against is None
                if against is not None:
                    undecided &= claims @ against > -_EXPLAINED
        return np.where(holds, signs, np.nan)

    def _is_sum_of_axes(self, claims: Array) -> Array:
        """The usual case: a level with one outcome is a constraint on just one axis of the space."""
        on_axes = self._constraints[np.count_nonzero(self._constraints, axis=1) == 1]
        return ((np.abs(claims) < ROUNDING) | (claims * np.sign(on_axes.sum(axis=0)) > 0)).all(axis=1)

    def _direction_against(self, claim: Array) -> Array | None:
        """A unit vector of the cone on which `claim` is negative, if there is one. Rows are taken in as needed."""
        from scipy.optimize import nnls

        for _ in range(_ROUNDS):
            weights, left = nnls(self._constraints.T, claim, maxiter=_ROUNDS * len(self._constraints))
            if left < _EXPLAINED:
                return None
            against = (weights @ self._constraints - claim) / left
            against[np.abs(against) < ROUNDING] = 0.0
            new = violated(self._objective, self._space, self._space @ against)
            new = new[new @ against < -_EXPLAINED]
            if not len(new):
                break
            self._constraints = np.vstack([self._constraints, new])
        return against

    def opposed_parts(self) -> Array | None:
        """For each rival, a direction in the user's coefficients that defeats only it. None unless there are such."""
        constraints = self._first_constraints
        if not len(constraints) or len(rivals := np.unique(self._rivals)) < 2:
            return None
        margins = constraints @ np.linalg.solve(self._space.T @ self._space, self._space.T @ self._direction)
        wanted = margins[:, None] * (self._rivals[:, None] == rivals) / margins.min()
        parts = np.array(list(map(factorise(constraints.T @ constraints).solve, wanted.T @ constraints)))
        parts[np.abs(parts) < ROUNDING * np.abs(parts).max()] = 0.0
        directions = parts @ self._space.T
        if any(count_rows(self._objective, partial(_is_worse, direction)) for direction in directions):
            return None
        return self._original(directions.T).T


def _is_worse(direction: Array, block: Block) -> Array:
    return agreement(direction, block) < 0


def _nearest_rows(space: Array, direction: Array, block: Block) -> tuple[Array, Array]:
    """The distinct constraints of the rows that `direction` only just separates, and the rival of each row."""
    margins = agreement(direction, block)
    rows = np.flatnonzero(margins > 0)
    if len(rows) > _MOST_COMPARED and space.shape[1] <= _MOST_DIMENSIONS:  # Only then can others be taken in later.
        rows = np.sort(rows[np.argpartition(margins[rows], _MOST_COMPARED)[:_MOST_COMPARED]])
    # Rows with one constraint have one ratio between their margins in any two directions.
    other = space @ np.random.default_rng(0).uniform(1, 2, space.shape[1])
    near = block.design.take(rows) if len(rows) else block.design
    padding = (0, near.width - len(direction))
    ratios = np.divide(*(near.margins(np.pad(each, padding))[: len(rows)] for each in (other, direction)))
    rows = rows[np.unique(ratios.astype(np.float32), return_index=True)[1]]
    rows = rows[np.argsort(margins[rows])[: 2 * rows_per_round(space)]]
    rivals = block.response.groups.get(RIVALS, 1 - block.response.y)
    return constraints_of(block, rows, space, direction), rivals[rows]


def _joined(left: tuple[Array, Array], right: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.vstack([left[0], right[0]]), np.append(left[1], right[1])
