"""When a Hessian, or a preconditioner, no longer describes the point that a solver has reached."""

import math

from logitkit.solvers.objective.guards import TINY

# A row's curvature changes by a factor of at most `exp(change in its log-odds)`, so by about a half at this drift.
_STALE = 0.4


class Drift:
    """How far the log-odds have moved since a Hessian was built, roughly, as a root mean square."""

    def __init__(self, limit: float = _STALE) -> None:
        self._limit = limit
        self._distance = math.inf  # None has been built yet.

    @property
    def is_stale(self) -> bool:
        return self._distance > self._limit

    def add(self, curvature: float, value: float, length: float = 1.0) -> None:
        """Count `length` times a step `d` whose `d' H d` is `curvature`.

        That is a sum of squared changes in the log-odds, weighted by the rows' curvatures. The objective's `value`
        stands in for the sum of those weights.
        """
        self._distance += length * math.sqrt(curvature / (value + TINY))

    def reset(self) -> None:
        self._distance = 0.0

    def expire(self) -> None:
        self._distance = math.inf
