"""What is modelled: which value is the event, or which classes there are."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit._support.wording import counted, listed
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import find_level
from logitkit.data.tables.columns import Labels, merged_levels
from logitkit.data.tables.levels import in_natural_order, level_key, positions, positive_of
from logitkit.errors import DataError

MOST_CLASSES = 1000  # An outcome with more is a measurement or an identifier.
_MOST_LOCATED = 100  # Classes, each of whose first row takes a pass to find.
_STRAY_SHARE = 1 / 50  # Of the rows. A third value rarer than this, beside a known pair, is a slip.


class Outcome(NamedTuple):
    name: str
    tree: Tree
    classes: list[Any]  # Of two, the second is the event.
    pooled: bool = False  # Whether the first class stands for every value but the event.
    trials: str | None = None
    offset: str | None = None
    weights: str | None = None
    survey: bool = False  # Whether those are sampling weights.
    fractional: bool = False  # Whether it is a share from 0 to 1, with no count behind it.

    @property
    def repeats(self) -> list[str]:
        """The columns whose product is the number of observations in a row."""
        return [name for name in (None if self.survey else self.weights, self.trials) if name]


class Tallied(NamedTuple):
    """The outcome's values, each with its number of observations and the row where it is first seen."""

    labels: Labels
    found: dict[Any, tuple[float, str]]

    @classmethod
    def of(cls, tree: Tree, weights: str | None, rows: Any) -> Tallied:
        labels = labels_of(tree, rows.columns)
        if labels.missing() is not None:
            raise DataError(f"The outcome cannot be computed in {rows.place(int(labels.codes.argmin()))}.")
        sizes = (
            labels.counts() if weights is None else np.bincount(labels.codes, rows.weights(weights), len(labels.levels))
        )
        kept = np.flatnonzero(sizes)[: MOST_CLASSES + 1].tolist()

        def first_row(k: int) -> str:
            return rows.place(int((labels.codes == k).argmax())) if len(kept) <= _MOST_LOCATED else "a row"

        found = {labels.levels[k]: (sizes[k], first_row(k)) for k in kept}
        return cls(
            labels._replace(codes=labels.codes[:0].copy(), levels=labels.levels if labels.declared else list(found)),
            found,
        )

    def merge(self, other: Tallied) -> Tallied:
        both = {level: (size + other.found.get(level, [0])[0], place) for level, (size, place) in self.found.items()}
        return (
            self if len(both) > MOST_CLASSES else Tallied(merged_levels(self.labels, other.labels), other.found | both)
        )


def choose_classes(name: str, tallied: Tallied, event: Any, order: Sequence[Any] | None) -> tuple[list[Any], bool]:
    """The classes, and whether the first pools several values."""
    found = [level for level in tallied.labels.levels if level in tallied.found]
    ordered = tallied.labels.ordered
    if len(found) == 1:
        raise DataError(f"The outcome {name} has only one class, {found[0]!r}, in the rows used. A fit needs two.")
    if order is not None:
        if len({level_key(level) for level in order}) < len(order):
            raise DataError(f"order repeats a value: {listed(map(repr, order))}.")
        if (places := positions(found, list(order))).min() < 0:
            stray = found[places.argmin()]
            raise DataError(f"The outcome is {stray!r} in {tallied.found[stray][1]}, which order does not list.")
        return [found[k] for k in places.argsort()], False
    if event is not None:
        chosen = found.pop(find_level(event, found, name))
        return [found[0] if len(found) == 1 else f"not {chosen}", chosen], len(found) > 1
    if len(found) == 2:
        if (usual := positive_of(found)) is not None:
            return found[::-1] if found[0] == usual else found, False
        return found if tallied.labels.has_own_order else in_natural_order(found), False
    if not ordered:
        _check_classes(name, tallied, found)
    return found, False


def _check_classes(name: str, tallied: Tallied, found: list[Any]) -> None:
    if len(found) > MOST_CLASSES or any(isinstance(level, float) and not level.is_integer() for level in found):
        raise DataError(
            f"The outcome {name} has values such as {listed(found[:4])}, and does not look like classes (at most "
            f"{MOST_CLASSES:,}). For events out of trials give trials; for a fraction from 0 to 1, cov='hc0'; "
            f"for a cut-off write I({name} > {found[len(found) // 2]!r}) ~ ..."
        )
    rising = sorted(found, key=lambda level: tallied.found[level][0])
    sizes = [tallied.found[level][0] for level in rising]
    fewest, place = tallied.found[rising[0]]
    pair = rising[-2:]
    is_pair = positive_of(pair) is not None and not (set(pair) == {0, 1} and 2 in found)
    if fewest == 1 or (is_pair and sizes[-3] < _STRAY_SHARE * sum(sizes)):
        raise DataError(
            f"The outcome {name} is {rising[0]!r} in just {counted(fewest, 'row')}, first {place}; its values are "
            f"{listed(map(repr, found))}. Correct or empty such cells, or name the event to set it against the rest."
        )


def class_codes(outcome: Outcome, labels: Labels, place: Callable[[int], str]) -> Array:
    """Each row's position among the classes, as a double."""
    places = positions(labels.levels, outcome.classes)
    codes = labels.mapped(np.append(np.maximum(places, 0) if outcome.pooled else places, -1.0))
    if places.min(initial=0) < 0 and codes.min(initial=0) < 0:
        row = int(codes.argmin())
        known = listed(map(repr, outcome.classes))
        raise DataError(
            f"The outcome is {labels.levels[labels.codes[row]]!r} in {place(row)}; the model knows {known}."
        )
    return codes
