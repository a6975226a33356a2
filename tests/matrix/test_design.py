"""One contract for every way of storing X, judged by plain dense arithmetic."""

import pickle
from operator import imul

import array_api_strict as xp
import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from logitkit.families.losses.binomial import compiled_loss
from logitkit.matrix import Response
from logitkit.matrix.matrices import dense
from logitkit.matrix.storage import as_design
from logitkit.matrix.storage.coded import Coded
from logitkit.matrix.storage.columnar import Columnar
from logitkit.matrix.storage.extended import Extended


def wrapped(convert):
    return lambda X: (as_design(convert(X), centred=True), X)


def with_repeats(X):
    half = sparse.csr_array(X / 2)
    return sparse.csr_array((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr), X.shape)


def columnar(X):
    return pickle.loads(pickle.dumps(Columnar.of(X.T, len(X), centred=True))), X


def coded(X):
    """X's columns between a factor with a reference level and a slope for each level of another."""
    n, p = X.shape
    first, second, slope = np.arange(n) % 3, np.arange(n) // 2 % 2, np.sin(np.arange(n))
    codes = np.array([p + 3 + second, np.where(first, first, p + 5)], np.uint16)
    design = Coded(columnar(X)[0], np.r_[0, 3 : p + 3], codes, slope[None], p + 5)
    return design, np.c_[np.eye(3)[first, 1:], X, np.eye(2)[second] * slope[:, None]]


KINDS = {
    "coded": coded,
    "columnar": columnar,
    "device": wrapped(lambda X: xp.asarray(X, dtype=xp.float32, device=xp.Device("device1"))),
    "c": wrapped(np.ascontiguousarray),
    "fortran": wrapped(np.asfortranarray),
    "strided": wrapped(lambda X: X[:, ::-1].repeat(2, axis=1)[:, ::-2]),
    "float32": wrapped(lambda X: X.astype(np.float32)),
    "int16": wrapped(lambda X: X.astype(np.int16)),
    "csr": wrapped(sparse.csr_array),
    "csr with repeats": wrapped(with_repeats),
    "extended": lambda X: (Extended(as_design(X, centred=True), X[:, :1] ** 2), np.c_[X, X[:, 0] ** 2]),
}


@pytest.mark.parametrize("shape", [(3, 1), (37, 9), (2100, 27), (21, 1003)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_verb(kind, shape):
    rng = np.random.default_rng(0)
    whole, X = KINDS[kind](rng.integers(-4, 5, shape) * (rng.random(shape) < 0.4) * 1.0)
    A = np.column_stack([np.ones(len(X)), X - whole.centre])
    chosen = np.arange(0, len(A), 2)
    for design, part in (whole, A), (whole.slice(1, len(A)), A[1:]), (whole.take(chosen), A[chosen]):
        check(design, part, rng)


def check(design, A, rng):
    def same(got, expected, tolerance=1e-10):
        np.testing.assert_allclose(got, expected, atol=tolerance * (1 + np.abs(expected).max()))

    n, width = A.shape
    b, w, offset, y = rng.normal(size=width) / 4, rng.random(n), rng.normal(size=n), rng.random(n)
    same(design.margins(b), A @ b)
    same(design.transposed(w), A.T @ w)
    same(design.curvature_product(w, b), A.T @ (w * (A @ b)))
    same(design.times(np.c_[b, b**2]), A @ np.c_[b, b**2])
    same(design.transposed_times(np.c_[w, y]), A.T @ np.c_[w, y])
    same(design.round_trip(np.c_[b, b**2], lambda z, _: imul(z, -1)), -A.T @ A @ np.c_[b, b**2])
    same(design.round_trip(b[:, None], lambda *_: None, single=True), A.T @ A @ b[:, None], 1e-5)
    same(design.squared_lengths(np.c_[b, b**2]), np.square(A @ np.c_[b, b**2]).sum(axis=1))
    same(dense(design.matrix()), A)
    same(dense(design.columns(np.arange(0, width, 2)).matrix()), A[:, ::2])
    same(dense(design.recentred(0 * design.centre).matrix()), A + np.r_[0, design.centre])
    same(design.gram(w), (A.T * w) @ A)
    rows = np.arange(0, n, 3)
    same(design.rows(rows), A[rows])
    same(design.gram(w[rows], rows, 0.5 + rng.random(width)), (A[rows].T * w[rows]) @ A[rows], 1e-5)
    curvature, z = np.empty(n), A @ b + offset
    value, gradient = design.sweep(b, compiled_loss().address, Response(y, w, offset), curvature)
    same(value, w @ (np.logaddexp(0, z) - y * z))
    same(gradient, A.T @ (w * (expit(z) - y)))
    same(curvature, w * expit(z) * expit(-z))
    same(design.margins(b, 2), A**2 @ b)
    same(design.transposed(w, 4), A.T**4 @ w)
