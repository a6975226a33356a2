"""Each cluster's share of the information, for the clusters where that is large enough to matter."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.errors import SettingError
from logitkit.families import Family
from logitkit.fitting.covariances.sandwich import CLUSTERS
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.matrix import Block
from logitkit.solvers.cholesky import factorise
from logitkit.solvers.objective.derived import of_columns

_FEW = 200  # Clusters, which are all taken.
_LEAST_LEVERAGE = 0.02  # Of more. A cluster with less has its part of the variance shrunk by less than that share.
_MOST = 1000  # Clusters, besides any that could have a direction to themselves.
_NO_SHARE = 1e-10  # An eigenvalue that is rounding.
_MOST_VALUES = 250_000_000  # In all the shares: 2 GB.
_NARROW = 32  # Columns, too few to repay finding those that a cluster's rows leave empty.


class Share(NamedTuple):
    """The eigenvalues and vectors of a cluster's Hessian, in coordinates where the whole Hessian is the identity."""

    values: Array
    vectors: Array


class _Patch(NamedTuple):
    """A Hessian on the only coefficients that some rows touch."""

    positions: Array
    matrix: Array

    def merge(self, other: _Patch) -> _Patch:
        positions = np.union1d(self.positions, other.positions)
        matrix = np.zeros((len(positions), len(positions)))
        for patch in self, other:
            places = np.searchsorted(positions, patch.positions)
            matrix[np.ix_(places, places)] += patch.matrix
        return _Patch(positions, matrix)


def influential_clusters(optimum: Optimum, scores: Any) -> Array:
    """In ascending order. `scores` has a row for each cluster, and is sparse if they touch few coefficients."""
    count, size = scores.shape
    chosen = np.arange(count)
    if count > _FEW:
        leverages = _leverages(optimum, count)
        chosen = np.argsort(-leverages)[: max(_MOST, np.count_nonzero(leverages > 1 - _LEAST_LEVERAGE))]
        chosen = np.sort(chosen[leverages[chosen] > _LEAST_LEVERAGE])
    if scores[chosen].size * size > _MOST_VALUES:
        raise SettingError(
            f"With {size:,} coefficients and {count:,} clusters the correction for few clusters would take over 2 GB. "
            "Merge levels, or ask for the plain sandwich with cov='hc1'."
        )
    return chosen


def _leverages(optimum: Optimum, count: int) -> Array:
    """Of each cluster. With several outputs, those that one would have under the rows' greatest curvatures."""
    objective, x, _, root = optimum
    family = objective.family
    if not family.is_one_run:
        columns = of_columns(objective)
        gram = objective.source.reduce(lambda block: block.design.gram(family.curvature(x, block)))
        root = factorise(columns.completed(gram)).inverse_root()[:, columns.free()]

    def summed(block: Block) -> Array:
        by_row = family.curvature(x, block) * block.design.squared_lengths(root)
        return np.bincount(block.response.groups[CLUSTERS], by_row, count)

    return objective.source.reduce(summed)


def shares_of(optimum: Optimum, clusters: Array) -> list[Share]:
    if not len(clusters):
        return []
    objective = optimum.objective
    patches = objective.source.reduce(partial(_patches, objective.family, optimum.x, clusters), _merged)
    return [_share(optimum.root, patches.pop(code)) for code in tracked(clusters.tolist(), "Clusters", len(clusters))]


def _patches(family: Family, x: Array, clusters: Array, block: Block) -> dict[int, _Patch]:
    codes = block.response.groups[CLUSTERS]
    rows = np.flatnonzero(np.isin(codes, clusters))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    present, starts = np.unique(codes[rows], return_index=True)
    runs = np.split(rows, starts)[1:]
    return {code: _patch(family, x, block.take(run)) for code, run in zip(present.tolist(), runs, strict=True)}


def _patch(family: Family, x: Array, block: Block) -> _Patch:
    design = block.design
    positions = np.arange(len(x))
    if design.width > _NARROW:
        columns = np.flatnonzero(design.transposed(np.ones(design.n_rows), 2))
        positions = np.append(family.positions(columns, design.width), positions[len(x) - family.extras :])
        block = Block(design.columns(columns), block.response)
    return _Patch(positions, family.hessian(x[positions], None, block))


def _merged(left: dict[int, _Patch], right: dict[int, _Patch]) -> dict[int, _Patch]:
    return left | {code: left[code].merge(patch) if code in left else patch for code, patch in right.items()}


def _share(root: Array, patch: _Patch) -> Share:
    basis = None
    factor = root[patch.positions].T
    if len(patch.positions) < len(factor):  # The eigenproblem is then only as large as the patch.
        basis, factor = np.linalg.qr(factor)
    values, vectors = np.linalg.eigh(factor @ patch.matrix @ factor.T)
    kept = values > _NO_SHARE
    return Share(values[kept], vectors[:, kept] if basis is None else basis @ vectors[:, kept])
