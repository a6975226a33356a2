"""The quantities of a model that can be changed one at a time, and values of each at which to compare.

That is usually a variable, such as `log(dose)`. But `age` and `I(age**2)` move together, so their axis is the column.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import columns_of
from logitkit.data.formula.schema import Schema, Term
from logitkit.data.formula.summaries import ColumnSummary, levels_of
from logitkit.data.formula.variables import Factor, Numeric, Variable
from logitkit.matrix.sources.parts import Parts

_QUANTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


class Axis(NamedTuple):
    name: str
    tree: Tree
    variables: list[int]  # That move with it, by position.
    factor: Factor | None = None
    is_straight: bool = False  # Whether the log-odds are linear in it.


class Landmarks(NamedTuple):
    """Its levels, or the 0 and 1 of a flag; or else five rounded quantiles, from the 10th percentile to the 90th."""

    values: list[Any]
    are_levels: bool


class Axes:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        used = list(dict.fromkeys(v for term in schema.terms for v in term.variables))
        self._tied = _tied(schema.variables, used)
        found: dict[str, Axis] = {}
        self._of_variable: dict[int, list[str]] = {}
        for v in used:
            for axis in self._axes_of(v):
                found.setdefault(axis.name, axis).variables.append(v)
                self._of_variable.setdefault(v, []).append(axis.name)
        self.by_name = found
        self._terms: dict[str, list[Term]] = {name: [] for name in found}
        for term in schema.terms:
            for name in self.in_term(term):
                self._terms[name].append(term)

    def _axes_of(self, position: int) -> list[Axis]:
        variable = self._schema.variables[position]
        if position in self._tied:
            return [Axis(name, ("column", name), []) for name in dict.fromkeys(columns_of(variable.tree))]
        if isinstance(variable, Factor):
            return [Axis(variable.name, variable.tree, [], factor=variable)]
        first, *others = variable.columns.values()
        if not others:
            return [Axis(variable.name, first, [], is_straight=True)]
        return [Axis(variable.tree[1] if variable.tree[0] == "column" else variable.name, variable.tree, [])]

    def in_term(self, term: Term) -> list[str]:
        return list(dict.fromkeys(name for v in term.variables for name in self._of_variable[v]))

    def partners(self, axis: Axis) -> list[Axis]:
        """Those that its effect depends on."""
        names = dict.fromkeys(name for term in self._terms[axis.name] for name in self.in_term(term))
        return [self.by_name[name] for name in names if name != axis.name]

    def simple_term(self, axis: Axis) -> Term | None:
        """Its only term, if each coefficient there is a comparison by itself."""
        term, *others = self._terms[axis.name]
        if others or len(term.variables) > 1:
            return None
        if axis.factor is None:
            return term if axis.is_straight else None
        return term if self._schema.every_level or len(term.columns) < len(axis.factor.levels) else None

    def as_columns(self, schema: Schema) -> Schema:
        """`schema`, which has these variables, reading each axis from a column of its name."""
        variables = list(schema.variables)
        for axis in self.by_name.values():
            if (position := axis.variables[0]) not in self._tied:
                variables[position] = _reading(variables[position], axis)
        products = [term.variables for term in schema.terms]
        return Schema(variables, products, schema.intercept, schema.every_level, None, schema.combinations)

    def landmarks(self, parts: Parts, repeats: Sequence[str]) -> dict[str, Landmarks]:
        """Of those that are neither simple nor factors. Each part has `columns`."""
        schema = self._schema
        labels = {factor.tree for factor in schema.factors} | {
            ("column", name) for name, role in schema.roles.items() if role == "label"
        }
        return {
            name: Landmarks(levels_of(axis.tree, parts).levels, True)
            if axis.tree in labels
            else _of_numbers(ColumnSummary(axis.tree, parts, repeats))
            for name, axis in self.by_name.items()
            if axis.factor is None and self.simple_term(axis) is None
        }


def _tied(variables: Sequence[Variable], used: list[int]) -> set[int]:
    """Those that cannot move unless another does. One with a column to itself can undo any change in its others."""
    tied: Mapping[int, set[str]] = {v: set(columns_of(variables[v].tree)) for v in used}
    while True:
        readers = Counter(name for names in tied.values() for name in names)
        shares = {v: [readers[name] > 1 for name in names] for v, names in tied.items()}
        left = {v: names for v, names in tied.items() if (any if _is_product(variables[v].tree) else all)(shares[v])}
        if len(left) == len(tied):
            return set(left)
        tied = left


def _is_product(tree: Tree) -> bool:
    """Of columns, which is an interaction by another name."""
    return tree[0] == "*" and all(map(columns_of, tree[1:]))


def _reading(variable: Variable, axis: Axis) -> Variable:
    column = ("column", axis.name)

    def replaced(tree: Tree) -> Tree:
        if tree == axis.tree:
            return column
        return tree if tree[0] == "number" else (tree[0], *map(replaced, tree[1:]))

    if isinstance(variable, Factor):
        return variable._replace(tree=column)
    return Numeric(variable.name, column, {label: replaced(tree) for label, tree in variable.columns.items()})


def _of_numbers(values: ColumnSummary) -> Landmarks:
    # Only 0 and 1 give so great a variance between those limits.
    if (values.low, values.high) == (0, 1) and math.isclose(values.deviation() ** 2, values.mean * (1 - values.mean)):
        return Landmarks([0, 1], True)
    quantiles = values.quantiles(_QUANTILES)
    if quantiles[0] == quantiles[-1]:
        quantiles[[0, -1]] = values.low, values.high
    decimals = 1 - math.floor(math.log10(quantiles[-1] - quantiles[0] or 1.0))
    rounded = np.round(quantiles, decimals)
    # Rounding must not leave the data, beyond which a logarithm may end.
    return Landmarks(np.where((rounded >= values.low) & (rounded <= values.high), rounded, quantiles).tolist(), False)
