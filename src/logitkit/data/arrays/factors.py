"""Frames with text or categorical columns, whose factors stay as codes."""

from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.arrays.features import missing_value
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import Factor, VariableSpec
from logitkit.data.inputs import read_as_trained
from logitkit.data.meanings.columns import Wanted, evidence_on, read_with
from logitkit.data.meanings.deciding import decide
from logitkit.data.rows import Rows
from logitkit.data.tables.columns import Labels
from logitkit.data.tables.frames import from_frame
from logitkit.data.tables.levels import in_natural_order, positions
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


def learn(X: Any, *, intercept: bool, every_level: bool, coded: bool = False) -> tuple[Schema, Design]:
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
    return schema, rows.design(schema, centred=intercept, coded=coded)


def encode(X: Any, schema: Schema, *, allows_unseen: bool) -> Design:
    rows = _read(X, schema)
    if not allows_unseen:
        rows.refuse_unseen(schema, "To go on, set the estimator's unseen to 'reference'.")
    return rows.design(schema)


def extend(X: Any, schema: Schema) -> tuple[Schema, Design]:
    """For one more batch, with any levels that are new in it."""
    rows = _read(X, schema)
    grown = {
        factor.name: _with_levels(factor, labels_of(factor.tree, rows.columns), mask)
        for factor, mask in rows.unseen(schema)
    }
    if grown:
        variables = [grown.get(variable.name, variable) for variable in schema.variables]
        products = [term.variables for term in schema.terms]
        schema = Schema(variables, products, schema.intercept, schema.every_level, schema.meanings)
    return schema, rows.design(schema, coded=True)


def _with_levels(factor: Factor, labels: Labels, is_new: Array) -> Factor:
    new = in_natural_order([labels.levels[code] for code in np.unique(labels.codes[is_new])])
    levels = factor.levels + new
    if factor.levels == in_natural_order(factor.levels):  # Otherwise their order was declared.
        levels = in_natural_order(levels)
    return factor._replace(levels=levels, reference=levels.index(factor.levels[factor.reference]))


def places_in(extended: Schema, schema: Schema) -> Array:
    """Where each column of a design lies, once its factors have more levels."""
    places = [0]
    for old, new, term in zip(schema.variables, extended.variables, extended.terms, strict=True):
        if isinstance(old, Factor) and isinstance(new, Factor):
            found = positions(old.levels, new.levels)
            if len(term.columns) < len(new.levels):
                found = np.delete(found - (found > new.reference), old.reference)
            places.extend(term.columns.start + found)
        else:
            places.extend(term.columns)
    return np.array(places)


def _read(X: Any, schema: Schema) -> Rows:
    return _all_rows(read_as_trained([from_frame(X)], schema.roles, schema.meanings, schema.known_levels))


def _all_rows(table: Table) -> Rows:
    """An estimator may drop none."""
    rows = Rows.complete(table)
    for name in table.names if rows.dropped else ():
        if (mask := table.read(name).missing()) is not None:
            raise missing_value(table.place(name, int(mask.argmax())))
    if not rows.n:
        raise DataError("X has no rows.")
    return rows
