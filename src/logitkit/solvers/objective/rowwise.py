"""The objective a few rows at a time, for stochastic solvers."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, softmax

from logitkit._support.arrays import Array
from logitkit._support.threads import ahead
from logitkit.matrix import ABSENT
from logitkit.matrix.design import Tile
from logitkit.solvers.objective.derived import of_columns
from logitkit.solvers.objective.objective import Objective, Point
from logitkit.solvers.objective.step_kernels import steps

_MOST_WHITENED = 100, 1000  # Columns of sparse and of dense input. Beyond that they are only rescaled.
_REACH = 3.0  # What an epoch's steps add up to, in Newton steps, once the columns are whitened.


class RowWise:
    def __init__(self, objective: Objective, shuffled: bool) -> None:
        objective.family.require(objective.family.has_canonical_link, "A stochastic solver")
        self._objective = objective
        self._block = objective.source.whole()
        self._design = self._block.design.row_major() if shuffled else self._block.design
        self._weight = self._block.response.weights()
        self.n_rows = self._design.n_rows
        self._whitening: Array | None = None

    def _run(
        self, W: Array, order: Array, rates: Array, batch: int, tile: Callable[[Array], Tile],
        response: tuple[Array, Array, Array], *terms: object,
    ) -> None:  # fmt: skip
        size = batch * max(1, min(8 * self._design.tile_rows, 1 << 15) // batch)
        scale = 1.0
        y, weight, offset = response

        def gathered(first: int) -> tuple[object, ...]:
            rows = order[first : first + size]
            z = offset.take(rows, axis=0) if len(offset) else np.zeros((len(rows), len(W)))
            picked = y.take(rows, axis=0), weight.take(rows) if len(weight) else np.ones(len(rows)), z
            return *tile(rows), *picked, rates[first // batch : (first + size) // batch]

        for arguments in ahead(map(gathered, range(0, len(order), size)), self._objective.source.threads > 1):
            scale = steps(*arguments, batch, *terms, W, scale)
        W[:, 1:] *= scale
        self._objective.source.tally.rows += len(order)

    def plain_steps(self, x: Array, order: Array, rates: Array, batch: int) -> Array:
        """Step along the mean gradient of each batch of the rows in `order`. Each row carries `1/n` of the penalty."""
        objective = self._objective
        W = self._objective.family.matrix(x).copy()
        y, weight, offset = self._block.response[:3]
        targets = y[:, None] if len(W) == 1 else (y[:, None] == np.arange(len(W))) * 1.0
        decay = 0.0 if objective.ridge is None else objective.ridge.uniform() / self.n_rows
        terms = decay, float(objective.has_intercept), None, ABSENT
        self._run(W, order, rates, batch, self._design.tile, (targets, weight, offset[:, None]), *terms)
        return W.ravel()

    def safe_rate(self) -> float:
        """A rate at which no one row's step overshoots, or undoes much of what the others did."""
        longest = (self._weight * self._design.margins(np.ones(self._design.width), 2)).max()
        ridge = self._objective.ridge
        return 0.1 / (longest / 4 + (0.0 if ridge is None else ridge.uniform() / self.n_rows))

    def corrected_epoch(self, point: Point, order: Array, batch: int, rescale: bool) -> Array:
        """The move that an epoch makes on rescaled columns, with each row's gradient at `point` replaced by the mean.

        That is Johnson and Zhang's SVRG: its noise vanishes at the optimum, so the rate need not.
        """
        design = self._design
        family = self._objective.family
        if family.outputs == 1:
            p = expit(z := design.shifted_margins(point.x, self._block.response.offset)[:, None])
        else:
            p = softmax(z := design.times(family.matrix(point.x).T), axis=1)
        curvature = self._weight * (p * (1 - p)).max(axis=1)
        if rescale:
            self._rescale(curvature)
        trace = curvature @ self._lengths + self._pull.sum() + 1e-300
        rate = min(0.5 * self.n_rows / batch**0.5, np.inf if self._whitening is None else _REACH * design.width) / trace
        # A rare column takes few steps, so it must not be given the whole of a large rate.
        rates = np.minimum(rate, np.maximum(self._counts / 8, 1.0) * max(1.0, design.width / trace))
        unit = self._unit * np.sqrt(rates)
        gradient = family.matrix(point.gradient)
        if family.relative:
            gradient[0] = -gradient.sum(axis=0)
        gradient = (gradient if self._whitening is None else gradient @ self._whitening) * unit
        keep = 1 / (1 + rates * self._pull / self._counts)
        drift = -gradient / self._counts * keep
        W = np.zeros(gradient.shape)
        drift[:, 0] *= unit[0]
        # Rows that one step would carry past their own optimum are held back.
        lengths = self._lengths * rate if self._whitening is not None else design.margins(unit * unit, 2)
        weight = self._weight / np.maximum(
            1.0, self._weight * np.minimum(4 * curvature / (self._weight + 1e-300), 0.25) * lengths
        )

        def tile(rows: Array) -> Tile:
            if self._whitening is None:
                return design.tile(rows, unit)
            return Tile.of(design.rows(rows) @ (self._whitening * unit))

        sizes = np.diff(np.arange(0, len(order), batch), append=len(order)).astype(np.float64)
        self._run(W, order, sizes, batch, tile, (p, weight, z), 0.0, unit[0] ** 2, drift, keep)
        W[:, 1:] *= unit[1:]
        W = W if self._whitening is None else W @ self._whitening.T
        return (W[1:] - W[0] if family.relative else W).ravel()

    def _rescale(self, curvature: Array) -> None:
        """Choose units in which each column has unit curvature, and if they are few, no correlation."""
        columns = of_columns(self._objective)
        design = self._design
        ridge = columns.ridge
        free = columns.free()
        self._whitening = None
        self._counts = np.full(design.width, float(self.n_rows))
        pull = np.zeros(design.width) if ridge is None else ridge.diagonal()
        tile = design.tile(np.arange(1))
        if design.width <= _MOST_WHITENED[tile.dense is not None]:
            gram = columns.completed(design.gram(curvature))
            gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-13) + 1e-290
            lower, failed = lapack.dpotrf(gram, lower=1)
            if not failed:
                diagonal = lower.diagonal()
                self._whitening = lapack.dtrtri(lower, lower=1)[0].T * diagonal
                self._unit = free / diagonal
                root = self._whitening * self._unit
                self._pull = pull * 0 if ridge is None else np.sum(root * (ridge.matrix() @ root), axis=0)
                self._lengths = design.squared_lengths(root)
                return
        diagonal = design.transposed(curvature, 2) + pull
        self._unit = free / np.sqrt(np.where(diagonal > 1e-290, diagonal, np.inf))
        self._pull = pull * self._unit**2
        self._lengths = design.margins(self._unit**2, 2)
        self._counts = np.maximum(design.entry_counts(), 1.0)
