"""The held-out loss along a path of penalties."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.errors import DataError
from logitkit.fitting.folds import Fold
from logitkit.fitting.paths import follow
from logitkit.fitting.penalty import Penalty
from logitkit.matrix import Block
from logitkit.solvers.objective import Objective

UNCONVERGED = "In some folds the optimum was not reached."
_MOST_EXTENSIONS = 4  # Of a grid, each by a factor of ten. A loss that still falls then will fall for ever.
_LEVEL = 1e-5  # Of the loss. A step of the grid that gains less has nothing more to find.
_VALUES_AT_ONCE = 1 << 20  # Held-out margins and copied entries, so that they stay in cache.

Losses = Callable[[Array, Objective], Array]  # From matrices of coefficients and held-out rows, to a loss for each.


def held_out_losses(coef: Array, test: Objective, floor: float = 1e-15) -> Array:
    """The mean log-loss of each matrix in `coef`, with no probability counted below `floor` or above 1 less that."""
    used = np.flatnonzero(coef.any(axis=(0, 1)) | (np.arange(test.width) == 0))
    matrix = coef[:, :, used].reshape(-1, len(used)).T

    def losses(block: Block) -> Array:
        design = block.design if len(used) == block.design.width else block.design.columns(used)
        margins = design.recentred(np.zeros(len(used) - 1)).times(matrix).reshape(design.n_rows, len(coef), -1)
        return (_binary_losses if margins.shape[2] == 1 else _softmax_losses)(margins, block, floor)

    def summarise(block: Block) -> Array:
        rows = np.flatnonzero(block.response.weight)
        entries = costs.entries_per_row(block.design.pass_cost, block.design.n_rows)
        step = 1 + int(_VALUES_AT_ONCE / (matrix.shape[1] + entries))
        return sum((losses(block.take(rows[k : k + step])) for k in range(0, len(rows), step)), np.zeros(len(coef)))

    return test.source.reduce(summarise) / max(test.totals.weight, 1e-300)


def _binary_losses(margins: Array, block: Block, floor: float) -> Array:
    y, weight, offset = block.response[:3]
    most = np.log(1 / floor - 1)
    z = np.clip(margins[:, :, 0] + (offset[:, None] if len(offset) else 0.0), -most, most)
    return weight @ np.log1p(np.exp(z)) - (weight * y) @ z


def _softmax_losses(margins: Array, block: Block, floor: float) -> Array:
    y, weight = block.response[:2]
    odds = np.exp(margins - margins.max(axis=2, keepdims=True))
    own = odds[np.arange(len(y)), :, y.astype(np.intp)] / odds.sum(axis=2)
    return -weight @ np.log(np.clip(own, floor, 1 - floor))


_GLMNET_LOSSES = partial(held_out_losses, floor=1e-5)


def judged_folds(losses: Array) -> Array:
    """A score such as the AUC does not exist in a fold that lacks a class."""
    judged = np.flatnonzero(~np.isnan(losses).reshape(len(losses), -1).all(axis=1))
    if not len(judged):
        raise DataError("The score is undefined in every fold. Use other folds or another score.")
    return judged


class Validation(NamedTuple):
    grid: Array
    losses: Array  # A row for each fold. Lower is better.
    sizes: Array  # Of the folds.
    coef: Array  # By fold and penalty; unless all are kept, just at either end of the grid.
    iterations: Array  # By fold and penalty.
    converged: bool

    @property
    def mean(self) -> Array:
        judged = judged_folds(self.losses)
        return self.sizes[judged] @ self.losses[judged] / self.sizes[judged].sum()

    @property
    def se(self) -> Array:
        variance = self.sizes @ (self.losses - self.mean) ** 2 / self.sizes.sum()
        return np.sqrt(variance / max(len(self.sizes) - 1, 1))

    @property
    def best(self) -> int:
        return int(np.nanargmin(self.mean))

    @property
    def within_one_se(self) -> int:
        return int((self.mean <= (self.mean + self.se)[self.best]).argmax())

    def is_improving_at_an_edge(self) -> bool:
        mean = self.mean
        edge = mean[:2] if self.best == 0 else mean[-2:]
        return self.best in (0, len(mean) - 1) and np.ptp(edge) >= _LEVEL * abs(mean[self.best])

    def followed_by(self, other: Validation) -> Validation:
        return Validation(
            grid=np.concatenate([self.grid, other.grid]),
            losses=np.hstack([self.losses, other.losses]),
            sizes=self.sizes,
            coef=np.concatenate([self.coef, other.coef], axis=1),
            iterations=np.hstack([self.iterations, other.iterations]),
            converged=self.converged and other.converged,
        )


def cross_validate(
    penalty: Penalty,
    grid: Array,
    folds: Callable[[], Iterable[Fold]],
    *,
    per_weight: bool,
    extend: bool,
    losses: Losses = _GLMNET_LOSSES,
    keep_all: bool = False,
) -> Validation:
    """Scales are chosen inside each fold. `grid` descends, and is multiplied by a fold's weight if `per_weight`.

    With `extend`, the grid grows while the best value lies at an edge and is still improving there.
    """

    def run(values: Array, starts: Array | None) -> Validation:
        found = []
        sizes = []
        coef: list[Array] = []
        iterations = []
        converged = True
        for k, (train, test) in enumerate(tracked(folds(), "Folds")):
            start = (coef[-1][0] if coef else None) if starts is None else starts[k]
            path = follow(train, penalty, values * (train.totals.weight if per_weight else 1.0), start)
            with test.source.working():
                found.append(losses(path.coef, test))
            sizes.append(test.totals.weight if per_weight else 1.0)
            coef.append(path.coef if keep_all else path.coef[[0, -1]])
            iterations.append(path.iterations)
            converged &= bool(path.converged.all())
        return Validation(values, np.array(found), np.array(sizes), np.array(coef), np.array(iterations), converged)

    result = run(grid, None)
    for _ in range(_MOST_EXTENSIONS if extend and len(grid) > 1 else 0):
        if not result.is_improving_at_an_edge():
            break
        ratio = grid[1] / grid[0]
        decade = ratio ** np.arange(1, max(2, round(np.log(0.1) / np.log(ratio))) + 1)
        if result.best == 0:
            result = run(result.grid[0] / decade[::-1], result.coef[:, 0]).followed_by(result)
        else:
            result = result.followed_by(run(result.grid[-1] * decade, result.coef[:, -1]))
    return result
