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
    counted = len(study.response.repeats) or (study.outcome.trials and not settings.sampling_weights)
    count = min(_FOLDS, int(fewest if counted else min(objective.totals.class_rows)))
    if count < 3:
        raise DataError("A class is too rare for the folds: cross-validation needs at least 3 rows of each.")
    y, weight = study.response.y, study.response.weights()
    if study.outcome.trials:
        objective, y, weight = _one_class_at_a_time(objective, y, weight)
    repeats = weight if study.outcome.trials or not len(study.response.repeats) else study.response.repeats
    repeats = np.round(repeats) if counted else np.ones(len(y))

    def folds() -> Iterator[paths.Fold]:
        for test in paths.dealt(y, repeats, count, np.random.default_rng(settings.random_state)):
            share = test / np.maximum(repeats, 1)
            yield weight * (1 - share), weight * share

    lambdas = paths.grid(objective, shape, 40, 1e-2 if shape.l1_ratio else 1e-4)
    result = paths.cross_validate(objective, shape, lambdas, folds, study.outcome.classes, per_weight=True, extend=True)
    best = result.grid[result.best]
    remark = (
        f"{settings.method} on standardised columns; lambda = {best:.4g} by {count}-fold cross-validation. No "
        "p-values apply"
    )
    study.remarks = [*(other for other in study.remarks if other[0] != "Penalty"), ("Penalty", remark)]
    return penalty.fit(objective, shape, best * objective.totals.weight, Auto(), Control(1e-7)).relative()


def _one_class_at_a_time(objective: Objective, y: Array, weight: Array) -> tuple[Objective, Array, Array]:
    """A row of events out of trials as two, so that the folds can share out each."""
    block = objective.source.whole().take(np.tile(np.arange(len(y)), 2))
    y, weight = np.repeat([1.0, 0.0], len(y)), np.concatenate([weight * y, weight * (1 - y)])
    source = InMemory.split(Block(block.design, block.response._replace(y=y, weight=weight)))
    return engine.build_objective(source, intercept=objective.has_intercept), y, weight
