"""Dask frames, above all those whose rows come in another order each time that they are computed."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose
from support import coefficients, plain_newton, problem

import logitkit
from logitkit import LogisticRegression
from logitkit.errors import DataError

X, Y = problem(3000, 2)
KEYS = np.random.default_rng(0).permutation(3000)
FRAME = pd.DataFrame({"key": KEYS, "u": X[:, 0], "v": X[:, 1], "y": Y, "w": 1.0 + KEYS % 3})
SPREAD = dd.from_pandas(FRAME, npartitions=6)
SHUFFLES = {
    "none": lambda: SPREAD,
    "shuffle": lambda: SPREAD.shuffle("key"),
    "merge": lambda: SPREAD[["key", "u", "v"]].merge(SPREAD[["key", "y", "w"]].repartition(npartitions=5), on="key"),
    "sort": lambda: SPREAD.assign(tie=SPREAD.key % 50).sort_values("tie"),
    "index": lambda: SPREAD.assign(tie=SPREAD.key % 50).set_index("tie"),
    "filtered": lambda: (shuffled := SPREAD.shuffle("key"))[shuffled.w > 0].reset_index(drop=True),
}


def check_pairing(frame):
    model = LogisticRegression().fit(frame[["u", "v"]], frame.y, frame.w)
    assert_allclose(coefficients(model), plain_newton(X, Y, 1, FRAME.w.to_numpy()), atol=1e-5)
    expected = np.average(model.predict(FRAME[["u", "v"]]) == Y, weights=FRAME.w)
    assert model.score(frame[["u", "v"]], frame.y, frame.w) == pytest.approx(expected)


@pytest.mark.parametrize("how", SHUFFLES)
def test_rows_stay_paired(how):
    check_pairing(SHUFFLES[how]())


@pytest.mark.filterwarnings("ignore")
def test_rows_stay_paired_on_a_cluster():
    with Client(processes=False, n_workers=2, threads_per_worker=1, dashboard_address=None):
        for make in SHUFFLES.values():
            check_pairing(make())


@pytest.mark.parametrize(
    "split",
    [
        lambda frame: (frame[["u", "v"]].values, frame.y.values),
        lambda frame: (frame[["u", "v"]].to_dask_array(lengths=True), frame.y),
        lambda frame: (frame[["u", "v"]], frame.y.compute()),
        lambda frame: (frame[["u", "v"]], SPREAD.y),
    ],
)
def test_rows_of_different_shuffles_are_refused(split):
    with pytest.raises(DataError, match="paired wrongly"):
        LogisticRegression().fit(*split(SHUFFLES["shuffle"]()))


def test_one_array_of_a_shuffled_frame_stays_paired():
    values = SHUFFLES["shuffle"]()[["u", "v", "y"]].to_dask_array(lengths=True)
    model = LogisticRegression().fit(values[:, :2], values[:, 2])
    assert_allclose(coefficients(model), plain_newton(X, Y, 1), atol=1e-5)


@pytest.mark.parametrize("how", ["none", "shuffle"])
@pytest.mark.parametrize("flag", ["bool", "boolean", "Int64", "bool[pyarrow]"])
def test_boolean_and_nullable_columns_fit(flag, how):
    frame = SHUFFLES[how]()
    frame = frame.assign(u=frame.u.astype("Float64"), v=(frame.v > 0).astype(flag), y=(frame.y > 0).astype(flag))
    model = LogisticRegression().fit(frame[["u", "v"]], frame.y)
    plain = np.column_stack([X[:, 0], X[:, 1] > 0])
    assert_allclose(coefficients(model), plain_newton(plain, Y, 1), atol=1e-5)
    z = model.decision_function(frame[["u", "v"]]).compute()
    assert_allclose(np.sort(z), np.sort(plain @ model.coef_[0] + model.intercept_))
    with pytest.raises(DataError, match="missing value"):
        model.fit(frame.assign(u=frame.u.mask(frame.key == 7))[["u", "v"]], frame.y)


@pytest.mark.parametrize("outcome", ["y", "w"])
def test_a_model_predicts_lazily_beside_its_rows(outcome):
    whole = FRAME.assign(g=np.resize(["a", "b", None], 3000), row=range(3000))
    model = logitkit.fit(f"{outcome} ~ u + g", whole)
    frame = dd.from_pandas(whole, npartitions=4)
    frame = frame[frame.row > 1000]  # Which leaves a partition empty.
    for options in [{}, {"kind": "log-odds"}, *[{"interval": True}] * (outcome == "y")]:
        found = model.predict(frame, **options).compute()
        assert_allclose(found, np.asarray(model.predict(whole, **options))[found.index])
    found = model.predict_class(frame).compute()
    assert_allclose(found.astype(float), model.predict_class(whole)[found.index].astype(float))
    assert model.evaluate(frame).log_loss == pytest.approx(model.evaluate(whole[1001:]).log_loss)
