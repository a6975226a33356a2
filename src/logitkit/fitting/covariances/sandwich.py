"""Sandwich covariances, as R's sandwich package defines them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.errors import DataError
from logitkit.families import Family
from logitkit.fitting.covariances.base import Covariance, Variance
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.matrix import Block
from logitkit.matrix.matrices import dense

CLUSTERS = "cluster"  # The name of their grouping.
_LEAST_LEFT = 1e-8  # Of 1 less a leverage. A row that fixes its own fit has no residual, and must not give 0 / 0.


@dataclass(frozen=True)
class Robust(Covariance):
    name: str
    corrects_df: bool = False  # Whether the variance is scaled by n / (n - k).
    corrects_leverage: bool = False  # Whether each score is divided by 1 less its leverage.

    def check(self, family: Family) -> None:
        super().check(family)
        family.require(family.has_leverage or not self.corrects_leverage, self.setting)

    def by_cluster(self, column: str) -> Covariance:
        return super().by_cluster(column) if self.corrects_leverage else Clustered(self.name, self.corrects_df, column)

    def variance(self, optimum: Optimum, dataset: Dataset, n_obs: int) -> Variance:
        root = optimum.root if self.corrects_leverage else None
        meat = optimum.objective.source.reduce(partial(_score_products, dataset.family, optimum.x, root))
        scale = n_obs / _residual_df(optimum, n_obs) if self.corrects_df else 1.0
        return Variance(sandwich_root(optimum, scale * meat), self.name)


@dataclass(frozen=True)
class Clustered(Covariance):
    name: str
    corrects_df: bool  # Whether the variance is also scaled by (n - 1) / (n - k).
    column: str

    @property
    def groupings(self) -> Mapping[str, str]:
        return {CLUSTERS: self.column}

    @property
    def setting(self) -> str:
        return "cluster"

    def variance(self, optimum: Optimum, dataset: Dataset, n_obs: int) -> Variance:
        column, count = dataset.groupings[CLUSTERS]
        if count == 1:
            raise DataError(f"Cluster errors need at least two clusters, and {column} has one value.")
        scores = group_scores(optimum, CLUSTERS, count)
        scale = count / (count - 1)
        if self.corrects_df:
            scale *= (n_obs - 1) / _residual_df(optimum, n_obs)
        root = sandwich_root(optimum, scale * dense(scores.T @ scores))
        return Variance(root, f"{self.name}, by {count:,} clusters of {column}")


def sandwich_root(optimum: Optimum, meat: Array) -> Array:
    """For the user's coefficients. `meat` is the variance of the total score, in working coordinates."""
    values, vectors = np.linalg.eigh(optimum.root.T @ meat @ optimum.root)
    return optimum.objective.coordinates.original(optimum.root @ (vectors * np.sqrt(np.maximum(values, 0.0))))


def group_scores(optimum: Optimum, grouping: str, count: int) -> Any:
    """The sum of the scores in each of `count` groups, as a dense or sparse matrix."""
    objective = optimum.objective
    return objective.source.reduce(partial(_group_scores, objective.family, optimum.x, grouping, count))


def leverages(family: Family, x: Array, root: Array, block: Block) -> Array:
    """Of one of each row's repeats. `root @ root.T` is the inverse Hessian."""
    return family.curvature(x, block) * block.design.squared_lengths(root) / block.response.counts()


def _residual_df(optimum: Optimum, n_obs: int) -> int:
    return max(n_obs - optimum.root.shape[1], 1)


def _score_products(family: Family, x: Array, root: Array | None, block: Block) -> Array:
    """A row's score is the sum over its repeats, and the squares are wanted of each alone."""
    left = 1.0 if root is None else np.maximum(1 - leverages(family, x, root, block), _LEAST_LEFT)
    return family.score_products(x, 1 / (block.response.counts() * left**2), block)


def _group_scores(family: Family, x: Array, grouping: str, count: int, block: Block) -> Any:
    from scipy import sparse

    def summed(part: Block) -> Any:
        n = part.design.n_rows
        members = sparse.csc_array((np.ones(n), part.response.groups[grouping], np.arange(n + 1)), shape=(count, n))
        return members @ family.scores(x, part)

    return sum(summed(part) for _, part in block.parts())
