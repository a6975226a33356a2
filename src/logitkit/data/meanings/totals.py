"""A last row that sums up the others."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.tables.columns import Numbers
from logitkit.data.tables.table import Table
from logitkit.matrix.sources.parts import Parts

_LEAST_ROWS = 8  # Above it. Among fewer, one row can be the sum of the others by chance.
_LEAST_ADDENDS = 3  # That are not zero, in some column.
_ROUNDING = 1e-4


class _Ends(NamedTuple):
    origin: str | None
    n_rows: int
    first: Array
    last: Array


def without_totals(tables: Parts) -> Parts:
    """Each file may have one. It is known by its numbers, whatever it is called."""
    ends = tables.each(_ends)
    files = defaultdict(list)
    for k, end in enumerate(ends):
        files[end.origin].append(k)
    suspects = [own for own in files.values() if _could_be_totals([ends[k] for k in own])]
    if not suspects:
        return tables
    sums = np.array(tables.each(_sums))
    found = {own[-1] for own in suspects if _are_totals(ends[own[-1]].last, *sums[own].sum(axis=0))}
    return tables.map_each([partial(_shortened, k in found) for k in range(len(ends))])


def _columns(table: Table) -> list[Array | None]:
    return [own.values if isinstance(own := table.read(name), Numbers) else None for name in table.names]


def _ends(table: Table) -> _Ends:
    pairs = [(np.nan, np.nan) if own is None or not len(own) else (own[0], own[-1]) for own in _columns(table)]
    return _Ends(table.origin, table.n_rows, *np.array(pairs).T)


def _could_be_totals(ends: list[_Ends]) -> bool:
    last = ends[-1].last
    is_long = sum(end.n_rows for end in ends) > _LEAST_ROWS
    return is_long and int(np.count_nonzero(~np.isnan(last))) > 1 and not (np.abs(last) <= np.abs(ends[0].first)).any()


def _sums(table: Table) -> Array:
    """For each column, its sum; and how many of its values are not zero."""
    pairs = [(0, 0) if own is None else (np.nansum(own), np.count_nonzero(own)) for own in _columns(table)]
    return np.array(pairs).T


def _are_totals(last: Array, sums: Array, addends: Array) -> bool:
    given = ~np.isnan(last)
    return np.allclose((sums - last)[given], last[given], _ROUNDING) and bool((addends[given] > _LEAST_ADDENDS).any())


def _shortened(has_totals: bool, table: Table) -> Table:
    if not has_totals:
        return table
    above = slice(table.n_rows - 1)
    columns = {name: table.read(name).take(above) for name in table.names}
    skipped = {**table.skipped, "totals": table.skipped.get("totals", 0) + 1}
    return replace(table.holding(columns), n_rows=table.n_rows - 1, skipped=skipped)
