import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import linear_model
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import coefficients, plain_newton, problem

from logitkit import LogisticRegression, LogisticRegressionCV


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [LogisticRegression(), LogisticRegression(C=np.inf), LogisticRegression(l1_ratio=0.5), LogisticRegressionCV(Cs=3)]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "settings",
    [{}, {"alpha": 30}, {"class_weight": "balanced"}, {"class_weight": {"no": 3}}, {"fit_intercept": False}],
)
def test_changing_the_import_keeps_the_model(settings):
    X, y = problem()
    labels, weight = np.where(y, "no", "yes"), np.arange(len(y)) % 3 + 0.5
    ours = LogisticRegression(**settings).fit(X, labels, weight)
    theirs = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **settings).fit(X, labels, weight)
    for method in "predict_proba", "predict_log_proba", "decision_function":
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-7)
    assert (ours.predict(X) == theirs.predict(X)).all()


def test_search_calibration_and_pickling():
    X, y = problem()
    searches = [
        GridSearchCV(
            make_pipeline(StandardScaler(), model),
            {"logisticregression__alpha": [1e3, 1]},
            scoring="neg_log_loss",
        )
        for model in (LogisticRegression(), linear_model.LogisticRegression(tol=1e-10))
    ]
    ours, theirs = (CalibratedClassifierCV(search, cv=2).fit(X, y) for search in searches)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(ours)).predict_proba(X), theirs.predict_proba(X), atol=1e-5)


def test_metadata_routing_carries_weights_and_offsets():
    X, y = problem()
    weight, offset = np.arange(len(y)) % 3, np.sin(np.arange(len(y)))
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=True, offset=True)
        make_pipeline(model).fit(X, y, sample_weight=weight, offset=offset)
    np.testing.assert_allclose(coefficients(model), plain_newton(X, y, 1, weight, offset), atol=1e-7)


@pytest.mark.parametrize("names", [list("abcd"), [3, 2, 1, 0]])
def test_reordered_columns_are_refused(names):
    X, y = problem()
    frame = pd.DataFrame(X, columns=names)
    with pytest.raises(ValueError, match=r"order|columns"):
        LogisticRegression().fit(frame, y).predict(frame[names[::-1]])


def test_a_warm_start_at_the_optimum_stops_at_once():
    X, y = problem()
    assert LogisticRegression(warm_start=True).fit(X, y).fit(X, y).n_iter_[0] == 1
