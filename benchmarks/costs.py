"""The cost model's main figures beside measurements, on one core."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.race import Run, seconds
from logitkit._support import costs
from logitkit._support.threads import serial_blas
from logitkit.families import BINARY
from logitkit.matrix import Block, Design, Response
from logitkit.matrix.storage import as_design
from logitkit.matrix.storage.coded import Coded
from logitkit.matrix.storage.columnar import Columnar
from logitkit.solvers.cholesky import factorise

_ROWS = 50_000


def _coded(rng: np.random.Generator, numeric: int, factors: int, levels: int) -> Design:
    firsts = 1 + numeric + levels * np.arange(factors)
    codes = (firsts[:, None] + rng.integers(levels, size=(factors, _ROWS))).astype(np.uint16)
    columns = Columnar.of(list(rng.normal(size=(numeric, _ROWS))), _ROWS, centred=True)
    return Coded(columns, np.arange(1 + numeric), codes, np.empty((0, _ROWS)), width=1 + numeric + factors * levels)


def _designs(rng: np.random.Generator) -> Iterator[tuple[str, Design]]:
    for columns in 20, 200:
        yield f"dense, {columns} columns", as_design(rng.normal(size=(_ROWS, columns)), centred=True)
    yield "coded, 5 columns and 8 factors of 30 levels", _coded(rng, numeric=5, factors=8, levels=30)
    for columns in 400, 2000:
        X = sparse.random_array((_ROWS, columns), density=20 / columns, rng=rng)
        yield f"sparse, 20 of {columns:,} columns", as_design(X, centred=True)


def _work() -> Iterator[tuple[str, float, Run]]:
    """Each piece of work, with the nanoseconds that the model gives it."""
    rng = np.random.default_rng(0)
    response = Response(rng.integers(2, size=_ROWS).astype(float))
    for name, design in _designs(rng):
        x = rng.normal(0, 0.1, design.width)
        yield f"Pass: {name}", design.pass_cost, partial(BINARY.evaluate, x, Block(design, response))
        yield f"Gram: {name}", design.gram_cost, partial(design.gram, rng.random(_ROWS))
    for size in 300, 1500:
        root = rng.normal(size=(2 * size, size))
        yield f"Factoring: {size:,} coefficients", costs.factoring(size), partial(factorise, root.T @ root)


def report() -> str:
    lines = [f"| Work, on {_ROWS:,} rows | Model, ms | Measured, ms | Measured / model |", "|---|--:|--:|--:|"]
    with serial_blas():
        for name, modelled, run in _work():
            measured = 1e9 * min(seconds(run) for _ in range(7))  # The first may compile.
            lines.append(f"| {name} | {modelled / 1e6:.3g} | {measured / 1e6:.3g} | {measured / modelled:.1f} |")
    return "\n".join(lines)
