"""A column has one meaning: on every route, and in new data."""

import sqlite3
from datetime import date, timedelta

import dask.dataframe
import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit
from support import command, plain_newton, quietly

import logitkit
from logitkit.errors import DataError, FormulaError, SettingError

N = 240
rng = np.random.default_rng(3)
X = rng.normal(size=N).round(2)
Y = (rng.random(N) < expit(X)).astype(int)
WEIGHT = rng.integers(500, 4000, N)
DAYS = rng.integers(18_000, 19_000, N)
DATES = [date(1970, 1, 1) + timedelta(days=int(days)) for days in DAYS]


def cycled(*cells):
    return np.resize(np.array(cells, object), N).tolist()


@pytest.fixture
def written(tmp_path):
    def write(name="data.csv", separator=",", **columns):
        pd.DataFrame(columns).to_csv(tmp_path / name, sep=separator, index=False)
        return tmp_path / name

    return write


@pytest.fixture(params=["whole", "streamed", "in files"])
def fit(request, written, tmp_path):
    """The files differ in what their rows show, since the first has only the first few."""

    def fitted(formula, columns, separator=",", **options):
        frame = pd.DataFrame({"y": Y, "x": X, **columns})
        if request.param == "in files":
            for k, rows in enumerate([slice(2), slice(2, 100), slice(100, None)]):
                written(f"part{k}.csv", separator, **frame[rows])
            return logitkit.fit(formula, tmp_path / "part?.csv", **options)
        memory = "1KB" if request.param == "streamed" else None
        return logitkit.fit(formula, written(separator=separator, **frame), memory=memory, **options)

    return fitted


def has_slope_of(model, values, rows=slice(None)):
    expected = plain_newton(np.asarray(values, float)[rows, None], Y[rows])
    np.testing.assert_allclose(model.coef, expected, rtol=1e-6, atol=1e-12)


def levels(model):
    return [term.partition("[T.")[2][:-1] for term in model.terms if "[T." in term]


def facts(model):
    return dict(model.summary().facts)


def grouped(number, mark):
    return f"{number:,}".replace(",", mark)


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


@pytest.mark.parametrize(
    ("cells", "others"),
    [(["1.1", "1.10", "2"], ["1.10", "2"]), (["01", "1", "2"], ["1", "2"]), (["2", "10", "1"], ["2", "10"])],
)
def test_levels_are_the_text_as_typed(cells, others, fit):
    assert levels(fit("y ~ C(k)", {"k": sorted(cycled(*cells), reverse=True)})) == others


def test_a_number_finds_only_the_one_level_that_equals_it(written):
    model = logitkit.fit("y ~ C(k)", written(y=Y, k=cycled("1.1", "1.10", "07", "A")))
    assert model.predict_one({"k": 7}) == model.predict_one({"k": "07"})
    with pytest.raises(DataError, match="has not seen"):
        model.predict_one({"k": 1.1})


def test_a_word_in_a_late_part_makes_the_early_digits_labels(fit):
    assert levels(fit("y ~ k", {"k": cycled("0", "1", "2")[:200] + ["3+"] * 40})) == ["1", "2", "3+"]


def test_a_stray_word_is_named_and_each_piece_of_advice_works(fit):
    columns = {"k": cycled("1", "2", "3")[:-6] + ["未测"] * 6}
    with pytest.raises(DataError, match=r"'未测' in column 'k', row (236|136).*na_values.*factors"):
        fit("y ~ .", columns)
    assert fit("y ~ .", columns, na_values="未测").n_dropped == 6
    assert levels(fit("y ~ .", columns, factors=["k"])) == levels(fit("y ~ . + C(k)", columns)) == ["2", "3", "未测"]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_frames_text_is_what_it_is(kind):
    model = logitkit.fit("y ~ g + k", kind({"y": Y, "g": cycled("NA", "EU", "AS"), "k": cycled("1.5", "2.5")}))
    assert (model.n_obs, levels(model)) == (N, ["EU", "NA", "2.5"])
    row = {"g": "NA", "k": "1.5"}
    assert model.predict(kind([row]))[0] == pytest.approx(model.predict_one(row)) == expit(model.coef[[0, 2]].sum())


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_long_integers_keep_their_groups_apart(kind):
    small = np.arange(N) // 4
    frame = {"y": Y, "x": X, "small": small, "big": small + 110101199003070000}
    declared = pd.DataFrame(frame).astype({"big": "category"})
    np.testing.assert_allclose(*(logitkit.fit("y ~ x", declared, cluster=name).se for name in ("big", "small")))
    for key in "cluster", "strata":
        found, expected = (logitkit.fit("y ~ x", kind(frame), **{key: name}) for name in ("big", "small"))
        np.testing.assert_allclose([found.coef, found.se], [expected.coef, expected.se])
    with pytest.raises(DataError, match="too long"):
        logitkit.fit("y ~ x", kind(frame | {"big": frame["big"] * 1.0}), cluster="big")


def test_identifiers_that_a_spreadsheet_rounded_are_refused(fit):
    with pytest.raises(DataError, match="lost its last digits"):
        fit("y ~ x", {"card": cycled("1.10101E+17", "3.20583E+17")}, cluster="card")


def test_padded_digits_are_levels_unless_the_formula_computes_with_them(fit):
    columns = {"hour": cycled("08", "09", "10", "9")}
    assert levels(fit("y ~ hour", columns)) == ["09", "9", "10"]
    assert levels(fit("y ~ C(I(hour))", columns)) == ["9", "10"]
    has_slope_of(fit("y ~ I(hour)", columns), cycled(8, 9, 10, 9))


def test_long_identifiers_may_come_late(fit):
    small = np.arange(N) // 4
    columns = {"small": small, "big": np.where(small < 30, small, small + 110101199003070000)}
    np.testing.assert_allclose(*(fit("y ~ x", columns, cluster=name).se for name in columns))


def test_spellings_of_one_word_are_one_level(fit):
    model = fit("y ~ sex", {"sex": cycled("male", "Female", "Male", "MALE ", "Male", "female.", "Female")})
    has_slope_of(model, cycled(1, 0, 1, 1, 1, 0, 0))
    assert levels(model) == ["Male"]
    assert "'male' and 'MALE' in sex as 'Male'" in facts(model)["Reading"]
    assert model.predict_one({"sex": "male"}) == pytest.approx(model.predict_one({"sex": "Male"}))


@pytest.mark.parametrize("codes", [["AA", "Aa"], ["AaBb", "AABB"], ["Baa1", "BAA1"], ["a", "A"]])
def test_codes_whose_case_can_matter_ask(codes, fit):
    columns = {"g": sorted(cycled(*codes))}
    with pytest.raises(DataError, match="only by case"):
        fit("y ~ g", columns)
    assert len(levels(fit("y ~ g", columns, factors="g"))) == 1


JUNK = {
    "ticket": ([f"PC {k}" if k % 4 == 0 else str(3000 + 7 * k) for k in range(N)], "identifier"),
    "patient_id": (rng.permutation(N) + 100, "identifier"),
    "line": (np.arange(N), "row number"),
    "cabin": (["C1", "c1", "D2"] * 10 + [None] * (N - 30), "mostly empty"),
    "refund": ([None] * (N - 30) + ["1,500", "950", "?!"] * 10, "mostly empty"),
    "story": ([f"came in on day {k} with pain" for k in range(N)], "free text"),
    "reason": ([f"she said that she had been in pain for {k % 30} days" for k in range(N)], "free text"),
    "seen": ([f"{day:%d/%m/%Y}" for day in DATES], "dates"),
    "site": (["A"] * N, "constant"),
    "blank": ([None] * N, "empty"),
}


def test_a_dot_leaves_out_before_it_objects(fit):
    kept = {"body_mass_index": rng.integers(17, 40, N), "late": [0] * (N - 20) + [1] * 20}
    model = fit("y ~ .", {name: cells for name, (cells, _) in JUNK.items()} | kept)
    assert (model.terms, model.n_obs) == (["Intercept", "x", *kept], N)
    assert all(f"{name} ({reason})" in facts(model)["Left out"] for name, (_, reason) in JUNK.items())


def test_a_dot_works_on_the_parsed_formula():
    frame = {"y": Y, "x": X, "Body Weight": WEIGHT, "bad": [1, 2, 3, "?!"] * (N // 4)}
    assert logitkit.fit("y ~ . - (bad + body_weight)", frame).terms == ["Intercept", "x"]
    assert "x" in logitkit.fit("y ~ . - bad + log(`Body Weight` - x + 9)", frame).terms
    with pytest.raises(DataError, match="no column 'good'"):
        logitkit.fit("y ~ . - good", frame)


def test_few_whole_numbers_are_listed_and_can_be_made_factors(fit):
    columns = {"stage": sorted(cycled(1, 2, 3)), "flag": cycled(0, 1)}
    assert facts(fit("y ~ .", columns))["As numbers"].startswith("stage;")
    assert fit("y ~ stage", columns, factors=["stage"]).terms[1:] == ["stage[T.2]", "stage[T.3]"]
    model = fit("y ~ .", columns, reference={"stage": 3})
    assert levels(model) == ["1", "2"] and "As numbers" not in facts(model)
    with pytest.raises(FormulaError, match="does not use"):
        fit("y ~ x", columns, factors=["stage"])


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


def test_codes_for_missing_hold_in_the_fit_and_wherever_the_model_goes(fit, tmp_path):
    ages = np.where(np.arange(N) % 10 == 0, 999, WEIGHT // 50)
    columns = {"age": ["/", *ages[1:]], "arm": cycled("a", "b", "a", "b", "b", "a", "/")}
    has_slope_of(fit("y ~ age", columns, na_values=[999, "/"]), ages, ages != 999)
    assert fit("y ~ age", columns, na_values={"age": "/"}).n_dropped == 1
    fit('y ~ age + I(arm == "b")', columns, na_values=[999.0, "/"]).save(tmp_path / "m.json")
    model = logitkit.load(tmp_path / "m.json")
    rows = [{"age": 999.0, "arm": "a"}, {"age": 40.0, "arm": "/"}, {"age": 40.0, "arm": "b"}]
    expected = [np.nan, np.nan, expit(model.coef @ [1, 40, 1])]
    in_sql = [
        sqlite3.connect(":memory:").execute(f"SELECT {model.to_sql()} FROM (SELECT :age age, :arm arm)", row).fetchone()
        for row in rows
    ]
    inputs = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    in_onnx = onnxruntime.InferenceSession(model.to_onnx().SerializeToString()).run(None, inputs)
    for found in model.predict(rows), list(map(model.predict_one, rows)), in_sql, in_onnx:
        np.testing.assert_allclose(np.array(found, float).ravel(), expected)


@pytest.mark.parametrize(
    ("given", "reference"),
    [
        (["阳性", "阴性"], "阴性"),
        (["exposed", "unexposed"], "unexposed"),
        (["aspirin", "placebo", "warfarin"], "placebo"),
        (["current", "former", "never"], "never"),
        (["Diabetic", "Non-diabetic"], "Non-diabetic"),
        (["复发", "未复发"], "未复发"),
        (["Don't know", "Married", "Single"], "Married"),
        (["不详", "农村", "城市"], "农村"),
        (["east", "north", "northeast"], "east"),
        (["under", "upper", "elder"], "elder"),
        (["happy", "neutral", "unhappy"], "happy"),
        ([*(f"A{letter}" for letter in "BCDEFGHIJKLM"), "NO"], "AB"),
    ],
)
def test_the_default_reference(given, reference):
    frame = pd.DataFrame({"y": Y, "g": cycled(*given)})
    for data in frame, frame.astype({"g": "category"}):
        assert facts(logitkit.fit("y ~ g", data))["Reference"] == f"g = {reference}"


def test_a_chosen_order_gives_the_reference_unless_that_is_unknown():
    for order, reference in (["yes", "no", "unknown"], "yes"), (["unknown", "yes", "no"], "yes"):
        frame = pd.DataFrame({"y": Y, "g": pd.Categorical(cycled(*order), order)})
        assert facts(logitkit.fit("y ~ g", frame))["Reference"] == f"g = {reference}"


@pytest.mark.parametrize(
    "ranges",
    [
        ["<=20", "20-50", ">50"],
        ["under 5", "5 to 9", "10-14", "15+", "unknown"],
        ["(0, 5]", "(5, 10]", "(10, 100]"],
        ["9岁以下", "10-59岁", "60岁以上"],
        ["<$9,000", "$9,000-$20,000", "$20,000 or more"],
    ],
)
def test_ranges_sort_by_their_numbers(ranges, fit):
    assert levels(fit("y ~ g", {"g": cycled(*ranges[::-1])})) == ranges[1:]


def test_a_row_of_totals_is_left_out_and_counted(written, tmp_path):
    columns = {"k": WEIGHT // 400, "n": WEIGHT // 200 + 5, "x": DAYS % 7}
    expected = logitkit.fit("k ~ x", columns, trials="n")
    with_totals = {name: [*values, values.sum()] for name, values in columns.items()}
    with_mean = with_totals | {"x": [*columns["x"], 3.1]}
    in_parts = dask.dataframe.from_pandas(pd.DataFrame(with_totals), 3)
    path = written(**with_totals)
    for data, memory in (with_totals, None), (with_mean, None), (in_parts, None), (path, None), (path, "1KB"):
        model = logitkit.fit("k ~ x", data, trials="n", memory=memory)
        np.testing.assert_allclose(model.coef, expected.coef)
        assert facts(model)["Dropped"] == "1 row: totals (1)"


def test_an_estimators_advice_is_for_an_estimator():
    frame = pd.DataFrame({"g": cycled("AA", "Aa"), "x": X})
    with pytest.raises(DataError, match="categorical type"):
        logitkit.LogisticRegression().fit(frame, Y)
    assert logitkit.LogisticRegression().fit(frame.astype({"g": "category"}), Y).coef_.shape == (1, 3)


def test_the_command_takes_the_same_options(written):
    path = written(y=Y, x=[-9, *X[1:]], k=cycled(1, 2, 3, -9), z=WEIGHT, w=[7, *DAYS[1:]])
    options = "--target y --factor k --exclude z --na=-9 --na w=7 --json"
    with quietly():
        found = command("fit", path, *options.split()).json()
    assert (found["terms"], found["n_obs"]) == (["Intercept", "x", "k[T.2]", "k[T.3]", "w"], N * 3 // 4 - 1)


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


def test_plain_fractions_are_levels_as_they_are_in_a_frame(fit):
    model = fit("y ~ C(k)", {"k": cycled("0.5", "2", "10.25")})
    assert "WHEN 10.25 THEN" in model.to_sql()
    assert levels(fit("y ~ C(k)", {"k": cycled("1", "1.0", "2")})) == ["1.0", "2"]


def test_a_new_level_is_never_taken_for_a_known_one():
    model = logitkit.fit("y ~ g", {"y": Y, "g": cycled("a", "b", "7")})
    assert np.isnan(model.predict({"g": ["c", "8", "7.0"]}, unseen="missing")).tolist() == [True, True, False]


def test_a_factor_of_numbers_has_gaps_and_a_factor_of_words_has_none(written):
    new = written(k=["-", "2.0"], z=[1, 2])
    numbers = logitkit.fit("y ~ C(k)", {"y": Y, "k": cycled(1, 2, 3)})
    np.testing.assert_allclose(numbers.predict(new), [np.nan, numbers.predict_one({"k": 2})])
    with pytest.raises(DataError, match="level '-'"):
        logitkit.fit("y ~ k", {"y": Y, "k": cycled("2", "b")}).predict(new)


def test_a_flag_may_come_as_words_or_as_digits(written):
    model = logitkit.fit("y ~ flag", {"y": Y, "flag": cycled(0, 1, 1)})
    np.testing.assert_allclose(model.predict(written(flag=["TRUE", "false"])), model.predict({"flag": [1, 0]}))
    assert "flag (constant)" in facts(logitkit.fit("y ~ .", written(y=Y, x=X, flag=cycled("TRUE", "true"))))["Left out"]


@pytest.mark.parametrize(
    ("cells", "are_numbers"),
    [
        ([str(10_000 + 7 * (k % 100)) for k in range(N)], False),
        ([str(k % 30) for k in range(N)], False),
        ([str(k % 120) for k in range(N)], True),
        ([f"{k % 30}.5" for k in range(N)], True),
        (["?", *(str(k % 30) for k in range(1, N))], True),
    ],
)
def test_a_frames_digits_are_numbers_only_if_they_look_like_measurements(cells, are_numbers):
    with quietly():
        assert (logitkit.fit("y ~ k", {"y": Y, "k": cells}).terms == ["Intercept", "k"]) == are_numbers


def test_dates_in_both_orders_are_refused(fit):
    with pytest.raises(DataError, match="day or its month first"):
        fit("y ~ seen", {"seen": cycled("13/04/2020", "04/13/2020", "05/04/2020")})


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_rare_values_of_a_long_column_are_seen(kind):
    n = 60_000
    frame = {"y": np.resize(Y, n), "g": np.resize(list("abcde"), n), "low": np.full(n, 5), "high": np.full(n, 5)}
    frame["low"][1:5], frame["high"][5:9] = [1, 1, 2, 2], 9
    with quietly():
        model = logitkit.fit("y ~ .", kind(frame))
    assert model.terms[-2:] == ["low", "high"]
    assert facts(model)["As numbers"].startswith("low;")
    rates = [frame["y"][frame["g"] == level].mean() for level in "abcde"]
    np.testing.assert_allclose(model.predict({"g": list("abcde"), "low": [5] * 5, "high": [5] * 5}), rates, atol=1e-3)


def test_a_matrix_has_numbered_columns():
    has_slope_of(logitkit.fit("x3 ~ x1", np.column_stack([WEIGHT, X, Y])), WEIGHT)


def test_a_late_guess_at_the_encoding_is_reported(tmp_path):
    rows = [f"{k % 2},{k % 7},{'a' * 100}" for k in range(30_000)] + [f"1,2,{word}" for word in ("患者", "已经出院")]
    (tmp_path / "a.csv").write_bytes("\n".join(["y,x,note", *rows]).encode("gbk"))
    assert "read as" in facts(logitkit.fit("y ~ x", tmp_path / "a.csv", memory="1MB"))["Reading"]


def test_sql_takes_no_word_for_zero(written):
    model = logitkit.fit("y ~ log(w) + C(w > 900)", written(y=Y, w=["未测", *WEIGHT[1:]]), na_values=["未测", "it's"])
    for database in sqlite3.connect(":memory:"), duckdb.connect():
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


def test_the_users_own_spelling_of_a_level_is_kept():
    frame = {
        "y": np.where(Y, cycled("Yes", "Yes", "yes"), "No").tolist(),
        "sex": cycled("Male", "Male", "male", "Female"),
    }
    assert logitkit.fit("y ~ sex", frame, event="yes", reference={"sex": "male"}).terms[1] == "sex[T.Female]"
    has_slope_of(logitkit.fit('y ~ I(sex == "male")', frame), cycled(1, 1, 1, 0))


def test_initials_are_one_level_only_beside_their_partner():
    assert levels(logitkit.fit("y ~ g", {"y": Y, "g": cycled("M", "m", "M", "F", "f", "F")})) == ["M"]
    with pytest.raises(DataError, match="only by case"):
        logitkit.fit("y ~ g", {"y": Y, "g": cycled("T", "t")})


@pytest.mark.parametrize(
    ("other", "event"),
    [
        ("Survived", "Died"),
        ("Normal", "Cancer"),
        ("No AKI", "AKI"),
        ("未复发", "复发"),
        ("Kontrolle", "Fall"),
        ("HIV-", "HIV+"),
        ("阴性(-)", "阳性(+)"),
    ],
)
def test_the_event_and_the_reference_of_a_pair(other, event):
    assert logitkit.fit("y ~ x", {"y": np.where(Y, event, other), "x": X}).classes == [other, event]
    assert levels(logitkit.fit("y ~ g", {"y": Y, "g": cycled(event, other)})) == [event]


def test_a_dot_tells_measurements_from_identifiers(fit):
    serial = rng.permutation(N) + 100_000
    kept = {
        "NO": WEIGHT // 20,
        "updates": WEIGHT + 20_000_000,
        "balance": [f"{'-' * (w % 2)}${w}.50" for w in WEIGHT],
        "count": ["007", *(DAYS[1:] - 17_990)],
    }
    junk = {"SUBJID": serial, "Fallnr.": serial, "ticket": [*serial[:-1], "200a"], "fine": cycled("Yes", "yes")}
    assert fit("y ~ .", kept | junk).terms == ["Intercept", "x", *kept]
    with pytest.raises(DataError, match=r"'clotted'.* also has 'QNS', 'lost'"):
        fit("y ~ .", {"lab": ["clotted", "QNS", "lost", "spilt", "late", *WEIGHT[5:] // 20]})


def test_other_rows_never_turn_a_fraction_into_thousands(written):
    model = logitkit.fit("y ~ w", {"y": Y, "w": X})
    for new in {"w": ["1.500", "2,5"]}, written(w=["1.500", "2,5"], k=[1, 2]):
        with pytest.raises(DataError, match="could be"):
            model.predict(new)


def test_a_categoricals_own_order_gives_the_event_unless_it_is_a_known_pair():
    for order, classes in (["stayed", "left"], ["stayed", "left"]), (["yes", "no"], ["no", "yes"]):
        frame = pd.DataFrame({"y": pd.Categorical.from_codes(Y, order), "x": X})
        assert logitkit.fit("y ~ x", frame).classes == classes


def test_a_reference_never_reorders_an_order():
    with pytest.raises(SettingError, match="order cannot be combined with a reference"):
        logitkit.fit("g ~ x", {"g": cycled("a", "b", "c"), "x": X}, order=["a", "b", "c"], reference={"g": "c"})
