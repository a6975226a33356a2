"""The binary log-loss on one block of rows."""

import math
from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array
from logitkit.losses.binomial import compiled_loss
from logitkit.sources import Block


class Totals(NamedTuple):
    rows: int
    event_rows: float
    weight: float
    event_weight: float
    least_weight: float  # Above zero.
    offset: float  # Summed with weights.

    @classmethod
    def of(cls, block: Block) -> "Totals":
        y, weight, offset = block.response
        if not len(weight):
            events = float(np.add.reduce(y))
            return cls(len(y), events, len(y), events, 1.0, float(offset.sum()) if len(offset) else 0.0)
        used = weight > 0
        least = float(weight.min(where=used, initial=math.inf))
        shift = float(offset @ weight) if len(offset) else 0.0
        return cls(int(used.sum()), float(y @ used), float(weight.sum()), float(y @ weight), least, shift)

    def merge(self, other: "Totals") -> "Totals":
        summed = Totals._make(a + b for a, b in zip(self, other, strict=True))
        return summed._replace(least_weight=min(self.least_weight, other.least_weight))

    @property
    def minority_rows(self) -> float:
        return min(self.event_rows, self.rows - self.event_rows)

    def entropy(self) -> float:
        """The loss when every row is given the overall rate."""
        parts = self.event_weight, self.weight - self.event_weight
        return sum(part * math.log(self.weight / part) for part in parts if part > 0) + 1e-300

    def log_odds(self) -> float:
        """The intercept that fits the overall rate, allowing roughly for the offset."""
        others = self.weight - self.event_weight
        if min(self.event_weight, others) <= 0:
            return 0.0
        return math.log(self.event_weight / others) - self.offset / self.weight


def evaluate(x: Array, block: Block) -> tuple[float, Array]:
    """The loss and its gradient."""
    curvatures = np.empty(block.design.n_rows)
    result = block.design.sweep(x, compiled_loss().address, block.response, curvatures)
    block.memo = (x, curvatures)
    return result


def curvature(x: Array, block: Block) -> Array:
    """Each row's second derivative with respect to its margin."""
    while (memo := block.memo) is None or memo[0] is not x:
        evaluate(x, block)
    return memo[1]


def margins(x: Array, block: Block) -> Array:
    """Each row's log-odds."""
    offset = block.response.offset
    return block.design.margins(x) + offset if len(offset) else block.design.margins(x)


def thin(stride: int, rare: float | None, block: Block) -> Block:
    """One row in `stride`, evenly spread and weighted to stand for all, plus each row of a `rare` outcome."""
    y = block.response.y
    run = min(64, max(8, len(y) // 2048))  # Adjacent rows are quick to copy in either memory order.
    runs = np.arange(-(-len(y) // (stride * run)))
    # The golden ratio's multiples fall in step with no period that the rows might have.
    firsts = (runs * stride + (runs * 0.6180339887498949 % 1 * stride).astype(np.int64)) * run
    rows = (firsts[:, None] + np.arange(run)).ravel()
    rows = rows[rows < len(y)]
    if rare is not None:
        kept = y == rare
        kept[rows] = True
        rows = np.flatnonzero(kept)
    sample = block.take(rows)
    factor = stride if rare is None else np.where(sample.response.y == rare, 1, stride)
    return sample.reweighted(sample.response.weights() * factor)
