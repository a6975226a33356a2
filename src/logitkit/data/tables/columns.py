"""The two kinds of column that a model sees."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, cast

import numpy as np
from numba import uint64

from logitkit._support.arrays import LARGEST, Array
from logitkit._support.jit import kernel
from logitkit._support.jit.native import add_loosely, bits_of
from logitkit.data.tables.levels import in_natural_order, plain_order, positions
from logitkit.errors import DataError

EXACT = 2.0**53  # From here on a double does not hold every whole number.
_WORTH_COMPILING = 50_000  # Rows.


class Numbers(NamedTuple):
    values: Array  # Doubles, with NaN for a missing value.
    kind: type | None = float  # Of its values when they serve as levels. None for whole numbers where possible.
    finite: bool = False  # Whether it is known that no value is missing or huge.
    owner: Any = None  # What `values` is a view of. While it is held, pandas copies before a write, and spares them.
    checksum: int | None = None  # A checksum of `values`, while they may be someone else's to edit.

    def examined(self) -> Numbers:
        """A short column is copied. A long one is left where it is, with a checksum."""
        if self.finite:
            return self
        if len(self.values) < _WORTH_COMPILING:
            return Numbers(values := self.values.copy(), self.kind, is_finite(values))
        squares, checksum = _scan(values := _packed(self.values))
        return self._replace(values=values, finite=squares <= LARGEST**2, checksum=checksum)

    def owned(self) -> Numbers:
        """In place of `examined`, for values that nobody else has."""
        return self._replace(finite=is_finite(self.values))

    def detached(self) -> Numbers:
        return self._replace(owner=None, checksum=None)

    def is_edited(self) -> bool:
        return self.checksum is not None and _scan(self.values)[1] != self.checksum

    def take(self, rows: Array | slice) -> Numbers:
        return self._replace(values=self.values[rows], checksum=None)

    def missing(self) -> Array | None:
        """A mask, or None if nothing is missing."""
        return np.isnan(self.values) if not self.finite and len(self.values) and np.isnan(self.values.min()) else None

    def as_labels(self) -> Labels:
        values = self.values
        if len(values) and (ones := values == 1).any() and np.count_nonzero(ones) == np.count_nonzero(values):
            distinct = np.array([0.0, 1.0])
            codes = ones.view(np.int8)
        else:
            distinct = np.unique(values[~np.isnan(values)])
            codes = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
        kind = self.kind or (int if all(map(float.is_integer, distinct.tolist())) else float)
        return Labels(codes, [kind(value) for value in distinct])


class Entries(NamedTuple):
    """The values of a column that may not be zero."""

    rows: Array
    data: Array
    n_rows: int

    @classmethod
    def of(cls, values: Array) -> Entries:
        rows = np.flatnonzero(values != 0)
        return cls(rows, values[rows], len(values))


class SparseNumbers(Numbers):
    """It holds `Entries` in place of its values, and spells those out only for whoever asks."""

    __slots__ = ()

    @classmethod
    def of(cls, entries: Entries) -> SparseNumbers:
        held: Any = entries
        return cls(held, None, is_finite(entries.data))

    @property
    def entries(self) -> Entries:
        return cast(Entries, self[0])

    @property
    def values(self) -> Array:
        values = np.zeros(self.entries.n_rows)
        values[self.entries.rows] = self.entries.data
        return values

    def examined(self) -> SparseNumbers:
        return self

    def take(self, rows: Array | slice) -> SparseNumbers:
        return self.of(Entries.of(self.values[rows]))


class Labels(NamedTuple):
    codes: Array  # Positions in `levels`, or -1 for a missing value.
    levels: list[Any]
    declared: bool = False  # By a categorical type.
    ordered: bool = False
    has_own_order: bool = False  # Whether someone chose the order of the levels.
    numbers: Sequence[float] = ()  # The code that each level labels, in a file of SPSS, Stata or SAS.

    @classmethod
    def of_categories(cls, codes: Array, levels: list[Any], *, ordered: bool = False) -> Labels:
        """An order that is merely alphabetical is nobody's choice."""
        natural = in_natural_order(levels)
        is_chosen = ordered or (levels != natural and levels != sorted(levels, key=plain_order))
        labels = cls(codes, levels, declared=True, ordered=ordered, has_own_order=is_chosen)
        return labels if is_chosen or levels == natural else labels.renamed(levels)

    def renamed(self, names: list[Any]) -> Labels:
        """Levels with one name become one, and those named None become missing."""
        levels = [name for name in dict.fromkeys(names) if name is not None]
        levels = levels if self.has_own_order else in_natural_order(levels)
        if levels == names:
            return self._replace(levels=levels)
        places = {level: k for k, level in enumerate(levels)}
        table = np.array([*(places.get(name, -1) for name in names), -1], np.min_scalar_type(-len(levels) - 1))
        codes = dict(zip(names, self.numbers, strict=False))
        numbers = [codes[level] for level in levels] if codes else ()
        return self._replace(codes=self.mapped(table), levels=levels, numbers=numbers)

    def take(self, rows: Array | slice) -> Labels:
        return self._replace(codes=self.codes[rows])

    def missing(self) -> Array | None:
        return self.codes < 0 if self.codes.min(initial=0) < 0 else None

    def as_labels(self) -> Labels:
        return self

    def detached(self) -> Labels:
        return self

    def examined(self) -> Labels:
        """In the smallest type that holds the codes."""
        return self._replace(codes=self.codes.astype(np.min_scalar_type(-len(self.levels) - 1), copy=False))

    def counts(self) -> Array:
        """The rows at each level."""
        if len(self.codes) < _WORTH_COMPILING:
            return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.levels) + 1)[1:]
        counts = np.zeros((4, len(self.levels) + 1), np.int64)
        _count(self.codes, counts)
        return counts.sum(axis=0)[1:]

    def present(self) -> list[Any]:
        return [level for level, count in zip(self.levels, self.counts(), strict=True) if count]

    def mapped(self, table: Array) -> Array:
        """Each row's entry in `table`, which has one for each level and then one for a missing value."""
        if len(self.codes) < _WORTH_COMPILING:
            return table[self.codes]
        out = np.empty(len(self.codes), table.dtype)
        _look_up(self.codes, np.roll(table, 1), out)
        return out


Column = Numbers | Labels
Columns = Mapping[str, Column]


def _packed(values: Array) -> Array:
    view = np.ascontiguousarray(values).view()
    view.setflags(write=False)  # One compiled kernel then serves every column.
    return view


def is_finite(values: Array) -> bool:
    """A quick proof that all are numbers below `LARGEST`. BLAS would leave its threads spinning beside the fit."""
    with np.errstate(all="ignore"):
        return bool(np.einsum("i,i", values, values) <= LARGEST**2)


def is_flag(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def merged_levels(left: Labels, right: Labels) -> Labels:
    """`left` with the levels of both."""
    if left.levels == right.levels or not right.levels:
        return left
    if not left.levels:
        return right._replace(codes=left.codes)
    levels = list(dict.fromkeys(left.levels + right.levels))
    is_chosen = left.has_own_order or right.has_own_order
    return left._replace(levels=levels if is_chosen else in_natural_order(levels), has_own_order=is_chosen)


def concatenated(parts: list[Any]) -> Column:
    if all(isinstance(part, Numbers) for part in parts):
        values = np.concatenate([part.values for part in parts])
        return Numbers(values, parts[0].kind, finite=all(part.finite for part in parts))
    labels = [part.as_labels() for part in parts]
    whole = reduce(merged_levels, labels)
    codes = [each.mapped(np.append(positions(each.levels, whole.levels), -1)) for each in labels]
    return whole._replace(codes=np.concatenate(codes)).examined()


def require_exact(name: str, labels: Labels) -> None:
    ends = [] if labels.declared else labels.levels[:1] + labels.levels[-1:]
    if long := [level for level in ends if not isinstance(level, str) and EXACT <= abs(level) < np.inf]:
        raise DataError(
            f"{name} has values such as {long[0]:.17g}, too long to be told apart as floating-point numbers. "
            "Store them as text or as integers."
        )


@kernel
def _scan(values: Array) -> tuple[float, int]:
    """The sum of the squares, and a checksum that depends on the order of the values."""
    squares = 0.0
    checksum = uint64(0)
    for i in range(len(values)):
        squares = add_loosely(squares, values[i] * values[i])
        bits = bits_of(values[i])
        checksum += (bits ^ (bits >> uint64(32))) * uint64(2 * i + 1)
    return squares, checksum


@kernel
def _count(codes: Array, counts: Array) -> None:
    for i in range(len(codes)):
        counts[uint64(i & 3), uint64(codes[i] + 1)] += 1


@kernel
def _look_up(codes: Array, table: Array, out: Array) -> None:
    for i in range(len(codes)):
        out[i] = table[uint64(codes[i] + 1)]
