"""Folds, and the held-out loss along a path of penalties."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.errors import DataError
from logitkit.fitting.paths import follow
from logitkit.fitting.penalty import Penalty
from logitkit.matrix import Block
from logitkit.matrix.sources.memory import InMemory
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import on_rows

_EXTENSIONS = 4
Fold = tuple[Objective, Objective]  # The rows with their weights in training, and in testing.


def reweighted(objective: Objective, weight: Array) -> Objective:
    """With a new weight for each row in memory. Held-out rows stay where they are, with none."""
    block = objective.source.whole().reweighted(weight)
    return on_rows(objective, InMemory.split(block, objective.source.threads, objective.family.pass_factor))


def folds_of(objective: Objective, ids: Array) -> Iterator[Fold]:
    weight = objective.source.whole().response.weights()
    for fold in np.unique(ids):
        yield reweighted(objective, weight * (ids != fold)), reweighted(objective, weight * (ids == fold))


def stratified_ids(y: Array, count: int, seed: int) -> Array:
    """Folds of one size, with each class spread evenly over them."""
    order = np.random.default_rng(seed).permutation(len(y))
    ids = np.empty(len(y), np.intp)
    ids[order[np.argsort(y[order], kind="stable")]] = np.arange(len(y)) % count
    return ids


def dealt(y: Array, repeats: Array, count: int, rng: np.random.Generator) -> Iterator[Array]:
    """How many of each row's repeats each fold holds. They are dealt in turn, class by class."""
    order = np.lexsort([rng.random(len(y)), y])
    ends = np.empty(len(y))
    ends[order] = repeats[order].cumsum()
    return ((ends + fold) // count - (ends - repeats + fold) // count for fold in range(count))


def held_out_losses(coef: Array, test: Objective, floor: float = 1e-15) -> Array:
    """The mean log-loss of each matrix in `coef`, with no probability counted below `floor` or above 1 less that."""
    used = np.flatnonzero(coef.any(axis=(0, 1)) | (np.arange(test.width) == 0))
    matrix = coef[:, :, used].reshape(-1, len(used)).T
    reach = np.log(1 / floor - 1)

    def loss(block: Block) -> Array:
        y, weights, offset = block.response[:3]
        design = block.design if len(used) == block.design.width else block.design.columns(used)
        z = design.recentred(np.zeros(len(used) - 1)).times(matrix).reshape(len(y), len(coef), -1)
        if z.shape[2] == 1:
            z = np.clip(z[:, :, 0] + (offset[:, None] if len(offset) else 0.0), -reach, reach)
            return weights @ np.log1p(np.exp(z)) - (weights * y) @ z
        odds = np.exp(z - z.max(axis=2, keepdims=True))
        return -weights @ np.log(
            np.clip(odds[np.arange(len(y)), :, y.astype(np.intp)] / odds.sum(axis=2), floor, 1 - floor)
        )

    def summarise(block: Block) -> Array:
        rows = np.flatnonzero(block.response.weight)
        total = np.zeros(len(coef))
        step = 1 + int(2**20 / (matrix.shape[1] + 5 * block.design.pass_cost / block.design.n_rows))
        return sum((loss(block.take(rows[k : k + step])) for k in range(0, len(rows), step)), total)

    return test.source.reduce(summarise) / max(test.totals.weight, 1e-300)


_GLMNET_LOSSES = partial(held_out_losses, floor=1e-5)


class Validation(NamedTuple):
    grid: Array
    losses: Array  # A row for each fold. Lower is better.
    sizes: Array  # Of the folds.
    coef: Array | None  # By fold and penalty.
    converged: bool

    @property
    def mean(self) -> Array:
        return self.sizes @ self.losses / self.sizes.sum()

    @property
    def se(self) -> Array:
        return np.sqrt(self.sizes @ (self.losses - self.mean) ** 2 / self.sizes.sum() / max(len(self.sizes) - 1, 1))

    @property
    def best(self) -> int:
        return int(np.nanargmin(self.mean))

    @property
    def within_one_se(self) -> int:
        return int((self.mean <= (self.mean + self.se)[self.best]).argmax())


def cross_validate(
    penalty: Penalty, values: Array, folds: Callable[[], Iterable[Fold]], labels: list[object], *,
    per_weight: bool, extend: bool, score: Callable[[Array, Objective], Array] = _GLMNET_LOSSES, keep: bool = False,
) -> Validation:  # fmt: skip
    """Scales are chosen inside each fold. `values` descend, and are multiplied by a fold's weight if `per_weight`.

    With `extend`, the grid grows while the best value lies at an edge and is still improving there.
    """

    def run(values: Array, starts: list[Array] | None) -> tuple[Validation, list[Array], list[Array]]:
        losses = []
        sizes = []
        kept = []
        lasts = []
        converged = True
        firsts: list[Array] = []
        for k, (part, test) in enumerate(tracked(folds(), "Folds")):
            if min(weights := part.totals.class_weights) <= 0:
                rare = labels[weights.index(min(weights))]
                raise DataError(f"Class {rare!r} is too rare for the folds: one has none of it to train on.")
            start = (firsts[-1] if firsts else None) if starts is None else starts[k]
            route = follow(part, penalty, values * (part.totals.weight if per_weight else 1.0), start)
            with test.source.working():
                losses.append(score(route.coef, test))
            sizes.append(test.totals.weight if per_weight else 1.0)
            kept += [route.coef] * keep
            firsts.append(route.coef[0].copy())
            lasts.append(route.coef[-1].copy())
            converged &= bool(route.converged.all())
        found = Validation(values, np.array(losses), np.array(sizes), np.array(kept) if keep else None, converged)
        return found, firsts, lasts

    result, firsts, lasts = run(values, None)
    for _ in range(_EXTENSIONS if extend and len(values) > 1 else 0):
        mean = result.mean
        ratio = values[1] / values[0]
        steps = np.arange(1, max(2, round(np.log(0.1) / np.log(ratio))) + 1)
        low = result.best > 0
        level = np.ptp(mean[-2:] if low else mean[:2]) < 1e-5 * abs(mean[result.best])
        if level or result.best not in (0, len(mean) - 1):
            break
        if low:
            more, _, lasts = run(result.grid[-1] * ratio**steps, lasts)
        else:
            more, firsts, _ = run(result.grid[0] / ratio ** steps[::-1], firsts)
        pair = (result, more) if low else (more, result)
        joined = np.concatenate([each.grid for each in pair]), np.hstack([each.losses for each in pair]), result.sizes
        coef = np.concatenate([each.coef for each in pair], axis=1) if keep else None
        result = Validation(*joined, coef, result.converged and more.converged)
    return result
