"""A start for a ridge fit on sparse rows with more columns than rows, by coordinate ascent on the dual.

On text it gains as much in an epoch as conjugate gradients do in three passes. But it is serial, and slow under a weak
ridge, so Newton-CG takes over as soon as that is the quicker, and has the last word.
"""

import math

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.solvers import stopping
from logitkit.solvers.base import Control
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.dual import Dual

# All tuned.
_COLUMNS_PER_ROW = 1.2
_MOST_THREADS = 3
_MOST_STIFFNESS = 300
_MOST_EPOCHS = 60
_SLOW = 0.6  # The share of the gap that an epoch may leave.
_SETTLING = 3  # Epochs, in which the gap may even rise.
_TYPICAL_LOSS = 0.3  # As a share of the loss with no predictors.


def dual_start(objective: Objective, control: Control) -> Array | None:
    """None where it does not apply, or would not pay."""
    source = objective.source
    is_wide = objective.width > _COLUMNS_PER_ROW * source.n_rows
    dual = Dual.of(objective) if is_wide and source.threads <= _MOST_THREADS else None
    if dual is None or not dual.stiffness < _MOST_STIFFNESS:
        return None
    value = _TYPICAL_LOSS * objective.totals.entropy()
    goal = stopping.decrement_goal(control.tol, objective.magnitude(value), control.good_enough * value)
    rng = np.random.default_rng(0)
    last_gap = math.inf
    for epoch in tracked(range(_MOST_EPOCHS), "Epochs"):
        gap = dual.epoch(rng.permutation(source.n_rows))
        source.tally.rows += source.n_rows
        share = gap / last_gap if epoch else 1.0
        # The gap was measured on the way, so by now it has fallen by about that share again.
        if not gap * share > goal or (epoch >= _SETTLING and share > _SLOW):
            break
        last_gap = gap
    return dual.x if math.isfinite(gap) else None
