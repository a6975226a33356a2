"""Newton's step from a factored Hessian, with exact gradients and no more Hessian than it needs.

On large data the Hessian is a sketch, kept while it still gives fast progress and corrected by
L-BFGS pairs. Whenever it disappoints, a better one is built, up to the exact one.
"""

import math
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import Sketch
from logitkit.solvers.base import STALE, Control, IllConditionedError
from logitkit.solvers.cholesky import Cholesky, factorise
from logitkit.solvers.descent import descend
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.curvature import hessian_diagonal
from logitkit.solvers.objective.sampling import on_each_block, thinned, with_weak_prior
from logitkit.solvers.secant import Secants

_CHEAP = 2.5e4  # Nanoseconds. A Hessian this cheap is built exactly at every step.
_ROWS_PER_COLUMN = 12  # The least that a sketch takes.
_SUPPORTED = 200  # With this many rows behind each column, a sample's Hessian serves for all the rows.
# A decrement that shrinks by less than this factor in a step is poor progress; twice it if Hessians are dear.
_SLOW = 0.3
# The least pivots for which a single-precision sketch, any sketch, and the exact Hessian are trusted.
_SINGLE_PIVOT = 1e-4
_SKETCH_PIVOT = 1e-9
_EXACT_PIVOT = 1e-11


def sketch_share(objective: Objective) -> float:
    """The share of the rows whose Hessian costs about one pass, or the least that is of use."""
    source = objective.source
    per_row = objective.width / source.n_rows
    share = max(min(max(0.15, 200 * per_row), objective.pass_cost / objective.gram_cost), _ROWS_PER_COLUMN * per_row)
    return share if share < 0.5 else 1.0


def hessian_cost(objective: Objective) -> float:
    """Rough nanoseconds of waiting, times the threads that wait, to build and factor one sketch."""
    source = objective.source
    size = objective.size
    return sketch_share(objective) * objective.gram_cost + source.threads * size * size * (4 + size / 150)


class WarmStart(NamedTuple):
    x: Array
    factor: Cholesky | None = None  # Of the sample's Hessian.
    support: float = 0.0  # The fewest rows that any column rests on in the sample.


def warm_start(objective: Objective) -> WarmStart:
    """A loose solution from a fraction of the rows, itself started in the same way."""
    if objective.source.latency:
        return _averaged_start(objective)
    sample = thinned(objective) if objective.gram_cost > 4 * _CHEAP else None
    if sample is None:
        return WarmStart(objective.start())
    start = warm_start(sample)
    support = start.support * objective.source.n_rows / sample.source.n_rows
    if start.support < _SUPPORTED / 4:
        sample, support = with_weak_prior(sample)
    direction = FactoredDirection(sample, start)
    # The sample's own error is a decrement of about one mean weight for each coefficient.
    error = sample.size * sample.totals.weight / sample.totals.rows
    control = Control(max_iter=12, rough=True, good_enough=4 * error / sample.totals.entropy())
    x = descend(sample, direction, start.x, control, History(sample)).x
    if direction.factor is None or support < _SUPPORTED or sample.source.n_rows < _SUPPORTED * sample.size:
        return WarmStart(x, direction.factor, min(support, _SUPPORTED - 1))
    sketch = Sketch(1.0, direction.factor.diagonal, direction.factor.pivot > _SINGLE_PIVOT, sample.source.n_rows)
    factor = _factored(sample, x, sketch)
    return WarmStart(x, factor, support) if factor else WarmStart(x, direction.factor)


def _averaged_start(objective: Objective) -> WarmStart:
    """Where passes are dear: each block's own loose solution, averaged by its Hessian, in one pass."""
    if objective.size > 300 or objective.source.n_rows < 2000 * objective.size:
        return WarmStart(objective.start())
    hessian, pull, support, unfit = on_each_block(objective, _own_solution)
    if unfit:
        return WarmStart(objective.start())
    factor = factorise(objective.completed(hessian))
    return WarmStart(factor.solve(pull * objective.free()), factor if factor.pivot > _SKETCH_PIVOT else None, support)


def _own_solution(block: Objective) -> tuple[Array, Array, float, int]:
    if (sample := thinned(block)) is None:  # Too few rows, or none of some class, as when they are sorted.
        return np.zeros((block.size, block.size)), np.zeros(block.size), 0.0, 1
    sample, support = with_weak_prior(sample)
    start = warm_start(sample)
    control = Control(max_iter=12, rough=True, good_enough=1e-3)
    x = descend(sample, FactoredDirection(sample, start), start.x, control, History(sample)).x
    hessian = sample.hessian(x)
    return hessian, hessian @ x, support, 0


def _factored(objective: Objective, x: Array, sketch: Sketch) -> Cholesky | None:
    """The sketched Hessian, if it is sound."""
    matrix = objective.hessian(x, sketch)
    factor = factorise(matrix, damp=False)
    sound = np.isfinite(factor.diagonal).all() and factor.pivot > (_SINGLE_PIVOT if sketch.single else _SKETCH_PIVOT)
    return factor if sound else None


class FactoredDirection:
    def __init__(self, objective: Objective, start: WarmStart | None = None, *, check_rank: bool = False) -> None:
        guide = None if start is None else start.factor
        self._objective = objective
        self._check_rank = check_rank
        wait = objective.source.latency * objective.source.threads
        self._cheap = objective.gram_cost < _CHEAP + wait / 10 and objective.size < 64
        exact = self._cheap or not objective.family.has_products  # Such families have no sketch either.
        self._share = 1.0 if exact else sketch_share(objective)
        self._single = not exact and (guide is None or guide.pivot > _SINGLE_PIVOT)
        self._secants = Secants(20)
        self._slow = _SLOW if self._cheap or hessian_cost(objective) < 2 * objective.pass_cost else 2 * _SLOW
        self._last: tuple[Point, float] | None = None
        self._drift = 0.0
        self.factor = guide
        self._inherited = guide is not None and start is not None and start.support >= _SUPPORTED
        self._rough = self._inherited  # Whether the factor is from fewer rows than the share.

    def __call__(self, point: Point, length: float, goal: float) -> Array:
        if self._cheap:
            return self._exact(point).solve(-point.gradient)
        step = self._reuse(point, length)
        if step is None:
            self.factor = self.build(point)
            self._drift = 0.0
            self._secants.clear()
            step = self.factor.solve(-point.gradient)
        self._last = (point, -float(step.dot(point.gradient)))
        return step

    def _reuse(self, point: Point, length: float) -> Array | None:
        """The step that the present Hessian gives, unless it is time for a new one."""
        if self.factor is None:
            return None
        if self._last is None:
            return self.factor.solve(-point.gradient) if self._inherited else None
        before, decrement = self._last
        self._drift += length * math.sqrt(max(decrement, 0.0) / (point.value + 1e-300))
        if self._drift > STALE:
            return None
        self._secants.learn(before, point)
        step = self._secants.step(point.gradient, self.factor.solve)
        if length == 1 and 0 <= -step.dot(point.gradient) <= self._slow * decrement:
            return step
        if not self._rough:
            self._single &= self._share < 1
            self._share = min(1.0, 3 * self._share)
        return None

    def build(self, point: Point) -> Cholesky:
        diagonal = None if self.factor is None else self.factor.diagonal
        # Far from the optimum a Hessian is soon replaced, so a rougher one will do.
        far = self.factor is None if self._last is None else self._last[1] > 0.3 * point.value
        while self._single or self._share < 1:
            diagonal = hessian_diagonal(self._objective, point.x) if diagonal is None else diagonal
            self._rough = far and self._share < 1
            share = 0.4 * self._share if self._rough else self._share
            if factor := _factored(
                self._objective, point.x, Sketch(share, diagonal, self._single, self._objective.source.n_rows)
            ):
                return factor
            self._share = self._share if self._single else 1.0
            self._single = False
        return self._exact(point)

    def _exact(self, point: Point) -> Cholesky:
        self.factor = factorise(self._objective.hessian(point.x))
        if self.factor.pivot < _EXACT_PIVOT and self._check_rank:
            raise IllConditionedError
        return self.factor
