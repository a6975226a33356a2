"""Builds the design of a schema from complete rows."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from logitkit.arrays import Array
from logitkit.design import Dense, Design, as_design
from logitkit.design.coded import Coded
from logitkit.errors import DataError
from logitkit.formula.census import labels_of
from logitkit.formula.expressions import Tree, evaluate
from logitkit.formula.schema import Part, Schema
from logitkit.formula.variables import Factor, Numeric
from logitkit.sources.threads import fold, thread_count
from logitkit.tables.columns import Columns, positions
from logitkit.wording import listed

LARGEST = 1e100  # Squares of values below this can be summed without overflow.
MOST_CELLS = 4_000_000_000  # Rows times numeric columns and factors.
_SMALL = 200_000  # Cells, below which dummies are cheaper than codes.


def unseen_rows(factor: Factor, columns: Columns) -> Array | None:
    """A mask of the rows whose level the factor lacks, if there are any."""
    labels = labels_of(factor.tree, columns)
    unseen = positions(labels.levels, factor.levels) < 0
    return rows if unseen.any() and (rows := labels.mapped(np.append(unseen, False))).any() else None


def unseen_error(factor: Factor, level: Any, place: str) -> DataError:
    return DataError(
        f"{factor.name} has the level {level!r} in {place}, which the model has not seen. It knows "
        f"{listed(map(repr, factor.levels))}. To go on, set unseen to 'missing' or 'reference'."
    )


def encode(
    schema: Schema, columns: Columns, n: int, row: Callable[[int], str], *, centred: bool, coded: bool
) -> Design:
    """`row` names a position in an error. An unseen level counts as the reference, or as no level if none is.

    Few rows get dummies, unless they must be `coded` like other parts of the data.
    """
    plain: list[tuple[int, list[Tree]]] = []  # A column of the design, and the trees whose product it is.
    slots: list[tuple[int, list[Tree], list[tuple[Factor, bool, int]]]] = []  # Also the factors that move it.
    start = 1
    for part in (part for term in schema.terms for part in term.parts):
        factors, combinations, size = layout(schema, part)
        if factors and size:
            slots += [(start + shift, trees, factors) for shift, trees in combinations]
        elif size:
            plain += [(start + shift, trees) for shift, trees in combinations]
        start += size
    if n * (len(plain) + len(slots)) > MOST_CELLS:
        raise DataError(
            f"{n:,} rows of {len(plain) + len(slots):,} columns pass the limit of {MOST_CELLS:,} cells in memory."
        )
    for factor in (each for each in schema.used if isinstance(each, Factor) and each.tree[0] != "column"):
        if (gaps := labels_of(factor.tree, columns).missing()) is not None:
            raise DataError(f"{factor.name} cannot be computed in {row(int(gaps.argmax()))}.")
    slots.sort(key=lambda slot: not slot[1])
    numeric, values = np.empty((len(plain), n)), np.empty((sum(bool(slot[1]) for slot in slots), n))
    codes: Array = np.empty((len(slots), n), np.uint16 if schema.width < 65_535 else np.uint32)

    def fill(out: Array, place: int, trees: list[Tree]) -> None:
        with np.errstate(all="ignore"):
            out[:] = reduce(np.multiply, [evaluate(tree, columns) for tree in trees])
            if not np.vecdot(out, out) <= LARGEST**2 and not (usable := np.abs(out) <= LARGEST).all():
                k = int(usable.argmin())
                raise DataError(
                    f"{schema.names[place]} is {out[k]:g} in {row(k)}. It must be a finite number below 1e100."
                )

    def work(k: int) -> None:
        if k >= len(slots):
            return fill(numeric[k - len(slots)], *plain[k - len(slots)])
        place, trees, factors = slots[k]
        codes[k] = _codes(place, factors, columns, schema.width, codes.dtype)
        return fill(values[k], place, trees) if trees else None

    if jobs := sorted(range(len(slots) + len(plain)), key=lambda k: k % 2):
        fold(jobs, work, lambda *_: None, thread_count() if n > 50_000 else 1)
    design = as_design(numeric.T, centred=centred)
    if not slots:
        return design
    assert isinstance(design, Dense)
    places = np.array([0, *(place for place, _ in plain)])
    if coded or n * schema.width > _SMALL:
        return Coded(design, places, codes, values, schema.width)
    dummies = np.zeros((schema.width + 1, n))
    dummies[places[1:]] = numeric
    for k, slot in enumerate(codes):
        dummies[slot, np.arange(n)] = values[k] if k < len(values) else 1.0
    return as_design(dummies[1:-1].T, centred=centred)


def layout(schema: Schema, part: Part) -> tuple[list[tuple[Factor, bool, int]], list[tuple[int, list[Tree]]], int]:
    """A product's factors with their strides; its combinations of numeric columns with their shifts; its size."""
    factors, choices, stride = [], [], 1
    for position, reduced in part:
        variable = schema.variables[position]
        if isinstance(variable, Numeric):
            choices.append([(k * stride, tree) for k, tree in enumerate(variable.columns.values())])
        else:
            factors.append((variable, reduced, stride))
        stride *= schema.count(position, reduced)
    if math.prod(map(len, choices)) > 100_000:
        raise DataError("An interaction has more than 100,000 numeric columns.")
    combinations = [(sum(shift for shift, _ in each), [tree for _, tree in each]) for each in product(*choices)]
    return factors, sorted(combinations, key=lambda each: each[0]), stride


def _codes(place: int, factors: list[tuple[Factor, bool, int]], columns: Columns, spare: int, dtype: Any) -> Array:
    total: Any = place
    for factor, reduced, stride in factors:
        labels = labels_of(factor.tree, columns)
        k = np.append(positions(labels.levels, factor.levels), -1)
        absent = (k < 0) | (reduced & (k == factor.reference))
        shifts = np.where(absent, spare, (k - (reduced & (k > factor.reference))) * stride)
        if len(factors) == 1:
            return labels.mapped(np.minimum(place + shifts, spare).astype(dtype))
        total = total + labels.mapped(shifts)
    return np.minimum(total, spare)
