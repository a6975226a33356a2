"""Rows that belong together, by having the same value in each of some columns."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Grouping
from logitkit.data.formula.summaries import present_levels
from logitkit.data.rows import Rows
from logitkit.data.tables.columns import Labels, require_exact
from logitkit.data.tables.levels import positions
from logitkit.matrix.sources.parts import Parts

Grouped = tuple[Rows, dict[str, Array]]  # With each row's code in each grouping.


def with_groups(parts: Parts, columns: Mapping[str, Sequence[str]]) -> tuple[Parts, dict[str, Grouping]]:
    """From parts of `Rows` to parts that are `Grouped`, with codes that run over them all."""
    grouped = parts.map(_ungrouped)
    groupings = {}
    for key, names in columns.items():
        count = 1
        for name in names:
            labelled = grouped.map(partial(_with_labels, name))
            labels = present_levels(labelled, _labels)
            require_exact(name, labels)
            grouped = labelled.map(partial(_refined, key, labels.levels))
            if count > 1:
                present = grouped.reduce(partial(_distinct, key), np.union1d)
                grouped = grouped.map(partial(_renumbered, key, present))
            count = len(present if count > 1 else labels.levels)
        groupings[key] = Grouping(" within ".join(reversed(names)), count)
    return grouped, groupings


def _ungrouped(rows: Rows) -> Grouped:
    return rows, {}


def _with_labels(name: str, part: Grouped) -> tuple[Grouped, Labels]:
    return part, part[0].columns[name].as_labels()


def _labels(labelled: tuple[Grouped, Labels]) -> Labels:
    return labelled[1]


def _refined(key: str, levels: list[Any], labelled: tuple[Grouped, Labels]) -> Grouped:
    (rows, groups), labels = labelled
    codes = labels.mapped(np.append(positions(labels.levels, levels), -1))
    return rows, groups | {key: groups[key] * len(levels) + codes if key in groups else codes}


def _distinct(key: str, part: Grouped) -> Array:
    return np.unique(part[1][key])


def _renumbered(key: str, present: Array, part: Grouped) -> Grouped:
    rows, groups = part
    return rows, groups | {key: np.searchsorted(present, groups[key])}
