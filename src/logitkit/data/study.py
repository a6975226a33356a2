"""A formula applied to a table: everything that is needed to fit, and to fit again with other terms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from logitkit._support.outputs import Place
from logitkit._support.wording import listed
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.summaries import Reducer
from logitkit.data.formula.variables import find_level
from logitkit.data.matching import matched_source, uninformative
from logitkit.data.outcome import Outcome, Tallied, choose_classes
from logitkit.data.plan import Plan, make_plan
from logitkit.data.rows import Rows
from logitkit.data.settings import L1_RATIOS, Settings
from logitkit.data.tables.screening import reason_to_leave_out, refuse_totals
from logitkit.data.tables.table import Table
from logitkit.errors import DataError, SettingError
from logitkit.families import BINARY, Family
from logitkit.families.conditional import Conditional
from logitkit.families.multinomial import Multinomial
from logitkit.families.ordinal import Ordinal
from logitkit.matrix import Block, Response, Source
from logitkit.matrix.sources.memory import InMemory
from logitkit.solvers.objective import Objective, build_objective


@dataclass
class Study:
    schema: Schema
    outcome: Outcome
    family: Family
    rows: Rows  # Of a streamed study, only their counts.
    response: Response
    settings: Settings
    remarks: list[tuple[str, str]]  # What was decided on the way, for the summary.
    sources: Sequence[Place] = ()
    stream: Callable[[Schema], Source] | None = None  # If the rows are not in memory.

    def objective(self) -> Objective:
        intercept = self.schema.intercept and not self.settings.strata
        if self.stream is not None:
            source = self.stream(self.schema)
        elif self.settings.strata:
            source = matched_source(self.rows.design(self.schema), self.response)
        else:
            source = InMemory.split(
                Block(self.rows.design(self.schema, intercept), self.response), None, self.family.pass_factor
            )
        return build_objective(source, self.family, intercept=intercept)

    def with_schema(self, schema: Schema) -> "Study":
        return replace(self, schema=schema)


def prepare(formula: str, table: Table, settings: Settings, plan: Plan | None = None) -> Study:
    if not table.n_rows:
        raise DataError("The data has no rows.")
    if plan is None:
        plan = make_plan(formula, table, settings, partial(reason_to_leave_out, table))
        refuse_totals(table, plan.roles)
    rows = usable_rows(plan, table)
    study = learn(plan, rows, rows, table)
    study.response = rows.response(study.outcome, plan.settings)
    if settings.strata:
        idle, idle_sets, sets = uninformative(study.response)
        study.response = study.response._replace(weight=1.0 - idle)
        remark = f"{sets:,} of {plan.settings.strata}"
        if idle_sets:
            study.rows = rows._replace(
                dropped=rows.dropped | {"in a set with only cases or only controls": int(idle.sum())}
            )
            remark += f"; {idle_sets:,} with only cases or only controls left out"
        study.remarks.append(("Matched sets", remark))
    return study


def usable_rows(plan: Plan, table: Table) -> Rows:
    rows = Rows.complete(table, plan.roles)
    settings = plan.settings
    counts = filter(None, [settings.weights, settings.sampling_weights, settings.trials])
    return rows.without({f"zero {name}": rows.values(name) == 0 for name in counts})


def learn(plan: Plan, reducer: Reducer, counts: Rows, table: Table) -> Study:
    """A study with no response yet: its classes, levels and knots come from all the rows."""
    settings = plan.settings
    reasons = listed(f"{reason} ({count:,})" for reason, count in counts.dropped.items())
    if not counts.n:
        raise DataError(f"None of the {counts.given:,} rows can be used: {reasons}.")
    try:
        outcome, family = _outcome(plan, reducer)
    except DataError as error:
        raise DataError(f"{error} Rows were dropped for: {reasons}." if counts.dropped else error) from None
    variables = [variable.learn(reducer, plan.references.get(variable.name)) for variable in plan.variables]
    # Thresholds and matched sets bring their own intercepts.
    intercept = plan.intercept or family.name in ("ordinal", "conditional")
    schema = Schema(variables, plan.products, intercept, settings.method in L1_RATIOS)
    survey = (
        settings.sampling_weights
        and f"{settings.sampling_weights}, scaled to a mean of 1; the likelihood is a pseudo-likelihood"
    )
    unused = listed((f"{name} ({why})" for name, why in plan.left_out.items()), 30)
    remarks = {"Left out": unused, "Reading": "; ".join(dict.fromkeys(table.notes)), "Weights": survey}
    shown = [(name, text) for name, text in remarks.items() if text]
    return Study(schema, outcome, family, counts, Response(np.empty(0)), settings, shown, table.sources)


def _outcome(plan: Plan, reducer: Any) -> tuple[Outcome, Family]:
    written = plan.outcome
    settings = plan.settings
    weights = settings.weights or settings.sampling_weights, settings.sampling_weights is not None
    outcome = Outcome(written.name, written.tree, [0, 1], False, settings.trials, settings.offset, *weights)
    if settings.trials is not None:
        return outcome, BINARY
    tallied = reducer.reduce(partial(Tallied.of, written.tree, settings.weights), Tallied.merge)
    classes, pooled = choose_classes(written.name, tallied, settings.event, settings.order)
    if (first := plan.references.get(written.name)) is not None:
        classes.insert(0, classes.pop(find_level(first, classes, written.name)))
    outcome = outcome._replace(classes=classes, pooled=pooled)
    if len(classes) == 2:
        return outcome, Conditional() if settings.strata else BINARY
    ordered = settings.order is not None or (tallied.labels.ordered and first is None)
    if ordered and settings.method in L1_RATIOS:
        raise SettingError("An ordinal model takes no penalty. Make the outcome unordered for a multinomial one.")
    binary_only = {
        "strata": settings.strata,
        "offset": settings.offset and not ordered,
        "method='firth'": settings.method == "firth",
        "cov='hc3'": settings.cov == "hc3",
    }
    if name := next((name for name, given in binary_only.items() if given), None):
        raise SettingError(f"{name} needs an outcome with two values, and {written.name} has {len(classes)}.")
    return outcome, (Ordinal if ordered else Multinomial)(len(classes))
