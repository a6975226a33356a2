"""Products of the columns, estimated from a sample of the rows."""

from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import Family
from logitkit.matrix import Block

_TILE_ROWS = 512  # Tuned.


class Sketch(NamedTuple):
    """Rows are drawn in proportion to their curvature, and each is centred for one of its outputs, drawn likewise."""

    family: Family
    x: Array
    n_rows: float
    total: float  # Of the curvatures.
    unit: Array
    means: Array  # In those units.
    chosen: Array

    def products(self, block: Block) -> tuple[Array, Array, Array]:
        """Of every column with the chosen ones, and with itself; and the outputs' matrix."""
        width = block.design.width
        rng = np.random.default_rng(block.design.n_rows)
        share = self.family.curvature(self.x, block) / self.total
        chance = np.minimum(share * self.n_rows, 1.0)
        drawn = np.flatnonzero(rng.random(len(chance)) < chance)
        products = np.zeros((width, len(self.chosen)), np.float32)
        squares = np.zeros(width)
        coupling = np.zeros((len(self.means),) * 2)
        for start in range(0, len(drawn), _TILE_ROWS):
            rows = drawn[start : start + _TILE_ROWS]
            weight = share[rows] / chance[rows]
            shares, hessian = self.family.output_curvatures(self.x, block, rows, weight)
            outputs = (shares.cumsum(axis=1) >= rng.random((len(rows), 1))).argmax(axis=1)
            tile = block.design.pack(rows, np.ones(len(rows)), self.unit, np.float32)[:, :width]
            tile -= self.means[outputs]
            tile *= np.sqrt(weight).astype(np.float32)[:, None]
            products += tile.T @ tile.take(self.chosen, axis=1)
            squares += np.einsum("ij,ij->j", tile, tile)
            coupling += hessian
        return products, squares, coupling
