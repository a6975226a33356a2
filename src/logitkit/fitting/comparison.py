"""Every self-tuning solver on the same problem."""

from time import perf_counter
from typing import NamedTuple

from logitkit._support.progress import tracked
from logitkit.data.dataset import Dataset
from logitkit.fitting import engine
from logitkit.fitting.accuracy import accuracy
from logitkit.fitting.engine import Fit
from logitkit.fitting.methods.base import Method, loss_of
from logitkit.fitting.methods.maximum_likelihood import MaximumLikelihood
from logitkit.fitting.methods.penalized import Penalized
from logitkit.fitting.penalty import Penalty
from logitkit.fitting.pipeline import estimate
from logitkit.fitting.recipe import Recipe
from logitkit.fitting.result import Result
from logitkit.solvers import Control, Solver
from logitkit.solvers.cholesky import MOST_FACTORED
from logitkit.solvers.names import NAMES, as_solver
from logitkit.solvers.objective import Objective


class Entry(NamedTuple):
    """One solver's own result, with no polishing or diagnosis in its time."""

    fit: Fit
    passes: float
    seconds: float
    accuracy: float  # On the rows fitted.


class Comparison(NamedTuple):
    entries: dict[str, Entry]
    exact: Fit
    result: Result


def compare_solvers(dataset: Dataset, names: list[str] | None, *, strength: float, seed: int) -> Comparison:
    """`strength` is that of a ridge. With no `names`, every solver that can take the problem runs."""
    method: Method = Penalized(Penalty(), strength) if strength else MaximumLikelihood()
    result = estimate(dataset, Recipe(method))
    assert result.training is not None
    with dataset.source.working():
        objective = engine.conditioned(Penalty().on(loss_of(dataset)).smooth(strength))[0]
        too_large = ["newton"] if objective.size > MOST_FACTORED else []
        solvers = {name: as_solver(name) for name in names or NAMES if names or name not in ("auto", *too_large)}
        entries = {
            name: _run(dataset, objective, solver, Control(seed=seed))
            for name, solver in tracked(solvers.items(), "Solvers", len(solvers))
        }
    return Comparison(entries, result.training.fit, result)


def _run(dataset: Dataset, objective: Objective, solver: Solver, control: Control) -> Entry:
    source = objective.source
    solver.minimise(objective, control._replace(max_iter=1))  # Loads its kernels.
    began = perf_counter()
    rows_before = source.tally.rows
    fit = engine.as_fit(objective, solver.minimise(objective, control))
    seconds = perf_counter() - began
    passes = (source.tally.rows - rows_before) / source.n_rows
    return Entry(fit, passes=passes, seconds=seconds, accuracy=accuracy(dataset, fit.coef))
