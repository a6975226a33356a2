"""Frames with text or categorical columns, whose factors stay as codes."""

from typing import Any

from logitkit.data.formula.encoding import unseen_rows
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.variables import Factor, VariableSpec
from logitkit.data.rows import Rows
from logitkit.data.tables.columns import Labels
from logitkit.data.tables.frames import as_table
from logitkit.errors import DataError
from logitkit.matrix import Design


def has_factors(X: Any) -> bool:
    if hasattr(X, "column_names"):
        return any(word in str(kind) for kind in X.schema.types for word in ("string", "dictionary"))
    kinds = getattr(X, "dtypes", ()) if hasattr(X, "columns") else ()
    return any(
        getattr(kind, "kind", "") in ("O", "U") or str(kind).startswith(("String", "Categorical", "Enum"))
        for kind in kinds
    )


def learn(X: Any, intercept: bool, every_level: bool) -> tuple[Schema, Design]:
    table = as_table(X)
    rows = _complete(table, dict.fromkeys(table.names))
    variables = [VariableSpec(name, ("column", name)).learn(rows) for name in table.names]
    # Under a penalty, a declared level with no rows has a coefficient of zero. So folds agree on their columns.
    for k, column in enumerate(rows.columns.values()):
        if every_level and isinstance(column, Labels) and column.declared:
            variables[k] = Factor(variables[k].name, variables[k].tree, column.levels)
    schema = Schema(variables, [(v,) for v in range(len(variables))], intercept, every_level)
    return schema, rows.design(schema, centred=intercept)


def encode(X: Any, schema: Schema) -> Design:
    rows = _complete(as_table(X), schema.roles)
    for factor in schema.used:
        if isinstance(factor, Factor) and (mask := unseen_rows(factor, rows.columns)) is not None:
            labels = rows.columns[factor.name].as_labels()
            row = int(mask.argmax())
            raise DataError(
                f"Column {factor.name!r} has the level {labels.levels[labels.codes[row]]!r} in row {row}, "
                "which the fit did not "
                "see. Give the column a categorical type that lists every level."
            )
    return rows.design(schema)


def _complete(table: Any, roles: Any) -> Rows:
    rows = Rows.complete(table, roles)
    for name in roles if rows.dropped else ():
        if (mask := table.column(name, roles[name]).missing()) is not None:
            raise DataError(
                f"X has a missing value (NaN) in {table.place(name, mask.argmax())}. Drop such rows or fill them in."
            )
    if not rows.n:
        raise DataError("X has no rows.")
    return rows
