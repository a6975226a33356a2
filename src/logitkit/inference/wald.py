"""Tests and intervals from an estimate and its standard error."""

import math
from statistics import NormalDist

import numpy as np

from logitkit.arrays import Array
from logitkit.errors import SettingError


def normal_quantile(level: float) -> float:
    """The number of standard errors on either side of a two-sided interval."""
    if not 0 < level < 1:
        raise SettingError(f"level must be between 0 and 1, such as 0.95; got {level!r}.")
    return NormalDist().inv_cdf(0.5 + level / 2)


def p_values(estimate: Array, se: Array) -> Array:
    return np.vectorize(math.erfc, otypes=[float])(np.abs(estimate / se) / math.sqrt(2))


def interval(estimate: Array, se: Array, level: float) -> Array:
    reach = normal_quantile(level) * se
    return np.stack([estimate - reach, estimate + reach], axis=-1)
