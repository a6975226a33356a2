"""Every measure of one set of predictions."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require
from logitkit._support.text import Summary, number, p_value, span
from logitkit.errors import DataError, SettingError
from logitkit.metrics import calibration
from logitkit.metrics.discrimination import Ranking, checked, interval_of

TRAINING = "training rows (optimistic)"
_SHARED = ("accuracy", "auc", "log_loss", "brier")
_BINARY = (
    "sensitivity",
    "specificity",
    "precision",
    "f1",
    "average_precision",
    "ks",
    "calibration_slope",
    "calibration_intercept",
)
_TITLES = {"auc": "AUC", "ks": "KS", "f1": "F1", "log_loss": "Log-loss", "brier": "Brier score"}


class Evaluation:
    """`basis` says which rows the figures come from. `confusion` has a row for each observed class.

    With several classes, `auc` is the mean of each against the rest, and `sensitivity`, `specificity`,
    `precision` and `f1` have a value for each.
    """

    def __init__(
        self,
        y: Array,
        p: Array,
        weight: Array,
        classes: Sequence[Any],
        threshold: float,
        basis: str,
        survey: bool = False,
    ) -> None:
        require(0 <= threshold <= 1, "threshold", "from 0 to 1", threshold)
        self._y = y
        self._p = p
        self._weight = weight
        self._survey = survey
        self.classes = list(classes)
        self.threshold = threshold
        self.basis = basis
        self.n_obs = round(weight.sum())
        self.n_dropped = 0
        self.binary = len(classes) == 2
        self.corrected = False
        count = len(classes)
        codes = y.astype(np.intp)
        guess = p[:, 1] > threshold if self.binary else p.argmax(axis=1)
        self.confusion = np.bincount(codes * count + guess, weight, count**2).reshape(count, count)
        right = self.confusion.diagonal()
        observed = self.confusion.sum(axis=1)
        called = self.confusion.sum(axis=0)
        total = weight.sum()
        own = p[np.arange(len(y)), codes]
        with np.errstate(all="ignore"):
            rates = (
                right / observed,
                1 - (called - right) / (total - observed),
                right / called,
                2 * right / (observed + called),
            )
        self.sensitivity, self.specificity, self.precision, self.f1 = (float(r[1]) if self.binary else r for r in rates)
        self.accuracy = float(right.sum() / total)
        self.log_loss = -float(weight @ np.log(np.maximum(own, 1e-300)) / total)
        self.brier = float(weight @ ((1 - own) ** 2 if self.binary else np.vecdot(p, p) - 2 * own + 1) / total)
        if self.binary:
            ranking = self.ranking
            self.auc = ranking.auc
            self.ks = ranking.ks
            self.average_precision = ranking.average_precision
            self.calibration_slope, self.calibration_intercept = calibration.slope_and_intercept(y, p[:, 1], weight)
        else:
            areas = [Ranking((y == k) * 1.0, p[:, k], weight).auc for k in range(count) if 0 < observed[k] < total]
            self.auc = float(np.mean(areas)) if areas else math.nan

    def _risks(self) -> Array:
        if not self.binary:
            raise SettingError("This applies to two classes only.")
        return self._p[:, 1]

    @cached_property
    def ranking(self) -> Ranking:
        """The curves: `scores` from the highest down, with `sensitivity`, `fall_out` and `precision` at each."""
        return Ranking(self._y, self._risks(), self._weight)

    @cached_property
    def auc_ci(self) -> tuple[float, float]:
        """DeLong's 95% interval."""
        return (
            (math.nan, math.nan)
            if self.corrected
            else interval_of(self.ranking, self._y, self._weight, 0.95, self._survey)[2:]
        )

    def calibration(self, groups: int = 10) -> calibration.Groups:
        return calibration.grouped(self._y, self._risks(), self._weight, groups)

    @property
    def hosmer_lemeshow(self) -> Any:
        test = calibration.hosmer_lemeshow(self.calibration(), self.basis == TRAINING)
        return test.of(math.nan, test.df) if self._survey or self.corrected else test

    def lift(self, share: Any = 0.1) -> Any:
        """How many times the overall rate of events is found in the top `share` of the rows."""
        ranking = self.ranking
        reached = np.append(0.0, ranking.true + ranking.false) / self._weight.sum()
        return np.interp(share, reached, np.append(0.0, ranking.sensitivity)) / share

    def best_threshold(self, false_positive: float | None = None, false_negative: float | None = None) -> float:
        """The threshold with the least total cost of errors; given no costs, with the greatest Youden's index."""
        ranking = self.ranking
        if not ranking.true[-1] or not ranking.false[-1]:
            raise DataError("A threshold needs rows of both classes.")
        if false_positive is None and false_negative is None:
            return ranking.best_threshold(1 / ranking.false[-1], 1 / ranking.true[-1])
        costs = [1.0 if cost is None else cost for cost in (false_positive, false_negative)]
        require(all(0 < cost < math.inf for cost in costs), "A cost", "a positive number", costs)
        return ranking.best_threshold(*costs)

    def measures(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in _SHARED + _BINARY * self.binary}

    def correct(self, optimism: list[Array]) -> None:
        """Take from each of the `measures` its mean optimism, which has a row for each bootstrap resample."""
        measures = self.measures()
        gaps = np.ma.masked_invalid(np.reshape(optimism, (-1, len(measures)))).mean(axis=0).filled(math.nan)
        for (name, value), gap in zip(measures.items(), gaps.tolist(), strict=True):
            setattr(self, name, value - gap)
        self.basis = f"training rows, corrected for optimism by {len(optimism)} bootstrap resamples"
        self.corrected = True

    def to_dict(self) -> dict[str, Any]:
        names = ["basis", "n_obs", "n_dropped", "classes", "confusion", "sensitivity", "specificity", "precision"]
        record = {name: getattr(self, name) for name in names} | self.measures()
        if self.binary:
            record |= {
                "threshold": self.threshold,
                "auc_ci": self.auc_ci,
                "hosmer_lemeshow": self.hosmer_lemeshow._asdict(),
            }
        return record

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def summary(self) -> Summary:
        facts = [
            ("Figures from", self.basis),
            ("Rows", f"{self.n_obs:,}" + f", and {self.n_dropped:,} dropped" * bool(self.n_dropped)),
        ]
        measures = {
            _TITLES.get(name, name.replace("_", " ").capitalize()): f"{value:z.4f}"
            for name, value in self.measures().items()
        }
        rows = [["Observed", *(f"Predicted {name}" for name in self.classes)]]
        rows += [
            [str(name), *(f"{count:,.0f}" for count in line)]
            for name, line in zip(self.classes, self.confusion, strict=True)
        ]
        if self.binary:
            facts.append(("Threshold", f"{self.classes[1]} where its probability is above {self.threshold:.4g}"))
            measures["AUC"] += f" (95% interval {span(*self.auc_ci)})" * (not math.isnan(self.auc_ci[0]))
            if not math.isnan((test := self.hosmer_lemeshow).p_value):
                measures["Hosmer-Lemeshow"] = (
                    f"{number(test.statistic)} on {test.df} df, p-value {p_value(test.p_value)}"
                )
        else:
            rates = np.column_stack([self.sensitivity, self.specificity, self.precision])
            extra = [["Sensitivity", "Specificity", "Precision"], *(list(map(number, line)) for line in rates)]
            rows = [row + more for row, more in zip(rows, extra, strict=True)]
        shown = [(name, text.replace("nan", "undefined")) for name, text in measures.items()]
        return Summary(facts, {} if self.corrected else {"": rows}, shown, [])

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def evaluate(y: Any, probability: Any, weights: Any = None, threshold: float = 0.5) -> Evaluation:
    """`y` holds 0 and 1 beside the probability of 1, or positions beside a column for each class."""
    y, p, weight = checked(y, probability, weights, np.shape(probability)[1] if np.ndim(probability) == 2 else 2)
    if not ((p >= 0) & (p <= 1)).all():
        raise DataError("Probabilities must be from 0 to 1.")
    p = np.column_stack([1 - p, p]) if p.ndim == 1 else p
    return Evaluation(y, p, weight, range(p.shape[1]), threshold, "the rows given")
