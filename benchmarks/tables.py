"""Factors, standard errors, Firth's method, and a file from end to end."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl

import logitkit
from benchmarks import workloads
from benchmarks.older import Older
from benchmarks.peers import TOLERANCES
from benchmarks.race import Race

SCRATCH = tempfile.TemporaryDirectory()


def log_loss(p, y) -> float:
    return -np.log(np.where(y, p, 1 - p)).sum()


def glum_ladder(**settings):
    from glum import GeneralizedLinearRegressor

    for tol in TOLERANCES:
        yield GeneralizedLinearRegressor(family="binomial", l1_ratio=0, gradient_tol=tol, **settings)


def factors(seed: int, scale: float) -> Race:
    X, y = workloads.categorical(int(1_000_000 * scale), (3, 5, 8, 12, 30, 50, 100, 300), seed=seed)

    def value(model) -> float:
        p = model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)
        return log_loss(p, y) + np.square(model.coef_).sum() / 2

    best = value(list(glum_ladder(alpha=1 / len(y)))[12].fit(X, y))
    peers = {"glum": (partial(model.fit, X, y) for model in glum_ladder(alpha=1 / len(y)))}
    ours = partial(logitkit.LogisticRegression().fit, X, y)
    return Race(ours, peers, 8, lambda model: value(model) / best - 1, data_bytes=X.memory_usage().sum())


def _same_errors(expected):
    return lambda se: np.abs(np.sort(np.asarray(se)) / np.sort(expected) - 1).max()


def errors(through_formula: bool, seed: int, scale: float) -> Race:
    from statsmodels.api import Logit

    X, y = workloads.dense(int(1_000_000 * scale), 20, seed)
    frame, A = pl.DataFrame(X).with_columns(y=y), np.column_stack([np.ones(len(y)), X])
    setup = "import polars, rustystats; frame = polars.DataFrame(X).with_columns(y=y)"
    older = Older(setup, X=X, y=y, terms={name: {"type": "linear"} for name in frame.columns[:-1]})
    peers = {
        "rustystats": [
            partial(older.run, "reply = rustystats.glm_dict('y', terms, frame, family='binomial').fit().bse()")
        ],
        "statsmodels": [lambda: Logit(y, A).fit(disp=0).bse],
    }

    def ours():
        return (
            logitkit.fit("y ~ .", frame) if through_formula else logitkit.LogisticRegression(C=np.inf).fit(X, y).model_
        ).se

    return Race(ours, peers, 15 if through_formula else 10, _same_errors(peers["statsmodels"][0]()), 1e-4, X.nbytes)


def small_with_errors(seed: int, scale: float) -> Race:
    from statsmodels.api import Logit

    X, y = workloads.dense(int(200 * scale), 8, seed)
    A = np.column_stack([np.ones(len(y)), X])
    peer = lambda: Logit(y, A).fit(disp=0).bse  # noqa: E731
    ours = lambda: logitkit.LogisticRegression(C=np.inf).fit(X, y).model_.se  # noqa: E731
    return Race(ours, {"statsmodels": [peer]}, 3, _same_errors(peer()), 1e-4, X.nbytes)


def formula(seed: int, scale: float) -> Race:
    X, y = workloads.categorical(int(300_000 * scale), (3, 5, 12, 30, 100), seed=seed)
    frame = X.assign(y=y)

    def peer(model):
        return model.fit(X, y).std_errors(X, y, robust=False, dispersion=1.0, expected_information=True)

    # glum scales its errors by sqrt(n / (n - p)).
    exact = peer(list(glum_ladder(alpha=0, drop_first=True))[12])
    shrink = np.sqrt(1 - len(exact) / len(y))
    peers = {"glum": (partial(peer, model) for model in glum_ladder(alpha=0, drop_first=True))}
    ours = lambda: logitkit.fit("y ~ " + " + ".join(X.columns), frame).se  # noqa: E731
    error = lambda se: min(_same_errors(exact)(se), _same_errors(exact * shrink)(se))  # noqa: E731
    return Race(ours, peers, 20, error, 1e-4, X.memory_usage().sum())


def firth(seed: int, scale: float) -> Race:
    from firthmodels import FirthLogisticRegression

    X, y = workloads.dense(int(5000 * scale), 20, seed)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)

    def peer():
        return np.roll(FirthLogisticRegression().fit(X, y).conf_int(method="pl"), 1, axis=0)

    expected = peer()
    ours = lambda: logitkit.fit("y ~ .", frame, method="firth").conf_int()  # noqa: E731
    return Race(ours, {"firthmodels": [peer]}, 2, lambda limits: np.abs(limits - expected).max(), 1e-4, X.nbytes)


_MEASURED = """
import atexit, runpy, sys
status = open("/proc/self/status")
atexit.register(lambda: print(*(line.split()[1] for line in status if "VmHWM" in line), file=sys.stderr))
"""
LOGITKIT = "runpy.run_module('logitkit', run_name='__main__')"


def python(script: str, *arguments):
    """A whole process, on Linux."""

    def run():
        command = [sys.executable, "-c", _MEASURED + script, *map(str, arguments)]
        done = subprocess.run(
            command, check=True, capture_output=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
        )
        return SimpleNamespace(peak_bytes=1024 * int(done.stderr.split()[-1]), stdout=done.stdout)

    return run


def tall_file(seed: int, scale: float, columns: int = 50) -> Path:
    X, y = workloads.dense(int(1_000_000 * scale), columns, seed)
    path = Path(SCRATCH.name, "tall.csv")
    pl.DataFrame(X).with_columns(y=y).write_csv(path, float_precision=6)
    return path


def whole_process(seed: int, scale: float) -> Race:
    path = tall_file(seed, scale)
    script = (
        "import sys, numpy, pandas, statsmodels.api as sm; X = pandas.read_csv(sys.argv[1]); y = X.pop('y');"
        "fit = sm.Logit(y, sm.add_constant(X)).fit(disp=0); print(numpy.exp(fit.params), numpy.exp(fit.conf_int()))"
    )
    ours = python(LOGITKIT, "fit", path, "--target", "y")
    return Race(ours, {"pandas, statsmodels": [python(script, path)]}, 3, data_bytes=path.stat().st_size)


JOBS = {
    "factors": factors,
    "errors": partial(errors, False),
    "errors/frame": partial(errors, True),
    "errors/small": small_with_errors,
    "formula": formula,
    "firth": firth,
    "csv": whole_process,
}
