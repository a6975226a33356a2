"""Ordered classes with proportional odds: `logit P(Y <= j) = t[j] - margin`.

`t[0]` is zero, since the margin has an intercept, and the other thresholds are the extras. A class's probability
factors as `P(below its upper threshold) * P(above its lower) * (1 - exp(-gap))`, so the loss is two binary ones.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.trees import Tree, number
from logitkit.families.base import Family
from logitkit.families.functions import sigmoid
from logitkit.families.losses.binomial import compiled_loss
from logitkit.families.risks import Risks
from logitkit.families.sketch import Sketch
from logitkit.families.totals import Totals
from logitkit.matrix import ABSENT, Block, Design
from logitkit.matrix.design import apply_loss
from logitkit.matrix.matrices import beside, scale_rows, stacked

_FAR = 1e4  # A threshold that no margin is near.


class Ordinal(Family, Risks):
    name = "ordinal"
    has_products = False
    has_intercept_term = False
    pass_factor = costs.TWO_SIDED_PASS
    gram_factor = costs.ORDINAL_GRAM

    def __init__(self, classes: int) -> None:
        self.classes = classes
        self.extras = classes - 2
        self.n_thresholds = classes - 1
        self.description = f"an ordinal model (the outcome has {classes} classes in order, not two)"

    def thresholds(self, x: Array) -> Array:
        return self._cutpoints(x) - x[0]

    def events(self, y: Array, output: int) -> Array:
        return y == self.classes - 1

    def coefficient_names(self, columns: Sequence[str], classes: Sequence[Any]) -> list[str]:
        first, *others = (f"the threshold above {name}" for name in classes[:-1])
        return [first, *columns[1:], *others]

    def _cutpoints(self, x: Array) -> Array:
        return np.concatenate([np.zeros((1, *x.shape[1:])), x[-self.extras :]])

    def start(self, totals: Totals, width: int) -> Array:
        below = np.cumsum(np.add(totals.class_weights, 1e-9 * totals.weight))
        cuts = np.log(below[:-1] / (below[-1] - below[:-1]))
        return np.concatenate([[-cuts[0] - totals.offset / totals.weight], np.zeros(width - 1), cuts[1:] - cuts[0]])

    def _sides(self, x: Array, block: Block) -> tuple[float, Array, Array]:
        """The loss, residuals and curvatures at each row's upper threshold, and at its lower."""
        y, weight, offset = block.response[:3]
        t = self._cutpoints(x)
        codes = y.astype(np.intp)
        margin = block.design.shifted_margins(x[: -self.extras], offset)
        z = np.empty((2, len(y)))
        curvatures = np.empty((2, len(y)))
        loss = 0.0
        for side, cuts in enumerate([np.append(t, np.nan), np.append(np.nan, t)]):
            np.subtract(margin, cuts[codes], out=z[side])
            z[side, codes == (0 if side else self.classes - 1)] = _FAR if side else -_FAR
            loss += apply_loss(
                compiled_loss().address, z[side], curvatures[side], np.full(len(y), float(side)), weight, ABSENT
            )
        return loss, z, curvatures

    def _by_threshold(self, block: Block, sides: Array) -> Array:
        upper, lower = (np.array(self._by_class(block.response.y, values)) for values in sides)
        return upper[:-1] + lower[1:]

    def _gaps(self, x: Array, block: Block) -> tuple[Array, Array, Array]:
        """The middle classes' widths, their weights, and the matrix that gives the widths from the extras."""
        counts = np.array(self._by_class(block.response.y, block.response.weights()))[1:-1]
        return np.diff(self._cutpoints(x)), counts, np.eye(self.extras) - np.eye(self.extras, k=-1)

    def evaluate(self, x: Array, block: Block) -> tuple[float, Array]:
        loss, residuals, curvatures = self._sides(x, block)
        gaps, counts, change = self._gaps(x, block)
        block.memo = (x, curvatures)
        if not (gaps > 0).all():
            return np.inf, np.zeros(len(x))
        slopes = -self._by_threshold(block, residuals)[1:] - (counts / np.expm1(gaps)) @ change
        gradient = np.concatenate([block.design.transposed(residuals.sum(axis=0)), slopes])
        return loss - counts @ np.log(-np.expm1(-gaps)), gradient

    def curvature(self, x: Array, block: Block) -> Array:
        return self.memo(x, block).sum(axis=0)

    def hessian(self, x: Array, sketch: Sketch | None, block: Block) -> Array:
        upper, lower = self.memo(x, block)
        gaps, counts, change = self._gaps(x, block)
        y = block.response.y
        cross = -np.array(
            [block.design.transposed(upper * (y == j) + lower * (y == j + 1)) for j in range(1, self.classes - 1)]
        )
        own = np.diag(-cross[:, 0]) + change.T * (counts / (4 * np.sinh(np.minimum(gaps, 700) / 2) ** 2)) @ change
        return np.block([[block.design.gram(upper + lower), cross.T], [cross, own]])

    def predictor_changes(self, step: Array, design: Design) -> Array:
        return np.abs(design.margins(step[: -self.extras])) + np.abs(step[-self.extras :]).max()

    def _bounding(self, block: Block) -> tuple[Array, Array]:
        """For each row and extra, whether that is the row's upper threshold, and whether its lower."""
        y = block.response.y[:, None]
        cuts = np.arange(1, self.classes - 1)
        return (y == cuts) * 1.0, (y == cuts + 1) * 1.0

    def scores(self, x: Array, block: Block) -> Any:
        residuals = self._sides(x, block)[1]
        gaps, _, change = self._gaps(x, block)
        upper, lower = self._bounding(block)
        extras = -upper * residuals[0, :, None] - lower * residuals[1, :, None]
        extras -= (upper * block.response.weights()[:, None] / np.expm1(gaps)) @ change
        return beside([scale_rows(block.design.matrix(), residuals.sum(axis=0)), extras])

    def comparisons(self, block: Block) -> Any:
        X = block.design.matrix()
        y = block.response.y
        used = block.response.weights() > 0
        upper, lower = self._bounding(block)
        return stacked([beside([-X, upper])[used & (y < self.classes - 1)], beside([X, -lower])[used & (y > 0)]])

    def rivals(self, block: Block, n_comparisons: int) -> Array:
        """The classes above, for the first comparisons, and then those below."""
        y = block.response.y[block.response.weights() > 0]
        return (np.arange(n_comparisons) < np.count_nonzero(y < self.classes - 1)) * 1.0

    def _distances(self, coef: Array, design: Design, offset: Array) -> Array:
        return self._cutpoints(coef) - design.shifted_margins(coef[: -self.extras], offset)[:, None]

    def probabilities(self, coef: Array, design: Design, offset: Array) -> Array:
        distances = self._distances(coef, design, offset)
        p = np.tile(np.concatenate([[1.0], -np.expm1(-np.diff(self._cutpoints(coef))), [1.0]]), (design.n_rows, 1))
        p[:, :-1] *= sigmoid(distances)
        p[:, 1:] *= sigmoid(-distances)
        return p

    def risk_gradients(self, coef: Array, design: Design, offset: Array, weight: Array) -> Array:
        distances = self._distances(coef, design, offset)
        sums = design.transposed_times(weight[:, None] * sigmoid(distances) * sigmoid(-distances)).T
        below = np.hstack([-sums, np.diag(sums[:, 0])[:, 1:]])
        return np.diff(np.pad(below, [(1, 1), (0, 0)]), axis=0)

    def inverse_link(self, coef: Array) -> list[Tree]:
        below = [("sigmoid", ("-", number(cutpoint), ("score", 0))) for cutpoint in self._cutpoints(coef)]
        return [("-", upper, lower) for lower, upper in pairwise([number(0), *below, number(1)])]
