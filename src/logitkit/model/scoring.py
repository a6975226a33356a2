"""A file's rows as they came, with their predictions beside them."""

from dataclasses import replace

import polars as pl

from logitkit.data.files.writing import as_typed, without_formulas
from logitkit.data.tables.table import Table
from logitkit.errors import DataError
from logitkit.metrics.evaluation import predicted_classes
from logitkit.model.model import Model


def in_order_of(first: Table, table: Table) -> Table:
    """With its cells in the columns of the first table, since all are written under one header."""
    if len(set(table.names)) < len(table.names):
        for name in table.names:
            table.resolve(name)  # Refuses the first that two columns have.
    frame = pl.DataFrame(table.frame)
    names = list(getattr(first.frame, "column_names", None) or first.frame.columns)
    if frame.columns == names:
        return replace(table, frame=frame)
    if odd := [name for name in (*names, *frame.columns) if (name in names) != (name in frame.columns)]:
        has, lacks = (first, table) if odd[0] in names else (table, first)
        raise DataError(
            f"{has.origin or 'Part of the file'} has a column {odd[0]!r}, and {lacks.origin or 'another part'} "
            "has not. Score files with different columns one at a time."
        )
    return replace(table, frame=pl.DataFrame([frame.get_column(name) for name in names]))


def with_predictions(model: Model, table: Table, *, unseen: str, decimal: str | None, for_csv: bool) -> pl.DataFrame:
    p = model.predict(table, unseen=unseen, decimal=decimal)
    if p.ndim == 1:
        columns = {"probability": p}
    else:
        columns = {f"probability_{name}": p[:, k] for k, name in enumerate(model.classes)}
        columns["probability"] = p.max(axis=1)
    names = pl.Series("predicted", [*model.classes, None], strict=False)
    added = pl.DataFrame(columns, nan_to_null=True).with_columns(names.gather(predicted_classes(p, model.threshold)))
    if taken := [name for name in added.columns if name in table.names]:
        raise DataError(f"The file already has a column {taken[0]!r}. Rename or remove it.")
    if not for_csv:
        return table.frame.hstack(added)
    # The cells of a text file go back as they came, and so mean just what they meant there.
    cells = as_typed(without_formulas(table.frame)) if table.separator is None else table.frame
    return cells.hstack(without_formulas(added))
