"""A penalised model whose penalty is chosen by cross-validation."""

from collections.abc import Iterator

import numpy as np

from logitkit import engine, paths, penalty
from logitkit.arrays import Array
from logitkit.engine import Fit
from logitkit.errors import DataError
from logitkit.model.settings import L1_RATIOS
from logitkit.model.study import Study
from logitkit.objective import Objective
from logitkit.solvers import Auto, Control
from logitkit.sources import Block, InMemory

_FOLDS = 10


def fit_tuned(study: Study) -> Fit:
    """On standardised columns, at the penalty with the least held-out deviance."""
    objective, settings = study.objective(), study.settings
    shape, fewest = penalty.Penalty(L1_RATIOS[settings.method], standardize=True), min(objective.totals.class_weights)
    counted = len(study.response.repeats) or settings.trials
    count = min(_FOLDS, int(fewest if counted else min(objective.totals.class_rows)))
    if count < 3:
        raise DataError("A class is too rare for the folds: cross-validation needs at least 3 rows of each.")
    if counted:  # A row that stands for many observations is shared out among the folds.
        objective, draws = _shared_out(study, count)

    def folds() -> Iterator[paths.Fold]:
        if counted:
            return ((draws.sum(axis=1) - test, test) for test in draws.T)
        return paths.folds_of(
            paths.stratified_ids(study.response.y, count, settings.random_state), study.response.weights()
        )

    lambdas = paths.grid(objective, shape, 40, 1e-2 if shape.l1_ratio else 1e-4)
    result = paths.cross_validate(objective, shape, lambdas, folds, study.outcome.classes, per_weight=True, extend=True)
    best = result.grid[result.best]
    remark = (
        f"{settings.method} on standardised columns; lambda = {best:.4g} by {count}-fold cross-validation. No "
        "p-values apply"
    )
    study.remarks = [*(other for other in study.remarks if other[0] != "Penalty"), ("Penalty", remark)]
    return penalty.fit(objective, shape, best * objective.totals.weight, Auto(), Control(1e-7)).relative()


def _shared_out(study: Study, count: int) -> tuple[Objective, Array]:
    objective, (y, weight) = study.objective(), study.response[:2]
    if study.settings.trials:
        block = objective.source.whole().take(np.tile(np.arange(len(y)), 2))
        y, weight = np.repeat([1.0, 0.0], len(y)), np.round(np.concatenate([weight * y, weight * (1 - y)]))
        objective = engine.build_objective(
            InMemory.split(Block(block.design, block.response._replace(y=y, weight=weight))),
            intercept=study.schema.intercept,
        )
    rng = np.random.default_rng(study.settings.random_state)
    # Observations are dealt in turn, class by class, so that every fold gets its share of each.
    order = np.lexsort([rng.random(len(y)), y])
    ends = np.cumsum(weight[order])[:, None] + np.arange(count)
    draws = np.empty((len(y), count))
    draws[order] = ends // count - (ends - weight[order, None]) // count
    return objective, draws
