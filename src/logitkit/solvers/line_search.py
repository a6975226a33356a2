"""How far to go along a direction. The objective is convex, so slopes say as much as values."""

import math
from collections.abc import Callable
from typing import NamedTuple

from logitkit._support.arrays import Array
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.guards import TINY

# The usual constants of Wolfe's conditions: the share of the promised decrease that a step must give (Armijo's
# rule), and the share of the slope that may be left.
SUFFICIENT_DECREASE = 1e-4
_FLATTENED = 0.9
_STILL_STEEP = 0.33  # Where the loss decays exponentially, a Newton step leaves 1/e of the slope.
_NOISE = 1e-10  # A rise of this share of the value may be rounding in a long sum.
# Where every row is far out on its tail the curvature vanishes, and a step promises far more than there is to gain.
# The first trial may promise this multiple of the value.
_MOST_PROMISED = 100
# Interpolation is kept between these shares of the last length, so that it neither stalls nor collapses.
_SHORTEST = 0.01
_LONGEST = 0.5
_LAZY_SHORTEST = 0.3  # The loss is often flat up to a wall, where a parabola would stop far short. Tuned.
_LAZY_TRIALS = 8
_TRIALS = 60  # So many halvings or doublings span more than a double's 53 bits.

# (objective, start, step, decrement) -> a lower point, and the multiple of the step that reaches it
Search = Callable[[Objective, Point, Array, float], tuple[Point, float] | None]


class _Trial(NamedTuple):
    point: Point
    length: float
    slope: float


def line_search(objective: Objective, start: Point, step: Array, decrement: float) -> tuple[Point, float] | None:
    """A lower point and the multiple of `step` that reaches it. `decrement` is the initial rate of descent."""
    beyond = None  # The nearest trial that went too far.
    length = min(1.0, _MOST_PROMISED * (abs(start.value) + TINY) / decrement)
    for _ in range(_TRIALS):
        trial = objective.evaluate(start.x + step if length == 1 else start.x + length * step)
        slope = float(trial.gradient.dot(step))
        rise = trial.value - start.value
        if length == 1 and slope < -_STILL_STEEP * decrement:
            return _stretch(objective, start, step, decrement, trial)
        if rise <= -SUFFICIENT_DECREASE * length * decrement:
            if length < 1 and slope > _STILL_STEEP * decrement:
                beyond = _Trial(trial, length, slope)
                return _close_in(objective, start, step, decrement, _Trial(start, 0.0, -decrement), beyond)
            if beyond is not None and slope < -_STILL_STEEP * decrement:
                return _close_in(objective, start, step, decrement, _Trial(trial, length, slope), beyond)
            return trial, length
        # Near the optimum the values differ by rounding alone, while the slope can still be trusted.
        if rise <= max(_NOISE, objective.rounding) * start.value:
            if abs(slope) < _FLATTENED * decrement:
                return trial, length
            if slope <= 0:
                return None
        beyond = _Trial(trial, length, slope) if trial.finite else None
        # The minimum of the parabola through both values; an overflow says only that the step was far too long.
        promised = length * decrement
        shrink = promised / (2 * (rise + promised)) if math.isfinite(rise) else 0.0
        length *= min(_LONGEST, max(shrink, _SHORTEST))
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
        length *= 2
        if slope >= -_STILL_STEEP * decrement:
            break
    return best, length


def _close_in(
    objective: Objective, start: Point, step: Array, decrement: float, short: _Trial, beyond: _Trial
) -> tuple[Point, float]:
    """Between a trial that is still steep and one that went too far, try where their tangents meet.

    A far outlier puts a corner in the loss. Its curvature shows only there, so Newton's steps miss it until one lands.
    """
    for _ in range(_TRIALS):
        width = beyond.length - short.length
        if not beyond.slope > short.slope:
            break
        meeting = (short.point.value - beyond.point.value + beyond.slope * width) / (beyond.slope - short.slope)
        if not 0 < meeting < width:  # Rounding has the last word.
            break
        point = objective.evaluate(start.x + (short.length + meeting) * step)
        trial = _Trial(point, short.length + meeting, float(point.gradient.dot(step)))
        if point.value < short.point.value and abs(trial.slope) <= _STILL_STEEP * decrement:
            return point, trial.length
        short, beyond = (trial, beyond) if trial.slope < 0 else (short, trial)
    best = min(short, beyond, key=lambda trial: trial.point.value)
    return best.point, best.length


def lazy_search(objective: Objective, start: Point, step: Array, decrement: float) -> tuple[Point, float] | None:
    """The first point that is lower, for a direction that learns as much from a short step as from the best."""
    length = 1.0
    for _ in range(_LAZY_TRIALS):
        trial = objective.evaluate(start.x + length * step)
        rise = trial.value - start.value
        is_flatter = abs(trial.gradient.dot(step)) < decrement
        if rise < 0 or (is_flatter and rise <= objective.rounding * start.value):
            return trial, length
        promised = length * decrement
        length *= max(promised / (2 * (rise + promised)), _LAZY_SHORTEST) if math.isfinite(rise) else _SHORTEST
    return None
