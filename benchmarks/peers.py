"""Every peer that minimises a given penalised objective, each at ever tighter tolerances."""

from functools import cache, partial
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from sklearn import linear_model

from benchmarks.older import Older

TOLERANCES = [10.0 ** (-k / 2) for k in range(6, 25)]
_MOST_FACTORED = 2000  # Coefficients, beyond which a peer that stores the Hessian is far behind.
_CONSTANT = 100  # liblinear penalises the intercept, so it is given a large constant column.


def scikit_learn(X, y, solver: str, C: float = 1.0, tolerances=TOLERANCES, **settings):
    """Since float32 can stall, it is then tried on a float64 copy."""
    single = getattr(X, "dtype", None) == np.float32
    for convert in (False, True) if single else (False,):
        for tol in (tol for tol in tolerances if convert or not single or tol >= 1e-7):
            model = linear_model.LogisticRegression(alpha=1 / C, solver=solver, tol=tol, max_iter=1000, **settings)
            yield lambda model=model, convert=convert: model.fit(X.astype(np.float64) if convert else X, y)


def intelex(X, y, tolerances=TOLERANCES, **settings):
    @cache
    def process() -> Older:
        return Older("from sklearnex.linear_model import LogisticRegression", X=X, y=y, settings=settings)

    def fit(tol: float):
        code = "m = LogisticRegression(tol=tol, max_iter=1000, **settings).fit(X, y); reply = m.coef_, m.intercept_"
        coef, intercept = process().run(code, tol=tol)
        return SimpleNamespace(coef_=coef, intercept_=intercept)

    process()
    yield from (partial(fit, tol) for tol in tolerances)


def skglm(X, y, C: float, l1_ratio: float, fit_intercept: bool):
    from skglm import SparseLogisticRegression

    def fit(tol: float):
        model = SparseLogisticRegression(1 / (C * len(y)), l1_ratio, tol, max_iter=100, fit_intercept=fit_intercept)
        return model.fit(X, y)

    fit(1.0)  # It compiles.
    yield from (partial(fit, tol) for tol in TOLERANCES)


def peers_for(X, y, C: float = 1.0, l1_ratio: float = 0.0, fit_intercept: bool = True, tolerances=TOLERANCES) -> dict:
    """The likeliest winner comes first, since the others are then given up sooner."""
    classes = len(np.unique(y))
    own = partial(scikit_learn, X, y, C=C, l1_ratio=l1_ratio, fit_intercept=fit_intercept, tolerances=tolerances)
    is_narrow = X.shape[1] * (classes if classes > 2 else 1) <= _MOST_FACTORED and not sparse.issparse(X)
    peers = {}
    if l1_ratio:
        if classes == 2:
            peers["skglm"] = skglm(X, y, C, l1_ratio, fit_intercept)
        if classes == 2 and l1_ratio == 1:
            peers["liblinear"] = own("liblinear", intercept_scaling=_CONSTANT)
        solvers = ["newton-cd-gram"] * is_narrow + ["newton-cd", "saga"]
        return peers | {f"scikit-learn {solver}": own(solver) for solver in solvers}
    if classes == 2 and sparse.issparse(X) and not fit_intercept:
        peers["liblinear's dual"] = own("liblinear", dual=True, tolerances=[1, 0.3, 0.1, 0.03, 0.01, *tolerances])
    solvers = ["newton-cholesky"] * is_narrow + ["newton-cg", "lbfgs"]
    peers |= {f"scikit-learn {solver}": own(solver) for solver in solvers}
    if not sparse.issparse(X):
        peers["scikit-learn-intelex"] = intelex(X, y, tolerances, C=C, fit_intercept=fit_intercept)
    return peers
