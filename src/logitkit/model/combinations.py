"""Linear combinations of the coefficients, as far as the data determines them."""

from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.fitting.diagnosis.estimability import depends_on
from logitkit.fitting.result import Result


class Combinations(NamedTuple):
    estimate: Array  # Infinite under separation, and NaN where it is not estimable.
    root: Array  # Of their covariance, with a row of NaN for each that has no standard error.
    df: Array

    @property
    def se(self) -> Array:
        return np.linalg.norm(self.root, axis=1)


def combine(result: Result, multipliers: Array) -> Combinations:
    """`multipliers` has a row for each combination. An aliased coefficient counts as the zero that it was held at."""
    estimate = multipliers @ result.coef
    if result.is_separated:
        estimate = np.where(_is_finite(result, multipliers), estimate, _limits(multipliers, result.signs))
    df = result.variance.df_of_differences(multipliers)
    root = np.full((len(estimate), 1), np.nan) if result.variance.root is None else multipliers @ result.variance.root
    root[~np.isfinite(estimate) | np.isnan(df) | ~root.any(axis=1)] = np.nan
    return Combinations(estimate, root, df)


def _is_finite(result: Result, multipliers: Array) -> Array:
    """Infinite coefficients can cancel, as those of two levels do when the reference has no events."""
    unbounded = result.undetermined.unbounded
    takes_none = np.count_nonzero(multipliers[:, result.signs != 0], axis=1) == 0
    return takes_none if unbounded is None else takes_none | ~depends_on(unbounded, multipliers)


def _limits(multipliers: Array, signs: Array) -> Array:
    """Infinite where all of a combination's infinite parts pull one way."""
    pulls = np.where(multipliers == 0, 0.0, multipliers * signs)
    return np.select([(pulls >= 0).all(axis=1), (pulls <= 0).all(axis=1)], [np.inf, -np.inf], np.nan)
