"""LIBSVM's sparse text: a label, and then index:value for each value that is not zero."""

import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import polars as pl
from sklearn.datasets import load_svmlight_file

from logitkit.data.files.reading import Reading
from logitkit.data.tables.columns import Entries, Numbers, SparseNumbers
from logitkit.data.tables.table import Table
from logitkit.errors import DataError, FileError

_LABEL = "y"
_LABEL_BY_POSITION = "x1"  # As in any file that has no header.
_FEATURE = re.compile(r"f(0|[1-9][0-9]*)")


class _Features(Table):
    """A feature that the file never mentions is zero."""

    def has(self, name: str) -> bool:
        return name == _LABEL_BY_POSITION or bool(_FEATURE.fullmatch(name)) or super().has(name)

    def resolve(self, name: str) -> str:
        if name == _LABEL_BY_POSITION:
            return _LABEL
        if isinstance(name, str) and _FEATURE.fullmatch(name):
            return name
        try:
            return super().resolve(name)
        except DataError:
            raise DataError(
                f"There is no column {name!r}. In a LIBSVM file the label is {_LABEL!r}, and the features are 'f1', "
                "'f2' and so on."
            ) from None


def batches(stream: IO[bytes], reading: Reading, size: int) -> Iterator[Table]:
    """One table, since any row may bring a new feature."""
    try:
        matrix, labels = load_svmlight_file(stream, zero_based=True)
    except (ValueError, OverflowError) as error:
        raise FileError(f"it is not valid LIBSVM text ({str(error).rstrip('.')})") from None
    n_rows = len(labels)
    features = _by_feature(matrix)
    absent = Entries(np.empty(0, np.int32), np.empty(0), n_rows)

    def read(name: str) -> Numbers:
        return Numbers(labels, None) if name == _LABEL else SparseNumbers.of(features.get(name, absent))

    yield _Features(
        names=[*features, _LABEL],
        n_rows=n_rows,
        read=read,
        row_numbers=np.arange(1, n_rows + 1),
        has_header=False,
        frame=pl.DataFrame({_LABEL: labels}),
    )


def _by_feature(matrix: Any) -> dict[str, Entries]:
    """Those that occur. Nothing is made as long as the largest index, which may be a hash."""
    entries = matrix.tocoo()
    order = np.argsort(entries.col, kind="stable")
    indices, starts = np.unique(entries.col[order], return_index=True)
    rows = np.split(entries.row[order], starts[1:])
    values = np.split(entries.data[order], starts[1:])
    columns = zip(indices.tolist(), rows, values, strict=False)
    return {f"f{index}": Entries(own_rows, own_values, matrix.shape[0]) for index, own_rows, own_values in columns}
