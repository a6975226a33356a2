"""X in each of the ways that it can be stored, with the kernels for each."""

from typing import Any

import numpy as np

from logitkit.matrix.design import Design
from logitkit.matrix.storage.centring import typical_row
from logitkit.matrix.storage.dense import Dense
from logitkit.matrix.storage.device import Device
from logitkit.matrix.storage.foreign import is_foreign

__all__ = ["as_design"]


def as_design(X: Any, *, centred: bool) -> Design:
    """Wrap a two-dimensional NumPy array, SciPy sparse matrix or device array of real numbers."""
    if not isinstance(X, np.ndarray):
        if is_foreign(X):
            return Device.of(X, centred)
        from logitkit.matrix.storage.sparse import Sparse

        return Sparse.from_scipy(X, centred=centred)
    if X.dtype.kind == "b":
        X = X.view(np.uint8)
    elif X.dtype.char in "eg" or not X.dtype.isnative or not X.flags.aligned:
        X = X.astype(np.float32 if X.itemsize == 2 else np.float64)
    return Dense(X, typical_row(X) if centred else np.zeros(X.shape[1]))
