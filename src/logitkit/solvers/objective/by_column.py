"""The quadratic model of a binary loss on sparse rows, minimised by coordinate descent on a copy by columns.

The intercept follows each move exactly, which is as if every column were centred.
"""

from collections.abc import Iterator

import numpy as np
from numba import uint64

from logitkit._support.arrays import Array
from logitkit._support.jit import kernel
from logitkit._support.jit.native import add_loosely
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty, shrunk
from logitkit.solvers.objective.objective import Objective, Point

_LEAST_VARIANCE = 1e-9  # Of a column's square, below which it is lost in rounding.
_NEARLY = 0.9  # Of its penalty. A coordinate at zero with less of a gradient is left for the next step. Tuned.


class ByColumn:
    def __init__(self, loss: Objective) -> None:
        self._loss = loss
        columns = loss.source.whole().design.matrix().tocsc()
        columns.sum_duplicates()
        self._storage = (columns.indptr.astype(np.uint64), columns.indices.astype(np.uint32), columns.data)

    def sweeps(self, point: Point, ridge: Array, non_smooth: NonSmoothPenalty, end: Array) -> Iterator[float]:
        """Each moves `end`, which starts as the point, and gives twice the least that it gained."""
        loss = self._loss
        x, _, gradient = point
        curvature = loss.source.reduce(lambda block: [loss.family.curvature(x, block)])
        by_row = np.zeros((loss.source.n_rows, 2))  # The curvature times the move's margin, and the curvature.
        by_row[:, 1] = np.concatenate(curvature)
        total = float(by_row[:, 1].sum())
        follows = 1 / total if loss.has_intercept and total > 0 else 0.0
        may_move = ((x != 0) | (np.abs(gradient) >= _NEARLY * non_smooth.strength)) & loss.free()
        moving = np.flatnonzero(may_move[1:]) + 1
        # For each column: its sum and its centred square with the curvatures, and what its move is penalised by.
        moments = np.column_stack([np.full(len(x), np.nan), non_smooth.least_curvature(*point), ridge])
        kinks = np.array(non_smooth)
        flat = by_row.ravel()
        pull = gradient[0]  # On the intercept, had it not followed.
        while True:
            gain, pull = _sweep(*self._storage, moving, kinks, x, gradient, follows, pull, moments, flat, end)
            end[0] = x[0] - follows * pull
            yield gain


@kernel
def _sweep(
    starts: Array,
    rows: Array,
    data: Array,
    moving: Array,
    kinks: Array,
    x: Array,
    gradient: Array,
    follows: float,
    pull: float,
    moments: Array,
    flat: Array,
    end: Array,
) -> tuple[float, float]:
    gain = 0.0
    for j in moving:
        first, stop = starts[j], starts[j + 1]
        slope = 0.0
        if moments[j, 0] == moments[j, 0]:
            for k in range(first, stop):
                slope = add_loosely(slope, data[k] * flat[uint64(2) * rows[k]])
        else:
            total = squares = 0.0
            for k in range(first, stop):
                at = uint64(2) * rows[k]
                slope += data[k] * flat[at]
                total += data[k] * flat[at + uint64(1)]
                squares += data[k] * data[k] * flat[at + uint64(1)]
            moments[j, 0] = total
            own = max(squares - follows * total * total, _LEAST_VARIANCE * squares)
            moments[j, 1] = max(own + moments[j, 2], moments[j, 1])
            moments[j, 2] = moments[j, 1] - own
        total, curvature = moments[j, 0], moments[j, 1]
        slope += gradient[j] + moments[j, 2] * (end[j] - x[j]) - follows * pull * total
        if not curvature > 0.0:  # An empty column, which is where it should be.
            continue
        new = shrunk(curvature * end[j] - slope, curvature, kinks, j)
        move = new - end[j]
        if move != 0.0:
            end[j] = new
            gain += curvature * move * move
            pull += move * total
            for k in range(first, stop):
                at = uint64(2) * rows[k]
                flat[at] += move * data[k] * flat[at + uint64(1)]
    return gain, pull
