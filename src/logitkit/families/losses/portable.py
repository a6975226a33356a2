"""The binary and multinomial losses again, in the array API, for rows on a device where no kernel of ours can run.

The functions of the softmax have the names and arguments of those in `softmax`.
"""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, device

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.matrix.storage.foreign import to_host

_LOSSES_AT_ONCE = 64  # Summed on the device. The host sums the rest, since it has doubles.


def sweep(x: Array, block: Block, curvature: Any) -> tuple[float, Array]:
    """As `Design.sweep` with the binary loss."""
    y, weight, offset = block.sent_response[:3]
    xp = array_namespace(y)
    losses = []

    def residuals(margins: Any, rows: slice) -> None:
        z = margins[:, 0] + offset[rows] if offset.shape[0] else margins[:, 0]
        w = weight[rows] if weight.shape[0] else 1.0
        odds = xp.exp(-xp.abs(z))
        smaller = odds / (1 + odds)
        miss = xp.astype(z > 0, z.dtype) - y[rows]
        losses.append(_total(w * (miss * z + xp.log1p(odds))))
        curvature[rows] = w * smaller / (1 + odds)
        margins[:, 0] = w * (miss + xp.where(z > 0, -smaller, smaller))

    gradient = block.design.round_trip(x[:, None], residuals)
    return sum(losses), gradient.ravel()


def _total(losses: Any) -> float:
    xp = array_namespace(losses)
    if losses.dtype != xp.float32:
        return float(xp.sum(losses))
    whole = losses.shape[0] // _LOSSES_AT_ONCE * _LOSSES_AT_ONCE
    sums = xp.concat([xp.sum(xp.reshape(losses[:whole], (-1, _LOSSES_AT_ONCE)), axis=1), losses[whole:]])
    return float(to_host(sums).sum(dtype=np.float64))


def evaluate(z: Any, y: Any, weight: Any, p: Any, rows: slice) -> float:
    xp = array_namespace(z)
    w = xp.astype(weight[rows, None], z.dtype, copy=False) if weight.shape[0] else 1.0
    own = xp.astype(y[rows, None] == xp.arange(z.shape[1], dtype=y.dtype, device=device(y)), z.dtype)
    z -= xp.max(z, axis=1, keepdims=True)
    odds = xp.exp(z)
    others = xp.sum(odds * (1 - own), axis=1, keepdims=True)
    own_margin = xp.sum(z * own, axis=1, keepdims=True)
    losses = w * (xp.log1p(others + xp.expm1(own_margin)) - own_margin)
    mass = others + xp.exp(own_margin)
    p[rows, :] = odds / mass
    z[...] = (odds * (1 - own) - others * own) * (w / mass)
    return _total(losses[:, 0])


def apply_curvature(p: Any, weight: Any, z: Any, rows: slice) -> None:
    xp = array_namespace(z)
    product = p[rows, :] * (z - xp.sum(p[rows, :] * z, axis=1, keepdims=True))
    z[...] = product * weight[rows, None] if weight.shape[0] else product
