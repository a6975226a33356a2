"""A file's rows as they came, with their predictions beside them."""

import polars as pl

from logitkit.data.files.writing import without_formulas
from logitkit.data.tables.table import Table
from logitkit.errors import DataError
from logitkit.metrics.evaluation import predicted_classes
from logitkit.model.model import Model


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
    cells = without_formulas(table.frame) if table.separator is None else table.frame
    return cells.hstack(without_formulas(added))
