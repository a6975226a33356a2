"""Sandwich covariances, as R's sandwich package defines them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.errors import DataError
from logitkit.families import Family
from logitkit.fitting.covariances.base import Covariance
from logitkit.fitting.covariances.variance import Variance
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.matrix import Block
from logitkit.matrix.matrices import dense

CLUSTERS = "cluster"  # The name of their grouping.
_ROUNDING = 1e-12  # Of a robust variance beside the model's. Less is what too few clusters leave of none at all.
_LEAST_LEFT = 1e-8  # Of 1 less a leverage. A row that fixes its own fit has no residual, and must not give 0 / 0.


@dataclass(frozen=True)
class Robust(Covariance):
    name: str
    corrects_df: bool = False  # Whether the variance is scaled by n / (n - k).
    corrects_leverage: bool = False  # Whether each score is divided by 1 less its leverage.

    def check(self, family: Family) -> None:
        super().check(family)
        family.require(family.has_leverage or not self.corrects_leverage, self.setting)

    def by_cluster(self, columns: Sequence[str]) -> Covariance:
        if self.corrects_leverage:
            return super().by_cluster(columns)
        return Clustered(self.name, columns, self.corrects_df)

    def variance(self, optimum: Optimum, dataset: Dataset, n_obs: int) -> Variance:
        root = optimum.root if self.corrects_leverage else None
        meat = optimum.objective.source.reduce(partial(_score_products, dataset.family, optimum.x, root))
        scale = n_obs / _residual_df(optimum, n_obs) if self.corrects_df else 1.0
        return Variance(sandwich_root(optimum, scale * meat), self.name)


@dataclass(frozen=True)
class Clustered(Covariance):
    name: str
    columns: Sequence[str]
    corrects_df: bool = False  # Whether the variance is also scaled by (n - 1) / (n - k).

    @property
    def groupings(self) -> Mapping[str, Sequence[str]]:
        return {CLUSTERS: self.columns}

    @property
    def setting(self) -> str:
        return "cluster"

    def variance(self, optimum: Optimum, dataset: Dataset, n_obs: int) -> Variance:
        count, label = self._clusters(dataset)
        scores = group_scores(optimum, CLUSTERS, count)
        scale = count / (count - 1)
        if self.corrects_df:
            scale *= (n_obs - 1) / _residual_df(optimum, n_obs)
        return Variance(sandwich_root(optimum, scale * dense(scores.T @ scores)), label)

    def _clusters(self, dataset: Dataset) -> tuple[int, str]:
        """Their number, and the label for the summary."""
        name, count = dataset.groupings[CLUSTERS]
        if count == 1:
            raise DataError(f"Cluster errors need at least two clusters, and {name} has one value.")
        return count, f"{self.name}, by {count:,} clusters of {name}"


def sandwich_root(optimum: Optimum, meat: Array) -> Array:
    """For the user's coefficients. `meat` is the variance of the total score, in working coordinates."""
    return root_of_whitened(optimum, optimum.root.T @ meat @ optimum.root)


def root_of_whitened(optimum: Optimum, matrix: Array) -> Array:
    """For the user's coefficients, of a matrix in the coordinates where the Hessian is the identity."""
    values, vectors = np.linalg.eigh(matrix)
    totals = optimum.objective.totals
    values[values < _ROUNDING * max(values[-1], totals.weight / totals.rows)] = 0.0
    model_root = optimum.objective.coordinates.original(optimum.root)
    root = model_root @ (vectors * np.sqrt(values))
    root[np.square(root).sum(axis=1) <= _ROUNDING * values[-1] * np.square(model_root).sum(axis=1)] = 0.0
    return root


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
