"""Arrays of other libraries give NumPy's fit. Without a GPU, tensors on the CPU are forced down a device's path."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import problem

from logitkit import LogisticRegression, LogisticRegressionCV, fit_path
from logitkit.errors import DataError
from logitkit.estimators import inputs
from logitkit.matrix.storage import as_design, device, foreign


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["strict", "torch", "torch without doubles", "cuda", "cuda without doubles", "cupy"])
def send(request, monkeypatch):
    """Puts an array on a device. Its `atol` is how far the probabilities may then be off."""
    library = request.param.split()[0]
    xp = pytest.importorskip({"strict": "array_api_strict", "cuda": "torch"}.get(library, library))
    if library == "cuda" and not xp.cuda.is_available():
        pytest.skip("there is no GPU")
    if library == "torch":
        monkeypatch.setattr(inputs, "stays_on_device", foreign.is_foreign)
    lacks_doubles = "without" in request.param
    if lacks_doubles:
        monkeypatch.setattr(device, "has_doubles", lambda *_: False)
    where = {"device": xp.Device("device1")} if library == "strict" else {"device": "cuda"} if library == "cuda" else {}

    def send(values):
        return xp.asarray(values, **where)

    send.atol = 2e-5 if lacks_doubles else 2e-6
    return send


def data(n, p, classes):
    X, y = problem(n, p)
    return X.astype(np.float32), (y + (np.arange(n) % 3 == 0) * np.arange(n) // 3) % classes


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((8000, 12, 2), {}),
        ((8000, 12, 2), {"C": np.inf}),
        ((3000, 6, 3), {"C": np.inf}),
        ((900, 90, 12), {}),
        ((900, 90, 12), {"fit_intercept": False, "solver": "newton-cg"}),
        ((500, 1100, 2), {"C": 0.05}),
        ((900, 300, 2), {"l1_ratio": 0.9, "C": 0.1}),
        ((900, 10, 3), {"l1_ratio": 0.5, "standardize": True}),
    ],
)
def test_a_device_reaches_the_same_optimum(send, shape, settings):
    X, y = data(*shape)
    weight = 1.0 + np.arange(len(y)) % 3
    model = LogisticRegression(**settings, tol=3e-6).fit(send(X), send(y), sample_weight=send(weight))
    expected = LogisticRegression(**settings, tol=1e-8).fit(X, y, sample_weight=weight)
    assert model.converged_
    assert_allclose(model.predict_proba(send(X)), expected.predict_proba(X), atol=send.atol)


def test_offsets_years_and_errors_on_a_device(send):
    X, y = data(4000, 4, 2)
    X[:, 0] = np.round(X[:, 0] * 5 + 2000)
    offset = np.sin(np.arange(4000))
    found, expected = (LogisticRegression(C=np.inf).fit(rows, y, offset=offset).model_ for rows in (send(X), X))
    assert_allclose([found.coef, found.se], [expected.coef, expected.se], rtol=10 * send.atol)


def test_separation_and_aliasing_are_named_on_a_device(send):
    X, y = data(2000, 3, 2)
    X = np.c_[X, 2 * X[:, 0], y * (np.arange(2000) < 20)].astype(np.float32)
    with pytest.warns(UserWarning):
        model = LogisticRegression(C=np.inf).fit(send(X), y)
    assert (model.aliased_.tolist(), model.separated_.tolist()) == ([0, 3], [4])


def test_paths_and_folds_on_a_device(send):
    X, y = data(600, 8, 2)
    assert_allclose(fit_path(send(X), y, n_lambdas=8).coef, fit_path(X, y, n_lambdas=8).coef, atol=1e-3)
    found, expected = (LogisticRegressionCV(Cs=[0.01, 1], cv=3).fit(rows, y) for rows in (send(X), X))
    assert_allclose(found.scores_[1], expected.scores_[1], atol=1e-4)


def test_a_missing_value_on_a_device_is_named(send):
    X, y = data(300, 3, 3)
    X[7, 1] = np.nan
    with pytest.raises(DataError, match="row 7, column 1"):
        LogisticRegression().fit(send(X), y)


@pytest.mark.parametrize("classes", [2, 5])
def test_a_pass_brings_back_nothing_for_each_row(send, classes, monkeypatch):
    from logitkit.families import family_for
    from logitkit.matrix import Block, Response

    X, y = data(3000, 4, classes)
    block, family = Block(as_design(send(X), centred=True), Response(y * 1.0)), family_for(classes)
    sizes = []
    monkeypatch.setattr(device, "to_host", lambda each: sizes.append(np.prod(each.shape)) or foreign.to_host(each))
    x = np.full(family.size(5), 0.1)
    family.evaluate(x, block)
    family.hessian_times(x, x, block)
    assert 0 < max(sizes) <= 5 * classes


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "int8"])
def test_narrow_number_types(torch, dtype, forced, monkeypatch):
    if forced:
        monkeypatch.setattr(inputs, "stays_on_device", foreign.is_foreign)
    X, y = data(700, 70, 9)
    tensor = torch.asarray(X, device="cuda" if torch.cuda.is_available() else "cpu").to(getattr(torch, dtype))
    expected = LogisticRegression(tol=1e-8).fit(same := tensor.double().cpu().numpy(), y).predict_proba(same)
    assert_allclose(LogisticRegression(tol=1e-8).fit(tensor, y).predict_proba(tensor), expected, atol=2e-6)


def test_a_tensor_in_the_hosts_memory_is_read_in_place_and_needs_no_extra(torch, monkeypatch):
    monkeypatch.setitem(sys.modules, "array_api_compat", None)
    X, y = data(300, 4, 2)
    tensor = torch.nn.Parameter(torch.from_numpy(X))
    assert np.shares_memory(inputs.as_matrix(tensor), X)
    expected = LogisticRegression().fit(X, y)
    assert_array_equal(LogisticRegression().fit(tensor, torch.from_numpy(y)).coef_, expected.coef_)
    assert_array_equal(expected.model_.predict(tensor), expected.model_.predict(X))
    assert_allclose(LogisticRegression().fit(tensor.to_sparse(), y).coef_, expected.coef_, atol=1e-7)
