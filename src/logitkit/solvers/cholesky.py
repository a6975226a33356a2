"""A Hessian, factored."""

import numpy as np
from scipy.linalg import lapack

from logitkit._support.arrays import Array
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.objective.guards import NO_CURVATURE

MOST_FACTORED = 6000  # Coefficients. The Hessian then takes 288 MB.
_SINGULAR = 1e-15  # A pivot that is within rounding of zero.
# Shares of the diagonal that are added in turn. A finite matrix that the last does not cure is no Hessian.
_DAMPINGS = (1e-14, 1e-12, 1e-10, 1e-8, 1e-6, 1e-4, 1e-2)
_EMPTY_DIAGONAL = 1e-100  # Stands for an empty column's diagonal, so that it too can be damped.
# A diagonal block is sought among so many coefficients, and used if it has this share of them. Both tuned.
_WORTH_SEARCHING = 300
_LEAST_BLOCK_SHARE = 1 / 3


class Cholesky:
    """Factors `matrix`, with as little added to its diagonal as makes that possible."""

    def __init__(self, matrix: Array, *, damp: bool = True) -> None:
        self._matrix = matrix
        self.diagonal = matrix.diagonal()
        # The transpose is the same matrix, in the order that LAPACK wants. The flags are `lower` and `clean`.
        self._lower, failed = lapack.dpotrf(matrix.T, 1, 1)
        roots = self._lower.diagonal()
        # The least share of any column's weight that the columns before it leave unexplained.
        self.pivot = 0.0 if failed else min((roots * roots / self.diagonal).tolist())
        if not self.pivot > _SINGULAR:
            self.pivot = 0.0
            if damp:
                self._damp()

    def _damp(self) -> None:
        padding = np.where(self.diagonal > NO_CURVATURE, self.diagonal, _EMPTY_DIAGONAL)
        for share in _DAMPINGS:
            self._lower, failed = lapack.dpotrf(self._matrix + np.diag(share * padding), 1, 1)
            if not failed and np.isfinite(self._lower.diagonal()).all():
                return
        raise NotFiniteError

    def solve(self, vector: Array) -> Array:
        return lapack.dpotrs(self._lower, vector, 1)[0]

    def log_determinant(self) -> float:
        return 2 * float(np.log(self._lower.diagonal()).sum())

    def inverse_root(self) -> Array:
        """`R` such that the inverse is `R @ R.T`."""
        return lapack.dtrtri(self._lower, 1)[0].T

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
        schur_complement = self._corner - self._explained @ self._edge.T
        self._rest = Cholesky(schur_complement, damp=False)
        self.pivot = 0.0
        if self._rest.pivot:
            self.pivot = float((self._rest._lower.diagonal() ** 2 / self.diagonal[self._border]).min())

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
        border_sums = edge.sum(axis=1) + np.abs(self._corner) @ outer * outer
        block_sums = 1 + edge.sum(axis=0)
        norm = max(border_sums.max(), block_sums.max())

        def inverse(vector: Array) -> Array:
            return length * self.solve(length * vector.ravel())

        operator = LinearOperator((len(length), len(length)), matvec=inverse, rmatvec=inverse, dtype=float)
        return float(1 / norm / onenormest(operator, t=1))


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
    if size < _LEAST_BLOCK_SHARE * len(matrix) or not square.diagonal().min() > NO_CURVATURE:
        return None
    return block if np.count_nonzero(square != 0) == size else None
