"""Which predictions and contrasts the data determines."""

from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import Family
from logitkit.matrix import Design

NEGLIGIBLE = 1e-6  # Of a margin beside its terms. It allows for data that was stored in single precision.


class Undetermined(NamedTuple):
    """Directions in which the coefficients can move, and fit the rows no worse. Each is None if there is none."""

    aliased: Array | None = None  # For each column. It changes no fitted row's log-odds.
    unbounded: Array | None = None  # For each coefficient. It changes those of only the perfectly predicted rows.
    # For each outcome and column, how fast separation rules it out. Where all are ruled out, any may be the slowest.
    opposed: Array | None = None

    @property
    def affects_predictions(self) -> bool:
        return self.aliased is not None or self.opposed is not None

    def rows(self, design: Design) -> Array | None:
        """A mask of those whose prediction is not estimable, or None if there can be none."""
        masks = []
        if self.aliased is not None:
            masks.append(np.abs(design.margins(self.aliased)) > NEGLIGIBLE)
        if self.opposed is not None:
            masks.append(np.logical_and.reduce([design.margins(each) > NEGLIGIBLE for each in self.opposed]))
        return np.logical_or.reduce(masks) if masks else None

    def speeds(self, family: Family, design: Design) -> Array:
        """How fast each row's log-odds run off under separation: `NEGLIGIBLE` or less where they are finite."""
        if self.unbounded is None:
            return np.zeros(design.n_rows)
        return family.predictor_changes(self.unbounded, design)


def depends_on(direction: Array | None, contrasts: Array) -> Array:
    """Whether each row of `contrasts` changes along `direction`."""
    if direction is None:
        return np.zeros(len(contrasts), bool)
    return np.abs(contrasts @ direction) > NEGLIGIBLE * (np.abs(contrasts) @ np.abs(direction))
