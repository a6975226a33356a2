"""An estimator's predictions and accuracy for a Dask X."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score

from logitkit._support.arrays import Array
from logitkit.data.arrays import pairing, partitioned
from logitkit.errors import SettingError
from logitkit.matrix.sources.cluster import is_dask


def lazily(method: Callable[..., Array]) -> Callable[..., Any]:
    """Predictions for a Dask X are a lazy Dask array."""

    @wraps(method)
    def predict(self: Any, X: Any, offset: Any = None) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return method(self, X, offset)
        if offset is not None:
            raise SettingError("With a Dask X, add the offset to decision_function(X).")
        matrix = pairing.by_rows(X)
        empty = method(self, partitioned.example_row(X))[:0]
        unnamed = _for_chunks(self, X)
        shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (matrix.chunks[0], empty.shape[1:])}
        return matrix.map_blocks(lambda part: method(unnamed, part) if part.shape[0] else empty, meta=empty, **shape)

    return predict


def accuracy(estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
    chunks = pairing.chunks(X, y, sample_weight, None)
    unnamed = _for_chunks(estimator, X)

    def tally(chunk: pairing.Chunk) -> Array:
        weight = np.ones(len(chunk.y)) if chunk.weight is None else chunk.weight
        if not weight.any():
            return np.zeros(2)
        right = accuracy_score(chunk.y, unnamed.predict(chunk.X), sample_weight=weight, normalize=False)
        return np.array([right, weight.sum()])

    right, total = pairing.summed(tally, chunks)
    return float(right / total)


def _for_chunks(estimator: Any, X: Any) -> Any:
    """The columns' names are checked here, since the chunks have none."""
    estimator.predict(partitioned.example_row(X))
    unnamed = copy(estimator)
    unnamed._columns = None
    return unnamed
