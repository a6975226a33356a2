"""A Hessian, factored."""

import numpy as np
from scipy.linalg import lapack

from logitkit._support.arrays import Array
from logitkit.solvers.base import NotFiniteError

MOST_FACTORED = 6000  # Coefficients. The Hessian then takes 288 MB.
_SINGULAR = 1e-15  # A pivot.
_WORTH_SEARCHING = 300  # Coefficients, for a diagonal block.


class Cholesky:
    """Factors `matrix`, with as little added to its diagonal as makes that possible."""

    def __init__(self, matrix: Array, *, damp: bool = True) -> None:
        self._matrix = matrix
        self.diagonal = matrix.diagonal()
        # The transpose is the same matrix, in the order that LAPACK wants.
        self._lower, failed = lapack.dpotrf(matrix.T, 1, 0)
        roots = self._lower.diagonal()
        # The least share of any column's weight that the columns before it leave unexplained.
        self.pivot = 0.0 if failed else min((roots * roots / self.diagonal).tolist())
        if not self.pivot > _SINGULAR:
            self.pivot = 0.0
            if damp:
                self._damp()

    def _damp(self) -> None:
        padding = np.where(self.diagonal > 1e-290, self.diagonal, 1e-100)
        for share in (1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2):
            self._lower, failed = lapack.dpotrf(self._matrix + np.diag(share * padding), 1, 0)
            if not failed and np.isfinite(self._lower.diagonal()).all():
                return
        raise NotFiniteError

    def solve(self, vector: Array) -> Array:
        return lapack.dpotrs(self._lower, vector, 1)[0]

    def log_determinant(self) -> float:
        return 2 * float(np.log(self._lower.diagonal()).sum())

    def inverse_root(self) -> Array:
        """`R` such that the inverse is `R @ R.T`."""
        return np.tril(lapack.dtrtri(self._lower, lower=1)[0]).T

    def reciprocal_condition(self) -> float:
        """An estimate, for the matrix scaled to a unit diagonal."""
        if not self.pivot:
            return 0.0
        unit = 1 / np.sqrt(self.diagonal)
        norm = (np.abs(self._matrix) @ unit * unit).max()
        return float(lapack.dpocon(self._lower * unit[:, None], norm, uplo="L")[0])


class Bordered(Cholesky):
    """A matrix with a large diagonal block, as a factor's levels give. Only the border around it needs factoring."""

    def __init__(self, matrix: Array, block: slice) -> None:
        self.diagonal = matrix.diagonal()
        self._block = block
        self._border = np.r_[: block.start, block.stop : len(matrix)]
        self._edge = matrix[self._border, block]
        self._corner = matrix[np.ix_(self._border, self._border)]
        self._explained = self._edge / self.diagonal[block]
        self._rest = rest = Cholesky(self._corner - self._explained @ self._edge.T, damp=False)
        self.pivot = rest.pivot and float((rest._lower.diagonal() ** 2 / self.diagonal[self._border]).min())

    def solve(self, vector: Array) -> Array:
        out = np.empty(len(vector))
        block = self._block
        out[self._border] = rest = self._rest.solve(vector[self._border] - self._explained @ vector[block])
        out[block] = vector[block] / self.diagonal[block] - rest @ self._explained
        return out

    def log_determinant(self) -> float:
        return self._rest.log_determinant() + float(np.log(self.diagonal[self._block]).sum())

    def inverse_root(self) -> Array:
        root = np.zeros((len(self.diagonal),) * 2)
        rest = self._rest.inverse_root()
        block = self._block
        root[np.ix_(self._border, self._border)] = rest
        root[block, self._border] = -self._explained.T @ rest
        np.fill_diagonal(root[block, block], self.diagonal[block] ** -0.5)
        return root

    def reciprocal_condition(self) -> float:
        from scipy.sparse.linalg import LinearOperator, onenormest

        if not self.pivot:
            return 0.0
        length = np.sqrt(self.diagonal)
        inner = 1 / length[self._block]
        outer = 1 / length[self._border]
        edge = np.abs(self._edge) * inner * outer[:, None]
        norm = max((edge.sum(axis=1) + np.abs(self._corner) @ outer * outer).max(), 1 + edge.sum(axis=0).max())

        def inverse(vector: Array) -> Array:
            return length * self.solve(length * vector.ravel())

        return float(1 / norm / onenormest(LinearOperator((len(length),) * 2, inverse, inverse, dtype=float), t=1))


def factorise(matrix: Array, *, damp: bool = True) -> Cholesky:
    """By the quickest way that suits the matrix."""
    if len(matrix) >= _WORTH_SEARCHING and (block := _diagonal_block(matrix)):
        bordered = Bordered(matrix, block)
        if bordered.pivot > _SINGULAR:
            return bordered
    return Cholesky(matrix, damp=damp)


def _diagonal_block(matrix: Array) -> slice | None:
    """The longest run of columns that do not meet their neighbours, if it is long and none of them meet at all."""
    starts = np.concatenate([[0], np.flatnonzero(matrix.diagonal(1)) + 1, [len(matrix)]])
    k = int(np.diff(starts).argmax())
    # Either end of the run may belong to another term.
    block = slice(starts[k] + 1, starts[k + 1] - 1)
    square = matrix[block, block]
    size = block.stop - block.start
    if size < len(matrix) / 3 or not square.diagonal().min() > 1e-290:
        return None
    return block if np.count_nonzero(square != 0) == size else None
