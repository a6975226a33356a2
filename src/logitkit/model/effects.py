"""Each variable's effect on the risk, averaged over the rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import as_numbers
from logitkit._support.progress import tracked
from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import TESTS, columns_of, evaluate
from logitkit.data.formula.variables import Factor, find_level
from logitkit.data.observations import Sample
from logitkit.data.tables.columns import Numbers
from logitkit.errors import SettingError
from logitkit.families.functions import logit, sigmoid
from logitkit.fitting.inference import wald
from logitkit.fitting.result import Result
from logitkit.model.averages import Average, levels_of, mean_risks, mean_slopes, with_errors
from logitkit.model.level_averages import mean_risks_at
from logitkit.model.records import Record, as_frame

_STEPS = {*TESTS, "floor"}  # Operations whose result jumps, and is flat elsewhere.
_QUARTILES = np.array([0.25, 0.5, 0.75])


class _Contrast(NamedTuple):
    term: str
    level: str
    type: str
    average: Average


def marginal_effects(result: Result, level: float) -> Any:
    sample = result.rows_for("A marginal effect")
    names = result.schema.roles
    records = []
    for name in tracked(names, "Marginal effects", len(names)):
        own = _own_coefficients(result, name)
        for contrast in _contrasts(result, sample, name):
            labels = {"variable": name, "level": contrast.level, "term": contrast.term, "type": contrast.type}
            for label, estimate, se, df in with_errors(result, contrast.average, own(contrast.term)):
                most = 1.0 if contrast.type == "difference" else math.inf
                lower, upper = np.clip(wald.interval(estimate, se, level, df), -most, most)
                p_value = float(wald.p_values(estimate, se or math.nan, df))
                figures = {"estimate": estimate, "se": se, "lower": lower, "upper": upper, "p_value": p_value}
                records.append(label | labels | figures)
    names_shown = ["variable", "level", "term", "type", "estimate", "se", "lower", "upper", "p_value"]
    return as_frame(result, records, names_shown)


def adjusted_risks(result: Result, variable: str | None, at: Sequence[Any] | None, level: float) -> Any:
    sample = result.rows_for("An adjusted risk")
    if variable is not None or at is not None:
        require_column(result, variable)
    records = [
        record | {"level": str(record["level"])}
        for name in (result.schema.roles if variable is None else [variable])
        for record in risks_at(result, sample, name, _values_to_try(result, sample, name, at), level)
    ]
    return as_frame(result, records, ["variable", "level", "risk", "se", "lower", "upper"])


def require_column(result: Result, name: str | None) -> None:
    if name not in result.schema.roles:
        raise SettingError(
            f"variable must be one of the model's columns: {', '.join(result.schema.roles)}; got {name!r}."
        )


def risks_at(result: Result, sample: Sample, name: str, values: Sequence[Any], level: float) -> Iterator[Record]:
    """The mean risk in `sample` if every row had each of the values in one column."""
    for value, average in zip(values, mean_risks_at(result, sample, name, values), strict=True):
        for label, risk, se, df in with_errors(result, average, None):
            # On the scale of log-odds the limits stay between 0 and 1.
            inside = min(max(risk, 1e-300), 1 - 1e-16)
            limits = wald.interval(logit(inside), se / (inside * (1 - inside)), level, df)
            lower, upper = sigmoid(limits)
            yield label | {"variable": name, "level": value, "risk": risk, "se": se, "lower": lower, "upper": upper}


def _values_to_try(result: Result, sample: Sample, name: str, at: Sequence[Any] | None) -> Sequence[Any]:
    levels = list(levels_of(result, sample, name) or ())
    if at is None:
        return levels or np.unique(sample.quantiles(name, _QUARTILES)).tolist()
    values = [at] if isinstance(at, str | int | float | np.generic) else at
    if result.schema.roles[name] == "label":
        return [levels[find_level(value, levels, name)] for value in values]
    if isinstance(sample.rows.columns[name], Numbers):
        as_numbers("at", values)
    return values


def _contrasts(result: Result, sample: Sample, name: str) -> Iterator[_Contrast]:
    levels = levels_of(result, sample, name)
    if not levels:
        yield from _contrasts_of_numbers(result, sample, name)
        return
    averages = zip(levels, mean_risks_at(result, sample, name, list(levels)), strict=True)
    _, base = next(averages)
    for value, average in averages:
        difference = average.minus(base)
        yield _Contrast(term=levels[value], level=str(value), type="difference", average=difference)


def _contrasts_of_numbers(result: Result, sample: Sample, name: str) -> Iterator[_Contrast]:
    """A slope, unless the column acts only in steps. Each step is then set against the lowest."""
    variables = [variable for variable in result.schema.used if name in columns_of(variable.tree)]
    stepped = [variable for variable in variables if isinstance(variable, Factor) or _has_steps(variable.tree, name)]
    if not stepped:
        yield _Contrast(term=name, level="", type="slope", average=mean_slopes(result, sample, name))
        return
    is_flat = (isinstance(each, Factor) or each.tree[0] in _STEPS for each in variables)
    if not all(is_flat) or any(set(columns_of(each.tree)) != {name} for each in variables):
        raise SettingError(
            f"{name} has no one marginal effect, since the risk jumps through {stepped[0].name}. "
            f"Use adjusted_risks({name!r}, at=[...])."
        )
    values = np.unique(sample.rows.values(name))
    patterns = np.column_stack([evaluate(each.tree, {name: Numbers(values)}) for each in variables])
    lowest, *others = np.sort(np.unique(patterns, axis=0, return_index=True)[1])
    base = mean_risks(result, sample, name, values[lowest])
    for start in values[others]:
        difference = mean_risks(result, sample, name, start).minus(base)
        term = " and ".join(each.name for each in variables)
        yield _Contrast(term=term, level=f"from {start:g}", type="difference", average=difference)


def _has_steps(tree: Tree, name: str) -> bool:
    if tree[0] in ("column", "is", "number"):
        return False
    return name in columns_of(tree) if tree[0] in _STEPS else any(_has_steps(part, name) for part in tree[1:])


def _own_coefficients(result: Result, name: str) -> Callable[[str], Array]:
    """From a contrast's name, a mask of those of the terms that read a column. For a level alone, of just its own."""
    schema = result.schema
    variables = {v for v, variable in enumerate(schema.variables) if name in columns_of(variable.tree)}
    terms = [term for term in schema.terms if variables.intersection(term.variables)]
    columns = np.array([j for term in terms for j in term.columns], np.intp)
    named = {schema.names[j]: np.array([j]) for j in columns} if len(terms) == 1 else {}

    def mask(contrast: str) -> Array:
        positions = result.family.positions(named.get(contrast, columns), schema.width)
        return np.bincount(positions, minlength=len(result.coef)) > 0

    return mask
