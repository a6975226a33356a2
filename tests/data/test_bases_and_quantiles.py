"""Polynomials, splines and the summaries that place them, judged by NumPy and SciPy."""

import numpy as np
import pytest
from scipy.interpolate import BSpline, CubicSpline

from logitkit.data.formula import summaries
from logitkit.data.formula.expressions import evaluate
from logitkit.data.formula.summaries import ColumnSummary
from logitkit.data.formula.variables import VariableSpec
from logitkit.data.observations import Sample
from logitkit.data.rows import Rows
from logitkit.data.tables.columns import Numbers
from logitkit.errors import DataError, FormulaError
from logitkit.matrix import Response
from logitkit.matrix.sources.held import Held

rng = np.random.default_rng(8)
X = rng.gamma(3, 2.5, 61).round(1) + 3
REPEATS = rng.integers(1, 5, 61)
SHARES = np.linspace(0, 1, 24)


def rows(x, w):
    return Rows({"x": Numbers(np.array(x, float)), "w": Numbers(np.array(w, float))}, len(x), len(x), None, None, {})


def parts(x, w=None):
    w = np.ones(len(x)) if w is None else w
    return Held([rows(x[k::3], w[k::3]) for k in range(min(3, len(x)))])


def basis(text, x=X, at=None, w=None):
    variable = VariableSpec.parse(text, str).learn(parts(x, w), set(), repeats=() if w is None else ["w"])
    columns = {"x": Numbers(np.array(x if at is None else at, float))}
    return np.column_stack([evaluate(tree, columns) for tree in variable.columns.values()])


def close(found, expected):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("w", [None, REPEATS], ids=["once", "repeated"])
@pytest.mark.parametrize(("few", "bins"), [(1000, 4096), (20, 5), (2, 2)])
def test_summaries_of_parts_are_those_of_the_whole(w, few, bins, monkeypatch):
    monkeypatch.setattr(summaries, "_FEW", few)
    monkeypatch.setattr(summaries, "_BINS", bins)
    x = X - 9
    whole = x if w is None else x.repeat(w)
    values = ColumnSummary(("column", "x"), parts(x, w), () if w is None else ["w"])
    close([values.count, values.mean, values.low, values.high], [len(whole), whole.mean(), x.min(), x.max()])
    close([values.deviation(), values.deviation(1)], [whole.std(), whole.std(ddof=1)])
    close(values.quantiles(SHARES), np.quantile(whole, SHARES))
    close(values.distinct(), np.unique(x))


def test_the_smallest_columns_have_summaries_too():
    for x in ([5.0], [5.0, 8.0], [5.0, 8.0, 6.0]):
        values = ColumnSummary(("column", "x"), parts(x))
        close(values.quantiles(SHARES), np.quantile(x, SHARES))
        close(values.deviation(1), np.std(x, ddof=1) if x[1:] else 0.0)


def test_streamed_distinct_values_are_limited(monkeypatch):
    monkeypatch.setattr(summaries, "_MOST_DISTINCT", 300)
    assert len(ColumnSummary(("column", "x"), parts(range(300))).distinct()) == 300
    with pytest.raises(DataError, match="Give knots"):
        ColumnSummary(("column", "x"), parts(range(301))).distinct()


def test_a_samples_quantiles_repeat_its_rows():
    y = np.zeros(len(X))
    close(Sample(rows(X, X), Response(y)).quantiles("x", SHARES), np.quantile(X, SHARES))
    for x, w in [(X, REPEATS), (X[:5], [2, 1, 3, 1, 1]), (X[:4], [1, 1, 2, 1])]:
        sample = Sample(rows(x, w), Response(y, repeats=np.array(w, float)))
        close(sample.quantiles("x", SHARES), np.quantile(x.repeat(w), SHARES))


def test_centring_and_scaling():
    close(basis("center(x)")[:, 0], X - X.mean())
    close(basis("scale(x)")[:, 0], (X - X.mean()) / X.std(ddof=1))
    close(basis("scale(x)", [4, 4, 4], at=[7]), [[3.0]])


@pytest.mark.parametrize("unit", [1e-60, 1.0, 1e60])
def test_polynomials_are_orthonormal_in_any_unit(unit):
    whole = X.repeat(REPEATS)
    q, r = np.linalg.qr(np.vander(whole - whole.mean(), 7, increasing=True))
    expected = (q * np.sign(r.diagonal()))[:, 1:]
    close(basis("poly(x, 6)", X * unit, whole * unit, REPEATS), expected)
    close(basis("poly(x)", whole * unit), expected[:, :1])


def test_a_polynomial_needs_more_values_than_its_degree():
    close(basis("poly(x, 10, raw=True)"), X[:, None] ** np.arange(1, 11))
    for x in ([1, 2, 4], [1, 2, 4] * 5, [1, 2, 2.0001] * 5):
        columns = basis("poly(x, 2)", x)
        close(columns.T @ columns, np.eye(2))
    for x in ([1, 2], [1], [0.1, 0.7] * 9, [3] * 9):
        with pytest.raises(FormulaError, match="degree 2 needs more than 2 distinct"):
            basis("poly(x, 2)", x)


def straight_beyond(spline, at):
    inside = at.clip(X.min(), X.max())
    return (spline(inside) + spline(inside, 1) * (at - inside)[:, None])[:, 1:]


AT = np.concatenate([X, [-4.0, 50.0]])


@pytest.mark.parametrize(
    ("options", "degree", "inner"),
    [("", 3, []), ("df=6", 3, [0.25, 0.5, 0.75]), ("df=2, degree=1", 1, [0.5]), ("df=7, degree=5", 5, [1 / 3, 2 / 3])],
)
def test_b_splines_are_scipys_with_knots_at_quantiles(options, degree, inner):
    knots = np.pad(np.quantile(X, [0, *inner, 1]), degree, "edge")
    spline = BSpline(knots, np.eye(len(knots) - degree - 1), degree)
    close(basis(f"bs(x, {options})", at=AT), straight_beyond(spline, AT))


def natural(knots):
    return straight_beyond(CubicSpline(knots, np.eye(len(knots)), bc_type="natural"), AT)


def test_cardinal_splines_have_their_knots_among_distinct_values():
    for options, n_knots in [("", 3), ("df=2", 2), ("df=5", 5), ("df=4, constraints='center'", 5)]:
        close(basis(f"cr(x, {options})", at=AT), natural(np.quantile(np.unique(X), np.linspace(0, 1, n_knots))))
    close(basis("cr(x, knots=[12, 8])", at=AT), natural([X.min(), 8, 12, X.max()]))


def test_natural_splines_span_scipys():
    tied = np.concatenate([X, np.full(99, X.min())])
    for options, x, placed_by, df in [("", X, X, 1), ("df=4", X, X, 4), ("df=3", tied, np.unique(X), 3)]:
        found, expected = basis(f"ns(x, {options})", x, AT), natural(np.quantile(placed_by, np.linspace(0, 1, df + 1)))
        assert found.shape == expected.shape
        close(found @ np.linalg.lstsq(found, expected)[0], expected)


def test_columns_are_numbered_as_formulaic_numbers_them():
    for text, first in [("poly(x, 3)", 1), ("poly(x, 3, True)", 0), ("ns(x, 3)", 1)]:
        labels = VariableSpec.parse(text, str).learn(parts(X), set()).columns
        assert list(labels) == [f"[{first + k}]" for k in range(3)]


def test_degrees_and_knots_are_limited():
    x = np.arange(40.0)
    assert basis("ns(x, df=30)", x).shape == basis(f"ns(x, knots={list(range(1, 30))})", x).shape == (40, 30)
    for text, message in [
        *((f"poly(x, {degree})", f"from 1 to 10; got {degree}") for degree in (0, 11, 2.5)),
        *((f"ns(x, {df})", "from 1 to 30") for df in (0, 31)),
        *((f"bs(x, degree={degree})", "from 1 to 5") for degree in (0, 6)),
        ("bs(x, 2)", "from 3 to 30"),
        ("cr(x, 1)", "from 2 to 30"),
        *((f"ns(x, knots={knots})", "distinct and inside") for knots in ([0], [39], [50], [5, 5], list(range(1, 31)))),
        ("ns(x, knots=3)", r"In ns\(x, knots=3\)"),
        ("ns(x, knots=[None, 1])", "In ns"),
    ]:
        with pytest.raises(FormulaError, match=message):
            basis(text, x)
    assert basis("ns(x, knots=[5, 5.25])", x).shape == (40, 3)
    assert basis("ns(x, knots=[5])", np.append(x, np.inf)).shape == (41, 1)


def test_knots_follow_the_unit_of_their_column():
    close(basis("bs(x, df=8)", X / 1000), basis("bs(x, df=8)"))
