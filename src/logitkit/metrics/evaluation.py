"""Every measure of one set of predictions."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require, require_threshold
from logitkit._support.text import Rows, Summary, number, p_value, span
from logitkit._support.wording import counted
from logitkit.errors import DataError, SettingError
from logitkit.fitting.inference.wald import Test
from logitkit.metrics.calibration import Groups, grouped, hosmer_lemeshow, slope_and_intercept
from logitkit.metrics.discrimination import Ranking, checked, interval_of

TRAINING = "training rows (optimistic)"
_CERTAIN = 1e-9  # Separation takes a risk to about 1e-16, and other variables may move that a long way back.
_MEASURES = ("accuracy", "auc", "log_loss", "brier")
_RATES = ("sensitivity", "specificity", "precision")
_MEASURES_OF_TWO = (*_RATES, "f1", "average_precision", "ks", "calibration_slope", "calibration_intercept")
_TITLES = {"auc": "AUC", "ks": "KS", "f1": "F1", "log_loss": "Log-loss", "brier": "Brier score"}


def predicted_classes(p: Array, threshold: float) -> Array:
    """Each row's position among the classes, or -1 where it has no prediction.

    `p` is the event's probability, or has a column for each of more than two classes.
    """
    if p.ndim == 1:
        return np.where(np.isnan(p), -1, p > threshold)
    return np.where(np.isnan(p[:, 0]), -1, p.argmax(axis=1))


class Evaluation:
    """How well some probabilities match their outcomes, as `evaluate` and `Model.evaluate` return it.

    Parameters
    ----------
    y : ndarray of shape (n_rows,)
        Each row's position among the classes.
    p : ndarray of shape (n_rows, n_classes)
        The probabilities.
    weight : ndarray of shape (n_rows,)
        What each row counts for.
    classes : list
        Their names.
    threshold : float
        Of two classes, the second is predicted above this probability.
    basis : str
        Which rows these are.
    survey : bool, default False
        Whether the weights are sampling weights, and not repeats.
    clusters : ndarray of shape (n_rows,), optional
        A code for each row's cluster.
    separated : bool, default False
        Whether a probability that is all but 0 or 1 stands for just that.
    event : str, optional
        What is predicted, for captions.
    n_dropped : int, default 0
        The rows that could not be scored.

    Attributes
    ----------
    confusion : ndarray
        A row for each observed class, and a column for each predicted one.
    accuracy, log_loss, brier : float
    auc : float
        With several classes, the mean of each against the rest.
    sensitivity, specificity, precision, f1 : float or ndarray
        With several classes, a value for each.
    ks, average_precision, calibration_slope, calibration_intercept : float
        For two classes.
    is_simple_sample : bool
        Whether there are neither sampling weights nor clusters, so that counts are binomial.
    """

    def __init__(
        self,
        y: Array,
        p: Array,
        weight: Array,
        *,
        classes: Sequence[Any],
        threshold: float,
        basis: str,
        survey: bool = False,
        clusters: Array | None = None,
        separated: bool = False,
        event: str = "",
        n_dropped: int = 0,
    ) -> None:
        require_threshold(threshold)
        self._y = y
        self._p = p
        self._weight = weight
        self._survey = survey
        self._clusters = clusters
        self.is_simple_sample = not survey and clusters is None
        self.event = event
        self._is_uncertain = p.min(axis=1) >= _CERTAIN if separated else slice(None)
        self._n_certain = round(weight.sum() - weight[self._is_uncertain].sum())
        self._n_wrong = round(weight[p[np.arange(len(y)), y.astype(np.intp)] < _CERTAIN].sum()) if separated else 0
        self.classes = list(classes)
        self.threshold = threshold
        self.basis = basis
        self.n_obs = round(weight.sum())
        self.n_dropped = n_dropped
        self.binary = len(classes) == 2
        self.corrected = False
        self._count_errors()
        self._score_probabilities()

    def _count_errors(self) -> None:
        count = len(self.classes)
        guess = predicted_classes(self._risks() if self.binary else self._p, self.threshold)
        cells = self._y.astype(np.intp) * count + guess
        self.confusion = np.bincount(cells, self._weight, count**2).reshape(count, count)
        right = self.confusion.diagonal()
        observed = self.confusion.sum(axis=1)
        called = self.confusion.sum(axis=0)
        total = self._weight.sum()

        def reported(by_class: Array) -> Any:
            return float(by_class[1]) if self.binary else by_class

        with np.errstate(all="ignore"):
            self.sensitivity = reported(right / observed)
            self.specificity = reported(1 - (called - right) / (total - observed))
            self.precision = reported(right / called)
            self.f1 = reported(2 * right / (observed + called))
        self.accuracy = float(right.sum() / total)

    def _score_probabilities(self) -> None:
        y = self._y
        p = self._p
        weight = self._weight
        own = p[np.arange(len(y)), y.astype(np.intp)]
        squared_errors = (1 - own) ** 2 if self.binary else np.vecdot(p, p) - 2 * own + 1
        self.log_loss = math.inf if self._n_wrong else -float(weight @ np.log(np.maximum(own, 1e-300)) / weight.sum())
        self.brier = float(weight @ squared_errors / weight.sum())
        if self.binary:
            self.auc = self.ranking.auc
            self.ks = self.ranking.ks
            self.average_precision = self.ranking.average_precision
            self.calibration_slope, self.calibration_intercept = slope_and_intercept(*self._uncertain_rows())
        else:
            present = np.flatnonzero(self.confusion.sum(axis=1))
            areas = [Ranking((y == k) * 1.0, p[:, k], weight).auc for k in present]
            self.auc = float(np.mean(areas)) if len(present) > 1 else math.nan

    def _uncertain_rows(self) -> tuple[Array, Array, Array]:
        """Their outcomes, risks and weights. Infinite log-odds have no slope."""
        rows = self._is_uncertain
        return self._y[rows], self._risks()[rows], self._weight[rows]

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
        """DeLong's 95% interval, allowing for sampling weights and clusters."""
        if self.corrected:
            return math.nan, math.nan
        estimate = interval_of(
            self.ranking, self._y, self._weight, level=0.95, survey=self._survey, clusters=self._clusters
        )
        return estimate.lower, estimate.upper

    def calibration(self, groups: int = 10) -> Groups:
        """Compare predicted and observed rates in groups of equal size.

        Parameters
        ----------
        groups : int, default 10
            How many. Tied risks can make them fewer.

        Returns
        -------
        Groups
            The `total` rows in each, and their mean `predicted` and `observed` rates.
        """
        found = grouped(self._y, self._risks(), self._weight, groups)
        found.notes = [" ".join(f"{heading}: {text}." for heading, text in self._facts())]
        return found

    @property
    def hosmer_lemeshow(self) -> Test:
        """The test of calibration in ten groups. It loses two degrees of freedom only on the training rows."""
        if self._n_certain == self.n_obs:
            return Test(math.nan, 0, math.nan)
        test = hosmer_lemeshow(grouped(*self._uncertain_rows()), fitted=self.basis == TRAINING)
        return test if self.is_simple_sample and not self.corrected else Test(math.nan, test.df, math.nan)

    def lift(self, share: Any = 0.1) -> Any:
        """Compare the rate of events among the highest risks with the overall rate.

        Parameters
        ----------
        share : float or array, default 0.1
            Of the rows, from the highest risk down.

        Returns
        -------
        float or ndarray
            The ratio of the two rates.
        """
        ranking = self.ranking
        reached = np.append(0.0, ranking.true + ranking.false) / self._weight.sum()
        return np.interp(share, reached, np.append(0.0, ranking.sensitivity)) / share

    def best_threshold(self, false_positive: float | None = None, false_negative: float | None = None) -> float:
        """Find the threshold with the least total cost of errors, or given no costs, the greatest Youden's index.

        Parameters
        ----------
        false_positive : float, optional
            The cost of each; 1 if only the other is given.
        false_negative : float, optional
            Likewise.

        Returns
        -------
        float
            A probability midway between two rows'.
        """
        ranking = self.ranking
        if not ranking.true[-1] or not ranking.false[-1]:
            raise DataError("A threshold needs rows of both classes.")
        if false_positive is None and false_negative is None:
            return ranking.best_threshold(1 / ranking.false[-1], 1 / ranking.true[-1])
        costs = [1.0 if cost is None else cost for cost in (false_positive, false_negative)]
        require(all(0 < cost < math.inf for cost in costs), "A cost", "a positive number", costs)
        return ranking.best_threshold(*costs)

    def measures(self) -> dict[str, float]:
        """Gather the measures that are single numbers.

        Returns
        -------
        dict
            By the names of their attributes.
        """
        return {name: getattr(self, name) for name in (_MEASURES + _MEASURES_OF_TWO if self.binary else _MEASURES)}

    def correct(self, optimism: list[list[float]]) -> None:
        """Take from each of the `measures` its mean optimism.

        Parameters
        ----------
        optimism : list of lists
            For each bootstrap resample, a value for each measure. Those that are not finite are passed over.
        """
        measures = self.measures()
        gaps = np.ma.masked_invalid(np.reshape(optimism, (-1, len(measures)))).mean(axis=0).filled(math.nan)
        for (name, value), gap in zip(measures.items(), gaps.tolist(), strict=True):
            setattr(self, name, value - gap)
        self.basis = f"training rows, corrected for optimism by {len(optimism)} bootstrap resamples"
        self.corrected = True

    def to_dict(self) -> dict[str, Any]:
        """Gather every figure.

        Returns
        -------
        dict
            What `logitkit evaluate --json` prints.
        """
        names = ["basis", "n_obs", "n_dropped", "classes", "confusion", *_RATES]
        record = {name: getattr(self, name) for name in names} | self.measures()
        if self.binary:
            record["threshold"] = self.threshold
            record["auc_ci"] = self.auc_ci
            record["hosmer_lemeshow"] = self.hosmer_lemeshow._asdict()
        return record

    def __getitem__(self, name: str) -> Any:
        return self.to_dict()[name]

    def summary(self) -> Summary:
        """Lay the figures out for reading.

        Returns
        -------
        Summary
            Text in a terminal, and HTML in a notebook.
        """
        facts = self._facts()
        if self._n_certain:
            rows = f"{counted(self._n_certain, 'row')}, of which {self._n_wrong:,} wrongly"
            facts.append(("Certain", f"separation gave a risk of 0 or 1 to {rows}; calibration leaves them out"))
        if self.binary:
            facts.append(("Threshold", f"{self.classes[1]} where its probability is above {self.threshold:.4g}"))
        tables = {} if self.corrected else {"": self._confusion_table()}
        return Summary(facts, tables, self._shown_measures(), [])

    def _facts(self) -> list[tuple[str, str]]:
        dropped = f", and {self.n_dropped:,} dropped" if self.n_dropped else ""
        event = [("Event" if self.binary else "Outcome", self.event)] if self.event else []
        return [*event, ("Figures from", self.basis), ("Rows", f"{self.n_obs:,}{dropped}")]

    def _confusion_table(self) -> Rows:
        rates = () if self.binary else _RATES
        rows = [["Observed", *(f"Predicted {name}" for name in self.classes), *map(str.capitalize, rates)]]
        for k, name in enumerate(self.classes):
            counts = (f"{count:,.0f}" for count in self.confusion[k])
            rows.append([str(name), *counts, *(number(getattr(self, rate)[k]) for rate in rates)])
        return rows

    def _shown_measures(self) -> list[tuple[str, str]]:
        shown = {
            _TITLES.get(name, name.replace("_", " ").capitalize()): "undefined"
            if math.isnan(value)
            else f"{value:z.4f}"
            for name, value in self.measures().items()
        }
        if self.binary and (interval := span(*self.auc_ci)):
            shown["AUC"] += f" (95% interval {interval})"
        if self.binary and not math.isnan((test := self.hosmer_lemeshow).p_value):
            shown["Hosmer-Lemeshow"] = f"{number(test.statistic)} on {test.df} df, p-value {p_value(test.p_value)}"
        return list(shown.items())

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def evaluate(y: Any, probability: Any, weights: Any = None, threshold: float = 0.5) -> Evaluation:
    """Measure how well any model's probabilities match their outcomes.

    Parameters
    ----------
    y : array of shape (n_rows,)
        0 and 1, or booleans; with several classes, positions among them.
    probability : array of shape (n_rows,) or (n_rows, n_classes)
        Of 1, or of each class.
    weights : array of shape (n_rows,), optional
        Whole numbers are repeats of each row, and any others are sampling weights.
    threshold : float, default 0.5
        Of two classes, 1 is predicted above this probability.

    Returns
    -------
    Evaluation
        Every measure.
    """
    classes = np.shape(probability)[1] if np.ndim(probability) == 2 else 2
    y, p, weight, survey = checked(y, probability, weights, classes)
    if not ((p >= 0) & (p <= 1)).all():
        raise DataError("Probabilities must be from 0 to 1.")
    p = np.column_stack([1 - p, p]) if p.ndim == 1 else p
    return Evaluation(y, p, weight, classes=range(classes), threshold=threshold, basis="the rows given", survey=survey)
