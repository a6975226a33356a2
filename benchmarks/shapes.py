"""Embeddings, clicks and text, and shapes drawn at random."""

from functools import partial

import numpy as np

from benchmarks import workloads
from benchmarks.peers import TOLERANCES
from benchmarks.penalties import cross_validation, race_of
from benchmarks.race import Race

_PATIENCE = 10
_MOST_WORK = 3e7  # Entries times classes, so that a peer takes seconds.


def probe(rows: int, columns: int, classes: int, seed: int, scale: float) -> Race:
    """Looser tolerances never suffice here, and each takes long to rule out."""
    race = race_of(*workloads.embeddings(int(rows * scale), columns, classes, seed), 5, tolerances=TOLERANCES[6::2])
    race.patience = _PATIENCE
    return race


def probe_sweep(seed: int, scale: float) -> Race:
    X, y = workloads.embeddings(int(10_000 * scale), 384, 30, seed)
    return cross_validation(X, y, "newton-cg", 5, alphas=np.logspace(2, -2, 5), cv=3)


def clicks(fit_intercept: bool, seed: int, scale: float) -> Race:
    X, y = workloads.clicks(int(300_000 * scale), 22, seed=seed)
    tolerances = TOLERANCES[6::2] if fit_intercept else TOLERANCES
    return race_of(X, y, 20 if fit_intercept else 2, C=0.3, fit_intercept=fit_intercept, tolerances=tolerances)


def wide_text(seed: int, scale: float) -> Race:
    return race_of(*workloads.text(int(20_000 * scale), 100_000, seed=seed), 6, C=10.0)


def drawn(number: int, seed: int, scale: float) -> Race:
    rng = np.random.default_rng([seed, number])

    def between(low: float, high: float) -> float:
        return np.exp(rng.uniform(np.log(low), np.log(high)))

    kind = rng.choice(["dense", "dense", "embeddings", "raw", "text", "clicks"])
    classes = int(rng.choice([2, 2, 2, 3, 5, 10, 30]))
    is_sparse = kind in ("text", "clicks")
    columns = int(between(1000, 300_000) if is_sparse else between(5, 100 if kind == "raw" else 2000))
    most_rows = _MOST_WORK / (70 if is_sparse else columns) / max(1, classes / 3)
    rows = int(between(300, min(500_000, most_rows)) * scale)
    columns = min(columns, 1_000_000 // classes)
    if kind == "embeddings":
        X, y = workloads.embeddings(rows, columns, classes, seed)
    else:
        size = round(np.log2(columns)) if kind == "clicks" else columns
        X, y = getattr(workloads, kind)(rows, size, seed=seed)
        y = y if classes == 2 else _classes(X, classes, rng)
    X = X.astype(rng.choice([np.float32, np.float64]))
    C, l1_ratio = float(f"{between(0.01, 100):.1g}"), float(rng.choice([0, 0, 0, 0.5, 1]))
    race = race_of(X, y, 2, C=min(C, 1.0) if l1_ratio else C, l1_ratio=l1_ratio)
    settings = f"C = {min(C, 1.0) if l1_ratio else C:g}" + f", L1 share {l1_ratio:g}" * bool(l1_ratio)
    race.input = f"{kind}, {rows:,} × {X.shape[1]:,}, {X.dtype}, {classes} classes, {settings}"
    race.patience = _PATIENCE
    return race


def _classes(X, classes: int, rng: np.random.Generator):
    scale = X.std(axis=0)[:, None] + 1e-9 if isinstance(X, np.ndarray) else 1.0
    scores = X @ (rng.standard_normal((X.shape[1], classes)) / scale)
    scores -= scores.mean(axis=0)
    return (3 * scores / scores.std() + rng.standard_normal(classes) + rng.gumbel(size=scores.shape)).argmax(axis=1)


JOBS = {
    "probe": partial(probe, 50_000, 768, 100),
    "probe/1000-classes": partial(probe, 10_000, 256, 1000),
    "probe/two-classes": partial(probe, 20_000, 2048, 2),
    "probe/cv": probe_sweep,
    "clicks": partial(clicks, False),
    "clicks/intercept": partial(clicks, True),
    "text/wide": wide_text,
    **{f"drawn/{number}": partial(drawn, number) for number in range(1, 21)},
}
