"""Numbers, dates and missing values have one meaning: on every route, and in new data."""

from datetime import date

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from data.columns import DATES, DAYS, WEIGHT, N, X, Y, cycled, facts, grouped, has_slope_of, levels
from scipy.special import expit

import logitkit
from logitkit.errors import DataError, SettingError


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([f"{x:.2f}".replace(".", ",") for x in X], X),
        ([f"{x:.2f}%" for x in X], X),
        ([f"${w:,}.50" for w in WEIGHT], WEIGHT + 0.5),
        ([grouped(w, ".") + ",5" for w in WEIGHT], WEIGHT + 0.5),
        ([f" {w} " for w in WEIGHT], WEIGHT),
        ([grouped(w, " ") for w in WEIGHT], WEIGHT),
        ([*(grouped(w, ".") for w in WEIGHT[:-1]), "2,5"], [*WEIGHT[:-1], 2.5]),
        ([*(grouped(w, ",") for w in WEIGHT[:-1]), "2.5"], [*WEIGHT[:-1], 2.5]),
        ([*WEIGHT[:-1], "0.125"], [*WEIGHT[:-1], 0.125]),
        (cycled("TRUE", "false", "False"), cycled(1, 0, 0)),
    ],
)
@pytest.mark.parametrize("separator", [";", "\t"])
def test_numbers_follow_the_rest_of_their_column(cells, values, separator, fit):
    has_slope_of(fit("y ~ w", {"w": cells}, separator), values)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(("grouping", "decimal"), [(".", ","), (",", ".")])
def test_a_number_that_could_be_two_asks_and_the_answer_works(separator, grouping, decimal, fit):
    columns = {"w": [grouped(w, grouping) for w in WEIGHT]}
    with pytest.raises(DataError, match=r"in column 'w', row \d+.* could be .* option decimal"):
        fit("y ~ w", columns, separator)
    has_slope_of(fit("y ~ w", columns, separator, decimal=decimal), WEIGHT)


def test_new_data_has_the_decimal_mark_of_the_training_data(written, tmp_path):
    german = written("a.csv", ";", y=Y, w=[grouped(w, ".") + ",5" for w in WEIGHT])
    logitkit.fit("y ~ w", german).save(tmp_path / "m.json")
    model = logitkit.load(tmp_path / "m.json")
    expected = model.predict_one({"w": 1500})
    assert model.predict(written("b.csv", w=["1.500"], k=[1]))[0] == pytest.approx(expected)
    assert model.predict_one({"w": "1.500"}) == pytest.approx(expected)
    with pytest.raises(DataError, match="could be"):
        model.predict(written("c.csv", w=["1.500", "2.25"], k=[1, 2]))


def test_new_data_asks_where_the_training_data_says_nothing(written):
    model = logitkit.fit("y ~ w", {"y": Y, "w": WEIGHT})
    new = written(w=["2,523"], k=[1])
    with pytest.raises(DataError, match=r"2523 or 2\.523"):
        model.predict(new)
    assert model.predict(new, decimal=".")[0] == pytest.approx(model.predict_one({"w": 2523}))
    with pytest.raises(DataError, match="percentage"):
        model.predict(written(w=["12%"], k=[1]))


def test_a_stray_word_is_named_and_each_piece_of_advice_works(fit):
    columns = {"k": cycled("1", "2", "3")[:-6] + ["未测"] * 6}
    with pytest.raises(DataError, match=r"'未测' in column 'k', row (236|136).*na_values.*factors"):
        fit("y ~ .", columns)
    assert fit("y ~ .", columns, na_values="未测").n_dropped == 6
    assert levels(fit("y ~ .", columns, factors=["k"])) == levels(fit("y ~ . + C(k)", columns)) == ["2", "3", "未测"]


@pytest.mark.parametrize(
    "pattern", ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y年%m月%d日"]
)
def test_a_date_is_one_slope_in_days(pattern, fit):
    model = fit("y ~ seen", {"seen": [day.strftime(pattern) for day in DATES]})
    has_slope_of(model, DAYS)
    day = date(2020, 3, 4)
    expected = expit(model.coef @ [1, (day - date(1970, 1, 1)).days])
    for value in day.strftime(pattern), day, pd.Timestamp(day), "2020-03-04":
        assert model.predict_one({"seen": value}) == pytest.approx(expected)


def test_dates_that_cannot_be_read_are_refused(fit):
    with pytest.raises(DataError, match="day or its month first"):
        fit("y ~ seen", {"seen": cycled("03/04/2020", "05/04/2020")})
    with pytest.raises(DataError, match="2020-02-30"):
        fit("y ~ seen", {"seen": cycled("2020-02-03", "2020-02-04", "2020-02-30")})


@pytest.mark.parametrize(
    "kind", [pd.DataFrame, pl.DataFrame, lambda data: pd.DataFrame(data).astype({"seen": "M8[s]"})]
)
def test_a_frames_dates(kind):
    frame = kind({"y": Y, "seen": DATES})
    model = logitkit.fit("y ~ seen", frame)
    has_slope_of(model, DAYS)
    with pytest.raises(DataError, match="fitted to dates"):
        model.predict({"seen": [20200304]})
    with pytest.raises(SettingError, match="seen"):
        model.to_sql()


def test_codes_for_missing_hold_in_the_fit_and_wherever_the_model_goes(sqlite, fit, tmp_path):
    ages = np.where(np.arange(N) % 10 == 0, 999, WEIGHT // 50)
    columns = {"age": ["/", *ages[1:]], "arm": cycled("a", "b", "a", "b", "b", "a", "/")}
    has_slope_of(fit("y ~ age", columns, na_values=[999, "/"]), ages, ages != 999)
    assert fit("y ~ age", columns, na_values={"age": "/"}).n_dropped == 1
    fit('y ~ age + I(arm == "b")', columns, na_values=[999.0, "/"]).save(tmp_path / "m.json")
    model = logitkit.load(tmp_path / "m.json")
    rows = [{"age": 999.0, "arm": "a"}, {"age": 40.0, "arm": "/"}, {"age": 40.0, "arm": "b"}]
    expected = [np.nan, np.nan, expit(model.coef @ [1, 40, 1])]
    in_sql = [
        sqlite.execute(f"SELECT {model.to_sql()} FROM (SELECT :age age, :arm arm)", row).fetchone() for row in rows
    ]
    inputs = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    in_onnx = onnxruntime.InferenceSession(model.to_onnx().SerializeToString()).run(None, inputs)
    for found in model.predict(rows), list(map(model.predict_one, rows)), in_sql, in_onnx:
        np.testing.assert_allclose(np.array(found, float).ravel(), expected)


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), ("\t", "."), (";", ",")])
def test_fractions_of_three_places_alone_have_the_files_own_mark(separator, mark, fit):
    values = WEIGHT / 1000 + 1
    columns = {"w": [f"{value:.3f}".replace(".", mark) for value in values], "x": [f"0{mark}5"] * N}
    has_slope_of(fit("y ~ w", columns, separator), values)


def test_one_new_fraction_of_three_places_needs_a_model_of_fractions(written):
    new = written(w=["1.250"], k=[1])
    model = logitkit.fit("y ~ w", {"y": Y, "w": X})
    assert model.predict(new)[0] == pytest.approx(model.predict_one({"w": 1.25}))
    with pytest.raises(DataError, match="could be"):
        logitkit.fit("y ~ w", {"y": Y, "w": WEIGHT}).predict(new)


def test_a_flag_may_come_as_words_or_as_digits(written):
    model = logitkit.fit("y ~ flag", {"y": Y, "flag": cycled(0, 1, 1)})
    np.testing.assert_allclose(model.predict(written(flag=["TRUE", "false"])), model.predict({"flag": [1, 0]}))
    assert "flag (constant)" in facts(logitkit.fit("y ~ .", written(y=Y, x=X, flag=cycled("TRUE", "true"))))["Left out"]


def test_dates_in_both_orders_are_refused(fit):
    with pytest.raises(DataError, match="day or its month first"):
        fit("y ~ seen", {"seen": cycled("13/04/2020", "04/13/2020", "05/04/2020")})


def test_a_matrix_has_numbered_columns():
    has_slope_of(logitkit.fit("x3 ~ x1", np.column_stack([WEIGHT, X, Y])), WEIGHT)


def test_sql_takes_no_word_for_zero(sqlite, written):
    model = logitkit.fit("y ~ log(w) + C(w > 900)", written(y=Y, w=["未测", *WEIGHT[1:]]), na_values=["未测", "it's"])
    for database in sqlite, duckdb.connect():
        query = f"SELECT {model.to_sql()} FROM (SELECT '未测' AS w UNION ALL SELECT '700')"
        assert [row[0] for row in database.execute(query).fetchall()] == [
            None,
            pytest.approx(model.predict_one({"w": 700})),
        ]
        database.close()


@pytest.mark.parametrize(
    ("cells", "code", "n_dropped"),
    [
        (np.float32([-99.9, *X[1:]]), -99.9, 1),
        ([date(1900, 1, 1), *DATES[1:]], "1900-01-01", 1),
        (cycled("a", "b", "Unknown", "UNKNOWN"), "unknown", N // 2),
        (cycled("1", "09", "9", "A"), "9", N // 4),
        (cycled("AA", "Aa", "b", "c"), "AA", N // 4),
    ],
)
def test_a_code_for_missing_finds_its_own_cells_and_no_others(cells, code, n_dropped):
    assert logitkit.fit("y ~ k", pd.DataFrame({"y": Y, "k": cells}), na_values=[code]).n_dropped == n_dropped


def test_other_rows_never_turn_a_fraction_into_thousands(written):
    model = logitkit.fit("y ~ w", {"y": Y, "w": X})
    for new in {"w": ["1.500", "2,5"]}, written(w=["1.500", "2,5"], k=[1, 2]):
        with pytest.raises(DataError, match="could be"):
            model.predict(new)
