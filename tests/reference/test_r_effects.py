"""Odds ratios, marginal effects and adjusted risks."""

import numpy as np
import pandas as pd
import pytest
from reference.r_answers import (
    CASES,
    LIKELIHOODS,
    UNPENALISED,
    answers,
    cases,
    data_of,
    fitted,
    limits,
    numbers,
    risk_limits,
    same,
    stacked,
    two_sided,
)

import logitkit
from logitkit.errors import SeparationWarning, SettingError

RATIO = ["odds_ratio", "lower", "upper", "p_value"]
CRUDE = [f"crude_{column}" for column in RATIO]
BIRTHS = data_of("mle_birthwt")


def ratios(coef, se, level=0.95):
    return np.column_stack([np.exp(coef), np.exp(limits(coef, se, level)), two_sided(coef, se)])


def for_each_class(name, values):
    return list(np.repeat(values, len(answers(name).get("classes", [1]))))


@cases(*UNPENALISED, having="ame")
def test_marginal_effects(name):
    effects, expected = fitted(name).marginal_effects(), answers(name)["ame"]
    estimate, se = stacked(expected.values())
    assert list(effects.term) == for_each_class(name, list(expected))
    assert list(effects.type) == for_each_class(name, [effect["type"] for effect in expected.values()])
    same(effects.estimate, estimate, 1e-5)
    same(effects.se, se, 1e-5)
    same(effects[["lower", "upper"]], limits(estimate, se), 1e-4)
    same(effects.p_value, two_sided(estimate, se), 1e-3)


@cases(*UNPENALISED, having="risks")
def test_adjusted_risks(name):
    table, expected = fitted(name).adjusted_risks(), answers(name)["risks"]
    risk, se = stacked([record for levels in expected.values() for record in levels.values()])
    assert list(table.variable) == for_each_class(name, [key for key, levels in expected.items() for _ in levels])
    same(table.risk, risk)
    same(table.se, se)
    same(table[["lower", "upper"]], risk_limits(risk, se))


@pytest.mark.parametrize("name", ["mle_birthwt", "multinomial_womenlf", "ordinal_housing"])
def test_effects_and_risks_take_a_level(name):
    model, (variable, risks) = fitted(name), next(iter(answers(name)["risks"].items()))
    same(model.marginal_effects(0.8)[["lower", "upper"]], limits(*stacked(answers(name)["ame"].values()), 0.8), 1e-4)
    same(model.adjusted_risks(variable, level=0.8)[["lower", "upper"]], risk_limits(*stacked(risks.values()), 0.8))


@cases("multinomial", "ordinal")
def test_effects_and_risks_name_their_classes(name):
    classes = list(map(str, answers(name)["classes"]))
    for table in fitted(name).marginal_effects(), fitted(name).adjusted_risks():
        assert list(table["class"]) == classes * (len(table) // len(classes))


def test_effects_and_risks_name_their_variables_and_levels():
    effects, risks = fitted("mle_titanic_missing").marginal_effects(), fitted("mle_titanic_missing").adjusted_risks()
    assert list(effects.columns) == ["variable", "level", "term", "type", "estimate", "se", "lower", "upper", "p_value"]
    assert list(effects.variable) == ["sex", "passengerClass", "passengerClass", "age"]
    assert list(effects.level) == ["male", "2nd", "3rd", ""]
    assert list(risks.columns) == ["variable", "level", "risk", "se", "lower", "upper"]
    assert list(risks.level[:5]) == ["female", "male", "1st", "2nd", "3rd"]
    same(risks.level[5:], data_of("mle_titanic_missing").age.quantile([0.25, 0.5, 0.75]))


@pytest.mark.parametrize(("variable", "at"), [("age", [39, 21]), ("passengerClass", ["3rd", "1st"])])
def test_risks_are_given_at_the_values_asked_for(variable, at):
    table = fitted("mle_titanic_missing").adjusted_risks(variable, at=at)
    expected = [answers("mle_titanic_missing")["risks"][variable][str(value)] for value in at]
    same(table[["risk", "se"]].T, list(stacked(expected)))


@pytest.mark.parametrize("arguments", [{"variable": "bwt"}, {"at": [20]}])
def test_risks_need_a_column_of_the_model(arguments):
    with pytest.raises(SettingError, match="variable"):
        fitted("mle_birthwt").adjusted_risks(**arguments)


def test_a_difference_is_from_the_chosen_reference():
    model = logitkit.fit(CASES["mle_birthwt"]["formula"], BIRTHS, reference={"race": 3})
    effect = model.marginal_effects().set_index("term").loc["C(race)[T.1]"]
    expected = answers("mle_birthwt")["ame"]["C(race)[T.3]"]
    same(effect[["estimate", "se"]], [-expected["estimate"], expected["se"]])


def test_a_slope_at_zero_stays_within_the_domain_of_its_transform():
    model = logitkit.fit("low ~ I(ftv**1.5)", BIRTHS)
    p = model.predict()
    same(model.marginal_effects().estimate[0], np.mean(p * (1 - p) * 1.5 * BIRTHS.ftv**0.5) * model.coef[1], 1e-2)


@pytest.mark.parametrize("unit", [1e-6, -1, 1e6])
def test_a_slope_is_per_unit_of_its_column(unit):
    model = logitkit.fit(CASES["mle_birthwt"]["formula"], BIRTHS.assign(age=(BIRTHS.age - 23) * unit))
    same(model.marginal_effects().estimate[0] * unit, answers("mle_birthwt")["ame"]["age"]["estimate"], 1e-5)


def test_an_infinite_estimate_gives_its_effect_no_error():
    with pytest.warns(SeparationWarning):
        effects = logitkit.fit("low ~ age + rare", BIRTHS.assign(rare=(BIRTHS.ptl > 2) * 1)).marginal_effects()
    assert list(effects.se.isna()) == [False, True]


@cases(*LIKELIHOODS, "survey", having="crude")
@pytest.mark.parametrize("level", [0.95, 0.9])
def test_adjusted_and_crude_odds_ratios(name, level):
    table = fitted(name).odds_ratios(level, crude=True).dropna(subset="term")
    terms, classes = CASES[name]["terms"], answers(name).get("classes")
    rows = [classes.index(each) - 1 for each in table["class"]] if "class" in table else 0
    places = rows, [terms.index(term) for term in table.term]
    coef, se = (np.atleast_2d(numbers(name, field))[places] for field in ("coef", "se"))
    assert set(table.term) == set(terms) - {"Intercept"}
    same(table[RATIO], ratios(coef, se, level))
    same(table[CRUDE], ratios(*np.vstack(list(answers(name)["crude"].values())).T, level))


@pytest.mark.parametrize(("name", "method"), [("mle_birthwt", "profile"), ("firth_birthwt", None)])
def test_odds_ratios_take_profile_limits(name, method):
    table = fitted(name).odds_ratios(0.9, method).dropna(subset="term")
    same(table[["lower", "upper"]], np.exp(numbers(name, "ci_profile_90")[1:]), 1e-5)
    same(table.p_value, numbers(name, "p" if method else "p_profile")[1:])


@pytest.mark.parametrize("method", ["ml", "firth"])
def test_crude_ratios_keep_the_method_of_the_model(method):
    table = logitkit.fit("low ~ age + smoke", BIRTHS, method=method).odds_ratios(method="profile", crude=True)
    alone = logitkit.fit("low ~ smoke", BIRTHS, method=method).odds_ratios(method="profile")
    same(table[CRUDE][1:], alone[RATIO])


def test_crude_ratios_use_the_rows_of_the_whole_model():
    data = data_of("mle_titanic_missing")
    table = logitkit.fit("survived ~ sex + age", data).odds_ratios(crude=True)
    counts = pd.crosstab(data.dropna().sex, data.dropna().survived)
    odds = counts.yes / counts.no
    same(table.crude_odds_ratio[1], odds.male / odds.female)


def test_a_reference_level_comes_first_with_a_ratio_of_one():
    table = logitkit.fit("low ~ C(race)", BIRTHS, reference={"race": 2}).odds_ratios(crude=True)
    assert list(table.columns) == ["variable", "level", "term", "events", "total", *CRUDE, *RATIO]
    assert list(table.level) == ["2", "1", "3"]
    assert list(table.total) == [26, 96, 67]
    assert (table.odds_ratio[0], table.crude_odds_ratio[0]) == (1, 1)
    assert table.loc[0, ["term", *RATIO[1:], *CRUDE[1:]]].isna().all()


@pytest.mark.parametrize(
    ("per", "units"),
    [
        ({"age": 10, "lwt": 0.5}, {"age": 10, "lwt": 0.5}),
        ({"lwt": "sd"}, {"lwt": BIRTHS.lwt.std()}),
        ("sd", BIRTHS[["age", "lwt", "ptl"]].std().to_dict()),
    ],
)
def test_a_unit_scales_the_ratio_and_its_limits(per, units):
    table = fitted("mle_birthwt").odds_ratios(per=per, crude=True).dropna(subset="term")
    unit = np.array([units.get(term, 1) for term in table.term])
    crude = np.vstack(list(answers("mle_birthwt")["crude"].values())).T
    same(table[RATIO], ratios(*(unit * numbers("mle_birthwt", field)[1:] for field in ("coef", "se"))))
    same(table[CRUDE], ratios(*(unit * crude)))
    assert list(table.level[unit != 1]) == [f"per {each:.4g}" for each in units.values()]


def test_a_standard_deviation_counts_repeated_rows():
    model = logitkit.fit("low ~ age", BIRTHS, weights="race")
    same(model.odds_ratios(per="sd").odds_ratio[0], np.exp(model.coef[1] * BIRTHS.age.repeat(BIRTHS.race).std()))


@pytest.mark.parametrize("per", [{"bwt": 10}, {"C(race)": 2}, {"age": 0}, {"age": np.inf}, {"age": "iqr"}])
def test_a_unit_must_be_a_positive_number_for_a_numeric_variable(per):
    with pytest.raises(SettingError, match="per"):
        fitted("mle_birthwt").odds_ratios(per=per)


@pytest.mark.parametrize(
    ("name", "column", "events", "total"),
    [
        ("mle_birthwt", "race", "low", "1 + 0 * low"),
        ("survey_birthwt", "race", "low", "1 + 0 * low"),
        ("mle_esoph_grouped", "alcgp", "ncases", "subjects"),
        ("mle_ucb_freq_weights", "Dept", "Freq * (Admit == 'Admitted')", "Freq"),
        ("ordinal_housing", "Type", "Freq * (Sat == 'High')", "Freq"),
        ("conditional_infert_pooled", "induced", "case", "1 + 0 * case"),
    ],
)
def test_each_level_counts_its_people_and_their_events(name, column, events, total):
    data, table = data_of(name), fitted(name).odds_ratios()
    counts = pd.DataFrame({"events": data.eval(events), "total": data.eval(total)}).groupby(data[column]).sum()
    lines = table[table.variable.str.contains(column)]
    same(lines[["events", "total"]], counts.rename(str).loc[lines.level], 0)
    assert len(lines) == len(counts)


def test_a_flag_counts_the_rows_that_have_it_and_a_number_counts_none():
    table = fitted("mle_birthwt").odds_ratios().set_index("variable")
    assert list(table.loc["smoke", ["events", "total"]]) == [BIRTHS.low @ BIRTHS.smoke, BIRTHS.smoke.sum()]
    assert table.loc[["age", "ptl"], ["events", "total"]].isna().all(axis=None)


def test_each_class_counts_its_own_events():
    data = data_of("multinomial_womenlf")
    counts = pd.crosstab(data.partic, data.region)
    table = fitted("multinomial_womenlf").odds_ratios().query("variable == 'region'")
    assert list(table.events) == [counts.loc[pair] for pair in zip(table["class"], table.level, strict=True)]
    assert list(table.total) == list(counts.sum()) * 2
