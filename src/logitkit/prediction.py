"""Log-odds and probabilities for rows that a model has not seen."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from logitkit.arrays import Array
from logitkit.design import ABSENT, Design
from logitkit.errors import DataError
from logitkit.losses.binomial import fill_probabilities
from logitkit.sources.memory import block_bounds
from logitkit.sources.threads import fold

_CHUNK = 1 << 15  # Rows whose margins stay in cache until they are used.


def _fill(
    out: Array,
    write: Callable[[Array, Array], bool],
    design: Design,
    coef: Array,
    offset: Array,
    n_jobs: int | None,
) -> bool:
    """Call `write(margins, part of out)` for each chunk of rows."""
    if len(coef) != design.width:
        raise DataError(f"X has {design.width - 1} features, but the model has {len(coef) - 1}.")
    if design.n_rows <= 64 and not len(offset):
        return write(design.margins(coef), out.ravel())

    def work(ends: tuple[int, int]) -> bool:
        margins = design.slice(*ends).margins(coef)
        if len(offset):
            margins += offset[slice(*ends)]
        return write(margins, out[slice(*ends)].ravel())

    _, threads = block_bounds(design.n_rows, design.width, design.pass_cost / 2, n_jobs)
    count = threads * -(-design.n_rows // (threads * max(_CHUNK, design.width)))
    return fold(list(pairwise(design.n_rows * k // count for k in range(count + 1))), work, min, threads)


def _copy(margins: Array, out: Array) -> bool:
    out[:] = margins
    return bool(np.isfinite(margins).all())


def log_odds(design: Design, coef: Array, offset: Array = ABSENT, n_jobs: int | None = None) -> tuple[Array, bool]:
    """Each row's log-odds, and whether all are finite."""
    out = np.empty(design.n_rows)
    return out, _fill(out, _copy, design, coef, offset, n_jobs)


def probabilities(design: Design, coef: Array, offset: Array = ABSENT, n_jobs: int | None = None) -> tuple[Array, bool]:
    """Each row's probabilities of a non-event and an event, and whether all the log-odds are finite."""
    out = np.empty((design.n_rows, 2))
    return out, _fill(out, fill_probabilities, design, coef, offset, n_jobs)
