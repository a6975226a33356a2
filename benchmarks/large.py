"""From disk, and on a local Dask cluster."""

import statistics
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import logitkit
from benchmarks import workloads
from benchmarks.engine import objective_gap
from benchmarks.peers import TOLERANCES
from benchmarks.race import Race, seconds
from benchmarks.tables import LOGITKIT, SCRATCH, python


def disk() -> str:
    """Parquet files of 200 MB each, on a budget of 200 MB."""
    X, y = workloads.dense(1_200_000, 20)
    folder, rng = Path(SCRATCH.name), np.random.default_rng(0)
    for k in range(10):
        order = rng.permutation(len(y))
        pl.DataFrame(X[order]).with_columns(y=y[order]).write_parquet(folder / f"part{k}.parquet")
    pl.scan_parquet(folder / "part*.parquet").sink_parquet(folder / "whole.parquet")
    lines = ["| Rows | Data | Budget | Time | Peak memory |", "|--:|--:|--:|--:|--:|"]
    for name, count, budget in [("part0", 1, "200MB"), ("part*", 10, "200MB"), ("whole", 10, "100GB")]:
        run = python(LOGITKIT, "fit", folder / f"{name}.parquet", "--target", "y", "--memory", budget)
        peak, time = run().peak_bytes, min(seconds(run), seconds(run))
        lines.append(f"| {count * len(y):,} | {count * 0.2:.1f} GB | {budget} | {time:.1f} s | {peak / 1e6:,.0f} MB |")
    return "\n".join(lines)


def _cluster(count: int):
    from distributed import Client

    return Client(n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")


def _spread(client, *arrays):
    import dask.array
    from distributed import wait

    def chunks(array):
        parts = client.scatter(np.array_split(array, 8), hash=False)
        pairs = zip(parts, np.array_split(array, 8), strict=True)
        return dask.array.concatenate([dask.array.from_delayed(part, like.shape, like.dtype) for part, like in pairs])

    spread = [chunks(array).persist() for array in arrays]
    wait(spread)
    return spread


def cluster(seed: int, scale: float) -> Race:
    from dask_ml.linear_model import LogisticRegression

    X, y = workloads.dense(int(2_000_000 * scale), 50, seed)
    client = _cluster(2)
    data, gap = _spread(client, X, y), objective_gap(X, y, np.inf)

    def ladder(solver):
        for tol in TOLERANCES[2::4]:
            yield partial(LogisticRegression(solver=solver, C=1e12, tol=tol, max_iter=200).fit, *data)

    def error(model, client=client) -> float:  # It also keeps the client open.
        model.coef_, model.intercept_ = np.atleast_2d(model.coef_), np.atleast_1d(model.intercept_)
        return gap(model)

    ours = partial(logitkit.LogisticRegression(C=np.inf).fit, *data)
    return Race(ours, {f"dask-ml {name}": ladder(name) for name in ("newton", "lbfgs")}, 10, error, data_bytes=X.nbytes)


def workers() -> str:
    import dask.array

    times = []
    for count in 1, 2:
        with _cluster(count):
            rng = dask.array.random.default_rng(0)
            X = rng.standard_normal((4_000_000, 100), chunks=(500_000, 100)).persist()
            y = (X[:, :10].sum(axis=1) / 3 + rng.logistic(size=len(X), chunks=500_000) > 0).persist()
            fit = partial(logitkit.LogisticRegression(C=np.inf).fit, X, y)
            fit()
            times.append(statistics.median(seconds(fit) for _ in range(3)))
    ratio = times[0] / times[1]
    return (
        f"4,000,000 x 100 on Dask: {times[0]:.2f} s on one worker, {times[1]:.2f} s on two: {ratio:.2f}x (target 1.6x)."
    )


JOBS = {"dask": cluster}
