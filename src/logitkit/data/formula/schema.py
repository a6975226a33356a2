"""Which columns of the design each term has, and what they are called."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

from logitkit.data.formula.expressions import leaves
from logitkit.data.formula.variables import Factor, Numeric, Variable
from logitkit.errors import FormulaError

MOST_COLUMNS = 2_000_000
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

    def __init__(
        self,
        variables: Sequence[Variable],
        products: Sequence[tuple[int, ...]],
        intercept: bool,
        every_level: bool = False,
    ) -> None:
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
            end = self.width + sum(math.prod(self.count(*member) for member in part) for part in parts)
            name = ":".join(variables[v].name for v in members)
            if end > MOST_COLUMNS:
                raise FormulaError(f"With {name} the model has {end:,} columns, and the limit is {MOST_COLUMNS:,}.")
            self.terms.append(Term(name, tuple(members), parts, range(self.width, end)))
            self.width = end

    @classmethod
    def of_numbers(cls, names: Sequence[str], intercept: bool) -> "Schema":
        variables = [Numeric(name, ("column", name), {"": ("column", name)}) for name in names]
        return cls(variables, [(v,) for v in range(len(names))], intercept, True)

    def count(self, position: int, reduced: bool) -> int:
        variable = self.variables[position]
        return len(variable.levels) - reduced if isinstance(variable, Factor) else len(variable.columns)

    def _labels(self, position: int, reduced: bool) -> list[str]:
        variable = self.variables[position]
        if isinstance(variable, Numeric):
            return [variable.name + label for label in variable.columns]
        kept = (level for k, level in enumerate(variable.levels) if not reduced or k != variable.reference)
        return [f"{variable.name}[{'T.' * reduced}{level}]" for level in kept]

    @cached_property
    def names(self) -> list[str]:
        """Of the design's columns, the constant first. Within a product the first variable changes fastest."""
        names = ["Intercept"]
        for part in (part for term in self.terms for part in term.parts):
            names += [
                ":".join(reversed(labels)) for labels in product(*(self._labels(*member) for member in reversed(part)))
            ]
        return names

    @cached_property
    def used(self) -> list[Variable]:
        return [self.variables[v] for v in dict.fromkeys(v for term in self.terms for v in term.variables)]

    @cached_property
    def roles(self) -> dict[str, str]:
        """Each column of the data that the terms read, and whether as "number" or "label"."""
        roles: dict[str, str] = {}
        for variable in self.used:
            for leaf in leaves(variable.tree):
                as_label = leaf[0] == "is" or (isinstance(variable, Factor) and leaf is variable.tree)
                roles[leaf[1]] = roles.get(leaf[1], "label") if as_label else "number"
        return roles

    def with_terms(self, terms: Iterable[Term]) -> "Schema":
        return Schema(self.variables, [term.variables for term in terms], self.intercept, self.every_level)

    def within(self, term: Term) -> list[Term]:
        """The terms that are part of `term`, itself included."""
        return [other for other in self.terms if set(other.variables) <= set(term.variables)]

    def outermost(self) -> list[Term]:
        """The terms that are part of no interaction."""
        interactions = [set(term.variables) for term in self.terms if len(term.variables) > 1]
        return [term for term in self.terms if not any(set(term.variables) < other for other in interactions)]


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
