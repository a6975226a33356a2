"""The formula's penalised fit is optimal at the lambda that it reports, and cross-validation chose that lambda."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference.r_answers import CASES, answers, data_of, same
from scipy import optimize
from scipy.special import expit, softmax

import logitkit
from logitkit.errors import DataError, SettingError
from logitkit.fitting.folds import stratified

L1_RATIOS = {"lasso": 1.0, "elastic-net": 0.5, "ridge": 0.0}
METHODS = pytest.mark.parametrize("method", L1_RATIOS)
BIRTHS = data_of("mle_birthwt").assign(w=lambda d: 1 + d.ftv, off=lambda d: d.ht - 0.5, n=lambda d: d.ptl + 2)


def reported_lambda(model):
    return float(re.search(r"lambda = ([-+.\de]+)", str(model.summary()))[1])


def deviations(X, weight):
    return np.sqrt(np.diag(np.cov(X.T, aweights=weight, ddof=0)))


def simulated(n, slopes, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, len(slopes)))
    return pd.DataFrame(X).add_prefix("x").assign(y=X @ slopes + rng.logistic(size=n) > 0)


@METHODS
@pytest.mark.parametrize(
    "options", [{}, {"weights": "w"}, {"sampling_weights": "w"}, {"trials": "n"}, {"offset": "off"}]
)
def test_the_fit_is_optimal_at_the_reported_lambda(method, options):
    model = logitkit.fit("low ~ age + lwt + C(race) + smoke + ui", BIRTHS, method=method, **options)
    X = np.column_stack([BIRTHS.age, BIRTHS.lwt, np.eye(3)[BIRTHS.race - 1], BIRTHS.smoke, BIRTHS.ui])
    weight = BIRTHS.n if "trials" in options else BIRTHS.w if "w" in options.values() else np.ones(len(X))
    y, ratio, scale = BIRTHS.low / (BIRTHS.n if "trials" in options else 1), L1_RATIOS[method], deviations(X, weight)
    p = expit(model.coef[0] + X @ model.coef[1:] + ("offset" in options) * BIRTHS.off)
    residuals, b = weight * (y - p) / weight.sum(), model.coef[1:] * scale
    pull = residuals @ X / scale / reported_lambda(model)
    assert abs(residuals.sum()) < 1e-7
    assert b.any()
    same(pull[b != 0], (ratio * np.sign(b) + (1 - ratio) * b)[b != 0], 1e-3)
    assert (np.abs(pull[b == 0]) < ratio * 1.001).all()


def test_a_multinomial_ridge_is_optimal_at_the_reported_lambda():
    model = logitkit.fit("race ~ lwt + smoke", BIRTHS, method="ridge")
    X, coef = BIRTHS[["lwt", "smoke"]].to_numpy(), np.vstack([np.zeros(3), model.coef])
    residuals = np.eye(3)[BIRTHS.race - 1] - softmax(coef[:, 0] + X @ coef[:, 1:].T, axis=1)
    same(residuals.T @ X / len(X), reported_lambda(model) * X.var(axis=0) * (coef - coef.mean(axis=0))[:, 1:], 1e-3)


def test_a_penalised_model_reports_its_likelihood_without_the_penalty():
    model = logitkit.fit("low ~ age + lwt + smoke", BIRTHS, method="ridge")
    same(model.loglik, np.log(np.abs(1 - BIRTHS.low - model.predict())).sum())
    same(model.null_loglik, answers("mle_birthwt")["null_loglik"])


def elastic_net(X, y, weight, strength, ratio):
    """The intercept and coefficients, by SciPy, with each coefficient as a positive part less a negative one."""
    scale, width = deviations(X, weight), X.shape[1]
    A = np.column_stack([np.ones(len(y)), X / scale, -X / scale])

    def objective(v):
        z, b = A @ v, v[1 : 1 + width] - v[1 + width :]
        loss = np.average(np.logaddexp(0, z) - y * z, weights=weight)
        slope = A.T @ (weight * (expit(z) - y)) / weight.sum()
        penalty, pull = ratio * v[1:].sum() + (1 - ratio) * b @ b / 2, ratio + (1 - ratio) * np.r_[b, -b]
        return loss + strength * penalty, slope + strength * np.r_[0, pull]

    bounds = [(None, None)] + [(0, None)] * (2 * width)
    v = optimize.minimize(objective, np.zeros(A.shape[1]), jac=True, bounds=bounds, tol=1e-13).x
    return v[0], (v[1 : 1 + width] - v[1 + width :]) / scale


@METHODS
@pytest.mark.parametrize("counted", ["weights", "trials"])
def test_lambda_has_the_least_held_out_deviance(method, counted):
    """The folds are the pipeline's own. The fits and their losses are not."""
    rng = np.random.default_rng(0)
    y = np.repeat([1, 0], [10, 12])
    X = rng.normal(size=(22, 4)) + np.outer(y, [1, 0.7, 0, 0])
    data = pd.DataFrame(X, columns=list("abcd")).assign(y=y, n=10 - 9 * y)
    hands = list(stratified(y, data.n.to_numpy(float), 10, np.random.default_rng(0)))

    def held_out_loss(strength):
        total = 0
        for held in hands:
            intercept, coef = elastic_net(X, y, data.n.to_numpy() - held, strength, L1_RATIOS[method])
            total += held @ np.logaddexp(0, (1 - 2 * y) * (intercept + X @ coef))
        return total

    chosen = reported_lambda(logitkit.fit("y ~ a + b + c + d", data, method=method, **{counted: "n"}))
    step = 1.3 if method == "ridge" else 1.15
    assert held_out_loss(chosen) < min(held_out_loss(chosen * step), held_out_loss(chosen / step))


@METHODS
def test_lambda_is_near_that_of_cv_glmnet(method):
    case, curve = CASES["tuned_pima"], answers("tuned_pima")["cvm"][method]
    model = logitkit.fit(case["formula"], data_of("tuned_pima"), method=method)
    deviance = np.interp(-np.log(reported_lambda(model)), -np.log(case["options"]["lambda"]), curve)
    assert deviance < min(curve) + 0.004


@METHODS
def test_noise_is_shrunk_away(method):
    data = simulated(200, np.zeros(20))
    slopes, free = (logitkit.fit("y ~ .", data, method=each).coef[1:] for each in (method, "ml"))
    assert np.linalg.norm(slopes) < 0.25 * np.linalg.norm(free)


@METHODS
def test_a_strong_signal_is_hardly_shrunk(method):
    data = simulated(3000, [3, -2])
    slopes, free = (logitkit.fit("y ~ .", data, method=each).coef[1:] for each in (method, "ml"))
    assert (np.abs(slopes) < np.abs(free)).all()
    same(slopes, free, 0.02)


def test_the_seed_draws_the_folds():
    data = simulated(100, [1, 0.5, 0, 0, 0, 0])
    lambdas = [reported_lambda(logitkit.fit("y ~ .", data, method="lasso", random_state=k)) for k in (0, 0, 1, 2, 3)]
    assert lambdas[0] == lambdas[1]
    assert len(set(lambdas)) > 1


@pytest.mark.parametrize(("events", "folds"), [(3, 3), (7, 7), (25, 10)])
def test_there_are_ten_folds_or_one_for_each_rare_row(events, folds):
    data = simulated(60, [0, 0]).assign(y=np.arange(60) < events)
    summary = logitkit.fit("y ~ .", data, method="ridge").summary()
    assert f" {folds}-fold" in summary
    assert "ridge" in summary


def test_two_events_are_too_few_to_tune_on():
    with pytest.raises(DataError, match="rare"):
        logitkit.fit("y ~ .", simulated(60, [0, 0]).assign(y=np.arange(60) < 2), method="lasso")


def test_a_penalised_model_refuses_inference():
    model = logitkit.fit("low ~ age + lwt", BIRTHS, method="ridge")
    assert np.isnan([model.se, model.p_values, *model.conf_int().T]).all()
    for attempt in model.term_tests, model.vif, lambda: model.wald_test("age"), lambda: model.conf_int(0.9, "profile"):
        with pytest.raises(SettingError, match="unpenalised"):
            attempt()


def test_sampling_weights_keep_the_events_of_a_row_of_trials_together():
    cells = BIRTHS[::4].assign(events=lambda d: d.n * d.low, people=lambda d: d.n * d.w)
    counted = logitkit.fit("events ~ age + lwt", cells, trials="n", sampling_weights="w", method="ridge")
    same(counted.coef, logitkit.fit("low ~ age + lwt", cells, sampling_weights="people", method="ridge").coef)


def noise(form):
    """Forty levels that say nothing, in each of the ways that the same people can be written down."""
    rng = np.random.default_rng(0)
    people = pl.DataFrame({"g": np.sort(rng.integers(40, size=2000)), "y": (rng.random(2000) < 0.3) * 1})
    return {
        "sorted": (people, {}),
        "weights": (people.group_by("g", "y", maintain_order=True).len("n"), {"weights": "n"}),
        "trials": (people.group_by("g", maintain_order=True).agg(pl.sum("y"), n=pl.len()), {"trials": "n"}),
    }[form]


@pytest.mark.parametrize("form", ["sorted", "weights", "trials"])
def test_folds_find_nothing_in_noise_that_is_sorted_or_counted(form):
    data, settings = noise(form)
    lassos = [logitkit.fit("y ~ C(g)", data, method="lasso", random_state=seed, **settings) for seed in range(3)]
    assert np.median([lasso.n_parameters for lasso in lassos]) == 1  # As with cv.glmnet, some folds keep a few.
    model = logitkit.fit("y ~ C(g)", data, **settings)
    crossed = model.evaluate(folds=10)
    assert crossed.auc < 0.53 and crossed.calibration_slope < 0.3 and model.evaluate().auc > 0.57
