"""Counts and sums over the rows, which merge across blocks."""

import math
import operator
from typing import NamedTuple


class Totals(NamedTuple):
    rows: int  # With any weight.
    weight: float
    least_weight: float  # Above zero.
    offset: float  # Summed with weights.
    class_rows: tuple[float, ...]
    class_weights: tuple[float, ...]

    def merge(self, other: Totals) -> Totals:
        return Totals(
            self.rows + other.rows,
            self.weight + other.weight,
            min(self.least_weight, other.least_weight),
            self.offset + other.offset,
            tuple(map(operator.add, self.class_rows, other.class_rows, strict=True)),
            tuple(map(operator.add, self.class_weights, other.class_weights, strict=True)),
        )

    def entropy(self) -> float:
        """The loss when every row is given the overall rates. It is never quite zero, so that it can divide."""
        return sum([part * math.log(self.weight / part) for part in self.class_weights if part > 0]) + 1e-300
