"""A start for a ridge fit with more columns than rows, from the same fit in the rows' own space."""

from collections.abc import Callable

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.solvers.base import Solution
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.row_space import RowSpace

_TYPICAL_PASSES = 80  # That Newton-CG would take.
_COLUMNS_PER_ROW = 2  # With fewer, the square problem is hardly the smaller.
_AGREEMENT = 1e-4  # Between the two fits' values, which but for rounding are equal.


def _pays(objective: Objective) -> bool:
    source = objective.source
    if objective.width < _COLUMNS_PER_ROW * source.n_rows:
        return False
    cost = costs.row_space(source.n_rows, objective.width) * source.threads  # It is serial, so they all wait.
    return cost <= _TYPICAL_PASSES * objective.pass_cost


def row_space_start(objective: Objective, solve: Callable[[Objective], Solution]) -> Array | None:
    """None where it would not pay, or fails. `solve` minimises the smaller objective."""
    space = RowSpace.of(objective) if _pays(objective) else None
    if space is None:
        return None
    solution = solve(space.small)
    if not solution.converged:
        return None
    x = space.lifted(solution.x)
    # One huge column drowns the others in the products. The two fits then disagree, and this one would mislead.
    disagreement = abs(objective.evaluate(x).value / solution.value - 1)
    return x if disagreement < _AGREEMENT else None
