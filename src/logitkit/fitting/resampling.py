"""A recipe repeated on folds and resamples of its own rows. Clusters stay together."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import is_whole, require
from logitkit._support.progress import tracked
from logitkit.data.observations import Sample
from logitkit.fitting import folds
from logitkit.fitting.covariances.sandwich import CLUSTERS
from logitkit.fitting.result import Training
from logitkit.fitting.selection import select_again
from logitkit.matrix import Design


class Refit(NamedTuple):
    """Both have an entry for each of the resampler's `cases`."""

    probabilities: Array
    counts: Array  # Of those held out by a fold, or of those drawn for a resample.


class Resampler:
    """Its `cases` are the rows' outcomes one class at a time, and `rows` says which row each belongs to."""

    def __init__(self, training: Training, sample: Sample) -> None:
        self._training = training
        self._sample = sample
        self._risks = training.dataset.family.risks()
        self.rows, self.cases = sample.response.one_class_at_a_time()
        self.repeats = self.cases.counts()
        self.unit_weights = self.cases.weights() / np.maximum(self.repeats, 1)  # Of each repeat.
        self._clusters = self.cases.groups.get(CLUSTERS)
        self.has_met_separation = training.fit.separation is not None  # In the model, or any refit so far.

    def folds(self, n_folds: int, rng: np.random.Generator) -> Iterator[Refit]:
        most = self.repeats.sum() if self._clusters is None else self._clusters.max() + 1
        units = "rows" if self._clusters is None else "clusters"
        is_possible = is_whole(n_folds) and 2 <= n_folds <= most
        require(is_possible, "folds", f"a whole number from 2 to the {most:,.0f} {units}", n_folds)
        if self._clusters is None:
            held_out = folds.stratified(self.cases.y, self.repeats, n_folds, rng)
        else:
            held_out = folds.by_cluster(self._clusters, self.repeats, n_folds, rng)
        for counts in tracked(held_out, "Folds", n_folds):
            rest = self.repeats - counts
            folds.require_every_class(self._class_sizes(rest), self._training.dataset.outcome.classes)
            yield Refit(self._trained_on(rest), counts)

    def resamples(self, times: int, rng: np.random.Generator) -> Iterator[Refit]:
        """Those that lack a class are passed over."""
        for _ in tracked(range(times), "Resamples", times):
            counts = self._drawn(rng)
            if all(self._class_sizes(counts)):
                yield Refit(self._trained_on(counts), counts)

    def _drawn(self, rng: np.random.Generator) -> Array:
        repeats = self.repeats
        if self._clusters is None and (repeats != 1).any():
            return rng.multinomial(round(repeats.sum()), repeats / repeats.sum()) * 1.0
        units = np.arange(len(repeats)) if self._clusters is None else self._clusters
        size = units.max() + 1
        return repeats * np.bincount(rng.integers(size, size=size), minlength=size)[units]

    def _class_sizes(self, counts: Array) -> list[float]:
        return np.bincount(self.cases.y.astype(np.intp), counts, self._training.dataset.family.classes).tolist()

    @cached_property
    def _design(self) -> Design:
        return self._sample.rows.design(self._training.dataset.schema)

    def _trained_on(self, counts: Array) -> Array:
        """The probabilities of every case, from a fit to so many of each."""
        dataset, recipe, _ = self._training
        (used,) = counts.nonzero()
        response = self.cases.pick(used)._replace(weight=(counts * self.unit_weights)[used], repeats=counts[used])
        part = replace(dataset, observations=Sample(self._sample.rows.take(self.rows[used]), response))
        if recipe.selections:
            # Its cases are single trials with repeats, whatever the rows were.
            outcome = dataset.outcome._replace(trials=None, weights="repeats")
            chosen = select_again(replace(part, outcome=outcome), recipe)
            coef = chosen.coef
            self.has_met_separation |= chosen.is_separated
            design = self._sample.rows.design(chosen.schema)
        else:
            fit = recipe.method.fit(part, recipe.solving).against_first_class()
            coef = fit.coef
            self.has_met_separation |= fit.separation is not None
            design = self._design
        return self._risks.probabilities(coef, design, self._sample.response.offset)[self.rows]
