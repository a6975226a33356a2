from functools import partial

import numpy as np
import pytest
from scipy import sparse
from support import coefficients, plain_newton, problem

from logitkit import LogisticRegression
from logitkit.errors import DataError, SettingError

FORMATS = ["csr", "csc", "coo", "lil", "dok", "bsr"]


@pytest.mark.parametrize(
    "store",
    [
        *(lambda X, kind=kind: X.astype(kind) for kind in (bool, np.int64, np.float16, ">f8", object)),
        *(lambda X, kind=kind: sparse.coo_array(X).asformat(kind) for kind in FORMATS),
        lambda X: sparse.csr_matrix(X.astype(bool)),
        lambda X: X.tolist(),
    ],
)
def test_storage_does_not_change_the_fit(store):
    X, y = problem()
    X = (X > 0) * 1.0
    np.testing.assert_allclose(coefficients(LogisticRegression().fit(store(X), y)), plain_newton(X, y, 1), atol=1e-7)


def test_the_callers_arrays_are_left_alone():
    X, y = problem()
    X = sparse.csr_array(X + [0, 2000, 0, 0])
    X.indices[:4], X.data[:4] = X.indices[3::-1].copy(), X.data[3::-1].copy()
    arrays = X.data, X.indices, X.indptr, y, np.ones(len(y)), np.zeros(len(y))
    before = [array.copy() for array in arrays]
    LogisticRegression(class_weight="balanced").fit(X, *arrays[3:])
    assert all(map(np.array_equal, arrays, before, strict=True))


@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n", [100, 50_000])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "limit")])
def test_a_bad_value_is_located(value, word, n, store, C):
    X, y = problem(n)
    X[77:79, 2], y[77:79] = value, (0, 1)
    with pytest.raises(DataError, match=f"{word}.*row 77, column 2"):
        LogisticRegression(C=C).fit(store(X), y)


def test_a_bad_value_is_refused_at_predict_time():
    X, y = problem()
    model = LogisticRegression().fit(X, y)
    X[5, 1] = np.nan
    with pytest.raises(DataError, match="row 5, column 1"):
        model.predict(X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0, 1, 0]}, "4 and 3"),
        ({"y": [0, 1, np.nan, 1]}, "row 2"),
        ({"y": np.array(["a", None, "b", "a"])}, "row 1"),
        ({"y": [0.5, 1.2, 0.1, 3.3]}, "continuous"),
        ({"sample_weight": [1, 1, -1, 1]}, "negative in row 2"),
        ({"sample_weight": [0, 0, 0, 0]}, "zero in every row"),
        ({"offset": [0, np.inf, 0, 0]}, "offset.*row 1"),
    ],
)
def test_bad_responses_are_named(arguments, message):
    with pytest.raises(DataError, match=message):
        LogisticRegression().fit(np.eye(4), **{"y": [0, 1, 0, 1]} | arguments)


@pytest.mark.parametrize("settings", [{"C": 0}, {"C": np.nan}, {"solver": "x"}, {"n_jobs": 0}, {"l1_ratio": 2}])
def test_bad_settings_are_named(settings):
    with pytest.raises(SettingError, match=next(iter(settings))):
        LogisticRegression(**settings).fit(*problem())


@pytest.mark.parametrize("bad", [-1, 300, 10**9])
@pytest.mark.parametrize(
    ("form", "field"),
    [
        ("csr", "indices"),
        ("csc", "indices"),
        ("csc", "indptr"),
        ("bsr", "indices"),
        ("coo", "row"),
        ("coo", "col"),
        ("lil", "rows"),
    ],
)
def test_a_bad_index_in_any_sparse_format_is_an_error(form, field, bad):
    X, y = problem(300, 4)
    damaged = sparse.csr_array(X).asformat(form)
    model = LogisticRegression().fit(damaged, y)
    indices = getattr(damaged, field)
    (indices[2] if form == "lil" else indices)[2] = bad - 1 if field == "indptr" else bad
    for use in model.predict, partial(LogisticRegression().fit, y=y):
        with pytest.raises(DataError, match="damaged sparse"):
            use(damaged)
