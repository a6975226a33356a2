"""A last row that sums up the others. It is known by its numbers, whatever it is called."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from math import isnan
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.tables.columns import Numbers
from logitkit.data.tables.table import Table
from logitkit.matrix.sources.parts import Parts

# Less than these could come about by chance.
_LEAST_ROWS = 9
_LEAST_ADDENDS = 7  # That are not zero, in a column.
_LEAST_COLUMNS = 2
_LEAST_SHARE = 0.25  # Of its numbers. The others may be means or rates.
_ROUNDING = 1e-4
_TOP_ROWS = 64  # A row of totals reaches their sum, as others seldom do, so most data is never summed.


class _Ends(NamedTuple):
    origin: str | None
    n_rows: int
    top: list[float]  # For each column, the sum of its first rows.
    last: list[float]


def without_totals(tables: Parts) -> Parts:
    """Each file may have one, and so may all of them together."""
    ends = tables.each(_ends)
    files = defaultdict(list)
    for k, end in enumerate(ends):
        files[end.origin].append(k)
    groups = [*files.values(), list(range(len(ends)))] if len(files) > 1 else files.values()
    suspects = [group for group in groups if _could_be_totals([ends[k] for k in group])]
    if not suspects:
        return tables
    sums = np.array(tables.each(_sums))
    found = {group[-1] for group in suspects if _are_totals(ends[group[-1]].last, *sums[group].sum(axis=0))}
    return tables.map_each([partial(_shortened, k in found) for k in range(len(ends))])


def _columns(table: Table) -> list[Array]:
    """Empty for labels, and for the columns of a sparse file, which has no totals."""
    return [own.values if type(own := table.read(name)) is Numbers else np.empty(0) for name in table.names]


def _ends(table: Table) -> _Ends:
    columns = _columns(table)
    top = [sum(x for x in values[:-1][:_TOP_ROWS].tolist() if not isnan(x)) for values in columns]
    return _Ends(table.origin, table.n_rows, top, [values.item(-1) if len(values) else np.nan for values in columns])


def _are_enough(n_sums: int, last: list[float]) -> bool:
    return n_sums >= max(_LEAST_COLUMNS, _LEAST_SHARE * sum(not isnan(x) for x in last))


def _could_be_totals(ends: list[_Ends]) -> bool:
    last = ends[-1].last
    reaching = sum(abs(x) > (1 - 2 * _ROUNDING) * abs(top) for x, top in zip(last, ends[0].top, strict=True))
    return sum(end.n_rows for end in ends) >= _LEAST_ROWS and _are_enough(reaching, last)


def _sums(table: Table) -> Array:
    """For each column, its sum; and how many of its values are not zero."""
    with np.errstate(all="ignore"):
        return np.array([(np.nansum(values), np.count_nonzero(np.abs(values) > 0)) for values in _columns(table)]).T


def _are_totals(last: list[float], sums: Array, addends: Array) -> bool:
    are_sums = np.isclose(sums / 2, last, _ROUNDING / 2, 0.0) & np.isfinite(sums) & (addends > _LEAST_ADDENDS)
    return _are_enough(int(are_sums.sum()), last)


def _shortened(has_totals: bool, table: Table) -> Table:
    if not has_totals:
        return table
    above = slice(table.n_rows - 1)
    columns = {name: table.read(name).take(above) for name in table.names}
    skipped = {**table.skipped, "totals": table.skipped.get("totals", 0) + 1}
    return replace(table.holding(columns), n_rows=table.n_rows - 1, skipped=skipped)
