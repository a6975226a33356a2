"""What a formula asks of a table, before any row is looked at."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from logitkit.data.formula.parser import parse, parse_outcome
from logitkit.data.formula.variables import VariableSpec
from logitkit.data.specification import NUMBER_COLUMNS, Specification
from logitkit.data.tables.table import Table
from logitkit.errors import FormulaError
from logitkit.families.conditional import SETS


class Plan(NamedTuple):
    outcome: VariableSpec
    variables: list[VariableSpec]
    products: list[tuple[int, ...]]
    intercept: bool
    roles: dict[str, str | None]  # The columns to read, and how.
    references: dict[str, object]  # By variable.
    left_out: dict[str, str]  # Columns that a dot does not stand for, and why.
    groupings: dict[str, str]  # The column for each.
    specification: Specification  # With the columns' names as the table spells them.


def make_plan(formula: str, table: Table, specification: Specification, objection: Callable[[str], str | None]) -> Plan:
    """`objection` gives the reason, if there is one, to leave a column out of a dot."""
    numbers: dict[str, Any] = {
        key: table.resolve(name) for key in NUMBER_COLUMNS if (name := getattr(specification, key))
    }
    groupings = {
        key: table.resolve(name)
        for key, name in {**specification.groupings, SETS: specification.strata}.items()
        if name
    }
    outcome = VariableSpec.parse(parse_outcome(formula), table.resolve)
    roles = {name: role or ("number" if specification.trials else None) for name, role in outcome.roles().items()}
    roles |= dict.fromkeys(groupings.values(), "label") | dict.fromkeys(numbers.values(), "number")
    left_out: dict[str, str] = {}

    @cache
    def others() -> list[str]:
        candidates = [name for name in table.names if name not in roles and not _is_removed(name, formula)]
        left_out.update({name: why for name in candidates if (why := objection(name))})
        return [name for name in candidates if name not in left_out]

    parsed = parse(formula, others)
    read = {
        text: VariableSpec.parse(text, table.resolve)
        for text in dict.fromkeys(text for term in parsed.terms for text in term)
    }
    variables = list({variable.name: variable for variable in read.values()}.values())
    places = {variable.name: k for k, variable in enumerate(variables)}
    products = list(
        dict.fromkeys(tuple(dict.fromkeys(places[read[text].name] for text in term)) for term in parsed.terms)
    )
    if not products and not parsed.intercept:
        raise FormulaError("The formula has no terms.")
    for variable in variables:
        if variable.tree == outcome.tree:
            raise FormulaError(f"{variable.name} is both the outcome and a predictor.")
        for name, role in variable.roles().items():
            roles[name] = "number" if "number" in (role, roles.get(name)) else role or roles.get(name)
    return Plan(
        outcome=outcome,
        variables=variables,
        products=products,
        intercept=parsed.intercept,
        roles=roles,
        references=_references([outcome, *variables], table, specification),
        left_out={name: why for name, why in left_out.items() if name not in roles},
        groupings=groupings,
        specification=replace(specification, **numbers),
    )


def _is_removed(name: str, formula: str) -> bool:
    """Whether the formula subtracts a column, whose cells then need not be understood."""
    return "-" in formula and re.search(rf"-\s*`?{re.escape(name)}`?\s*($|[-+])", formula) is not None


def _references(variables: list[VariableSpec], table: Table, specification: Specification) -> dict[str, object]:
    """The user may name a variable, or its column."""
    found: dict[str, object] = {}
    for key, level in (specification.reference or {}).items():
        owners = [variable for variable in variables if variable.name == key]
        owners = owners or [variable for variable in variables if variable.tree == ("column", table.resolve(key))]
        if not owners:
            raise FormulaError(f"reference names {key!r}, which is not a factor of the formula.")
        found |= {variable.name: level for variable in [v for v in owners if v.function == "C"] or owners}
    return found
