"""The solver behind each name."""

from logitkit.solvers.auto import Auto
from logitkit.solvers.base import Solver
from logitkit.solvers.newton import Newton
from logitkit.solvers.newton_cg import NewtonCG

NAMES: dict[str, Solver] = {
    "auto": Auto(),
    "newton": Newton(),
    "newton-cg": NewtonCG(),
    # scikit-learn's names for methods that we lack.
    **dict.fromkeys(["lbfgs", "liblinear", "newton-cholesky", "sag", "saga"], Auto()),
}
