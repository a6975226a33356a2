"""Formulas and inference beyond a plain fit, and growth with the rows. The goal for each is twice the fastest peer."""

import statistics
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import linear_model, metrics

import logitkit
from benchmarks import workloads
from benchmarks.peers import scikit_learn
from benchmarks.r import R
from benchmarks.race import Race, peak_bytes, seconds
from benchmarks.tables import glum_ladder, log_loss


def _frame(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def many_levels(seed: int, scale: float) -> Race:
    from scipy import sparse

    X, y = workloads.categorical(int(300_000 * scale), (5000,), seed=seed)
    dummies = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), X["c0"].cat.codes)), (len(y), 5000))
    expanded = sparse.hstack([X.iloc[:, :5].to_numpy(), dummies], format="csr")

    def value(model) -> float:
        coef = np.ravel(model.coef_)
        z = expanded @ coef + np.ravel(model.intercept_)[0]
        return (np.logaddexp(0, z) - y * z).sum() + coef @ coef / 2

    peers = {f"scikit-learn {name}": scikit_learn(expanded, y, name) for name in ("newton-cg", "lbfgs")}
    peers["glum"] = (partial(model.fit, X, y) for model in glum_ladder(alpha=1 / len(y)))
    best = value(linear_model.LogisticRegression(solver="newton-cg", tol=1e-11).fit(expanded, y))
    ours = partial(logitkit.LogisticRegression().fit, X, y)
    return Race(ours, peers, 2, lambda model: value(model) / best - 1, data_bytes=X.memory_usage().sum())


def with_errors(formula: str, rows: int, levels: tuple[int, ...], seed: int, scale: float) -> Race:
    """Each gives its fitted probabilities as a function, which is not timed."""
    import statsmodels.formula.api as smf

    X, y = workloads.categorical(int(rows * scale), levels, seed=seed)
    if max(levels) > 1000:  # Levels of one size, so that none is separated and the peer has errors to give.
        X["c0"] = pd.Categorical(np.random.default_rng(seed).permutation(len(y)) % max(levels))
    frame = X.assign(y=y)

    def ours():
        model = logitkit.fit(formula, frame)
        return model.se, lambda: model.predict(frame)

    def glum(model):
        errors = model.fit(frame).std_errors(frame, y, robust=False, dispersion=1.0, expected_information=True)
        return errors, lambda: model.predict(frame)

    def statsmodels():
        model = smf.logit(formula, frame).fit(disp=0)
        return model.bse, model.predict

    peers = {"glum": (partial(glum, model) for model in glum_ladder(alpha=0, drop_first=True, formula=formula))}
    if max(levels) <= 1000:
        peers["statsmodels"] = [statsmodels]
    best = -logitkit.fit(formula, frame).loglik
    error = lambda result: abs(log_loss(result[1](), y) / best - 1)  # noqa: E731
    return Race(ours, peers, 2, error, data_bytes=X.memory_usage().sum())


def profile(seed: int, scale: float) -> Race:
    X, y = workloads.dense(int(20_000 * scale), 10, seed)
    frame, r = _frame(X, y), R("library(MASS)", X=X, y=y)
    peer = partial(r.run, "limits <- suppressMessages(confint(glm(y ~ X, binomial)))")
    expected = peer().get("t(limits)").reshape(-1, 2)
    ours = lambda: logitkit.fit("y ~ .", frame).conf_int(method="profile")  # noqa: E731
    error = lambda limits: 0.0 if limits is r else np.abs(limits - expected).max()  # noqa: E731
    return Race(ours, {"R confint": [peer]}, 2, error, 1e-4, X.nbytes)


def bootstrap(seed: int, scale: float) -> Race:
    """The peer corrects only the AUC and the Brier score. The resamples differ, so the AUCs agree to 0.002."""
    X, y = workloads.dense(int(5000 * scale), 10, seed)
    frame = _frame(X, y)

    def measures(model, rows):
        p = model.predict_proba(X[rows])[:, 1]
        return np.array([metrics.roc_auc_score(y[rows], p), np.square(p - y[rows]).mean()])

    def peer():
        model, every = linear_model.LogisticRegression(alpha=0, solver="newton-cholesky"), slice(None)
        resamples = np.random.default_rng(seed).integers(len(y), size=(200, len(y)))
        optimism = [measures(model.fit(X[rows], y[rows]), rows) - measures(model, every) for rows in resamples]
        return (measures(model.fit(X, y), every) - np.mean(optimism, axis=0))[0]

    expected = peer()
    ours = lambda: logitkit.fit("y ~ .", frame).evaluate(bootstrap=200).auc  # noqa: E731
    return Race(ours, {"scikit-learn": [peer]}, 2, lambda auc: abs(auc - expected), 2e-3, X.nbytes)


def separated(completely: bool, seed: int, scale: float) -> Race:
    """The peers need only come near the least loss. They do not say that no optimum exists."""
    X, y = workloads.dense(int(1_000_000 * scale), 10, seed)
    if completely:
        y = (X[:, :3].sum(axis=1) > 0.5) * 1
    else:
        X[:, 0] = (X[:, 0] > 2.5) * y

    def ours():
        with warnings.catch_warnings(action="ignore", category=logitkit.errors.SeparationWarning):
            return logitkit.LogisticRegression(C=np.inf).fit(X, y)

    def loss(model) -> float:
        return np.logaddexp(0, (1 - 2 * y) * model.decision_function(X)).sum() / (len(y) * np.log(2))

    peers = {f"scikit-learn {name}": scikit_learn(X, y, name, C=np.inf) for name in ("newton-cholesky", "lbfgs")}
    best = loss(ours())
    return Race(ours, peers, 2, lambda model: loss(model) - best, data_bytes=X.nbytes)


def _estimator(**settings):
    return lambda X, y: partial(logitkit.LogisticRegression(**settings).fit, X, y)


def _formula(formula: str):
    return lambda X, y: partial(logitkit.fit, formula, X.assign(y=y))


# name: (the smaller number of rows, X and y from that, the job from those)
GROWTH = {
    "dense, 50 columns": (300_000, lambda n: workloads.dense(n, 50), _estimator()),
    "dense with errors": (500_000, lambda n: workloads.dense(n, 20), _estimator(C=np.inf)),
    "text": (50_000, lambda n: workloads.text(n, 100_000), _estimator(C=10)),
    "10 classes": (50_000, lambda n: workloads.multiclass(n, 50, 10), _estimator()),
    "lasso path": (30_000, lambda n: workloads.few_matter(n, 200), lambda X, y: partial(logitkit.fit_path, X, y)),
    "formula": (300_000, lambda n: workloads.categorical(n, (5, 30, 100)), _formula("y ~ . - x1 + x0:c0 + ns(x1, 4)")),
}


def growth() -> str:
    lines = ["| Job | Rows | Time | Memory | Time, at ten times the rows | Memory |", "|---|--:|--:|--:|--:|--:|"]
    for name, (rows, generate, job) in GROWTH.items():
        costs = []
        for n in rows, 10 * rows:
            (run := job(*generate(n)))()
            costs.append(np.array([statistics.median(seconds(run) for _ in range(5)), peak_bytes(run)]))
        (time, memory), ratios = costs[0], " | ".join(f"{ratio:.1f}x" for ratio in costs[1] / costs[0])
        lines.append(f"| {name} | {rows:,} | {time * 1e3:.0f} ms | {memory / 1e6:.0f} MB | {ratios} |")
    return "\n".join(lines)


JOBS = {
    "levels": many_levels,
    "levels/errors": partial(with_errors, "y ~ x0 + x1 + x2 + x3 + x4 + c0", 500_000, (5000,)),
    "interactions": partial(with_errors, "y ~ c0 * c1 + x0 * c2 + x1 * x2", 200_000, (4, 8, 20)),
    "splines": partial(with_errors, "y ~ bs(x0, df=8) + bs(x1, df=8) + bs(x2, df=5) + c0", 200_000, (5,)),
    "profile": profile,
    "bootstrap": bootstrap,
    "separated/quasi": partial(separated, False),
    "separated/complete": partial(separated, True),
}
