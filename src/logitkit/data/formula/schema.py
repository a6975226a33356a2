"""Which columns of the design each term has, and what they are called."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.formula.expressions import leaves
from logitkit.data.formula.variables import Factor, Numeric, Variable
from logitkit.data.meanings.meaning import Meaning
from logitkit.errors import FormulaError

MOST_COLUMNS = 2_000_000  # Room for two of the largest factors.
_UNSEEN = "not seen together"
Part = tuple[tuple[int, bool], ...]  # A product of variables, by position; True for a factor without its reference.


class Term(NamedTuple):
    name: str
    variables: tuple[int, ...]
    parts: list[Part]
    columns: range  # Of the design, whose column 0 is the constant.


class Schema:
    """Factors are coded as formulaic codes them, so that no term repeats what earlier ones span.

    With `every_level`, as suits a penalty, each level has a column.
    """

    meanings: Mapping[str, Meaning] = {}  # Of the data's columns, the outcome's among them.
    # For some sets of large factors, by position, the cells of their table that have rows, the last changing fastest.
    # Only those get columns, and one more column stands for all the others.
    combinations: Mapping[tuple[int, ...], Array] = {}

    def __init__(
        self,
        variables: Sequence[Variable],
        products: Sequence[tuple[int, ...]],
        intercept: bool,
        every_level: bool = False,
        meanings: Mapping[str, Meaning] | None = None,
        combinations: Mapping[tuple[int, ...], Array] | None = None,
    ) -> None:
        self.combinations = combinations or {}
        self.meanings = meanings or {}
        self.variables = list(variables)
        self.intercept = intercept
        self.every_level = every_level
        self.terms: list[Term] = []
        self.width = 1
        spanned: set[frozenset[tuple[int, bool]]] = {frozenset()} if intercept else set()
        for members in products:
            if every_level:
                parts = [tuple((v, False) for v in members)]
            else:
                choices = ([(v, True), None] if isinstance(variables[v], Factor) else [(v, False)] for v in members)
                pieces = (tuple(filter(None, choice)) for choice in product(*choices))
                new = [piece for piece in pieces if frozenset(piece) not in spanned]
                spanned.update(map(frozenset, new))
                parts = _merged(new)
            end = self.width + sum(map(self.size, parts))
            name = ":".join(variables[v].name for v in members)
            if end > MOST_COLUMNS:
                raise FormulaError(f"With {name} the model has {end:,} columns, and the limit is {MOST_COLUMNS:,}.")
            self.terms.append(Term(name, tuple(members), parts, range(self.width, end)))
            self.width = end

    def count(self, position: int, reduced: bool) -> int:
        variable = self.variables[position]
        return len(variable.levels) - reduced if isinstance(variable, Factor) else len(variable.columns)

    def size(self, part: Part) -> int:
        if (cells := self.cells(part)) is None:
            return math.prod(self.count(*member) for member in part)
        return (len(cells) + 1) * math.prod(self.count(*member) for member in part if not self._is_factor(member))

    def _is_factor(self, member: tuple[int, bool]) -> bool:
        return isinstance(self.variables[member[0]], Factor)

    def cells(self, part: Part) -> Array | None:
        """Unless every combination of its factors' columns is kept: those that are, the first changing fastest."""
        if not self.combinations:
            return None
        members = list(filter(self._is_factor, part))
        factors: dict[int, Any] = {v: self.variables[v] for v, _ in sorted(members)}
        if (occurring := self.combinations.get(tuple(factors))) is None:
            return None
        levels = dict(zip(factors, np.unravel_index(occurring, [len(f.levels) for f in factors.values()]), strict=True))
        has_column = np.logical_and.reduce([(levels[v] != factors[v].reference) | (not less) for v, less in members])
        own = [(levels[v] - (less & (levels[v] > factors[v].reference)))[has_column] for v, less in members]
        return np.sort(np.ravel_multi_index(own, [self.count(*member) for member in members], order="F"))

    def _labels(self, position: int, reduced: bool) -> list[str]:
        variable = self.variables[position]
        if isinstance(variable, Numeric):
            return [variable.name + label for label in variable.columns]
        kept = (level for k, level in enumerate(variable.levels) if not reduced or k != variable.reference)
        return [f"{variable.name}[{'T.' * reduced}{level}]" for level in kept]

    @cached_property
    def names(self) -> list[str]:
        """Of the design's columns, the constant first. Within a product the first variable changes fastest."""
        return ["Intercept", *(name for term in self.terms for part in term.parts for name in self._names(part))]

    def _names(self, part: Part) -> list[str]:
        if (cells := self.cells(part)) is None:
            return [":".join(reversed(labels)) for labels in product(*(self._labels(*each) for each in part[::-1]))]
        factors = list(filter(self._is_factor, part))
        places = np.unravel_index(cells, [self.count(*member) for member in factors], order="F")
        labels = {
            member: [*np.array(self._labels(*member), object)[own], f"{self.variables[member[0]].name}[{_UNSEEN}]"]
            for member, own in zip(factors, places, strict=True)
        }
        numeric = [member for member in part[::-1] if member not in labels]
        names: list[str] = []
        for choice in product(*(self._labels(*member) for member in numeric)):
            labels |= {member: [label] * (len(cells) + 1) for member, label in zip(numeric, choice, strict=True)}
            names += map(":".join, zip(*(labels[member] for member in part), strict=True))
        return names

    @cached_property
    def used(self) -> list[Variable]:
        return [self.variables[v] for v in dict.fromkeys(v for term in self.terms for v in term.variables)]

    @cached_property
    def factors(self) -> list[Factor]:
        return [variable for variable in self.used if isinstance(variable, Factor)]

    @property
    def names_in_messages(self) -> list[str]:
        return self.names

    @cached_property
    def roles(self) -> dict[str, str]:
        """Each column of the data that the terms read, and whether as "number" or "label"."""
        roles: dict[str, str] = {}
        for variable in self.used:
            for leaf in leaves(variable.tree):
                as_label = leaf[0] == "is" or (isinstance(variable, Factor) and leaf is variable.tree)
                roles[leaf[1]] = roles.get(leaf[1], "label") if as_label else "number"
        return roles

    @cached_property
    def known_levels(self) -> dict[str, list[Any]]:
        """For each column of the data, the levels that the terms tell apart."""
        known: dict[str, list[Any]] = {}
        for variable in self.used:
            if isinstance(variable, Factor) and variable.tree[0] == "column":
                known.setdefault(variable.tree[1], []).extend(variable.levels)
            for _, name, text in (leaf for leaf in leaves(variable.tree) if leaf[0] == "is"):
                known.setdefault(name, []).append(text)
        return known

    def with_terms(self, terms: Iterable[Term], *, add_intercept: bool = False) -> Schema:
        products = [term.variables for term in terms]
        intercept = self.intercept or add_intercept
        return Schema(self.variables, products, intercept, self.every_level, self.meanings, self.combinations)

    @cached_property
    def is_hierarchical(self) -> bool:
        """Whether no term stands in for a part that the formula lacks. Dropping one then recodes no other."""
        is_factor = [isinstance(variable, Factor) for variable in self.variables]
        return all(term.parts == [tuple((v, is_factor[v]) for v in term.variables)] for term in self.terms)

    def within(self, term: Term) -> list[Term]:
        """The terms that are part of `term`, itself included."""
        return [other for other in self.terms if set(other.variables) <= set(term.variables)]

    def outermost(self) -> list[Term]:
        """The terms that are part of no interaction."""
        interactions = [set(term.variables) for term in self.terms if len(term.variables) > 1]
        return [term for term in self.terms if not any(set(term.variables) < other for other in interactions)]


class MatrixSchema(Schema):
    """A term for each column of a matrix. There may be millions, so they are made only when they are asked for."""

    every_level = True

    def __init__(self, width: int, columns: Sequence[object] | None, intercept: bool) -> None:
        self.width = width
        self.intercept = intercept
        self._columns = columns

    @cached_property
    def names(self) -> list[str]:
        own = (f"x{j}" for j in range(1, self.width)) if self._columns is None else map(str, self._columns)
        return ["Intercept", *own]

    @property
    def names_in_messages(self) -> list[str]:
        """Unnamed columns are counted from 0, as their array's are."""
        own = [f"column {j}" for j in range(self.width - 1)] if self._columns is None else self.names[1:]
        return ["the intercept", *own]

    @cached_property
    def variables(self) -> list[Variable]:  # type: ignore[override]
        return [Numeric(name, ("column", name), {"": ("column", name)}) for name in self.names[1:]]

    @cached_property
    def terms(self) -> list[Term]:  # type: ignore[override]
        return [Term(name, (v,), [((v, False),)], range(v + 1, v + 2)) for v, name in enumerate(self.names[1:])]


class WideSchema(MatrixSchema):
    """Some of the unnamed columns of a matrix that has very many."""

    def __init__(self, n_columns: int, places: Array, intercept: bool) -> None:
        super().__init__(len(places) + 1, None, intercept)
        self.n_columns = n_columns
        self.places = places

    @cached_property
    def names(self) -> list[str]:
        return ["Intercept", *(f"x{j + 1}" for j in self.places.tolist())]


def _merged(parts: list[Part]) -> list[Part]:
    """A product, and the same times a factor without its reference, are together the same times the whole factor."""
    kept: list[Part] = []
    for part in sorted(parts, key=len):
        for other in kept:
            extra = set(part) - set(other)
            if len(part) == len(other) + 1 and len(extra) == 1 and (member := extra.pop())[1]:
                whole = tuple((v, reduced and (v, reduced) != member) for v, reduced in part)
                kept = _merged([*(each for each in kept if each is not other), whole])
                break
        else:
            kept.append(part)
    return kept
