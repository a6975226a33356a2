"""The public functions, the figures and the progress bar."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import problem

from logitkit import LogisticRegression, log_likelihood, logit, plots, sigmoid
from logitkit._support import progress
from logitkit.errors import DataError


def test_the_functions_are_safe_at_any_magnitude():
    assert sigmoid([-1000, 0, 1000]).tolist() == [0, 0.5, 1]
    assert logit([0, 0.5, 1]).tolist() == [-np.inf, 0, np.inf]
    assert log_likelihood([1, 0, 1, 0], [-1000, -np.inf, np.inf, 0], [2, 1, 1, 1]) == -2000 - np.log(2)
    with pytest.raises(DataError, match=r"1\.5"):
        logit(1.5)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_curves_and_traces_show_the_history(ax):
    model = LogisticRegression(solver="gd").fit(*problem())
    assert plots.loss_curves(model, ax) is plots.coefficient_traces(model, ax) is ax
    assert (ax.lines[0].get_ydata() == model.history_.loss).all()
    assert ax.lines[-1].get_ydata()[-1] == pytest.approx(model.coef_[0, -1])


def test_the_boundary_is_where_the_odds_are_even(ax):
    X, y = problem(p=2, seed=3, shift=0)
    model = LogisticRegression().fit(X, y)
    (contour,) = (part for part in plots.decision_boundary(model, X, y, ax).collections if hasattr(part, "levels"))
    line = contour.get_paths()[0].vertices
    np.testing.assert_allclose(model.decision_function(line), 0, atol=1e-9)


def test_the_sigmoid_is_the_models(ax):
    X, y = problem(p=1)
    model = LogisticRegression().fit(X, y)
    grid, curve = plots.sigmoid_curve(model, X, y, ax).lines[0].get_data()
    np.testing.assert_allclose(curve, model.predict_proba(grid[:, None])[:, 1])


@pytest.mark.parametrize("p", [1, 3])
def test_routes_end_at_the_optimum(ax, p):
    X, y = problem(p=p)
    fits = [LogisticRegression(solver=name).fit(X, y) for name in ("gd", "newton")]
    ends = [line.get_xydata()[-1] for line in plots.solver_routes(fits, X, y, ax).lines]
    np.testing.assert_allclose(ends, [ends[-1]] * 3, atol=1e-4)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    assert list(progress.tracked(range(5), "Epochs", 5)) == [0, 1, 2, 3, 4]
    assert ("Epochs" in stream.getvalue()) == terminal
