"""Cluster errors that hold with few clusters: Bell and McCaffrey's (2002) CR2, with Satterthwaite's t.

Work is in coordinates where the Hessian is the identity, and a cluster's share of it is `H`. The fit has shrunk that
cluster's score, and `(I - H)^-1/2` restores its variance. Where `H` has an eigenvalue of 1 the cluster alone decides
a direction, its score there is zero, and nothing says how clusters vary.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.errors import SettingError
from logitkit.families import Family
from logitkit.fitting.covariances.base import Covariance
from logitkit.fitting.covariances.sandwich import CLUSTERS, Clustered, group_scores, root_of_whitened
from logitkit.fitting.covariances.shares import Share, influential_clusters, shares_of
from logitkit.fitting.covariances.variance import MOST_SPREAD, Satterthwaite, Variance
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.matrix.matrices import dense

_ALONE = 1 - 1e-4  # An eigenvalue that is 1, given that the Hessian is from just before the last step.
_NO_PART = 1e-8  # Of a coefficient's variance, in such directions.
_BORNE = 0.05  # The part of a prediction's variance that may lie in them. The model's own variance stands in there.
_CHUNK_VALUES = 1 << 22  # Held at a time for the degrees of freedom: 32 MB.


@dataclass(frozen=True)
class BiasReduced(Clustered):
    name: str = "cr2"
    columns: Sequence[str] = ()

    def by_cluster(self, columns: Sequence[str]) -> Covariance:
        return BiasReduced(columns=columns)

    def check(self, family: Family) -> None:
        if not self.columns:
            raise SettingError(f"cov={self.name!r} needs cluster.")
        super().check(family)

    def variance(self, optimum: Optimum, dataset: Dataset, n_obs: int) -> Variance:
        count, label = self._clusters(dataset)
        scores = group_scores(optimum, CLUSTERS, count)
        chosen = influential_clusters(optimum, scores)
        shares = shares_of(optimum, chosen)
        whitened = dense(scores[chosen]) @ optimum.root
        restored = np.array(list(map(_restored, shares, whitened, strict=True))).reshape(whitened.shape)
        alone = np.hstack([optimum.root.T[:, :0], *(vectors[:, values > _ALONE] for values, vectors in shares)])
        meat = restored.T @ restored + alone @ alone.T
        if len(chosen) < count:
            others = scores[np.setdiff1d(np.arange(count), chosen, assume_unique=True)]
            meat += optimum.root.T @ dense(others.T @ others) @ optimum.root * (count / (count - 1))
        freedom = _degrees_of_freedom(optimum, list(map(_shared, shares)), alone, count)
        return Variance(root_of_whitened(optimum, meat), label, count - 1.0, freedom)


def _shared(share: Share) -> Share:
    """Without the directions that the cluster has to itself."""
    kept = share.values <= _ALONE
    return Share(share.values[kept], share.vectors[:, kept])


def _restored(share: Share, score: Array) -> Array:
    values, vectors = share
    factors = (values <= _ALONE) / np.sqrt(1 - np.minimum(values, _ALONE))
    return score + vectors @ ((factors - 1) * (score @ vectors))


def _degrees_of_freedom(optimum: Optimum, shares: list[Share], alone: Array, count: int) -> Satterthwaite:
    model_root = optimum.objective.coordinates.original(optimum.root)
    variances = np.square(model_root).sum(axis=1)
    wanted = np.flatnonzero(np.square(model_root @ alone).sum(axis=1) < _NO_PART * variances)
    directions = model_root[wanted] / np.sqrt(variances[wanted])[:, None]
    each = np.full(len(model_root), np.nan)
    step = max(1, _CHUNK_VALUES // (len(alone) * max(len(shares), 1)))
    for start in range(0, len(wanted), step):
        spreads = _spreads(directions[start : start + step], shares, count)
        each[wanted[start : start + step]] = 1 / np.clip(spreads, 1 / (count - 1), 1.0)
    spread = _spread_bound(shares, len(alone)) + alone @ alone.T * (MOST_SPREAD / _BORNE)
    return Satterthwaite(each, model_root, root_of_whitened(optimum, spread))


def _spreads(directions: Array, shares: list[Share], count: int) -> Array:
    """For each unit direction, half the variance that its estimated variance would have if the model held.

    That is the squared norm of the covariance of the restored scores, which is `diag(own) - pulls @ pulls.T`.
    """
    own = np.empty((len(directions), len(shares)))
    pulls = np.empty((len(directions), len(shares), directions.shape[1]))
    left = np.ones(len(directions))
    for k, (values, vectors) in enumerate(shares):
        parts = directions @ vectors
        own[:, k] = np.square(parts) @ (values / (1 - values))
        pulls[:, k] = (parts * (values / np.sqrt(1 - values))) @ vectors.T
        left -= np.square(parts) @ values
    products = pulls @ pulls.mT if len(shares) < directions.shape[1] else pulls.mT @ pulls
    crossed = np.square(products).sum(axis=(1, 2))
    of_others = left**2 / (count - len(shares)) if count > len(shares) else 0.0  # Taken to be alike.
    return np.vecdot(own, own - 2 * np.vecdot(pulls, pulls)) + crossed + of_others


def _spread_bound(shares: list[Share], size: int) -> Array:
    """A quadratic form that is at least `_spreads`: each squared entry of that covariance, by Cauchy and Schwarz."""
    pulled = np.zeros((size, size))
    for values, vectors in shares:
        pulled += (vectors * (values**2 / (1 - values))) @ vectors.T
    bound = np.zeros((size, size))
    for values, vectors in shares:
        pulls = vectors * (values / np.sqrt(1 - values))
        own = np.diag(values**2 * (1 - 2 * values) / (1 - values) ** 2)
        bound += vectors @ (own + pulls.T @ pulled @ pulls) @ vectors.T
    values, vectors = np.linalg.eigh(bound)
    return (vectors * np.clip(values, 0.0, 1.0)) @ vectors.T
