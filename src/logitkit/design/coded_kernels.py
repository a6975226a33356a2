"""Kernels for factors held as codes.

A row has one entry in each slot. `codes[s, i]` is the column of row `i`'s entry in slot `s`, or a spare
last column for a reference level. The entry is `values[s, i]` in the first `len(values)` slots, and 1 after.
"""

from numba import int64, uint64

from logitkit.arrays import Array
from logitkit.jit import helper, kernel
from logitkit.jit.simd import LANES, load, splat, store

_TILE = 2048


@helper
def _raised(x: float, power: int) -> float:
    return x if power == 1 else x * x if power == 2 else (x * x) * (x * x)


@kernel
def add_margins(codes: Array, values: Array, start: int, power: int, coef: Array, out: Array) -> None:
    for first in range(0, len(out), _TILE):
        z = out[first : first + _TILE]
        for s in range(len(codes)):
            slot = codes[s, start + first :]
            if s < len(values):
                entries = values[s, start + first :]
                for i in range(len(z)):
                    z[i] += coef[slot[i]] * _raised(entries[i], power)
            else:
                for i in range(len(z)):
                    z[i] += coef[slot[i]]


@kernel
def transposed(codes: Array, values: Array, start: int, power: int, r: Array, out: Array) -> None:
    """Rows take turns among the four rows of `out`, so that a common level does not wait on its own last sum."""
    for first in range(0, len(r), _TILE):
        part = r[first : first + _TILE]
        for s in range(len(codes)):
            slot = codes[s, start + first :]
            if s < len(values):
                entries = values[s, start + first :]
                for i in range(len(part)):
                    out[uint64(i & 3), slot[i]] += part[i] * _raised(entries[i], power)
            else:
                for i in range(len(part)):
                    out[uint64(i & 3), slot[i]] += part[i]


@kernel
def cross_tables(
    codes: Array, values: Array, rows: Array, weight: Array, numeric: Array, pairs: Array, sums: Array
) -> None:
    """Add each pair of a row's entries once to `pairs`, and each entry times the row of `numeric` to `sums`."""
    for i in range(len(rows)):
        row = uint64(rows[i])
        for s in range(len(codes)):
            column = codes[s, row]
            x = weight[i] * values[s, row] if s < len(values) else weight[i]
            line = pairs[column]
            line[column] += 0.5 * x * values[s, row] if s < len(values) else 0.5 * x
            for t in range(min(s, len(values))):
                line[codes[t, row]] += x * values[t, row]
            for t in range(len(values), s):
                line[codes[uint64(t), row]] += x
            for j in range(0, numeric.shape[1], LANES):
                at, count = (int64(column), j), numeric.shape[1] - j
                store(sums, at, LANES, load(sums, at, LANES) + splat(x) * load(numeric, (i, j), count))
