"""From tables and a plan to a `Dataset`. Data in memory is one part of a stream, so each check is written once."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree, number
from logitkit._support.wording import counted, listed
from logitkit.data.dataset import Dataset, Provenance
from logitkit.data.formula.combinations import occurring
from logitkit.data.formula.expressions import columns_of, evaluate
from logitkit.data.formula.schema import Schema
from logitkit.data.formula.variables import find_level
from logitkit.data.grouping import with_groups
from logitkit.data.matching import uninformative
from logitkit.data.meanings.meaning import Meaning
from logitkit.data.observations import Sample, Stream
from logitkit.data.outcome import Outcome, Tallied, choose_classes
from logitkit.data.plan import Plan
from logitkit.data.rows import Rows
from logitkit.data.tables.table import Table
from logitkit.errors import DataError, SettingError
from logitkit.families import Family, family_for
from logitkit.families.conditional import SETS
from logitkit.matrix.sources.parts import Parts

_MOST_LISTED = 30  # Columns that were left out. More would bury the rest of a summary.


class Decisions(NamedTuple):
    """What was settled about the columns."""

    meanings: dict[str, Meaning]
    remarks: list[str]
    few_values: list[str]  # Predictors that are taken as numbers, and could be codes for categories.


class _Counts(NamedTuple):
    """Of the usable rows."""

    used: int
    given: int
    dropped: Counter[str]
    sampling_weight: float
    label_columns: set[str]

    @classmethod
    def of(cls, sampling_weights: str | None, rows: Rows) -> _Counts:
        weight = float(rows.weights(sampling_weights).sum())
        return cls(
            rows.n,
            rows.given + rows.n_skipped,
            Counter(rows.dropped),
            weight,
            rows.label_columns() if rows.n else set(),
        )

    def merge(self, other: _Counts) -> _Counts:
        return _Counts(
            used=self.used + other.used,
            given=self.given + other.given,
            dropped=self.dropped + other.dropped,
            sampling_weight=self.sampling_weight + other.sampling_weight,
            label_columns=self.label_columns | other.label_columns,
        )

    def reasons(self) -> str:
        return listed(f"{reason} ({count:,})" for reason, count in self.dropped.items())


def prepare(plan: Plan, tables: Parts, head: Table, decisions: Decisions) -> Dataset:
    """`head` says where the tables came from. Classes, levels and knots are settled over all of their rows."""
    parts, counts = _usable(plan, tables)
    try:
        outcome, family = _outcome_and_family(plan, parts, counts.label_columns)
    except DataError as error:
        raise DataError(f"{error} Rows were dropped for: {counts.reasons()}." if counts.dropped else error) from None
    if not (family.independent_rows or parts.in_memory):
        raise SettingError(
            "A model with strata cannot be streamed, since a set's rows must be together. Load the data."
        )
    schema = _schema(plan, parts, counts.label_columns, family, decisions.meanings, outcome.repeats)
    grouped, groupings = with_groups(parts, plan.groupings)
    samples = grouped.map(partial(_sample, outcome, counts.sampling_weight / counts.used))
    dataset = Dataset(
        schema=schema,
        outcome=outcome,
        family=family,
        observations=samples.reduce(lambda sample: sample) if parts.in_memory else Stream(samples),
        groupings=groupings,
        provenance=_provenance(plan, parts, counts, head, decisions),
    )
    return dataset if family.independent_rows else _without_uninformative_sets(dataset)


def _usable(plan: Plan, tables: Parts) -> tuple[Parts, _Counts]:
    """The parts that have usable rows, as those rows."""
    parts = tables.map(partial(_usable_rows, plan))
    each = parts.each(partial(_Counts.of, plan.specification.sampling_weights))
    counts = reduce(_Counts.merge, each)
    if not counts.used:
        raise DataError(f"None of the {counts.given:,} rows can be used: {counts.reasons()}.")
    parts = parts.only([part.used > 0 for part in each])
    return parts.persist() if counts.dropped else parts, counts


def _usable_rows(plan: Plan, table: Table) -> Rows:
    given = plan.specification
    rows = Rows.complete(table).without_zeros(given.weights, given.sampling_weights, given.trials)
    rows.require_whole(given.weights, " Survey weights go in sampling_weights.")
    rows.require_whole(given.trials)
    return rows._replace(dropped=rows.dropped | dict(table.skipped), n_skipped=sum(table.skipped.values()))


def _outcome_and_family(plan: Plan, parts: Parts, label_columns: set[str]) -> tuple[Outcome, Family]:
    given = plan.specification
    outcome = Outcome(
        name=plan.outcome.name,
        tree=plan.outcome.tree,
        classes=[0, 1],
        trials=given.trials,
        offset=given.offset,
        weights=given.weights or given.sampling_weights,
        survey=given.sampling_weights is not None,
    )
    if given.trials is not None:
        return outcome._replace(tree=_events(outcome, parts)), family_for(2)
    could_be_fraction = given.robust and given.event is None and given.order is None and given.strata is None
    if could_be_fraction and label_columns.isdisjoint(columns_of(outcome.tree)) and _is_fraction(outcome.tree, parts):
        return outcome._replace(fractional=True), family_for(2)
    tallied = parts.reduce(partial(Tallied.of, outcome.tree, given.weights), Tallied.merge)
    classes, pooled = choose_classes(outcome.name, tallied, given.event, given.order)
    first = plan.references.get(outcome.name)
    if first is not None and given.order is not None:
        raise SettingError(f"order cannot be combined with a reference for {outcome.name}: an ordinal model has none.")
    if first is not None:
        classes.insert(0, classes.pop(find_level(first, classes, outcome.name)))
    ordered = given.order is not None or (tallied.labels.ordered and first is None)
    family = family_for(len(classes), ordered=ordered, matched=given.strata is not None)
    family.require(family.takes_offset or given.offset is None, "offset")
    return outcome._replace(classes=classes, pooled=pooled), family


def _events(outcome: Outcome, parts: Parts) -> Tree:
    """The tree that counts them. An outcome that has fractions, and is never above 1, is their share of the trials."""
    found = parts.each(partial(_fractions, outcome.tree))
    if not any(has_fractions for has_fractions, _ in found) or max(highest for _, highest in found) > 1:
        return outcome.tree
    parts.each(lambda rows: rows.require_shares(outcome))
    return ("floor", ("+", ("*", outcome.tree, ("column", outcome.trials)), number(0.5)))


def _fractions(tree: Tree, rows: Rows) -> tuple[bool, float]:
    values = evaluate(tree, rows.columns)
    return bool((values != np.floor(values)).any()), values.max()


def _is_fraction(tree: Tree, parts: Parts) -> bool:
    """Whether it has more than two values, all from 0 to 1."""
    values = np.unique(parts.each(partial(_ends_and_another, tree)))
    return len(values) > 2 and bool(((values >= 0) & (values <= 1)).all())


def _ends_and_another(tree: Tree, rows: Rows) -> list[float]:
    values = evaluate(tree, rows.columns)
    low, high = values.min(), values.max()
    return [low, high, values[((values > low) & (values < high)).argmax()]]


def _schema(
    plan: Plan,
    parts: Parts,
    label_columns: set[str],
    family: Family,
    meanings: Mapping[str, Meaning],
    repeats: list[str],
) -> Schema:
    variables = [spec.learn(parts, label_columns, plan.references.get(spec.name), repeats) for spec in plan.variables]
    intercept = plan.intercept or not family.has_intercept_term
    combinations = occurring(variables, plan.products, parts)
    return Schema(variables, plan.products, intercept, plan.specification.every_level, meanings, combinations)


def _sample(outcome: Outcome, mean_weight: float, part: tuple[Rows, dict[str, Array]]) -> Sample:
    rows, groups = part
    return Sample(rows, rows.response(outcome, mean_weight)._replace(groups=groups))


def _provenance(plan: Plan, parts: Parts, counts: _Counts, head: Table, decisions: Decisions) -> Provenance:
    remarks = {
        "Left out": listed((f"{name} ({why})" for name, why in plan.left_out.items()), _MOST_LISTED),
        "Reading": "; ".join(decisions.remarks[:_MOST_LISTED]),
    }
    if few := decisions.few_values:
        remarks["As numbers"] = f"{listed(few, _MOST_LISTED)}; if the values are codes, name them in factors (--factor)"
    if weights := plan.specification.sampling_weights:
        remarks["Weights"] = f"{weights}, scaled to a mean of 1; the likelihood is a pseudo-likelihood"
    if not parts.in_memory:
        remarks["Streamed"] = f"in {counted(len(parts.items), 'part')}"
    return Provenance(
        n_dropped=counts.given - counts.used,
        dropped=dict(counts.dropped),
        remarks=[(heading, text) for heading, text in remarks.items() if text],
        files=head.sources,
        frame_kind=head.kind,
    )


def _without_uninformative_sets(dataset: Dataset) -> Dataset:
    """Their rows stay where they are, with no weight."""
    sample = dataset.observations
    assert isinstance(sample, Sample)
    idle, n_idle_sets = uninformative(sample.response)
    sets = dataset.groupings[SETS]
    provenance = dataset.provenance
    remark = f"{sets.n_groups - n_idle_sets:,} of {sets.name}"
    if n_idle_sets:
        remark += f"; {n_idle_sets:,} with only cases or only controls left out"
        provenance = provenance._replace(
            n_dropped=provenance.n_dropped + int(idle.sum()),
            dropped={**provenance.dropped, "in a set with only cases or only controls": int(idle.sum())},
        )
    return replace(
        dataset,
        observations=Sample(sample.rows, sample.response._replace(weight=1.0 - idle)),
        provenance=provenance.noting(("Matched sets", remark)),
    )
