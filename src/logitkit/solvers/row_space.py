"""A start for a ridge fit with more columns than rows, from the same fit in the rows' own space."""

from collections.abc import Callable

from logitkit._support.arrays import Array
from logitkit.solvers.base import Solution
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.row_space import RowSpace

_TYPICAL_PASSES = 80  # That Newton-CG would take.


def _pays(objective: Objective) -> bool:
    source = objective.source
    cost = source.n_rows**2 * (objective.width / 100 + source.n_rows / 10) * source.threads
    return objective.width >= 2 * source.n_rows and cost <= _TYPICAL_PASSES * objective.pass_cost


def row_space_start(objective: Objective, solve: Callable[[Objective], Solution]) -> Array | None:
    """None where it would not pay, or fails. `solve` minimises the smaller objective."""
    space = RowSpace.of(objective) if _pays(objective) else None
    if space is None:
        return None
    solution = solve(space.small)
    x = space.lifted(solution.x)
    # One huge column drowns the others in the products. The two fits then disagree, and this one would mislead.
    return x if solution.converged and abs(objective.evaluate(x).value / solution.value - 1) < 1e-4 else None
