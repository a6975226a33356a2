"""One contract for every way of storing X, judged by plain dense arithmetic."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from logitkit.design import Response, as_design
from logitkit.design.extended import Extended
from logitkit.losses.binomial import compiled_loss


def wrapped(convert):
    return lambda X: (as_design(convert(X), centred=True), X)


def with_repeats(X):
    half = sparse.csr_array(X / 2)
    return sparse.csr_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), X.shape)


KINDS = {
    "c": wrapped(np.ascontiguousarray),
    "fortran": wrapped(np.asfortranarray),
    "strided": wrapped(lambda X: X[:, ::-1].repeat(2, axis=1)[:, ::-2]),
    "float32": wrapped(lambda X: X.astype(np.float32)),
    "int16": wrapped(lambda X: X.astype(np.int16)),
    "csr": wrapped(sparse.csr_array),
    "csr with repeats": wrapped(with_repeats),
    "extended": lambda X: (Extended(as_design(X, centred=True), X[:, :1] ** 2), np.c_[X, X[:, 0] ** 2]),
}


@pytest.mark.parametrize("shape", [(3, 1), (37, 9), (1100, 27)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_verb(kind, shape):
    rng = np.random.default_rng(0)
    whole, X = KINDS[kind](rng.integers(-4, 5, shape) * (rng.random(shape) < 0.4) * 1.0)
    A = np.column_stack([np.ones(len(X)), X - whole.centre])
    chosen = np.arange(0, len(A), 2)
    for design, part in (whole, A), (whole.slice(1, len(A)), A[1:]), (whole.take(chosen), A[chosen]):
        check(design, part, rng, powers="repeats" not in kind)


def check(design, A, rng, powers):
    def same(got, expected, tolerance=1e-10):
        np.testing.assert_allclose(got, expected, atol=tolerance * (1 + np.abs(expected).max()))

    n, width = A.shape
    b, w, offset, y = rng.normal(size=width) / 4, rng.random(n), rng.normal(size=n), rng.random(n)
    same(design.margins(b), A @ b)
    same(design.transposed(w), A.T @ w)
    same(design.curvature_product(w, b), A.T @ (w * (A @ b)))
    same(design.times(np.c_[b, b**2]), A @ np.c_[b, b**2])
    same(design.gram(w), (A.T * w) @ A)
    rows = np.arange(0, n, 3)
    same(design.rows(rows), A[rows])
    same(design.gram(w[rows], rows, 0.5 + rng.random(width)), (A[rows].T * w[rows]) @ A[rows], 1e-5)
    curvature, z = np.empty(n), A @ b + offset
    value, gradient = design.sweep(b, compiled_loss().address, Response(y, w, offset), curvature)
    same(value, w @ (np.logaddexp(0, z) - y * z))
    same(gradient, A.T @ (w * (expit(z) - y)))
    same(curvature, w * expit(z) * expit(-z))
    if powers:
        same(design.margins(b, 2), A**2 @ b)
        same(design.transposed(w, 4), A.T**4 @ w)
