"""Dealing observations into folds.

Each class has a shuffled deck with equally many cards for each fold, and its observations take them in turn, a row's
repeats one by one. Without the shuffle, sorted or repeated rows would put a copy of the training data in every fold.
"""

import operator
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.arrays.weights import with_every_class
from logitkit.errors import DataError
from logitkit.matrix import Block
from logitkit.matrix.sources.memory import InMemory
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import on_rows, reweighted

_LEAST_FOLDS = 3  # With fewer, a fold trains on too little to stand for the whole.
_MOST_CARDS = 262_139  # In a deck, which is then dealt again. A prime falls in step with no likely period.
_NUMBERS = "observation"  # The name under which `Response.groups` has the number of each row's last observation.


class Fold(NamedTuple):
    """The same rows, with their weights in training and in testing."""

    train: Objective
    test: Objective


def _decks(sizes: Array, n_folds: int, rng: np.random.Generator) -> list[Array]:
    """For each class of these sizes. Each goes on from the last one's fold, so that the folds have one size."""
    lengths = np.clip(sizes, 1, max(_MOST_CARDS, n_folds)).astype(np.int64)
    cards = (np.arange(lengths.sum()) % n_folds).astype(np.min_scalar_type(n_folds))
    return [rng.permutation(deck) for deck in np.split(cards, lengths.cumsum()[:-1])]


def _numbers(y: Array, repeats: Array, before: Array) -> Array:
    """Of each row's last observation, within its class. `before` counts each class's observations in earlier rows."""
    last = np.empty(len(y), np.int64)
    for k, start in enumerate(before):
        last[y == k] = start + repeats[y == k].cumsum()
    return last


def _dealt(decks: list[Array], fold: int, y: Array, last: Array, repeats: Array) -> Array:
    """How many of each row's observations a fold gets."""
    counts = np.empty(len(y))
    for k, deck in enumerate(decks):
        among_first = np.append(0, np.cumsum(deck == fold))
        rounds, rest = np.divmod([last[y == k], (last - repeats.astype(np.int64))[y == k]], len(deck))
        counts[y == k] = np.subtract(*(rounds * among_first[-1] + among_first[rest]))
    return counts


def stratified(y: Array, repeats: Array, n_folds: int, rng: np.random.Generator) -> Iterator[Array]:
    """How many of each row's repeats each fold holds."""
    sizes = np.bincount(y.astype(np.intp), repeats)
    decks = _decks(sizes, n_folds, rng)
    last = _numbers(y, repeats, np.zeros(len(sizes)))
    return (_dealt(decks, fold, y, last, repeats) for fold in range(n_folds))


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

    y = source.whole().response.y
    return (Fold(weighted(with_every_class(train, y)), weighted(test)) for train, test in weights)


def require_every_class(class_weights: Sequence[float], classes: Sequence[object]) -> None:
    """In a fold's training rows."""
    if min(class_weights) <= 0:
        rare = classes[int(np.argmin(class_weights))]
        raise DataError(f"Class {rare!r} is too rare for the folds: one has none of it to train on.")


class InTurn(NamedTuple):
    """Folds of rows that may be anywhere. They keep their order, so the folds do not depend on where they lie."""

    numbered: Objective
    n_folds: int
    decks: list[Array]

    @classmethod
    def of(cls, objective: Objective, *, most_folds: int, seed: int, survey: bool) -> InTurn:
        source = objective.source.map(partial(_one_class_at_a_time, survey))
        sizes = np.array(source.reduce(partial(_class_sizes, objective.family.classes), operator.add))
        n_folds = min(most_folds, int(sizes.sum(axis=0).min()))
        if n_folds < _LEAST_FOLDS:
            raise DataError(f"A class is too rare for the folds: cross-validation needs {_LEAST_FOLDS} rows of each.")
        numbered = source.map_each([partial(_numbered, before) for before in sizes.cumsum(axis=0) - sizes])
        return cls(
            on_rows(objective, numbered), n_folds, _decks(sizes.sum(axis=0), n_folds, np.random.default_rng(seed))
        )

    def folds(self) -> Iterator[Fold]:
        for fold in range(self.n_folds):
            weights = partial(_weights, self.decks, fold)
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
    last = _numbers(block.response.y, block.response.counts(), before)
    return Block(block.design, block.response._replace(groups={_NUMBERS: last}))


def _weights(decks: list[Array], fold: int, block: Block, *, held_out: bool) -> Array:
    response = block.response
    repeats = response.counts()
    share = _dealt(decks, fold, response.y, response.groups[_NUMBERS], repeats) / np.maximum(repeats, 1)
    return response.weights() * (share if held_out else 1 - share)
