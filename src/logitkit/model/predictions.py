"""Predictions for new rows, and for the rows fitted."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_choice
from logitkit._support.wording import listed
from logitkit.data.arrays.unnamed import matrix_design
from logitkit.data.files.reading import AUTOMATIC, Reading
from logitkit.data.formula.expressions import columns_of
from logitkit.data.inputs import read_as_trained, tables_in
from logitkit.data.rows import Rows
from logitkit.data.tables.table import Table
from logitkit.errors import DataError, SettingError
from logitkit.families.functions import sigmoid
from logitkit.fitting.diagnosis.estimability import NEGLIGIBLE
from logitkit.fitting.inference import wald
from logitkit.fitting.result import Result
from logitkit.matrix import ABSENT, Design
from logitkit.metrics.evaluation import predicted_classes
from logitkit.model.records import captioned

_FROM_LOG_ODDS: dict[str, Any] = {"probability": sigmoid, "log-odds": np.asarray, "odds": np.exp}


class NewData(NamedTuple):
    """A frame or a path, and how to read it."""

    data: Any
    reading: Reading = AUTOMATIC
    unseen: str = "error"

    def table(self, result: Result) -> Table:
        return as_trained(result, tables_in(self.data, self.reading), self.reading, {})


def as_trained(result: Result, tables: Iterable[Table], reading: Reading, more_roles: Mapping[str, str]) -> Table:
    """One table of the model's columns, and of any more that it must have."""
    schema = result.schema
    outcome = result.outcome
    roles = {**more_roles, **schema.roles, **({outcome.offset: "number"} if outcome.offset else {})}
    known = dict.fromkeys(columns_of(outcome.tree), outcome.classes) | schema.known_levels
    return read_as_trained(tables, roles, schema.meanings, known, reading.decimal)


def new_data(data: Any, options: Mapping[str, Any], unseen: str) -> NewData | None:
    """None for the rows fitted."""
    require_choice("unseen", unseen, "error", "missing", "reference")
    if data is None and options:
        raise SettingError(f"{listed(options)} applies only when data is given.")
    return None if data is None else NewData(data, Reading.of(options), unseen)


def new_rows(result: Result, table: Table, unseen: str) -> Rows:
    """Those that can be scored."""
    rows = Rows.complete(table)
    if unseen == "error":
        rows.refuse_unseen(result.schema, "To go on, set unseen to 'missing' or 'reference'.")
    if unseen == "missing":
        return rows.without({f"unseen level of {factor.name}": mask for factor, mask in rows.unseen(result.schema)})
    return rows


def probabilities(result: Result, rows: Rows) -> Array:
    """A column for each class."""
    risks = result.family.risks()
    if not rows.n:
        return np.empty((0, result.family.classes))
    design = rows.design(result.schema)
    return _estimable(result, design, risks.probabilities(result.coef, design, rows.offsets(result.outcome.offset)))


def _estimable(result: Result, design: Design, predictions: Array) -> Array:
    """Makes NaN of those that the data does not determine. Within matched sets only differences ever meant anything."""
    if result.family.independent_rows and (undetermined := result.undetermined.rows(design)) is not None:
        predictions[undetermined] = np.nan
    return predictions


def predict(result: Result, new: NewData | None, *, kind: str, interval: bool, level: float) -> Any:
    require_choice("kind", kind, *_FROM_LOG_ODDS)
    if new is not None and (design := matrix_design(result.schema, new.data)) is not None:
        new.reading.require_unset()
        return _of_matrix(result, design, kind, interval)
    table = None if new is None else new.table(result)
    rows = (
        result.rows_for("predict without data").rows
        if new is None or table is None
        else new_rows(result, table, new.unseen)
    )
    if interval:
        columns = {name: rows.aligned_with_table(each) for name, each in _intervals(result, rows, kind, level).items()}
        return captioned(result, columns, None if table is None else table.kind)
    if kind == "probability":
        p = probabilities(result, rows)
        return rows.aligned_with_table(np.ascontiguousarray(p[:, 1]) if p.shape[1] == 2 else p)
    if not rows.n:
        return rows.aligned_with_table(np.empty((0, *result.reported.shape[:-1])))
    log_odds = _log_odds(result, rows.design(result.schema), rows.offsets(result.outcome.offset))
    return rows.aligned_with_table(_FROM_LOG_ODDS[kind](log_odds))


def _of_matrix(result: Result, design: Design, kind: str, interval: bool) -> Array:
    """NaN where a column in use has a missing value."""
    if interval or result.outcome.offset:
        raise SettingError("Intervals and offsets need a frame, and not a sparse or very wide matrix.")
    with np.errstate(invalid="ignore"):
        if kind != "probability":
            return _FROM_LOG_ODDS[kind](_log_odds(result, design, ABSENT))
        p = _estimable(result, design, result.family.risks().probabilities(result.coef, design, ABSENT))
    return np.ascontiguousarray(p[:, 1]) if p.shape[1] == 2 else p


def _log_odds(result: Result, design: Design, offset: Array) -> Array:
    matrix = result.family.log_odds_matrix(result.coef)
    if len(matrix) > 1:
        return _estimable(result, design, design.times(matrix.T))
    return _estimable(result, design, design.shifted_margins(matrix[0], offset))


def _intervals(result: Result, rows: Rows, kind: str, level: float) -> dict[str, Array]:
    root = result.variance.root
    if root is None or not result.family.has_leverage:
        raise SettingError("Intervals are given for an unpenalised binary model with finite estimates.")
    log_odds = se = np.empty(0)
    df: Array | float = result.variance.df
    if rows.n:
        design = rows.design(result.schema)
        log_odds = _log_odds(result, design, rows.offsets(result.outcome.offset))
        se = np.sqrt(design.squared_lengths(root))
        df = result.variance.df_of_levels(design.squared_lengths)
        is_at_limit = result.undetermined.speeds(result.family, design) > NEGLIGIBLE
        se[is_at_limit | np.isnan(log_odds + df)] = np.nan
    convert = _FROM_LOG_ODDS[kind]
    lower, upper = convert(wald.interval(log_odds, se, level, df)).T
    return {kind.replace("-", "_"): convert(log_odds), "lower": lower, "upper": upper, "se_log_odds": se}


def as_classes(classes: list[Any], threshold: float, p: Array) -> Array:
    codes = predicted_classes(p, threshold)
    if (codes < 0).any():
        return np.array([*classes, None], object)[codes]
    has_one_type = len(set(map(type, classes))) == 1
    return np.array(classes, None if has_one_type else object)[codes]


def as_columns(row: Mapping[str, Any]) -> dict[str, list[Any]]:
    if not hasattr(row, "items"):
        raise DataError(f"A row is a dict from column to value; got {type(row).__name__}.")
    cells = {str(name): value.item() if isinstance(value, np.generic) else value for name, value in row.items()}
    return {name: [cell] for name, cell in cells.items()}
