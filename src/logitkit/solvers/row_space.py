"""A start for a ridge fit with more columns than rows.

The optimum is a combination of the rows. So with `L L' = X S⁻¹ X'`, the same fit on the square `L` finds it.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage import as_design
from logitkit.solvers.base import Solution
from logitkit.solvers.objective import Objective

_TYPICAL_PASSES = 80  # That Newton-CG would take.
_COLUMNS_AT_ONCE = 512


def _applies(objective: Objective) -> bool:
    source = objective.source
    ridge = objective.ridge
    width = objective.width
    if ridge is None or ridge.mean is not None or ridge.strength.shape != (width,) or not isinstance(source, InMemory):
        return False
    cost = source.n_rows**2 * (width / 100 + source.n_rows / 10) * source.threads
    if width < 2 * source.n_rows or cost > _TYPICAL_PASSES * objective.pass_cost:
        return False
    return bool(ridge.strength[1:].min() > 0 and objective.free().reshape(-1, width)[:, 1:].all())


def row_space_start(objective: Objective, solve: Callable[[Objective], Solution]) -> Array | None:
    """None where it would not pay, or fails. `solve` minimises the smaller objective."""
    if not _applies(objective):
        return None
    assert objective.ridge is not None
    block = objective.source.whole()
    strength = objective.ridge.strength
    n = objective.source.n_rows
    products = np.zeros((n, n))
    for first in range(1, objective.width, _COLUMNS_AT_ONCE):
        chosen = np.r_[0, first : min(first + _COLUMNS_AT_ONCE, objective.width)]
        unit = np.r_[0.0, strength[chosen[1:]] ** -0.5]
        part = block.design.columns(chosen).pack(np.arange(n), np.ones(n), unit, np.float64)
        products += part @ part.T
    products.flat[:: n + 1] *= 1 + 1e-10  # Rows may repeat.
    lower, failed = lapack.dpotrf(products, lower=1)
    if failed or not np.isfinite(lower.diagonal()).all():
        return None
    square = InMemory.split(Block(as_design(lower, centred=False), block.response), 1)
    small = replace(objective.restricted(np.arange(n + 1)), source=square, conditioned=True)
    solution = solve(small.with_ridge(np.r_[strength[0], np.ones(n)]))
    found = solution.x.reshape(-1, n + 1)
    by_row = lapack.dtrtrs(lower, found[:, 1:].T, lower=1, trans=1)[0]
    slopes = [block.design.transposed(weights)[1:] / strength[1:] for weights in by_row.T.copy()]
    x = np.column_stack([found[:, 0], slopes]).ravel()
    # One huge column drowns the others in the products. The two fits then disagree, and this one would mislead.
    return x if solution.converged and abs(objective.evaluate(x).value / solution.value - 1) < 1e-4 else None
