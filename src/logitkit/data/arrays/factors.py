"""Frames with text or categorical columns, whose factors stay as codes."""

from typing import Any

from logitkit.data.formula.schema import Schema
from logitkit.data.formula.variables import Factor, VariableSpec
from logitkit.data.inputs import read_as_trained
from logitkit.data.meanings.columns import Wanted, evidence_on, read_with
from logitkit.data.meanings.deciding import decide
from logitkit.data.rows import Rows
from logitkit.data.tables.columns import Labels
from logitkit.data.tables.frames import from_frame
from logitkit.data.tables.table import Table
from logitkit.errors import DataError
from logitkit.matrix import Design
from logitkit.matrix.sources.held import Held


def has_factors(X: Any) -> bool:
    if hasattr(X, "column_names"):
        return any(word in str(kind) for kind in X.schema.types for word in ("string", "dictionary"))
    kinds = getattr(X, "dtypes", ()) if hasattr(X, "columns") else ()
    return any(
        getattr(kind, "kind", "") in ("O", "U") or str(kind).startswith(("String", "Categorical", "Enum"))
        for kind in kinds
    )


def learn(X: Any, *, intercept: bool, every_level: bool) -> tuple[Schema, Design]:
    table = from_frame(X)
    wanted = Wanted(dict.fromkeys(table.names))
    seen = wanted.look(table)
    parts = Held([seen])
    surveys = wanted.survey(parts)
    evidence = (evidence_on(name, survey, parts, table)._replace(has_options=False) for name, survey in surveys.items())
    readers = {each.name: decide(each, None, ())[0] for each in evidence}
    rows = _all_rows(read_with(readers, seen))
    label_columns = rows.label_columns()
    variables = [VariableSpec(name, ("column", name)).learn(Held([rows]), label_columns) for name in table.names]
    # Under a penalty, a declared level with no rows has a coefficient of zero. So folds agree on their columns.
    for k, column in enumerate(rows.columns.values()):
        if every_level and isinstance(column, Labels) and column.declared:
            variables[k] = Factor(variables[k].name, variables[k].tree, column.levels)
    meanings = {name: reader.meaning for name, reader in readers.items()}
    schema = Schema(variables, [(v,) for v in range(len(variables))], intercept, every_level, meanings)
    return schema, rows.design(schema, centred=intercept)


def encode(X: Any, schema: Schema) -> Design:
    rows = _all_rows(read_as_trained([from_frame(X)], schema.roles, schema.meanings, schema.known_levels))
    rows.refuse_unseen(schema, "Give the column a categorical type that lists every level.")
    return rows.design(schema)


def _all_rows(table: Table) -> Rows:
    """An estimator may drop none."""
    rows = Rows.complete(table)
    for name in table.names if rows.dropped else ():
        if (mask := table.read(name).missing()) is not None:
            place = table.place(name, int(mask.argmax()))
            raise DataError(f"X has a missing value (NaN) in {place}. Drop such rows or fill them in.")
    if not rows.n:
        raise DataError("X has no rows.")
    return rows
