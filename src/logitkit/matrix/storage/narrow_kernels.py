"""Products of a few dense columns. BLAS reaches a fraction of its speed on such narrow matrices."""

from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.jit import helper, kernel
from logitkit._support.jit.simd import (
    LANES,
    ONE_REGISTER,
    aligned_zeros,
    item,
    load,
    prefetch,
    splat,
    store,
    store_transposed,
    totals,
)

_TILE = 64  # Rows, so that a tile and its weighted copy stay in the nearest caches.


@helper
def _add_row(out: Array, a: int, b: int, vector: object) -> None:
    store(out, (a, b), LANES, load(out, (a, b), LANES) + vector)


@helper
def add_products(plain: Array, weighted: Array, count: int, width: int, out: Array) -> None:
    """The lower triangle, by blocks that are each held in registers."""
    if ONE_REGISTER:
        _add_by_eights(plain, weighted, count, width, out)
    else:
        _add_by_fours(plain, weighted, count, width, out)


@helper
def _add_by_fours(plain: Array, weighted: Array, count: int, width: int, out: Array) -> None:
    for a in range(0, width, 4):
        for b in range(0, a + 1, LANES):
            s0 = s1 = s2 = s3 = splat(0.0)
            for i in range(count):
                v = load(weighted, (i, b), LANES)
                s0 += splat(item(plain, (i, a))) * v
                s1 += splat(item(plain, (i, a + 1))) * v
                s2 += splat(item(plain, (i, a + 2))) * v
                s3 += splat(item(plain, (i, a + 3))) * v
            _add_row(out, a, b, s0)
            _add_row(out, a + 1, b, s1)
            _add_row(out, a + 2, b, s2)
            _add_row(out, a + 3, b, s3)


@helper
def _add_by_eights(plain: Array, weighted: Array, count: int, width: int, out: Array) -> None:
    for a in range(0, width, LANES):
        for b in range(0, a + 1, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
            for i in range(count):
                v = load(weighted, (i, b), LANES)
                x = plain[i, a:]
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
def _fill_tile(
    A: Array, along: Array | None, across: Array | None, at: int, count: int, plain: Array, scratch: Array
) -> None:
    """Copy `count` rows from row `at` on, with the constant last."""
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
                    store(scratch, (k, 0), LANES, load(A, (j + k, at + i), count - i) - splat(across[j + k]))
                    prefetch(A, (j + k, at + i + 2 * len(plain)))
                for k in range(p - j, LANES):
                    store(scratch, (k, 0), LANES, splat(1.0 if j + k == p else 0.0))
                store_transposed(plain, (i, j), scratch)


@helper
def fill_tiles(
    A: Array, along: Array | None, across: Array | None, at: int, weight: Array, plain: Array, weighted: Array
) -> None:
    _fill_tile(A, along, across, at, len(weight), plain, weighted)
    for i in range(len(weight)):
        for j in range(0, plain.shape[1], LANES):
            store(weighted, (i, j), LANES, splat(weight[i]) * load(plain, (i, j), LANES))


@kernel
def narrow_gram(
    A: Array,
    along: Array | None,
    across: Array | None,
    start: int,
    weight: Array,
    width: int,
    plain: Array,
    weighted: Array,
    lower: Array,
) -> None:
    for first in range(0, len(weight), len(plain)):
        part = weight[first : first + len(plain)]
        fill_tiles(A, along, across, start + first, part, plain, weighted)
        add_products(plain, weighted, len(part), width, lower)


@kernel
def narrow_lengths(
    A: Array,
    along: Array | None,
    across: Array | None,
    start: int,
    out: Array,
    width: int,
    plain: Array,
    scratch: Array,
    matrix: Array,
) -> None:
    """The squared length of each row of `X @ matrix`. Four rows at a time share each load of `matrix`."""
    for first in range(0, len(out), len(plain)):
        count = min(len(plain), len(out) - first)
        _fill_tile(A, along, across, start + first, count, plain, scratch)
        for i in range(0, count, 4):
            sum_a = sum_b = sum_c = sum_d = splat(0.0)
            for j in range(0, matrix.shape[1], LANES):
                a = b = c = d = splat(0.0)
                for k in range(width):
                    line = load(matrix, (k, j), LANES)
                    a += line * splat(item(plain, (i, k)))
                    b += line * splat(item(plain, (i + 1, k)))
                    c += line * splat(item(plain, (i + 2, k)))
                    d += line * splat(item(plain, (i + 3, k)))
                sum_a = sum_a + a * a
                sum_b = sum_b + b * b
                sum_c = sum_c + c * c
                sum_d = sum_d + d * d
            store(out, first + i, min(count - i, 4), totals(sum_a, sum_b, sum_c, sum_d))


class Workspace(NamedTuple):
    """Two tiles of rows and a square, all padded to whole vectors, with the constant last."""

    width: int
    plain: Array
    weighted: Array
    square: Array

    @classmethod
    def of(cls, width: int) -> Workspace:
        padded = -(-width // LANES) * LANES
        room = aligned_zeros(2 * _TILE + padded, padded)
        room[:_TILE, width - 1] = 1.0
        return cls(width, room[:_TILE], room[_TILE : 2 * _TILE], room[2 * _TILE :])

    def order(self) -> Array:
        """Where each of the design's columns is."""
        return np.arange(-1, self.width - 1) % self.width

    def gram(self) -> Array:
        """From the square's lower triangle."""
        order = self.order()
        return self.square[np.maximum.outer(order, order), np.minimum.outer(order, order)]
