"""Which columns an L1 fit is likely to need. Working sets and paths' shortlists both choose by this."""

import numpy as np

from logitkit._support.arrays import Array
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty

FEW_COEFFICIENTS = 256  # Up to so many, proximal Newton takes them all at once: choosing would not pay. Tuned.
GROWTH = 3  # Columns chosen for each one in use, so that a choice lasts a while. Tuned.


def kkt_scores(non_smooth: NonSmoothPenalty, gradient: Array) -> Array:
    """For coefficients at zero, the multiple of the penalty below which each would leave it.

    Those above 1 violate the Karush-Kuhn-Tucker conditions. An unpenalised coefficient's score means nothing.
    `gradient` may have a row for each of several points.
    """
    falling = (non_smooth.lower < 0) / non_smooth.strength
    rising = (non_smooth.upper > 0) / non_smooth.strength
    return np.maximum(gradient * falling, gradient * -rising)


def highest(scores: Array, count: int) -> Array:
    """The positions of the `count` highest scores, in ascending order."""
    return np.sort(np.argpartition(-scores, count - 1)[:count])
