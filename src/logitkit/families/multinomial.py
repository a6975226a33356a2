"""One of several unordered classes. `y` holds each row's position among them."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial, reduce
from itertools import combinations
from typing import Any

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit.families.base import Family
from logitkit.families.losses import softmax
from logitkit.families.risks import Risks
from logitkit.families.sketch import Sketch
from logitkit.families.totals import Totals
from logitkit.matrix import Block, Design
from logitkit.matrix.matrices import beside, scale_rows, stacked
from logitkit.matrix.source import add

_PART_VALUES = 1 << 17
_TINY = 1e-200  # Keeps a divisor above zero, and products clear of the subnormal doubles.


def _softmax_for(design: Design) -> Any:
    if not design.is_on_device:
        return softmax
    from logitkit.families.losses import portable

    return portable


class Multinomial(Family, Risks):
    """`relative` coefficients are against the first class, which leaves none to spare.
    Otherwise every class has its own, as the L1 penalty and the textbook rules need."""

    name = "multinomial"
    has_canonical_link = True
    takes_offset = False

    def __init__(self, classes: int, relative: bool = True) -> None:
        self.description = f"a multinomial model (the outcome has {classes} classes, not two)"
        self.classes = classes
        self.relative = relative
        self.outputs = classes - relative
        self.pass_factor = costs.softmax_pass(classes)
        self.gram_factor = costs.softmax_gram(classes)

    def matrix(self, x: Array) -> Array:
        rows = x.reshape(self.outputs, -1)
        return np.vstack([np.zeros(rows.shape[1]), rows]) if self.relative else rows

    def vector(self, matrix: Array) -> Array:
        return (matrix[1:] - matrix[0] if self.relative else matrix).ravel()

    def centred(self, x: Array) -> Array:
        matrix = self.matrix(x)
        shifts = self.relative | (np.arange(matrix.shape[1]) == 0)  # A penalty on every class pins the slopes.
        return matrix - matrix.mean(axis=0) * shifts

    def with_every_class(self) -> Family:
        return Multinomial(self.classes, relative=False) if self.relative else self

    def against_first_class(self) -> Family:
        return self if self.relative else Multinomial(self.classes)

    def in_singles(self) -> Family:
        twin = copy(self)
        twin.is_single = True
        return twin

    def output_classes(self, classes: Sequence[Any]) -> list[Any]:
        return list(classes[self.relative :])

    def events(self, y: Array, output: int) -> Array:
        return y == output + self.relative

    def coefficient_names(self, columns: Sequence[str], classes: Sequence[Any]) -> list[str]:
        return [f"{column} (class {name})" for name in self.output_classes(classes) for column in columns]

    def _flat(self, by_column: Array) -> Array:
        return by_column.T[self.relative :].ravel()

    def start(self, totals: Totals, width: int) -> Array:
        x = np.zeros((self.classes, width))
        if min(totals.class_weights) > 0:
            x[:, 0] = np.log(totals.class_weights) - np.log(totals.class_weights[0])
        return self._flat(x.T)

    def evaluate(self, x: Array, block: Block) -> tuple[float, Array]:
        y, weight = block.sent_response[:2]
        block.memo = None  # Its room is needed.
        p = block.design.empty(block.design.n_rows, self.classes)
        evaluate = _softmax_for(block.design).evaluate
        losses = []
        gradient = block.design.round_trip(
            self.matrix(x).T, lambda z, rows: losses.append(evaluate(z, y, weight, p, rows)), single=self.is_single
        )
        block.memo = (x, p)
        return sum(losses), self._flat(gradient)

    def _parts(self, design: Design) -> Iterator[tuple[slice, Design]]:
        """Each of which can afford a number for every class in every row."""
        return design.parts(max(_PART_VALUES // self.classes, design.width))

    def _variances(self, x: Array, block: Block) -> Iterator[tuple[Design, Array]]:
        p = self.memo(x, block)
        weight = block.sent_response.weight
        for rows, part in self._parts(block.design):
            variances = 1 - p[rows, :]
            variances *= p[rows, :]
            if weight.shape[0]:
                variances *= weight[rows, None]
            yield part, variances

    def curvature(self, x: Array, block: Block) -> Array:
        ones = block.design.sent(np.ones(self.classes))
        return np.concatenate([part.fetched(variances @ ones) for part, variances in self._variances(x, block)])

    def output_curvatures(self, x: Array, block: Block, rows: Array, weight: Array) -> tuple[Array, Array]:
        design = block.design
        p = design.fetched(design.xp.take(self.memo(x, block), design.sent(rows), axis=0))
        variances = p * (1 - p)
        trace = variances.sum(axis=1, keepdims=True) + _TINY
        shares = variances / trace
        p[p < _TINY**0.5] = 0.0
        p *= np.sqrt(weight[:, None] / trace)
        hessian = -(p.T @ p)
        np.fill_diagonal(hessian, weight @ shares)
        return shares, hessian

    def hessian(self, x: Array, sketch: Sketch | None, block: Block) -> Array:
        """A sum over pairs of classes, each of which is a binary Hessian. So a sketch stays positive definite."""
        p = block.design.fetched(self.memo(x, block)).T.copy()
        weight = block.response.weights()
        width = block.design.width
        if sketch is not None:
            sketch = sketch._replace(diagonal=sketch.diagonal.reshape(-1, width).mean(axis=0))
        hessian = np.zeros((self.outputs, width, self.outputs, width))
        for first, second in combinations(range(self.classes), 2):
            curvature = weight * p[first] * p[second]
            gram = block.design.gram(curvature) if sketch is None else sketch.gram(block, curvature)
            j = first - self.relative
            k = second - self.relative
            hessian[k, :, k] += gram
            if j >= 0:
                hessian[j, :, j] += gram
                hessian[j, :, k] = hessian[k, :, j] = -gram
        return hessian.reshape(len(x), len(x))

    def hessian_times(self, x: Array, vector: Array, block: Block) -> Array:
        change = partial(_softmax_for(block.design).apply_curvature, self.memo(x, block), block.sent_response.weight)
        return self._flat(block.design.round_trip(self.matrix(vector).T, change))

    def moments(self, x: Array, power: int | None, block: Block) -> Array:
        return reduce(add, (part.transposed_times(each, power) for part, each in self._variances(x, block))).T

    def predictor_changes(self, step: Array, design: Design) -> Array:
        matrix = self.matrix(step).T
        return np.concatenate([np.ptp(part.times(matrix), axis=1) for _, part in self._parts(design)])

    def scores(self, x: Array, block: Block) -> Any:
        residuals = block.design.fetched(self.memo(x, block)) - (block.response.y[:, None] == np.arange(self.classes))
        X = block.design.matrix()
        weight = block.response.weights()
        return beside([scale_rows(X, weight * column) for column in residuals.T[self.relative :]])

    def comparisons(self, block: Block) -> Any:
        """Each row's own class against each of the others."""
        from scipy import sparse

        used = block.response.weights() > 0
        X = sparse.csr_array(block.design.matrix()[used])
        y = block.response.y[used]
        parts = []
        for shift in range(1, self.classes):
            signs = ((y == k) * 1.0 - ((y + shift) % self.classes == k) for k in range(self.relative, self.classes))
            parts.append(beside([scale_rows(X, sign) for sign in signs]))
        return stacked(parts)

    def rivals(self, block: Block, n_comparisons: int) -> Array:
        y = block.response.y[block.response.weights() > 0]
        return np.concatenate([(y + shift) % self.classes for shift in range(1, self.classes)])

    def defeats(self, directions: Array) -> Array | None:
        if len(directions) < self.classes:
            return None
        return np.array([self.matrix(each).mean(axis=0) - self.matrix(each)[k] for k, each in enumerate(directions)])

    def probabilities(self, coef: Array, design: Design, offset: Array) -> Array:
        return softmax.to_probabilities(design.times(self.matrix(coef).T))

    def risk_gradients(self, coef: Array, design: Design, offset: Array, weight: Array) -> Array:
        p = self.probabilities(coef, design, offset)
        unit = np.eye(self.classes)
        slopes = ((weight * p[:, k])[:, None] * (unit[k] - p) for k in range(self.classes))
        return np.array([self._flat(design.transposed_times(slope)) for slope in slopes])

    def inverse_link(self, coef: Array) -> list[Tree]:
        return [("softmax", k) for k in range(self.classes)]
