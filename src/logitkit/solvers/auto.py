"""The default: whichever Newton method suits the shape of the problem."""

from dataclasses import dataclass

from logitkit.arrays import Array
from logitkit.objective import Objective, Point
from logitkit.solvers.base import Control, Solution, Solver
from logitkit.solvers.descent import descend
from logitkit.solvers.history import History
from logitkit.solvers.newton import FactoredDirection, Newton, hessian_cost
from logitkit.solvers.newton_cg import NewtonCG, TruncatedDirection

MOST_FACTORED = 6000  # Coefficients. The Hessian then takes 288 MB.
_TYPICAL_PRODUCTS = 20  # For one Newton-CG step.
_PRODUCT_OVERHEAD = 2e4  # Nanoseconds.


@dataclass(frozen=True)
class Auto(Solver):
    """Factors the Hessian where that is cheap. Elsewhere it starts with Newton-CG, and changes over if a
    step takes more products than a Hessian is worth, as happens when columns are strongly correlated."""

    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if objective.size > MOST_FACTORED:
            return NewtonCG().minimise(objective, control, start)
        products = 0.0
        if objective.size > 64:
            products = hessian_cost(objective) / (objective.source.pass_cost + _PRODUCT_OVERHEAD)
        if products <= _TYPICAL_PRODUCTS:
            return Newton().minimise(objective, control, start)
        history = History(objective.coordinates)
        truncated = TruncatedDirection(objective, limit=min(int(2 * products), 2000))
        factored = FactoredDirection(objective)

        def direction(point: Point, length: float, goal: float) -> Array:
            if truncated.finished:
                step = truncated(point, length, goal)
                if truncated.finished:
                    return step
            return factored(point, length, goal)

        return descend(objective, direction, objective.start() if start is None else start, control, history)
