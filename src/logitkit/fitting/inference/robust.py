"""Sandwich covariances, as R's sandwich package defines them."""

from functools import partial
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import BINARY, Family
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.matrix import Block
from logitkit.matrix.matrices import dense, scale_rows

_ROWS = 1 << 16


def leverages(optimum: Optimum, block: Block) -> Array:
    """Of each row of a binary fit, with all its repeats."""
    return BINARY.curvature(optimum.x, block) * block.design.squared_lengths(optimum.root)


def _parts(block: Block) -> list[Block]:
    step = max(256, _ROWS // (1 + block.design.width // 64))
    return [block.slice(start, min(start + step, block.design.n_rows)) for start in range(0, block.design.n_rows, step)]


def _meat(family: Family, optimum: Optimum, shrink: bool, block: Block) -> Array:
    def share(block: Block) -> Array:
        """What turns the square of a row's score into the sum of squares over its repeats."""
        repeats = block.response.repeats if len(block.response.repeats) else np.ones(block.design.n_rows)
        left = 1 - leverages(optimum, block) / repeats if shrink else 1.0
        return 1 / (repeats * np.maximum(left, 1e-8) ** 2)

    if family.name == "binary":
        return block.design.gram(BINARY.residuals(optimum.x, block) ** 2 * share(block))
    scores = (scale_rows(family.scores(optimum.x, part), np.sqrt(share(part))) for part in _parts(block))
    return sum(dense(part.T @ part) for part in scores)  # type: ignore[return-value]


def _cluster_scores(family: Family, optimum: Optimum, clusters: int, block: Block) -> Any:
    from scipy import sparse

    def summed(part: Block) -> Any:
        codes = part.response.groups["cluster"]
        n = part.design.n_rows
        members = sparse.csc_array((np.ones(n), codes, np.arange(n + 1)), shape=(clusters, n))
        return members @ family.scores(optimum.x, part)

    return sum(map(summed, _parts(block)))


def robust_root(optimum: Optimum, kind: str, n_obs: int, clusters: int | None) -> Array:
    """A root of the covariance of the user's coefficients. `kind` is "hc0", "hc1" or "hc3"."""
    source = optimum.objective.source
    spare = max(n_obs - optimum.root.shape[1], 1)
    # It travels to workers.
    family = optimum.objective.family
    light = optimum._replace(objective=None)  # type: ignore[arg-type]
    with source.working():
        if clusters is None:
            meat = source.reduce(partial(_meat, family, light, kind == "hc3")) * (
                n_obs / spare if kind == "hc1" else 1.0
            )
        else:
            scores = source.reduce(partial(_cluster_scores, family, light, clusters))
            meat = (
                dense(scores.T @ scores) * clusters / (clusters - 1) * ((n_obs - 1) / spare if kind == "hc1" else 1.0)
            )
    values, vectors = np.linalg.eigh(optimum.root.T @ meat @ optimum.root)
    return optimum.objective.coordinates.original(optimum.root @ (vectors * np.sqrt(np.maximum(values, 0.0))))
