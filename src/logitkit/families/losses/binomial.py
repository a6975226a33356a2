"""The binary log-loss, `log(1 + exp(z)) - y z`, for a share of events `y` between 0 and 1.

Numba's `exp` and `log1p` are scalar calls, so both are polynomials here, which vectorise.
They are accurate to a few units in the last place, in both tails.
"""

import math
from functools import cache
from typing import Any

from logitkit._support.arrays import Array
from logitkit._support.jit import callback, helper, kernel
from logitkit._support.jit.native import LOSS_SIGNATURE, add_loosely, call_loss, is_given, power_of_two

# ln 2 in two parts, so that a whole multiple of the first is exact (Cody and Waite).
_LN2_HIGH = 6.93147180369123816490e-01
_LN2_LOW = 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52 + 1023  # Adding it rounds to a whole number and leaves an exponent field.
_LEAST_EXPONENT = -708.0  # Below this, exp is no longer a normal double.

# Chebyshev fits, highest power first: (exp(r) - 1 - r) / r² for |r| <= ln(2) / 2 ...
_EXP = (
    2.5100375832561234e-08, 2.7620075879983367e-07, 2.7557268480310024e-06, 2.4801521322368692e-05,
    0.00019841269863040545, 0.0013888888917196719, 0.008333333333330065, 0.041666666666624164,
    0.16666666666666669, 0.5000000000000001,
)  # fmt: skip
# ... and (2 atanh(s) / s - 2) / s², as a function of s², for 0 <= s <= 1/3.
_ATANH = (
    0.1616404561194353, 0.08800738486144674, 0.12001072809590713, 0.13314144209654935, 0.15385570064958623,
    0.18181789436132859, 0.22222222717427864, 0.2857142856710876, 0.40000000000014585, 0.6666666666666666,
)  # fmt: skip


@helper
def _polynomial(c: tuple[float, ...], x: float) -> float:
    """Ten coefficients, in pairs (Estrin's scheme), so that the multiplications overlap."""
    x2 = x * x
    x4 = x2 * x2
    high = (c[0] * x + c[1]) * x4 + ((c[2] * x + c[3]) * x2 + (c[4] * x + c[5]))
    return high * x4 + ((c[6] * x + c[7]) * x2 + (c[8] * x + c[9]))


@helper
def smaller_odds(z: float) -> float:
    """exp(-|z|), which cannot overflow."""
    x = -abs(z)
    shifted = x * (1 / math.log(2.0)) + _ROUNDER
    k = shifted - _ROUNDER
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    odds = (1.0 + (r + r * r * _polynomial(_EXP, r))) * power_of_two(shifted)
    return 0.0 if x < _LEAST_EXPONENT else odds


def _evaluate(count: int, margin: Any, curvature: Any, y: Any, weight: Any, offset: Any) -> float:
    if is_given(offset):
        for i in range(count):
            margin[i] += offset[i]
    loss = 0.0
    for i in range(count):
        z = margin[i]
        w = weight[i] if is_given(weight) else 1.0
        e = smaller_odds(z)
        shared = 1.0 / ((1.0 + e) * (2.0 + e))  # One division serves the sigmoid and the logarithm.
        larger = shared * (2.0 + e)
        smaller = e * larger
        s = e * shared * (1.0 + e)  # log1p(e) = 2 atanh(s)
        log1p = s * (2.0 + s * s * _polynomial(_ATANH, s * s))
        # Measured from the outcome that the margin favours, nothing cancels on well-fitted rows.
        miss = (1.0 if z > 0.0 else 0.0) - y[i]
        loss = add_loosely(loss, w * (miss * z + log1p))
        margin[i] = w * (miss - smaller if z > 0.0 else miss + smaller)
        curvature[i] = w * smaller * larger
    return loss


@cache
def compiled_loss() -> Any:
    """The loss in the form that storage kernels call: see `jit.native.LOSS_SIGNATURE`."""
    return callback(LOSS_SIGNATURE, _evaluate)


@kernel
def apply_to_columns(loss: int, z: Array, y: Array, weight: Array, offset: Array, room: Array, values: Array) -> None:
    """Turn each column of margins into residuals, and add its loss to `values`."""
    for k in range(z.shape[1]):
        for i in range(len(z)):
            room[0, i] = z[i, k]
        values[k] += call_loss(loss, 0, len(z), room[0], room[1], y, weight, offset)
        for i in range(len(z)):
            z[i, k] = room[0, i]


@kernel
def fill_probabilities(margin: Array, out: Array) -> bool:
    """Write each row's two probabilities, side by side, to the flat `out`. False for a bad margin."""
    poison = 0.0
    for i in range(len(margin)):
        z = margin[i]
        e = smaller_odds(z)
        larger = 1.0 / (1.0 + e)
        out[2 * i] = e * larger if z > 0.0 else larger
        out[2 * i + 1] = larger if z > 0.0 else e * larger
        poison = add_loosely(poison, z * 0.0)
    return poison == 0.0
