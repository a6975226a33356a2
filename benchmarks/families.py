"""Conditional and ordinal models, with their standard errors."""

from functools import partial

import numpy as np
import polars as pl

import logitkit
from benchmarks import workloads
from benchmarks.r import R
from benchmarks.race import Race


def _race(ours, in_r, in_statsmodels, against_r: bool, X) -> Race:
    best = ours().loglik

    def error(result) -> float:
        return (
            result.get("logLik(fit)")[0] if isinstance(result, R) else getattr(result, "loglik", None) or result.llf
        ) / best - 1

    if against_r:
        return Race(ours, in_r(), 5, error, data_bytes=X.nbytes)
    # statsmodels can stop short of 1e-8, and is timed to wherever it stops.
    return Race(ours, in_statsmodels(), 20, error, 1e-3, X.nbytes)


def conditional(against_r: bool, seed: int, scale: float) -> Race:
    X, _ = workloads.dense(int(40_000 * scale) * 5, 20, seed)
    rng, sets = np.random.default_rng(seed), np.arange(len(X)) // 5
    draws = (X @ rng.normal(size=20) / 4 + rng.gumbel(size=len(X))).reshape(-1, 5)
    y = (draws == draws.max(axis=1, keepdims=True)).ravel() * 1

    def in_r():
        return {"R clogit": [partial(R("library(survival)", X=X, y=y, s=sets).run, "fit <- clogit(y ~ X + strata(s))")]}

    def in_statsmodels():
        from statsmodels.discrete.conditional_models import ConditionalLogit

        return {"statsmodels": [lambda: ConditionalLogit(y, X, groups=sets).fit(disp=0)]}

    return _race(
        partial(logitkit.fit, "y ~ .", pl.DataFrame(X).with_columns(y=y, s=sets), strata="s"),
        in_r,
        in_statsmodels,
        against_r,
        X,
    )


def ordinal(against_r: bool, seed: int, scale: float) -> Race:
    X, _ = workloads.dense(int(200_000 * scale), 20, seed)
    rng = np.random.default_rng(seed)
    y = np.digitize(X @ rng.normal(size=20) / 4 + rng.logistic(size=len(X)), [-1.5, 0, 1, 2.5])

    def in_r():
        r = R("y <- factor(y, ordered = TRUE)", X=X, y=y)
        return {
            "R clm": [partial(r.run, "fit <- ordinal::clm(y ~ X)")],
            "R polr": [partial(r.run, "fit <- MASS::polr(y ~ X, Hess = TRUE)")],
        }

    def in_statsmodels():
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        return {"statsmodels": [lambda: OrderedModel(y, X, distr="logit").fit(method="bfgs", disp=0)]}

    return _race(
        partial(logitkit.fit, "y ~ .", pl.DataFrame(X).with_columns(y=y), order=range(5)),
        in_r,
        in_statsmodels,
        against_r,
        X,
    )


JOBS = {
    f"{job.__name__}/{peer}": partial(job, peer == "r")
    for job in (conditional, ordinal)
    for peer in ("r", "statsmodels")
}
