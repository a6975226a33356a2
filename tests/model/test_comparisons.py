"""Each odds ratio of a table compares two stated values, and each saved table or figure says what it is of."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference.printed import shows
from reference.r_answers import data_of, fitted, limits, numbers, same, two_sided
from support import quietly

import logitkit
from logitkit import TextTable
from logitkit.errors import SettingError

BIRTHS = data_of("mle_birthwt")
NOTE = "Event: low = 1 (against 0). Rows: 189 used, with 59 events."


def lines(table):
    """By variable and level, each of which has the cells under their headings."""
    found, variable = {}, ""
    for row in table.rows[1:]:
        variable = row[0] or variable
        cells = {name.split(" (")[0]: cell for name, cell in zip(table.rows[0], row, strict=True)}
        found[variable, cells.get("Level", "")] = cells
    return found


def check_as_predicted(model, text, at, against):
    usual = BIRTHS.iloc[0].to_dict()
    ratio = np.divide(*model.predict(pd.DataFrame([usual | at, usual | against]), kind="odds"))
    shows(text.split(" (")[0], ratio)


def test_the_table_and_the_forest_have_rs_contrasts():
    model = fitted("comparisons_birthwt")
    estimate, se = (numbers("comparisons_birthwt", field) for field in ("estimate", "se"))
    labels = [("age", f"per 10, at smoke = {k}") for k in (0, 1)] + [("smoke", f"at age = {k}") for k in (19, 23, 26)]
    labels += [("lwt", str(k)) for k in (100, 110, 140, 170)]
    table = lines(model.odds_table(per={"age": 10}))
    assert list(table) == [*labels[:5], ("lwt", "121"), *labels[5:], ("age:smoke", "interaction")]
    ax = model.plot.forest(per={"age": 10})
    drawn = dict(zip((tick.get_text() for tick in ax.get_yticklabels()), ax.texts, strict=True))
    for label, own, error in zip(labels, estimate, se, strict=True):
        for text in table[label]["Adjusted OR"], drawn[": ".join(label)].get_text():
            shows(text, np.exp(own), np.exp(limits(own, error)))
        shows(table[label]["p-value"], two_sided(own, error))
    assert table["lwt", "121"]["Adjusted OR"] == "1 (reference)"
    shows(table["age:smoke", "interaction"]["p-value"], model.p_values[-1])


@pytest.mark.parametrize("route", ["loaded", "streamed", "repeats"])
def test_every_route_states_the_same_values(route, tmp_path):
    formula = "low ~ age * smoke + ns(lwt, 3) + ftv + I(ftv**2)"
    repeated = BIRTHS.loc[BIRTHS.index.repeat(1 + BIRTHS.age // 20)]
    expected = logitkit.fit(formula, repeated)
    expected.save(tmp_path / "m.json")
    repeated.to_csv(tmp_path / "d.csv")
    model = {
        "loaded": lambda: logitkit.load(tmp_path / "m.json"),
        "streamed": lambda: logitkit.fit(formula, tmp_path / "d.csv", memory="1KB"),
        "repeats": lambda: logitkit.fit(formula, BIRTHS.assign(n=1 + BIRTHS.age // 20), weights="n"),
    }[route]()
    assert model.odds_table(crude=False).rows == expected.odds_table(crude=False).rows


@pytest.mark.parametrize(
    ("formula", "line", "at", "against"),
    [
        ("age + I(age**2)", ("age", "31"), {"age": 31}, {"age": 23}),
        ("poly(log(lwt), 2)", ("poly(log(lwt), 2)", "5.14"), {"lwt": np.exp(5.14)}, {"lwt": np.exp(4.8)}),
        ("age + lwt + I(age * lwt)", ("age", "31, at lwt = 140"), {"age": 31, "lwt": 140}, {"age": 23, "lwt": 140}),
        (
            "I(age / 10) * smoke",
            ("I(age / 10)", "per 1, at smoke = 1"),
            {"age": 10, "smoke": 1},
            {"age": 0, "smoke": 1},
        ),
        ("I(age > 25) * C(race)", ("I(age > 25)", "at C(race) = 2"), {"age": 30, "race": 2}, {"age": 20, "race": 2}),
        ("I(lwt / age) + age", ("I(lwt / age)", ""), {"lwt": 40, "age": 20}, {"lwt": 20, "age": 20}),
        ("I(age * lwt) + age", ("age", "31, at lwt = 140"), {"age": 31, "lwt": 140}, {"age": 23, "lwt": 140}),
        ("0 + C(race)", ("C(race)", "3"), {"race": 3}, {"race": 1}),
        ("C(race):lwt", ("lwt", "per 1, at C(race) = 3"), {"race": 3, "lwt": 1}, {"race": 3, "lwt": 0}),
        ("ptl * lwt", ("lwt", "per 1, at ptl = 1"), {"ptl": 1, "lwt": 1}, {"ptl": 1, "lwt": 0}),
        ("ns(age, 2) * ui", ("ui", "at age = 26"), {"age": 26, "ui": 1}, {"age": 26, "ui": 0}),
    ],
)
def test_a_line_is_the_ratio_of_two_predicted_odds(formula, line, at, against):
    model = logitkit.fit(f"low ~ {formula}", BIRTHS)
    check_as_predicted(model, lines(model.odds_table())[line]["Adjusted OR"], at, against)


def test_a_column_of_words_in_two_comparisons_is_one_factor():
    data = BIRTHS.assign(race=np.array(["white", "black", "other"])[BIRTHS.race - 1])
    table = lines(logitkit.fit("low ~ I(race == 'white') + I(race == 'other')", data).odds_table())
    assert table == lines(logitkit.fit("low ~ race", data).odds_table())


@pytest.mark.parametrize("curve", ["age + I(age**2)", "ns(age, 3)", "poly(age, 2)"])
def test_a_unit_for_a_curve_is_a_step_from_its_median(curve):
    model = logitkit.fit(f"low ~ {curve}", BIRTHS)
    assert list(lines(model.odds_table(per="sd")))[1] == ("age", f"{23 + BIRTHS.age.std():.3f}")
    with pytest.raises(SettingError, match="per must be a dict"):
        model.odds_table(per=10)
    table = lines(model.odds_table(per={"age": 5}))
    assert list(table) == [("age", "23"), ("age", "28")]
    check_as_predicted(model, table["age", "28"]["Adjusted OR"], {"age": 28}, {"age": 23})


def test_a_date_is_stated_as_one():
    data = BIRTHS.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(BIRTHS.age, "D"))
    assert ("smoke", "at day = 2020-01-24") in lines(logitkit.fit("low ~ day * smoke", data).odds_table())


def test_many_partners_are_varied_one_at_a_time():
    table = lines(logitkit.fit("low ~ smoke * (age + lwt + ui)", BIRTHS).odds_table(crude=False))
    own = [level for variable, level in table if variable == "smoke"]
    assert len(own) == 6 and own[0] == "at age = 23, lwt = 121, ui = 0" and own[-1].endswith("lwt = 121, ui = 1")
    table = lines(logitkit.fit("low ~ smoke * (age + ui)", BIRTHS).odds_table(crude=False))
    assert sum(variable == "smoke" for variable, _ in table) == 6 and ("smoke", "at age = 26, ui = 1") in table


def test_counts_and_crude_ratios_are_those_of_the_stratum():
    table = lines(logitkit.fit("low ~ C(race) * smoke + lwt", BIRTHS).odds_table())
    among_smokers = lines(logitkit.fit("low ~ C(race)", BIRTHS[BIRTHS.smoke == 1]).odds_table())
    for level, column in zip("1223", ["Events / total", "Crude OR"] * 2, strict=True):
        assert table["C(race)", f"{level}, at smoke = 1"][column] == among_smokers["C(race)", level][column]


@pytest.mark.parametrize(
    ("outcome", "how", "method"),
    [
        ("low", {}, "profile"),
        ("low", {"method": "firth"}, None),
        ("low", {"strata": "ftv"}, "profile"),
        ("race", {}, "profile"),
        ("race", {"order": [1, 2, 3]}, None),
        ("low", {"cov": "hc3"}, None),
    ],
)
def test_a_contrast_is_the_coefficient_of_a_model_centred_there(outcome, how, method):
    with quietly():
        table = lines(logitkit.fit(f"{outcome} ~ age * smoke", BIRTHS, **how).odds_table(0.9, method, crude=False))
        centred = logitkit.fit(f"{outcome} ~ I(age - 26) * smoke", BIRTHS, **how).odds_ratios(0.9, method)
    expected, line = centred[centred["term"] == "smoke"].iloc[-1], table["smoke", "at age = 26"]
    shows(line["Adjusted OR"], *expected[["odds_ratio", "lower", "upper"]])
    shows(line["p-value"], expected["p_value"])


def test_per_scales_an_interactions_coefficient():
    model = logitkit.fit("low ~ age * lwt + age:C(race)", BIRTHS)
    ratios = model.odds_ratios(per={"age": 10, "lwt": 5}).set_index("term")
    same(ratios["odds_ratio"], np.exp(model.coef[1:] * [10, 5, 50, 10, 10]))
    assert ratios["level"].tolist()[2:4] == ["per 50", "age:C(race)[T.2], per 10"]


def test_a_penalty_compares_levels_with_the_reference_and_says_what_it_dropped():
    model = logitkit.fit("low ~ ftv + C(race) + smoke * ht", BIRTHS, method="lasso", reference={"race": 2})
    table = lines(model.odds_table())
    assert table["ftv", ""]["Adjusted OR"] == "dropped by the penalty" and model.coef[1] == 0
    assert table["C(race)", "2"]["Adjusted OR"] == "1 (reference)"
    check_as_predicted(model, table["C(race)", "1"]["Adjusted OR"], {"race": 1}, {"race": 2})
    check_as_predicted(model, table["ht", "at smoke = 0"]["Adjusted OR"], {"ht": 1, "smoke": 0}, {"ht": 0, "smoke": 0})
    assert model.odds_ratios()["dropped"].tolist()[:4] == [True, False, False, False]
    assert model.plot.forest().texts[0].get_text() == "dropped"


def test_a_file_of_version_1_says_that_its_curves_are_coefficients():
    model = logitkit.load(Path(__file__).with_name("version_1") / "splines.json")
    assert "single coefficients" in model.odds_table().notes[-1]
    assert "single coefficients" in model.plot.forest().get_title("right")


@pytest.mark.parametrize("suffix", [".csv", ".md", ".tex"])
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas, lambda data: pl.from_pandas(data).to_arrow()])
def test_each_saved_table_names_the_event_and_the_rows(kind, suffix, tmp_path):
    model = logitkit.fit("low ~ lwt", kind(BIRTHS))
    frames = [model.odds_ratios(), model.term_tests(), model.adjusted_risks("lwt", [100, 150]), model.influence()]
    frames.append(model.predict(interval=True))
    for table in model.odds_table(), *map(TextTable.of, frames):
        table.save(tmp_path / f"t{suffix}")
        assert NOTE in (tmp_path / f"t{suffix}").read_text() and NOTE in str(table) and NOTE in table._repr_html_()


def test_notes_say_what_was_dropped_and_what_the_odds_are_of():
    assert fitted("mle_titanic_missing").odds_table().notes[0].endswith("427 events. 263 rows dropped.")
    assert (
        fitted("ordinal_housing").odds_table().notes[1]
        == "The odds are of a higher class of Sat (Low to High); events are of the highest."
    )
    assert (
        fitted("multinomial_housing").odds_table().notes[1] == "The odds are of each class of Type against Apartment."
    )
    assert "Selected: by BIC" in fitted("mle_birthwt").select("bic").odds_table().notes[1]
    assert "Firth" in fitted("firth_birthwt").odds_table().notes[1]
    assert "by firth" in fitted("firth_birthwt").plot.forest().get_title("right")
    assert fitted("mle_birthwt").odds_table(method="profile").notes[1:] == ["Intervals: profile likelihood."]
    assert "Matched sets" in TextTable.of(fitted("conditional_infert").term_tests()).notes[1]
    assert "cr2, by 50 clusters" in fitted("cr2_bacteria", clustered=True).odds_table().notes[1]


def test_notes_stay_text():
    table = TextTable.of(pd.DataFrame({"a": [1.0]}), "=A1 <b> 5% *x*")
    assert table.to_csv().endswith("'=A1 <b> 5% *x*\n") and "&lt;b&gt;" in table._repr_html_()
    assert r"5\%" in table.to_latex() and r"\*x\*" in table.to_markdown()


@pytest.mark.parametrize(
    "figure", ["roc", "precision_recall", "calibration", "lift", "forest", "effect", "influence", "convergence"]
)
def test_each_figure_names_the_event_and_the_rows(figure):
    ax = getattr(fitted("mle_birthwt").plot, figure)()
    words = " ".join([ax.get_title("right"), ax.get_xlabel(), ax.get_ylabel()])
    assert "low = 1" in words and "189 rows" in words


def test_named_tuples_are_tables_too():
    model = fitted("mle_birthwt")
    groups = model.evaluate().calibration()
    table = TextTable.of(groups)
    assert table.rows[0] == ["total", "predicted", "observed"] and len(table.rows) == 11
    assert table.notes == ["Event: low = 1. Figures from: training rows (optimistic). Rows: 189."]
    shows(" ".join(table.rows[3]), [column[2] for column in groups])
    assert TextTable.of(model.wald_test("age")).rows[1][1] == "1"
    with pytest.raises(SettingError, match="frame"):
        TextTable.of([1, 2])


def test_a_crude_ratio_has_an_intercept_however_the_model_is_coded():
    recoded, plain = (logitkit.fit(f"low ~ {first} C(race) + C(ui) + age", BIRTHS) for first in ("0 +", ""))
    assert recoded.odds_table().rows == plain.odds_table().rows
    same(*(model.odds_ratios(crude=True)["crude_odds_ratio"][3:] for model in (recoded, plain)))
    rates = BIRTHS.groupby("race").low.mean()
    same(recoded.odds_ratios(crude=True)["crude_odds_ratio"][:3], rates / (1 - rates))


def test_a_saved_firth_model_with_an_interaction_has_a_report_that_names_its_intervals(tmp_path):
    logitkit.fit("low ~ age * smoke", BIRTHS, method="firth").save(tmp_path / "m.json")
    for path in tmp_path / "m.json", Path(__file__).with_name("version_1") / "firth.json":
        logitkit.load(path).report(tmp_path / "r.html")
        assert "Intervals: Wald." in (tmp_path / "r.html").read_text("utf-8")
