"""The exact conditional likelihood of matched sets: the chance of these cases, given their number.

Any shift of a set's margins cancels. So they are shifted until independent draws with `p = sigmoid(margin)` would
give that number of cases on average; the recursion is then on probabilities, and can neither overflow nor vanish.
"""

import math

from logitkit._support.arrays import Array
from logitkit._support.jit import helper, kernel

_BRACKET = 20.0  # A shift this far beyond a set's margins makes every probability nearly 0, or nearly 1.
_MOST_BISECTIONS = 200  # Only against margins that are not finite.
_NEAR_ENOUGH = 0.25  # Cases. Any shift gives the same answer, so a rough one will do.
_NEGLIGIBLE = 1e-100  # Smaller chances count for nothing here, and would become subnormal doubles, which are slow.


@helper
def _one_case(z: Array, y: Array, chance: Array) -> float:
    top = z[0]
    own = 0
    others = 0.0
    for i in range(len(z)):
        top = max(top, z[i])
    for i in range(len(z)):
        chance[i] = math.exp(z[i] - top)
        own, others = (i, others) if y[i] else (own, others + chance[i])
    loss = top - z[own] + math.log1p(others + (chance[own] - 1.0))
    share = 1.0 / (others + chance[own])
    for i in range(len(z)):
        chance[i] *= share
    return loss


@helper
def _shift(z: Array, cases: int) -> float:
    low = high = z[0]
    for i in range(len(z)):
        low = min(low, z[i])
        high = max(high, z[i])
    low = low - _BRACKET
    high = high + _BRACKET
    middle = 0.0
    for _ in range(_MOST_BISECTIONS):
        middle = 0.5 * (low + high)
        expected = 0.0
        for i in range(len(z)):
            expected += 1.0 / (1.0 + math.exp(middle - z[i]))
        if not abs(expected - cases) > _NEAR_ENOUGH:
            break
        low, high = (middle, high) if expected > cases else (low, middle)
    return middle


@helper
def _many_cases(
    z: Array, y: Array, cases: int, chance: Array, X: Array, D: Array, after: Array, before: Array, sums: Array
) -> float:
    """`after[i, k]` is the chance of k cases from row i on. `before[k]` is that before the row in hand, and `sums[k]`
    their expected sum of X times that chance. Row i of `D` gets the sum over earlier rows j of P(i and j) X[j]."""
    n = len(z)
    shift = _shift(z, cases)
    loss = 0.0
    width = D.shape[1]
    for k in range(cases + 1):
        after[n, k] = before[k] = 1.0 if k == 0 else 0.0
        for j in range(width):
            sums[k, j] = 0.0
    for i in range(n - 1, -1, -1):
        p = 1.0 / (1.0 + math.exp(shift - z[i]))
        q = 1.0 / (1.0 + math.exp(z[i] - shift))
        own = (z[i] - shift) * (1 - 2 * y[i])
        loss += max(own, 0.0) + math.log1p(math.exp(-abs(own)))
        after[i, 0] = q * after[i + 1, 0]
        for k in range(1, cases + 1):
            value = q * after[i + 1, k] + p * after[i + 1, k - 1]
            after[i, k] = value if value > _NEGLIGIBLE else 0.0
    for i in range(n):
        p = 1.0 / (1.0 + math.exp(shift - z[i]))
        q = 1.0 / (1.0 + math.exp(z[i] - shift))
        chance[i] = 0.0
        for k in range(min(i + 1, cases), -1, -1):
            if k < cases and before[k] > 0.0:
                share = p * after[i + 1, cases - 1 - k] / after[0, cases]
                chance[i] += before[k] * share
                for j in range(width):
                    D[i, j] += share * sums[k, j]
            lower = before[k - 1] if k else 0.0
            if before[k] > 0.0 or lower > 0.0:
                value = q * before[k] + p * lower
                before[k] = value if value > _NEGLIGIBLE else 0.0
                for j in range(width):
                    sums[k, j] = q * sums[k, j] + p * (sums[k - 1, j] + lower * X[i, j]) if k else 0.0
    return loss + math.log(after[0, cases])


@kernel
def matched_sets(
    starts: Array, z: Array, y: Array, chance: Array, X: Array, D: Array, after: Array, before: Array, sums: Array
) -> float:
    """The loss, and each row's `chance` of being a case. If the zeroed `D` has columns, the Hessian is `X'D + D'X`."""
    loss = 0.0
    for s in range(len(starts) - 1):
        a = starts[s]
        b = starts[s + 1]
        cases = 0
        for i in range(a, b):
            cases += int(y[i])
        if cases == 1:
            loss += _one_case(z[a:b], y[a:b], chance[a:b])
        else:
            loss += _many_cases(z[a:b], y[a:b], cases, chance[a:b], X[a:b], D[a:b], after, before, sums)
        for j in range(D.shape[1]):
            sums[0, j] = 0.0
        for i in range(a, b):
            for j in range(D.shape[1]):
                sums[0, j] += chance[i] * X[i, j]
        for i in range(a, b):
            for j in range(D.shape[1]):
                D[i, j] += 0.5 * chance[i] * (X[i, j] - sums[0, j])
    return loss
