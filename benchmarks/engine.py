"""Binary fits and predictions through the estimator."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from sklearn import linear_model

import logitkit
from benchmarks import workloads
from benchmarks.peers import peers_for
from benchmarks.race import Race

# name: (generator, rows, columns, C, target)
SHAPES = {
    "small": (workloads.dense, 500, 10, 1.0, 3),
    "medium": (workloads.dense, 20_000, 30, 1.0, 5),
    "tall": (workloads.dense, 1_000_000, 50, 1.0, 15),
    "raw": (workloads.raw, 500_000, 32, 1.0, 15),
    "wide": (workloads.dense, 50_000, 1000, 1.0, 10),
    "text": (workloads.text, 200_000, 100_000, 10.0, 5),
}


def _sorted(X, y):
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


LAYOUTS = {
    "": lambda X, y: (X, y),
    "/fortran": lambda X, y: (np.asfortranarray(X), y),
    "/float32": lambda X, y: (X.astype(np.float32), y),
    "/sorted": _sorted,
}


def size_in_bytes(X) -> int:
    return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if sparse.issparse(X) else X.nbytes


def objective_gap(X, y, C: float) -> Callable[[object], float]:
    """A fitted estimator's relative distance from the optimum, which scikit-learn finds at a tight tolerance."""
    X = X.astype(np.float64, copy=False)

    def value(model) -> float:
        coef = model.coef_[0].astype(np.float64)
        z = X @ coef + float(model.intercept_[0])
        return (np.logaddexp(0, z) - y * z).sum() + coef @ coef / (2 * C)

    solver = "newton-cg" if X.shape[1] > 2000 else "newton-cholesky"
    best = value(linear_model.LogisticRegression(alpha=1 / C, solver=solver, tol=1e-10).fit(X, y))
    return lambda model: (value(model) - best) / best


def fit(shape: str, layout: str, seed: int, scale: float) -> Race:
    generate, rows, columns, C, target = SHAPES[shape]
    X, y = LAYOUTS[layout](*generate(int(rows * scale), columns, seed=seed))
    peers = peers_for(X, y, C)
    ours = partial(logitkit.LogisticRegression(C=C).fit, X, y)
    return Race(ours, peers, target, objective_gap(X, y, C), data_bytes=size_in_bytes(X))


def predict(rows: int, target: float, seed: int, scale: float) -> Race:
    X, y = workloads.dense(max(int(rows * scale), 1000), 50, seed)
    ours, peer = (
        kind().fit(X[:1000], y[:1000]) for kind in (logitkit.LogisticRegression, linear_model.LogisticRegression)
    )
    X = X[:1] if rows == 1 else X
    peers = {"scikit-learn": [partial(peer.predict_proba, X)]}
    return Race(partial(ours.predict_proba, X), peers, target, data_bytes=X.nbytes)


JOBS = {
    **{
        shape + layout: partial(fit, shape, layout)
        for shape in SHAPES
        for layout in LAYOUTS
        if (shape, layout) != ("text", "/fortran")
    },
    "predict/bulk": partial(predict, 1_000_000, 3),
    "predict/row": partial(predict, 1, 10),
}
