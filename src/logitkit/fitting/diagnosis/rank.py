"""Aliased and nearly aliased columns.

A Gram matrix resolves a column's own part down to about 1e-8 of its length, which is too coarse to
tell a dummy trap from a polynomial in years. So it only picks suspects. Each suspect's residual is
then computed from the data: if it is rounding error the column is aliased and is held fixed, and if
not the residual replaces the column. The result is as accurate as a QR factorisation, with no copy of X.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.matrix import Block, Design
from logitkit.matrix.storage.extended import Extended
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.cholesky import MOST_FACTORED, factorise
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.curvature import column_squares, gram_matrix, gram_times
from logitkit.solvers.objective.derived import fixing
from logitkit.solvers.truncated import conjugate_gradients

_SUSPECT = 1e-8  # A bound on the least eigenvalue of the scaled Gram matrix.
# Residuals this small beside their terms are noise.
_SPREAD_ROUNDING = 1e-12
_CENTRE_ROUNDING = 1e-14
_NEGLIGIBLE = 1e-7  # A term this small beside the largest takes no part in a combination.
_ROUNDS = 6
_BLOCK = 128


class Rank(NamedTuple):
    objective: Objective  # With aliased columns fixed and nearly aliased ones replaced.
    null: Array  # Each column is a combination of the centred columns that is zero in every row.
    dropped: Array  # For each of those, the column that is fixed because of it.
    lengths: Array  # Of the centred columns.
    conclusive: bool = True

    def involved(self) -> Array:
        """The coefficients, intercept first, that the data leaves undetermined."""
        if not self.null.size:
            return np.empty(0, np.intp)
        moved = self.null != 0
        centre = self.objective.coordinates.centre
        cancelled = np.abs(self.null[0]) + np.abs(centre) @ np.abs(self.null[1:])
        moved[0] = np.abs(self.null[0] - centre @ self.null[1:]) > 1e-9 * cancelled
        return np.flatnonzero(moved.any(axis=1))


def condition(objective: Objective, probe: Array | None = None) -> Rank:
    """Find the dependent columns. With too many for a Gram matrix, project `probe` on the null space."""
    centre = objective.coordinates.centre
    width = len(centre) + 1
    null = np.empty((width, 0))
    dropped = np.empty(0, np.intp)
    if objective.size > MOST_FACTORED:
        return _probed(objective, probe)
    jitter = np.concatenate([[0.0], _CENTRE_ROUNDING * np.abs(centre)]) * objective.totals.weight**0.5
    # Full rank in a sample proves it for all. A second, larger sample is for rare levels.
    first = objective.source.n_rows // (4 * objective.size + 1000) if objective.size < 1000 else 0
    for stride in (first, first // 12):
        if stride > 3 and _is_sound(gram := _less(gram_matrix(objective, stride), jitter * objective.free()[:width])):
            return Rank(objective, null, dropped, np.sqrt(gram.diagonal()[:width]))
    gram = gram_matrix(objective)
    lengths = np.sqrt(gram.diagonal() if objective.fixed is None else column_squares(objective))[:width]
    if len(dropped := np.flatnonzero(gram.diagonal()[:width] == 0)):  # Empty columns need no more than fixing.
        null = np.zeros((width, len(dropped)))
        objective = fixing(objective, dropped)
        null[dropped, np.arange(len(dropped))] = gram[dropped, dropped] = 1.0
    for _ in range(_ROUNDS):
        if _is_sound(_less(gram, jitter * objective.free()[:width])):
            break
        suspects, combinations = _suspects(gram)
        if not len(suspects):
            break
        centred = objective.coordinates.unmixed(combinations)
        aliased = _residuals(objective, combinations) <= (_SPREAD_ROUNDING * lengths + jitter) @ np.abs(centred)
        null = np.hstack([null, centred[:, aliased]])
        dropped = np.concatenate([dropped, objective.coordinates.owners()[suspects[aliased]]])
        objective = fixing(objective, suspects)
        if aliased.all():
            break
        objective = _extended(objective, combinations[:, ~aliased], suspects[~aliased])
        gram = gram_matrix(objective)
    return Rank(objective, _cleaned(null, lengths, dropped), dropped, lengths)


def _extended(objective: Objective, combinations: Array, replacing: Array) -> Objective:
    """With further columns: combinations of the present ones, each replacing a fixed one."""

    def extend(block: Block) -> Block:
        return Block(Extended(block.design, block.design.times(combinations)), block.response)

    return replace(
        objective,
        source=objective.source.map(extend),
        coordinates=objective.coordinates.extended(combinations, replacing),
        ridge=None if objective.ridge is None else objective.ridge.extended(combinations),
    )


def _less(gram: Array, jitter: Array) -> Array:
    """Takes off the variation that rounding alone gives to columns far from zero, in place."""
    gram.flat[: len(jitter) * (len(gram) + 1) : len(gram) + 1] -= jitter * jitter
    return gram


def _is_sound(gram: Array) -> bool:
    if not np.isfinite(gram.diagonal()).all():
        raise NotFiniteError
    return bool(gram.diagonal().min() > 1e-290) and factorise(gram, damp=False).reciprocal_condition() > _SUSPECT


def _suspects(gram: Array) -> tuple[Array, Array]:
    """The columns that earlier ones nearly explain, and for each the combination that is its residual."""
    size = len(gram)
    filled = gram.diagonal() > 1e-290
    unit = 1 / np.sqrt(np.where(filled, gram.diagonal(), 1.0))
    inverse = np.zeros((size, size))  # Of the Cholesky factor, with empty rows for the suspects.
    suspects = []
    combinations = []
    for start in range(0, size, _BLOCK):
        # A block's columns, less what the columns before the block explain, and the Gram matrix of those.
        stop = min(start + _BLOCK, size)
        scaled = gram[:stop, start:stop] * unit[:stop, None] * unit[start:stop]
        projection = inverse[:start, :start] @ scaled[:start]
        residuals = np.hstack([-projection.T @ inverse[:start, :start], np.eye(stop - start)])
        left = scaled[start:] - projection.T @ projection
        own = np.zeros((stop - start, stop - start))
        for k, j in enumerate(range(start, stop)):
            part = own @ left[k]
            mixture = np.eye(1, len(own), k)[0] - part @ own
            residual = mixture @ residuals
            pivot = left[k, k] - part @ part
            if filled[j] and pivot > _SUSPECT * (residual @ residual):
                own[k] = mixture / np.sqrt(pivot)
                inverse[j, :stop] = residual / np.sqrt(pivot)
            else:
                suspects.append(j)
                combinations.append(np.pad(residual * (np.abs(residual) > 1e-15), (0, size - stop)) * unit / unit[j])
    return np.array(suspects, np.intp), np.reshape(combinations, (-1, size)).T


def _residuals(objective: Objective, combinations: Array) -> Array:
    """The length of each combination over the data and the penalty."""

    def squares(block: Block) -> Array:
        total = np.zeros(combinations.shape[1])
        weight = block.response.weights()
        step = max(1, 2**21 // max(1, len(total)))
        for start in range(0, len(weight), step):
            part = block.design.slice(start, min(start + step, len(weight)))
            total += weight[start : start + step] @ np.square(part.times(combinations))
        return total

    total = objective.source.reduce(squares)
    if objective.ridge is not None:
        total += np.abs(np.sum(combinations * (objective.ridge.matrix() @ combinations), axis=0))
    return np.sqrt(total)


def _cleaned(null: Array, lengths: Array, dropped: Array) -> Array:
    """With exact zeros for the columns that take no part."""
    terms = np.abs(null) * lengths[:, None]
    takes_part = terms > _NEGLIGIBLE * terms.max(axis=0, initial=0.0)
    takes_part[dropped, np.arange(len(dropped))] = True
    return np.where(takes_part, null, 0.0)


def _probed(objective: Objective, probe: Array | None) -> Rank:
    """One null vector, by conjugate gradients. A random probe leaves one that involves every aliased column."""
    lengths = np.sqrt(column_squares(objective))
    free = objective.free()
    if probe is None:
        probe = np.random.default_rng(0).uniform(1, 2, objective.size) / np.where(lengths > 0, lengths, 1.0)
    probe = probe * free
    inverse = np.divide(free, lengths**2, out=np.zeros(len(free)), where=lengths > 0)

    def multiply(vector: Array) -> Array:
        return objective.source.reduce(partial(gram_times, vector))

    explained, finished = conjugate_gradients(
        multiply, lambda vector: inverse * vector, multiply(probe), lambda progress: progress.residual < 1e-26
    )
    null = probe - explained
    real = finished & (np.abs(null) * lengths > _NEGLIGIBLE * np.abs(probe * lengths).max())
    null = np.where(real | (lengths == 0), null, 0.0)
    found = null[:, None] if null.any() else np.empty((len(null), 0))
    return Rank(objective, found, np.empty(0, np.intp), lengths, finished)


def spans(objective: Objective, other: Design, probe: Array) -> bool:
    """Whether the columns of `objective` reproduce a combination of those of `other`, which has the same rows."""
    lengths = np.sqrt(other.transposed(np.ones(other.n_rows), 2))
    target = other.margins(probe / np.where(lengths > 0, lengths, np.inf))
    objective = condition(objective).objective
    block = objective.source.whole()
    factor = factorise(gram_matrix(objective))
    solution = factor.solve(block.design.transposed(block.response.weights() * target) * objective.free())
    return bool(np.linalg.norm(block.design.margins(solution) - target) <= 1e-5 * np.linalg.norm(target))
