"""Adding one number to a column's coefficient in every class changes no probability, so the penalty alone settles it.

Conjugate gradients would crawl along so flat a direction.
"""

import numpy as np

from logitkit._support.arrays import Array
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.non_smooth import NonSmoothPenalty


def best_shifted(objective: Objective, non_smooth: NonSmoothPenalty, x: Array) -> Array:
    """In place."""
    family = objective.family
    classes = family.classes
    if family.outputs != classes:
        return x
    coef = family.runs(x)
    l1, lower, upper = (family.runs(values)[-1] for values in non_smooth)
    l2 = np.zeros(objective.width) if objective.ridge is None else objective.ridge.diagonal()
    slope = l2 * coef.sum(axis=0) + l1 * np.sign(coef).sum(axis=0)
    chosen = np.flatnonzero((np.abs(slope) > l1 * (coef == 0).sum(axis=0)) & family.runs(objective.free()).all(axis=0))
    own = coef[:, chosen]
    # The median of the kinks, and of where the penalty would be least past each count of them (Li and Osher 2009).
    imbalance = np.arange(classes, -classes - 1, -2)[:, None]
    least = np.where(imbalance, own.mean(axis=0) + imbalance * l1[chosen] / (classes * l2[chosen]), own.mean(axis=0))
    least[imbalance[:, 0] == 0] *= l2[chosen] > 0
    shift = np.partition(np.vstack([own, least]), classes, axis=0)[classes]
    shift = np.clip(shift, own.max(axis=0) - upper[chosen], own.min(axis=0) - lower[chosen])
    coef[:, chosen] = np.clip(own - shift, lower[chosen], upper[chosen])
    return x
