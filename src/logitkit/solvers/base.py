"""What goes into a solver and what comes out."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from logitkit._support.arrays import Array
from logitkit.errors import DataError
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective


class Control(NamedTuple):
    """Settings that every solver shares.

    A fit has converged when the Newton decrement `g' H⁻¹ g` is below `tol² * objective.magnitude(value)`.
    That is twice the gap to the optimum, and no change of units alters it.
    """

    tol: float = 1e-5
    max_iter: int | None = None
    # With a penalty an optimum exists, so a slow, steady descent must be followed to its end.
    # Without one it may go on for ever, and the check for separation takes over.
    optimum_exists: bool = False
    good_enough: float = 0.0  # A decrement, as a share of the value, that is close enough whatever the magnitude.
    # Whether the solution only serves as a start, so that a small decrement is taken at its word.
    rough: bool = False
    check_rank: bool = False  # Whether a singular Hessian raises `IllConditionedError`, and is not just damped.
    seed: int = 0
    epoch: int = 0  # How many have gone before, when a fit is continued.


class Solution(NamedTuple):
    x: Array
    value: float
    iterations: int
    history: History
    failure: str | None = None  # Why the optimum was not reached.

    @property
    def converged(self) -> bool:
        return self.failure is None


class Solver(ABC):
    # Whether exact Newton steps may finish an unpenalised fit. Not where the method's own answer is the point.
    polished: ClassVar[bool] = True
    accuracy: ClassVar[float] = 1e-6  # The relative gap within which a literal run counts as converged.

    @property
    def has_learning_rate(self) -> bool:
        """Whether it needs the columns as the user gave them, and stops without knowing how close it is."""
        return False

    @abstractmethod
    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution: ...


class IllConditionedError(Exception):
    """The Hessian is singular to working precision, so dependent columns must be dealt with first."""


class NotFiniteError(DataError):
    """The objective cannot be evaluated, which means that the data is at fault. Callers that can say where, do."""

    def __str__(self) -> str:
        return "The arithmetic overflowed. Rescale the largest columns, weights or offsets."
