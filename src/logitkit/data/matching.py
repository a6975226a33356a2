"""Matched sets: which of them say anything, and their rows as differences within each."""

from itertools import pairwise

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.errors import DataError
from logitkit.families.conditional import SETS, set_starts
from logitkit.matrix import Block, Design, Response
from logitkit.matrix.matrices import dense
from logitkit.matrix.source import Tally
from logitkit.matrix.sources.memory import InMemory, block_bounds
from logitkit.matrix.storage.columnar import Columnar

_MOST_CELLS = 1_000_000_000  # The differences are a dense copy, of 8 GB at this size.


def uninformative(response: Response) -> tuple[Array, int]:
    """A mask of the rows in sets with only cases or only controls, and the count of those sets."""
    cases = np.bincount(response.groups[SETS], response.y)
    sizes = np.bincount(response.groups[SETS])
    idle = (cases == 0) | (cases == sizes)
    if idle.all():
        raise DataError("No matched set has both a case and a control.")
    return idle[response.groups[SETS]], int(idle.sum())


def matched_source(design: Design, response: Response) -> InMemory:
    """A column that is constant within every set becomes zero."""
    if design.n_rows * design.width > _MOST_CELLS:
        raise DataError(f"A conditional model may have at most {_MOST_CELLS:,} rows times columns.")
    order = np.flatnonzero(response.weights())
    order = order[np.argsort(response.groups[SETS][order], kind="stable")]
    response = response.pick(order)._replace(weight=np.empty(0))
    starts = set_starts(response.groups[SETS])
    firsts = starts[:-1].repeat(np.diff(starts))
    if isinstance(design, Columnar):
        columns = design.gathered(order)
    else:
        columns = np.ascontiguousarray(dense(design.take(order).matrix()[:, 1:].T))
    for column in columns:
        column -= column[firsts]
    whole = Block(Columnar.of(list(columns), len(order), centred=False), response)
    bounds, threads = block_bounds(len(order), design.width, costs.TWO_SIDED_PASS * whole.design.pass_cost, None)
    blocks = [whole.slice(*ends) for ends in pairwise(np.unique(starts[np.searchsorted(starts, bounds)]).tolist())]
    return InMemory(blocks, threads, lambda: whole, Tally())
