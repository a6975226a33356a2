"""Jobs with no peer, each measured against something of our own."""

import statistics
import time
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import logitkit
from benchmarks import workloads
from benchmarks.race import Run, seconds


def _jobs() -> Iterator[tuple[str, Run, str, Run, str]]:
    X, y = workloads.dense(900_000, 58)
    for order in "CF":
        given = np.asarray(X, order=order)
        fit = partial(logitkit.LogisticRegression().fit, given, y)
        yield f"900,000 × 58, order {order}", fit, "reads of X", partial(np.matmul, given, np.ones(58)), "5"
    for generate, shape, verb, target in (
        (workloads.dense, (6000, 250), "term_tests", "15"),
        (
            workloads.few_matter,
            (5000, 60),
            "select",
            "",
        ),
    ):
        X, y = generate(*shape)
        fit = partial(logitkit.fit, "y ~ .", pl.DataFrame(X).with_columns(y=y))
        yield f"`{verb}`, {shape[0]:,} × {shape[1]}", getattr(fit(), verb), "fits", fit, target
    X, y = workloads.categorical(100_000, (2000, 5))
    fit = partial(logitkit.fit, "y ~ .", X.assign(y=y))
    model = fit()
    yield "`marginal_effects`, 100,000 rows with 2,000 levels", model.marginal_effects, "fits", fit, ""
    yield "`explain` of those rows", partial(model.explain, X), "predictions", partial(model.predict, X), ""
    try:
        import torch
    except ImportError:
        return
    X, y = workloads.dense(400_000, 50)
    fit = logitkit.LogisticRegression().fit
    yield (
        "A CPU tensor, 400,000 × 50",
        partial(fit, torch.from_numpy(X), y),
        "fits of its array",
        partial(fit, X, y),
        "1",
    )


def report() -> str:
    lines = ["| Job | Time | As a multiple | Target |", "|---|--:|---|--:|"]
    with warnings.catch_warnings(action="ignore"):
        for name, job, unit, yardstick, target in _jobs():
            times = [[_after_a_pause(run) for run in (job, yardstick)] for _ in range(8)]
            own, other = map(statistics.median, zip(*times[1:], strict=True))
            lines.append(f"| {name} | {1000 * own:,.0f} ms | {own / other:.1f} {unit} | {target} |")
    return "\n".join(lines)


def _after_a_pause(run: Run) -> float:
    time.sleep(0.15)  # BLAS workers spin for a while after a call.
    return seconds(run)
