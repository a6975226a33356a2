"""The objective a few rows at a time, for stochastic solvers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from logitkit._support.arrays import Array
from logitkit._support.threads import ahead
from logitkit.matrix import ABSENT, Tile
from logitkit.solvers.objective.objective import Objective
from logitkit.solvers.objective.step_kernels import steps

# Rows are gathered so many tiles at a time, to share the cost of a call, but never more than the second figure. Tuned.
_TILES_AT_ONCE = 8
_MOST_ROWS_AT_ONCE = 1 << 15
_SAFE_SHARE = 0.1  # Of the rate at which a step would fit the longest row outright, so that it spares the others' work.


class Targets(NamedTuple):
    """What steps pull each row towards. `y` and `offset` have a column for each row of `family.matrix`."""

    y: Array
    weight: Array
    offset: Array


class Update(NamedTuple):
    """What a step does besides following its rows' gradient. See `step_kernels.steps`."""

    decay: float = 0.0
    intercept_rate: float = 1.0
    shift: Array | None = None
    keep: Array = ABSENT


class RowWise:
    def __init__(self, objective: Objective, *, shuffled: bool) -> None:
        objective.family.require(objective.family.has_canonical_link, "A stochastic solver")
        block = objective.source.whole()
        self._objective = objective
        self._response = block.response
        self._design = block.design.row_major() if shuffled else block.design
        self.weight = block.response.weights()
        self.n_rows = self._design.n_rows

    @property
    def is_dense(self) -> bool:
        """Whether a step touches every column."""
        return self._design.tile(np.arange(1)).dense is not None

    def fitted(self, x: Array) -> tuple[Array, Array]:
        """The linear predictors and the probabilities, with a column for each row of `family.matrix`."""
        family = self._objective.family
        if family.is_one_run:
            margins = self._design.shifted_margins(x, self._response.offset)[:, None]
            return margins, expit(margins)
        margins = self._design.times(family.matrix(x).T)
        return margins, softmax(margins, axis=1)

    def gram(self, weight: Array) -> Array:
        return self._design.gram(weight)

    def column_squares(self, weight: Array) -> Array:
        """The diagonal of `gram`."""
        return self._design.transposed(weight, power=2)

    def entry_counts(self) -> Array:
        """For each column, the rows whose steps touch it."""
        return self._design.entry_counts()

    def squared_lengths(self, units: Array) -> Array:
        """Of each row in `units`: a scale for each column, or a matrix that the rows are multiplied by."""
        if units.ndim == 1:
            return self._design.margins(units * units, power=2)
        return self._design.squared_lengths(units)

    def safe_rate(self) -> float:
        """A rate at which no one row's step overshoots, or undoes much of what the others did."""
        longest = (self.weight * self.squared_lengths(np.ones(self._design.width))).max()
        return _SAFE_SHARE / (longest / 4 + self._decay())

    def _decay(self) -> float:
        """Each row carries `1/n` of the penalty."""
        ridge = self._objective.ridge
        return 0.0 if ridge is None else ridge.uniform() / self.n_rows

    def plain_steps(self, x: Array, order: Array, rates: Array, batch: int) -> Array:
        """Step along the mean gradient of each batch of the rows in `order`."""
        coef = self._objective.family.matrix(x).copy()
        y = self._response.y[:, None]
        if len(coef) > 1:
            y = (y == np.arange(len(coef))).astype(np.float64)
        targets = Targets(y, self._response.weight, self._response.offset[:, None])
        update = Update(decay=self._decay(), intercept_rate=1.0 if self._objective.has_intercept else 0.0)
        self._run(coef, order, rates, batch, tile=self._design.tile, targets=targets, update=update)
        return coef.ravel()

    def summed_steps(self, order: Array, batch: int, *, units: Array, targets: Targets, update: Update) -> Array:
        """The coefficients reached from zero by stepping along each batch's summed gradient.

        The columns are in `units`, as for `squared_lengths`, but the constant is left as it is.
        """
        design = self._design

        def tile(rows: Array) -> Tile:
            return design.tile(rows, units) if units.ndim == 1 else Tile.of(design.rows(rows) @ units)

        coef = np.zeros((targets.y.shape[1], design.width))
        batch_sizes = np.diff(np.arange(0, len(order), batch), append=len(order)).astype(np.float64)
        self._run(coef, order, batch_sizes, batch, tile=tile, targets=targets, update=update)
        return coef

    def _run(
        self,
        coef: Array,
        order: Array,
        rates: Array,
        batch: int,
        *,
        tile: Callable[[Array], Tile],
        targets: Targets,
        update: Update,
    ) -> None:
        """Updates `coef` in place. Another thread, if there is one, gathers the next rows meanwhile."""
        most_rows = min(_TILES_AT_ONCE * self._design.tile_rows, _MOST_ROWS_AT_ONCE)
        size = batch * max(1, most_rows // batch)

        def gathered(first: int) -> tuple[object, ...]:
            rows = order[first : first + size]
            y = targets.y.take(rows, axis=0)
            weight = targets.weight.take(rows) if len(targets.weight) else np.ones(len(rows))
            offset = targets.offset.take(rows, axis=0) if len(targets.offset) else np.zeros(y.shape)
            return *tile(rows), y, weight, offset, rates[first // batch : (first + size) // batch]

        source = self._objective.source
        scale = 1.0
        for arguments in ahead(map(gathered, range(0, len(order), size)), worthwhile=source.threads > 1):
            scale = steps(*arguments, batch, *update, coef, scale)
        coef[:, 1:] *= scale
        source.tally.rows += len(order)
