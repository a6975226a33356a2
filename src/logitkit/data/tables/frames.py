"""Frames in, frames out. A column stays what its type says that it is."""

import sys
from collections.abc import Mapping
from copy import copy
from datetime import date
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.forks import may_have_lost_polars, require_polars
from logitkit.data.tables.arrow import ArrowColumns, codes_of
from logitkit.data.tables.columns import EXACT, Labels, Numbers
from logitkit.data.tables.stored import Dates, Source, Stored, Text, Unusable, Words
from logitkit.data.tables.table import Table
from logitkit.errors import DataError

_MOST_WORDS = 1000  # Distinct cells. Up to here Python looks at them sooner than polars is set to work.


def from_frame(data: Any) -> Table:
    """From a pandas, polars or Arrow frame, a dict of columns, a list of dicts, or a matrix of numbers."""
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "fiub":
        places = {f"x{j + 1}": j for j in range(data.shape[1])}
        return Table(list(places), len(data), lambda name: Numbers(data[:, places[name]].astype(np.float64)))
    library = type(data).__module__.partition(".")[0]
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        places = {str(name): j for j, name in enumerate(data.columns)}
        names = [str(name) for name in data.columns]
        return Table(names, len(data), lambda name: _from_pandas(data.iloc[:, places[name]]), "pandas")
    if library == "pyarrow" and hasattr(data, "schema"):
        return from_arrow(sys.modules["pyarrow"].table(data), kind="arrow")
    import polars as pl

    if is_lazy := isinstance(data, pl.LazyFrame):
        require_polars("A lazy frame")
    try:
        if isinstance(data, Mapping):
            data = {name: [value] if np.ndim(value) == 0 else copy(value) for name, value in data.items()}
        frame = data.collect() if is_lazy else pl.DataFrame(data, infer_schema_length=None, strict=False)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DataError(f"The data must be a frame, a dict of columns or a file's path: {error}") from None
    return from_polars(frame, "frame")


def from_arrow(table: Any, *, first_row: int = 0, n_rows_in_all: int | None = None, kind: str = "polars") -> Table:
    """It may be a part of a larger one."""
    import polars as pl

    columns = ArrowColumns(table, first_row, n_rows_in_all or table.num_rows)
    table = columns.table

    def read(name: str) -> Stored:
        if (labels := columns.categories(name)) is not None:
            return labels
        alone = columns.alone(name)
        try:
            return from_series(
                pl.Series(alone.column(0)) if may_have_lost_polars() else pl.DataFrame(alone).to_series(), "frame"
            )
        except pl.exceptions.PolarsError, pl.exceptions.PanicException:
            return Unusable(f"values of type {alone.field(0).type}")

    return Table(table.column_names, table.num_rows, read, kind, first_row=first_row, frame=table, index=columns.index)


def from_polars(frame: Any, source: Source, **details: Any) -> Table:
    return Table(frame.columns, frame.height, lambda name: from_series(frame[name], source), frame=frame, **details)


def from_series(series: Any, source: Source) -> Stored:
    import polars as pl

    dtype = series.dtype
    series = series.alias("")  # polars takes some names for patterns.
    if dtype == pl.String:
        return Text(series, source)
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        values = series.cast(pl.Float64).to_numpy()
        is_whole = dtype.is_integer() or (dtype.is_decimal() and not dtype.scale)
        if is_whole and _loses_digits(values):
            return Text(series.cast(pl.String), "file")
        fraction = float if source == "frame" else None
        return Numbers(values, int if is_whole else bool if dtype == pl.Boolean else fraction)
    if dtype == pl.Enum:
        return Labels.of_categories(codes_of(series.to_physical()), dtype.categories.to_list())
    if dtype == pl.Categorical:
        return _of_categorical(series)
    if dtype in (pl.Date, pl.Datetime):
        return _dates(series.to_numpy())
    return Unusable(f"values of type {dtype}")


def _of_categorical(series: Any) -> Labels:
    """Its codes are shared with every other column, so they say nothing of its levels or their order."""
    physical = codes_of(series.to_physical())
    rows = np.full(physical.max(initial=0) + 2, -1)  # One that has each code.
    rows[physical] = np.arange(len(physical))
    present = {series[row]: code for code, row in enumerate(rows[:-1].tolist()) if row >= 0}
    levels = sorted(present)
    codes = np.full(len(rows), -1, np.int32)
    codes[[present[level] for level in levels]] = np.arange(len(levels))
    return Labels.of_categories(codes[physical], levels)


def _from_pandas(series: Any) -> Stored:
    kind = series.dtype.kind
    if series.dtype.name == "category":
        categories = series.cat.categories.tolist()
        levels = [level if isinstance(level, str | int | float) else str(level) for level in categories]
        return Labels.of_categories(series.array.codes.copy(), levels, ordered=bool(series.cat.ordered))
    if kind in "fiub":
        plain = isinstance(series.dtype, np.dtype)
        shared = plain and int(sys.modules["pandas"].__version__.partition(".")[0]) >= 3
        values = series.to_numpy(np.float64) if shared else series.to_numpy(np.float64, copy=True, na_value=np.nan)
        if kind in "fb" or not _loses_digits(values):
            return Numbers(values, {"f": float, "b": bool}.get(kind, int), owner=series)
    if kind == "M":
        return _dates(series.to_numpy("datetime64[us]", na_value=np.datetime64("NaT", "us")))
    try:
        codes, distinct = series.factorize()
    except TypeError:
        return Unusable("lists or other objects")
    return from_objects(codes, distinct.tolist(), "frame")


def from_objects(codes: Array, distinct: list[Any], source: Source) -> Stored:
    """A column of Python's own values, by their positions among the distinct ones; -1 for none."""
    kinds = set(map(type, distinct))
    if kinds and all(issubclass(kind, date) for kind in kinds):
        return _dates(np.array([*distinct, None], "datetime64[us]")[codes])
    are_text = [issubclass(kind, str) for kind in kinds]
    if not any(are_text) and not any(issubclass(kind, date) for kind in kinds):
        try:
            values = np.array([*distinct, np.nan], np.float64)
        except TypeError, ValueError:
            return Unusable(f"values of type {type(distinct[0]).__name__}")
        if not _loses_digits(values) or float in kinds:
            return Numbers(values[codes], bool if kinds and kinds <= {bool, np.bool_} else None)
    source = source if all(are_text) else "file"
    cells = list(map(str, distinct))
    if len(cells) <= _MOST_WORDS and source != "file":
        return Words(codes, cells, source)
    import polars as pl

    return Text(pl.Series([*cells, None], dtype=pl.String).gather(codes), source)


def _loses_digits(values: Array) -> bool:
    """Whether whole numbers are too long for a double. They are then kept as their digits."""
    return bool(len(values) and (np.fmax.reduce(values) >= EXACT or np.fmin.reduce(values) <= -EXACT))


def _dates(moments: Array) -> Dates:
    return Dates((moments - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def make_frame(kind: str, columns: Mapping[str, Any]) -> Any:
    if kind == "pandas":
        import pandas as pd

        return pd.DataFrame(dict(columns))
    if kind == "arrow":
        import pyarrow as pa

        return pa.table(dict(columns))
    import polars as pl

    return pl.DataFrame(dict(columns), strict=False)
