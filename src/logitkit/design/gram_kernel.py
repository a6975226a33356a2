"""The Gram matrix of a few dense columns. BLAS reaches a fraction of its speed on such narrow matrices."""

from numba import uint64

from logitkit.arrays import Array
from logitkit.jit import helper, kernel
from logitkit.jit.simd import LANES, load, prefetch, splat, store


@helper
def _add_row(out: Array, a: int, b: int, vector: object) -> None:
    store(out, (a, b), LANES, load(out, (a, b), LANES) + vector)


@helper
def _add_products(plain: Array, weighted: Array, count: int, width: int, out: Array) -> None:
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


@kernel
def narrow_gram(
    A: Array, along: Array | None, across: Array | None, start: int, weight: Array,
    plain: Array, weighted: Array, out: Array,
) -> None:  # fmt: skip
    """`plain` and `weighted` are zeroed scratch tiles. In them and in `out` the constant comes last."""
    for first in range(0, len(weight), len(plain)):
        count, at, p = min(len(plain), len(weight) - first), start + first, 0
        if along is not None:
            p = len(along)
            for i in range(count):
                for j in range(0, p, LANES):
                    store(plain, (i, j), p - j, load(A, (at + i, j), p - j) - load(along, j, p - j))
                    prefetch(A, (at + i + len(plain), j))
        if across is not None:
            p = len(across)
            for j in range(p):
                column, centre = A[j, at:], across[j]
                for i in range(0, count, LANES):
                    prefetch(A, (j, at + i + 2 * len(plain)))
                for i in range(count):
                    plain[uint64(i), uint64(j)] = column[i] - centre
        for i in range(count):
            plain[i, p] = 1.0
        for i in range(count):
            for j in range(0, p + 1, LANES):
                store(weighted, (i, j), LANES, splat(weight[first + i]) * load(plain, (i, j), LANES))
        _add_products(plain, weighted, count, p + 1, out)
