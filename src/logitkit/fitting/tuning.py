"""A penalised model whose penalty is chosen by cross-validation."""

import operator
from collections.abc import Iterator
from functools import partial

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.settings import L1_RATIOS
from logitkit.data.study import Study
from logitkit.errors import DataError
from logitkit.fitting import paths, penalty, validation
from logitkit.fitting.engine import Fit
from logitkit.matrix import Block
from logitkit.solvers import Auto, Control
from logitkit.solvers.objective.derived import on_rows, reweighted

_FOLDS = 10


def fit_tuned(study: Study) -> Fit:
    """On standardised columns, at the penalty with the least held-out deviance.

    Observations are numbered within their class and dealt in turn, so the folds do not depend on where the rows lie.
    """
    objective = study.objective()
    settings = study.settings
    classes = study.family.classes
    shape = penalty.Penalty(L1_RATIOS[settings.method], standardize=True)
    counted = bool(study.outcome.trials)
    source = (
        objective.source.map(partial(_one_class_at_a_time, bool(settings.sampling_weights)))
        if counted
        else objective.source
    )
    sizes = np.array(
        source.reduce(lambda block: [np.bincount(block.response.y.astype(int), _repeats(block), classes)], operator.add)
    )
    if (count := min(_FOLDS, int(sizes.sum(axis=0).min()))) < 3:
        raise DataError("A class is too rare for the folds: cross-validation needs at least 3 rows of each.")
    numbered = on_rows(
        objective, source.map_each([partial(_numbered, before) for before in sizes.cumsum(axis=0) - sizes])
    )

    def folds() -> Iterator[validation.Fold]:
        for fold in range(count):
            train, test = (
                reweighted(numbered, partial(_weights, count, fold, settings.random_state, held))
                for held in (False, True)
            )
            yield train, test

    lambdas = paths.grid(objective, shape, 40, 1e-2 if shape.l1_ratio else 1e-4)
    result = validation.cross_validate(shape, lambdas, folds, study.outcome.classes, per_weight=True, extend=True)
    best = result.grid[result.best]
    remark = f"{settings.method} on standardised columns; lambda = {best:.4g} by {count}-fold cross-validation"
    study.remarks = [*(other for other in study.remarks if other[0] != "Penalty"), ("Penalty", remark)]
    return penalty.fit(objective, shape, best * objective.totals.weight, Auto(), Control(1e-7)).against_first_class()


def _repeats(block: Block) -> Array:
    return block.response.repeats if len(block.response.repeats) else np.ones(block.design.n_rows)


def _one_class_at_a_time(survey: bool, block: Block) -> Block:
    """A row of events out of trials as two, so that the folds can share out each."""
    y, weight = block.response[:2]
    both = block.take(np.tile(np.arange(len(y)), 2))
    weight = np.concatenate([weight * y, weight * (1 - y)])
    repeats = (weight > 0) * 1.0 if survey else weight.round()
    return Block(both.design, both.response._replace(y=np.repeat([1.0, 0.0], len(y)), weight=weight, repeats=repeats))


def _numbered(before: Array, block: Block) -> Block:
    """With `group` holding the number of each row's last observation."""
    y = block.response.y
    repeats = _repeats(block)
    ends = np.empty(block.design.n_rows, np.int64)
    for k, start in enumerate(before):
        ends[y == k] = start + repeats[y == k].cumsum()
    return Block(block.design, block.response._replace(groups={"observation": ends}))


def _weights(count: int, fold: int, seed: int, held_out: bool, block: Block) -> Array:
    ends = block.response.groups["observation"]
    repeats = _repeats(block)
    # Each round of dealing begins at a fold of its own, so that no period in the rows lines up with the folds.
    turn = fold + np.random.default_rng(seed).integers(count, size=4099)[(ends - 1) // count % 4099]
    share = ((ends + turn) // count - (ends - repeats + turn) // count) / np.maximum(repeats, 1)
    return block.response.weights() * (share if held_out else 1 - share)
