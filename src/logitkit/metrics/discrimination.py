"""Measures that depend only on the order of the scores."""

import math
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_weights
from logitkit.errors import DataError
from logitkit.fitting.inference import wald


class Estimate(NamedTuple):
    """An estimate, its standard error and its confidence limits."""

    estimate: float
    se: float
    lower: float
    upper: float


class Difference(NamedTuple):
    """The first estimate less the second, its standard error, their ratio and its two-sided p-value."""

    difference: float
    se: float
    z: float
    p_value: float


def checked(y: Any, score: Any, weight: Any, classes: int = 2) -> tuple[Array, Array, Array, bool]:
    """Also whether they are sampling weights, as any but whole numbers are. Those are scaled to a mean of 1."""
    try:
        y = np.asarray(y, np.float64)
        score = np.asarray(score, np.float64)
        weight = np.ones(y.shape) if weight is None else np.asarray(weight, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"Outcomes, scores and weights must be numbers: {error}.") from None
    if y.ndim != 1 or not len(y) or not y.shape == weight.shape == score.shape[:1]:
        raise DataError(f"Outcomes, scores and weights have the shapes {y.shape}, {score.shape} and {weight.shape}.")
    if not np.isin(y, np.arange(classes)).all():
        raise DataError(f"Outcomes must be whole numbers from 0 to {classes - 1}, or booleans.")
    require_weights("weights", weight)
    if np.isnan(score).any() or not weight.any():
        raise DataError("Scores must not be missing, and weights must not all be zero.")
    survey = bool((weight % 1).any())
    return y, score, weight / weight[weight > 0].mean() if survey else weight, survey


class Ranking:
    """The weight of events and of others at each distinct score, from the highest down."""

    def __init__(self, y: Array, score: Array, weight: Array) -> None:
        order = np.argsort(score)[::-1]
        ordered = score[order]
        new = np.concatenate([[True], ordered[1:] != ordered[:-1]])
        self._order = order
        self._ranks = new.cumsum() - 1
        self.scores = ordered[new]
        self.events, self.others = (np.bincount(self._ranks, (weight * part)[order]) for part in (y, 1 - y))
        self.true = self.events.cumsum()  # At or above each score.
        self.false = self.others.cumsum()
        with np.errstate(all="ignore"):
            self.sensitivity = self.true / self.true[-1]
            self.fall_out = self.false / self.false[-1]
            self.precision = self.true / (self.true + self.false)
            # The share of the other class that a row at each score is rightly ranked against.
            self._beats = 1 - self.fall_out + self.others / (2 * self.false[-1])
            self._loses = self.sensitivity - self.events / (2 * self.true[-1])
            self.auc = float(self.events @ self._beats / self.true[-1])
            self.average_precision = float(self.events @ np.nan_to_num(self.precision) / self.true[-1])
        self.ks = float(np.abs(self.sensitivity - self.fall_out).max())

    def placements(self, y: Array) -> Array:
        """DeLong's value for each row, less the AUC."""
        ranks = np.empty(len(y), np.intp)
        ranks[self._order] = self._ranks
        return np.where(y == 1, self._beats[ranks], self._loses[ranks]) - self.auc

    def best_threshold(self, false_positive: float, false_negative: float) -> float:
        """Midway between two scores, such that calling those above it events costs least."""
        costs = false_positive * np.append(0.0, self.false) - false_negative * np.append(0.0, self.true)
        edges = np.concatenate([[1.0], self.scores, [0.0]])
        return float(edges[costs.argmin() : costs.argmin() + 2].mean())


def delong_se(placements: Array, y: Array, weight: Array, survey: bool) -> float:
    variance = 0.0
    for rows in (y == 1) & (weight > 0), (y == 0) & (weight > 0):
        w = weight[rows]
        count = rows.sum() if survey else weight[rows].sum()
        if count <= 1:
            return math.nan
        variance += (w * w if survey else w) @ placements[rows] ** 2 / w.sum() ** 2 * count / (count - 1)
    return math.sqrt(variance)


def clustered_se(placements: Array, y: Array, weight: Array, clusters: Array) -> tuple[float, float]:
    """Obuchowski's (1997), with its degrees of freedom. Both allow for each cluster's share of each class."""
    sums = np.zeros(clusters.max() + 1)
    mean_shares = np.zeros(len(sums))
    for own in weight * y, weight * (1 - y):
        if np.count_nonzero(totals := np.bincount(clusters, own)) < 2:
            return math.nan, math.nan
        shares = totals / totals.sum()
        sums += np.bincount(clusters, own * placements) / totals.sum() / np.sqrt(1 - shares)
        mean_shares += shares / 2
    return float(np.linalg.norm(sums)), max(1 / float(mean_shares @ mean_shares) - 1, 1.0)


def interval_of(
    ranking: Ranking, y: Array, weight: Array, *, level: float, survey: bool, clusters: Array | None = None
) -> Estimate:
    placements = ranking.placements(y)
    if clusters is None:
        se, df = delong_se(placements, y, weight, survey), math.inf
    else:
        se, df = clustered_se(placements, y, weight, clusters)
    return Estimate(ranking.auc, se, *np.clip(wald.interval(ranking.auc, se, level, df), 0, 1).tolist())


def auc(y: Any, score: Any, weights: Any = None, level: float = 0.95) -> Estimate:
    """Give the area under the ROC curve. Ties count a half.

    Parameters
    ----------
    y : array of shape (n_rows,)
        0 and 1, or booleans.
    score : array of shape (n_rows,)
        Higher for rows that are likelier to be 1.
    weights : array of shape (n_rows,), optional
        Whole numbers are repeats of each row, and any others are sampling weights.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    Estimate
        The `estimate`, with DeLong's `se`, `lower` and `upper`.
    """
    y, score, weight, survey = checked(y, score, weights)
    return interval_of(Ranking(y, score, weight), y, weight, level=level, survey=survey)


def delong_test(y: Any, first: Any, second: Any, weights: Any = None) -> Difference:
    """Test whether two scores of the same rows differ in AUC.

    Parameters
    ----------
    y : array of shape (n_rows,)
        0 and 1, or booleans.
    first : array of shape (n_rows,)
        One score.
    second : array of shape (n_rows,)
        The other.
    weights : array of shape (n_rows,), optional
        Whole numbers are repeats of each row, and any others are sampling weights.

    Returns
    -------
    Difference
        The first's AUC less the second's as `difference`, with `se`, `z` and `p_value`.
    """
    y, first, weight, survey = checked(y, first, weights)
    second = checked(y, second, weights)[1]
    a = Ranking(y, first, weight)
    b = Ranking(y, second, weight)
    se = delong_se(a.placements(y) - b.placements(y), y, weight, survey)
    z = (a.auc - b.auc) / se if se else 0.0
    return Difference(a.auc - b.auc, se, z, float(wald.p_values(z, 1.0)))
