"""Every operation of a formula, and every shape of term, scores alike in each export."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from routes import by_every_route

import logitkit
from logitkit.model.export.single import quick_scorer

rng = np.random.default_rng(0)
N = 600
DATA = pd.DataFrame({name: rng.choice(list("pq"), N) for name in "fgh"})
DATA = DATA.assign(a=rng.integers(1, 6, N), b=rng.integers(0, 5, N), x=rng.normal(size=N), y=rng.integers(2, size=N))
TERMS = [
    "x + f + C(a)",
    "f * g * h",
    "f:g:x + a:b",
    "I((a > 2) and (b > 1)) + I((a <= 2) or (b >= 4)) + I(a != 3) + I(not b) + I(a == b) + I(a < b)",
    "log2(a) + log10(a + b) + log1p(b) + sqrt(b) + exp(-x) + abs(x)",
    "sin(x) + cos(x) + floor(x) + minimum(a, b) + maximum(x, 0.5) + I(a**1.5 / (b + 1) - x)",
    "C(floor(a / 2)) * I(f == 'p')",
]


@pytest.mark.parametrize("terms", TERMS)
def test_each_export_agrees_with_predict(terms, tmp_path):
    model = logitkit.fit(f"y ~ {terms}", DATA)
    expected, *others = by_every_route(model, DATA[:40], tmp_path)
    for found in others:
        np.testing.assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.parametrize("terms", TERMS[:-1])
def test_an_ordinary_row_takes_the_quick_route(terms):
    model = logitkit.fit(f"y ~ {terms}", DATA, na_values={"b": [99]})
    score, rows = quick_scorer(model._result), DATA[:40].to_dict("records")
    np.testing.assert_allclose(np.array(list(map(score, rows)), float), model.predict(DATA[:40]), rtol=1e-10)
    assert (score(rows[0] | {"b": 99}) is None) == ("b" in model._result.schema.roles)


@pytest.mark.parametrize("sign", [-1, 1])
def test_one_extreme_row_is_0_or_1(sign):
    model = logitkit.fit("y ~ x", DATA)
    assert model.predict_one({"x": sign * 720 / model.coef[1]}) == pytest.approx(max(sign, 0), abs=1e-300)


def test_sql_adds_up_more_terms_than_sqlite_nests(sqlite):
    width = 1100
    X = rng.normal(size=(20, width))
    model = logitkit.LogisticRegression().fit(X, np.arange(20) % 2)
    database = sqlite
    row = ", ".join(f"{value!r} AS x{j + 1}" for j, value in enumerate(X[0].tolist()))
    assert database.execute(f"SELECT {model.model_.to_sql()} FROM (SELECT {row})").fetchone() == pytest.approx(
        (model.predict_proba(X)[0, 1],)
    )
    database.close()


def test_a_long_formula_is_cut_short_in_a_repr():
    assert repr(logitkit.fit("y ~ x", DATA)) == "<logitkit.Model y ~ x, 600 rows>"
    text = repr(logitkit.fit(f"y ~ {'x' * 300}", DATA.rename(columns={"x": "x" * 300})))
    assert text == f"<logitkit.Model y ~ {'x' * 196}…, 600 rows>"


@pytest.mark.parametrize("count", [2, 3, 7, 8, 9])
def test_onnx_finds_each_of_many_numbered_levels_and_no_other_number(count):
    levels = (rng.permutation(count) - 2.5).tolist()
    model = logitkit.fit(f"y ~ x + C(k, levels={levels})", DATA.assign(k=np.resize(levels, N)))
    rows = {"k": np.array([*levels, -9, -2.4, 99, np.inf, -np.inf, np.nan]), "x": np.zeros(count + 6)}
    expected = [*model.predict({"k": levels, "x": [0] * count}), *[np.nan] * 6]
    runner = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    np.testing.assert_allclose(runner.run(None, rows)[0], expected)
