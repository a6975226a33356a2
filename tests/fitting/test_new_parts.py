"""A method or a covariance that the rest of the code has never heard of is honoured everywhere."""

import numpy as np
import pytest
from scipy import stats
from support import ROOT

import logitkit
from logitkit.errors import SettingError
from logitkit.fitting import covariances, methods
from logitkit.fitting.covariances.base import Covariance
from logitkit.fitting.covariances.sandwich import group_scores, sandwich_root
from logitkit.fitting.covariances.variance import Variance
from logitkit.fitting.methods.maximum_likelihood import MaximumLikelihood
from logitkit.matrix.matrices import dense

BIRTHS = ROOT / "examples" / "birthwt.csv"
FORMULA = "low ~ lwt + race"


class ByAge(Covariance):
    """Clusters of one age, with t and F."""

    name = "by-age"

    @property
    def groupings(self):
        return {"ages": ["age"]}

    def variance(self, optimum, dataset, n_obs):
        count = dataset.groupings["ages"].n_groups
        scores = dense(group_scores(optimum, "ages", count))
        return Variance(sandwich_root(optimum, scores.T @ scores * count / (count - 1)), self.name, df=count - 1)


@pytest.mark.parametrize("route", ["memory", "streamed", "loaded"])
def test_a_covariance_brings_its_own_groups_and_degrees_of_freedom(route, monkeypatch, tmp_path):
    monkeypatch.setattr(covariances, "COVARIANCES", [*covariances.COVARIANCES, ByAge()])
    model = logitkit.fit(FORMULA, BIRTHS, cov="by-age", memory="1KB" if route == "streamed" else None)
    if route == "loaded":
        model.save(tmp_path / "m.json")
        model = logitkit.load(tmp_path / "m.json")
    plain = logitkit.fit(FORMULA, BIRTHS, cluster="age", cov="hc0")
    df = 23
    np.testing.assert_allclose(model.se, plain.se)
    np.testing.assert_allclose(model.p_values, 2 * stats.t.sf(np.abs(plain.coef / plain.se), df))
    np.testing.assert_allclose(model.conf_int().T, stats.t.interval(0.95, df, plain.coef, plain.se))
    statistic = plain.term_tests()["statistic"][1] / 2
    assert model.term_tests().row(1)[2:] == pytest.approx((statistic, 2, stats.f.sf(statistic, 2, df), df))
    first = model.predict(BIRTHS, kind="log-odds", interval=True).row(0, named=True)
    assert first["upper"] == pytest.approx(stats.t.ppf(0.975, df, first["log_odds"], first["se_log_odds"]))
    assert "robust (by-age)" in model.summary()


def test_effects_use_those_degrees_of_freedom():
    model = logitkit.fit(FORMULA, BIRTHS, cov=ByAge())
    effect = model.marginal_effects().row(0, named=True)
    assert effect["lower"] == pytest.approx(stats.t.ppf(0.025, 23, effect["estimate"], effect["se"]))
    assert effect["p_value"] == pytest.approx(2 * stats.t.sf(abs(effect["estimate"] / effect["se"]), 23))
    risk = model.adjusted_risks("race").row(0, named=True)
    reach = logitkit.logit(risk["upper"]) - logitkit.logit(risk["risk"])
    assert reach == pytest.approx(stats.t.ppf(0.975, 23) * risk["se"] / (risk["risk"] * (1 - risk["risk"])))


class Halved(MaximumLikelihood):
    name = "halved"
    description = "half of each estimate"
    has_inference = False
    takes_robust_errors = False

    def fit(self, dataset, solving):
        fit = super().fit(dataset, solving)
        return fit._replace(coef=fit.coef / 2, optimum=None)


def test_a_method_is_used_in_folds_and_files_and_refuses_what_it_lacks(monkeypatch, tmp_path):
    monkeypatch.setattr(methods, "METHODS", [*methods.METHODS, Halved()])
    model, plain = (logitkit.fit(FORMULA, BIRTHS, method=method) for method in ("halved", "ml"))
    model.save(tmp_path / "m.json")
    assert "half of each estimate" in logitkit.load(tmp_path / "m.json").summary()
    np.testing.assert_allclose(model.coef, plain.coef / 2)
    assert model.evaluate(folds=5).calibration_slope == pytest.approx(2 * plain.evaluate(folds=5).calibration_slope)
    with pytest.raises(SettingError, match=r"halved.*hc1"):
        logitkit.fit(FORMULA, BIRTHS, method="halved", cov="hc1")


@pytest.mark.parametrize("method", ["firth", "lasso"])
def test_a_solver_that_a_method_cannot_use_is_refused(method):
    with pytest.raises(SettingError, match="solver"):
        logitkit.fit(FORMULA, BIRTHS, method=method, solver=logitkit.solvers.GradientDescent(0.1))


@pytest.mark.parametrize("method", ["firth", "ridge"])
def test_a_solver_that_it_can_use_takes_its_own_route_to_the_same_estimates(method):
    usual, other = (logitkit.fit(FORMULA, BIRTHS, method=method, solver=solver) for solver in ("auto", "lbfgs"))
    np.testing.assert_allclose(other.coef, usual.coef, atol=1e-6)
    assert other.history.loss.tolist() != usual.history.loss.tolist()


def test_an_estimator_with_an_offset_has_the_formulas_null_model():
    rng = np.random.default_rng(0)
    x, offset = rng.normal(size=(2, 200))
    y = x + offset + rng.logistic(size=200) > 0
    model = logitkit.LogisticRegression(C=np.inf).fit(x[:, None], y, offset=offset).model_
    assert model.null_loglik == pytest.approx(logitkit.fit("y ~ 1", {"y": y, "o": offset}, offset="o").loglik)


def test_sampling_weights_are_not_counted_as_events():
    assert "189 used, with 59 events" in logitkit.fit(FORMULA, BIRTHS, sampling_weights="age").summary()


def test_a_threshold_is_refused_with_several_classes():
    model = logitkit.fit("race ~ lwt", BIRTHS)
    for use in model.predict_class, model.evaluate:
        with pytest.raises(SettingError, match="threshold"):
            use(threshold=0.3)
