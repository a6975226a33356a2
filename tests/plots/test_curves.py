"""The lines, scales and names of loss curves, coefficient traces and penalty paths."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import problem

import logitkit
from logitkit import LogisticRegression, plots
from logitkit.errors import DataError, SettingError
from logitkit.estimators.path import Path
from logitkit.plots import convergence, style
from logitkit.solvers import BFGS, History


class Recorded(History):
    loss = passes = time = None

    def __init__(self, loss, end=3.0):
        self.loss = np.array(loss, float)
        self.passes = np.linspace(0, end, len(loss))
        self.time = self.passes * 2

    def __len__(self):
        return len(self.loss)


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    return ax.get_legend() and [text.get_text() for text in ax.get_legend().get_texts()]


def has_whole_ticks(ax):
    return (ax.get_xticks() % 1 == 0).all()


@pytest.mark.parametrize(
    ("against", "clock", "name"),
    [("iteration", [0, 1, 2], "Iteration"), ("passes", [0, 1.5, 3], "Passes"), ("time", [0, 3, 6], "Seconds")],
)
def test_the_loss_is_drawn_against_the_chosen_clock(ax, against, clock, name):
    plots.loss_curves(Recorded([9, 5, 4], 3), ax=ax, against=against)
    assert_array_equal(ax.lines[0].get_data(), [clock, [9, 5, 4]])
    assert name in ax.get_xlabel() and ax.get_ylabel() == "Loss"
    assert legend(ax) is None and ax.get_yscale() == ax.get_xscale() == "linear"
    assert ax.lines[0].get_marker() == "."
    if against != "time":
        assert has_whole_ticks(ax) == (against == "iteration")


@pytest.mark.parametrize("optimum", [0.0, 3.0, 4e6])
def test_a_gap_stays_on_the_log_scale_when_the_optimum_is_reached(ax, optimum):
    plots.loss_curves(Recorded(optimum + np.array([5, 1, 0, -1e-9])), ax, optimum=optimum)
    gap = ax.lines[0].get_ydata()
    assert gap[:2].tolist() == [5, 1]
    assert 1e-17 < gap[2] / (optimum or 1) < 1e-12 and gap[3] == gap[2]
    assert ax.get_yscale() == "log" and "above" in ax.get_ylabel()


@pytest.mark.parametrize(("loss", "scale"), [([900, 90], "linear"), ([0.9, 0.5], "linear"), ([20, 0.2], "log")])
def test_a_loss_that_falls_by_decades_has_a_log_scale(ax, loss, scale):
    assert plots.loss_curves(Recorded(loss), ax).get_yscale() == scale


@pytest.mark.parametrize(
    ("against", "ends", "scale"),
    [
        ("iteration", (2, 200), "symlog"),
        ("passes", (200, 2), "symlog"),
        ("time", (2, 200), "linear"),
        ("passes", (20, 200), "linear"),
        ("iteration", (0, 10), "linear"),
    ],
)
def test_a_short_run_stays_visible_beside_a_long_one(ax, against, ends, scale):
    plots.loss_curves([Recorded(np.linspace(9, 8, end + 1), end) for end in ends], ax, against=against)
    assert ax.get_xscale() == scale
    assert scale == "linear" or ax.get_xlim()[0] == 0
    assert [line.get_marker() == "." for line in ax.lines] == [end < 100 for end in ends]
    assert legend(ax) == ["fit 1", "fit 2"]


def test_fits_are_named_by_their_solvers_and_numbered_only_if_those_repeat():
    fits = [LogisticRegression(solver=solver) for solver in ("gd", BFGS(), "gd", "newton")]
    assert convergence.named(tuple(fits)) == dict(zip(["gd 1", "BFGS", "gd 3", "newton"], fits, strict=True))
    assert convergence.named({0.5: fits[0]}) == {"0.5": fits[0]}


def test_only_fits_and_known_clocks_are_drawn():
    with pytest.raises(DataError, match="got LogisticRegression"):
        plots.loss_curves(LogisticRegression(), mock.MagicMock())
    with pytest.raises(SettingError, match="passes"):
        plots.loss_curves(Recorded([2, 1]), mock.MagicMock(), against="loss")


def test_traces_name_the_coefficients_that_end_largest(ax):
    model = LogisticRegression(solver="gd").fit(*problem(100, 12))
    route = model.history_.route()
    sizes = np.abs(route[-1])
    named = sizes >= np.sort(sizes)[-len(style.COLOURS)]
    plots.coefficient_traces(model, ax)
    assert_array_equal([line.get_ydata() for line in ax.lines], [*route.T[~named], *route.T[named]])
    assert legend(ax) == [f"x{j}" if j else "Intercept" for j in np.flatnonzero(named)]


def test_traces_of_three_classes_name_the_class(ax):
    X, y = problem(60, 1)
    model = LogisticRegression().fit(pd.DataFrame({"age": X[:, 0]}), y + (np.arange(60) % 3 == 0))
    route = model.history_.route()
    plots.coefficient_traces(model, ax)
    names = ["Intercept", "age"]
    assert {line.get_label(): line.get_ydata().tolist() for line in ax.lines} == {
        f"{names[j]}, class {k}": route[:, k, j].tolist() for k, j in np.ndindex(route.shape[1:])
    }
    assert has_whole_ticks(ax)


def test_traces_of_a_model_bear_its_terms(ax):
    X, y = problem(60, 3)
    model = logitkit.fit("y ~ a + b + c", pd.DataFrame(X, columns=list("abc")).assign(y=y))
    assert legend(plots.coefficient_traces(model, ax)) == ["Intercept", "a", "b", "c"]


def path_of(coef, **fields):
    terms = [f"t{j}" for j in range(coef.shape[-1])]
    return Path(0.5 ** np.arange(len(coef)), coef, coef[..., 0], np.array(["no", "yes", "maybe"]), terms, **fields)


def test_a_path_names_those_that_enter_first_and_among_them_the_largest(ax):
    entry = np.array([3, 1, 1, 2, 9, 3, 3, 2, 3, 3, 1, 3])
    last = np.array([1, 2, -7, 4, 5, -6, 3, 8, 9, -10, 5, 11])
    coef = (np.arange(4)[:, None] >= entry) * last
    order = sorted(np.flatnonzero(entry < 4), key=lambda j: (entry[j], -abs(last[j])))
    named, grey = np.split(order, [len(style.COLOURS)])
    path_of(coef).plot(ax)
    assert legend(ax) == [f"t{j}" for j in named]
    assert_array_equal([line.get_ydata() for line in ax.lines], coef.T[[*grey, *named]])
    assert ax.get_xscale() == "log" and ax.xaxis_inverted()


def test_a_path_of_three_classes_names_the_class(ax):
    coef = np.zeros((2, 3, 2))
    coef[1, 1, 0], coef[1, 2, 1] = 2, 1
    assert legend(path_of(coef).plot(ax)) == ["t0 (yes)", "t1 (maybe)"]


def test_the_validation_curve_has_a_band_of_one_standard_error_and_marks_the_choices(ax):
    mean, se = np.array([5.0, 3.0]), np.array([0.25, 2.0])
    path_of(np.ones((2, 1)), cv_mean=mean, cv_se=se, lambda_min=0.5, lambda_1se=1.0).plot_cv(ax)
    corners = np.unique(ax.collections[0].get_paths()[0].vertices, axis=0)
    assert_allclose(corners, [[0.5, 1], [0.5, 5], [1, 4.75], [1, 5.25]])
    assert {line.get_label(): line.get_xdata()[0] for line in ax.lines[1:]} == {"lambda_min": 0.5, "lambda_1se": 1}
    assert len(legend(ax)) == 3
    with pytest.raises(SettingError, match="folds"):
        path_of(np.ones((2, 1))).plot_cv(ax)
