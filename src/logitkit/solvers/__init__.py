"""Minimisers, one algorithm to a file. They see an objective, never storage."""

from logitkit.solvers.auto import Auto
from logitkit.solvers.base import Control, Solution, Solver
from logitkit.solvers.history import History
from logitkit.solvers.newton import Newton
from logitkit.solvers.newton_cg import NewtonCG

__all__ = ["Auto", "Control", "History", "Newton", "NewtonCG", "Solution", "Solver"]
