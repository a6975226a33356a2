"""Frames in, frames out."""

import sys
from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from logitkit.data.tables.columns import Labels, Numbers
from logitkit.data.tables.table import Table, UnusableColumnError
from logitkit.errors import DataError


def from_frame(data: Any) -> Table:
    """From a pandas, polars or Arrow frame, a dict of columns, a list of dicts, or a matrix of numbers."""
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "fiub":
        places = {f"x{j + 1}": j for j in range(data.shape[1])}
        return Table(list(places), len(data), lambda name: Numbers(data[:, places[name]].astype(np.float64)))
    library = type(data).__module__.partition(".")[0]
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        places = {str(name): j for j, name in enumerate(data.columns)}
        names = [str(name) for name in data.columns]
        return Table(names, len(data), lambda name: _from_pandas(data.iloc[:, places[name]], name), "pandas")
    import polars as pl

    try:
        if isinstance(data, Mapping):
            data = {name: [value] if np.ndim(value) == 0 else copy(value) for name, value in data.items()}
        frame = (
            data.collect()
            if isinstance(data, pl.LazyFrame)
            else pl.DataFrame(data, infer_schema_length=None, strict=False)
        )
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DataError(f"The data must be a frame, a dict of columns or a file's path: {error}") from None
    return from_polars(frame, kind="arrow" if library == "pyarrow" else "polars")


def from_polars(frame: Any, **details: Any) -> Table:
    kind = None if details.get("row_numbers") is not None else float
    return Table(frame.columns, frame.height, lambda name: _from_polars(frame[name], kind), frame=frame, **details)


def _from_polars(series: Any, kind: type | None) -> Any:
    import polars as pl

    # polars takes some names for patterns.
    name = series.name
    dtype = series.dtype
    series = series.alias("")
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        kind = int if dtype.is_integer() else bool if dtype == pl.Boolean else kind
        return Numbers(series.cast(pl.Float64).to_numpy(), kind)
    if dtype == pl.Enum:
        return Labels(series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy(), dtype.categories.to_list(), True)
    if dtype == pl.Categorical:
        distinct = series.drop_nulls().unique()
        distinct = distinct.gather(distinct.cast(pl.String).arg_sort())
        physical = distinct.to_physical().to_numpy()
        codes = np.full(int(physical.max(initial=0)) + 2, -1, np.int32)
        codes[physical] = np.arange(len(physical))
        return Labels(codes[series.to_physical().fill_null(len(codes) - 1).to_numpy()], distinct.to_list(), True)
    if dtype == pl.String:
        return series
    raise _unusable(name, "dates" if dtype.is_temporal() else f"values of type {dtype}")


def _from_pandas(series: Any, name: str) -> Any:
    kind = series.dtype.kind
    if series.dtype.name == "category":
        levels = [
            level if isinstance(level, str | int | float) else str(level) for level in series.cat.categories.tolist()
        ]
        return Labels(series.array.codes.copy(), levels, True, bool(series.cat.ordered))
    if kind in "fiub":
        plain = isinstance(series.dtype, np.dtype)
        shared = plain and int(sys.modules["pandas"].__version__.partition(".")[0]) >= 3
        values = series.to_numpy(np.float64) if shared else series.to_numpy(np.float64, copy=True, na_value=np.nan)
        return Numbers(values, {"f": float, "b": bool}.get(kind, int), owner=series)
    try:
        codes, distinct = series.factorize()
    except TypeError:
        raise _unusable(name, "lists or other objects") from None
    levels = distinct.tolist()
    if kind in "mM" or (levels and hasattr(levels[0], "isoformat")):
        raise _unusable(name, "dates")
    if not any(isinstance(level, str) for level in levels):
        try:
            kinds = {bool if isinstance(level, bool | np.bool_) else None for level in levels}
            return Numbers(np.array([*levels, np.nan], np.float64)[codes], bool if kinds == {bool} else None)
        except (TypeError, ValueError):
            raise _unusable(name, f"values of type {type(levels[0]).__name__}") from None
    import polars as pl

    return pl.Series([*map(str, levels), None], dtype=pl.String).gather(codes)


def _unusable(name: str, what: str) -> UnusableColumnError:
    return UnusableColumnError(f"Column {name!r} holds {what}. Turn them into numbers or labels first.", what)


def make_frame(kind: str, columns: Mapping[str, Any]) -> Any:
    if kind == "pandas":
        import pandas as pd

        return pd.DataFrame(dict(columns))
    if kind == "arrow":
        import pyarrow as pa

        return pa.table(dict(columns))
    import polars as pl

    return pl.DataFrame(dict(columns), strict=False)
