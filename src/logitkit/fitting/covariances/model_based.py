"""The inverse of the information."""

from logitkit.data.dataset import Dataset
from logitkit.fitting.covariances.base import Covariance
from logitkit.fitting.covariances.variance import Variance
from logitkit.fitting.diagnosis.existence import Optimum


class ModelBased(Covariance):
    name = "model"
    is_model_based = True

    def variance(self, optimum: Optimum, dataset: Dataset, n_obs: int) -> Variance:
        return Variance(optimum.objective.coordinates.original(optimum.root), self.name)
