"""A study fitted again to folds and resamples of its own rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require
from logitkit._support.progress import tracked
from logitkit.data.study import Study
from logitkit.errors import DataError
from logitkit.fitting import validation
from logitkit.fitting.estimation import fit_study
from logitkit.matrix import Design, Response


class Cases(NamedTuple):
    """Outcomes one class at a time: a row of events out of trials makes two."""

    row: Array
    y: Array
    repeats: Array
    weight: Array  # Of each one counted.

    @classmethod
    def of(cls, response: Response) -> "Cases":
        y = response.y
        n = len(response.y)
        trials = response.trials
        count = (response.repeats if len(response.repeats) else np.ones(n)) * (trials if len(trials) else 1.0)
        weight = response.weights() / count
        if not len(trials):
            return cls(np.arange(n), y, count, weight)
        repeats = np.round(np.append(count * y, count * (1 - y)))
        return cls(np.tile(np.arange(n), 2), np.repeat([1.0, 0.0], n), repeats, np.tile(weight, 2))


class Refits:
    """Clusters stay together."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self.cases = Cases.of(study.response)
        groups = study.response.groups.get("cluster", np.empty(0))
        self._clusters = groups[self.cases.row] if len(groups) else None

    def held_out(self, folds: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
        """For each fold: its cases, their probabilities from the other folds, and how many of each it holds."""
        cases = self.cases
        clusters = self._clusters
        most = cases.repeats.sum() if clusters is None else clusters.max() + 1
        require(isinstance(folds, int) and 2 <= folds <= most, "folds", f"a whole number from 2 to {most:,.0f}", folds)
        if clusters is None:
            tests = validation.dealt(cases.y, cases.repeats, folds, rng)
        else:
            ids = rng.permutation(most)[clusters] % folds
            tests = (cases.repeats * (ids == k) for k in range(folds))
        for test in tracked(tests, "Folds", folds):
            if not self._has_every_class(cases.repeats - test):
                raise DataError("A class is too rare for the folds: one has none of it to train on.")
            (held,) = test.nonzero()
            yield held, self._trained_on(cases.repeats - test)[held], test[held]

    def resampled(self, times: int, rng: np.random.Generator) -> Iterator[tuple[Array, Array, Array]]:
        """For each resample with every class: the cases drawn, the probabilities of all, and the times drawn."""
        repeats = self.cases.repeats
        clusters = self._clusters
        units = np.arange(len(repeats)) if clusters is None and (repeats == 1).all() else clusters
        for _ in tracked(range(times), "Resamples", times):
            if units is None:
                count = rng.multinomial(round(repeats.sum()), repeats / repeats.sum()) * 1.0
            else:
                size = units.max() + 1
                count = repeats * np.bincount(rng.integers(size, size=size), minlength=size)[units]
            if self._has_every_class(count):
                (drawn,) = count.nonzero()
                yield drawn, self._trained_on(count), count[drawn]

    def _has_every_class(self, count: Array) -> bool:
        return bool(np.bincount(self.cases.y.astype(int), count, self._study.family.classes).all())

    @cached_property
    def _design(self) -> Design:
        return self._study.rows.design(self._study.schema)

    def _trained_on(self, count: Array) -> Array:
        """The probabilities of every case, from a fit to `count` of each."""
        study = self._study
        cases = self.cases
        (used,) = count.nonzero()
        response = study.response.pick(rows := cases.row[used])
        response = response._replace(y=cases.y[used], weight=(count * cases.weight)[used], repeats=count[used])
        outcome = study.outcome._replace(trials=None)
        fit = fit_study(replace(study, rows=study.rows.take(rows), response=response, outcome=outcome))
        return study.family.risks().probabilities(fit.coef, self._design, study.response.offset)[cases.row]
