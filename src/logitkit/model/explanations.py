"""Each term's share of a row's log-odds, measured from the average row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.wording import listed
from logitkit.data.rows import Rows
from logitkit.errors import DataError
from logitkit.fitting.result import Result
from logitkit.matrix.matrices import dense
from logitkit.model.predictions import NewData, as_columns, new_rows
from logitkit.model.records import as_frame, captioned, class_label

_ROWS_AT_ONCE = 8192  # That are copied.


def is_one_row(data: Any) -> bool:
    """A dict or a Series, of single values."""
    if isinstance(data, list | tuple) and not all(isinstance(each, Mapping) for each in data):
        raise DataError(f"A row is a dict from column to value; got {type(data).__name__}.")
    is_mapping = isinstance(data, Mapping) or (hasattr(data, "items") and not hasattr(data, "columns"))
    return is_mapping and all(np.ndim(value) == 0 for _, value in data.items())


def explain_row(result: Result, row: Mapping[str, Any], unseen: str) -> Any:
    rows = new_rows(result, NewData(as_columns(row)).table(result), unseen)
    if not rows.n:
        raise DataError(f"The row cannot be explained: {listed(rows.dropped)}.")
    shares = _shares(result, rows)[0]
    if np.isnan(shares).any():
        raise DataError("The row cannot be explained: its prediction is not estimable from the rows fitted.")
    records = [
        class_label(name) | {"term": term, "log_odds": share}
        for name, own in zip(result.family.output_classes(result.outcome.classes), shares.tolist(), strict=True)
        for term, share in zip(_names(result), own, strict=True)
    ]
    return as_frame(result, records, ["term", "log_odds"])


def explain_rows(result: Result, new: NewData) -> Any:
    if hasattr(new.data, "tocsr"):
        raise DataError("explain takes a frame, a file or one row as a dict, and not a sparse matrix.")
    table = new.table(result)
    rows = new_rows(result, table, new.unseen)
    labels = result.family.output_classes(result.outcome.classes)
    names = [name if label is None else f"{name} (class {label})" for label in labels for name in _names(result)]
    shares = _shares(result, rows).reshape(rows.n, -1) if rows.n else np.empty((0, len(names)))
    frame = captioned(result, dict(zip(names, rows.aligned_with_table(shares).T.copy(), strict=True)), table.kind)
    if table.kind == "pandas" and hasattr(new.data, "iloc"):
        frame.index = new.data.index
    return frame


def _names(result: Result) -> list[str]:
    """A term keeps its own name, so the other two give way."""
    terms = [term.name for term in result.schema.terms]
    offsets = [f"offset({name})" if name in terms else name for name in [result.outcome.offset] if name]
    return ["(Baseline)" if "Baseline" in terms + offsets else "Baseline", *terms, *offsets]


def _shares(result: Result, rows: Rows) -> Array:
    """By row, output and name. NaN in a row whose prediction is not estimable."""
    from scipy import sparse

    schema = result.schema
    design = rows.design(schema)
    means = result.column_means
    owners = np.repeat(np.arange(len(schema.terms) + 1), [1, *(len(term.columns) for term in schema.terms)])
    matrix = result.family.log_odds_matrix(result.coef)
    shares = np.empty((rows.n, len(matrix), len(_names(result))))
    for output, coef in enumerate(matrix):
        by_term = sparse.csr_array((coef, owners, np.arange(len(coef) + 1)), (len(coef), len(schema.terms) + 1))
        average = means @ by_term
        for places, part in design.parts(_ROWS_AT_ONCE):
            shares[places, output, : len(average)] = dense(part.matrix() @ by_term) - average
        shares[:, output, 0] = average.sum()
    if result.outcome.offset:
        shares[:, :, -1] = rows.offsets(result.outcome.offset)[:, None]
    if result.family.independent_rows and (undetermined := result.undetermined.rows(design)) is not None:
        shares[undetermined] = np.nan
    return shares
