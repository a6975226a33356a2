"""Where each coefficient stands in a vector, and what it is called.

A vector holds `outputs` runs, each an intercept and a slope for every column, and then `extras`.
The defaults are those of one run and nothing else.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit._support.arrays import Array


class Layout:
    classes = 2
    outputs = 1
    extras = 0
    relative = False  # Whether the outputs are log-odds against a first class, whose own are zero.
    n_thresholds = 0
    # Whether the intercept is a term like any other. Thresholds and matched sets take its place.
    has_intercept_term = True
    fits_intercept = True  # False where it cancels out of the likelihood.

    @property
    def is_one_run(self) -> bool:
        """Whether there is just one coefficient for each column."""
        return self.outputs == 1 and not self.extras

    def size(self, width: int) -> int:
        return width * self.outputs + self.extras

    def positions(self, columns: Array, width: int) -> Array:
        """Of the coefficients of some columns, in every output."""
        return (np.arange(self.outputs)[:, None] * width + columns).ravel()

    def runs(self, x: Array) -> Array:
        """A view with a row for each output."""
        return x[: len(x) - self.extras].reshape(self.outputs, -1)

    def matrix(self, x: Array) -> Array:
        """The coefficients with a row for each linear predictor that the model computes."""
        return x[None, : len(x) - self.extras]

    def vector(self, matrix: Array) -> Array:
        """The inverse of `matrix`, but for the extras."""
        return matrix.ravel()

    def centred(self, x: Array) -> Array:
        """`matrix`, with whatever is free to shift made to sum to zero over the classes, as scikit-learn has it."""
        return self.matrix(x)

    def log_odds_matrix(self, x: Array) -> Array:
        """A row for each log-odds that is reported, without an intercept that is no term."""
        matrix = self.runs(x).copy()
        matrix[:, 0] *= self.has_intercept_term
        return matrix

    def thresholds(self, x: Array) -> Array:
        """As they are reported. `x` may have further axes."""
        return x[:0]

    def output_classes(self, classes: Sequence[Any]) -> list[Any]:
        """The class that each output belongs to, or just None if one output serves them all."""
        return [None]

    def events(self, y: Array, output: int) -> Array:
        """Each row's share of the event whose odds an output describes."""
        return y

    def coefficient_names(self, columns: Sequence[str], classes: Sequence[Any]) -> list[str]:
        return list(columns)
