"""The L-BFGS correction: what recent steps have shown of the true curvature."""

from collections import deque
from collections.abc import Callable

from logitkit._support.arrays import Array
from logitkit.solvers.objective import Point


class Secants:
    def __init__(self, memory: int | None) -> None:
        self._pairs: deque[tuple[Array, Array, float]] = deque(maxlen=memory)

    def clear(self) -> None:
        self._pairs.clear()

    def learn(self, before: Point, after: Point) -> None:
        move = after.x - before.x
        change = after.gradient - before.gradient
        curvature = float(move.dot(change))
        if curvature > 0:
            self._pairs.append((move, change, curvature))

    def scale(self, solve: Callable[[Array], Array]) -> float:
        """The multiple of a first guess at the inverse Hessian that best fits the latest pair."""
        if not self._pairs:
            return 1.0
        _, change, curvature = self._pairs[-1]
        return curvature / float(change.dot(solve(change)))

    def step(self, gradient: Array, solve: Callable[[Array], Array]) -> Array:
        """The quasi-Newton step, given a first guess at the inverse Hessian (Nocedal's two loops)."""
        vector = -gradient
        weights = []
        for move, change, curvature in reversed(self._pairs):
            weights.append(move.dot(vector) / curvature)
            vector -= weights[-1] * change
        vector = solve(vector)
        for move, change, curvature in self._pairs:
            vector += (weights.pop() - change.dot(vector) / curvature) * move
        return vector
