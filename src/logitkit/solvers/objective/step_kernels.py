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


@helper
def _dot(tile: Maybe, starts: Maybe, indices: Array, data: Array, i: int, W: Array, k: int) -> float:
    result = 0.0
    if tile is not None:
        lanes = splat(0.0)
        width = W.shape[1] - 1
        ahead = indices[min(i + 6, len(indices) - 1)]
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
    tile: Maybe, starts: Maybe, indices: Array, data: Array, i: int, W: Array, k: int, along: float,
    drift: Maybe, keep: Array,
) -> None:  # fmt: skip
    if tile is not None:
        for j in range(1, W.shape[1], LANES):
            count = W.shape[1] - j
            w = load(W, (k, j), count)
            if drift is not None:
                w = w * load(keep, j, count) + load(drift, (k, j), count)
            store(W, (k, j), count, w + splat(along) * load(tile, (indices[i], j - 1), count))
    if starts is not None:
        for at in range(uint64(starts[i]), uint64(starts[i + 1])):
            column = uint64(indices[at]) + uint64(1)
            if drift is not None:
                W[k, column] = W[k, column] * keep[column] + drift[k, column]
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
    tile: Maybe, starts: Maybe, indices: Array, data: Array, y: Array, weight: Array, z: Array,
    rates: Array, batch: int, decay: float, bias_rate: float, drift: Maybe, keep: Array, W: Array, scale: float,
) -> float:  # fmt: skip
    """Update `W`, a row for each output, and return its new scale. `z` comes holding the offsets.

    The slopes are `scale * W[:, 1:]`, so that shrinking them all costs nothing. With `drift`, each
    coefficient that a row touches also becomes `keep * itself + drift`.
    """
    for step in range(len(rates)):
        first = step * batch
        stop = min((step + 1) * batch, len(y))
        for i in range(first, stop):
            for k in range(len(W)):
                z[i, k] += W[k, 0] + scale * _dot(tile, starts, indices, data, i, W, k)
            _to_probabilities(z, i)
        scale *= 1.0 - rates[step] * decay
        if not 1e-100 < abs(scale) < 1e100:
            for k in range(len(W)):
                for j in range(1, W.shape[1]):
                    W[k, j] *= scale
            scale = 1.0
        rate = rates[step] / (stop - first)
        unscale = 1.0 / scale
        for i in range(first, stop):
            for k in range(len(W)):
                along = rate * weight[i] * (y[i, k] - z[i, k])
                W[k, 0] += bias_rate * along
                if drift is not None:
                    W[k, 0] += drift[k, 0]
                _move(tile, starts, indices, data, i, W, k, along * unscale, drift, keep)
    return scale
