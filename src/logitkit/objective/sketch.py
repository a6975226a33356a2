"""A cheap, unbiased estimate of the Hessian from the rows that matter most to it.

A uniform sample misses rare events and rare levels. Here a row is kept with a chance in proportion to
its curvature times its squared length in standard units, a stand-in for its leverage, and is
weighted by the inverse of that chance.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from logitkit.arrays import Array
from logitkit.design import Design
from logitkit.jit import kernel


class Sketch(NamedTuple):
    share: float  # Of the rows, roughly.
    diagonal: Array  # A rough diagonal of the Hessian, which sets each column's units.
    single: bool  # Whether single precision will do.

    def gram(self, design: Design, curvature: Array, total_rows: int) -> Array:
        seen = self.diagonal > 1e-300
        inverse = 1 / np.where(seen, self.diagonal, 1e-300)
        unit = np.where(seen, np.sqrt(inverse), 1.0) if self.single else None
        with np.errstate(all="ignore"):  # An overflow spoils only the estimate, which is then discarded.
            if self.share >= 1:
                return design.gram(curvature, None, unit)
            leverage = design.margins(inverse, power=2)
            leverage *= curvature
            np.fmin(leverage, 1.0, out=leverage)
            # Leverages add up to the width. A block with less than its part still gives its share of rows.
            rate = self.share * max(total_rows / design.width, design.n_rows / (leverage.sum() + 1e-300))
            rows = np.empty(design.n_rows, np.int64)
            count = _draw(leverage, rate, curvature, rows)
            return design.gram(leverage[:count], rows[:count], unit)


@kernel
def _draw(leverage: Array, rate: float, curvature: Array, rows: Array) -> int:
    """Fill `rows` with the rows drawn and the front of `leverage` with their weights; return their number."""
    count, state = 0, uint64(len(rows))
    for i in range(len(rows)):
        state = state * uint64(6364136223846793005) + uint64(1442695040888963407)  # Knuth's MMIX generator
        chance = min(1.0, leverage[i] * rate)
        rows[count], leverage[count] = i, curvature[i] / chance
        count += (state >> uint64(40)) * 2.0**-24 + 2.0**-25 < chance
    return count
