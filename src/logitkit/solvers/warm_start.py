"""A start for Newton's method, and often its first Hessian, from a fraction of the rows."""

from typing import NamedTuple

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.families import Sketch
from logitkit.solvers.base import Control
from logitkit.solvers.cholesky import Cholesky, factorise
from logitkit.solvers.descent import descend
from logitkit.solvers.factored import FactoredDirection
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.sampling import on_each_block, thinned, with_weak_prior
from logitkit.solvers.sketching import AMPLE_ROWS_PER_COLUMN, DOUBLE_PIVOT, SINGLE_PIVOT, factored_sketch

_MOST_ITERATIONS = 12  # A sample that needs more is probably separated, and not worth finishing.
_SAMPLING_ERRORS = 4  # A sample is solved to this multiple of its own error, since its optimum is no nearer. Tuned.
_NEEDS_PRIOR = 50  # Rows behind the rarest column of the next smaller sample, below which it may run away. Tuned.

# For averaging the blocks' own solutions. All tuned.
_MOST_AVERAGED = 300  # Coefficients, since each block sends back a Hessian.
_AVERAGED_ROWS_PER_COEFFICIENT = 2000  # Averaging cancels the blocks' noise but not their bias, so they must be tall.
_BLOCK_DECREMENT = 1e-3  # As a share of the value.


class WarmStart(NamedTuple):
    x: Array
    factor: Cholesky | None = None  # Of the sample's Hessian.
    support: float = 0.0  # The fewest rows that any column rests on in the sample.

    def direction(self, objective: Objective, *, check_rank: bool = False) -> FactoredDirection:
        """Newton's steps from here, beginning with the sample's Hessian if that has enough rows behind it."""
        reuse_guide = self.factor is not None and self.support >= AMPLE_ROWS_PER_COLUMN
        return FactoredDirection(objective, guide=self.factor, reuse_guide=reuse_guide, check_rank=check_rank)


def warm_start(objective: Objective) -> WarmStart:
    """A loose solution from a fraction of the rows, itself started in the same way."""
    if objective.source.latency:
        return _averaged_start(objective)
    sample = thinned(objective) if objective.gram_cost > costs.WORTH_SAMPLING else None
    if sample is None:
        return WarmStart(objective.start())
    rows = sample.source.n_rows
    start = warm_start(sample)
    if start.support < _NEEDS_PRIOR:
        sample, support = with_weak_prior(sample)
    else:
        support = start.support * objective.source.n_rows / rows

    # The sample's own error is a decrement of about one mean weight for each coefficient.
    error = sample.size * sample.totals.weight / sample.totals.rows
    x, factor = _solve_loosely(sample, start, good_enough=_SAMPLING_ERRORS * error / sample.totals.entropy())
    if factor is None or support < AMPLE_ROWS_PER_COLUMN or rows < AMPLE_ROWS_PER_COLUMN * sample.size:
        return WarmStart(x, factor, min(support, AMPLE_ROWS_PER_COLUMN - 1))

    # The Hessian will be reused, so it is worth building from the whole sample, at the solution.
    sketch = Sketch(share=1.0, diagonal=factor.diagonal, single=factor.pivot > SINGLE_PIVOT, total_rows=rows)
    fresh = factored_sketch(sample, x, sketch)
    return WarmStart(x, fresh, support) if fresh else WarmStart(x, factor)


def _solve_loosely(sample: Objective, start: WarmStart, good_enough: float) -> tuple[Array, Cholesky | None]:
    """The solution, and the last Hessian that was used."""
    direction = start.direction(sample)
    control = Control(max_iter=_MOST_ITERATIONS, rough=True, good_enough=good_enough)
    solution = descend(sample, direction, start.x, control, History(sample))
    return solution.x, direction.factor


def _averaged_start(objective: Objective) -> WarmStart:
    """Where passes are dear: each block's own loose solution, averaged by its Hessian, in one pass."""
    if objective.size > _MOST_AVERAGED or objective.source.n_rows < _AVERAGED_ROWS_PER_COEFFICIENT * objective.size:
        return WarmStart(objective.start())
    hessian, weighted_solutions, support, failures = on_each_block(objective, _own_solution)
    if failures:
        return WarmStart(objective.start())
    factor = factorise(objective.completed(hessian))
    x = factor.solve(weighted_solutions * objective.free())
    return WarmStart(x, factor if factor.pivot > DOUBLE_PIVOT else None, support)


def _own_solution(part: Objective) -> tuple[Array, Array, float, int]:
    """What `_averaged_start` sums: the Hessian, that times the solution, the support, and 1 for a failure."""
    sample = thinned(part)
    if sample is None:  # Too few rows, or none of some class, as when they are sorted.
        return np.zeros((part.size, part.size)), np.zeros(part.size), 0.0, 1
    sample, support = with_weak_prior(sample)
    x, _ = _solve_loosely(sample, warm_start(sample), good_enough=_BLOCK_DECREMENT)
    hessian = sample.hessian(x)
    return hessian, hessian @ x, support, 0
