"""Kernels for compressed sparse rows. Entries may be unsorted or repeated; repeats add up.

Indices are unsigned, which spares Numba's test for negative ones. `pairs` holds each column's input
and output side by side, so that a row's scatter finds the cache lines that its gather just loaded.
"""

from numba import int64, uint64

from logitkit._support.arrays import Array
from logitkit._support.jit import helper, kernel
from logitkit._support.jit.native import add_loosely, call_loss
from logitkit._support.jit.simd import LANES, load, splat, store


@helper
def _entry(data: Array, k: int, power: int | None) -> float:
    x = data[k] * 1.0
    if power is not None:
        x = x * x if power == 2 else (x * x) * (x * x)
    return x


@helper
def _gather(starts: Array, columns: Array, data: Array, i: int, pairs: Array) -> float:
    margin = 0.0
    for k in range(uint64(starts[i]), uint64(starts[i + 1])):
        margin = add_loosely(margin, data[k] * pairs[uint64(2) * columns[k] + uint64(2)])
    return margin + pairs[0]


@helper
def _scatter(starts: Array, columns: Array, data: Array, power: int | None, i: int, r: float, pairs: Array) -> None:
    pairs[1] += r
    for k in range(uint64(starts[i]), uint64(starts[i + 1])):
        pairs[uint64(2) * columns[k] + uint64(3)] += r * _entry(data, k, power)


@kernel
def margins(starts: Array, columns: Array, data: Array, power: int | None, coef: Array, out: Array) -> None:
    for i in range(len(out)):
        margin = 0.0
        for k in range(uint64(starts[i]), uint64(starts[i + 1])):
            margin = add_loosely(margin, _entry(data, k, power) * coef[columns[k] + uint64(1)])
        out[i] = margin + coef[0]


@kernel
def transposed(starts: Array, columns: Array, data: Array, power: int | None, r: Array, pairs: Array) -> None:
    for i in range(len(r)):
        _scatter(starts, columns, data, power, i, r[i], pairs)


@kernel
def curvature_product(starts: Array, columns: Array, data: Array, curvature: Array, pairs: Array) -> None:
    for i in range(len(curvature)):
        r = curvature[i] * _gather(starts, columns, data, i, pairs)
        _scatter(starts, columns, data, None, i, r, pairs)


@kernel
def sweep(
    starts: Array,
    columns: Array,
    data: Array,
    loss: int,
    y: Array,
    weight: Array,
    offset: Array,
    z: Array,
    curvature: Array,
    pairs: Array,
) -> float:
    value = 0.0
    for first in range(0, len(y), len(z)):
        rows = min(len(z), len(y) - first)
        for i in range(rows):
            z[i] = _gather(starts, columns, data, first + i, pairs)
        value += call_loss(loss, first, rows, z, curvature, y, weight, offset)
        for i in range(rows):
            _scatter(starts, columns, data, None, first + i, z[i], pairs)
    return value


@kernel
def half_gram(starts: Array, columns: Array, data: Array, rows: Array, weight: Array, out: Array) -> None:
    """Add each pair of a row's entries once, so that the Gram matrix is `out + out.T`."""
    for i in range(len(rows)):
        first = uint64(starts[rows[i]])
        stop = uint64(starts[rows[i] + 1])
        out[0, 0] += 0.5 * weight[i]
        for a in range(first, stop):
            line = out[columns[a] + uint64(1)]
            x = weight[i] * data[a]
            line[0] += x
            line[columns[a] + uint64(1)] += 0.5 * x * data[a]
            for b in range(first, a):
                line[columns[b] + uint64(1)] += x * data[b]


@kernel
def pack(starts: Array, columns: Array, data: Array, rows: Array, root: Array, scale: Array, out: Array) -> None:
    for i in range(len(rows)):
        out[i, 0] = root[i] * scale[0]
        for k in range(uint64(starts[rows[i]]), uint64(starts[rows[i] + 1])):
            j = columns[k] + uint64(1)
            out[i, j] += data[k] * scale[j] * root[i]


@kernel
def times(starts: Array, columns: Array, data: Array, matrix: Array, out: Array) -> None:
    for i in range(len(out)):
        for c in range(0, out.shape[1], LANES):
            count = out.shape[1] - c
            z = load(matrix, (0, c), count)
            for k in range(uint64(starts[i]), uint64(starts[i + 1])):
                z += splat(data[k]) * load(matrix, (int64(columns[k]) + 1, c), count)
            store(out, (i, c), count, z)


@kernel
def transposed_times(starts: Array, columns: Array, data: Array, power: int | None, r: Array, out: Array) -> None:
    for i in range(len(r)):
        for c in range(0, r.shape[1], LANES):
            part = load(r, (i, c), r.shape[1] - c)
            store(out, (0, c), LANES, load(out, (0, c), LANES) + part)
            for k in range(uint64(starts[i]), uint64(starts[i + 1])):
                at = int64(columns[k]) + 1, c
                store(out, at, LANES, load(out, at, LANES) + splat(_entry(data, k, power)) * part)


@kernel
def quadratic_forms(starts: Array, columns: Array, data: Array, matrix: Array, out: Array) -> None:
    for i in range(len(out)):
        first = uint64(starts[i])
        form = matrix[0, 0]
        for a in range(first, uint64(starts[i + 1])):
            line = matrix[columns[a] + uint64(1)]
            half = line[0] + 0.5 * data[a] * line[columns[a] + uint64(1)]
            for b in range(first, a):
                half += data[b] * line[columns[b] + uint64(1)]
            form += 2.0 * data[a] * half
        out[i] = form


@kernel
def select_columns(
    starts: Array, columns: Array, data: Array, moved: Array, new_starts: Array, new_columns: Array, new_data: Array
) -> None:
    """Keep the entries whose column has a place in `moved`, without a branch to mispredict."""
    count = uint64(0)
    for i in range(len(starts) - 1):
        for k in range(uint64(starts[i]), uint64(starts[i + 1])):
            place = moved[columns[k]]
            new_columns[count] = place
            new_data[count] = data[k]
            count += uint64(place >= 0)
        new_starts[i + 1] = count


@kernel
def count_selected(columns: Array, moved: Array) -> int:
    count = 0
    for k in range(len(columns)):
        count += moved[columns[k]] >= 0
    return count


@kernel
def renumber(columns: Array, moved: Array, new_columns: Array) -> bool:
    """False at the first entry whose column has no place."""
    for k in range(len(columns)):
        place = moved[columns[k]]
        if place < 0:
            return False
        new_columns[k] = place
    return True


@kernel
def first_uses(columns: Array, is_seen: Array, out: Array) -> int:
    """List each column once, counting the constant as 0. `out` needs one place to spare."""
    count = uint64(1)
    for k in range(len(columns)):
        out[count] = columns[k] + uint64(1)
        count += uint64(not is_seen[columns[k]])
        is_seen[columns[k]] = True
    return count


@kernel
def has_repeats(starts: Array, columns: Array, last_rows: Array) -> bool:
    """Whether any row has two entries in one column. `last_rows` starts as -1 for each column."""
    for i in range(len(starts) - 1):
        for k in range(uint64(starts[i]), uint64(starts[i + 1])):
            if last_rows[columns[k]] == i:
                return True
            last_rows[columns[k]] = i
    return False
