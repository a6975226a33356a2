"""Newton's method: with a step size of the user's, with a line search, and the default that picks by shape."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice, pairwise

from logitkit._support.arrays import Array
from logitkit.errors import SettingError
from logitkit.solvers.approach import approach
from logitkit.solvers.base import Control, Solution, Solver
from logitkit.solvers.cholesky import MOST_FACTORED, factorise
from logitkit.solvers.descent import descend
from logitkit.solvers.directions import affordable_products, newton_direction
from logitkit.solvers.dual_ascent import dual_start
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.row_space import row_space_start
from logitkit.solvers.rules import Rule
from logitkit.solvers.small import solve_small
from logitkit.solvers.truncated import TruncatedDirection
from logitkit.solvers.warm_start import WarmStart, warm_start

_ROW_SPACE_PRECISION = 10  # That fit is this much tighter, so that its solution usually passes the test at once.
# In search of a stable rate, each of these is followed for so many points.
_TRIAL_RATES = (1.0, 0.5, 0.2, *(10.0**-k for k in range(1, 12)))
_TRIAL_POINTS = 30


@dataclass(frozen=True)
class Auto(Solver):
    """The default solver: Newton's method, in the form that suits the shape of the data.

    It factors the Hessian where that is cheap, and otherwise begins with Newton-CG. It has no parameters.
    """

    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if solved := solve_small(objective, control, start):
            return solved.solution
        if affordable_products(objective) == 0:
            return _factored(objective, control, start)
        history = History(objective, control.watch)
        tighter = Control(tol=control.tol / _ROW_SPACE_PRECISION)
        near = row_space_start(objective, lambda small: self.minimise(small, tighter)) if start is None else None
        guide = None
        if near is not None:
            start = near
        elif objective.source.is_dense:
            start, guide = approach(objective, objective.start() if start is None else start, control)
        elif start is None:
            start = dual_start(objective, control)
        start = objective.start() if start is None else start
        return descend(objective, newton_direction(objective, control, guide), start, control, history)


@dataclass(frozen=True)
class NewtonCG(Solver):
    """Newton's method, with each step solved by conjugate gradients.

    No Hessian is stored, so it suits wide and sparse data. It has no parameters.
    """

    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        start = objective.start() if start is None else start
        return descend(objective, TruncatedDirection(objective), start, control, History(objective, control.watch))


@dataclass(frozen=True)
class Newton(Rule):
    """Newton's method with a stored Hessian, for up to 6,000 coefficients: `w -= learning_rate * H⁻¹ g`.

    Parameters
    ----------
    learning_rate : float, Decay or None, default None
        With a rate the rule is followed to the letter, on the columns as given. With None
        a line search picks each step's length, and large data gets a sketched Hessian.
    epochs : int or None, default None
        Passes over the rows. With a learning rate the default is 100, or up to 10,000 with `tol`. Without one this
        limits the iterations.
    init : {"zeros", "ones", "normal"}, sequence of float or None, default None
        The starting coefficients. "ones" includes the intercept, "normal" leaves it at zero, and given values have
        it first. None means zeros with a learning rate, and otherwise the solver's own start. An ordinal model's
        thresholds always start as far apart as in the model with no predictors.
    tol : float or None, default None
        With a learning rate, stop once an epoch changes the loss by less than this share.
        Without one, stop once Newton's decrement is below this share of the loss.
    """

    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if objective.size > MOST_FACTORED:
            raise SettingError(
                f"Newton's method stores the Hessian, for at most {MOST_FACTORED:,} coefficients, "
                f"and this model has {objective.size:,}. Use solver='newton-cg'."
            )
        return super().minimise(objective, control, start)

    def _epochs(self, objective: Objective, point: Point, control: Control, history: History) -> Iterator[Point]:
        for epoch in count(control.epoch):
            step = factorise(objective.hessian(point.x)).solve(point.gradient)
            point = objective.evaluate(point.x - self._rates(epoch, 1)[0] * step)
            yield point

    def _safe_rate(self, objective: Objective, start: Point) -> float:
        """No bound holds for Newton's method, so smaller rates are tried."""
        for rate in _TRIAL_RATES:
            points = replace(self, learning_rate=rate)._epochs(objective, start, Control(), History(objective))
            values = (point.value for point in islice(chain([start], points), _TRIAL_POINTS))
            if all(after <= before * (1 + self.noise) for before, after in pairwise(values)):
                break
        return rate

    def _tuned(self, objective: Objective, control: Control, start: Array | None) -> Solution:
        return _factored(objective, control, start)


def _factored(objective: Objective, control: Control, start: Array | None) -> Solution:
    history = History(objective, control.watch)
    warm = warm_start(objective) if start is None else WarmStart(start)
    direction = warm.direction(objective, check_rank=control.check_rank)
    return descend(objective, direction, warm.x, control, history)
