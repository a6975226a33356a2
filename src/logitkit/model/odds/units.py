"""The change in a numeric variable that an odds ratio is for."""

import math
from collections.abc import Mapping

import numpy as np

from logitkit._support.checks import require
from logitkit._support.trees import Tree
from logitkit._support.wording import listed
from logitkit.data.formula.expressions import columns_of, evaluate
from logitkit.data.formula.variables import Numeric
from logitkit.data.tables.columns import is_flag
from logitkit.errors import SettingError
from logitkit.fitting.result import Result

Units = Mapping[str, float | str] | str | None


def units_of(result: Result, per: Units, *, curves: bool) -> dict[str, float]:
    """With `curves`, also for a variable that has no one coefficient."""
    require(per is None or isinstance(per, str | Mapping), "per", "a dict such as {'age': 10}, or 'sd'", per)
    numeric = (variable for variable in result.schema.used if isinstance(variable, Numeric))
    trees = {each.name: next(iter(each.columns.values())) for each in numeric if len(each.columns) == 1}
    if curves:
        named = {name: axis for name, axis in result.axes.by_name.items() if not axis.factor}
        roles = result.schema.roles
        trees = {name: axis.tree for name, axis in named.items() if axis.is_straight or roles.get(name) != "label"}
    if isinstance(per, str):
        per = dict.fromkeys((name for name, tree in trees.items() if not holds_flags(result, tree)), per)
    units = {}
    for name, unit in (per or {}).items():
        is_positive = isinstance(unit, int | float | np.number) and 0 < unit < math.inf
        if name not in trees or not (is_positive or unit == "sd"):
            raise SettingError(
                f"per takes a positive number or 'sd' for {listed(trees) or 'a numeric variable'}; got {name}={unit!r}."
            )
        units[name] = float(unit) if is_positive else _deviation(result, trees[name])
    return units


def _deviation(result: Result, tree: Tree) -> float:
    sample = result.rows_for("A unit of one SD", columns_of(tree))
    weight = sample.response.weights()
    variance = np.cov(evaluate(tree, sample.rows.columns), aweights=weight, ddof=0)
    count = result.n_obs if result.outcome.survey else weight.sum()
    return math.sqrt(variance * count / (count - 1))


def holds_flags(result: Result, tree: Tree) -> bool:
    return result.has_rows and is_flag(evaluate(tree, result.rows_for("A count", columns_of(tree)).rows.columns))
