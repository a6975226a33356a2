"""The solver behind each name."""

from logitkit.errors import SettingError
from logitkit.solvers.base import Solver
from logitkit.solvers.gradient_descent import GradientDescent
from logitkit.solvers.newton import Auto, Newton, NewtonCG
from logitkit.solvers.quasi_newton import BFGS, LBFGS
from logitkit.solvers.sgd import SGD

NAMES: dict[str, Solver] = {
    "auto": Auto(),
    "newton": Newton(),
    "newton-cg": NewtonCG(),
    "bfgs": BFGS(),
    "lbfgs": LBFGS(),
    "gd": GradientDescent(),
    "sgd": SGD(),
    "minibatch": SGD(batch_size=32),
}
# scikit-learn's names for methods that "auto" chooses by itself, or that we lack.
_BORROWED = ("liblinear", "newton-cd", "newton-cd-gram", "newton-cholesky", "sag", "saga")


def as_solver(solver: object) -> Solver:
    if isinstance(solver, Solver):
        return solver
    if isinstance(solver, str) and (solver in NAMES or solver in _BORROWED):
        return NAMES.get(solver, NAMES["auto"])
    raise SettingError(f"solver must be one of {', '.join(NAMES)}, or an object from logitkit.solvers; got {solver!r}.")
