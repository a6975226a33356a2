"""What every kind of standard error can do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.errors import SettingError
from logitkit.families import Family
from logitkit.fitting.diagnosis.existence import Optimum


class Variance(NamedTuple):
    """The covariance of one fit's coefficients."""

    root: Array | None = None  # `root @ root.T` is the covariance. None where there are no standard errors.
    label: str | None = None  # For the summary.
    df: float = math.inf  # Tests and intervals use t and F with these degrees of freedom.
    is_model_based: bool = True  # Whether it trusts the likelihood, so that likelihood ratios and profiles hold too.


class Covariance(ABC):
    name: str  # As `cov=` takes it.
    is_model_based = False

    @abstractmethod
    def variance(self, optimum: Optimum, dataset: Dataset, n_obs: int) -> Variance: ...

    def check(self, family: Family) -> None:
        """Refuses by name a family that it cannot serve."""
        family.require(self.is_model_based or family.independent_rows, self.setting)

    @property
    def groupings(self) -> Mapping[str, str]:
        """The columns that it needs as groupings, by the name under which `Response.groups` will have them."""
        return {}

    def by_cluster(self, column: str) -> "Covariance":
        """What it becomes with `cluster=`."""
        raise SettingError(f"cluster cannot be combined with {self.setting}.")

    @property
    def setting(self) -> str:
        return f"cov={self.name!r}"
