"""The tools around scikit-learn, each really called."""

import importlib
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, metrics
from sklearn.callback import FitCallback, ScoringMonitor
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import coefficients, plain_newton, problem, quietly

import logitkit
from logitkit import LogisticRegression, LogisticRegressionCV, fit_path
from logitkit._support.plain import from_plain, to_plain
from logitkit.errors import DataError, LogitkitWarning, SettingError
from logitkit.solvers import SGD

X, Y = problem(300, 3)
THREE = np.array(["a", "b", "c"])[Y + (X[:, 2] > 0.5)]
FRAME = pd.DataFrame({"x": X[:, 0], "shop": [f"s{k}" for k in np.random.default_rng(0).zipf(1.7, 300)]})
FITTED = {
    "plain": lambda: (LogisticRegression().fit(X, Y), X),
    "unpenalised": lambda: (LogisticRegression(C=np.inf).fit(X, Y), X),
    "separated": lambda: (LogisticRegression(C=np.inf).fit(X, X[:, 0] > 0), X),
    "three classes": lambda: (LogisticRegression(l1_ratio=1, bounds=(-1, None)).fit(X, THREE), X),
    "text": lambda: (LogisticRegression(penalty_factor={"x": 0}).fit(FRAME, Y), FRAME),
    "online": lambda: (LogisticRegression().partial_fit(FRAME, Y), FRAME),
    "sgd": lambda: (LogisticRegression(solver=SGD(0.01)).partial_fit(X, Y), X),
    "tuned": lambda: (LogisticRegressionCV(Cs=3).fit(X, THREE), X),
}


@pytest.mark.parametrize("kind", FITTED)
def test_skops_needs_to_trust_only_the_estimator(kind):
    import skops.io

    with quietly():
        model, rows = FITTED[kind]()
    saved = skops.io.dumps(model)
    assert skops.io.get_untrusted_types(data=saved) == [f"{type(model).__module__}.{type(model).__name__}"]
    for loaded in skops.io.loads(saved, trusted=[type(model)]), pickle.loads(pickle.dumps(model)):
        assert_array_equal(loaded.predict_proba(rows), model.predict_proba(rows))
        assert_array_equal(loaded.history_.loss, model.history_.loss)
        assert str(loaded.model_.summary()) == str(model.model_.summary())
        if kind in ("online", "sgd"):
            assert_array_equal(loaded.partial_fit(rows, Y).coef_, FITTED[kind]()[0].partial_fit(rows, Y).coef_)


@pytest.mark.parametrize("tag", ["os:system", "logitkit._support.plain:import_module", "logitkit._support.plain:Any"])
@pytest.mark.parametrize("parts", [None, []])
def test_a_saved_state_can_name_no_other_class(tag, parts):
    with pytest.raises(TypeError, match="no class of logitkit's"):
        from_plain({"logitkit.class": tag, "parts": parts})


def test_containers_come_back_as_they_were():
    value = [{1: (2, {3})}, frozenset("a"), range(1, 9, 2), {"logitkit.class": "dict"}]
    assert from_plain(to_plain(value)) == value


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("serialization", ["skops", "cloudpickle"])
def test_mlflow_saves_and_loads(serialization, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow.sklearn

    model = LogisticRegression().fit(FRAME, Y)
    trusted = ["logitkit.estimators.logistic.LogisticRegression"]
    place = str(tmp_path / "model")
    mlflow.sklearn.save_model(
        model, place, serialization_format=serialization, skops_trusted_types=trusted, pip_requirements=[]
    )
    assert_array_equal(mlflow.sklearn.load_model(place).predict_proba(FRAME), model.predict_proba(FRAME))


@pytest.fixture
def skl2onnx(monkeypatch):
    """Its release 1.20 imports two classes that scikit-learn 1.10 has dropped."""
    for name in "PassiveAggressiveClassifier", "PassiveAggressiveRegressor":
        monkeypatch.setattr(linear_model, name, type(name, (), {}), raising=False)
    return importlib.import_module("skl2onnx")


@pytest.mark.parametrize("y", [Y, THREE])
@pytest.mark.parametrize("options", [None, {"zipmap": False}])
@pytest.mark.parametrize("make", [LogisticRegression, lambda: make_pipeline(StandardScaler(), LogisticRegressionCV())])
def test_skl2onnx_gives_the_same_probabilities(skl2onnx, make, options, y):
    import onnxruntime

    rows = X.astype(np.float32)
    model = make().fit(rows, y)
    converted = skl2onnx.to_onnx(model, rows[:1], options=options)
    labels, p = onnxruntime.InferenceSession(converted.SerializeToString()).run(None, {"X": rows})
    assert_array_equal(labels, model.predict(rows))
    assert_allclose(p, model.predict_proba(rows), atol=1e-5)


def test_skl2onnx_options_are_followed_or_refused(skl2onnx):
    import onnxruntime

    rows = X.astype(np.float32)
    model = LogisticRegression().fit(rows, THREE)
    converted = skl2onnx.to_onnx(model, rows[:1], options={id(model): {"raw_scores": True}})
    _, scores = onnxruntime.InferenceSession(converted.SerializeToString()).run(None, {"X": rows})
    assert_allclose(scores, model.decision_function(rows), atol=1e-5)
    with pytest.raises(SettingError, match="zipmap"):
        skl2onnx.to_onnx(model, rows[:1], options={"zipmap": True})
    with pytest.raises(SettingError, match="to_onnx"):
        skl2onnx.to_onnx(LogisticRegression().fit(FRAME, Y), rows[:1])


@pytest.mark.parametrize("rare", [np.arange(300) < 2, np.where(np.arange(300) < 2, "a", THREE + "z")])
def test_bagging_works_though_a_bag_lacks_a_class(rare):
    ours, theirs = (
        BaggingClassifier(each, 20, random_state=0).fit(X, rare).predict_proba(X)
        for each in (LogisticRegression(), linear_model.LogisticRegression(tol=1e-10, max_iter=10_000))
    )
    assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("absent", "abc")
@pytest.mark.parametrize("settings", [{"C": np.inf}, {"C": 0.5}, {"C": 0.5, "l1_ratio": 1}])
def test_a_class_without_weight_leaves_the_others_as_if_it_were_not_there(absent, settings):
    y = np.random.default_rng(0).permutation(THREE)
    model = LogisticRegression(**settings).fit(X, y, sample_weight=y != absent)
    # Two classes of a softmax share the difference between them, which halves a ridge.
    C = settings["C"] * (1 if "l1_ratio" in settings else 2)
    pair = LogisticRegression(**settings | {"C": C}).fit(X[y != absent], y[y != absent])
    assert_allclose(model.predict_proba(X)[:, model.classes_ != absent], pair.predict_proba(X), atol=1e-5)
    assert not model.converged_
    with pytest.raises(DataError, match=f"'{absent}' had no weight"):
        _ = model.model_


def test_a_level_that_a_fold_lacks_adds_nothing():
    model = LogisticRegression().fit(FRAME, Y)
    new = pd.DataFrame({"x": [2.0], "shop": ["elsewhere"]})
    assert_allclose(model.decision_function(new), model.intercept_ + 2 * model.coef_[0, 0])
    dummies = pd.get_dummies(FRAME, dtype=float)
    expected = cross_val_score(linear_model.LogisticRegression(tol=1e-10), dummies, Y, scoring="neg_log_loss")
    assert_allclose(cross_val_score(LogisticRegression(), FRAME, Y, scoring="neg_log_loss"), expected, 1e-5)
    assert np.isfinite(GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}).fit(FRAME, Y).best_score_)


@pytest.mark.parametrize("settings", [{"C": np.inf}, {"unseen": "error"}])
def test_otherwise_it_is_an_error_whose_advice_works(settings):
    known = FRAME.assign(shop=np.resize(["a", "b"], 300))
    model = LogisticRegression(**settings).fit(known, Y)
    with pytest.raises(DataError, match="unseen to 'reference'"):
        model.predict(FRAME)
    z = model.set_params(unseen="reference").decision_function(FRAME)
    assert_allclose(z, model.intercept_ + FRAME.x * model.coef_[0, 0])


def test_a_model_takes_unseen_wherever_it_advises_it(tmp_path):
    known = FRAME.assign(shop=np.resize(["a", "b"], 300), y=Y)
    model = logitkit.fit("y ~ x + shop", known)
    new = known.assign(shop=np.resize(["a", "b", "new"], 300))
    as_reference = new.replace("new", "a")
    assert model.evaluate(new, unseen="reference").auc == model.evaluate(as_reference).auc
    assert model.evaluate(new, unseen="missing").auc == model.evaluate(new[new.shop != "new"]).auc
    assert model.explain(new.iloc[2], unseen="reference").equals(model.explain(as_reference.iloc[2]))
    for name in ("roc", "precision_recall", "calibration", "lift"):
        lines = (getattr(model.plot, name)(each, unseen="reference").lines[-1] for each in (new, as_reference))
        assert_array_equal(*(line.get_xydata() for line in lines))
    pyplot.close("all")
    model.report(tmp_path / "report.html", new, unseen="reference")
    assert f"{model.evaluate(as_reference).auc:.3f}" in (tmp_path / "report.html").read_text()


class Recorder(FitCallback):
    def __init__(self, stop_after=None):
        self.seen = []
        self.stop_after = stop_after

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        if fitted_estimator is not None and context.task_name == "iteration":
            self.seen.append(fitted_estimator.predict_proba(X))
        return len(self.seen) == self.stop_after


@pytest.mark.parametrize("y", [Y, THREE])
@pytest.mark.parametrize("settings", [{}, {"solver": "lbfgs"}, {"l1_ratio": 1}, {"solver": SGD(0.01), "max_iter": 4}])
def test_a_callback_sees_each_iteration_and_can_stop_the_fit(settings, y):
    with quietly():
        model = LogisticRegression(**settings).set_callbacks(recorder := Recorder()).fit(X, y)
        short = LogisticRegression(**settings | {"max_iter": 2}).fit(X, y)
        stopped = LogisticRegression(**settings).set_callbacks(Recorder(2)).fit(X, y)
    assert len(recorder.seen) == model.n_iter_[0] > 2
    assert_allclose(recorder.seen[1], short.predict_proba(X))
    assert_allclose(recorder.seen[-1], model.predict_proba(X))
    assert_array_equal(stopped.coef_, short.coef_)
    assert not stopped.converged_


def test_scikit_learns_monitor_records_a_falling_loss():
    model = LogisticRegression().set_callbacks(monitor := ScoringMonitor(scoring_train="neg_log_loss")).fit(X, Y)
    scores = monitor.get_logs().train_scores_as_pandas["neg_log_loss"].dropna()
    assert scores.min() < scores.max() == pytest.approx(-metrics.log_loss(Y, model.predict_proba(X)), rel=1e-2)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression("l1", l1_ratio=0.0), "Inconsistent"),
        (LogisticRegression("l2", l1_ratio=0.5), "Inconsistent"),
        (LogisticRegression(None, C=2), "ignore the C"),
        (LogisticRegression(None, l1_ratio=1), "ignore the C"),
        (LogisticRegressionCV(penalty="l1", l1_ratios=[0.5]), "only used"),
    ],
)
def test_settings_that_contradict_are_named(model, message):
    with pytest.warns(LogitkitWarning, match=message) as caught:
        model.fit(X, Y)
    assert caught[0].filename == __file__


def test_settings_that_agree_pass_in_silence():
    with warnings.catch_warnings(action="error"):
        fits = [sklearn.clone(LogisticRegression("l1", **ratio)).fit(X, Y).coef_ for ratio in ({}, {"l1_ratio": 1})]
    assert_array_equal(*fits)


@pytest.mark.parametrize(
    "model",
    [LogisticRegression("elasticnet"), LogisticRegressionCV(penalty="elasticnet"), LogisticRegressionCV(penalty=None)],
)
def test_a_penalty_that_is_not_fully_stated_is_refused(model):
    with pytest.raises(SettingError, match="penalty="):
        model.fit(X, Y)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_no_penalty_may_be_among_the_candidates(l1_ratio):
    Cs = [1e-4, np.inf, 1e-3, 1e-5]
    model = LogisticRegressionCV(Cs=Cs, l1_ratios=[l1_ratio], use_legacy_attributes=False).fit(X, Y)
    assert np.inf == model.C_ and model.n_iter_.shape == (5, 1, 4) and model.n_iter_[:, 0, 1].min() > 1
    assert_allclose(model.Cs_, Cs)
    assert_allclose(coefficients(model), plain_newton(X, Y), 1e-6)
    expected = cross_val_score(LogisticRegression(C=np.inf), X, Y, scoring="neg_log_loss")
    assert_allclose(model.scores_[:, 0, 1], expected, 1e-5)


@pytest.mark.parametrize("scale", [1e-3, 1, 200])
def test_a_grid_keeps_its_count_and_slides_to_hold_the_best(scale):
    model = LogisticRegressionCV().fit(X * scale, Y)
    assert model.n_iter_.shape == (1, 5, 10) and model.C_[0] in model.Cs_[1:-1]
    assert (model.Cs_[0] == pytest.approx(1e-4)) == (scale == 1)


def test_a_splitter_may_read_x():
    class ByValue(KFold):
        def split(self, X, y=None, groups=None):
            yield np.flatnonzero(X.x < 0), np.flatnonzero(X.x >= 0)

    model = LogisticRegressionCV(Cs=[1], cv=ByValue()).fit(FRAME, Y)
    train = FRAME.x < 0
    p = LogisticRegression().fit(FRAME[train], Y[train]).predict_proba(FRAME[~train])
    assert_allclose(model.scores_[1], -metrics.log_loss(Y[~train], p), 1e-5)


@pytest.mark.filterwarnings("ignore:The least populated", "ignore:Only one class")
@pytest.mark.parametrize("refit", [True, False])
def test_a_class_may_have_fewer_rows_than_there_are_folds(refit):
    y = X[:, 0].argsort().argsort() >= 297
    model = LogisticRegressionCV(Cs=[1], cv=5, scoring="roc_auc", refit=refit).fit(X, y)
    assert np.isnan(model.scores_[True]).sum() == 2 and model.score(X, y) > 0.95
    assert np.isfinite(fit_path(X, y, folds=10, n_lambdas=5).cv_mean).all()
    with pytest.raises(DataError, match="undefined in every fold"):
        LogisticRegressionCV(cv=[(np.arange(300), np.flatnonzero(~y))], scoring="roc_auc").fit(X, y)


@pytest.mark.parametrize("weighs", [True, False])
def test_metadata_reaches_the_splitter_and_the_scorer(weighs):
    weight = 1.0 + np.arange(300) % 3 * Y
    groups = np.arange(300) // 10
    splits = list(GroupKFold(3).split(X, Y, groups))
    expected = []
    for train, test in splits:
        p = LogisticRegression().fit(X[train], Y[train], weight[train]).predict_proba(X[test])[:, 1]
        expected.append([-metrics.brier_score_loss(Y[test], p, sample_weight=weight[test] if weighs else None)])
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = metrics.get_scorer("neg_brier_score").set_score_request(sample_weight=weighs)
        model = LogisticRegressionCV(Cs=[1], cv=GroupKFold(3), scoring=scorer).set_fit_request(sample_weight=True)
        make_pipeline(model).fit(X, Y, sample_weight=weight, groups=groups)
        outer = cross_validate(LogisticRegressionCV(Cs=[1], cv=GroupKFold(3)), X, Y, params={"groups": groups})
    assert_allclose(model.scores_[1], expected, 1e-5)
    assert np.isfinite(outer["test_score"]).all()
    with pytest.raises(SettingError, match="enable_metadata_routing"):
        model.fit(X, Y, other=1)
