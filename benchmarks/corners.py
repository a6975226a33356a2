"""Unusual shapes and containers. The goal for each is twice the fastest peer."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl

import logitkit
from benchmarks import workloads
from benchmarks.engine import scikit_learn
from benchmarks.penalties import race_of
from benchmarks.race import Race


def _rare(n, seed):
    X, _ = workloads.dense(n, 20, seed)
    return X, (X[:, 0] + np.random.default_rng(seed).logistic(size=n) > 7.4) * 1


# name: (rows, X and y from rows and a seed, container, the peers' solvers, our settings)
CORNERS = {
    "p>n": (300, lambda n, seed: workloads.dense(n, 5000, seed), None, ["newton-cg", "lbfgs"], {}),
    "two-columns": (1_000_000, lambda n, seed: workloads.dense(n, 2, seed), None, ["newton-cholesky", "lbfgs"], {}),
    "rare-events": (500_000, _rare, None, ["newton-cholesky", "lbfgs"], {}),
    "pandas": (300_000, lambda n, seed: workloads.raw(n, 17, seed), pd.DataFrame, ["newton-cholesky"], {}),
    "polars": (300_000, lambda n, seed: workloads.raw(n, 17, seed), pl.DataFrame, ["newton-cholesky"], {}),
    "csc": (
        50_000,
        lambda n, seed: workloads.text(n, 30_000, seed=seed),
        lambda X: X.tocsc(),
        ["newton-cg", "lbfgs"],
        {},
    ),
    "100-classes": (10_000, lambda n, seed: workloads.multiclass(n, 30, 100, seed), None, ["newton-cg"], {}),
    "one-thread": (300_000, lambda n, seed: workloads.dense(n, 70, seed), None, ["newton-cholesky"], {"n_jobs": 1}),
}


def corner(name: str, seed: int, scale: float) -> Race:
    rows, generate, container, solvers, settings = CORNERS[name]
    X, y = generate(int(rows * scale), seed + 1)
    y, given = np.unique(y, return_inverse=True)[1], container(X) if container else X
    race = race_of(X, y, 1.0, 0.0, {f"scikit-learn {solver}": scikit_learn(given, y, solver) for solver in solvers}, 2)
    race.ours = partial(logitkit.LogisticRegression(**settings).fit, given, y)
    return race


JOBS = {f"corner/{name}": partial(corner, name) for name in CORNERS}
