"""What an Arrow table says that polars would lose: the order of categories, and pandas' index."""

import re
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.forks import may_have_lost_polars
from logitkit.data.tables.columns import Labels

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class ArrowColumns:
    """Without an index that has no name."""

    def __init__(self, table: Any, first_row: int, n_rows_in_all: int) -> None:
        noted = _pandas_notes(table.schema)
        index = noted.get("index_columns", [])
        table = table.select([j for j, name in enumerate(table.column_names) if not _UNNAMED_INDEX.fullmatch(name)])
        self.index = [name for name in table.column_names if name in index]
        for name, values in _named_ranges(index).items():
            # pandas' notes outlive a filter, after which the range is no longer these rows'.
            if len(values) == n_rows_in_all and name not in table.column_names:
                own = values[first_row : first_row + table.num_rows]
                table = table.append_column(name, [np.arange(own.start, own.stop, own.step)])
                self.index.append(name)
        self.table = table
        self._places = {name: j for j, name in enumerate(table.column_names)}
        self._is_ordered = _categoricals(noted)

    def alone(self, name: str) -> Any:
        """A table of one column."""
        return self.table.select([self._places[name]])

    def categories(self, name: str) -> Labels | None:
        """None for a column of another type, and for one whose meaning polars noted for itself."""
        import pyarrow as pa

        alone = self.alone(name)
        field = alone.field(0)
        if any(key.startswith(b"_PL_") for key in field.metadata or ()) and not may_have_lost_polars():
            return None
        if pa.types.is_dictionary(field.type):
            ordered = field.type.ordered or self._is_ordered.get(name, False)
            return _of_dictionary(alone.unify_dictionaries().column(0).combine_chunks(), ordered)
        if name not in self._is_ordered:
            return None
        # Parquet gives back only the values of categories that are not text. Their order is that of their sizes.
        values = alone.column(0).combine_chunks()
        labels = _of_dictionary(values.dictionary_encode(), self._is_ordered[name])
        return labels._replace(has_own_order=False).renamed(labels.levels)


def lost_orders(schema: Any) -> list[str]:
    """Ordered categoricals that are stored as plain values. Of numbers, pandas notes only that they had an order."""
    import pyarrow as pa

    ordered = {name for name, is_ordered in _categoricals(_pandas_notes(schema)).items() if is_ordered}
    return [field.name for field in schema if field.name in ordered and not pa.types.is_dictionary(field.type)]


def _categoricals(noted: dict[str, Any]) -> dict[str, bool]:
    """Whether each is ordered."""
    return {
        column.get("field_name"): bool((column.get("metadata") or {}).get("ordered"))
        for column in noted.get("columns", ())
        if column.get("pandas_type") == "categorical"
    }


def _pandas_notes(schema: Any) -> dict[str, Any]:
    try:
        return schema.pandas_metadata or {}
    except ValueError:
        return {}


def _named_ranges(index: list[Any]) -> dict[str, range]:
    """pandas notes an index of evenly spaced numbers, and stores no column for it."""
    named = (each for each in index if isinstance(each, dict) and each.get("name") is not None)
    return {str(each["name"]): range(each["start"], each["stop"], each["step"]) for each in named}


def _of_dictionary(column: Any, ordered: bool) -> Labels:
    """A dictionary may hold a null, or one value twice."""
    import polars as pl

    values = [_level(value) for value in column.dictionary.to_pylist()]
    levels = [level for level in dict.fromkeys(values) if level is not None]
    places = {level: k for k, level in enumerate(levels)}
    table = np.array([*(places.get(value, -1) for value in values), -1], np.int32)
    return Labels.of_categories(table[codes_of(pl.Series(column.indices))], levels, ordered=ordered)


def codes_of(series: Any) -> Array:
    """From polars' whole numbers, with -1 for a null. In NumPy, which still works after a fork."""
    values = series.to_numpy()
    return (np.nan_to_num(values, nan=-1) if series.null_count() else values).astype(np.int32)


def _level(value: Any) -> Any:
    if isinstance(value, dict) and value.keys() == {"left", "right"}:  # An interval, from pandas.cut.
        return f"({value['left']}, {value['right']}]"
    if value is None or value != value:
        return None
    return value if isinstance(value, str | int | float) else str(value)
