"""A factor's levels, their order, its reference and the event, on every route."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.columns import N, X, Y, cycled, facts, has_slope_of, levels
from scipy.special import expit
from support import quietly

import logitkit
from logitkit.errors import DataError, SettingError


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


def test_an_estimators_advice_is_for_an_estimator():
    frame = pd.DataFrame({"g": cycled("AA", "Aa"), "x": X})
    with pytest.raises(DataError, match="categorical type"):
        logitkit.LogisticRegression().fit(frame, Y)
    assert logitkit.LogisticRegression().fit(frame.astype({"g": "category"}), Y).coef_.shape == (1, 3)


def test_plain_fractions_are_levels_as_they_are_in_a_frame(fit):
    model = fit("y ~ C(k)", {"k": cycled("0.5", "2", "10.25")})
    assert "WHEN 10.25e0 THEN" in model.to_sql()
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


@pytest.mark.parametrize(
    "pair",
    ["uninfected/infected", "Without AKI/With AKI", "disease-free/disease", "No disease/Heart disease", "2-No/1-Yes",
     "living/expired", "never/ever", "预后良好/预后不良", "survivor/non-survivor", "Not seen/Seen", "nod/rod"],
)  # fmt: skip
def test_more_ways_to_name_the_event(pair):
    other, event = pair.split("/")
    assert logitkit.fit("y ~ x", {"y": np.where(Y, event, other), "x": X}).classes == [other, event]


def test_a_categoricals_own_order_gives_the_event_unless_it_is_a_known_pair():
    for order, classes in (["stayed", "left"], ["stayed", "left"]), (["yes", "no"], ["no", "yes"]), ([1, 0], [0, 1]):
        frame = pd.DataFrame({"y": pd.Categorical.from_codes(Y, order), "x": X})
        assert logitkit.fit("y ~ x", frame).classes == classes


def test_a_reference_never_reorders_an_order():
    with pytest.raises(SettingError, match="order cannot be combined with a reference"):
        logitkit.fit("g ~ x", {"g": cycled("a", "b", "c"), "x": X}, order=["a", "b", "c"], reference={"g": "c"})


@pytest.mark.parametrize("kind", [pl.Enum(["b", "a", "c"]), pl.Categorical])
def test_a_null_among_polars_categories_is_missing(kind):
    frame = pl.DataFrame({"y": Y, "g": pl.Series(cycled("a", "b", "c", None), dtype=kind)})
    assert logitkit.fit("y ~ g", frame).n_dropped == N // 4


def test_many_different_numbers_beside_one_common_word_are_measurements(written):
    path = written(y=Y, dose=[*["low"] * 200, *range(40)])
    with pytest.raises(DataError, match="A column of numbers has 'low'"):
        logitkit.fit("y ~ dose", path)


def test_text_read_as_numbers_is_reported_only_where_nobody_asked():
    frame = {"y": Y, "w": list(map(str, X))}
    assert "as numbers" in facts(logitkit.fit("y ~ w", frame))["Reading"]
    assert "Reading" not in facts(logitkit.fit("y ~ I(w)", frame))
