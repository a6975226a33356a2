"""A small stand-in for a large objective, from which a solver can start."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.solvers.objective.derived import on_rows, with_ridge
from logitkit.solvers.objective.objective import Objective, build_objective

T = TypeVar("T")
_STRIDE = 8
_RARE_SHARE = 0.06  # Of a class's rows, were all the classes of one size.


def thinned(objective: Objective) -> Objective | None:
    """An estimate from a fraction of the rows, if those would be enough to learn from."""
    totals = objective.totals
    width = objective.width
    if totals.rows < _STRIDE * max(400, 30 * width) or not objective.family.independent_rows:
        return None
    rare = [k for k, rows in enumerate(totals.class_rows) if rows * len(totals.class_rows) < _RARE_SHARE * totals.rows]
    if min(totals.class_rows) / (2 if rare else _STRIDE) < (10 + 2 * width) / objective.family.outputs:
        return None
    return on_rows(objective, objective.source.map(partial(_thin, rare), keep=True))


def _thin(rare: list[int], block: Block) -> Block:
    """Evenly spread rows, weighted to stand for all, plus each row of the `rare` classes."""
    y = block.response.y
    run = min(64, max(8, len(y) // 2048))  # Adjacent rows are quick to copy in either memory order.
    runs = np.arange(-(-len(y) // (_STRIDE * run)))
    # The golden ratio's multiples fall in step with no period that the rows might have.
    firsts = (runs * _STRIDE + (runs * 0.6180339887498949 % 1 * _STRIDE).astype(np.int64)) * run
    rows = (firsts[:, None] + np.arange(run)).ravel()
    rows = rows[rows < len(y)] if len(y) >= _STRIDE * run else np.arange(0, len(y), _STRIDE)
    if rare:
        kept = np.isin(y, rare)
        kept[rows] = True
        rows = np.flatnonzero(kept)
    sample = block.take(rows)
    factor = np.where(np.isin(sample.response.y, rare), 1, _STRIDE) if rare else _STRIDE
    return sample.reweighted(sample.response.weights() * factor)


def column_scales(objective: Objective) -> tuple[Array, Array]:
    """For a flag, however rare, its squared height `Σx⁴ / Σx²` and its weight `(Σx²)² / Σx⁴`; so for any column."""

    def moments(block: Block) -> tuple[Array, Array]:
        weight = block.response.weights()
        return block.design.transposed(weight, 2), block.design.transposed(weight, 4)

    second, fourth = objective.source.reduce(moments)
    height = fourth / second
    height[~np.isfinite(height)] = 0.0
    return height, np.where(height > 0, second / height, 0.0)


def with_weak_prior(sample: Objective) -> tuple[Objective, float]:
    """With a weak ridge that keeps a sample's rare columns from running away; and the rarest one's rows."""
    height, weight = column_scales(sample)
    row = sample.totals.weight / sample.totals.rows
    prior = 2 * row * height
    prior[0] = 0.0
    support = weight[sample.free()[: sample.width]].min(initial=np.inf) / row / sample.family.outputs
    if sample.ridge is None:
        return with_ridge(sample, prior), support
    return replace(sample, ridge=sample.ridge.plus(prior)), support


def on_each_block(objective: Objective, summarise: Callable[[Objective], T]) -> T:
    """The sum of `summarise` over an unpenalised objective for each block alone, computed where the block is."""
    family = objective.family
    fixed = objective.fixed
    return objective.source.reduce_apart(lambda block: summarise(replace(build_objective(block, family), fixed=fixed)))
