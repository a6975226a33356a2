"""How often each default 95% interval holds the truth: python -m benchmarks.coverage [--runs 4000] [--seed 0]."""

import argparse
import warnings
from functools import partial

import numpy as np
from scipy.special import expit, logit, ndtr

import logitkit

INTERCEPT, TREATED, SLOPE = -0.5, 0.5, 0.5
NEW_ROW = {"treated": 1, "x": 0.5}
CORRELATION = 0.1  # Within a cluster, of the normal variables behind its outcomes.
COLUMNS = ["Treatment", "Slope", "Prediction", "Marginal effect", "Adjusted risk"]


def log_odds(treated, x):
    return INTERCEPT + TREATED * treated + SLOPE * x


def independent(rng, n):
    data = {"treated": rng.integers(2, size=n), "x": rng.normal(size=n)}
    return data | {"y": (log_odds(**data) > rng.logistic(size=n)) * 1}


def clustered(rng, n_clusters, n_treated=None, cuts=(0.0,)):
    """Whole clusters of 20 to 160 rows are treated. The noise is logistic in each row, so the model is exactly true."""
    cluster = np.repeat(np.arange(n_clusters), rng.integers(20, 161, n_clusters))
    shared, own = rng.normal(size=n_clusters)[cluster], rng.normal(size=len(cluster))
    noise = logit(ndtr(np.sqrt(CORRELATION) * shared + np.sqrt(1 - CORRELATION) * own))
    data = {"treated": (cluster < (n_treated or n_clusters // 2)) * 1, "x": rng.normal(size=len(cluster))}
    return data | {"y": np.digitize(log_odds(**data) + noise, cuts), "cluster": cluster}


def surveyed(rng):
    """Events are twice as likely to be sampled as the rest."""
    data = independent(rng, 1200)
    chance = np.where(data["y"], 0.8, 0.4)
    kept = rng.random(len(chance)) < chance
    return {name: column[kept] for name, column in (data | {"weight": 1 / chance}).items()}


def overdispersed(rng, n=300):
    """Each row has a risk of its own, whose mean the model gives."""
    data = independent(rng, n)
    mean = expit(log_odds(data["treated"], data["x"]))
    share = rng.beta(5 * mean, 5 * (1 - mean))
    return data | {"share": share, "trials": np.full(n, 20), "events": rng.binomial(20, share)}


def holds(limits, truth):
    return bool(limits[0] <= truth <= limits[1])


def first_limits(frame, row=0):
    return frame["lower"][row], frame["upper"][row]


def coefficients(model, **settings):
    treated, slope = model.conf_int(**settings)[-2:]
    return [holds(treated, TREATED), holds(slope, SLOPE)]


def every_interval(data, outcome="y", **settings):
    """The true averages are over the rows at hand, as the estimates are."""
    model = logitkit.fit(f"{outcome} ~ treated + x", data, **settings)
    risks = [np.average(expit(log_odds(arm, data["x"])), weights=data.get("weight")) for arm in (0, 1)]
    return [
        *coefficients(model),
        holds(first_limits(model.predict(NEW_ROW, interval=True)), expit(log_odds(**NEW_ROW))),
        holds(first_limits(model.marginal_effects()), risks[1] - risks[0]),
        holds(first_limits(model.adjusted_risks("treated"), 1), risks[1]),
    ]


def class_weighted(rng):
    data = independent(rng, 600)
    X = np.column_stack([data["treated"], data["x"]])
    return coefficients(logitkit.LogisticRegression(C=np.inf, class_weight={0: 1, 1: 5}).fit(X, data["y"]).model_)


def by_clusters(n_clusters, n_treated, rng, **settings):
    return every_interval(clustered(rng, n_clusters, n_treated), cluster="cluster", **settings)


def ordinal_by_clusters(rng):
    data = clustered(rng, 10, cuts=(-1.0, 0.5))
    return coefficients(logitkit.fit("y ~ treated + x", data, cluster="cluster", order=[0, 1, 2]))


def small(rng, n, method="ml"):
    return logitkit.fit("y ~ treated + x", independent(rng, n), method=method)


DESIGNS = {
    "Model errors, 300 rows": lambda rng: every_interval(independent(rng, 300)),
    "Profile, 100 rows": lambda rng: coefficients(small(rng, 100), method="profile"),
    "Firth, 50 rows": lambda rng: coefficients(small(rng, 50, "firth")),
    "Sampling weights": lambda rng: every_interval(surveyed(rng), sampling_weights="weight"),
    "Class weights": class_weighted,
    "Overdispersed trials, `hc0`": lambda rng: every_interval(overdispersed(rng), "events", trials="trials", cov="hc0"),
    "A fraction, `hc0`": lambda rng: every_interval(overdispersed(rng), "share", cov="hc0"),
    **{f"{count} clusters": partial(by_clusters, count, None) for count in (6, 8, 12, 30, 100)},
    "20 clusters, 3 treated": partial(by_clusters, 20, 3),
    "10 clusters, ordinal": ordinal_by_clusters,
    "8 clusters, `hc1` (not the default)": partial(by_clusters, 8, None, cov="hc1"),
}


def auc_on_noise(rng):
    """After selection among ten columns that are unrelated to the outcome: apparent, by folds, and on the bootstrap."""
    data = {f"x{j}": rng.normal(size=200) for j in range(10)} | {"y": rng.integers(2, size=200)}
    model = logitkit.fit("y ~ .", data).select()
    return [model.evaluate().auc, model.evaluate(folds=5).auc, model.evaluate(bootstrap=20).auc]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"| Design | {' | '.join(COLUMNS)} |\n|---|{'--:|' * len(COLUMNS)}")
    for name, run in DESIGNS.items():
        rng = np.random.default_rng(arguments.seed)
        cells = [f"{100 * share:.1f}" for share in np.mean([run(rng) for _ in range(arguments.runs)], axis=0)]
        print(f"| {name} | {' | '.join(cells + [''] * (len(COLUMNS) - len(cells)))} |", flush=True)
    rng = np.random.default_rng(arguments.seed)
    areas = np.mean([auc_on_noise(rng) for _ in range(arguments.runs // 100)], axis=0)
    print("AUC on noise after select(): {:.3f} apparent, {:.3f} by folds, {:.3f} by the bootstrap".format(*areas))


if __name__ == "__main__":
    main()
