"""Tests and intervals from an estimate and its standard error."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import SettingError


def normal_quantile(level: float) -> float:
    """The number of standard errors on either side of a two-sided interval."""
    if not 0 < level < 1:
        raise SettingError(f"level must be between 0 and 1, such as 0.95; got {level!r}.")
    return NormalDist().inv_cdf(0.5 + level / 2)


def p_values(estimate: Array, se: Array) -> Array:
    return np.vectorize(math.erfc, otypes=[float])(np.abs(estimate / se) / math.sqrt(2))


def interval(estimate: Array | float, se: Array | float, level: float) -> Array:
    reach = normal_quantile(level) * se
    return np.stack([estimate - reach, estimate + reach], axis=-1)


def chi_squared_p(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, max(statistic, 0.0))) if df and not math.isnan(statistic) else math.nan


def joint_test(estimate: Array, root: Array) -> tuple[float, int]:
    """The statistic, and its degrees of freedom, for all of `estimate` being zero. `root` has a row for each."""
    se = np.linalg.norm(root, axis=1)
    if not (len(se) and np.isfinite(estimate).all() and (se > 0).all()):
        return math.nan, len(se)
    solution, _, rank, _ = np.linalg.lstsq(root / se[:, None], estimate / se, rcond=1e-7)
    return float(solution @ solution), int(rank)


def variance_inflation(root: Array, groups: list[Array]) -> list[float]:
    """Fox and Monette's generalised VIF for each mask over the rows of `root`."""
    unit = root / np.linalg.norm(root, axis=1, keepdims=True)
    correlation = unit @ unit.T
    inverse = np.linalg.inv(correlation + 1e-14 * np.eye(len(unit)))
    return [
        math.exp(sum(np.linalg.slogdet(m[np.ix_(group, group)])[1] for m in (correlation, inverse))) for group in groups
    ]


class Test(NamedTuple):
    """A chi-squared test."""

    statistic: float
    df: int
    p_value: float

    @classmethod
    def of(cls, statistic: float, df: int) -> "Test":
        return cls(statistic if math.isnan(statistic) else max(statistic, 0.0), df, chi_squared_p(statistic, df))
