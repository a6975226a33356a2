"""Minimisers, one algorithm to a file. They see an objective, never storage."""

from logitkit.solvers.base import Control, Solution, Solver
from logitkit.solvers.gradient_descent import GradientDescent
from logitkit.solvers.history import History
from logitkit.solvers.newton import Auto, Newton, NewtonCG
from logitkit.solvers.quasi_newton import BFGS, LBFGS
from logitkit.solvers.rules import Decay
from logitkit.solvers.sgd import SGD

__all__ = [
    "BFGS",
    "LBFGS",
    "SGD",
    "Auto",
    "Control",
    "Decay",
    "GradientDescent",
    "History",
    "Newton",
    "NewtonCG",
    "Solution",
    "Solver",
]
