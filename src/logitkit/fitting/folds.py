"""Dealing observations into folds.

They are numbered class by class and dealt in turn, like cards, so the folds have one size and the same share of
each class. A row's repeats are dealt one by one.
"""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.wording import counted
from logitkit.errors import DataError
from logitkit.matrix import Block
from logitkit.matrix.sources.memory import InMemory
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import on_rows, reweighted

_LEAST_FOLDS = 3  # With fewer, a fold trains on too little to stand for the whole.
_ROUNDS = 4099  # Of dealing, after which the first folds repeat. A prime falls in step with no likely period.
_NUMBERS = "observation"  # The name under which `Response.groups` has the number of each row's last observation.
_NO_SHIFT = np.zeros(1, np.int64)


class Fold(NamedTuple):
    """The same rows, with their weights in training and in testing."""

    train: Objective
    test: Objective


def _dealt(last: Array, repeats: Array, fold: int, n_folds: int, shifts: Array = _NO_SHIFT) -> Array:
    """How many of each row's observations, numbered up to `last`, a fold gets. `shifts` is where each round begins."""

    def among_first(count: Array) -> Array:
        rounds, rest = np.divmod(count.astype(np.int64), n_folds)
        return rounds + (rest + (fold + shifts[rounds % len(shifts)]) % n_folds) // n_folds

    return among_first(last) - among_first(last - repeats)


def stratified(y: Array, repeats: Array, n_folds: int, key: Array) -> Iterator[Array]:
    """How many of each row's repeats each fold holds. Within a class the rows go in the order of the random `key`."""
    order = np.lexsort([key, y])
    last = np.empty(len(y))
    last[order] = repeats[order].cumsum()
    return (_dealt(last, repeats, fold, n_folds) for fold in range(n_folds))


def by_cluster(clusters: Array, repeats: Array, n_folds: int, rng: np.random.Generator) -> Iterator[Array]:
    """As `stratified`, with whole clusters dealt."""
    places = rng.permutation(clusters.max() + 1)[clusters]
    return (repeats * (places % n_folds == fold) for fold in range(n_folds))


def from_weights(objective: Objective, weights: Iterable[tuple[Array, Array]]) -> Iterator[Fold]:
    """From each row's weight in training and in testing. The rows stay where they are in memory."""
    source = objective.source

    def weighted(weight: Array) -> Objective:
        block = source.whole().reweighted(weight)
        return on_rows(objective, InMemory.split(block, source.threads, objective.family.pass_factor))

    return (Fold(weighted(train), weighted(test)) for train, test in weights)


def require_rows_for_folds(y: Array, classes: Sequence[object], n_folds: int) -> None:
    counts = np.bincount(y.astype(np.intp))
    if counts.min() < n_folds < len(y):
        rare = classes[int(counts.argmin())]
        raise DataError(
            f"Class {rare!r} has {counted(counts.min(), 'row')}, which is too rare for the folds: "
            f"each class needs {n_folds}. Use fewer folds or merge classes."
        )


def require_every_class(class_weights: Sequence[float], classes: Sequence[object]) -> None:
    """In a fold's training rows."""
    if min(class_weights) <= 0:
        rare = classes[int(np.argmin(class_weights))]
        raise DataError(f"Class {rare!r} is too rare for the folds: one has none of it to train on.")


class InTurn(NamedTuple):
    """Folds of rows that may be anywhere. They keep their order, so the folds do not depend on where they lie."""

    numbered: Objective
    n_folds: int
    shifts: Array

    @classmethod
    def of(cls, objective: Objective, *, most_folds: int, seed: int, survey: bool) -> "InTurn":
        source = objective.source.map(partial(_one_class_at_a_time, survey))
        sizes = np.array(source.reduce(partial(_class_sizes, objective.family.classes), operator.add))
        n_folds = min(most_folds, int(sizes.sum(axis=0).min()))
        if n_folds < _LEAST_FOLDS:
            raise DataError(f"A class is too rare for the folds: cross-validation needs {_LEAST_FOLDS} rows of each.")
        numbered = source.map_each([partial(_numbered, before) for before in sizes.cumsum(axis=0) - sizes])
        # Each round of dealing begins at a fold of its own, so that no period in the rows lines up with the folds.
        shifts = np.random.default_rng(seed).integers(n_folds, size=_ROUNDS)
        return cls(on_rows(objective, numbered), n_folds, shifts)

    def folds(self) -> Iterator[Fold]:
        for fold in range(self.n_folds):
            weights = partial(_weights, fold, self.n_folds, self.shifts)
            yield Fold(
                train=reweighted(self.numbered, partial(weights, held_out=False)),
                test=reweighted(self.numbered, partial(weights, held_out=True)),
            )


def _one_class_at_a_time(survey: bool, block: Block) -> Block:
    if not len(block.response.trials):
        return block
    rows, response = block.response.one_class_at_a_time()
    if survey:  # A row was sampled as a whole, so its events stay together, and so do its other trials.
        response = response._replace(repeats=(response.weight > 0) * 1.0)
    return Block(block.design.take(rows), response)


def _class_sizes(classes: int, block: Block) -> list[Array]:
    return [np.bincount(block.response.y.astype(np.intp), block.response.counts(), classes)]


def _numbered(before: Array, block: Block) -> Block:
    """`before` counts each class's observations in earlier blocks."""
    y = block.response.y
    repeats = block.response.counts()
    last = np.empty(len(y), np.int64)
    for k, start in enumerate(before):
        last[y == k] = start + repeats[y == k].cumsum()
    return Block(block.design, block.response._replace(groups={_NUMBERS: last}))


def _weights(fold: int, n_folds: int, shifts: Array, block: Block, *, held_out: bool) -> Array:
    repeats = block.response.counts()
    share = _dealt(block.response.groups[_NUMBERS], repeats, fold, n_folds, shifts) / np.maximum(repeats, 1)
    return block.response.weights() * (share if held_out else 1 - share)
