"""Every self-tuning solver on the same problem."""

from time import perf_counter
from typing import NamedTuple

from logitkit._support.progress import tracked
from logitkit.data.study import Study
from logitkit.fitting import engine
from logitkit.fitting.accuracy import accuracy
from logitkit.fitting.engine import Fit
from logitkit.fitting.penalty import Penalty
from logitkit.solvers import Control, Solver
from logitkit.solvers.cholesky import MOST_FACTORED
from logitkit.solvers.names import NAMES, as_solver
from logitkit.solvers.objective import Objective


class Entry(NamedTuple):
    fit: Fit
    passes: float
    seconds: float
    accuracy: float  # On the rows fitted.


def compare(study: Study, names: list[str] | None, C: float) -> tuple[dict[str, Entry], Fit]:
    """Each solver's own result, with no polishing or diagnosis in its time; and the exact fit."""
    objective = Penalty().on(study.objective()).smooth(1 / C)
    exact = engine.fit(objective, NAMES["auto"], Control())
    names = names or [
        name for name in NAMES if name != "auto" and (name != "newton" or objective.size <= MOST_FACTORED)
    ]
    solvers = {name: as_solver(name) for name in names}
    with objective.source.working():
        objective = engine.conditioned(objective)[0]
        return {name: _run(study, objective, solvers[name]) for name in tracked(solvers, "Solvers", len(names))}, exact


def _run(study: Study, objective: Objective, solver: Solver) -> Entry:
    control = Control(seed=study.settings.random_state)
    solver.minimise(objective, control._replace(max_iter=1))  # Loads its kernels.
    began = perf_counter()
    before = objective.source.tally.rows
    fit = engine.as_fit(objective, solver.minimise(objective, control))
    seconds = perf_counter() - began
    passes = (objective.source.tally.rows - before) / objective.source.n_rows
    return Entry(fit, passes, seconds, accuracy(objective, fit.coef))
