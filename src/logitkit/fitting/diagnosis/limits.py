"""Separation in any family, by reducing it to the binary case."""

import numpy as np

from logitkit._support.arrays import Array
from logitkit.fitting.diagnosis.cone import RIVALS
from logitkit.fitting.diagnosis.existence import polish
from logitkit.fitting.diagnosis.rank import condition
from logitkit.fitting.diagnosis.separation import LIMIT_CONTROL, Limit, find_limit
from logitkit.matrix import Block, Response
from logitkit.matrix.storage import as_design
from logitkit.solvers import Auto
from logitkit.solvers.objective import Objective, build_objective
from logitkit.solvers.objective.derived import fixing


def find_family_limit(objective: Objective, coef: Array) -> Limit | None:
    """As `find_limit`, with `objective` and `coef` in the user's own coordinates.

    The family's comparisons, taken as rows that are all events, are separated exactly when it is.
    """
    family = objective.family

    def compare(block: Block) -> Block:
        matrix = family.comparisons(block)
        return Block(
            as_design(matrix, centred=False),
            Response(np.ones(matrix.shape[0]), groups={RIVALS: family.rivals(block, matrix.shape[0])}),
        )

    held = np.flatnonzero(np.concatenate([[True], ~objective.free()]))  # The comparisons have no constant.
    comparisons = fixing(build_objective(objective.source.map(compare)), held)
    whole = condition(comparisons)
    x = whole.objective.coordinates.padded(np.concatenate([[0.0], coef]))
    limit = find_limit(whole, x, keep=True)
    if limit is None:
        return None
    found = limit.separation
    unbounded = None if found.unbounded is None else found.unbounded[1:]
    separation = found._replace(
        rows=0,
        signs=found.signs[1:],
        splitters=np.empty(0, np.intp),
        unbounded=unbounded,
        opposed=None if found.opposed is None else found.opposed[:, 1:],
    )
    if limit.polished is None:
        return Limit(separation, limit.x[1:], rest=objective, polished=None, held=limit.held)
    # So far along the direction the separated comparisons weigh nothing, and the rest settle at their limits.
    rest = fixing(objective, limit.held - 1)
    solution = Auto().minimise(rest, LIMIT_CONTROL, limit.x[1:])
    polished = polish(rest, solution.x)
    return Limit(separation, polished.x, rest=rest, polished=polished, held=limit.held)
