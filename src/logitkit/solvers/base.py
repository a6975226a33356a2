"""What goes into a solver and what comes out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

from logitkit._support.arrays import Array
from logitkit.errors import DataError
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective


class Control(NamedTuple):
    """Settings that every solver shares.

    A fit has converged when the Newton decrement `g' H⁻¹ g` is below `tol² * objective.magnitude(value)`.
    That is twice the gap to the optimum, and no change of units alters it.

    Parameters
    ----------
    tol : float, default 1e-5
        As above.
    max_iter : int or None, default None
        The most iterations. None leaves that to the solver.
    optimum_exists : bool, default False
        Whether a slow, steady descent must be followed to its end, as it always is with a ridge. Otherwise it may go
        on for ever, and the check for separation takes over.
    good_enough : float, default 0.0
        A decrement, as a share of the value, that is close enough whatever the magnitude.
    rough : bool, default False
        Whether the solution only serves as a start, so that a small decrement is taken at its word.
    check_rank : bool, default False
        Whether a singular Hessian raises `IllConditionedError`, and is not just damped.
    seed : int, default 0
        For random starts and orders of rows.
    epoch : int, default 0
        How far a `Decay` has gone, when a fit is continued.
    watch : callable or None, default None
        Given the intercepts and coefficients, a row for each output, after each iteration but perhaps the last.
    """

    tol: float = 1e-5
    max_iter: int | None = None
    optimum_exists: bool = False
    good_enough: float = 0.0
    rough: bool = False
    check_rank: bool = False
    seed: int = 0
    epoch: int = 0
    watch: Callable[[Array], None] | None = None


class Solution(NamedTuple):
    """Where a solver stopped.

    Parameters
    ----------
    x : ndarray
        The coefficients, in the objective's working coordinates.
    value : float
        The objective there.
    iterations : int
        The iterations or epochs taken.
    history : History
        The points on the way.
    failure : str or None, default None
        Why the optimum was not reached.
    """

    x: Array
    value: float
    iterations: int
    history: History
    failure: str | None = None

    @property
    def converged(self) -> bool:
        """Whether there was no failure."""
        return self.failure is None


class Solver(ABC):
    """The base of every solver. A new one implements `minimise`.

    Attributes
    ----------
    polished : bool
        Whether exact Newton steps may finish an unpenalised fit. Not where the method's own answer is the point.
    accuracy : float
        The relative gap within which the method's own answer counts as converged.
    """

    polished: ClassVar[bool] = True
    accuracy: ClassVar[float] = 1e-6

    @property
    def has_learning_rate(self) -> bool:
        """Whether it needs the columns as the user gave them, and stops without knowing how close it is."""
        return False

    @abstractmethod
    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        """Minimise a smooth objective.

        Parameters
        ----------
        objective : Objective
            The loss plus any ridge.
        control : Control
            The tolerance, limits and seed.
        start : ndarray or None, default None
            The first point, in the objective's working coordinates. None leaves that to the solver.

        Returns
        -------
        Solution
            The last point, with the reason if it is not the optimum.
        """


class IllConditionedError(Exception):
    """The Hessian is singular to working precision, so dependent columns must be dealt with first."""


class NotFiniteError(DataError):
    """The objective cannot be evaluated, which means that the data is at fault. Callers that can say where, do."""

    def __str__(self) -> str:
        return "The arithmetic overflowed. Rescale the largest columns, weights or offsets."
