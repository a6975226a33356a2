"""Which levels of large factors occur together. An interaction needs columns only for those."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import Factor, Variable
from logitkit.matrix.sources.parts import Parts

_LARGE = 10_000  # Cells. A smaller table keeps a column for each, and so names each one that is empty.
_MOST_CELLS = 2**62


def occurring(
    variables: Sequence[Variable], products: Sequence[tuple[int, ...]], parts: Parts
) -> dict[tuple[int, ...], Array]:
    """As `Schema.combinations`."""
    factors = {v: variable for v, variable in enumerate(variables) if isinstance(variable, Factor)}
    largest = {tuple(sorted(factors.keys() & members)) for members in products if len(members) > 1}
    subsets = {some for each in largest for count in range(2, len(each) + 1) for some in combinations(each, count)}
    found = {}
    for chosen in sorted(subsets):
        size = math.prod(len(factors[v].levels) for v in chosen)
        if _LARGE < size < _MOST_CELLS:
            cells = parts.reduce(partial(_cells, [factors[v] for v in chosen]), np.union1d)
            if len(cells) < size:
                found[chosen] = cells
    return found


def _cells(factors: list[Factor], rows: Any) -> Array:
    cells = np.zeros(rows.n, np.int64)
    for factor in factors:
        labels = labels_of(factor.tree, rows.columns)
        cells = cells * len(factor.levels) + labels.mapped(np.append(factor.positions(labels.levels), 0))
    cells.sort()
    return cells[np.diff(cells, prepend=-1) > 0]
