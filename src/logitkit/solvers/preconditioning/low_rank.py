"""For dense columns: the Hessian as the Kronecker product of a matrix for the outputs and one for the columns.

The columns' is their covariance about each output's own mean, since the rows that are near one class lie elsewhere than
those that are near another. It is a diagonal plus a part of low rank, which is Nyström's, from evenly spaced columns of
a sample of the rows.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, eigh, lapack

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.guards import NO_CURVATURE, TINY
from logitkit.solvers.objective.sketch import Sketch
from logitkit.solvers.preconditioning.moments import Moments, centred, reciprocal

# All tuned.
_PASSES = 2.0  # That finding the eigenvectors may cost, and the sample likewise.
_LEAST_RANK = 48
_MOST_RANK = 2048
_LEAST_ROWS_PER_RANK = 5
_ROWS_PER_COLUMN = 20  # And for each output. More are of no use.
_COUPLING = 0.8  # The share of the outputs' correlations that is believed, since their means differ.
_FLOOR = 1e-4  # Of a column's variance. It is well above the rounding of the sample's singles.


class LowRank(NamedTuple):
    """For each of `mixtures`, the inverse is `scale * unit * (I - vectors diag(shares) vectors') * unit`."""

    mixtures: Array | None  # Of the outputs, which do not meet one another. None for the outputs themselves.
    intercepts: Array  # The reciprocals of their curvatures.
    unit: Array
    vectors: Array
    shares: Array
    scale: Array

    @classmethod
    def at(cls, objective: Objective, x: Array, moments: Moments, squares: Array) -> LowRank | None:
        """`squares` are as `pooled_squares` gives them."""
        whole = moments.total.sum()
        deviation = np.sqrt(centred(squares, moments.explained()) / whole) * moments.free.any(axis=0)
        deviation[0] = 0.0
        if not (whole > NO_CURVATURE and deviation.any() and np.isfinite(deviation).all()):
            return None
        sketch = _affordable_sketch(objective, x, moments, deviation)
        products, sample_squares, coupling = objective.source.reduce(partial(Sketch.products, sketch))
        if (root := _nystrom_root(products, sample_squares, sketch.chosen)) is None:
            return None
        total, mixtures = _uncoupled(objective, moments.total, coupling)

        rest = _unexplained(root) * deviation**2
        ridge = moments.ridge.mean(axis=0)
        typical = moments.total.mean()
        unit = np.sqrt(reciprocal(typical * rest + ridge)) * (deviation > 0)
        root *= (unit * deviation)[:, None]
        values, rotation = eigh((root.T @ root).T, driver="evd", overwrite_a=True, check_finite=False)
        # What the diagonal is for each mixture, as a multiple of the typical output's.
        data_share = (typical * rest * unit**2)[deviation > 0].mean()
        multiple = data_share * total / typical + (1 - data_share) + TINY
        shares = total / (multiple + total * np.maximum(values, 0.0))
        return cls(mixtures, reciprocal(total + ridge[0]), unit, root @ rotation, shares, 1 / multiple)

    def solve(self, rows: Array) -> Array:
        """Zero for a column that does not vary."""
        rows = rows if self.mixtures is None else self.mixtures.T @ rows
        solved = rows * self.unit
        solved -= (solved @ self.vectors * self.shares) @ self.vectors.T
        solved *= self.unit
        solved *= self.scale
        solved[:, :1] = rows[:, :1] * self.intercepts
        return solved if self.mixtures is None else self.mixtures @ solved


def _uncoupled(objective: Objective, total: Array, coupling: Array) -> tuple[Array, Array | None]:
    """The eigenvalues and eigenvectors of the outputs' matrix, if those are cheap. `coupling` estimates it."""
    count = len(total)
    if not 1 < count <= max(_LEAST_RANK, costs.diagonalised_within(objective.pass_cost, count)):
        return total, None
    unit = np.sqrt(_COUPLING * total[:, 0] * reciprocal(coupling.diagonal()))
    matrix = coupling * unit * unit[:, None]
    np.fill_diagonal(matrix, total)
    values, mixtures = eigh(matrix, driver="evd", check_finite=False)
    return np.maximum(values[:, None], 0.0), mixtures


def _unexplained(root: Array) -> Array:
    """The share of each column's variance. The columns that were chosen are taken to be like the others."""
    rest = 1 - np.einsum("ij,ij->i", root, root)
    is_explained = rest < 2 * _FLOOR
    others = rest[~is_explained & (rest < 1)]
    return np.where(is_explained, np.median(others) if len(others) else _FLOOR, rest)


def _nystrom_root(products: Array, squares: Array, chosen: Array) -> Array | None:
    """`root @ root.T` has the columns' correlations, as far as the chosen ones explain them."""
    unit = np.sqrt(reciprocal(squares))
    products = products * unit[:, None]
    products *= unit[chosen]
    corner = products[chosen]
    np.fill_diagonal(corner, 1 + _FLOOR / 2)
    lower, failed = lapack.dpotrf(corner.T, lower=1, overwrite_a=1)
    if failed or not np.isfinite(lower.diagonal()).all():
        return None
    return blas.dtrsm(1.0, lower, products.T, lower=1, overwrite_b=1).T


def _affordable_sketch(objective: Objective, x: Array, moments: Moments, deviation: Array) -> Sketch:
    varying = np.flatnonzero(deviation)
    budget = _PASSES * objective.pass_cost
    rank = costs.diagonalised_within(budget / objective.source.threads, objective.width)
    rank = min(max(rank, _LEAST_RANK), _MOST_RANK, len(varying))
    chosen = varying[np.linspace(0, len(varying) - 1, rank).astype(np.intp)]
    affordable = budget / costs.nystrom_row(objective.width, rank)
    n_rows = min(max(affordable, _LEAST_ROWS_PER_RANK * rank), _ROWS_PER_COLUMN * (rank + len(moments.total)))
    unit = np.sqrt(reciprocal(deviation**2))
    means = (moments.mean * unit).astype(np.float32)
    return Sketch(objective.family, x, n_rows, moments.total.sum(), unit, means, chosen)
