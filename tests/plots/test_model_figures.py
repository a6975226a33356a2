"""Each figure draws the judged numbers, on axes that say what they are."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from reference import judges
from reference.printed import shows
from reference.r_answers import answers, data_of, fitted, limits, numbers, risk_limits, same, stacked
from scipy import stats
from scipy.special import expit
from sklearn import metrics
from support import plain_newton, problem

import logitkit
from logitkit.errors import AliasingWarning, SeparationWarning, SettingError

BIRTHS = data_of("mle_birthwt")
NEW = BIRTHS[1::2]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def model():
    return fitted("mle_birthwt")


def axis_labels(ax):
    return ax.get_xlabel(), ax.get_ylabel()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def words(texts):
    return [text.get_text() for text in texts]


def marked(ax, marker):
    return np.vstack([line.get_xydata() for line in ax.lines if line.get_marker() == marker])


def band(collection, x):
    """The lower and upper edge of a filled area at each x."""
    corners = collection.get_paths()[0].vertices
    return [np.quantile(corners[corners[:, 0] == each, 1], [0, 1]) for each in x]


def test_the_roc_curve_is_scikit_learns_with_the_threshold_marked(model, ax):
    p = model.predict(NEW)
    expected = judges.binary_measures(NEW.low, p, threshold=0.3)
    curve, chance, point = model.plot.roc(model.evaluate(NEW, threshold=0.3), ax).lines
    same(curve.get_data(), metrics.roc_curve(NEW.low, p, drop_intermediate=False)[:2])
    same(chance.get_xydata(), [[0, 0], [1, 1]])
    same(point.get_xydata(), [[1 - expected["specificity"], expected["sensitivity"]]])
    assert legend(ax) == [f"AUC {expected['auc']:.3f}", "Threshold 0.3"]
    assert axis_labels(ax) == ("1 − specificity", "Sensitivity")


def test_a_curve_of_many_rows_keeps_its_ends_and_its_area(ax):
    curve = fitted("mle_default_textbook").plot.roc(ax=ax).lines[0].get_xydata()
    assert len(curve) < 1000
    same(curve[[0, -1]], [[0, 0], [1, 1]])
    same(np.trapezoid(curve[:, 1], curve[:, 0]), answers("mle_default_textbook")["auc"], 1e-3)


def test_the_precision_curve_is_scikit_learns(model, ax):
    p = model.predict(NEW)
    precision, recall, _ = metrics.precision_recall_curve(NEW.low, p)
    curve, chance = model.plot.precision_recall(NEW, ax).lines
    same(curve.get_data(), [recall[-2::-1], precision[-2::-1]])
    assert curve.get_drawstyle() == "steps-pre"
    same(chance.get_ydata(), [NEW.low.mean()] * 2)
    assert legend(ax)[0] == f"Average precision {metrics.average_precision_score(NEW.low, p):.3f}"
    assert axis_labels(ax) == ("Recall (sensitivity)", "Precision")
    assert ax.get_ylim() == pytest.approx((0, 1), abs=0.05)


def test_the_lift_curve_runs_over_every_share(model, ax):
    p = model.predict(NEW)
    curve, chance = model.plot.lift(NEW, ax).lines
    shares, lifts = curve.get_data()
    assert 0 < shares[0] < 0.05 and shares[-1] == 1
    same(lifts[::7], [judges.lift(NEW.low, p, share) for share in shares[::7]])
    same(chance.get_ydata(), [1, 1])
    assert legend(ax)[0].endswith(f" {judges.lift(NEW.low, p, 0.1):.2f}")
    assert "Share" in ax.get_xlabel() and ax.get_ylabel() == "Lift"


def test_calibration_shows_each_group_with_wilsons_interval(model, ax):
    total, predicted, observed = judges.risk_groups(NEW.low, model.predict(NEW))
    tests = [stats.binomtest(round(n * rate), round(n)) for n, rate in zip(total, observed, strict=True)]
    points, perfect = model.plot.calibration(NEW, ax).lines
    bars = np.array(ax.collections[0].get_segments())
    same(points.get_data(), [predicted, observed])
    same(bars[:, :, 0].T, [predicted, predicted])
    np.testing.assert_allclose(bars[:, :, 1], [test.proportion_ci(method="wilson") for test in tests], atol=2e-4)
    same(perfect.get_data(), [[0, max(*predicted, *observed)]] * 2)
    assert axis_labels(ax) == ("Predicted risk", "Observed rate")


@pytest.mark.parametrize("figure", ["roc", "precision_recall", "lift", "calibration"])
def test_a_curve_says_which_rows_it_comes_from(model, figure):
    own, other = (getattr(model.plot, figure)(rows, Figure().subplots()).get_title("right") for rows in (None, NEW))
    assert "training" in own
    assert other and "training" not in other


def test_the_forest_shows_each_odds_ratio_beside_its_name(model, ax):
    unit = np.r_[10, np.ones(7)]
    coef, se = (unit * numbers("mle_birthwt", field)[1:] for field in ("coef", "se"))
    ratios, ends, places = np.exp(coef), np.exp(limits(coef, se)), [0, 1, 3, 4, 5, 6, 7, 8]
    model.plot.forest(ax, per={"age": 10})
    names = ["age: per 10", "lwt", "C(race): 1", "C(race): 2", "C(race): 3", "smoke", "ptl", "ht", "ui"]
    assert words(ax.get_yticklabels()) == names
    same(ax.get_yticks(), range(9))
    same(marked(ax, "s"), np.c_[ratios, places])
    same(marked(ax, "o"), [[1, 2]])
    bars = np.array([bar for bar in ax.collections[0].get_segments() if len(bar)])
    same(bars, np.stack([ends, np.c_[places, places]], axis=-1))
    notes = {text.get_position()[1]: text.get_text() for text in ax.texts}
    assert notes[2] == "reference"
    for place, ratio, pair in zip(places, ratios, ends, strict=True):
        shows(notes[place], ratio, pair)


def test_the_forest_has_a_log_scale_with_room_for_every_interval(model, ax):
    ends = np.exp(numbers("mle_birthwt", "ci_wald")[1:])
    left, right = model.plot.forest(ax).get_xlim()
    assert ends.min() / 1.5 < left < ends.min() and ends.max() < right < ends.max() * 1.5
    assert 8 < ax.get_ylim()[0] < 9 and -1 < ax.get_ylim()[1] < 0
    assert ax.get_xscale() == "log"
    assert list(ax.lines[0].get_xdata()) == [1, 1]
    assert "Odds ratio" in ax.get_xlabel() and "95%" in ax.get_xlabel()
    assert ax.get_title("right") == "189 rows"


def test_the_forest_names_the_class_of_each_ratio(ax):
    fitted("multinomial_housing").plot.forest(ax)
    assert words(ax.get_yticklabels())[1::2] == [f"Cont: Low ({name})" for name in ("Atrium", "Terrace", "Tower")]
    same(marked(ax, "s")[:, 0], np.exp(numbers("multinomial_housing", "coef")[:, 1]))


def test_the_forest_points_off_its_edge_to_an_infinite_estimate(ax):
    data = BIRTHS.assign(never=(BIRTHS.ptl > 2) * 1, always=(BIRTHS.bwt < 1200) * 1, twice=BIRTHS.smoke * 2)
    with pytest.warns((AliasingWarning, SeparationWarning)):
        logitkit.fit("low ~ never + always + smoke + twice + ui", data).plot.forest(ax)
    same(marked(ax, "<"), [[ax.get_xlim()[0], 0]])
    same(marked(ax, ">"), [[ax.get_xlim()[1], 1]])
    assert list(marked(ax, "s")[:, 1]) == [4]
    assert [words(ax.texts)[k] for k in (0, 1, 3)] == ["0", "+inf", "not estimable"]


def test_long_figures_are_cut_short_and_say_so(ax):
    cells = pd.DataFrame({"g": np.arange(70), "events": np.arange(70) + 10, "n": 100})
    model = logitkit.fit("events ~ C(g)", cells, trials="n")
    assert len(model.plot.forest(ax).get_yticks()) == 60
    shows(ax.get_title("right"), 70, 60, 70)
    effect = model.plot.effect("g", Figure().subplots())
    same(marked(effect, "o")[:, 1], cells.events[:20] / 100)
    shows(effect.get_xlabel(), 20)
    assert effect.get_ylabel() == "Risk of events out of n"


def test_a_penalised_forest_promises_no_intervals(ax):
    model = logitkit.fit("low ~ lwt + smoke", BIRTHS, method="ridge")
    assert model.plot.forest(ax).get_xlabel() == "Odds ratio of low = 1"


def test_the_effect_of_a_number_is_its_adjusted_risk_over_its_range(model, ax):
    x, y = model.plot.effect("lwt", ax).lines[0].get_data()
    expected = model.adjusted_risks("lwt", at=list(x))
    same(x, np.linspace(*BIRTHS.lwt.quantile([0.01, 0.99]), len(x)))
    assert len(x) >= 20
    same(y, expected.risk)
    same(band(ax.collections[0], x), expected[["lower", "upper"]])
    assert axis_labels(ax) == ("lwt", "Risk of low = 1")
    assert ax.get_ylim()[0] == 0
    assert ax.get_legend() is None


def test_the_effect_of_a_factor_is_a_point_and_a_bar_for_each_level(ax):
    expected = answers("mle_titanic_missing")["risks"]["passengerClass"]
    risk, se = stacked(expected.values())
    fitted("mle_titanic_missing").plot.effect("passengerClass", ax)
    assert words(ax.get_xticklabels()) == list(expected)
    same(marked(ax, "o"), np.c_[ax.get_xticks(), risk])
    same(np.array(ax.collections[0].get_segments())[:, :, 1], risk_limits(risk, se))
    assert -1 < ax.get_xlim()[0] < 0 and 2 < ax.get_xlim()[1] < 3
    assert axis_labels(ax) == ("passengerClass", "Risk of survived = yes")


def test_the_effect_of_the_first_variable_has_a_series_for_each_class(ax):
    risk, _ = stacked(answers("ordinal_housing")["risks"]["Infl"].values())
    x, y = np.stack([line.get_data() for line in fitted("ordinal_housing").plot.effect(ax=ax).lines], axis=-1)
    same(y.ravel(), risk)
    same(x.round().T, [range(3)] * 3)
    assert (np.diff(x.ravel()) > 0).all()
    assert legend(ax) == ["Low", "Medium", "High"]
    assert len({line.get_color() for line in ax.lines}) == 3
    assert axis_labels(ax) == ("Infl", "Risk of each class of Sat")


def test_an_effect_over_many_rows_is_near_the_mean_over_all(ax):
    model = fitted("mle_default_textbook")
    x, y = model.plot.effect("income", ax).lines[0].get_data()
    same(y[::12], model.adjusted_risks("income", at=list(x[::12])).risk, 0.1)


def test_influence_sizes_each_row_by_cooks_distance_and_names_the_worst(ax):
    model = logitkit.fit("low ~ lwt + age", BIRTHS.assign(age=BIRTHS.age.where(BIRTHS.index > 2)))
    table, (points,) = model.influence(), model.plot.influence(ax).collections
    worst = table.nlargest(5, "cooks_distance")
    same(points.get_offsets(), table[["leverage", "deviance_residual"]])
    same(np.corrcoef(points.get_sizes(), table.cooks_distance)[0, 1], 1)
    assert points.get_sizes().min() > 0 and np.ptp(points.get_sizes()) > 50
    assert words(ax.texts) == list(map(str, worst.row))
    same([text.xy for text in ax.texts], worst[["leverage", "deviance_residual"]])
    assert axis_labels(ax) == ("Leverage", "Deviance residual")


def test_influence_of_many_rows_draws_a_sample_and_the_worst(ax):
    model = fitted("mle_default_textbook")
    drawn = model.plot.influence(ax).collections[0].get_offsets()
    assert 500 < len(drawn) < 1000
    assert set(model.influence().nlargest(50, "cooks_distance").leverage) <= set(drawn[:, 0])


def test_convergence_falls_from_the_null_loss_to_the_least(model, ax):
    x, y = model.plot.convergence(ax).lines[0].get_data()
    same(x, range(len(x)))
    same(y[[0, -1]], [-answers("mle_birthwt")[field] for field in ("null_loglik", "loglik")])
    assert axis_labels(ax) == ("Iteration", "Loss")


@pytest.fixture(scope="module")
def path():
    data, expected = data_of("cv_lasso_pima"), answers("cv_lasso_pima")
    X, lambdas = data[list(expected["path"][0]["coef"])[1:]], [point["lambda"] for point in expected["path"]]
    return logitkit.fit_path(X, data.type, lambdas=lambdas, folds=data.fold)


def check_lambda_axis(ax):
    lines = {line.get_label(): line for line in ax.lines}
    for mark in "lambda_min", "lambda_1se":
        same(lines[mark].get_xdata(), [answers("cv_lasso_pima")[mark]] * 2)
        assert mark in legend(ax)
    assert ax.get_xscale() == "log" and ax.xaxis_inverted()
    assert "lambda" in ax.get_xlabel()


def test_a_path_draws_glmnets_coefficients_in_the_order_that_they_enter(path, ax):
    points, lines = answers("cv_lasso_pima")["path"], path.plot(ax).lines[:-2]
    for line in lines:
        same(line.get_xydata(), [[point["lambda"], point["coef"][line.get_label()]] for point in points])
    entries = [np.flatnonzero(line.get_ydata())[0] for line in lines]
    assert entries == sorted(entries)
    assert len(lines) == points[-1]["n_nonzero"]
    assert ax.get_ylabel() == "Coefficient"
    check_lambda_axis(ax)


def test_a_path_draws_glmnets_deviance_within_one_error(path, ax):
    mean, se = (numbers("cv_lasso_pima", field) for field in ("cvm", "cvsd"))
    same(path.plot_cv(ax).lines[0].get_data(), [path.lambdas, mean])
    same(band(ax.collections[0], path.lambdas), np.c_[mean - se, mean + se])
    assert "deviance" in ax.get_ylabel()
    check_lambda_axis(ax)


def test_a_path_of_several_classes_draws_every_coefficient_and_names_some(ax):
    path = logitkit.fit_path(BIRTHS[["age", "lwt", "smoke", "ui"]], BIRTHS.race, 0.0, [0.1, 0.01])
    named = {line.get_label(): line.get_ydata() for line in path.plot(ax).lines}
    assert (len(ax.lines), len(legend(ax))) == (12, 8)
    same(named["smoke (3)"], path.coef[:, 2, 2])
    with pytest.raises(SettingError, match="folds"):
        path.plot_cv(ax)


X, Y = problem(100, 3)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
BEST = plain_newton(X, Y)


def estimator(solver="newton"):
    return logitkit.LogisticRegression(C=np.inf, solver=solver, tol=1e-8).fit(FRAME, Y)


def test_a_sigmoid_holds_the_other_features_at_their_means(ax):
    grid, curve = logitkit.plots.sigmoid_curve(estimator(), FRAME, Y, ax, feature="b").lines[0].get_data()
    observed, predicted = (points.get_offsets() for points in ax.collections)
    same(curve, expit(BEST[0] + X.mean(axis=0) @ BEST[1:] + (grid - X[:, 1].mean()) * BEST[2]))
    assert grid[0] < X[:, 1].min() and X[:, 1].max() < grid[-1]
    same(observed, np.c_[X[:, 1], Y])
    same(predicted, np.c_[X[:, 1], expit(BEST[0] + X @ BEST[1:])])
    assert axis_labels(ax) == ("b", "Probability of 1")
    assert "means" in ax.get_title("right")


def test_a_boundary_is_drawn_over_the_features_asked_for(ax):
    parts = logitkit.plots.decision_boundary(estimator(), FRAME, Y, ax, features=["c", 0]).collections
    (line,) = (part for part in parts if hasattr(part, "levels"))
    c, a = line.get_paths()[0].vertices.T
    np.testing.assert_allclose(BEST[0] + BEST[1] * a + BEST[2] * X[:, 1].mean() + BEST[3] * c, 0, atol=1e-6)
    for k, points in enumerate(part for part in parts if part is not line):
        same(points.get_offsets(), X[k == Y][:, [2, 0]])
    assert axis_labels(ax) == ("c", "a")
    assert legend(ax) == ["0", "1"]


@pytest.mark.parametrize("against", ["passes", "time"])
def test_loss_curves_show_the_gap_to_an_optimum_against_any_clock(against, ax):
    fits = [estimator("newton"), estimator("gd")]
    logitkit.plots.loss_curves(fits, ax, against=against, optimum=10.0)
    for line, fit in zip(ax.lines, fits, strict=True):
        same(line.get_data(), [getattr(fit.history_, against), fit.history_.loss - 10])
    assert legend(ax) == ["newton", "gd"]
    assert ax.get_yscale() == "log"
    assert ax.get_xlabel().startswith({"passes": "Passes", "time": "Seconds"}[against])


def test_each_trace_ends_at_the_coefficient_that_names_it(ax):
    lines = logitkit.plots.coefficient_traces(estimator(), ax).lines
    same([line.get_ydata()[-1] for line in lines], BEST)
    assert legend(ax) == ["Intercept", "a", "b", "c"]
    assert axis_labels(ax) == ("Iteration", "Coefficient")


def test_routes_are_drawn_over_contours_of_the_loss(ax):
    x = X[:, [np.abs(BEST[1:]).argmax()]]
    logitkit.plots.solver_routes(logitkit.LogisticRegression(C=np.inf, solver="gd").fit(x, Y), x, Y, ax)
    (contours,) = ax.collections
    for level, outline in list(zip(contours.levels, contours.get_paths(), strict=True))[3:]:
        intercept, slope = outline.vertices[0]
        same(metrics.log_loss(Y, expit(intercept + slope * x), normalize=False), level, 1e-3)
    same(marked(ax, "*"), [plain_newton(x, Y)], 1e-3)
    assert axis_labels(ax) == ("Intercept", "Coefficient of x1")


def test_without_axes_a_figure_makes_its_own_and_a_longer_forest_is_taller(model):
    pyplot.switch_backend("agg")
    short, long, curve = fitted("conditional_infert").plot.forest(), model.plot.forest(), model.plot.roc()
    assert 1 < short.figure.get_figheight() < long.figure.get_figheight()
    assert len({short.figure, long.figure, curve.figure}) == 3
    pyplot.close("all")


def test_the_shading_behind_a_boundary_covers_every_point(ax):
    (image,) = logitkit.plots.decision_boundary(estimator(), FRAME, Y, ax).images
    low, high = np.reshape(image.get_extent(), (2, 2)).T
    margin = 0.06 * np.ptp(X[:, :2], axis=0)
    same(low, X[:, :2].min(axis=0) - margin)
    same(high, X[:, :2].max(axis=0) + margin)


def test_contours_of_a_chosen_pair_let_the_other_coefficients_follow(ax):
    logitkit.plots.solver_routes(
        logitkit.LogisticRegression(C=np.inf, solver="gd").fit(X, Y), X, Y, ax, features=(2, 0)
    )
    same(marked(ax, "*"), [BEST[[3, 1]]], 1e-3)
    (contours,) = ax.collections
    level, outline = contours.levels[1], contours.get_paths()[1]
    held = X[:, [2, 0]] @ outline.vertices[0]
    rest = plain_newton(X[:, [1]], Y, offset=held)
    same(metrics.log_loss(Y, expit(rest[0] + rest[1] * X[:, 1] + held), normalize=False), level, 1e-4)
