"""What is modelled: which value is the event, or which classes there are."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from logitkit.arrays import Array
from logitkit.errors import DataError
from logitkit.formula.expressions import Tree
from logitkit.formula.variables import find_level
from logitkit.tables.columns import Labels, level_key, positions
from logitkit.wording import counted, listed

MOST_CLASSES = 1000
_PAIRS = (
    "no/yes n/y f/t control/case controls/cases negative/positive neg/pos -/+ absent/present failure/success fail/pass "
    "alive/dead benign/malignant healthy/diseased healthy/sick normal/abnormal nein/ja non/oui "
    "否/是 无/有 阴性/阳性 对照/病例 对照组/病例组 未患病/患病 存活/死亡 正常/异常"
)
_EVENTS = {frozenset(pair.split("/")): pair.split("/")[1] for pair in _PAIRS.split()}


class Outcome(NamedTuple):
    name: str
    tree: Tree
    classes: list[Any]  # Of two, the second is the event.
    pooled: bool = False  # Whether the first class stands for every value but the event.
    trials: str | None = None
    offset: str | None = None
    weights: str | None = None
    survey: bool = False  # Whether those are sampling weights.


def choose_classes(
    name: str, labels: Labels, event: Any, order: Sequence[Any] | None, place: Callable[[int], str], repeats: Array
) -> tuple[list[Any], bool]:
    """The classes, and whether the first pools several values."""
    found = labels.present()
    if len(found) == 1:
        raise DataError(f"The outcome {name} has only one class, {found[0]!r}, in the rows used. A fit needs two.")
    if order is not None:
        if len({level_key(level) for level in order}) < len(order):
            raise DataError(f"order repeats a value: {listed(map(repr, order))}.")
        if (places := positions(found, list(order))).min() < 0:
            stray = found[places.argmin()]
            raise DataError(f"The outcome is {stray!r} in {place(labels.first_row(stray))}, which order does not list.")
        return [found[k] for k in places.argsort()], False
    if event is not None:
        chosen = found.pop(find_level(event, found, name))
        return [found[0] if len(found) == 1 else f"not {chosen}", chosen], len(found) > 1
    if len(found) == 2:
        words = [str(level).casefold() for level in found]
        if usual := _EVENTS.get(frozenset(words)):
            return found[::-1] if words[0] == usual else found, False
        return found if labels.ordered else sorted(found, key=lambda level: (isinstance(level, str), level)), False
    if not labels.ordered:
        _check_classes(name, labels, found, place, repeats)
    return found, False


def _check_classes(name: str, labels: Labels, found: list[Any], place: Callable[[int], str], repeats: Array) -> None:
    if len(found) > MOST_CLASSES or any(isinstance(level, float) and not level.is_integer() for level in found):
        raise DataError(
            f"The outcome {name} has {len(found):,} values, such as {listed(found[:4])}, and does not look "
            "like classes "
            f"(at most {MOST_CLASSES:,}). For events out of trials give trials; for a cut-off write I({name} > 5) ~ ..."
        )
    sizes = np.bincount(labels.codes, repeats, len(labels.levels)) if len(repeats) else labels.counts()
    counts = dict(zip(labels.levels, sizes, strict=True))
    rarest = min(found, key=counts.__getitem__)
    third = sorted(counts[level] for level in found)[-3]
    binary = {str(level).casefold() for level in sorted(found, key=counts.__getitem__)[-2:]}
    if counts[rarest] == 1 or (third < sizes.sum() / 50 and (frozenset(binary) in _EVENTS or binary == {"0", "1"})):
        raise DataError(
            f"The outcome {name} is {rarest!r} in just {counted(counts[rarest], 'row')}, first "
            f"{place(labels.first_row(rarest))}; "
            f"its values are {listed(map(repr, found))}. Correct or empty such cells, or name the event to "
            "set it against the rest."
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
