"""A Hessian, factored."""

import numpy as np
from scipy.linalg import lapack

from logitkit.arrays import Array
from logitkit.solvers.base import NotFiniteError

MOST_FACTORED = 6000  # Coefficients. The Hessian then takes 288 MB.


class Cholesky:
    """Factors `matrix`, with as little added to its diagonal as makes that possible."""

    def __init__(self, matrix: Array, *, damp: bool = True) -> None:
        self._matrix, self.diagonal = matrix, matrix.diagonal()
        # The transpose is the same matrix, in the order that LAPACK wants.
        self._lower, failed = lapack.dpotrf(matrix.T, 1, 0)
        roots = self._lower.diagonal()
        # The least share of any column's weight that the columns before it leave unexplained.
        self.pivot = 0.0 if failed else min((roots * roots / self.diagonal).tolist())
        if not self.pivot > 1e-15:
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
