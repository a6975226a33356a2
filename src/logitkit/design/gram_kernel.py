"""The Gram matrix of a few dense columns. BLAS reaches a fraction of its speed on such narrow matrices."""

from typing import NamedTuple

import numpy as np

from logitkit.arrays import Array
from logitkit.jit import helper, kernel
from logitkit.jit.simd import LANES, aligned_zeros, load, prefetch, splat, store, store_transposed


@helper
def _add_row(out: Array, a: int, b: int, vector: object) -> None:
    store(out, (a, b), LANES, load(out, (a, b), LANES) + vector)


@helper
def add_products(plain: Array, weighted: Array, count: int, width: int, out: Array) -> None:
    """The lower triangle, by blocks of eight columns against eight, each held in registers."""
    for a in range(0, width, LANES):
        for b in range(0, a + 1, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
            for i in range(count):
                v, x = load(weighted, (i, b), LANES), plain[i, a:]
                s0 += splat(x[0]) * v
                s1 += splat(x[1]) * v
                s2 += splat(x[2]) * v
                s3 += splat(x[3]) * v
                s4 += splat(x[4]) * v
                s5 += splat(x[5]) * v
                s6 += splat(x[6]) * v
                s7 += splat(x[7]) * v
            _add_row(out, a, b, s0)
            _add_row(out, a + 1, b, s1)
            _add_row(out, a + 2, b, s2)
            _add_row(out, a + 3, b, s3)
            _add_row(out, a + 4, b, s4)
            _add_row(out, a + 5, b, s5)
            _add_row(out, a + 6, b, s6)
            _add_row(out, a + 7, b, s7)


@helper
def fill_tiles(
    A: Array, along: Array | None, across: Array | None, at: int, weight: Array, plain: Array, weighted: Array
) -> None:
    """Copy a row for each weight, from row `at` on, with the constant last."""
    count, p = len(weight), 0
    if along is not None:
        p = len(along)
        for i in range(count):
            for j in range(0, p, LANES):
                store(plain, (i, j), p - j, load(A, (at + i, j), p - j) - load(along, j, p - j))
                prefetch(A, (at + i + len(plain), j))
    if across is not None:
        p = len(across)
        for j in range(0, p, LANES):
            for i in range(0, count, LANES):
                for k in range(min(LANES, p - j)):
                    store(weighted, (k, 0), LANES, load(A, (j + k, at + i), count - i) - splat(across[j + k]))
                    prefetch(A, (j + k, at + i + 2 * len(plain)))
                for k in range(p - j, LANES):
                    store(weighted, (k, 0), LANES, splat(1.0 if j + k == p else 0.0))
                store_transposed(plain, (i, j), weighted)
    for i in range(count):
        for j in range(0, p + 1, LANES):
            store(weighted, (i, j), LANES, splat(weight[i]) * load(plain, (i, j), LANES))


@kernel
def narrow_gram(
    A: Array, along: Array | None, across: Array | None, start: int, weight: Array,
    width: int, plain: Array, weighted: Array, lower: Array,
) -> None:  # fmt: skip
    for first in range(0, len(weight), len(plain)):
        part = weight[first : first + len(plain)]
        fill_tiles(A, along, across, start + first, part, plain, weighted)
        add_products(plain, weighted, len(part), width, lower)


class Workspace(NamedTuple):
    """Two tiles of rows and the result, all padded to whole vectors, with the constant last."""

    width: int
    plain: Array
    weighted: Array
    lower: Array

    @classmethod
    def of(cls, width: int) -> "Workspace":
        padded = -(-width // LANES) * LANES
        plain, weighted = aligned_zeros(2, 64, padded)
        plain[:, width - 1] = 1.0
        return cls(width, plain, weighted, aligned_zeros(padded, padded))

    def order(self) -> Array:
        """Where each of the design's columns is."""
        return np.arange(-1, self.width - 1) % self.width

    def gram(self) -> Array:
        order = self.order()
        return self.lower[np.maximum.outer(order, order), np.minimum.outer(order, order)]
