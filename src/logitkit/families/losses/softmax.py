"""The multinomial log-loss on a matrix of margins, with a column for each class."""

import math

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.jit import kernel
from logitkit._support.jit.native import add_loosely
from logitkit.families.losses.binomial import smaller_odds

_LEAST_EXPONENT = -700.0  # Keeps exp clear of the subnormal doubles, which are slow ...
_LEAST_SINGLE = 1e-20  # ... as are the subnormal singles.


@kernel
def _lower(z: Array, y: Array, weight: Array) -> float:
    """Take each row's largest margin off the row, and return the weighted shortfall of the observed classes."""
    shortfall = 0.0
    for i in range(len(z)):
        top = z[i, 0]
        for k in range(z.shape[1]):
            top = z[i, k] if z[i, k] > top else top
        if len(y):
            shortfall += (top - z[i, int(y[i])]) * (weight[i] if len(weight) else 1.0)
        for k in range(z.shape[1]):
            # A margin of minus infinity comes from bad data, and must not pass for a probability of zero.
            z[i, k] = max(z[i, k] - top, _LEAST_EXPONENT) + 0.0 * z[i, k]
    return shortfall


@kernel
def _finish(odds: Array, y: Array, weight: Array, residual: Array, least: float) -> float:
    loss = 0.0
    for i in range(len(odds)):
        own = int(y[i])
        others = 0.0
        w = weight[i] if len(weight) else 1.0
        for k in range(odds.shape[1]):
            others = add_loosely(others, odds[i, k] if k != own else 0.0)
        # Summing the other classes apart keeps the digits of a well-fitted row.
        loss += w * math.log1p(others + (odds[i, own] - 1.0))
        share = 1.0 / (others + odds[i, own])
        for k in range(odds.shape[1]):
            odds[i, k] *= share
            residual[i, k] = 0.0 if odds[i, k] < least else w * odds[i, k]
        residual[i, own] = -w * others * share
    return loss


@kernel
def _exponentiate(lowered: Array, odds: Array) -> None:
    for k in range(len(odds)):
        odds[k] = smaller_odds(lowered[k])


def evaluate(z: Array, y: Array, weight: Array, p: Array, rows: slice) -> float:
    """The loss of some rows. Turns their margins `z` into weighted residuals, and puts their probabilities in `p`."""
    shortfall = _lower(z, y[rows], weight[rows])
    _exponentiate(z.ravel(), p[rows].ravel())
    return shortfall + _finish(p[rows], y[rows], weight[rows], z, _LEAST_SINGLE * (z.itemsize == 4))


@kernel
def _normalise(odds: Array) -> None:
    for i in range(len(odds)):
        mass = 0.0
        for k in range(odds.shape[1]):
            mass = add_loosely(mass, odds[i, k])
        for k in range(odds.shape[1]):
            odds[i, k] *= 1.0 / mass


def to_probabilities(z: Array) -> Array:
    """In place."""
    _lower(z, np.empty(0), np.empty(0))
    _normalise(np.exp(z, out=z))
    return z


def apply_curvature(p: Array, weight: Array, z: Array, rows: slice) -> None:
    """Multiply each row of `z` by its `weight * (diag(p) - p p')`."""
    _apply_curvature(p[rows], weight[rows], z)


@kernel
def _apply_curvature(p: Array, weight: Array, z: Array) -> None:
    for i in range(len(z)):
        mean = 0.0
        w = weight[i] if len(weight) else 1.0
        for k in range(z.shape[1]):
            mean = add_loosely(mean, p[i, k] * z[i, k])
        for k in range(z.shape[1]):
            z[i, k] = w * p[i, k] * (z[i, k] - mean)
