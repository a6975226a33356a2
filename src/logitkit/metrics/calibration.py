"""Whether predicted risks come true as often as they say."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.fitting import engine
from logitkit.fitting.diagnosis.existence import polish
from logitkit.fitting.inference.wald import Test, chi_squared_test
from logitkit.matrix import Block, Response
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage import as_design
from logitkit.solvers import Auto, Control
from logitkit.solvers.objective import build_objective
from logitkit.solvers.objective.derived import to_working

_LEAST_RISK = 1e-15  # About the least that can be told from 1 in a double, so that both tails are cut alike.


class _Groups(NamedTuple):
    total: Array
    predicted: Array
    observed: Array


class Groups(_Groups):
    """Rows grouped by their risk.

    Attributes
    ----------
    total : ndarray
        The rows in each group.
    predicted, observed : ndarray
        Each group's mean risk, and its rate of events.
    notes : list of str
        The event and the rows, for `TextTable.of`.
    """

    notes: Sequence[str] = ()


def grouped(y: Array, p: Array, weight: Array, count: int = 10) -> Groups:
    """Cut at the quantiles of `p`, as if each row were repeated by its weight, and closed on the right."""
    order = np.argsort(p)
    reached = weight[order].cumsum()
    at = np.arange(1, count) / count * (reached[-1] - 1)
    # A quantile lies between two neighbours, and a cut anywhere from the lower one makes the same groups.
    cuts = p[order][np.minimum(np.searchsorted(reached, np.floor(at + 1e-9), "right"), len(p) - 1)]
    group = np.searchsorted(np.unique(cuts), p)
    total, predicted, observed = (np.bincount(group, weight * part) for part in (1.0, p, y))
    return Groups(total[used := total > 0], predicted[used] / total[used], observed[used] / total[used])


def hosmer_lemeshow(groups: Groups, *, fitted: bool) -> Test:
    """Two degrees of freedom are lost only on the rows that were `fitted`."""
    total, predicted, observed = groups
    statistic = total @ ((observed - predicted) ** 2 / np.maximum(predicted * (1 - predicted), 1e-300))
    return chi_squared_test(float(statistic), max(len(total) - 2 * fitted, 0))


def slope_and_intercept(y: Array, p: Array, weight: Array) -> tuple[float, float]:
    """Of a logistic fit on the log-odds; ideally 1 and 0. The intercept is with the slope held at 1."""
    if not 0 < weight @ y < weight.sum():
        return math.nan, math.nan
    p = np.clip(p, _LEAST_RISK, 1 - _LEAST_RISK)
    z = np.log(p / (1 - p))

    def last_coefficient(X: Array, response: Response, ideal: list[float]) -> float:
        objective = build_objective(InMemory.split(Block(as_design(X, centred=True), response)))
        with objective.source.working():
            if (near := polish(objective, to_working(objective, np.array([ideal])))).proven:
                return float(near.x[-1])
        fit = engine.fit(objective, Auto(), Control())
        return float(fit.coef[-1]) if fit.converged and not len(fit.aliased) else math.nan

    slope = last_coefficient(z[:, None], Response(y, weight), [0.0, 1.0])
    return slope, last_coefficient(np.empty((len(y), 0)), Response(y, weight, z), [0.0])
