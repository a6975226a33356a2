"""How many rows a sketched Hessian takes, what it costs, and when it can be trusted."""

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.families import Sketch
from logitkit.solvers.cholesky import Cholesky, factorise
from logitkit.solvers.objective import Objective

# A Hessian from `k` rows a column is off by about `1 / sqrt(k)`.
_LEAST_ROWS_PER_COLUMN = 12
AMPLE_ROWS_PER_COLUMN = 200  # It then serves for all the rows.
_AMPLE_SHARE = 0.15  # Of the rows. A sketch may take this many even beyond the ample number, if they are cheap. Tuned.
_MOST_SHARE = 0.5  # A larger sketch saves too little to repay drawing it.

# The least pivots at which a sketch is trusted: each is well above the rounding of its precision.
SINGLE_PIVOT = 1e-4
DOUBLE_PIVOT = 1e-9


def sketch_share(objective: Objective) -> float:
    """The share of the rows whose Hessian costs about one pass, or the least that is of use."""
    one_per_column = objective.width / objective.source.n_rows
    ample = max(_AMPLE_SHARE, AMPLE_ROWS_PER_COLUMN * one_per_column)
    affordable = objective.pass_cost / objective.gram_cost
    share = max(min(ample, affordable), _LEAST_ROWS_PER_COLUMN * one_per_column)
    return share if share < _MOST_SHARE else 1.0


def hessian_cost(objective: Objective) -> float:
    """Of building and factoring one sketch. Factoring is serial, so every thread pays for it by waiting."""
    building = sketch_share(objective) * objective.gram_cost
    building += costs.gram_overheads(objective.family.gram_factor, objective.source.n_rows, objective.source.threads)
    return building + objective.source.threads * costs.factoring(objective.size)


def factored_sketch(objective: Objective, x: Array, sketch: Sketch) -> Cholesky | None:
    """None unless it is sound."""
    factor = factorise(objective.hessian(x, sketch), damp=False)
    least_pivot = SINGLE_PIVOT if sketch.single else DOUBLE_PIVOT
    return factor if np.isfinite(factor.diagonal).all() and factor.pivot > least_pivot else None
