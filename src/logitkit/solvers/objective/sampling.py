"""A small stand-in for a large objective, from which a solver can start."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.solvers.objective.derived import on_rows, with_ridge
from logitkit.solvers.objective.objective import Objective, build_objective

_STRIDE = 8  # A sample has one row in so many. All the samples together then cost a seventh of the data.
_GOLDEN_RATIO = 0.6180339887498949  # Its multiples fall in step with no period that the rows might have.

# The rest were tuned on the benchmarks.
# The least that a sample is worth fitting on: rows in all and for each column, and likewise of its smallest class.
_LEAST_ROWS = 400
_ROWS_PER_COLUMN = 30
_LEAST_CLASS_ROWS = 10
_CLASS_ROWS_PER_COLUMN = 2
_RARE_SHARE = 0.06  # Of a class's rows, were all the classes of one size. A rarer class is kept whole.
# Adjacent rows are quick to copy in either memory order, so they are taken in runs, longer in a longer block.
_SHORTEST_RUN = 8
_LONGEST_RUN = 64
_BLOCK_ROWS_PER_RUN_ROW = 2048
_PRIOR_ROWS = 2  # A weak prior's curvature, in mean weights, on a column's own scale.


def thinned(objective: Objective) -> Objective | None:
    """An estimate from a fraction of the rows, if those would be enough to learn from."""
    totals = objective.totals
    family = objective.family
    width = objective.width
    if totals.rows < _STRIDE * max(_LEAST_ROWS, _ROWS_PER_COLUMN * width) or not family.independent_rows:
        return None
    classes = len(totals.class_rows)
    rare = [k for k, rows in enumerate(totals.class_rows) if rows * classes < _RARE_SHARE * totals.rows]
    smallest_class = min(totals.class_rows) / (2 if rare else _STRIDE)  # Of one kept whole, half is counted.
    if smallest_class < (_LEAST_CLASS_ROWS + _CLASS_ROWS_PER_COLUMN * width) / family.outputs:
        return None
    return on_rows(objective, objective.source.map(partial(_thin, rare), keep=True))


def _even_sample(n_rows: int) -> Array:
    """One run of rows from each `_STRIDE` runs."""
    length = min(_LONGEST_RUN, max(_SHORTEST_RUN, n_rows // _BLOCK_ROWS_PER_RUN_ROW))
    if n_rows < _STRIDE * length:
        return np.arange(0, n_rows, _STRIDE)
    groups = np.arange(math.ceil(n_rows / (_STRIDE * length)))
    place_in_group = (groups * _GOLDEN_RATIO % 1 * _STRIDE).astype(np.int64)
    firsts = (groups * _STRIDE + place_in_group) * length
    rows = (firsts[:, None] + np.arange(length)).ravel()
    return rows[rows < n_rows]


def _thin(rare: list[int], block: Block) -> Block:
    """Evenly spaced rows, weighted to stand for all, plus each row of the `rare` classes."""
    y = block.response.y
    rows = _even_sample(len(y))
    if rare:
        kept = np.isin(y, rare)
        kept[rows] = True
        rows = np.flatnonzero(kept)
    sample = block.take(rows)
    factor = np.where(np.isin(sample.response.y, rare), 1, _STRIDE) if rare else _STRIDE
    return sample.reweighted(sample.response.weights() * factor)


def column_scales(objective: Objective) -> tuple[Array, Array]:
    """Each column's squared scale `Σx⁴ / Σx²`, and the weight that it rests on, `(Σx²)² / Σx⁴`.

    For a flag, however rare, those are its squared value and the weight of the rows that have it.
    """

    def moments(block: Block) -> tuple[Array, Array]:
        weight = block.response.weights()
        return block.design.transposed(weight, power=2), block.design.transposed(weight, power=4)

    second, fourth = objective.source.reduce(moments)
    squared_scale = fourth / second
    squared_scale[~np.isfinite(squared_scale)] = 0.0
    return squared_scale, np.where(squared_scale > 0, second / squared_scale, 0.0)


def with_weak_prior(sample: Objective) -> tuple[Objective, float]:
    """With a weak ridge that keeps a sample's rare columns from running away; and the rarest one's rows."""
    squared_scale, column_weight = column_scales(sample)
    mean_weight = sample.totals.weight / sample.totals.rows
    prior = _PRIOR_ROWS * mean_weight * squared_scale
    prior[0] = 0.0
    least_weight = column_weight[sample.free()[: sample.width]].min(initial=np.inf)
    support = least_weight / mean_weight / sample.family.outputs
    if sample.ridge is None:
        return with_ridge(sample, prior), support
    return replace(sample, ridge=sample.ridge.plus(prior)), support


def on_each_block[T](objective: Objective, summarise: Callable[[Objective], T]) -> T:
    """The sum of `summarise` over an unpenalised objective for each block alone, computed where the block is."""
    family = objective.family
    fixed = objective.fixed
    return objective.source.reduce_apart(lambda block: summarise(replace(build_objective(block, family), fixed=fixed)))
