"""A centre for each column, from a few rows. It need only be near the bulk of the data."""

import numpy as np

from logitkit._support.arrays import Array

_FAR_FROM_ZERO = 30  # Median absolute deviations between a column's centre and zero.
_ROWS = 15  # Enough for a median to ignore a few outliers, and so few that the smallest fit does not notice.


def _stride(n_rows: int) -> int:
    return max(1, n_rows // _ROWS)


def spaced_rows(n_rows: int) -> Array:
    """The rows that `typical_row` reads, for storage that must copy them out first."""
    return np.arange(0, n_rows, _stride(n_rows))


def typical_row(X: Array) -> Array:
    """Each column's median over a few evenly spaced rows."""
    sample = X[:: _stride(len(X))].astype(np.float64)
    sample.sort(axis=0)
    return sample[len(sample) // 2].copy()


def is_far_from_zero(sample: Array) -> Array:
    """Which columns of a few rows are so nearly multiples of the constant that centring is worth a copy."""
    middle = typical_row(sample)
    with np.errstate(invalid="ignore"):
        far = np.abs(middle) > _FAR_FROM_ZERO * typical_row(np.abs(sample - middle))
    return far & ((sample != middle).any(axis=0) | (np.abs(middle) > _FAR_FROM_ZERO))
