"""The summary, the table for a paper and the report show R's numbers in the right cells."""

import csv
import html
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from reference.printed import by_label, html_rows, lines_of, shows, text_rows
from reference.r_answers import CASES, LIKELIHOODS, answers, cases, data_of, fitted, limits, numbers

import logitkit
from logitkit import TextTable
from logitkit.errors import AliasingWarning, SeparationWarning

BIRTHS = data_of("mle_birthwt")
FORMULA = CASES["mle_birthwt"]["formula"]


def coefficient_rows(name, rows):
    """The rows that show a coefficient, beside R's estimate and error for each."""
    rows = [row for row in rows if row[0] in CASES[name]["terms"]]
    assert [row[0] for row in rows] == CASES[name]["terms"] * len(np.atleast_2d(numbers(name, "coef")))
    return zip(rows, numbers(name, "coef").ravel(), numbers(name, "se").ravel(), strict=True)


def in_an_interaction(name, term):
    return any(term.split(":")[0] in other.split(":") for other in CASES[name]["terms"] if ":" in other)


@cases(*LIKELIHOODS, "survey")
def test_the_summary_shows_each_coefficient_with_its_inference(name):
    summary = fitted(name).summary()
    for rows in text_rows(summary), html_rows(summary._repr_html_()):
        assert ["Term", "Coefficient", "Std. error", "p-value", "Odds ratio", "95% interval"] in rows
        for (row, coef, se), p in zip(coefficient_rows(name, rows), numbers(name, "p").ravel(), strict=True):
            ratios = [] if in_an_interaction(name, row[0]) else [np.exp(coef), np.exp(limits(coef, se))]
            shows(" ".join(row[1:]), coef, se, p, *ratios)


def test_the_summary_takes_a_level():
    summary = fitted("mle_birthwt").summary(0.9)
    assert "90% interval" in summary
    for row, coef, se in coefficient_rows("mle_birthwt", text_rows(summary)):
        shows(row[-1], np.exp(limits(coef, se, 0.9)))


def test_firths_summary_shows_profile_limits_and_their_p_values():
    lines, expected = lines_of(fitted("firth_birthwt").summary()), answers("firth_birthwt")
    assert "Firth" in lines["Method"]
    for term, coef in expected["coef"].items():
        inference = expected["se"][term], expected["p_profile"][term]
        shows(lines[term], coef, inference, np.exp(coef), np.exp(expected["ci_profile"][term]))


@cases(*LIKELIHOODS)
def test_the_summary_shows_the_measures_of_fit(name):
    lines, expected = lines_of(fitted(name).summary()), answers(name)
    shows(lines["Log-likelihood"], expected["loglik"], expected["null_loglik"])
    shows(lines["McFadden's R²"], expected["pseudo_r2"]["mcfadden"])
    assert lines["AIC, BIC"] == f"{expected['aic']:.2f}, {expected['bic']:.2f}"


@cases("ordinal")
def test_the_summary_shows_each_threshold_between_its_classes(name):
    lines, expected = lines_of(fitted(name).summary()), answers(name)
    assert lines["Threshold"] == "Estimate  Std. error"
    for k, cut in enumerate(zip(expected["thresholds"], expected["thresholds_se"], strict=True)):
        shows(lines["{} | {}".format(*expected["classes"][k:])], cut)


def test_a_multinomial_summary_heads_each_table_with_its_classes():
    headings = re.findall(r"^\w+ against \w+$", str(fitted("multinomial_housing").summary()), re.MULTILINE)
    assert headings == ["Atrium against Apartment", "Terrace against Apartment", "Tower against Apartment"]


@pytest.mark.parametrize(
    ("name", "fact", "pattern"),
    [
        ("mle_titanic_missing", "Event", "survived = yes .*against no"),
        ("mle_titanic_missing", "Rows", "1,046 .* 427 events"),
        ("mle_titanic_missing", "Dropped", r"263 rows.* age \(263\)"),
        ("mle_titanic_missing", "Reference", "sex = female .*passengerClass = 1st"),
        ("mle_birthwt", "Dropped", "none"),
        ("mle_birthwt_offset", "Offset", "off"),
        ("mle_esoph_grouped", "Event", "ncases .*subjects"),
        ("mle_esoph_grouped", "Rows", "88 .* 200 events .*975 trials"),
        ("mle_ucb_freq_weights", "Event", "Admit = Admitted .*Rejected"),
        ("mle_ucb_freq_weights", "Rows", "4,526 .* 1,755 events"),
        ("survey_birthwt", "Weights", "w, "),
        ("survey_birthwt", "Errors", "robust .*hc0"),
        ("multinomial_womenlf", "Outcome", r"partic, multinomial: fulltime \(66\), not.work \(155\).*parttime \(42\)"),
        ("ordinal_housing", "Outcome", r"Sat, ordinal: Low \(567\), Medium \(446\).*High \(668\)"),
        ("ordinal_housing", "Rows", "1,681 "),
        ("conditional_infert_pooled", "Matched sets", "63 of pooled.stratum"),
    ],
)
def test_the_summary_states_the_facts_of_the_data(name, fact, pattern):
    summary = fitted(name).summary()
    assert re.match(pattern, lines_of(summary)[fact])
    assert re.match(pattern, by_label(html_rows(summary._repr_html_()))[fact])


def test_the_summary_states_only_what_applies():
    assert not {"Errors", "Method", "Offset", "Weights", "Penalty"} & set(lines_of(fitted("mle_birthwt").summary()))
    assert "AIC" not in fitted("survey_birthwt").summary()


def test_the_summary_names_the_clusters_and_a_chosen_reference():
    lines = lines_of(fitted("mle_bacteria_cluster", clustered=True, cov="hc1").summary())
    assert re.search("hc1.* 50 clusters of ID", lines["Errors"])
    assert lines_of(logitkit.fit(FORMULA, BIRTHS, reference={"race": 3}).summary())["Reference"] == "C(race) = 3"


def test_the_summary_says_what_selection_dropped():
    assert re.search(
        "BIC.* age, C.race., smoke, ptl and ui", lines_of(fitted("mle_birthwt").select("bic").summary())["Selected"]
    )


def test_a_penalised_model_shows_estimates_alone():
    model = logitkit.fit("low ~ lwt + C(race)", BIRTHS, method="ridge")
    lines = lines_of(model.summary())
    assert lines["Term"] == "Coefficient  Odds ratio"
    assert "AIC, BIC" not in lines and lines["Reference"] == "C(race) = 1"
    ratios = np.exp(model.coef - model.coef[2] * np.array([0, 0, 1, 1, 1]))
    for term, coef, ratio in zip(model.terms, model.coef, ratios, strict=True):
        shows(lines[term], coef, ratio)
    for row, ratio in zip(model.odds_table().rows[1:], ratios[1:], strict=True):
        shows(row[-1], ratio)
    np.testing.assert_allclose(model.odds_ratios()["odds_ratio"], ratios[1:])


def test_estimates_that_are_not_finite_are_shown_as_such(tmp_path):
    with pytest.warns((AliasingWarning, SeparationWarning)):
        model = logitkit.fit("low ~ age + lwt + kg + rare", BIRTHS.assign(kg=BIRTHS.lwt / 2, rare=(BIRTHS.ptl > 2) * 1))
    lines, table = lines_of(model.summary()), {row[0]: row for row in model.odds_table(crude=False).rows}
    assert (lines["kg"], lines["rare"]) == ("not estimable", "-inf  0")
    assert (table["kg"][-2:], table["rare"][-2:]) == (["not estimable", ""], ["0", ""])
    assert "separation" in model.summary()
    assert "separation" in model.summary()._repr_html_()
    model.report(tmp_path / "report.html")
    assert "separation" in (tmp_path / "report.html").read_text("utf-8")


def check_odds_rows(rows, level, units):
    """Against R's answers for the births."""
    expected, crude = answers("mle_birthwt"), np.vstack(list(answers("mle_birthwt")["crude"].values()))
    interval = f"OR ({100 * level:g}% CI)"
    assert rows[0] == ["Variable", "Level", "Events / total", f"Crude {interval}", f"Adjusted {interval}", "p-value"]
    assert [row[0] for row in rows[1:]] == ["age", "lwt", "C(race)", "", "", "smoke", "ptl", "ht", "ui"]
    assert rows[3] == ["C(race)", "1", "23 / 96", "1 (reference)", "1 (reference)", ""]
    assert [row[2] for row in rows[1:]] == ["", "", "23 / 96", "11 / 26", "25 / 67", "30 / 74", "", "7 / 12", "14 / 28"]
    for row, term, alone in zip(rows[1:3] + rows[4:], list(expected["coef"])[1:], crude, strict=True):
        for cell, (coef, se) in zip(row[3:5], [alone, (expected["coef"][term], expected["se"][term])], strict=True):
            shows(cell, np.exp(units.get(term, 1) * np.r_[coef, limits(coef, se, level)]))
        shows(row[5], expected["p"][term])
        assert row[1].startswith("per ") == (term in units)


def test_the_odds_table_shows_counts_and_crude_and_adjusted_ratios():
    check_odds_rows(fitted("mle_birthwt").odds_table().rows, 0.95, {})
    check_odds_rows(fitted("mle_birthwt").odds_table(0.9, per={"age": 10}).rows, 0.9, {"age": 10})


def test_the_odds_table_takes_profile_limits():
    rows = fitted("mle_birthwt").odds_table(method="profile", crude=False).rows
    assert not any("Crude" in heading for heading in rows[0])
    shows(rows[-1][-2], np.exp(np.r_[numbers("mle_birthwt", "coef")[-1], numbers("mle_birthwt", "ci_profile")[-1]]))


def test_a_loaded_models_odds_table_has_no_counts_and_no_crude_ratios(tmp_path):
    fitted("mle_birthwt").save(tmp_path / "model.json")
    rows = logitkit.load(tmp_path / "model.json").odds_table().rows
    assert rows == [[row[k] for k in (0, 1, 4, 5)] for row in fitted("mle_birthwt").odds_table().rows]


def test_a_multinomial_odds_table_names_each_class():
    header, *rows = fitted("multinomial_housing").odds_table().rows
    assert header[:3] == ["Variable", "Level", "Class"]
    for _, _, name, _, _, adjusted, _ in rows[1::2]:
        coef, se = (answers("multinomial_housing")[field][name]["Cont[T.Low]"] for field in ("coef", "se"))
        shows(adjusted, np.exp(np.r_[coef, limits(coef, se)]))


def test_each_format_of_a_table_holds_the_same_cells(tmp_path):
    table = fitted("mle_birthwt").odds_table()
    for suffix in "csv", "md", "tex":
        table.save(tmp_path / f"table.{suffix}")
    text, markdown, latex = ((tmp_path / f"table.{suffix}").read_text().splitlines() for suffix in ("csv", "md", "tex"))
    *cells, note = csv.reader(text)
    assert note == ["Event: low = 1 (against 0). Rows: 189 used, with 59 events.", *[""] * 5]
    assert cells == html_rows(table._repr_html_()) == table.rows
    assert [markdown.pop(), markdown.pop(), latex.pop()] == [note[0], "", rf"\par{{\footnotesize {note[0]}}}"]
    assert markdown.pop(1) == "| --- | --- | --: | --: | --: | --: |"
    assert [line[2:-2].split(" | ") for line in markdown] == table.rows
    assert latex[:2] + latex[3:4] == [r"\begin{tabular}{llrrrr}", r"\toprule", r"\midrule"]
    assert latex[-2:] == [r"\bottomrule", r"\end{tabular}"]
    assert [
        line.removesuffix(r" \\").replace(r"\%", "%").split(" & ") for line in latex[2:3] + latex[4:-2]
    ] == table.rows


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_table_of_any_frame_puts_words_left_and_numbers_right(frame):
    table = TextTable.of(frame({"term": ["a", "long"], "df": [1, 12], "x": [2 / 3, 10.0], "p_value": [1e-9, 0.01]}))
    assert str(table).splitlines() == [
        "term  df       x  p_value",
        "a      1  0.6667  <0.0001",
        "long  12   10.00   0.0100",
    ]
    assert re.findall("text-align:(.)", table._repr_html_()) == list("lrrr") * 3
    assert re.findall("<(t[hd])", table._repr_html_()) == ["th"] * 4 + ["td"] * 8


@pytest.mark.parametrize(
    ("value", "number", "p_value"),
    [
        (0.0, "0", "<0.0001"),
        (0.000099994, "9.999e-05", "<0.0001"),
        (0.0001, "0.0001000", "0.0001"),
        (0.012345678, "0.01235", "0.0123"),
        (1.0, "1.000", "1.0000"),
        (np.nan, "", ""),
    ],
)
def test_numbers_get_four_digits_and_p_values_four_places(value, number, p_value):
    assert TextTable.of(pd.DataFrame({"x": [value], "crude_p_value": [value]})).rows[1] == [number, p_value]


def test_large_numbers_get_an_exponent_from_a_million():
    table = TextTable.of(pd.DataFrame({"x": [-1234.56, 999_999.0, 1e6, -1_234_567.0, np.inf, -np.inf]}))
    assert [cell for (cell,) in table.rows[1:]] == ["-1235", "999999", "1e+06", "-1.235e+06", "+inf", "-inf"]


def report_of(model, folder, *arguments, **options):
    """The page by section, with what comes before the first under an empty title."""
    model.report(folder / "report.html", *arguments, **options)
    parts = re.split("<h2>(.*?)</h2>", (folder / "report.html").read_text("utf-8"))
    return dict(zip(["", *parts[1::2]], parts[::2], strict=True))


def figure_texts(section):
    return [html.unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)</text>", section)]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return report_of(fitted("mle_birthwt"), tmp_path_factory.mktemp("report"), per={"lwt": 20})


def test_the_report_opens_with_the_model_and_its_fit(report):
    lines, expected = by_label(html_rows(report["Data and model"])), answers("mle_birthwt")
    assert re.search("<h1>.* low</h1>", report[""])
    assert FORMULA in report[""]
    shows(lines["Rows"], 189, 59)
    shows(lines["Log-likelihood"], expected["loglik"], expected["null_loglik"])
    assert "reached the optimum" in report["Convergence"]
    assert not any("The first" in section for section in report.values())


def test_the_report_shows_the_odds_ratios_in_a_table_and_a_forest(report):
    rows = html_rows(report["Odds ratios"])
    check_odds_rows(rows, 0.95, {"lwt": 20})
    assert {row[4] for row in rows[1:]} - set(figure_texts(report["Odds ratios"])) == {"1 (reference)"}


def test_the_report_draws_the_effect_of_each_variable(report):
    figures = report["Effects on the risk"].split("<figure>")[1:]
    for figure, variable in zip(figures, answers("mle_birthwt")["risks"], strict=True):
        assert variable in figure_texts(figure)


def test_the_report_measures_the_rows_fitted_and_says_so(report):
    lines, expected = by_label(html_rows(report["Performance"])), answers("mle_birthwt")
    assert "training" in lines["Figures from"]
    shows(lines["AUC"], expected["auc"], expected["auc_ci_delong"])
    assert {"AUC 0.746", "Observed rate"} <= set(figure_texts(report["Performance"]))


def test_the_report_lists_the_five_most_influential_rows(report):
    header, *rows = html_rows(report["Influential rows"])
    worst = fitted("mle_birthwt").influence().nlargest(5, "cooks_distance")
    assert header == ["Row", "Fitted risk", "Deviance residual", "Leverage", "Cook's distance"]
    columns = ["row", "fitted", "deviance_residual", "leverage", "cooks_distance"]
    for row, expected in zip(rows, worst[columns].to_numpy(), strict=True):
        shows(" ".join(row), expected)
    assert "Leverage" in figure_texts(report["Influential rows"])


def test_a_loaded_models_report_measures_the_rows_given(tmp_path):
    logitkit.fit("low ~ lwt", BIRTHS[::2]).save(tmp_path / "model.json")
    model, new = logitkit.load(tmp_path / "model.json"), BIRTHS[1::2]
    page = report_of(model, tmp_path, new, title="Held out")
    assert list(page) == ["", "Data and model", "Odds ratios", "Performance"]
    assert "<h1>Held out</h1>" in page[""]
    shows(by_label(html_rows(page["Performance"]))["Brier score"], np.mean((new.low - model.predict(new)) ** 2))
    assert "Performance" not in report_of(model, tmp_path)


@pytest.mark.parametrize(
    ("name", "sections"),
    [("conditional_infert", []), ("multinomial_housing", ["Effects on the risk", "Performance"])],
)
def test_a_report_has_only_the_sections_that_apply(name, sections, tmp_path):
    assert list(report_of(fitted(name), tmp_path)) == ["", "Data and model", "Odds ratios", *sections, "Convergence"]


def test_facts_and_measures_have_no_header_and_stand_on_the_left(report):
    facts, _, measures = fitted("mle_birthwt").summary()._repr_html_().split("<table>")[1:]
    for table in facts, measures, report["Data and model"]:
        assert "<th" not in table
        assert set(re.findall(r"text-align:(\w+)", table)) == {"left"}
