"""What the rows ask of a separating direction: that none of them is fitted worse along it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.guards import TINY

ROUNDING = 1e-9  # Of a margin, beside the size of its terms.
ZERO = 1e-12  # An entry of a solution, or of a constraint beside its terms, that is only rounding.
# A round takes in this many of the worst rows, and as many again from the rest. A vertex needs one a dimension. Tuned.
_LEAST_NEW_ROWS = 50
_NEW_ROWS_PER_DIMENSION = 2


class InconclusiveError(Exception):
    """The search could neither find a separating direction nor rule one out."""


def side_of(block: Block) -> Array:
    """1 for an event, -1 for a non-event, and 0 for a row that holds both or has no weight."""
    y = block.response.y
    side = (y == 1).astype(np.float64) - (y == 0)
    return np.where(block.response.weights() > 0, side, 0.0)


def agreement(direction: Array, block: Block) -> Array:
    """How far `direction` favours each row's outcome, beside the size of its terms; 0 within rounding."""
    direction = np.pad(direction, (0, block.design.width - len(direction)))
    margin = block.design.margins(direction)
    margin /= np.sqrt(block.design.margins(direction * direction, 2)) + TINY
    margin[(np.abs(margin) < ROUNDING) | (block.response.weights() == 0)] = 0.0
    side = side_of(block)
    return np.where(side == 0, -np.abs(margin), side * margin)


def separates(direction: Array, block: Block) -> Array:
    return agreement(direction, block) > 0


def count_rows(objective: Objective, test: Callable[[Block], Array]) -> int:
    return objective.source.reduce(lambda block: int(np.count_nonzero(test(block))))


def scaled(objective: Objective, space: Array, lengths: Array) -> Array:
    """So that each of its directions moves the log-odds by about one. `lengths` are the columns'."""
    sizes = np.linalg.norm(space * lengths[:, None], axis=0)
    return space / np.where(sizes > 0, sizes, 1.0) * objective.totals.weight**0.5


def rows_per_round(space: Array) -> int:
    return _LEAST_NEW_ROWS + _NEW_ROWS_PER_DIMENSION * space.shape[1]


def constraints_of(block: Block, rows: Array, space: Array, direction: Array) -> Array:
    """In the coordinates of `space`, each signed so that `direction` satisfies it, with a largest entry of one."""
    values = block.design.rows(rows)[:, : len(space)]
    constraints = values @ space
    constraints[np.abs(constraints) <= ZERO * (np.abs(values) @ np.abs(space))] = 0.0
    constraints *= np.sign(values @ direction)[:, None]
    return constraints / (np.abs(constraints).max(axis=1, keepdims=True) + TINY)


def violated(objective: Objective, space: Array, direction: Array) -> Array:
    """Constraints from a sample of the rows that `direction` fits worse, the worst included."""
    return objective.source.reduce(partial(_violated, space, direction), lambda *parts: np.vstack(parts))


def _violated(space: Array, direction: Array, block: Block) -> Array:
    margins = agreement(direction, block)
    rows = np.flatnonzero(margins < 0)
    rows = rows[np.argsort(margins[rows])]
    most = rows_per_round(space)
    rows = np.concatenate([rows[:most], rows[most :: 1 + len(rows) // most]])
    return constraints_of(block, rows, space, -direction)
