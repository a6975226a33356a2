"""The textbook solvers beside their namesakes."""

import warnings
from functools import partial

from sklearn.linear_model import SGDClassifier

import logitkit
from benchmarks import workloads
from benchmarks.engine import objective_gap
from benchmarks.peers import scikit_learn
from benchmarks.race import Race
from logitkit.solvers import SGD


def epochs(seed: int, scale: float) -> Race:
    """The same rule on both sides, so the work is equal and accuracy is not at stake."""
    X, y = workloads.dense(int(1_000_000 * scale), 50, seed)
    peer = SGDClassifier("log_loss", alpha=1 / len(y), learning_rate="constant", eta0=1e-3, max_iter=5, tol=None)

    def ours():
        with warnings.catch_warnings(action="ignore"):
            return logitkit.LogisticRegression(solver=SGD(1e-3, 5)).fit(X, y)

    return Race(ours, {"SGDClassifier": [partial(peer.fit, X, y)]}, 3, data_bytes=X.nbytes)


def lbfgs(seed: int, scale: float) -> Race:
    X, y = workloads.dense(int(1_000_000 * scale), 50, seed)
    ours = partial(logitkit.LogisticRegression(solver="lbfgs").fit, X, y)
    return Race(
        ours, {"scikit-learn lbfgs": scikit_learn(X, y, "lbfgs")}, 5, objective_gap(X, y, 1.0), data_bytes=X.nbytes
    )


JOBS = {"sgd": epochs, "lbfgs": lbfgs}
