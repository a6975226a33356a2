"""What a loss needs to know of each row besides its columns."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array

ABSENT = np.empty(0)  # Stands for unit weights or no offset, so that kernels see one type.


class Response(NamedTuple):
    y: Array
    weight: Array = ABSENT
    offset: Array = ABSENT
    repeats: Array = ABSENT  # The observations that a row stands for, which is part of its weight.
    trials: Array = ABSENT  # Of which `y` is the share of events. They too are part of its weight.
    groups: Mapping[str, Array] = {}  # For each named grouping, such as the clusters, each row's code.

    def pick(self, rows: slice | Array) -> Response:
        y, weight, offset, repeats, trials = (values[rows] if len(values) else values for values in self[:-1])
        return Response(y, weight, offset, repeats, trials, {name: codes[rows] for name, codes in self.groups.items()})

    def weights(self) -> Array:
        return self.weight if len(self.weight) else np.ones(len(self.y))

    def counts(self) -> Array:
        """The observations that each row stands for."""
        return self.repeats if len(self.repeats) else np.ones(len(self.y))

    def people(self) -> Array:
        """What each row that has any weight adds to a count: its repeats times its trials, and no sampling weight."""
        return self.counts() * (self.trials if len(self.trials) else 1.0) * (self.weights() > 0)

    def one_class_at_a_time(self) -> tuple[Array, Response]:
        """With each row of events out of trials as two: its events, and the rest. Also, the row that each came from."""
        rows = np.arange(len(self.y))
        if not len(self.trials):
            return rows, self
        rows = np.tile(rows, 2)
        trials = self.counts() * self.trials
        repeats = np.round(np.append(trials * self.y, trials * (1 - self.y)))
        return rows, self.pick(rows)._replace(
            y=np.repeat([1.0, 0.0], len(self.y)),
            weight=repeats * (self.weights() / trials)[rows],
            repeats=repeats,
            trials=ABSENT,
        )
