"""Events and totals, of people and not of survey weights."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import columns_of
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import POOLED
from logitkit.data.tables.levels import positions
from logitkit.fitting.result import Result
from logitkit.model.records import Record


def has_counts(result: Result) -> bool:
    return result.has_rows and not result.outcome.fractional


def counts_by(result: Result, factors: Sequence[tuple[Tree, list[Any]]], output: int) -> list[Record]:
    """For each combination of the levels of some trees, the last changing fastest."""
    size = math.prod(len(levels) for _, levels in factors)
    if not has_counts(result):
        return [{}] * size
    sample = result.rows_for("A count", [name for tree, _ in factors for name in columns_of(tree)])
    cells: Any = 0
    for tree, levels in factors:
        labels = labels_of(tree, sample.rows.columns)
        places = positions(labels.levels, levels)
        if POOLED in levels:
            places[places < 0] = levels.index(POOLED)
        cells = cells * len(levels) + labels.mapped(np.append(places, -1))
    people = sample.response.people()
    events = np.bincount(cells, people * result.family.events(sample.response.y, output), size)
    totals = np.bincount(cells, people, size)
    return [{"events": round(some), "total": round(total)} for some, total in zip(events, totals, strict=True)]
