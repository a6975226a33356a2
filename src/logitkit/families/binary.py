"""An event or not, or a share of events."""

import math
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree, number
from logitkit.families.base import Family
from logitkit.families.losses.binomial import apply_to_columns, compiled_loss, fill_probabilities
from logitkit.families.risks import Risks
from logitkit.families.sketch import Sketch
from logitkit.families.totals import Totals
from logitkit.matrix import Block, Design
from logitkit.matrix.matrices import scale_rows

_WORTH_SHARING = 4  # Points.


def margins(x: Array, block: Block) -> Array:
    """Each row's log-odds."""
    return block.design.shifted_margins(x, block.response.offset)


class Binary(Family, Risks):
    name = "binary"
    description = "a binary model"
    has_leverage = True
    has_canonical_link = True

    def __reduce__(self) -> str:
        return "BINARY"  # There is only one, in any process.

    def _by_class(self, y: Array, weight: Array | None) -> tuple[float, ...]:
        if weight is None:
            events = float(np.add.reduce(y))
            return len(y) - events, events
        return float((1 - y) @ weight), float(y @ weight)

    def start(self, totals: Totals, width: int) -> Array:
        x = np.zeros(width)
        others, events = totals.class_weights
        if min(events, others) > 0:
            x[0] = math.log(events / others) - totals.offset / totals.weight
        return x

    def evaluate(self, x: Array, block: Block) -> tuple[float, Array]:
        curvatures = block.design.empty(block.design.n_rows)
        if block.design.is_on_device:
            from logitkit.families.losses import portable

            result = portable.sweep(x, block, curvatures)
        else:
            result = block.design.sweep(x, compiled_loss().address, block.response, curvatures)
        block.memo = (x, curvatures)
        return result

    def evaluate_many(self, points: Array, block: Block) -> tuple[Array, Array]:
        """Dense rows serve every point in one matrix product."""
        if not block.design.is_dense or block.design.is_on_device or len(points) < _WORTH_SHARING:
            return super().evaluate_many(points, block)
        values = np.zeros(len(points))
        y, weight, offset = block.response[:3]

        def residuals(z: Array, rows: slice) -> None:
            room = np.empty((2, len(z)))
            apply_to_columns(compiled_loss().address, z, y[rows], weight[rows], offset[rows], room, values)

        return values, block.design.round_trip(points.T, residuals).T

    def curvature(self, x: Array, block: Block) -> Array:
        return block.design.fetched(self.memo(x, block))

    def hessian(self, x: Array, sketch: Sketch | None, block: Block) -> Array:
        if sketch is None:
            return block.design.gram(self.memo(x, block))
        return sketch.gram(block, self.curvature(x, block))

    def hessian_times(self, x: Array, vector: Array, block: Block) -> Array:
        return block.design.curvature_product(self.memo(x, block), vector)

    def residuals(self, x: Array, block: Block) -> Array:
        """Each row's weight times its fitted less its observed share of events."""
        y = block.response.y
        p = self.probabilities(x, block.design, block.response.offset)
        return block.response.weights() * ((1 - y) * p[:, 1] - y * p[:, 0])

    def gradients(self, points: Array, block: Block) -> Array:
        """In one pass over the columns that the points leave at zero, which along a path is most."""
        used = np.union1d(0, np.flatnonzero(points.any(axis=0)))
        few = Block(block.design.columns(used), block.response)
        return block.design.transposed_times(np.column_stack([self.residuals(x[used], few) for x in points])).T

    def scores(self, x: Array, block: Block) -> Any:
        return scale_rows(block.design.matrix(), self.residuals(x, block))

    def score_products(self, x: Array, factor: Array, block: Block) -> Array:
        return block.design.gram(self.residuals(x, block) ** 2 * factor)

    def probabilities(self, coef: Array, design: Design, offset: Array) -> Array:
        out = np.empty((design.n_rows, 2))
        fill_probabilities(design.shifted_margins(coef, offset), out.ravel())
        return out

    def risk_gradients(self, coef: Array, design: Design, offset: Array, weight: Array) -> Array:
        p = self.probabilities(coef, design, offset)
        return np.outer([-1.0, 1.0], design.transposed(weight * p[:, 0] * p[:, 1]))

    def inverse_link(self, coef: Array) -> list[Tree]:
        return [("sigmoid", ("-", number(0), ("score", 0))), ("sigmoid", ("score", 0))]


BINARY = Binary()
