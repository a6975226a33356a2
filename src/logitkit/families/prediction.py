"""Log-odds and probabilities for rows that a model has not seen."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from itertools import pairwise

import numpy as np

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit._support.threads import fold, serial_blas
from logitkit.errors import DataError
from logitkit.families.losses.binomial import fill_probabilities
from logitkit.families.losses.softmax import to_probabilities
from logitkit.matrix import ABSENT, Design
from logitkit.matrix.sources.memory import block_bounds

_FEW_ROWS = 64  # For which planning chunks and threads would take longer than the work.
_CHUNK = 1 << 15  # Rows whose margins stay in cache until they are used.


def _fill(
    out: Array, write: Callable[[Array, Array], bool], design: Design, matrix: Array, offset: Array, n_jobs: int | None
) -> bool:
    """Call `write(margins, part of out)` for each chunk of rows."""
    if matrix.shape[1] != design.width:
        raise DataError(f"X has {design.width - 1} features, but the model has {matrix.shape[1] - 1}.")
    if design.n_rows <= _FEW_ROWS and len(matrix) == 1:
        return write(design.shifted_margins(matrix[0], offset), out.ravel())

    def work(ends: tuple[int, int]) -> bool:
        part = design.slice(*ends)
        rows = slice(*ends)
        if len(matrix) == 1:
            return write(part.shifted_margins(matrix[0], offset[rows]), out[rows].ravel())
        with np.errstate(all="ignore"):
            return write(part.times(matrix.T), out[rows])

    _, threads = block_bounds(design.n_rows, design.width, costs.prediction_pass(design.pass_cost, len(matrix)), n_jobs)
    count = threads * math.ceil(design.n_rows / (threads * max(_CHUNK, design.width)))
    chunks = list(pairwise(sorted({design.n_rows * k // count for k in range(count + 1)})))
    with serial_blas() if threads > 1 and len(matrix) > 1 else nullcontext():
        return fold(chunks, work, min, threads)


def _copy(margins: Array, out: Array) -> bool:
    out[:] = margins
    return bool(np.isfinite(margins).all())


def _softmax(margins: Array, out: Array) -> bool:
    return _copy(to_probabilities(margins), out)


def log_odds(design: Design, matrix: Array, offset: Array = ABSENT, n_jobs: int | None = None) -> tuple[Array, bool]:
    """Each row's log-odds, or its score for each row of `matrix`; and whether all are finite."""
    out = np.empty(design.n_rows if len(matrix) == 1 else (design.n_rows, len(matrix)))
    return out, _fill(out, _copy, design, matrix, offset, n_jobs)


def probabilities(
    design: Design, matrix: Array, offset: Array = ABSENT, n_jobs: int | None = None
) -> tuple[Array, bool]:
    """Each row's probability of each class, and whether all the log-odds are finite."""
    out = np.empty((design.n_rows, max(2, len(matrix))))
    return out, _fill(out, fill_probabilities if len(matrix) == 1 else _softmax, design, matrix, offset, n_jobs)
