"""Levels, moments and quantiles over all the rows, which may be held in many parts."""

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import TESTS, evaluate
from logitkit.data.tables.columns import Columns, Labels, Numbers, merged_levels
from logitkit.errors import DataError
from logitkit.matrix.sources.parts import Parts

Repeats = Array | None
_BINS = 4096  # Of a histogram. Two rounds of it narrow a trillion values down to a few.
_FEW = 100_000  # Values, which are cheap to gather and sort.
_MOST_DISTINCT = 10_000_000  # 80 MB.


def labels_of(tree: Tree, columns: Columns) -> Labels:
    if tree[0] == "column":
        return columns[tree[1]].as_labels()
    return Numbers(evaluate(tree, columns), bool if tree[0] in TESTS else None).as_labels()


def levels_of(tree: Tree, parts: Parts) -> Labels:
    """Those that occur, with no rows. Each part has `columns`."""
    return present_levels(parts, lambda rows: labels_of(tree, rows.columns))


def level_counts(tree: Tree, parts: Parts, repeats: Sequence[str]) -> Counter[Any]:
    """Of the levels that occur, with each row repeated by the product of the columns `repeats`."""

    def count(rows: Any) -> Counter[Any]:
        labels = labels_of(tree, rows.columns)
        counts = np.bincount(labels.codes + np.intp(1), _repeats_of(rows, repeats), len(labels.levels) + 1)[1:]
        return +Counter(dict(zip(labels.levels, counts.tolist(), strict=True)))

    return parts.reduce(count, operator.add)


def _repeats_of(rows: Any, names: Sequence[str]) -> Repeats:
    return reduce(np.multiply, map(rows.values, names)) if names else None


def present_levels(parts: Parts, labels_in: Callable[[Any], Labels]) -> Labels:
    def summarise(part: Any) -> tuple[Labels, set[Any]]:
        labels = labels_in(part)
        return labels._replace(codes=labels.codes[:0].copy()), set(labels.present())

    def merge(left: Any, right: Any) -> tuple[Labels, set[Any]]:
        return merged_levels(left[0], right[0]), left[1] | right[1]

    labels, present = parts.reduce(summarise, merge)
    return labels._replace(levels=[level for level in labels.levels if level in present])


class ColumnSummary:
    """The values of a tree, each repeated by the product of the columns `repeats`."""

    def __init__(self, tree: Tree, parts: Parts, repeats: Sequence[str] = ()) -> None:
        self._tree = tree
        self._parts = parts
        self._repeats = repeats
        self.count, total, self.low, self.high = self._reduce(
            lambda x, w: (len(x) if w is None else round(w.sum()), _weighted(x, w).sum(), x.min(), x.max()),
            lambda a, b: (a[0] + b[0], a[1] + b[1], np.minimum(a[2], b[2]), np.maximum(a[3], b[3])),
        )
        self.mean = total / self.count

    def _reduce[T](self, summarise: Callable[[Array, Repeats], T], merge: Callable[[T, T], T]) -> T:
        tree = self._tree
        names = self._repeats

        def of_rows(rows: Any) -> T:
            return summarise(evaluate(tree, rows.columns), _repeats_of(rows, names))

        return self._parts.reduce(of_rows, merge)

    def deviation(self, lost: int = 0) -> float:
        mean = self.mean
        squares = self._reduce(lambda x, w: _weighted(np.square(x - mean), w).sum(), operator.add)
        return float(squares / max(self.count - lost, 1)) ** 0.5

    def triangle(self, columns: Callable[[Array], Array]) -> Array:
        """R of the QR factorisation of `columns(values)`."""
        upper: Any = partial(np.linalg.qr, mode="r")
        return self._reduce(
            lambda x, w: upper(columns(x) if w is None else columns(x) * np.sqrt(w)[:, None]),
            lambda a, b: upper(np.vstack([a, b])),
        )

    def distinct(self) -> Array:
        def merge(left: Array, right: Array) -> Array:
            if len(both := np.union1d(left, right)) > _MOST_DISTINCT:
                raise DataError("There are too many distinct values to place knots among as they stream. Give knots.")
            return both

        return self._reduce(lambda x, _: np.unique(x), merge)

    def quantiles(self, shares: Array) -> Array:
        """Exact, and interpolated as NumPy does by default."""
        places = shares * (self.count - 1)
        below = np.floor(places).astype(np.int64)
        lower, upper = np.split(self._ranked(np.concatenate([below, np.minimum(below + 1, self.count - 1)])), 2)
        return lower + (upper - lower) * (places - below)

    def _ranked(self, ranks: Array) -> Array:
        found = np.empty(len(ranks))
        pending = [(self.low, self.high, 0, self.count, np.arange(len(ranks)))] if len(ranks) else []
        while pending:  # Histograms narrow down each rank until few enough values are left to sort.
            low, high, before, count, wanted = pending.pop()
            if low == high:
                found[wanted] = low
            elif count <= _FEW:
                values = self._reduce(partial(_repeated_between, low, high), lambda a, b: np.concatenate([a, b]))
                found[wanted] = np.sort(values)[ranks[wanted] - before]
            else:
                counts, lows, highs = self._reduce(partial(_histogram, low, high), _add_histograms)
                ends = before + counts.cumsum()
                bins = np.searchsorted(ends, ranks[wanted], "right")
                pending += [
                    (lows[k], highs[k], ends[k] - counts[k], counts[k], wanted[bins == k]) for k in np.unique(bins)
                ]
        return found


def _weighted(x: Array, repeats: Repeats) -> Array:
    return x if repeats is None else x * repeats


def _between(low: float, high: float, x: Array, repeats: Repeats) -> tuple[Array, Repeats]:
    inside = (x >= low) & (x <= high)
    return x[inside], None if repeats is None else repeats[inside]


def _repeated_between(low: float, high: float, x: Array, repeats: Repeats) -> Array:
    x, repeats = _between(low, high, x, repeats)
    return x if repeats is None else x.repeat(repeats.astype(np.intp))


def _histogram(low: float, high: float, x: Array, repeats: Repeats) -> tuple[Array, Array, Array]:
    x, repeats = _between(low, high, x, repeats)
    lows = np.full(_BINS + 1, np.inf)
    highs = np.full(_BINS + 1, -np.inf)
    bins = ((x - low) / (high - low) * _BINS).astype(np.intp)
    np.minimum.at(lows, bins, x)
    np.maximum.at(highs, bins, x)
    return np.bincount(bins, repeats, _BINS + 1).astype(np.int64), lows, highs


def _add_histograms(left: Any, right: Any) -> tuple[Array, Array, Array]:
    return left[0] + right[0], np.minimum(left[1], right[1]), np.maximum(left[2], right[2])
