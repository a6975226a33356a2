"""Kernels for a dense matrix in either memory order, of any number type.

`A` is the matrix with its fast axis last, so a "line" `A[k]` is a row of C-ordered data and a column of
Fortran-ordered data. Both products are then one of two moves, `_dots` or `_combine`, with their roles
swapped. The columns' centres come as `along` (lines are rows) or as `across` (lines are columns); the
other is None, and Numba compiles only the branches that apply. So too `power`, which is None for the
values themselves, or 2 or 4.
"""

from typing import Any

from logitkit._support.arrays import Array
from logitkit._support.jit import helper, kernel
from logitkit._support.jit.native import add_loosely, call_loss
from logitkit._support.jit.simd import LANES, item, load, prefetch, splat, store, total, totals

# Rows that `transposed_many` keeps in cache while every vector uses them, stored by rows and by columns.
_PATCH = 16
_RUN = 2048
# How far ahead scattered reads are prefetched, to cover the wait for memory. Tuned.
_ROWS_AHEAD = 8
_VALUES_AHEAD = 256
_VECTORS_AHEAD = 8

Centre = Array | None
Power = int | None
Window = tuple[int, int, int, int]  # First line, lines, first position, positions.


@helper
def _read(A: Array, along: Centre, across: Centre, power: Power, k: int, j: int, count: int, ahead: int) -> Any:
    x = load(A, (k, j), count)
    if along is not None:
        x = x - load(along, j, count)
        prefetch(A, (k + ahead, j))
    if across is not None:
        x = x - splat(across[k])
        prefetch(A, (k, j + ahead))
    if power is not None:
        x = x * x
        if power == 4:
            x = x * x
    return x


@helper
def _dots(A: Array, along: Centre, across: Centre, power: Power, window: Window, v: Array, out: Array) -> None:
    """out[k] += line k · v. Four lines at a time share each load of `v`."""
    first, lines, begin, length = window
    last = first + lines - 1
    ahead = length if along is None else lines
    for k in range(0, lines, 4):
        a = first + k
        b = min(a + 1, last)
        c = min(a + 2, last)
        d = min(a + 3, last)
        sum_a = sum_b = sum_c = sum_d = splat(0.0)
        for j in range(0, length, LANES):
            at = begin + j
            count = length - j
            factor = load(v, j, count)
            sum_a += factor * _read(A, along, across, power, a, at, count, ahead)
            sum_b += factor * _read(A, along, across, power, b, at, count, ahead)
            sum_c += factor * _read(A, along, across, power, c, at, count, ahead)
            sum_d += factor * _read(A, along, across, power, d, at, count, ahead)
        store(out, k, min(lines - k, 4), load(out, k, min(lines - k, 4)) + totals(sum_a, sum_b, sum_c, sum_d))


@helper
def _combine(A: Array, along: Centre, across: Centre, power: Power, window: Window, v: Array, out: Array) -> None:
    """out += sum of v[k] * line k. Four lines at a time share each store to `out`."""
    first, lines, begin, length = window
    last = first + lines - 1
    ahead = length if along is None else lines
    for k in range(0, lines, 4):
        a = first + k
        b = min(a + 1, last)
        c = min(a + 2, last)
        d = min(a + 3, last)
        v_a = splat(v[k])
        v_b = splat(v[k + 1] if k + 1 < lines else 0.0)
        v_c = splat(v[k + 2] if k + 2 < lines else 0.0)
        v_d = splat(v[k + 3] if k + 3 < lines else 0.0)
        for j in range(0, length, LANES):
            at = begin + j
            count = length - j
            part = v_a * _read(A, along, across, power, a, at, count, ahead)
            part += v_b * _read(A, along, across, power, b, at, count, ahead)
            part += v_c * _read(A, along, across, power, c, at, count, ahead)
            part += v_d * _read(A, along, across, power, d, at, count, ahead)
            store(out, j, count, load(out, j, count) + part)


@helper
def tile_margins(
    A: Array, along: Centre, across: Centre, power: Power, start: int, rows: int, coef: Array, z: Array
) -> None:
    for i in range(rows):
        z[i] = coef[0]
    if along is not None:
        _dots(A, along, across, power, (start, rows, 0, len(along)), coef[1:], z)
    if across is not None:
        _combine(A, along, across, power, (0, len(across), start, rows), coef[1:], z)


@helper
def tile_transposed(
    A: Array, along: Centre, across: Centre, power: Power, start: int, rows: int, r: Array, out: Array
) -> None:
    ones = 0.0
    for i in range(rows):
        ones = add_loosely(ones, r[i])
    out[0] += ones
    if along is not None:
        _combine(A, along, across, power, (start, rows, 0, len(along)), r, out[1:])
    if across is not None:
        _dots(A, along, across, power, (0, len(across), start, rows), r, out[1:])


@kernel
def margins(
    A: Array, along: Centre, across: Centre, start: int, tile: int, power: Power, coef: Array, out: Array
) -> None:
    """out = X coef, for the rows from `start` on."""
    for i in range(0, len(out), tile):
        tile_margins(A, along, across, power, start + i, min(tile, len(out) - i), coef, out[i:])


@kernel
def transposed(
    A: Array, along: Centre, across: Centre, start: int, tile: int, power: Power, r: Array, out: Array
) -> None:
    """out += X' r."""
    for i in range(0, len(r), tile):
        tile_transposed(A, along, across, power, start + i, min(tile, len(r) - i), r[i:], out)


@kernel
def sweep(
    A: Array,
    along: Centre,
    across: Centre,
    start: int,
    tile: int,
    coef: Array,
    loss: int,
    y: Array,
    weight: Array,
    offset: Array,
    z: Array,
    curvature: Array,
    gradient: Array,
) -> float:
    """Margins, loss and gradient in one trip through memory: each tile is used twice while it is in cache."""
    value = 0.0
    for i in range(0, len(y), tile):
        rows = min(tile, len(y) - i)
        tile_margins(A, along, across, None, start + i, rows, coef, z)
        value += call_loss(loss, i, rows, z, curvature, y, weight, offset)
        tile_transposed(A, along, across, None, start + i, rows, z, gradient)
    return value


@kernel
def curvature_product(
    A: Array,
    along: Centre,
    across: Centre,
    start: int,
    tile: int,
    curvature: Array,
    v: Array,
    z: Array,
    out: Array,
) -> None:
    """out += X' diag(curvature) X v, in one trip through memory."""
    for i in range(0, len(curvature), tile):
        rows = min(tile, len(curvature) - i)
        tile_margins(A, along, across, None, start + i, rows, v, z)
        for k in range(rows):
            z[k] *= curvature[i + k]
        tile_transposed(A, along, across, None, start + i, rows, z, out)


@kernel
def pack(
    A: Array, along: Centre, across: Centre, start: int, rows: Array, root: Array, scale: Array, out: Array
) -> None:
    """Copy chosen rows, led by the constant, times `root` by row and `scale` by column, in `A`'s layout."""
    if along is not None:
        for i in range(len(rows)):
            store(out, (i, max(out.shape[1] - LANES, 0)), out.shape[1], splat(0.0))  # Clears any padding.
            out[i, 0] = root[i] * scale[0]
            factor = splat(root[i])
            ahead = rows[min(i + _ROWS_AHEAD, len(rows) - 1)] - rows[i]
            for j in range(0, len(along), LANES):
                count = len(along) - j
                x = _read(A, along, across, None, start + rows[i], j, count, ahead)
                store(out, (i, j + 1), count, x * load(scale, j + 1, count) * factor)
    if across is not None:
        for i in range(len(rows)):
            out[0, i] = root[i] * scale[0]
        for j in range(len(scale), len(out)):
            for i in range(len(rows)):
                out[j, i] = 0.0
        for j in range(len(across)):
            centre = across[j]
            unit = scale[j + 1]
            for i in range(len(rows)):
                out[j + 1, i] = (item(A, (j, start + rows[i])) - centre) * unit * root[i]


@kernel
def gather(A: Array, start: int, rows: Array, out: Array) -> None:
    """Copy chosen rows as they are, where lines are columns."""
    for j in range(len(out)):
        for i in range(len(rows)):
            prefetch(A, (j, start + rows[min(i + _VALUES_AHEAD, len(rows) - 1)]))
            out[j, i] = item(A, (j, start + rows[i]))


@kernel
def transposed_many(A: Array, along: Centre, across: Centre, start: int, R: Array, out: Array) -> None:
    """out[k] += X' R[k], without the constant, for a multiple of four k. Each four share every load of X."""
    n = R.shape[1]
    p = out.shape[1] - 1
    if along is not None:
        for first in range(0, n, _PATCH):
            for j in range(0, p, LANES):
                centre = load(along, j, p - j)
                count = p - j
                for i in range(first, min(first + _PATCH, n)):
                    prefetch(A, (start + i, j + _VECTORS_AHEAD * LANES))
                for k in range(0, len(R), 4):
                    a = load(out, (k, j + 1), count)
                    b = load(out, (k + 1, j + 1), count)
                    c = load(out, (k + 2, j + 1), count)
                    d = load(out, (k + 3, j + 1), count)
                    for i in range(first, min(first + _PATCH, n)):
                        x = load(A, (start + i, j), count) - centre
                        a += x * splat(item(R, (k, i)))
                        b += x * splat(item(R, (k + 1, i)))
                        c += x * splat(item(R, (k + 2, i)))
                        d += x * splat(item(R, (k + 3, i)))
                    for step, sums in enumerate((a, b, c, d)):
                        store(out, (k + step, j + 1), count, sums)
    if across is not None:
        for first in range(0, n, _RUN):
            for j in range(p):
                for k in range(0, len(R), 4):
                    a = b = c = d = splat(0.0)
                    for i in range(first, min(first + _RUN, n), LANES):
                        x = load(A, (j, start + i), n - i) - splat(across[j])
                        a += x * load(R, (k, i), n - i)
                        b += x * load(R, (k + 1, i), n - i)
                        c += x * load(R, (k + 2, i), n - i)
                        d += x * load(R, (k + 3, i), n - i)
                    for step, sums in enumerate((a, b, c, d)):
                        out[k + step, j + 1] += total(sums)
