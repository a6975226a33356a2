"""The data behind the boundary, the sigmoid and the routes, judged by the estimator's own predictions."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from support import coefficients, problem, quietly

from logitkit import LogisticRegression, plots
from logitkit.errors import DataError, SettingError
from logitkit.plots import geometry, style

X, Y = problem(60, 4)
X = X * [1, 2, 3, 0.5] + [1, -4, 9, 2]
THREE = np.array(["a", "b", "c"])[Y + (X[:, 0] > 1.3)]


@pytest.fixture(autouse=True)
def coarse_grids(monkeypatch):
    monkeypatch.setattr(geometry, "_PIXELS", 21)
    monkeypatch.setattr(geometry, "_CONTOUR_POINTS", 15)


def drawn(figure, *arguments, **options):
    """Axes that only remember what they were given."""
    ax = mock.MagicMock(texts=[])
    assert figure(*arguments, ax=ax, **options) is ax
    return ax


def axis_names(ax):
    return ax.set.call_args.kwargs["xlabel"], ax.set.call_args.kwargs["ylabel"]


def at_means(X, features, values):
    rows = np.tile(X.mean(axis=0), (len(values), 1))
    rows[:, features] = values
    return rows


def assert_surrounds(grid, values):
    below, above = values.min() - grid[0], grid[-1] - values.max()
    assert below == pytest.approx(above)
    assert 0 < below < (np.ptp(values) or 1) / 2


@pytest.mark.parametrize(("y", "options"), [(Y, {}), (THREE, {"features": (2, 0)})])
def test_the_map_shades_each_class_where_it_is_likely(y, options):
    pair = list(options.get("features", (0, 1)))
    model = LogisticRegression().fit(X, y)
    ax = drawn(plots.decision_boundary, model, X, y, **options)
    (image,), placing = ax.imshow.call_args
    across, up = (np.linspace(*ends, len(image)) for ends in np.reshape(placing["extent"], (2, 2)))
    assert_surrounds(across, X[:, pair[0]])
    assert_surrounds(up, X[:, pair[1]])
    assert placing["origin"] == "lower"

    mesh = np.meshgrid(across, up)
    p = model.predict_proba(at_means(X, pair, np.reshape(mesh, (2, -1)).T))
    ink = p**2 @ (1 - np.array([to_rgb(colour) for colour in style.COLOURS[: p.shape[1]]]))
    depth = (1 - image.reshape(-1, 3)) / ink
    assert_allclose(depth, depth[0, 0])
    assert 0 < depth[0, 0] < 1

    assert ax.contour.call_count == p.shape[1] - 1
    for k, call in enumerate(ax.contour.call_args_list, 1):
        *where, lead, levels = call.args
        assert_allclose(where, mesh, atol=1e-12)
        assert_allclose(lead.ravel(), np.log(p[:, k] / np.delete(p, k, axis=1).max(axis=1)), atol=1e-9)
        assert levels == [0]

    for name, call in zip(model.classes_, ax.scatter.call_args_list, strict=True):
        assert_array_equal(call.args, X[y == name][:, pair].T)
        assert call.kwargs["label"] == str(name)
    assert len({call.kwargs["marker"] for call in ax.scatter.call_args_list}) == p.shape[1]
    assert axis_names(ax) == (f"x{pair[0] + 1}", f"x{pair[1] + 1}")
    assert ax.legend.called


@pytest.mark.parametrize(("intercept", "lines"), [(-0.5, 0), (0.0, 1), (0.5, 0)])
def test_a_boundary_is_drawn_only_where_the_class_changes(intercept, lines):
    model = LogisticRegression().fit(X, Y)
    model.coef_ = np.array([[0.01, 0, 0, 0]])
    model.intercept_ = np.array([intercept])
    assert drawn(plots.decision_boundary, model, X, Y).contour.call_count == lines


def test_probabilities_that_round_to_zero_leave_the_boundary_finite():
    model = LogisticRegression().fit(X, Y)
    model.coef_ = np.array([[1e4, 0, 0, 0]])
    assert np.isfinite(drawn(plots.decision_boundary, model, X, Y).contour.call_args.args[2]).all()


def test_many_classes_are_all_drawn():
    y = np.arange(60) % 7
    assert drawn(plots.decision_boundary, LogisticRegression().fit(X, y), X, y).scatter.call_count == 7


@pytest.mark.parametrize(
    ("figure", "shown", "width"),
    [(plots.decision_boundary, 2, width) for width in (2, 3, 4)]
    + [(plots.sigmoid_curve, 1, width) for width in (1, 2)],
)
def test_a_note_says_when_other_features_are_held(figure, shown, width):
    ax = drawn(figure, LogisticRegression().fit(X[:, :width], Y), X[:, :width], Y)
    assert ax.set_title.called == (width > shown)


@pytest.mark.parametrize(("y", "options"), [(Y, {}), (THREE, {"feature": 2}), (np.arange(60) % 4, {"feature": 3})])
@pytest.mark.parametrize("store", [np.asarray, sparse.coo_array])
def test_the_sigmoid_shows_the_last_class_as_fitted_observed_and_predicted(y, options, store):
    j = options.get("feature", 0)
    model = LogisticRegression().fit(X, y)
    ax = drawn(plots.sigmoid_curve, model, store(X), y, **options)
    grid, curve = ax.plot.call_args.args
    assert_surrounds(grid, X[:, j])
    assert_allclose(curve, model.predict_proba(at_means(X, j, grid))[:, -1])
    observed, predicted = (call.args for call in ax.scatter.call_args_list)
    assert_array_equal(observed[:2], [X[:, j], y == model.classes_[-1]])
    assert_allclose(predicted[:2], [X[:, j], model.predict_proba(X)[:, -1]])
    assert observed[3] != predicted[3]
    assert axis_names(ax) == (f"x{j + 1}", f"Probability of {model.classes_[-1]}")
    assert ax.legend.called


def test_a_constant_feature_still_has_a_range():
    ax = drawn(plots.sigmoid_curve, LogisticRegression().fit(X, Y), np.full_like(X, 3), Y)
    assert_surrounds(ax.plot.call_args.args[0], np.array([3.0]))


def test_a_feature_may_be_named():
    frame = pd.DataFrame(X, columns=list("abcd"))
    ax = drawn(plots.sigmoid_curve, LogisticRegression().fit(frame, Y), frame, Y, feature="c")
    assert_array_equal(ax.scatter.call_args.args[0], frame.c)
    assert axis_names(ax)[0] == "c"


@pytest.mark.parametrize(
    ("width", "intercept", "features", "pair"),
    [(1, True, None, [0, 1]), (2, True, None, [1, 2]), (4, True, (2, 0), [3, 1]), (3, False, (1, 2), [2, 3])],
)
def test_the_contours_are_the_loss_along_the_valley_floor(width, intercept, features, pair):
    rows = X[:, :width]
    fits = {name: LogisticRegression(C=C, fit_intercept=intercept).fit(rows, Y) for name, C in [("a", 0.01), ("b", 9)]}
    ax = drawn(plots.solver_routes, fits, rows, Y, features=features)
    across, up, surface, levels = ax.contour.call_args.args
    *routes, star = ax.plot.call_args_list
    for call, (name, fit) in zip(routes, fits.items(), strict=True):
        assert_array_equal(call.args, fit.history_.route()[:, pair].T)
        assert call.kwargs["label"] == name
    for grid, values in zip((across, up), np.hstack([call.args for call in routes]), strict=True):
        assert_surrounds(grid, values)
    best = coefficients(fits["b"])
    assert_array_equal(star.args[:2], best[pair])

    # The other coefficients minimise the quadratic model of the loss at the best fit.
    A = np.c_[np.ones(len(Y)), rows]
    hessian = (A.T * expit(A @ best) * expit(-A @ best)) @ A
    others = [j for j in range(not intercept, width + 1) if j not in pair]
    moves = np.zeros((width + 1, surface.size))
    moves[pair] = np.reshape(np.meshgrid(across, up), (2, -1)) - best[pair, None]
    moves[others] = -np.linalg.solve(hessian[others][:, others], hessian[others] @ moves)
    z = A @ (best[:, None] + moves)
    assert_allclose(surface.ravel(), np.logaddexp(0, (1 - 2 * Y[:, None]) * z).sum(axis=0))

    heights = (levels - surface.min()) / np.ptp(surface)
    assert 0 < heights[0] < 0.05 and 0.5 < heights[-1] < 1
    assert axis_names(ax) == tuple(f"Coefficient of x{j}" if j else "Intercept" for j in pair)
    assert ax.legend.called


def test_three_thousand_rows_are_drawn_and_their_loss_stands_for_all():
    rows, y = problem(7000, 1)
    model = LogisticRegression().fit(rows, y)
    shown, observed = drawn(plots.sigmoid_curve, model, rows, y).scatter.call_args_list[0].args[:2]
    assert len(shown) == 3000
    assert set(zip(shown, observed, strict=True)) < set(zip(rows[:, 0], y, strict=True))
    surface = drawn(plots.solver_routes, model, rows, y).contour.call_args.args[2]
    assert surface.min() == pytest.approx(model.history_.loss[-1], rel=0.03)


def test_the_marks_of_many_rows_are_smaller():
    rows, y = problem(2000, 2)
    model = LogisticRegression().fit(rows, y)

    def sizes(count):
        boundary, sigmoid = (
            drawn(f, model, rows[:count], y[:count]) for f in (plots.decision_boundary, plots.sigmoid_curve)
        )
        return np.array([boundary.scatter.call_args.kwargs["s"], sigmoid.scatter.call_args.args[2]])

    assert (sizes(50) > sizes(2000)).all()


def test_the_star_is_on_the_fit_that_ends_lowest_though_another_had_a_better_first_step():
    slow, stopped = LogisticRegression(solver="gd").fit(X, Y), LogisticRegression(solver="newton", max_iter=1)
    with quietly():
        stopped.fit(X, Y)
    assert_array_equal(drawn(plots.solver_routes, [stopped, slow], X, Y).plot.call_args.args[:2], slow.coef_[0, :2])


@pytest.mark.parametrize(
    ("rows", "y"), [(X[:, :3], Y), (np.c_[X, X], Y), (X[1:], Y), (X, Y[1:]), (X, np.r_[Y[1:], 2]), (X[:, 0], Y)]
)
def test_rows_unlike_those_fitted_are_refused(rows, y):
    with pytest.raises(DataError, match="fitted on"):
        drawn(plots.decision_boundary, LogisticRegression().fit(X, Y), rows, y)


@pytest.mark.parametrize(("features", "named"), [((0, 4), "4"), ((-1, 0), "-1"), (("age", 7), "'age'")])
def test_an_unknown_feature_is_named(features, named):
    with pytest.raises(SettingError, match=f"no feature {named}: the estimator has 4"):
        drawn(plots.decision_boundary, LogisticRegression().fit(X, Y), X, Y, features=features)


def test_routes_need_two_classes():
    with pytest.raises(DataError, match="two classes"):
        drawn(plots.solver_routes, LogisticRegression().fit(X, THREE), X, THREE)
