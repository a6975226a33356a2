"""Unusual shapes and containers. The goal for each is twice the fastest peer."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl

import logitkit
from benchmarks import workloads
from benchmarks.peers import peers_for, scikit_learn
from benchmarks.penalties import race_of
from benchmarks.race import Race


def _by_columns(X):
    return X.tocsc()


def _on_frame(X, y):
    return {"scikit-learn newton-cholesky": scikit_learn(X, y, "newton-cholesky")}


def _rare(n, seed):
    X, _ = workloads.dense(n, 20, seed)
    return X, (X[:, 0] + np.random.default_rng(seed).logistic(size=n) > 7.4) * 1


# name: (rows, X and y from rows and a seed, container, our settings)
CORNERS = {
    "p>n": (300, lambda n, seed: workloads.dense(n, 5000, seed), None, {}),
    "two-columns": (1_000_000, lambda n, seed: workloads.dense(n, 2, seed), None, {}),
    "rare-events": (500_000, _rare, None, {}),
    "pandas": (300_000, lambda n, seed: workloads.raw(n, 17, seed), pd.DataFrame, {}),
    "polars": (300_000, lambda n, seed: workloads.raw(n, 17, seed), pl.DataFrame, {}),
    "csc": (
        50_000,
        lambda n, seed: workloads.text(n, 30_000, seed=seed),
        _by_columns,
        {},
    ),
    "100-classes": (10_000, lambda n, seed: workloads.multiclass(n, 30, 100, seed), None, {}),
    "one-thread": (300_000, lambda n, seed: workloads.dense(n, 70, seed), None, {"n_jobs": 1}),
}


def corner(name: str, seed: int, scale: float) -> Race:
    rows, generate, container, settings = CORNERS[name]
    X, y = generate(int(rows * scale), seed + 1)
    y, given = np.unique(y, return_inverse=True)[1], container(X) if container else X
    race = race_of(X, y, 2)
    race.peers = peers_for(given, y) if container in (None, _by_columns) else _on_frame(given, y)
    race.ours = partial(logitkit.LogisticRegression(**settings).fit, given, y)
    return race


JOBS = {f"corner/{name}": partial(corner, name) for name in CORNERS}
