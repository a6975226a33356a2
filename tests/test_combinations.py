"""Every combination of settings, with every use of a model, either works or is refused by name.

`REFUSALS` says which. A new setting adds a value to `AXES`, a new member of `Model` a row to `USES`, and whatever
they cannot do a row to `REFUSALS`. A cell that no row refuses must work.
"""

import re
import sqlite3
from contextlib import closing, contextmanager
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import onnxruntime
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import logitkit
from logitkit.errors import DataError, SettingError
from logitkit.fitting.covariances import COVARIANCES
from logitkit.fitting.methods import METHODS

# Each value, with what it passes to `fit`.
AXES = {
    "family": {
        "binary": {},
        "multinomial": {},
        "ordinal": {"order": ["low", "mid", "top"]},
        "conditional": {"strata": "group"},
    },
    "method": {name: {"method": name} for name in [method.name for method in METHODS]},
    "cov": {
        "default": {},
        **{name: {"cov": name} for name in [covariance.name for covariance in COVARIANCES]},
        "cluster": {"cluster": "group"},
        "cluster hc1": {"cluster": "group", "cov": "hc1"},
    },
    "weight": {
        "none": {},
        "weights": {"weights": "repeats"},
        "sampling_weights": {"sampling_weights": "survey"},
        "trials": {"trials": "tries"},
        "offset": {"offset": "shift"},
    },
    "route": {"memory": {}, "streamed": {"memory": "1KB"}, "loaded": {}},
}


class Cell(NamedTuple):
    family: str
    method: str
    cov: str
    weight: str
    route: str


class Refusal(NamedTuple):
    """`when` gives the values of some axes, and `use` names rows of `USES`. `naming` is sought in the message."""

    when: dict
    naming: str
    use: set = frozenset({"fit"})
    error: type = SettingError


PENALISED = {"lasso", "ridge", "elastic-net"}
NOT_ML = {"firth", *PENALISED}
CLUSTERED = {"cluster", "cluster hc1"}
ROBUST = {"hc0", "hc1", "hc3", *CLUSTERED}
SEVERAL_CLASSES = {"multinomial", "ordinal"}
NOT_BINARY = {"conditional", *SEVERAL_CLASSES}
NOT_ORDINAL = {"binary", "multinomial", "conditional"}
NO_ROWS = {"streamed", "loaded"}

OWN_EVALUATIONS = {"evaluate own rows", "evaluate folds", "evaluate bootstrap"}
AVERAGES = {"marginal_effects", "adjusted_risks", "adjusted_risks at quartiles", "plot effect"}
LIKELIHOOD_RATIOS = {"conf_int profile", "term_tests lr", "lr_test"}
REFITS = {*LIKELIHOOD_RATIOS, "odds_ratios crude", "proportional_odds_test", "select"}
TESTS = {*LIKELIHOOD_RATIOS, "term_tests", "term_tests wald", "wald_test", "vif"}
RISKS = {"predict", "predict own rows", "predict_class", "predict_one", "evaluate data", "to_sql", "to_onnx"}
DEFAULT_INTERVALS = {"summary", "p_values", "conf_int", "odds_ratios", "odds_table", "plot forest", "report"}
DEFAULT_INTERVALS |= {"odds_table curved"}

REFUSALS = [
    # Settings that do not go together.
    Refusal({"method": NOT_ML, "family": {"ordinal", "conditional"}}, "firth|lasso|ridge|elastic|penal"),
    Refusal({"method": "firth", "family": "multinomial"}, "firth"),
    Refusal({"method": NOT_ML, "cov": ROBUST}, "hc[013]|cluster|robust"),
    Refusal({"cov": "cr2"}, "cluster"),
    Refusal({"method": "firth", "weight": "sampling_weights"}, "sampling.weights"),
    Refusal({"cov": "model", "weight": "sampling_weights"}, "sampling.weights"),
    Refusal({"family": SEVERAL_CLASSES, "cov": "hc3"}, "hc3"),
    Refusal({"family": "multinomial", "weight": "offset"}, "offset"),
    # Nothing but the outcome asks for a multinomial model, and with trials that must be a count.
    Refusal({"family": "multinomial", "weight": "trials"}, "trials|number", error=DataError),
    Refusal({"family": {"ordinal", "conditional"}, "weight": "trials"}, "trials"),
    Refusal({"family": "conditional", "weight": {"weights", "sampling_weights"}}, "weights"),
    Refusal({"family": "conditional", "cov": ROBUST}, "hc[013]|cluster|robust"),
    Refusal({"family": "conditional", "route": "streamed"}, "stream|memory"),
    # What needs the rows.
    Refusal({"route": NO_ROWS}, "rows", {*REFITS, *AVERAGES, *OWN_EVALUATIONS} - {"conf_int profile"}),
    Refusal({"route": NO_ROWS, "method": {"ml", *PENALISED}}, "rows", {"conf_int profile"}),
    Refusal({"route": NO_ROWS}, "rows", {"predict own rows", "influence", "penalized_loglik"}),
    Refusal({"route": NO_ROWS, "method": "firth"}, "rows", {"odds_table curved"}),
    # What a family lacks.
    Refusal({"family": NOT_BINARY}, "binary|multinomial|ordinal|conditional", {"influence", "predict interval"}),
    Refusal({"family": "conditional"}, "conditional|strata", {*RISKS, *AVERAGES, *OWN_EVALUATIONS}),
    Refusal({"family": NOT_ORDINAL}, "ordinal", {"proportional_odds_test"}),
    # An AttributeError, so that `hasattr` works.
    Refusal({"family": NOT_ORDINAL}, "ordinal", {"thresholds", "thresholds_se"}, AttributeError),
    # What a method lacks.
    Refusal({"method": PENALISED}, "penal|lasso|ridge|elastic", {*TESTS, "influence", "predict interval"}),
    Refusal({"method": NOT_ML}, "maximum.likelihood|penal|firth|lasso|ridge|elastic", {"lr_test", "select"}),
    # What needs a true likelihood.
    Refusal({"cov": ROBUST}, "robust|ordinary", {*LIKELIHOOD_RATIOS, "proportional_odds_test", "select"}),
    Refusal(
        {"weight": "sampling_weights"}, "sampling|ordinary", {*LIKELIHOOD_RATIOS, "proportional_odds_test", "select"}
    ),
    # A file holds only the robust covariance, and these factors come from the model's own.
    Refusal({"cov": ROBUST, "route": NO_ROWS}, "rows", {"vif"}),
    Refusal({"weight": "sampling_weights", "route": NO_ROWS}, "rows", {"vif"}),
]


def sample(n=150):
    rng = np.random.default_rng(0)
    x, noise, shift = rng.normal(size=(3, n)).round(3)
    codes, tries = rng.integers(3, size=n), rng.integers(1, 5, n)
    z = 0.9 * x + np.array([0.0, 1.0, -0.8])[codes]
    columns = {"x": x, "noise": noise, "f": np.array(["a", "b", "c"])[codes], "shift": shift / 2}
    columns |= {"y": rng.binomial(1, expit(z)), "events": rng.binomial(tries, expit(z)), "tries": tries}
    columns |= {"grade": np.array(["low", "mid", "top"])[np.digitize(z + rng.logistic(size=n), [-0.8, 0.8])]}
    columns |= {"repeats": rng.integers(1, 4, n), "survey": rng.uniform(0.5, 4, n).round(2), "group": np.arange(n) % 15}
    return pl.DataFrame(columns)


DATA = sample()
NEW = DATA[:12].with_columns(x=pl.col("x") + 0.1)
ROW = NEW.row(0, named=True)
# Two more kinds of weight, for comparison: the rows that `weights` and `trials` stand for.
WRITTEN_OUT = {
    "repeated": DATA[np.repeat(np.arange(len(DATA)), DATA["repeats"])],
    "expanded": DATA[np.repeat(np.arange(len(DATA)), DATA["tries"])].with_columns(
        y=np.concatenate([np.arange(tries) < events for events, tries in DATA["events", "tries"].rows()]) * 1
    ),
}


def data_of(cell):
    return WRITTEN_OUT.get(cell.weight, DATA)


@contextmanager
def scratch(name):
    with TemporaryDirectory() as folder:
        yield Path(folder, name)


def reloaded(model):
    with scratch("model.json") as path:
        model.save(path)
        return logitkit.load(path)


@cache
def fitted(cell, terms="x + f + noise"):
    if cell.route == "loaded":
        return reloaded(fitted(cell._replace(route="memory"), terms))
    outcome = "grade" if cell.family in SEVERAL_CLASSES else "events" if cell.weight == "trials" else "y"
    settings = {
        key: given for axis, value in cell._asdict().items() for key, given in AXES[axis].get(value, {}).items()
    }
    if cell.route == "memory":
        return logitkit.fit(f"{outcome} ~ {terms}", data_of(cell), **settings)
    with scratch("*.csv") as pattern:
        DATA[:60].write_csv(pattern.with_name("1.csv"))
        DATA[60:].write_csv(pattern.with_name("2.csv"))
        return logitkit.fit(f"{outcome} ~ {terms}", pattern, **settings)


# Each use takes a model and its cell, and gives a frame or a dict of columns.


def attribute(name):
    return lambda model, cell: {name: getattr(model, name)}


def limits(intervals):
    assert not (intervals[..., 0] >= intervals[..., 1]).any()
    return {"lower": intervals[..., 0], "upper": intervals[..., 1]}


def outcome_of(test):
    return {"statistic": test.statistic, "df": test.df, "p_value": test.p_value}


def measures(evaluation):
    return {name: getattr(evaluation, name) for name in ["accuracy", "auc", "log_loss", "brier"]}


def ratios(model, **settings):
    """Without the reference levels, and with -1 for the counts that a numeric variable lacks."""
    return model.odds_ratios(**settings).drop_nulls("term").with_columns(pl.col(pl.Int64).fill_null(-1))


def curved(cell):
    """The lines of a table with a curve and an interaction, whose numbers are tested elsewhere."""
    rows = fitted(cell, "ns(x, 2) + f * noise").odds_table(crude=False).rows
    assert len(rows) > 17 and "not estimable" not in str(rows)
    return {"lines": [[row[1], *row[-2 + (cell.method in PENALISED) :]] for row in rows]}


def shown(text, **columns):
    """The columns, once each of their numbers has been found in the text."""
    numbers = np.array(re.findall(r"-?\d+\.?\d*(?:e[-+]\d+)?", str(text)), float)
    for value in np.concatenate([np.ravel(column) for column in columns.values()]):
        assert np.isnan(value) or np.isclose(numbers, value, rtol=1e-3, atol=0).any(), f"{value} is not shown"
    return columns


def shown_ratios(text, model):
    lines = ratios(model)
    lines = lines.filter(~pl.col("dropped")) if model.method in PENALISED else lines
    return shown(text, **lines["odds_ratio", "lower", "upper"].to_dict())


def as_predicted(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)
    return {"found": found}


def for_each_repeat(values, cell):
    return values[np.repeat(np.arange(len(DATA)), DATA["repeats"])] if cell.weight == "weights" else values


def predict_class(model, cell):
    found, p = model.predict_class(NEW), model.predict(NEW)
    assert list(found) == [model.classes[k] for k in (p.argmax(axis=1) if p.ndim == 2 else (p > 0.5) * 1)]
    return {"class": found}


def explain(model, cell):
    shares = model.explain(ROW)
    as_predicted(shares["log_odds"].sum(), model.predict(NEW[:1], kind="log-odds").sum())
    return shares


def select(model, cell):
    chosen = model.select("bic")
    assert "x" in chosen.terms and "noise" not in chosen.terms and chosen.bic < model.bic
    return {"terms": chosen.terms, "coef": chosen.coef, "se": chosen.se}


def to_sql(model, cell):
    query = f"SELECT {model.to_sql(model.classes[-1])} FROM (SELECT :x AS x, :f AS f, :noise AS noise, :shift AS shift)"
    with closing(sqlite3.connect(":memory:")) as database:
        return as_predicted(database.execute(query, ROW).fetchone()[0], model.predict(NEW[:1]).ravel()[-1])


def to_onnx(model, cell):
    runner = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    feed = {each.name: NEW[each.name].to_numpy() for each in runner.get_inputs()}
    return as_predicted(runner.run(None, feed)[0], model.predict(NEW))


def save(model, cell):
    again = reloaded(model)
    np.testing.assert_array_equal(again.cov, model.cov)
    return {"coef": again.coef, "se": again.se}


def history(model, cell):
    assert model.history is None if cell.route == "loaded" else np.isfinite(model.history.loss).all()
    return {}


def drawn(draw, **settings):
    assert draw(ax=Figure().subplots(), **settings).has_data()
    return {}


def report(model, cell):
    with scratch("report.html") as path:
        model.report(path)
        text, figures = re.subn(r"(?s)<svg.*?</svg>", "", path.read_text("utf-8"))
    assert figures
    return shown_ratios(text, model)


# The first word of each name is the member of `Model` that it covers.
LABELS = [
    "terms",
    "formula",
    "outcome",
    "classes",
    "method",
    "n_obs",
    "n_dropped",
    "warnings",
    "threshold",
    "df_resid",
    "labels",
]
LABELS += ["n_parameters"]
ESTIMATES = ["coef", "se", "cov", "coef_df", "p_values", "thresholds", "thresholds_se"]
FIGURES = ["loglik", "null_loglik", "penalized_loglik", "deviance", "null_deviance", "aic", "bic"]
USES = {name: attribute(name) for name in LABELS + ESTIMATES + FIGURES} | {
    "pseudo_r2": lambda model, cell: model.pseudo_r2,
    "history": history,
    "summary": lambda model, cell: shown(model.summary(), coef=model.coef, se=model.se),
    "conf_int": lambda model, cell: limits(model.conf_int()),
    "conf_int wald": lambda model, cell: limits(model.conf_int(method="wald")),
    "conf_int profile": lambda model, cell: limits(model.conf_int(method="profile")),
    "odds_ratios": lambda model, cell: ratios(model),
    "odds_ratios crude": lambda model, cell: ratios(model, crude=True),
    "odds_table": lambda model, cell: shown_ratios(model.odds_table().to_csv(), model),
    "odds_table curved": lambda model, cell: curved(cell),
    "term_tests": lambda model, cell: model.term_tests(),
    "term_tests wald": lambda model, cell: model.term_tests("wald"),
    "term_tests lr": lambda model, cell: model.term_tests("lr"),
    "lr_test": lambda model, cell: outcome_of(model.lr_test(fitted(cell._replace(route="memory"), "x"))),
    "wald_test": lambda model, cell: outcome_of(model.wald_test(np.arange(model.coef.size) + 1.0)),
    "proportional_odds_test": lambda model, cell: model.proportional_odds_test(),
    "vif": lambda model, cell: model.vif(),
    "influence": lambda model, cell: for_each_repeat(model.influence().drop("row"), cell),
    "marginal_effects": lambda model, cell: model.marginal_effects(),
    "adjusted_risks": lambda model, cell: model.adjusted_risks("f"),
    "adjusted_risks at quartiles": lambda model, cell: model.adjusted_risks("x"),
    "select": select,
    "predict": lambda model, cell: {"probability": model.predict(NEW)},
    "predict own rows": lambda model, cell: {"probability": for_each_repeat(model.predict(), cell)},
    "predict log-odds": lambda model, cell: {"log_odds": model.predict(NEW, kind="log-odds")},
    "predict odds": lambda model, cell: as_predicted(
        np.log(model.predict(NEW, kind="odds")), model.predict(NEW, kind="log-odds")
    ),
    "predict interval": lambda model, cell: model.predict(NEW, interval=True),
    "predict_class": predict_class,
    "predict_one": lambda model, cell: as_predicted(model.predict_one(ROW), model.predict(NEW)[0]),
    "explain": explain,
    "evaluate data": lambda model, cell: measures(model.evaluate(data_of(cell))),
    "evaluate own rows": lambda model, cell: measures(model.evaluate()),
    "evaluate folds": lambda model, cell: measures(model.evaluate(folds=2)),
    "evaluate bootstrap": lambda model, cell: measures(model.evaluate(bootstrap=1)),
    "to_sql": to_sql,
    "to_onnx": to_onnx,
    "save": save,
    "plot forest": lambda model, cell: drawn(model.plot.forest),
    "plot effect": lambda model, cell: drawn(model.plot.effect, variable="x"),
    "report": report,
}

SLOW = {"odds_table curved", "plot forest", "plot effect", "report"}
RANDOM = {"evaluate folds", "evaluate bootstrap"}
# These may stay the same when the method or the weights change.
STEADY = {*LABELS, "history", "predict_class", "plot forest", "plot effect", "coef_df"}
# These must change with the covariance. No others may.
FROM_ERRORS = {"se", "cov", "thresholds_se", "conf_int wald", "conf_int profile", "odds_ratios crude", "select", "save"}
FROM_ERRORS |= {*DEFAULT_INTERVALS, *AVERAGES, *TESTS, "predict interval"} - {"vif", *STEADY}
# A penalised model has NaN in these columns.
BLANK_IF_PENALISED = r"(crude_)?(se|cov|lower|upper|p_values?)"


def is_tried(cell, use):
    """The table is thinned where it is slow, or says the same again. Refusals to fit are all tried."""
    plain = (cell.cov, cell.weight) == ("default", "none")
    if cell.method in ("ridge", "elastic-net"):
        full = plain and cell.family == "binary"
        return use not in SLOW if full else (use, cell.cov, cell.route) == ("coef", "default", "memory")
    if cell.cov == "cluster hc1" and cell.weight != "none":
        return use in ("coef", "se")
    if cell.cov == "model":
        return use in ("coef", "se") and (cell.method, cell.route) != ("lasso", "streamed")
    return plain or use not in SLOW


def as_set(values):
    return {values} if isinstance(values, str) else values


def matching(rules, cell, use):
    rules = [rule for rule in rules if use in rule.use]
    return [rule for rule in rules if all(getattr(cell, axis) in as_set(values) for axis, values in rule.when.items())]


def uses_of(cell):
    return ["fit"] if matching(REFUSALS, cell, "fit") else [use for use in USES if is_tried(cell, use)]


def works(cell, use):
    return not any(matching(REFUSALS, cell, each) for each in ("fit", use))


@cache
def answer(cell, use):
    found = USES[use](fitted(cell), cell)
    columns = found if isinstance(found, dict) else found.to_dict()
    return {name: np.asarray(column) for name, column in columns.items()}


def is_same(a, b):
    if a.dtype.kind != "f" or a.shape != np.shape(b):
        return np.array_equal(a, b)
    return np.allclose(a, b, rtol=2e-5, atol=1e-7, equal_nan=True)


def differences(own, other):
    """Only the first answer's columns count, since a model without rows leaves some out."""
    return {name: (own[name], other.get(name)) for name in own if not is_same(own[name], other.get(name))}


def check_refused(cell, use, rules):
    with pytest.raises(tuple(rule.error for rule in rules)) as caught:
        fitted(cell) if use == "fit" else answer(cell, use)
    assert any(
        isinstance(caught.value, rule.error) and re.search(rule.naming, str(caught.value), re.I) for rule in rules
    ), caught.value


def check_finite(cell, use):
    for name, column in answer(cell, use).items():
        if cell.method in PENALISED and re.fullmatch(BLANK_IF_PENALISED, name):
            assert np.isnan(column).all(), name
        elif column.dtype.kind == "f":
            assert (np.isfinite(column) == (name != "coef_df" or cell.cov == "cluster")).all(), name


def check_route(cell, use):
    # Without the rows, the default test is Wald's.
    own_use = "term_tests wald" if use == "term_tests" else use
    changed = differences(answer(cell, use), answer(cell._replace(route="memory"), own_use))
    assert not changed, f"against the model in memory: {changed}"


def check_written_out(cell, use):
    if cell.weight == "weights" and use not in RANDOM:
        other = cell._replace(weight="repeated")
    elif cell.weight == "trials" and use in ("coef", "predict", "explain", "evaluate data", "evaluate own rows"):
        other = cell._replace(weight="expanded")
    else:
        return
    changed = works(other, use) and differences(answer(cell, use), answer(other, use))
    assert not changed, f"against the {other.weight} rows: {changed}"


def check_nothing_is_ignored(cell, use):
    """Against each cell that differs in one setting."""
    for axis in "method", "weight", "cov":
        for value in AXES[axis]:
            other = cell._replace(**{axis: value})
            if other != cell and is_tried(other, use) and works(other, use):
                changed = differences(answer(cell, use), answer(other, use))
                assert must_change(cell, other, use) in (None, bool(changed)), f"against {axis} {value}: {changed}"


def must_change(cell, other, use):
    """True or False, or None where either is right."""
    if {cell.method, other.method} <= PENALISED and use in ("se", "cov", "p_values", "conf_int", "conf_int wald"):
        return False
    if cell.method != other.method:
        return None if use in STEADY | {"null_loglik", "null_deviance"} else True
    if cell.weight != other.weight:
        return None if use in STEADY else True
    implied = "hc0" if cell.weight == "sampling_weights" else "model"
    if {cell.cov, other.cov} == {"default", implied}:
        return False
    if use == "coef_df":
        return "cluster" in (cell.cov, other.cov)
    return use in FROM_ERRORS or (use in RANDOM and (cell.cov in CLUSTERED) != (other.cov in CLUSTERED))


def check(cell, use):
    if rules := matching(REFUSALS, cell, use):
        return check_refused(cell, use, rules)
    check_finite(cell, use)
    if cell.route in NO_ROWS:
        return check_route(cell, use)
    check_written_out(cell, use)
    check_nothing_is_ignored(cell, use)


CELLS = [Cell(*values) for values in product(*AXES.values())]


@pytest.mark.parametrize(("family", "method", "weight"), list(product(AXES["family"], AXES["method"], AXES["weight"])))
def test_each_cell_works_or_is_refused_by_name(family, method, weight):
    for cov, route in product(AXES["cov"], AXES["route"]):
        cell = Cell(family, method, cov, weight, route)
        for use in uses_of(cell):
            try:
                check(cell, use)
            except (Exception, pytest.fail.Exception) as error:
                error.add_note(f"In {use!r} of {cell}")
                raise


def test_each_rule_is_the_only_one_to_refuse_some_cell():
    found = [matching(REFUSALS, cell, use) for cell in CELLS for use in uses_of(cell)]
    assert [rule for rule in REFUSALS if [rule] not in found] == []


def test_the_rules_name_only_what_exists():
    for rule in REFUSALS:
        assert rule.use <= {"fit", *USES}, rule
        for axis, values in rule.when.items():
            assert as_set(values) <= set(AXES[axis]), rule


def test_each_public_member_is_covered():
    members = {name for name in dir(fitted(CELLS[0])) if not name.startswith("_")}
    assert members == {use.split()[0] for use in USES}
