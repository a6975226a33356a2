"""Operations on a matrix that may be a NumPy array or a SciPy sparse one."""

from typing import Any

import numpy as np

from logitkit._support.arrays import Array


def dense(matrix: Any) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def scale_rows(matrix: Any, factors: Array) -> Any:
    if isinstance(matrix, np.ndarray):
        return matrix * factors[:, None]
    scaled = matrix.tocsr(copy=True)
    scaled.data *= np.repeat(factors, np.diff(scaled.indptr))
    scaled.eliminate_zeros()
    return scaled


def _joined(parts: list[Any], how: str) -> Any:
    if all(isinstance(part, np.ndarray) for part in parts):
        return getattr(np, how)(parts)
    from scipy import sparse

    return getattr(sparse, how)([sparse.csr_array(part) for part in parts], format="csr")


def beside(parts: list[Any]) -> Any:
    return _joined(parts, "hstack")


def stacked(parts: list[Any]) -> Any:
    return _joined(parts, "vstack")
