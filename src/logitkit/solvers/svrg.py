"""Stochastic steps with Johnson and Zhang's variance reduction, SVRG, on rescaled columns.

In an epoch each row's gradient at the epoch's start is replaced by the mean of them all. The noise then vanishes at
the optimum, so the rate need not. An epoch's whole move is handed to the line search as one step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from logitkit._support.arrays import Array
from logitkit.solvers.base import Control
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.derived import of_columns
from logitkit.solvers.objective.guards import NO_CURVATURE, TINY
from logitkit.solvers.objective.rowwise import RowWise, Targets, Update
from logitkit.solvers.rescaled import Rescaled

_GREATEST_VARIANCE = 0.25  # Of `p (1 - p)`.
_JITTER = 1e-13  # Added to the Gram matrix's diagonal, as a share, so that rounding does not stop its factoring.

# The rest were tuned on the benchmarks.
# Beyond so many columns they are only rescaled. Whitening costs a row the square of that, and makes it dense.
_MOST_WHITENED_DENSE = 1000
_MOST_WHITENED_SPARSE = 100
_RESCALE_EVERY = 3  # Epochs.
_RATE = 0.5  # Times the inverse of a mean row's curvature.
_REACH = 3.0  # The most that an epoch's steps add up to, in Newton steps, once the columns are whitened.
_STEPS_PER_NEWTON_STEP = 8  # A rare column takes few steps, so each may go only this part of its way.
_VARIANCE_GROWTH = 4  # What a row's `p (1 - p)` is assumed to grow by within an epoch.


class _Units(NamedTuple):
    """In these each column has unit curvature, and with `whitening` no correlation."""

    scale: Array  # Zero for a fixed column.
    whitening: Array | None  # Applied before `scale`.
    ridge: Array  # The penalty's curvature for each column, in these units.
    squared_lengths: Array  # Of the rows, likewise.
    entry_counts: Array  # The rows whose steps touch each column.


class SVRG(Rescaled):
    def __init__(
        self, objective: Objective, control: Control, rows: RowWise, *, orders: Iterator[Array], batch: int
    ) -> None:
        super().__init__(objective, control)
        self._rows = rows
        self._orders = orders
        self._batch = batch

    def _step(self, point: Point, length: float, fresh: bool) -> Array:
        rows = self._rows
        family = self._objective.family
        margins, probabilities = rows.fitted(point.x)
        curvature = rows.weight * (probabilities * (1 - probabilities)).max(axis=1)
        if fresh or self._age % _RESCALE_EVERY == 0:
            self._units = _units_for(of_columns(self._objective), rows, curvature)
        units = self._units
        whitening = units.whitening

        # Each column's rate is folded into its scale, so that the steps themselves have a rate of 1.
        rate, column_rates = self._rates(curvature)
        scale = units.scale * np.sqrt(column_rates)
        squared_lengths = rows.squared_lengths(scale) if whitening is None else units.squared_lengths * rate
        # With the fitted probabilities for outcomes, a row's gradient is its change since `point`.
        targets = Targets(probabilities, _damped(rows.weight, curvature, squared_lengths), margins)
        move = rows.summed_steps(
            next(self._orders),
            self._batch,
            units=scale if whitening is None else whitening * scale,
            targets=targets,
            update=self._update(point, scale, column_rates),
        )
        move[:, 1:] *= scale[1:]
        return family.vector(move if whitening is None else move @ whitening.T)

    def _rates(self, curvature: Array) -> tuple[float, Array]:
        """The rate that the rows allow, and each column's, which may be less."""
        units = self._units
        width = self._objective.width
        trace = curvature @ units.squared_lengths + units.ridge.sum() + TINY  # Of the Hessian.
        reach = _RATE * self._rows.n_rows / self._batch**0.5
        if units.whitening is not None:
            reach = min(reach, _REACH * width)
        rate = reach / trace
        greatest = np.maximum(units.entry_counts / _STEPS_PER_NEWTON_STEP, 1.0) * max(1.0, width / trace)
        return rate, np.minimum(rate, greatest)

    def _update(self, point: Point, scale: Array, column_rates: Array) -> Update:
        """Each column's full gradient and penalty, shared among the rows that touch it."""
        units = self._units
        family = self._objective.family
        gradient = family.matrix(point.gradient)
        if family.relative:  # The first class's gradient is what makes all the classes' sum to zero.
            gradient[0] = -gradient.sum(axis=0)
        if units.whitening is not None:
            gradient = gradient @ units.whitening
        keep = 1 / (1 + column_rates * units.ridge / units.entry_counts)  # An implicit step, stable at any rate.
        shift = -(gradient * scale) / units.entry_counts * keep
        shift[:, 0] *= scale[0]  # The constant's column is not scaled, so its steps are.
        return Update(intercept_rate=scale[0] ** 2, shift=shift, keep=keep)


def _damped(weight: Array, curvature: Array, squared_lengths: Array) -> Array:
    """Weights that hold back the rows which one step would carry past their own optimum."""
    variance = np.minimum(_VARIANCE_GROWTH * curvature / (weight + TINY), _GREATEST_VARIANCE)
    return weight / np.maximum(1.0, weight * variance * squared_lengths)


def _units_for(columns: Objective, rows: RowWise, curvature: Array) -> _Units:
    if columns.width <= (_MOST_WHITENED_DENSE if rows.is_dense else _MOST_WHITENED_SPARSE):
        whitened = _whitened_units(columns, rows, curvature)
        if whitened is not None:
            return whitened
    ridge = np.zeros(columns.width) if columns.ridge is None else columns.ridge.diagonal()
    diagonal = rows.column_squares(curvature) + ridge
    scale = columns.free() / np.sqrt(np.where(diagonal > NO_CURVATURE, diagonal, np.inf))
    return _Units(
        scale=scale,
        whitening=None,
        ridge=ridge * scale**2,
        squared_lengths=rows.squared_lengths(scale),
        entry_counts=np.maximum(rows.entry_counts(), 1.0),
    )


def _whitened_units(columns: Objective, rows: RowWise, curvature: Array) -> _Units | None:
    """None if the Gram matrix cannot be factored."""
    gram = columns.completed(rows.gram(curvature))
    np.fill_diagonal(gram, gram.diagonal() * (1 + _JITTER) + NO_CURVATURE)
    lower, failed = lapack.dpotrf(gram, lower=1)
    if failed:
        return None
    whitening = lapack.dtrtri(lower, lower=1)[0].T * lower.diagonal()
    scale = columns.free() / lower.diagonal()
    root = whitening * scale
    ridge = np.zeros(columns.width) if columns.ridge is None else np.sum(root * (columns.ridge.matrix() @ root), axis=0)
    return _Units(
        scale=scale,
        whitening=whitening,
        ridge=ridge,
        squared_lengths=rows.squared_lengths(root),
        entry_counts=np.full(columns.width, float(rows.n_rows)),
    )
