"""Many classes, L1, paths and cross-validation."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler

import logitkit
from benchmarks import workloads
from benchmarks.engine import size_in_bytes
from benchmarks.peers import TOLERANCES, peers_for
from benchmarks.r import R
from benchmarks.race import Race


def _gap(X, y, C: float, l1_ratio: float, fit_intercept: bool):
    """From our own tightest fit. A peer that got lower would count as accurate."""

    def value(model) -> float:
        coef = model.coef_.astype(np.float64)
        z = X @ coef.T + model.intercept_
        z = np.column_stack([np.zeros(len(y)), z]) if z.shape[1] == 1 else z
        penalty = l1_ratio * np.abs(coef).sum() + (1 - l1_ratio) * np.square(coef).sum() / 2
        return (logsumexp(z, axis=1) - z[np.arange(len(y)), y]).sum() + penalty / C

    best = value(logitkit.LogisticRegression(C=C, l1_ratio=l1_ratio, fit_intercept=fit_intercept, tol=1e-7).fit(X, y))
    return lambda model: value(model) / best - 1


def race_of(X, y, target: float, *, C=1.0, l1_ratio=0.0, fit_intercept=True, tolerances=TOLERANCES) -> Race:
    y = np.unique(y, return_inverse=True)[1]
    ours = partial(logitkit.LogisticRegression(C=C, l1_ratio=l1_ratio, fit_intercept=fit_intercept).fit, X, y)
    peers = peers_for(X, y, C, l1_ratio, fit_intercept, tolerances)
    return Race(ours, peers, target, _gap(X, y, C, l1_ratio, fit_intercept), data_bytes=size_in_bytes(X))


def multiclass(seed: int, scale: float) -> Race:
    return race_of(*workloads.multiclass(int(50_000 * scale), 100, 10, seed), 10)


def text_l1(seed: int, scale: float) -> Race:
    return race_of(*workloads.text(int(200_000 * scale), 100_000, seed=seed), 3, l1_ratio=1.0)


def sparse_multiclass(l1_ratio: float, seed: int, scale: float) -> Race:
    X, _ = workloads.text(int(30_000 * scale), 20_000, seed=seed)
    rng = np.random.default_rng(seed)
    scores = X @ (rng.standard_normal((20_000, 8)) * (rng.random((20_000, 8)) < 0.1))
    y = (3 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return race_of(X, y, 3, C=1.0 if l1_ratio else 10.0, l1_ratio=l1_ratio)


def path(generate, rows: int, columns: int, target: float, seed: int, scale: float) -> Race:
    X, y = generate(int(rows * scale), columns, seed=seed)
    ours = partial(logitkit.fit_path, X, y, lambda_min_ratio=0.01)
    lambdas = ours().lambdas
    setup, arrays = "library(glmnet); glmnet.control(fdev = 0, devmax = 1)", {"X": X}
    if sparse.issparse(X):
        setup += f"; X <- sparseMatrix(i + 1, j + 1, x = x, dims = c{X.shape})"
        arrays = dict(zip("ijx", sparse.find(X), strict=True))
    r, deviations = R(setup, y=y, lambdas=lambdas, **arrays), StandardScaler(with_mean=False).fit(X).var_ ** 0.5

    def values(result):
        coef = r.get("as.matrix(coef(fit))").reshape(100, -1) if result is r else np.c_[result.intercept, result.coef]
        z = X @ coef[:, 1:].T + coef[:, 0]
        return (np.logaddexp(0, z) - y[:, None] * z).mean(axis=0) + lambdas * (np.abs(coef[:, 1:]) @ deviations)

    def glmnet(threshold):
        return r.run(f"fit <- suppressWarnings(glmnet(X, y, 'binomial', lambda = lambdas, thresh = {threshold}))")

    best = values(glmnet(1e-13))
    peers = {"glmnet": [partial(glmnet, 10 ** (-k / 2)) for k in range(12, 26)]}
    return Race(ours, peers, target, lambda result: (values(result) / best - 1).max(), 1e-6, size_in_bytes(X))


def cross_validation(X, y, solver: str, target: float, **settings) -> Race:
    settings["scoring"] = "neg_log_loss"
    peer = partial(linear_model.LogisticRegressionCV, solver=solver, max_iter=1000, **settings)
    best = peer(tol=1e-9).fit(X.astype(np.float64), y).scores_
    peers = {f"scikit-learn {solver}": [partial(peer(tol=tol).fit, X, y) for tol in TOLERANCES]}
    ours = partial(logitkit.LogisticRegressionCV(**settings).fit, X, y)
    return Race(ours, peers, target, lambda model: np.abs(model.scores_ / best - 1).max(), 1e-4, X.nbytes)


def sweep(seed: int, scale: float) -> Race:
    X, y = workloads.dense(int(100_000 * scale), 50, seed)
    return cross_validation(X, y, "newton-cholesky", 8, alphas=np.logspace(4, -4, 10), cv=5)


JOBS = {
    "multiclass": multiclass,
    "l1": text_l1,
    "path/wide": partial(path, workloads.few_matter, 1000, 10_000, 3),
    "path/tall": partial(path, workloads.few_matter, 50_000, 200, 5),
    "path/few-rows": partial(path, workloads.few_matter, 200, 20_000, 2),
    "path/small": partial(path, workloads.few_matter, 500, 40, 2),
    "path/sparse": partial(path, workloads.text, 10_000, 10_000, 2),
    "cv": sweep,
    "multiclass/sparse": partial(sparse_multiclass, 0.0),
    "multiclass/l1": partial(sparse_multiclass, 1.0),
}
