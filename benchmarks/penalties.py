"""Many classes, L1, paths and cross-validation."""

from functools import partial
from itertools import islice

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler

import logitkit
from benchmarks import workloads
from benchmarks.engine import TOLERANCES, scikit_learn, size_in_bytes
from benchmarks.r import R
from benchmarks.race import Race


def _gap(X, y, C: float, l1_ratio: float):
    """From our own tightest fit. A peer that got lower would count as accurate."""

    def value(model) -> float:
        z = X @ model.coef_.T + model.intercept_
        z = np.column_stack([np.zeros(len(y)), z]) if z.shape[1] == 1 else z
        penalty = l1_ratio * np.abs(model.coef_).sum() + (1 - l1_ratio) * np.square(model.coef_).sum() / 2
        return (logsumexp(z, axis=1) - z[np.arange(len(y)), y]).sum() + penalty / C

    best = value(logitkit.LogisticRegression(C=C, l1_ratio=l1_ratio, tol=1e-7).fit(X, y))
    return lambda model: value(model) / best - 1


def race_of(X, y, C, l1_ratio, peers, target, allowed=1e-8) -> Race:
    ours = partial(logitkit.LogisticRegression(C=C, l1_ratio=l1_ratio).fit, X, y)
    return Race(ours, peers, target, _gap(X, y, C, l1_ratio), allowed, size_in_bytes(X))


def multiclass(seed: int, scale: float) -> Race:
    X, y = workloads.multiclass(int(50_000 * scale), 100, 10, seed)
    return race_of(
        X, y, 1.0, 0.0, {f"scikit-learn {name}": scikit_learn(X, y, name) for name in ("newton-cg", "lbfgs")}, 10
    )


def text_l1(seed: int, scale: float) -> Race:
    X, y = workloads.text(int(200_000 * scale), 100_000, seed=seed)
    # liblinear penalises the intercept, so it is given a large constant column.
    return race_of(
        X, y, 1.0, 1.0, {"liblinear": scikit_learn(X, y, "liblinear", l1_ratio=1.0, intercept_scaling=100)}, 3
    )


def sparse_multiclass(l1_ratio: float, seed: int, scale: float) -> Race:
    X, _ = workloads.text(int(30_000 * scale), 20_000, seed=seed)
    rng = np.random.default_rng(seed)
    scores = X @ (rng.standard_normal((20_000, 8)) * (rng.random((20_000, 8)) < 0.1))
    y = (3 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)
    names = ["saga"] if l1_ratio else ["newton-cg", "lbfgs"]
    C = 1.0 if l1_ratio else 10.0
    peers = {
        f"scikit-learn {name}": islice(scikit_learn(X, y, name, C=C, l1_ratio=l1_ratio), 0, None, 2 if l1_ratio else 1)
        for name in names
    }
    return race_of(X, y, C, l1_ratio, peers, 3)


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


def cross_validation(seed: int, scale: float) -> Race:
    X, y = workloads.dense(int(100_000 * scale), 50, seed)
    settings = {"Cs": np.logspace(-4, 4, 10), "cv": 5, "scoring": "neg_log_loss"}
    peer = partial(
        linear_model.LogisticRegressionCV,
        solver="newton-cholesky",
        l1_ratios=[0],
        use_legacy_attributes=True,
        **settings,
    )
    best = np.squeeze(peer(tol=1e-10).fit(X, y).scores_[1])
    peers = {"scikit-learn newton-cholesky": [partial(peer(tol=tol).fit, X, y) for tol in TOLERANCES]}
    ours = partial(logitkit.LogisticRegressionCV(**settings).fit, X, y)
    return Race(ours, peers, 8, lambda model: np.abs(np.squeeze(model.scores_[1]) / best - 1).max(), 1e-4, X.nbytes)


JOBS = {
    "multiclass": multiclass,
    "l1": text_l1,
    "path/wide": partial(path, workloads.few_matter, 1000, 10_000, 3),
    "path/tall": partial(path, workloads.few_matter, 50_000, 200, 5),
    "path/few-rows": partial(path, workloads.few_matter, 200, 20_000, 2),
    "path/small": partial(path, workloads.few_matter, 500, 40, 2),
    "path/sparse": partial(path, workloads.text, 10_000, 10_000, 2),
    "cv": cross_validation,
    "multiclass/sparse": partial(sparse_multiclass, 0.0),
    "multiclass/l1": partial(sparse_multiclass, 1.0),
}
