"""Cases and controls in matched sets. A block holds whole sets, each with both, each in one run of rows."""

from itertools import pairwise
from typing import Any

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.errors import DataError, SettingError
from logitkit.families.base import Family
from logitkit.families.losses.matched import matched_sets
from logitkit.families.risks import Risks
from logitkit.families.sketch import Sketch
from logitkit.families.totals import Totals
from logitkit.matrix import Block, Design

SETS = "strata"  # The name of their grouping.
MOST_STATES = 50_000_000  # A set's rows times its cases.
_TILE_ROWS = 4096  # Copied at a time for a Hessian: enough for BLAS, and few enough for the cache.


def set_starts(group: Array) -> Array:
    """Where each set begins, and where the last ends."""
    return np.concatenate([[0], np.flatnonzero(group[1:] != group[:-1]) + 1, [len(group)]])


class Conditional(Family):
    name = "conditional"
    description = "a conditional model, which strata asks for"
    why_empty = "being constant within every matched set: left out"
    has_intercept_term = False
    fits_intercept = False
    independent_rows = False
    has_products = False
    pass_factor = costs.TWO_SIDED_PASS

    def start(self, totals: Totals, width: int) -> Array:
        return np.zeros(width)

    def _run(self, starts: Array, z: Array, y: Array, X: Array) -> tuple[float, Array, Array]:
        cases = np.add.reduceat(y, starts[:-1]).astype(np.intp)
        sizes = np.diff(starts)[cases > 1]
        if (sizes * cases[cases > 1]).max(initial=0) > MOST_STATES:
            raise DataError(
                f"A set has {sizes.max():,} rows, and rows times cases may be at most {MOST_STATES:,}. "
                "With sets so large, put the strata in the formula as a factor."
            )
        chance = np.empty(len(z))
        D = np.zeros(X.shape)
        most = cases.max() + 1
        scratch = np.empty((sizes.max(initial=0) + 1, most)), np.empty(most), np.empty((most, X.shape[1]))
        return matched_sets(starts, z, y, chance, X, D, *scratch), chance, D

    def evaluate(self, x: Array, block: Block) -> tuple[float, Array]:
        y = block.response.y
        z = block.design.shifted_margins(x, block.response.offset)
        loss, chance, _ = self._run(set_starts(block.response.groups[SETS]), z, y, np.empty((len(y), 0)))
        block.memo = (x, (z, chance))
        return loss, block.design.transposed(chance - y)

    def curvature(self, x: Array, block: Block) -> Array:
        chance = self.memo(x, block)[1]
        return np.abs(chance * (1 - chance))

    def hessian(self, x: Array, sketch: Sketch | None, block: Block) -> Array:
        starts = set_starts(block.response.groups[SETS])
        z = self.memo(x, block)[0]
        half = np.zeros((len(x), len(x)))
        for first, last in pairwise(
            np.unique([*np.searchsorted(starts, np.arange(0, len(z), _TILE_ROWS)), len(starts) - 1])
        ):
            rows = np.arange(starts[first], starts[last])
            X = np.ascontiguousarray(block.design.rows(rows))
            half += X.T @ self._run(starts[first : last + 1] - rows[0], z[rows], block.response.y[rows], X)[2]
        return half + half.T

    def predictor_changes(self, step: Array, design: Design) -> Array:
        return 2 * np.abs(design.margins(step))

    def comparisons(self, block: Block) -> Any:
        """Each case against each control of its set."""
        y = block.response.y
        group = block.response.groups[SETS]
        cases = np.flatnonzero(y)
        controls = np.flatnonzero(y == 0)
        first, end = (np.searchsorted(group[controls], group[cases], side) for side in ("left", "right"))
        counts = end - first
        if counts.sum() * block.design.width > 4 * MOST_STATES:
            raise MemoryError
        partners = controls[np.arange(counts.sum()) + np.repeat(first - counts.cumsum() + counts, counts)]
        return block.design.rows(cases.repeat(counts)) - block.design.rows(partners)

    def risks(self) -> Risks:
        raise SettingError(
            "A conditional model gives no absolute risks: each matched set's own intercept cancels out of it, and the "
            "design fixed the share of cases. predict(data, kind='log-odds') or kind='odds' compares rows within a set."
        )
