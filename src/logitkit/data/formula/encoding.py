"""Builds the design of a schema from complete rows."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import LARGEST, Array
from logitkit._support.threads import column_threads, each
from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import evaluate
from logitkit.data.formula.schema import Part, Schema
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import Factor, Numeric
from logitkit.data.tables.columns import Columns, Entries, Numbers, SparseNumbers, is_finite
from logitkit.errors import DataError
from logitkit.matrix import Design
from logitkit.matrix.storage import as_design
from logitkit.matrix.storage.coded import Coded
from logitkit.matrix.storage.columnar import Columnar

MOST_CELLS = 4_000_000_000  # Rows times numeric columns and factors.
_MOST_COMBINATIONS = 100_000  # Of numeric columns in one interaction, each of which is computed apart.
_MOST_DENSITY = 0.25  # Of values that are not zero. Above it, dense kernels are the faster.
_SMALL = 200_000  # Cells, below which dummies are cheaper than codes.


class CodedFactor(NamedTuple):
    factor: Factor
    reduced: bool  # Whether its reference level has no column.
    stride: int  # Between the columns of neighbouring levels.

    def shifts(self) -> dict[int, int]:
        """From the position of each level that has a column, to how far that is from the product's first."""
        levels = (k for k in range(len(self.factor.levels)) if not self.reduced or k != self.factor.reference)
        return {level: k * self.stride for k, level in enumerate(levels)}


class _Product(NamedTuple):
    place: int  # Its column of the design, or the first that it can take.
    trees: list[Tree]
    factors: list[CodedFactor]
    cells: Array | None


def encode(
    schema: Schema, columns: Columns, n: int, row: Callable[[int], str], *, centred: bool, coded: bool
) -> Design:
    """`row` names a position in an error. An unseen level counts as the reference, or as no level if none is.

    Few rows get dummies, unless they must be `coded` like other parts of the data.
    """
    plain, slots = _arranged(schema)
    is_sparse = bool(plain) and _is_sparse(columns, n)
    if not is_sparse and n * (len(plain) + len(slots)) > MOST_CELLS:
        raise DataError(
            f"{n:,} rows of {len(plain) + len(slots):,} columns pass the limit of {MOST_CELLS:,} cells in memory."
        )
    for factor in schema.factors:
        if factor.tree[0] != "column" and (gaps := labels_of(factor.tree, columns).missing()) is not None:
            raise DataError(f"{factor.name} cannot be computed in {row(int(gaps.argmax()))}.")

    def numbers(product: _Product) -> Array:
        (first, *others) = product.trees
        if not others and first[0] == "column" and isinstance(own := columns[first[1]], Numbers) and own.finite:
            return own.values
        with np.errstate(all="ignore"):
            out = np.broadcast_to(reduce(np.multiply, [evaluate(tree, columns) for tree in product.trees]), n)
        if not is_finite(out) and not (usable := np.abs(out) <= LARGEST).all():
            k = int(usable.argmin())
            name = schema.names[product.place]
            raise DataError(f"{name} is {out[k]:g} in {row(k)}. It must be a finite number below 1e100.")
        return out

    def entries(product: _Product) -> Entries:
        own = columns[product.trees[0][1]] if [tree[0] for tree in product.trees] == ["column"] else None
        return own.entries if isinstance(own, SparseNumbers) and own.finite else Entries.of(numbers(product))

    if is_sparse:
        placed: list[tuple[Any, Entries]] = [(product.place, entries(product)) for product in plain]
        for slot in slots:
            own = Entries.of(numbers(slot) if slot.trees else np.ones(n))
            placed.append((_codes(slot, columns, schema.width, np.int64)[own.rows], own))
        return _sparse(placed, n, schema.width, centred and not coded)

    values = np.empty((sum(bool(slot.trees) for slot in slots), n))
    codes: Array = np.empty((len(slots), n), np.uint16 if schema.width < 65_535 else np.uint32)

    def fill(k: int) -> None:
        codes[k] = _codes(slots[k], columns, schema.width, codes.dtype)
        if slots[k].trees:
            values[k] = numbers(slots[k])

    threads = column_threads(n)
    numeric = each(numbers, plain, threads)
    places = np.array([0, *(product.place for product in plain)])
    each(fill, range(len(slots)), threads)
    if slots and not coded and n * schema.width <= _SMALL:
        dummies = np.zeros((schema.width + 1, n))
        dummies[places[1:]] = np.reshape(numeric, (len(plain), n))
        for k, slot in enumerate(codes):
            dummies[slot, np.arange(n)] = values[k] if k < len(values) else 1.0
        return Columnar.of(list(dummies[1:-1]), n, centred)
    design = Columnar.of(numeric, n, centred, [getattr(column, "owner", None) for column in columns.values()])
    return Coded(design, places, codes, values, schema.width) if slots else design


def _is_sparse(columns: Columns, n: int) -> bool:
    """Whether they came from a sparse file, and are empty enough to be better kept so."""
    held = [len(column.entries.data) for column in columns.values() if isinstance(column, SparseNumbers)]
    return sum(held) < _MOST_DENSITY * n * len(held)


def _sparse(placed: list[tuple[Any, Entries]], n: int, width: int, centred: bool) -> Design:
    """Each product's entries come with their column of the design, or with one each. `width` stands for none."""
    from scipy.sparse import csr_array

    places = np.concatenate([np.full(len(own.rows), place) for place, own in placed])
    rows = np.concatenate([own.rows for _, own in placed])
    data = np.concatenate([own.data for _, own in placed])
    kept = places < width
    return as_design(csr_array((data[kept], (rows[kept], places[kept] - 1)), (n, width - 1)), centred=centred)


def _arranged(schema: Schema) -> tuple[list[_Product], list[_Product]]:
    """The products that fill one column each; and those whose column depends on a level, the ones with values first."""
    plain: list[_Product] = []
    slots: list[_Product] = []
    start = 1
    for part in (part for term in schema.terms for part in term.parts):
        factors, combinations, size = layout(schema, part)
        if size:
            (slots if factors else plain).extend(
                _Product(start + shift, trees, factors, schema.cells(part)) for shift, trees in combinations
            )
        start += size
    return plain, sorted(slots, key=lambda slot: not slot.trees)


def layout(schema: Schema, part: Part) -> tuple[list[CodedFactor], list[tuple[int, list[Tree]]], int]:
    """A product's factors; its combinations of numeric columns with their shifts; its size."""
    cells = schema.cells(part)
    factors = []
    choices = []
    # With cells, the factors' strides lead to a cell, and the numeric columns' step over all the cells.
    stride = 1 if cells is None else len(cells) + 1
    cell_stride = 1
    for position, reduced in part:
        variable = schema.variables[position]
        if isinstance(variable, Numeric):
            choices.append([(k * stride, tree) for k, tree in enumerate(variable.columns.values())])
        elif cells is None:
            factors.append(CodedFactor(variable, reduced, stride))
        else:
            factors.append(CodedFactor(variable, reduced, cell_stride))
            cell_stride *= schema.count(position, reduced)
            continue
        stride *= schema.count(position, reduced)
    if math.prod(map(len, choices)) > _MOST_COMBINATIONS:
        raise DataError(f"An interaction has more than {_MOST_COMBINATIONS:,} numeric columns.")
    combinations = [(sum(shift for shift, _ in mix), [tree for _, tree in mix]) for mix in product(*choices)]
    return factors, sorted(combinations, key=lambda pair: pair[0]), stride


def _codes(slot: _Product, columns: Columns, spare: int, dtype: Any) -> Array:
    place, _, factors, cells = slot
    total: Any = 0
    is_absent: Any = False
    for factor, reduced, stride in factors:
        labels = labels_of(factor.tree, columns)
        k = np.append(factor.positions(labels.levels), -1)
        absent = (k < 0) | (reduced & (k == factor.reference))
        shifts = (k - (reduced & (k > factor.reference))) * stride
        if len(factors) == 1:
            return labels.mapped(np.where(absent, spare, place + shifts).astype(dtype))
        total = total + labels.mapped(shifts)
        is_absent = is_absent | labels.mapped(absent)
    return np.where(is_absent, spare, place + cell_places(cells, total))


def cell_places(cells: Array | None, shifts: Array) -> Array:
    """From the sums of the factors' shifts, how far each column is from the product's first."""
    if cells is None:
        return shifts
    places = np.searchsorted(cells, shifts)
    return np.where(np.append(cells, -1)[places] == shifts, places, len(cells))
