"""A cheap estimate of the Hessian from the rows that matter most to it.

A uniform sample misses rare events and rare levels. Here a row is kept with a chance in proportion to
its curvature times its squared length in standard units, a stand-in for its leverage, and is
weighted by the inverse of that chance.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from logitkit._support.arrays import Array
from logitkit._support.jit import kernel
from logitkit._support.jit.native import add_loosely
from logitkit.matrix import Block

_TINY = 1e-300  # Keeps a divisor above zero.
_STALE_UNITS = 4  # The rows' lengths cost a pass, so are kept until some column's unit changes by this factor. Tuned.
_MOST_BIAS = 0.3  # The correction below holds only while it is small. Tuned.

# Knuth's MMIX generator, of which only the top bits are used. A fixed seed makes fits repeatable.
_MULTIPLIER = 6364136223846793005
_INCREMENT = 1442695040888963407
_RANDOM_BITS = 24


class Sketch(NamedTuple):
    share: float  # Of the rows, roughly.
    diagonal: Array  # A rough diagonal of the Hessian, which sets each column's units.
    single: bool  # Whether single precision will do.
    total_rows: int

    def gram(self, block: Block, curvature: Array) -> Array:
        design = block.design
        seen = self.diagonal > _TINY
        inverse = 1 / np.where(seen, self.diagonal, _TINY)
        unit = np.where(seen, np.sqrt(inverse), 1.0) if self.single else None
        if self.share >= 1:
            return design.gram(curvature, None, unit)
        if block.lengths is None or not _are_alike(inverse, block.lengths[0]):
            block.lengths = inverse, design.margins(inverse, power=2)
        rows = np.empty(design.n_rows, np.int64)
        weights = np.empty(design.n_rows)
        count = _draw(block.lengths[1], curvature, self.share, self.total_rows / design.width, rows, weights)
        # The inverse of an estimate from few rows for each column is too large, and its steps would overshoot.
        bias = min(_MOST_BIAS, design.width * (1 - self.share) / (self.share * self.total_rows))
        return design.gram(weights[:count] / (1 - bias), rows[:count], unit)


def _are_alike(units: Array, others: Array) -> bool:
    ratios = units / others
    return bool(ratios.min() > 1 / _STALE_UNITS and ratios.max() < _STALE_UNITS)


@kernel
def _draw(lengths: Array, curvature: Array, share: float, rows_per_column: float, rows: Array, weights: Array) -> int:
    """Put the rows drawn and their weights at the front of `rows` and `weights`, and count them."""
    total = _TINY
    for i in range(len(rows)):
        leverage = lengths[i] * curvature[i]
        weights[i] = leverage = leverage if leverage < 1.0 else 1.0
        total = add_loosely(total, leverage)
    # Leverages add up to the width. A block with less than its part still gives its share of rows.
    rate = share * max(rows_per_column, len(rows) / total)
    count = uint64(0)
    state = uint64(len(rows))
    for i in range(len(rows)):
        state = state * uint64(_MULTIPLIER) + uint64(_INCREMENT)
        rows[count] = i
        count += uint64(int64(state >> uint64(64 - _RANDOM_BITS)) + 0.5 < weights[i] * rate * 2.0**_RANDOM_BITS)
    for k in range(count):
        weights[k] = curvature[rows[k]] / min(1.0, weights[rows[k]] * rate)
    return count
