"""Stochastic gradient steps over a tile of rows, dense or sparse, for one log-odds or a softmax.

The first four arguments are a `Tile`.
"""

import math

from numba import uint64

from logitkit._support.arrays import Array
from logitkit._support.jit import helper, kernel
from logitkit._support.jit.native import add_loosely
from logitkit._support.jit.simd import LANES, load, prefetch, splat, store, total

Maybe = Array | None

_ROWS_AHEAD = 6  # Shuffled rows are prefetched this far ahead, to cover the wait for memory. Tuned.
# The slopes' common scale is folded into them before it could underflow or overflow.
_LEAST_SCALE = 1e-100
_GREATEST_SCALE = 1e100


@helper
def _dot(tile: Maybe, starts: Maybe, indices: Array, data: Array, i: int, W: Array, k: int) -> float:
    result = 0.0
    if tile is not None:
        lanes = splat(0.0)
        width = W.shape[1] - 1
        ahead = indices[min(i + _ROWS_AHEAD, len(indices) - 1)]
        for j in range(0, width, LANES):
            lanes += load(tile, (indices[i], j), width - j) * load(W, (k, j + 1), width - j)
            prefetch(tile, (ahead, j))
        prefetch(tile, (ahead, width - 1))
        result = total(lanes)
    if starts is not None:
        for at in range(uint64(starts[i]), uint64(starts[i + 1])):
            result = add_loosely(result, data[at] * W[k, uint64(indices[at]) + uint64(1)])
    return result


@helper
def _move(
    tile: Maybe,
    starts: Maybe,
    indices: Array,
    data: Array,
    i: int,
    W: Array,
    k: int,
    along: float,
    shift: Maybe,
    keep: Array,
) -> None:
    if tile is not None:
        for j in range(1, W.shape[1], LANES):
            count = W.shape[1] - j
            w = load(W, (k, j), count)
            if shift is not None:
                w = w * load(keep, j, count) + load(shift, (k, j), count)
            store(W, (k, j), count, w + splat(along) * load(tile, (indices[i], j - 1), count))
    if starts is not None:
        for at in range(uint64(starts[i]), uint64(starts[i + 1])):
            column = uint64(indices[at]) + uint64(1)
            if shift is not None:
                W[k, column] = W[k, column] * keep[column] + shift[k, column]
            W[k, column] += along * data[at]


@helper
def _to_probabilities(z: Array, i: int) -> None:
    if z.shape[1] == 1:
        z[i, 0] = 1.0 / (1.0 + math.exp(-z[i, 0]))
        return
    top = z[i, 0]
    mass = 0.0
    for k in range(z.shape[1]):
        top = max(top, z[i, k])
    for k in range(z.shape[1]):
        z[i, k] = math.exp(z[i, k] - top)
        mass += z[i, k]
    for k in range(z.shape[1]):
        z[i, k] /= mass


@kernel
def steps(
    tile: Maybe,
    starts: Maybe,
    indices: Array,
    data: Array,
    y: Array,
    weight: Array,
    z: Array,
    rates: Array,
    batch: int,
    decay: float,
    intercept_rate: float,
    shift: Maybe,
    keep: Array,
    W: Array,
    scale: float,
) -> float:
    """Update `W`, a row for each output, and return its new scale. `z` comes holding the offsets.

    The slopes are `scale * W[:, 1:]`, so that shrinking them all costs nothing. With `shift`, each
    coefficient that a row touches also becomes `keep * itself + shift`.
    """
    for step in range(len(rates)):
        first = step * batch
        stop = min((step + 1) * batch, len(y))
        for i in range(first, stop):
            for k in range(len(W)):
                z[i, k] += W[k, 0] + scale * _dot(tile, starts, indices, data, i, W, k)
            _to_probabilities(z, i)
        scale *= 1.0 - rates[step] * decay
        if not _LEAST_SCALE < abs(scale) < _GREATEST_SCALE:
            for k in range(len(W)):
                for j in range(1, W.shape[1]):
                    W[k, j] *= scale
            scale = 1.0
        rate = rates[step] / (stop - first)
        unscale = 1.0 / scale
        for i in range(first, stop):
            for k in range(len(W)):
                along = rate * weight[i] * (y[i, k] - z[i, k])
                W[k, 0] += intercept_rate * along
                if shift is not None:
                    W[k, 0] += shift[k, 0]
                _move(tile, starts, indices, data, i, W, k, along * unscale, shift, keep)
    return scale
