"""Rows in this process's memory, shared out among threads."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import pairwise

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.threads import computing, each, fold, thread_count
from logitkit.matrix.source import Block, Source, Tally, add
from logitkit.matrix.storage import as_design

_NARROW = 32  # Columns, below which a Hessian is too small for BLAS to start threads.
_REPEATED_ROWS = 1e-10  # Added to the diagonal of the rows' products, as a share, since rows may repeat.
_COLUMNS_AT_ONCE = 512  # A copy of so many lets BLAS run at speed, and stays small.


def block_bounds(n_rows: int, width: int, pass_cost: float, n_jobs: int | None) -> tuple[list[int], int]:
    """Where blocks of rows begin and end, and how many threads they are for."""
    if pass_cost < 2 * costs.LEAST_PER_THREAD:
        return [0, n_rows], 1
    threads = max(1, min(thread_count(n_jobs), int(pass_cost / costs.LEAST_PER_THREAD)))
    count = threads * math.ceil(pass_cost / threads / costs.most_per_block(width))
    return sorted({n_rows * k // count for k in range(count + 1)}), threads


class InMemory(Source):
    def __init__(self, blocks: list[Block], threads: int, whole: Callable[[], Block] | None, tally: Tally) -> None:
        self.is_in_memory = whole is not None
        self._whole = whole or super().whole
        self.tally = tally
        self.blocks = blocks
        self.width = blocks[0].design.width
        self.centre = blocks[0].design.centre
        self.is_dense = blocks[0].design.is_dense
        self.rounding = blocks[0].design.rounding
        self.n_rows = 0
        self.pass_cost = 0.0
        for block in blocks:
            self.n_rows += block.design.n_rows
            self.pass_cost += block.design.pass_cost
        self.threads = threads if self.pass_cost >= costs.LEAST_PER_THREAD else 1

    @classmethod
    def split(cls, rows: Block, n_jobs: int | None = None, pass_factor: float = 1.0) -> InMemory:
        design = rows.design
        bounds, threads = block_bounds(
            design.n_rows, design.width * int(pass_factor), design.pass_cost * pass_factor, n_jobs
        )
        blocks = [rows] if len(bounds) == 2 else [rows.slice(*ends) for ends in pairwise(bounds)]
        return cls(blocks, threads, lambda: rows, Tally())

    @cached_property
    def gram_cost(self) -> float:
        return sum([block.design.gram_cost for block in self.blocks])

    def reduce[T](self, summarise: Callable[[Block], T], merge: Callable[[T, T], T] = add) -> T:
        self.tally.rows += self.n_rows
        if len(self.blocks) == 1:
            return summarise(self.blocks[0])
        return fold(self.blocks, summarise, merge, self.threads)

    def map(self, change: Callable[[Block], Block], keep: bool = False) -> InMemory:
        blocks = each(change, self.blocks, self.threads)
        whole = (lambda: change(self._whole())) if self.is_in_memory else None
        return InMemory(blocks, self.threads, whole, self.tally)

    def map_each(self, changes: Sequence[Callable[[Block], Block]]) -> InMemory:
        blocks = [change(block) for change, block in zip(changes, self.blocks, strict=True)]
        return InMemory(blocks, self.threads, None, self.tally)

    def whole(self) -> Block:
        return self.blocks[0] if len(self.blocks) == 1 else self._whole()

    def factored_rows(self, scale: Array) -> tuple[Array, Source] | None:
        from scipy.linalg import lapack

        block = self.whole()
        rows = np.arange(self.n_rows)
        products = np.zeros((self.n_rows, self.n_rows))
        for first in range(1, self.width, _COLUMNS_AT_ONCE):
            chosen = np.r_[0, first : min(first + _COLUMNS_AT_ONCE, self.width)]
            unit = np.r_[0.0, scale[chosen[1:] - 1]]
            part = block.design.columns(chosen).pack(rows, np.ones(self.n_rows), unit, np.float64)
            products += part @ part.T
        products.flat[:: self.n_rows + 1] *= 1 + _REPEATED_ROWS
        lower, failed = lapack.dpotrf(products, lower=1)
        if failed or not np.isfinite(lower.diagonal()).all():
            return None
        square = Block(as_design(lower, centred=False), block.response)
        return lower, InMemory.split(square, n_jobs=1)

    def working(self) -> AbstractContextManager[object]:
        tiny = self.pass_cost < costs.TOO_SMALL_FOR_BLAS_THREADS and self.width < _NARROW
        return np.errstate(all="ignore") if tiny else computing()
