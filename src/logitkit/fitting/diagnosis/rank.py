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
from logitkit.solvers.objective.guards import NO_CURVATURE
from logitkit.solvers.truncated import conjugate_gradients

# A bound on the least eigenvalue of the scaled Gram matrix. Below it, half of a double's digits are lost.
_SUSPECT = 1e-8
# A residual is noise if it is this small beside its terms' lengths, or beside their centres. The first allows for
# rounding in a long sum, the second only for that in the stored values.
_LENGTH_ROUNDING = 1e-12
_CENTRE_ROUNDING = 1e-14
_COEFFICIENT_ROUNDING = 1e-15  # Of a combination of unit columns.
_INTERCEPT_ROUNDING = 1e-9  # The share of its terms that is left when the constant cancels out of a combination.
_NEGLIGIBLE = 1e-7  # A term this small beside the largest takes no part in a combination.
_SOLVED = 1e-26  # The share of a squared residual that is near the limit of double precision.
_SPANNED = 1e-5  # The share of a vector that may be left unexplained by columns that span it.
_ROUNDS = 6  # A replacement can itself be a suspect, as in a high polynomial, but seldom more than once or twice.
_BLOCK = 128  # Columns taken at a time, so that most of the work is done by BLAS.
_RESIDUAL_VALUES = 2**21  # Computed at a time: 16 MB.

# Full rank in a sample proves it for all. The first sample has a few rows for each column and some to spare, and a
# second, larger one is for rare levels. All tuned.
_SAMPLE_ROWS_PER_COLUMN = 4
_SAMPLE_SPARE_ROWS = 1000
_SAMPLE_GROWTH = 12
_LEAST_STRIDE = 4  # A denser sample saves too little.
_MOST_SAMPLED = 1000  # Columns, beyond which factoring a sample that fails wastes too much.


class Rank(NamedTuple):
    objective: Objective  # With aliased columns fixed and nearly aliased ones replaced.
    null: Array  # Each column is a combination of the centred columns that is zero in every row.
    dropped: Array  # For each of those, the column that is fixed because of it.
    lengths: Array  # Of the centred columns.
    conclusive: bool = True

    def involved(self) -> Array:
        """The coefficients, intercept first, that the data leaves undetermined."""
        return np.flatnonzero(self._uncentred_null().any(axis=1)) if self.null.size else np.empty(0, np.intp)

    def probe(self) -> Array | None:
        """A random vector of the null space, in the user's coefficients, whose terms in a row are of about unit size.

        A row or a contrast that gives it zero almost surely gives the whole space zero.
        """
        if not self.null.size:
            return None
        null = self._uncentred_null()
        centre = np.append(0.0, self.objective.coordinates.centre)
        sizes = np.hypot(self.lengths / self.objective.totals.weight**0.5, centre) @ np.abs(null)
        return null @ (np.random.default_rng(0).uniform(1, 2, len(sizes)) / np.where(sizes > 0, sizes, 1.0))

    def _uncentred_null(self) -> Array:
        null = self.null.copy()
        centre = self.objective.coordinates.centre
        cancelled = np.abs(null[0]) + np.abs(centre) @ np.abs(null[1:])
        null[0] -= centre @ null[1:]
        null[0] *= np.abs(null[0]) > _INTERCEPT_ROUNDING * cancelled
        return null


def condition(objective: Objective, probe: Array | None = None) -> Rank:
    """Find the dependent columns. With too many for a Gram matrix, project `probe` on the null space."""
    if objective.size > MOST_FACTORED:
        return _probed(objective, probe)
    centre = objective.coordinates.centre
    width = objective.coordinates.width
    # The length that rounding alone gives to each column, for being far from zero.
    noise = np.concatenate([[0.0], _CENTRE_ROUNDING * np.abs(centre)]) * objective.totals.weight**0.5
    for stride in _sample_strides(objective):
        gram = gram_matrix(objective, stride)
        _remove_noise(gram, noise * objective.free()[:width])
        if _is_sound(gram):
            lengths = np.sqrt(gram.diagonal()[:width])
            return Rank(objective, null=np.empty((width, 0)), dropped=np.empty(0, np.intp), lengths=lengths)

    gram = gram_matrix(objective)
    lengths = np.sqrt(gram.diagonal() if objective.fixed is None else column_squares(objective))[:width]
    dropped = np.flatnonzero(gram.diagonal()[:width] == 0)
    null = np.zeros((width, len(dropped)))
    if len(dropped):  # Empty columns need no more than fixing.
        objective = fixing(objective, dropped)
        null[dropped, np.arange(len(dropped))] = 1.0
        gram[dropped, dropped] = 1.0
    for _ in range(_ROUNDS):
        _remove_noise(gram, noise * objective.free()[:width])
        if _is_sound(gram):
            break
        suspects, combinations = _suspects(gram)
        if not len(suspects):
            break
        centred = objective.coordinates.unmixed(combinations)
        rounding = (_LENGTH_ROUNDING * lengths + noise) @ np.abs(centred)
        aliased = _residuals(objective, combinations) <= rounding
        null = np.hstack([null, centred[:, aliased]])
        dropped = np.concatenate([dropped, objective.coordinates.owners()[suspects[aliased]]])
        objective = fixing(objective, suspects)
        if aliased.all():
            break
        objective = _extended(objective, combinations[:, ~aliased], suspects[~aliased])
        gram = gram_matrix(objective)
    return Rank(objective, _cleaned(null, lengths, dropped), dropped, lengths)


def _sample_strides(objective: Objective) -> list[int]:
    """For each sample that is worth trying, the rows that one of its rows stands for."""
    if objective.size >= _MOST_SAMPLED:
        return []
    first = objective.source.n_rows // (_SAMPLE_ROWS_PER_COLUMN * objective.size + _SAMPLE_SPARE_ROWS)
    return [stride for stride in (first, first // _SAMPLE_GROWTH) if stride >= _LEAST_STRIDE]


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


def _remove_noise(gram: Array, noise: Array) -> None:
    """Takes its square off the first entries of the diagonal."""
    step = len(gram) + 1
    gram.flat[: len(noise) * step : step] -= noise * noise


def _is_sound(gram: Array) -> bool:
    if not np.isfinite(gram.diagonal()).all():
        raise NotFiniteError
    return bool(gram.diagonal().min() > NO_CURVATURE) and factorise(gram, damp=False).reciprocal_condition() > _SUSPECT


def _suspects(gram: Array) -> tuple[Array, Array]:
    """The columns that earlier ones nearly explain, and for each the combination that is its residual."""
    size = len(gram)
    filled = gram.diagonal() > NO_CURVATURE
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
                residual[np.abs(residual) <= _COEFFICIENT_ROUNDING] = 0.0
                combinations.append(np.pad(residual, (0, size - stop)) * unit / unit[j])
    return np.array(suspects, np.intp), np.reshape(combinations, (-1, size)).T


def _residuals(objective: Objective, combinations: Array) -> Array:
    """The length of each combination over the data and the penalty."""

    def squares(block: Block) -> Array:
        total = np.zeros(combinations.shape[1])
        weight = block.response.weights()
        for rows, part in block.design.parts(max(1, _RESIDUAL_VALUES // len(total))):
            total += weight[rows] @ np.square(part.times(combinations))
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
        multiply, lambda vector: inverse * vector, multiply(probe), lambda progress: progress.residual < _SOLVED
    )
    null = probe - explained
    real = finished & (np.abs(null) * lengths > _NEGLIGIBLE * np.abs(probe * lengths).max())
    null = np.where(real | (lengths == 0), null, 0.0)
    found = null[:, None] if null.any() else np.empty((len(null), 0))
    return Rank(objective, null=found, dropped=np.empty(0, np.intp), lengths=lengths, conclusive=finished)


def spans(objective: Objective, other: Design, probe: Array) -> bool:
    """Whether the columns of `objective` reproduce a combination of those of `other`, which has the same rows."""
    lengths = np.sqrt(other.transposed(np.ones(other.n_rows), 2))
    target = other.margins(probe / np.where(lengths > 0, lengths, np.inf))
    objective = condition(objective).objective
    block = objective.source.whole()
    factor = factorise(gram_matrix(objective))
    solution = factor.solve(block.design.transposed(block.response.weights() * target) * objective.free())
    residual = block.design.margins(solution) - target
    return bool(np.linalg.norm(residual) <= _SPANNED * np.linalg.norm(target))
