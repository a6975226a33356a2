"""A formula applied to a table: everything that is needed to fit, and to fit again with other terms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from logitkit import engine
from logitkit.design import Response
from logitkit.engine import Fit
from logitkit.errors import DataError, FormulaError, SettingError
from logitkit.families import BINARY, Conditional, Family, Multinomial, Ordinal
from logitkit.formula.parser import parse, parse_outcome
from logitkit.formula.schema import Schema
from logitkit.formula.variables import Written, find_level, labels_of
from logitkit.model.matching import matched_source, uninformative
from logitkit.model.outcome import Outcome, choose_classes
from logitkit.model.rows import Rows
from logitkit.model.settings import L1_RATIOS, Settings
from logitkit.objective import Objective
from logitkit.outputs import Place
from logitkit.sources import Block, InMemory
from logitkit.tables.screening import reason_to_leave_out, refuse_totals
from logitkit.tables.table import Table
from logitkit.wording import listed

_NUMBER_COLUMNS = ("weights", "sampling_weights", "trials", "offset")


@dataclass
class Study:
    schema: Schema
    outcome: Outcome
    family: Family
    rows: Rows
    response: Response
    settings: Settings
    remarks: list[tuple[str, str]]  # What was decided on the way, for the summary.
    sources: Sequence[Place] = ()

    def objective(self) -> Objective:
        if self.settings.strata:
            return engine.build_objective(
                matched_source(self.rows.design(self.schema), self.response), self.family, intercept=False
            )
        design = self.rows.design(self.schema, centred=self.schema.intercept)
        source = InMemory.split(Block(design, self.response), None, self.family.pass_factor)
        return engine.build_objective(source, self.family, intercept=self.schema.intercept)

    def accuracy(self, fit: Fit) -> float:
        """The share of the observations whose likeliest class is their own."""
        y, weight = self.response.y, self.response.weights()
        if fit.peak is None:
            coef, design = fit.coef, self.rows.design(self.schema)
        else:
            coef, design = fit.peak.objective.coordinates.working(fit.coef), fit.peak.objective.source.whole().design
        guess = self.family.probabilities(coef, design, self.response.offset).argmax(axis=1)
        return float(weight @ (np.where(guess, y, 1 - y) if self.family.classes == 2 else guess == y) / weight.sum())

    def with_schema(self, schema: Schema) -> "Study":
        return replace(self, schema=schema)


def prepare(formula: str, table: Table, settings: Settings) -> Study:
    if not table.n_rows:
        raise DataError("The data has no rows.")
    named: dict[str, Any] = {
        key: table.resolve(name) for key in (*_NUMBER_COLUMNS, "cluster", "strata") if (name := getattr(settings, key))
    }
    settings = replace(settings, **named)
    written = Written.parse(parse_outcome(formula), table.resolve)
    roles = {name: role or ("number" if settings.trials else None) for name, role in written.roles().items()}
    roles |= {name: "number" if key in _NUMBER_COLUMNS else "label" for key, name in named.items()}
    left_out: dict[str, str] = {}

    @cache
    def others() -> list[str]:
        candidates = [name for name in table.names if name not in roles and not _is_removed(name, formula)]
        left_out.update({name: why for name in candidates if (why := reason_to_leave_out(table, name))})
        return [name for name in candidates if name not in left_out]

    parsed = parse(formula, others)
    read = {text: Written.parse(text, table.resolve) for term in parsed.terms for text in term}
    variables = list({variable.name: variable for variable in read.values()}.values())
    places = {variable.name: k for k, variable in enumerate(variables)}
    products = list(
        dict.fromkeys(tuple(dict.fromkeys(places[read[text].name] for text in term)) for term in parsed.terms)
    )
    if not products and not parsed.intercept:
        raise FormulaError("The formula has no terms.")
    for variable in variables:
        if variable.tree == written.tree:
            raise FormulaError(f"{variable.name} is both the outcome and a predictor.")
        for name, role in variable.roles().items():
            roles[name] = "number" if "number" in (role, roles.get(name)) else role or roles.get(name)
    refuse_totals(table, roles)
    rows = _usable_rows(table, roles, settings)
    outcome, family = _outcome(written, rows, settings)
    references = _references(variables, table, settings)
    learnt = [variable.learn(rows.columns, references.get(variable.name)) for variable in variables]
    # Thresholds and matched sets bring their own intercepts.
    intercept = parsed.intercept or family.name in ("ordinal", "conditional")
    schema = Schema(learnt, products, intercept, settings.method in L1_RATIOS)
    unused = [f"{name} ({why})" for name, why in left_out.items() if name not in roles]
    remarks = [("Left out", listed(unused, 30)), ("Reading", "; ".join(dict.fromkeys(table.notes)))]
    if settings.sampling_weights:
        remarks.append(
            ("Weights", f"{settings.sampling_weights}, scaled to a mean of 1; the likelihood is a pseudo-likelihood")
        )
    response = rows.response(outcome, settings)
    if settings.strata:
        idle, idle_sets, sets = uninformative(response)
        response = response._replace(weight=1.0 - idle)
        rows = rows._replace(
            dropped=rows.dropped | ({"in a set with only cases or only controls": int(idle.sum())} if idle_sets else {})
        )
        remarks.append(
            (
                "Matched sets",
                f"{sets:,} of {settings.strata}"
                + f"; {idle_sets:,} with only cases or only controls left out" * bool(idle_sets),
            )
        )
    return Study(
        schema, outcome, family, rows, response, settings, [remark for remark in remarks if remark[1]], table.sources
    )


def _is_removed(name: str, formula: str) -> bool:
    """Whether the formula subtracts a column, whose cells then need not be understood."""
    return "-" in formula and re.search(rf"-\s*`?{re.escape(name)}`?\s*($|[-+])", formula) is not None


def _usable_rows(table: Table, roles: dict[str, str | None], settings: Settings) -> Rows:
    rows = Rows.complete(table, roles)
    counts = filter(None, [settings.weights, settings.sampling_weights, settings.trials])
    rows = rows.without({f"zero {name}": rows.values(name) == 0 for name in counts})
    if not rows.n:
        reasons = listed(f"{reason} ({count:,})" for reason, count in rows.dropped.items())
        raise DataError(f"None of the {rows.given:,} rows can be used: {reasons}.")
    return rows


def _outcome(written: Written, rows: Rows, settings: Settings) -> tuple[Outcome, Family]:
    weights = settings.weights or settings.sampling_weights, settings.sampling_weights is not None
    outcome = Outcome(written.name, written.tree, [0, 1], False, settings.trials, settings.offset, *weights)
    if settings.trials is not None:
        return outcome, BINARY
    labels = labels_of(written.tree, rows.columns)
    classes, pooled = choose_classes(
        written.name, labels, settings.event, settings.order, rows.place, rows.values(settings.weights)
    )
    if (first := (settings.reference or {}).get(written.name)) is not None:
        classes.insert(0, classes.pop(find_level(first, classes, written.name)))
    outcome = outcome._replace(classes=classes, pooled=pooled)
    if len(classes) == 2:
        return outcome, Conditional() if settings.strata else BINARY
    ordered = settings.order is not None or (labels.ordered and first is None)
    if ordered and settings.method in L1_RATIOS:
        raise SettingError("An ordinal model takes no penalty. Make the outcome unordered for a multinomial one.")
    for name, given in [
        ("strata", settings.strata),
        ("offset", settings.offset and not ordered),
        ("method='firth'", settings.method == "firth"),
        ("cov='hc3'", settings.cov == "hc3"),
    ]:
        if given:
            raise SettingError(f"{name} needs an outcome with two values, and {written.name} has {len(classes)}.")
    return outcome, (Ordinal if ordered else Multinomial)(len(classes))


def _references(variables: list[Written], table: Table, settings: Settings) -> dict[str, object]:
    """By variable. The user may name that, or its column."""
    found: dict[str, object] = {}
    for key, level in (settings.reference or {}).items():
        owners = [variable for variable in variables if variable.name == key]
        column = key if owners else table.resolve(key)
        owners = owners or [variable for variable in variables if variable.tree == ("column", column)]
        found |= {variable.name: level for variable in [v for v in owners if v.function == "C"] or owners}
    return found
