"""Kernels for factors held as codes.

A row has one entry in each slot. `codes[s, i]` is the column of row `i`'s entry in slot `s`, or a spare
last column for a reference level. The entry is `values[s, i]` in the first `len(values)` slots, and 1 after.
"""

from numba import int64, uint64

from logitkit._support.arrays import Array
from logitkit._support.jit import helper, kernel
from logitkit._support.jit.native import call_loss
from logitkit._support.jit.simd import LANES, item, load, splat, store
from logitkit.matrix.storage.dense_kernels import tile_margins, tile_transposed
from logitkit.matrix.storage.narrow_kernels import add_products, fill_tiles

_TILE = 1024  # Rows whose values stay in the L1 cache while each slot uses them.
_PAIR_TILE = 4096  # Rows that one cross-table takes while it is in cache.


@helper
def _raised(x: float, power: int) -> float:
    return x if power == 1 else x * x if power == 2 else (x * x) * (x * x)


@helper
def _look_up(codes: Array, values: Array, at: int, power: int, coef: Array, z: Array) -> None:
    for s in range(len(values)):
        slot = codes[s, at:]
        entries = values[s, at:]
        for i in range(len(z)):
            z[i] += coef[slot[i]] * _raised(entries[i], power)
    singles = len(values) + (len(codes) - len(values)) % 4
    for s in range(len(values), singles):
        slot = codes[s, at:]
        for i in range(len(z)):
            z[i] += coef[slot[i]]
    for s in range(singles, len(codes), 4):
        a = codes[s, at:]
        b = codes[s + 1, at:]
        c = codes[s + 2, at:]
        d = codes[s + 3, at:]
        for i in range(len(z)):
            z[i] += (coef[a[i]] + coef[b[i]]) + (coef[c[i]] + coef[d[i]])


@helper
def _tally(codes: Array, values: Array, at: int, power: int, r: Array, out: Array) -> None:
    """Rows take turns among the four rows of `out`, so that a common level does not wait on its own last sum."""
    first = out[0]
    second = out[1]
    third = out[2]
    fourth = out[3]
    for s in range(len(codes)):
        slot = codes[s, at:]
        if s < len(values):
            entries = values[s, at:]
            for i in range(len(r)):
                out[uint64(i & 3), slot[i]] += r[i] * _raised(entries[i], power)
            continue
        for k in range(len(r) // 4):
            first[slot[4 * k]] += r[4 * k]
            second[slot[4 * k + 1]] += r[4 * k + 1]
            third[slot[4 * k + 2]] += r[4 * k + 2]
            fourth[slot[4 * k + 3]] += r[4 * k + 3]
        for i in range(len(r) // 4 * 4, len(r)):
            first[slot[i]] += r[i]


@kernel
def add_margins(codes: Array, values: Array, start: int, power: int, coef: Array, out: Array) -> None:
    for first in range(0, len(out), _TILE):
        _look_up(codes, values, start + first, power, coef, out[first : first + _TILE])


@kernel
def transposed(codes: Array, values: Array, start: int, power: int, r: Array, out: Array) -> None:
    for first in range(0, len(r), _TILE):
        _tally(codes, values, start + first, power, r[first : first + _TILE], out)


@kernel
def sweep(
    A: Array,
    along: None,
    across: Array,
    start: int,
    slopes: Array,
    gradient: Array,
    codes: Array,
    values: Array,
    first_code: int,
    coef: Array,
    sums: Array,
    loss: int,
    y: Array,
    weight: Array,
    offset: Array,
    z: Array,
    curvature: Array,
) -> float:
    """As for dense columns, to which the first six arguments belong."""
    value = 0.0
    for i in range(0, len(y), len(z)):
        rows = min(len(z), len(y) - i)
        tile_margins(A, along, across, None, start + i, rows, slopes, z)
        _look_up(codes, values, first_code + i, 1, coef, z[:rows])
        value += call_loss(loss, i, rows, z, curvature, y, weight, offset)
        tile_transposed(A, along, across, None, start + i, rows, z, gradient)
        _tally(codes, values, first_code + i, 1, z[:rows], sums)
    return value


@kernel
def cross_tables(codes: Array, values: Array, start: int, weight: Array, pairs: Array) -> None:
    """Add each pair of a row's entries once to `pairs`, and half of each square that is not 1."""
    for first in range(0, len(weight), _PAIR_TILE):
        at = start + first
        part = weight[first : first + _PAIR_TILE]
        for s in range(len(codes)):
            mine = codes[s, at:]
            for t in range(min(s + 1, len(values))):
                other = codes[t, at:]
                entries = values[t, at:]
                for i in range(len(part)):
                    product = part[i] * entries[i] * (values[s, at + i] if s < len(values) else 1.0)
                    pairs[mine[i], other[i]] += product / 2 if s == t else product
            for t in range(len(values), s):
                other = codes[t, at:]
                for i in range(len(part)):
                    pairs[other[i], mine[i]] += part[i]


@kernel
def numeric_products(
    A: Array,
    along: None,
    across: Array,
    start: int,
    codes: Array,
    values: Array,
    first_code: int,
    weight: Array,
    width: int,
    plain: Array,
    weighted: Array,
    lower: Array,
    sums: Array,
) -> None:
    """The numeric columns' Gram matrix, and their sums with each entry: `sums[0]` for values, `sums[1]` for ones."""
    for first in range(0, len(weight), len(plain)):
        at = first_code + first
        part = weight[first : first + len(plain)]
        fill_tiles(A, along, across, start + first, part, plain, weighted)
        add_products(plain, weighted, len(part), width, lower)
        for j in range(0, width, LANES):
            for i in range(len(part)):
                row = load(weighted, (i, j), LANES)
                for s in range(len(values)):
                    place = 0, int64(item(codes, (s, at + i))), j
                    store(sums, place, LANES, load(sums, place, LANES) + row * splat(item(values, (s, at + i))))
                for s in range(len(values), len(codes)):
                    place = 1, int64(item(codes, (s, at + i))), j
                    store(sums, place, LANES, load(sums, place, LANES) + row)


@kernel
def add_transpose(matrix: Array) -> None:
    """In place. It reads in order and skips zeros, which are nearly all of a large factor's cross-table."""
    for i in range(len(matrix)):
        for j in range(i + 1, len(matrix)):
            if matrix[i, j] != 0.0:
                matrix[j, i] += matrix[i, j]
                matrix[i, j] = 0.0
    for i in range(len(matrix)):
        matrix[i, i] *= 2
        for j in range(i):
            if matrix[i, j] != 0.0:
                matrix[j, i] = matrix[i, j]
