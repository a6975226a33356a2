"""The covariance of one fit's coefficients, with the degrees of freedom of whatever is made from them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.fitting.inference import wald

# Of a combination's reciprocal degrees of freedom. It passes this only if some of its variance rests on one cluster.
MOST_SPREAD = 2.0


class Satterthwaite(NamedTuple):
    """Degrees of freedom that differ from one estimate to the next.

    Those of any combination would take a matrix for each cluster, which could give its rows away in a model file.
    So only the coefficients' are exact. Others get a lower bound, which is exact for the mean of a group of clusters.
    """

    each: Array  # NaN for a coefficient that rests on one cluster.
    # The bound for `c` is `|c @ model_root|² / |c @ spread|²`.
    model_root: Array
    spread: Array


class Variance(NamedTuple):
    """NaN for degrees of freedom means that there is no standard error."""

    root: Array | None = None  # `root @ root.T` is the covariance. None where there are no standard errors.
    label: str | None = None  # For the summary.
    df: float = math.inf  # Tests and intervals use t and F with these degrees of freedom ...
    satterthwaite: Satterthwaite | None = None  # ... or with fewer.
    is_model_based: bool = True  # Whether it trusts the likelihood, so that likelihood ratios and profiles hold too.
    clusters: tuple[str, ...] = ()  # The columns that name them.

    def df_of_coefficients(self, count: int) -> Array:
        return np.full(count, self.df) if self.satterthwaite is None else self.satterthwaite.each

    def df_of_levels(self, squared_lengths: Callable[[Array], Array]) -> Array | float:
        """Of predictions and their means. `squared_lengths(matrix)` is that of each one's gradient times `matrix`."""
        if self.satterthwaite is None:
            return self.df
        _, model_root, spread = self.satterthwaite
        with np.errstate(all="ignore"):
            spreads = squared_lengths(spread) / squared_lengths(model_root)
        return np.where(spreads <= MOST_SPREAD, 1 / np.clip(spreads, 1 / self.df, 1.0), np.nan)

    def df_of_differences(self, gradients: Array, own: Array | None = None) -> Array:
        """The fewest that any of its `own` coefficients has, unless the bound is more. By default, those it takes."""
        if self.satterthwaite is None:
            return np.full(len(gradients), self.df)
        bound = self.df_of_levels(lambda matrix: np.square(gradients @ matrix).sum(axis=1))
        own = gradients != 0 if own is None else np.broadcast_to(own, gradients.shape)
        fewest = np.fmin.reduce(np.where(own, self.satterthwaite.each, np.nan), axis=1)
        is_coefficient = np.count_nonzero(gradients, axis=1) == 1
        return np.where(is_coefficient, fewest, np.maximum(bound, np.nan_to_num(fewest)))

    def joint_test(self, estimates: Array, root: Array, df: Array, rank: int) -> wald.Test:
        """Of some combinations being zero, of which `rank` are independent. NaN if the variance cannot bear so many."""
        test = wald.joint_test(estimates, root, self.df)
        if test.df < rank and not self.is_model_based:
            return wald.Test(math.nan, rank, math.nan)
        if self.satterthwaite is None or math.isnan(test.statistic):
            return test
        return wald.hotelling_test(test, self.denominator_df(df, rank))

    def denominator_df(self, df: Array, rank: int) -> float:
        """Of the F test of some combinations, which have these by themselves."""
        if self.satterthwaite is None or not len(df):
            return self.df
        left = 1 / float(np.mean(1 / df)) - rank + 1
        return left if left > 0 else math.nan
