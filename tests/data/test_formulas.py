"""Designs are judged by formulaic's."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from support import fuzz

import logitkit
from logitkit.data.files.reading import AUTOMATIC
from logitkit.data.opening import open_dataset
from logitkit.data.specification import Specification
from logitkit.errors import DataError, FormulaError
from logitkit.matrix.matrices import dense


def table(n):
    rng = np.random.default_rng(0)
    columns = {"a": rng.choice(list("pqr"), n), "b": rng.choice(list("uv"), n), "k": rng.integers(1, 4, n)}
    return pd.DataFrame(columns | {"x": rng.uniform(1, 9, n), "体 重": rng.normal(size=n), "y": rng.integers(0, 2, n)})


SMALL, LARGE = table(200), table(60_000)


def dataset_of(formula, data):
    with open_dataset(formula, data, Specification(), AUTOMATIC) as dataset:
        return dataset


def design(formula, data):
    dataset = dataset_of(formula, data)
    first = not dataset.schema.intercept
    return dataset.schema.names[first:], dense(dataset.observations.rows.design(dataset.schema).matrix())[:, first:]


@pytest.mark.parametrize("data", [SMALL, LARGE], ids=["dummies", "codes"])
@pytest.mark.parametrize(
    "terms",
    [
        "a * b * x", "a:b", "a + a:b", "b:a + a + b", "0 + a + b", "a:b - 1", "a / x", "x:b + a:x",
        "a*b - a", ". - k", "1",
        "(a + b + x)**2", "a:b:x + x", "C(k) * np.log(x)", "I(x**2/3) + {x+1} + I(x > 3)",
        "exp(`体 重` / 2):a + np.sqrt(x)",
        "a * poly(x,3)", "poly(x, 2, raw=True):poly(k, 2):b", "bs(x, df=5)", "center(x) + scale(k)",
        "C(a, contr.treatment('q')) * b", "C(a, levels=['r', 'p', 'q'])",
    ],
)  # fmt: skip
def test_names_and_columns(terms, data):
    names, matrix = design(f"y ~ {terms}", data)
    expected = formulaic.model_matrix(f"y ~ {terms}", data).rhs
    assert names == list(expected.columns)
    np.testing.assert_allclose(matrix, expected.to_numpy(float), atol=1e-9)


def test_natural_splines_are_rs():
    """`splines::ns(c(1, 2, 4, 7, 11, 16), df = 3)` in R, and its prediction at 20."""
    dataset = dataset_of("y ~ ns(x, 3)", {"x": [1, 2, 4, 7, 11, 16], "y": [0, 1] * 3})
    got = [dataset.observations.rows.replacing("x", x).design(dataset.schema).matrix()[0, 1:] for x in (4, 20)]
    np.testing.assert_allclose(
        got, [[-0.104339517, 0.549793601, -0.342264291], [-0.77941693, 0.501931858, 1.277485072]], atol=1e-8
    )


def test_cardinal_splines_span_formulaics():
    ours, theirs = design("y ~ cr(x, df=5)", SMALL)[1], formulaic.model_matrix("0 + cr(x, df=5)", SMALL).to_numpy()
    np.testing.assert_allclose(ours[:, 1:], theirs[:, 1:], atol=1e-9)


@pytest.mark.parametrize(
    "term",
    ["I(__import__('os').getcwd())", "{x.sum()}", "np.save('f', x)", "I((lambda: 1)())", "C(a, print(1))", "I(x[0])"],
)
def test_a_formula_runs_no_code(term):
    with pytest.raises(FormulaError):
        logitkit.fit(f"y ~ {term}", SMALL)


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ("(" * 500 + "x" + ")" * 500, "nests"),
        ("log(" * 90 + "x" + ")" * 90, "nests"),
        ("(" + "+".join(f"I(x+{k})" for k in range(100)) + ")**6", "terms"),
        ("C(x):C(`体 重`)", "limit"),
        ("C(x)", "limit for standard errors"),
        ("poly(x, 1000000)", "degree"),
        ("x**2", r"I\(x\*\*2\)"),
        ("log(x - 2)", r"is nan in row \d+"),
        ("C(log(k - 2))", "cannot be computed in row"),
        ("x +", "ends"),
    ],
    ids=range(10),
)
def test_limits_and_slips(terms, message):
    with pytest.raises((FormulaError, DataError), match=message):
        logitkit.fit(f"y ~ {terms}", LARGE)


PIECES = [*"abxk+-*/:()`.,{}~^012'", "C(", "I(", "log(", "ns(", "poly(", "df=", "**", " == ", "y"]


def test_any_text_gives_a_model_or_our_own_error():
    def attempt(terms):
        assert logitkit.fit(f"y ~ {terms}", SMALL[:40]).n_obs == 40

    noise = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)
    sound = st.recursive(
        st.sampled_from(["a", "b", "x", "k", "C(k)", "log(x)", "ns(x, 2)", "."]),
        lambda inner: st.builds("({} {} {})".format, inner, st.sampled_from("+-*/:"), inner),
        max_leaves=4,
    )
    fuzz(attempt, noise | sound | st.builds(str.__add__, sound, noise), examples=600, least_accepted=80)


@pytest.mark.parametrize("formula", ["y ~ I(log(x) > 1)", "y ~ C(1 < sqrt(x))", "I(log(x) > 1) ~ y"])
def test_a_comparison_hides_no_value_that_cannot_be_computed(formula):
    with pytest.raises(DataError, match="row 2"):
        logitkit.fit(formula, {"y": [0, 1, 0, 1], "x": [1.0, 5.0, -1.0, 9.0]})


def test_a_power_of_one_column_is_refused_after_a_dot_too():
    data = {"y": [0, 1, 0, 1, 1, 0], "a": [1, 2, 3, 4, 5, 6], "b": [2, 1, 1, 3, 1, 4]}
    for formula, advice in ("y ~ . + a**2", r"I\(a\*\*2\)"), ("y ~ (a:b)**2", r"I\(\(a \* b\)\*\*2\)"):
        with pytest.raises(FormulaError, match=advice):
            logitkit.fit(formula, data)
    model = logitkit.fit("y ~ I(a > 1 and a < 6 and b < 3) - 1", data)
    assert model.coef == pytest.approx([np.log(2)])
