"""Which way of solving with the Hessian suits the shape of a problem."""

from collections.abc import Callable

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.solvers.base import Control
from logitkit.solvers.cholesky import MOST_FACTORED
from logitkit.solvers.descent import Direction
from logitkit.solvers.factored import QUICKLY_FACTORED, FactoredDirection
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.preconditioning import Preconditioner
from logitkit.solvers.sketching import hessian_cost
from logitkit.solvers.truncated import MOST_PRODUCTS, TruncatedDirection

_TYPICAL_PRODUCTS = 30  # A Hessian that costs more than so many is dearer than doing without. Tuned.
_HESSIANS_PER_STEP = 2  # Newton-CG is given up once a step has cost as much as this. Tuned.
_ALWAYS_WHITENED = 1000  # Coefficients. Gradient methods gain so much from a factor that they pay more for one. Tuned.


def affordable_products(objective: Objective) -> int:
    """The Hessian-vector products that one step may take before a factored Hessian is the better buy."""
    if objective.size <= QUICKLY_FACTORED or not objective.family.has_products:
        return 0
    if objective.size > MOST_FACTORED:
        return MOST_PRODUCTS
    products_per_hessian = hessian_cost(objective) / (objective.pass_cost + costs.PRODUCT_OVERHEAD)
    if products_per_hessian <= _TYPICAL_PRODUCTS:
        return 0
    return min(int(_HESSIANS_PER_STEP * products_per_hessian), MOST_PRODUCTS)


def newton_direction(objective: Objective, control: Control, guide: Preconditioner | None = None) -> Direction:
    """Newton-CG changes over to a factored Hessian if a step takes too long, as on strongly correlated columns."""
    limit = affordable_products(objective)
    if not limit:
        return FactoredDirection(objective, check_rank=control.check_rank)
    truncated = TruncatedDirection(objective, limit, guide)
    if objective.size > MOST_FACTORED:
        return truncated
    factored = FactoredDirection(objective, check_rank=control.check_rank)

    def direction(point: Point, length: float, goal: float) -> Array:
        if truncated.finished:
            step = truncated(point, length, goal)
            if truncated.finished:
                return step
        return factored(point, length, goal)

    return direction


def whitening(objective: Objective, point: Point, control: Control) -> Callable[[Array], Array]:
    """Turns a gradient into the step that it would be on standardised columns, decorrelated if that is cheap."""
    if affordable_products(objective) and objective.size > _ALWAYS_WHITENED:
        return Preconditioner(objective, point.x)
    return FactoredDirection(objective, check_rank=control.check_rank).build(point).solve
