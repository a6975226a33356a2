"""What every kind of standard error can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from logitkit.data.dataset import Dataset
from logitkit.errors import SettingError
from logitkit.families import Family
from logitkit.fitting.covariances.variance import Variance
from logitkit.fitting.diagnosis.existence import Optimum


class Covariance(ABC):
    name: str  # As `cov=` takes it.
    is_model_based = False

    @abstractmethod
    def variance(self, optimum: Optimum, dataset: Dataset, n_obs: int) -> Variance: ...

    def check(self, family: Family) -> None:
        """Refuses by name a family that it cannot serve."""
        family.require(self.is_model_based or family.independent_rows, self.setting)

    @property
    def groupings(self) -> Mapping[str, Sequence[str]]:
        """The columns that it needs as groupings, by the name under which `Response.groups` will have them."""
        return {}

    def by_cluster(self, columns: Sequence[str]) -> Covariance:
        """What it becomes with `cluster=`."""
        raise SettingError(f"cluster cannot be combined with {self.setting}.")

    @property
    def setting(self) -> str:
        return f"cov={self.name!r}"
