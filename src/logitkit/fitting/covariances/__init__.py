"""How standard errors are made: one kind a file, and a line here."""

from collections.abc import Sequence

from logitkit._support.checks import require_choice
from logitkit.errors import SettingError
from logitkit.fitting.covariances.base import Covariance
from logitkit.fitting.covariances.bias_reduced import BiasReduced
from logitkit.fitting.covariances.model_based import ModelBased
from logitkit.fitting.covariances.sandwich import Robust

MODEL_BASED = ModelBased()
SANDWICH = Robust("hc0")
FEW_CLUSTERS = BiasReduced()
COVARIANCES: list[Covariance] = [
    MODEL_BASED,
    SANDWICH,
    Robust("hc1", corrects_df=True),
    Robust("hc3", corrects_leverage=True),
    FEW_CLUSTERS,
]


def as_covariance(cov: str | Covariance | None, *, cluster: Sequence[str], survey: bool) -> Covariance:
    """A name stands for the object with its defaults. Clusters and sampling weights imply a sandwich."""
    if cov is None:
        cov = FEW_CLUSTERS if cluster else SANDWICH if survey else MODEL_BASED
    if not isinstance(cov, Covariance):
        by_name = {covariance.name: covariance for covariance in COVARIANCES}
        require_choice("cov", cov, *by_name)
        cov = by_name[cov]
    if survey and cov.is_model_based:
        raise SettingError(f"sampling_weights cannot be combined with {cov.setting}.")
    return cov.by_cluster(cluster) if cluster else cov
