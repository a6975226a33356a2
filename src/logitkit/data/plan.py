"""What a formula asks of a table: which columns to look at, and once the dot is settled, which terms to make."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from logitkit.data.formula.expressions import leaves
from logitkit.data.formula.parser import parse
from logitkit.data.formula.variables import VariableSpec
from logitkit.data.meanings.looking import MissingCodes
from logitkit.data.specification import NUMBER_COLUMNS, Specification, as_list
from logitkit.data.tables.table import Table
from logitkit.errors import FormulaError
from logitkit.families.conditional import SETS

Roles = dict[str, str | None]  # Columns, and whether each is used as a "number", "label" or "identifier", or as it is.
_STRENGTH = {None: 0, "label": 1, "identifier": 2, "number": 3}  # Of a column's roles, the strongest holds.


class Plan(NamedTuple):
    outcome: VariableSpec
    variables: list[VariableSpec]
    products: list[tuple[int, ...]]
    intercept: bool
    roles: Roles
    references: dict[str, object]  # By variable.
    left_out: dict[str, str]  # Columns that a dot does not stand for, and why.
    groupings: dict[str, list[str]]  # The columns for each.
    specification: Specification  # With the columns' names as the table spells them.

    @property
    def spellings(self) -> set[str]:
        """Levels as the user wrote them. Where the data spells one in several ways, that is the way that is kept."""
        given = self.specification
        trees = (variable.tree for variable in [self.outcome, *self.variables])
        compared = [leaf[2] for tree in trees for leaf in leaves(tree) if leaf[0] == "is"]
        options = [variable.options for variable in self.variables if variable.function == "C" and variable.options]
        in_formula = [level for each in options for value in each.values() for level in as_list(value)]
        return set(map(str, [*compared, *in_formula, given.event, *as_list(given.order), *self.references.values()]))

    @property
    def plain_columns(self) -> list[str]:
        """The predictors that are taken as whatever they hold."""
        return [variable.tree[1] for variable in self.variables if variable.is_plain]


class Request(NamedTuple):
    formula: str
    head: Table
    specification: Specification  # With the columns' names as the table spells them.
    groupings: dict[str, list[str]]
    outcome: VariableSpec
    named: dict[str, VariableSpec]  # The variables that the formula spells out, by their text.
    factors: set[str]  # Columns that are factors under their own names.
    dot: list[str]  # The columns that a dot could stand for.
    roles: Roles  # Of every column that may be needed.
    missing: dict[str, tuple[str, ...]]  # The user's codes, for each of those.

    @classmethod
    def of(cls, formula: str, head: Table, given: Specification) -> Request:
        numbers: dict[str, Any] = {key: head.resolve(name) for key in NUMBER_COLUMNS if (name := getattr(given, key))}
        given = replace(given, **numbers)
        asked = {**given.groupings, SETS: given.strata}
        groupings = {key: list(map(head.resolve, as_list(names))) for key, names in asked.items() if names}
        parsed = parse(formula, [], head.resolve)
        outcome = VariableSpec.parse(parsed.outcome, head.resolve)
        named = {text: VariableSpec.parse(text, head.resolve) for text in parsed.named}
        own = _own_roles(outcome, given, groupings)
        dot = [name for name in head.names if name not in own and name not in head.index] if parsed.has_dot else []
        names = {variable.name for variable in named.values() if not variable.is_plain}
        with_reference = [key for key in given.reference or () if key not in names and head.has(key)]
        factors = set(map(head.resolve, [*given.factors, *with_reference])) - outcome.roles().keys()
        roles = _strongest([own, *(variable.roles() for variable in named.values()), dict.fromkeys(dot)])
        roles = _strongest([roles, dict.fromkeys(factors & roles.keys(), "label")])
        codes = given.missing_codes(roles, head.resolve)
        missing = {name: _with_the_files_codes(codes[name], name, head) for name in roles}
        return cls(formula, head, given, groupings, outcome, named, factors, dot, roles, missing)

    def plan(self, objections: Mapping[str, str]) -> Plan:
        """`objections` are the reasons to leave columns out of a dot."""
        left_out = {name: why for name, why in objections.items() if name not in self.factors}
        parsed = parse(self.formula, [name for name in self.dot if name not in left_out], self.head.resolve)
        wrapped = {own.tree: own for own in self.named.values() if own.function == "C"}
        read = {text: self._variable(text, wrapped) for term in parsed.terms for text in term}
        variables = list({variable.name: variable for variable in read.values()}.values())
        places = {variable.name: k for k, variable in enumerate(variables)}
        products = (tuple(dict.fromkeys(places[read[text].name] for text in term)) for term in parsed.terms)
        if not variables and not parsed.intercept:
            raise FormulaError("The formula has no terms.")
        for variable in variables:
            if variable.tree == self.outcome.tree:
                raise FormulaError(f"{variable.name} is both the outcome and a predictor.")
        own = _own_roles(self.outcome, self.specification, self.groupings)
        used = _strongest([own, *(variable.roles() for variable in variables)])
        for name in map(self.head.resolve, self.specification.factors):
            is_factor = any(each.function == "C" and each.tree == ("column", name) for each in variables)
            if not is_factor and used.get(name, "number") == "number":
                raise FormulaError(f"factors names {name!r}, which the formula does not use by itself.")
        mentioned = {name for variable in self.named.values() for name in variable.roles()}
        return Plan(
            outcome=self.outcome,
            variables=variables,
            products=_distinct(products),
            intercept=parsed.intercept,
            roles={name: self.roles[name] for name in used},
            references=self._references([self.outcome, *variables]),
            left_out={name: why for name, why in left_out.items() if name not in mentioned},
            groupings=self.groupings,
            specification=self.specification,
        )

    def _variable(self, text: str, wrapped: Mapping[Any, VariableSpec]) -> VariableSpec:
        """Where the formula has `C(x)`, that is what its dot means by x."""
        variable = self.named.get(text) or VariableSpec.parse(text, self.head.resolve)
        if text not in self.named:
            variable = wrapped.get(variable.tree, variable)
        return variable._replace(function="C") if variable.is_plain and variable.tree[1] in self.factors else variable

    def _references(self, variables: list[VariableSpec]) -> dict[str, object]:
        """The user may name a variable, or its column."""
        found: dict[str, object] = {}
        for key, level in (self.specification.reference or {}).items():
            owners = [variable for variable in variables if variable.name == key]
            owners = owners or [each for each in variables if each.tree == ("column", self.head.resolve(key))]
            if not owners:
                raise FormulaError(f"reference names {key!r}, which is not a factor of the formula.")
            factors = [owner for owner in owners if owner.function == "C"]
            found |= {variable.name: level for variable in factors or owners}
        return found


def _with_the_files_codes(codes: tuple[str, ...], name: str, head: Table) -> tuple[str, ...]:
    """Those that it declares missing, and those whose labels the user gave."""
    given = MissingCodes(codes)
    labelled = (code for code, label in head.value_labels.get(name, {}).items() if label in given)
    return (*codes, *map(str, head.missing.get(name, ())), *map(str, labelled))


def _own_roles(outcome: VariableSpec, given: Specification, groupings: Mapping[str, list[str]]) -> Roles:
    """Of the columns that are not predictors."""
    numbers = [name for key in NUMBER_COLUMNS if (name := getattr(given, key))]
    counts = list(outcome.roles()) if given.trials and outcome.is_plain else []
    identifiers = {name: "identifier" for names in groupings.values() for name in names}
    return _strongest([outcome.roles(), identifiers, dict.fromkeys(numbers + counts, "number")])


def _strongest(uses: Iterable[Mapping[str, str | None]]) -> Roles:
    roles: Roles = {}
    for use in uses:
        for name, role in use.items():
            roles[name] = max(role, roles.get(name), key=_STRENGTH.__getitem__)
    return roles


def _distinct(products: Iterable[tuple[int, ...]]) -> list[tuple[int, ...]]:
    found: dict[frozenset[int], tuple[int, ...]] = {}
    for product in products:
        found.setdefault(frozenset(product), product)
    return list(found.values())
