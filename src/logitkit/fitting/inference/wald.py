"""Tests and intervals from an estimate and its standard error.

With finite degrees of freedom they use t and F. SciPy is imported only then, which spares a small fit the wait.
"""

import math
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import SettingError

_RANK_TOLERANCE = 1e-7  # Of singular values of a correlation's root, whose square is near rounding error.


class Test(NamedTuple):
    """A chi-squared test, or an F test where the covariance has finite degrees of freedom.

    Attributes
    ----------
    statistic : float
    df : int
        The degrees of freedom; for an F test, the numerator's.
    p_value : float
    """

    statistic: float
    df: int
    p_value: float


def chi_squared_test(statistic: float, df: int) -> Test:
    from scipy.special import chdtrc

    if math.isnan(statistic):
        return Test(statistic, df, math.nan)
    statistic = max(statistic, 0.0)
    return Test(statistic, df, float(chdtrc(df, statistic)) if df else math.nan)


def critical_value(level: float, df: Array | float = math.inf) -> Any:
    """The number of standard errors on either side of a two-sided interval."""
    if not (isinstance(level, int | float | np.number) and 0 < level < 1):
        raise SettingError(f"level must be between 0 and 1, such as 0.95; got {level!r}.")
    if np.isinf(df).all():
        return NormalDist().inv_cdf(0.5 + level / 2)
    from scipy.special import stdtrit

    return stdtrit(df, 0.5 + level / 2)


def p_values(estimate: Array | float, se: Array | float, df: Array | float = math.inf) -> Array:
    distance = np.abs(np.divide(estimate, se))
    if np.isinf(df).all():
        return np.vectorize(math.erfc, otypes=[float])(distance / math.sqrt(2))
    from scipy.special import stdtr

    return 2 * stdtr(df, -distance)


def interval(estimate: Array | float, se: Array | float, level: float, df: Array | float = math.inf) -> Array:
    reach = critical_value(level, df) * se
    return np.stack([estimate - reach, estimate + reach], axis=-1)


def joint_test(estimate: Array, root: Array, df: float = math.inf) -> Test:
    """Of all of `estimate` being zero. `root` has a row for each."""
    se = np.linalg.norm(root, axis=1)
    if not (len(se) and np.isfinite(estimate).all() and (se > 0).all()):
        return Test(math.nan, len(se), math.nan)
    solution, _, rank, _ = np.linalg.lstsq(root / se[:, None], estimate / se, rcond=_RANK_TOLERANCE)
    statistic = float(solution @ solution)
    if math.isinf(df):
        return chi_squared_test(statistic, int(rank))
    from scipy.special import fdtrc

    return Test(statistic / rank, int(rank), float(fdtrc(rank, df, statistic / rank)))


def hotelling_test(test: Test, denominator_df: float) -> Test:
    """An F test, allowing for the whole of a covariance matrix having been estimated."""
    from scipy.special import fdtrc

    statistic = test.statistic * denominator_df / (denominator_df + test.df - 1)
    return Test(statistic, test.df, float(fdtrc(test.df, denominator_df, statistic)))
