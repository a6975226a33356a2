"""New rows in a matrix, for a model of a matrix's unnamed columns. It spares a table of millions of columns."""

from typing import Any

import numpy as np

from logitkit.data.formula.schema import Schema, WideSchema
from logitkit.errors import DataError
from logitkit.matrix import Design
from logitkit.matrix.storage import as_design
from logitkit.matrix.storage.foreign import to_host


def matrix_design(schema: Schema, data: Any) -> Design | None:
    """None unless `data` is a sparse matrix, or a dense one for a very wide model."""
    data = to_host(data)
    is_sparse = hasattr(data, "tocsr")
    if isinstance(schema, WideSchema):
        if not (is_sparse or isinstance(data, np.ndarray)):
            return None
        _require_columns(data, schema.n_columns)
        return as_design(data, centred=False).columns(np.append(0, schema.places + 1))
    if not is_sparse:
        return None
    if schema.factors or schema.names[1:] != [f"x{j}" for j in range(1, schema.width)]:
        raise DataError("A sparse matrix has no names for its columns, so it suits only a model of unnamed columns.")
    _require_columns(data, schema.width - 1)
    return as_design(data, centred=False)


def _require_columns(X: Any, count: int) -> None:
    if X.ndim != 2 or X.shape[1] != count:
        raise DataError(f"X has the shape {X.shape}, but the model has {count:,} columns.")
