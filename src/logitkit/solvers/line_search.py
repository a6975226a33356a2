"""How far to go along a direction. The objective is convex, so slopes say as much as values."""

import math

from logitkit._support.arrays import Array
from logitkit.solvers.objective import Objective, Point

_SUFFICIENT = 1e-4
_STILL_STEEP = 0.33  # Where the loss decays exponentially, a Newton step leaves 1/e of the slope.
_NOISE = 1e-10
_TRIALS = 60


def line_search(objective: Objective, start: Point, step: Array, decrement: float) -> tuple[Point, float] | None:
    """A lower point and the multiple of `step` that reaches it. `decrement` is the initial rate of descent."""
    # Where every row is far out on its tail the curvature vanishes, and a step promises far more than there is to gain.
    length = min(1.0, 100 * (abs(start.value) + 1e-300) / decrement)
    for _ in range(_TRIALS):
        trial = objective.evaluate(start.x + step if length == 1 else start.x + length * step)
        slope = float(trial.gradient.dot(step))
        rise = trial.value - start.value
        if length == 1 and slope < -_STILL_STEEP * decrement:
            return _stretch(objective, start, step, decrement, trial)
        # Near the optimum the values differ by rounding alone, while the slope can still be trusted.
        if rise <= -_SUFFICIENT * length * decrement or (rise <= _NOISE * start.value and abs(slope) < 0.9 * decrement):
            return trial, length
        if slope <= 0 and rise <= _NOISE * start.value:
            return None
        # The minimum of the parabola through both values; an overflow says only that the step was far too long.
        shrink = length * decrement / (2 * (rise + length * decrement)) if math.isfinite(rise) else 0.0
        length *= min(0.5, max(shrink, 0.01))
    return None


def _stretch(objective: Objective, start: Point, step: Array, decrement: float, best: Point) -> tuple[Point, float]:
    """Double a step that stopped short, for as long as it stays steep."""
    length = 1.0
    for _ in range(_TRIALS):
        trial = objective.evaluate(start.x + 2 * length * step)
        slope = float(trial.gradient.dot(step))
        if not (slope <= 0 or trial.value < best.value):
            break
        best = trial
        length = 2 * length
        if slope >= -_STILL_STEEP * decrement:
            break
    return best, length
