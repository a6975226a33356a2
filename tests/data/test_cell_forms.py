"""What one cell can be, and which levels are the same, come first, or are the event."""

from datetime import date

import numpy as np

from logitkit.data.meanings import dates, spellings
from logitkit.data.tables import cells
from logitkit.data.tables.cells import Form
from logitkit.data.tables.levels import default_reference, in_natural_order, level_key, positions, positive_of


def test_each_form_of_cell():
    for form, examples in {
        Form.WHOLE: ["0", "-7", "1 500", "9" * 15, "12%", "1e5", "１２"],
        Form.CODE: ["01", "9" * 16],
        Form.POINT: ["1.5", "0.500", "1,234,567", "$1,234.5"],
        Form.COMMA: ["1,5", "1.234,5"],
        Form.TWO_WAY_POINT: ["1.500"],
        Form.TWO_WAY_COMMA: ["2,523"],
        Form.BOUND: ["3+", "<20", "20-50", "50-20"],
        Form.DATE: ["2020-04-30", "3/4/20", "3 Apr 2020"],
        Form.TRUTH: ["TRUE", "false"],
        Form.GAP: ["", "?", "None", "-"],
        Form.WORD: ["7 days", "%5", "-%5", "a$5", "+$5", "5$5", "$", "yes"],
    }.items():
        assert [cells.form_of(cell) for cell in examples] == [form] * len(examples)


def test_signs_and_padding_are_taken_off():
    for cell, expected in {
        "5%": ("5", "%"),
        "125 €": ("125", "€"),
        "%": ("", "%"),
        "$ 125": ("125", "$"),
        "-$ 125": ("-125", "$"),
        "−£5": ("-5", "£"),
        "-5": ("-5", ""),
        "-": ("-", ""),
        "": ("", ""),
    }.items():
        assert cells.undressed(cell) == expected
    assert [cells.tidy(cell) for cell in (" a ", "e\u0301", "\ufeffa\u200b")] == ["a", "é", "a"]
    assert [cells.number_in("1.500", mark) for mark in (".", ",", None)] == [1.5, 1500, None]
    assert [cells.number_in(cell, ",") for cell in ("1.5", "15", "a")] == [1.5, 15, None]


def test_the_span_of_a_range():
    for cell, span in {
        "7 days": (7, 7),
        "20-50": (20, 50),
        "(1.5, 2,500]": (1.5, 2500),
        "20k-50k": (20_000, 50_000),
        "<20": (-np.inf, 20),
        "20 or less": (-np.inf, 20),
        ">50": (50, np.inf),
        "50+": (50, np.inf),
        "many": None,
    }.items():
        assert cells.span_of(cell) == span


def test_what_a_date_shows_of_its_order():
    for order, examples in {
        True: ["13/04/2020", "03.04.2020", "31-12-20"],
        False: ["04/13/2020", "12-31-20"],
        None: ["12/04/2020", "04/12/2020", "03-04-2020"],
    }.items():
        for cell in examples:
            assert dates.orders_shown(["2020-04-03", "04/04/2020", cell]) == {order: cell}


def test_dates_are_days_since_1970():
    april_3 = (date(2020, 4, 3) - date(1970, 1, 1)).days
    for cell, day_first, later in [
        *((cell, None, 0) for cell in ("2020-04-03", "03.04.2020", "3.4.20", "2020年4月3日", "3 Apr 2020")),
        ("03/04/2020", True, 0),
        ("04/03/2020", False, 0),
        ("2020/04/03", True, 0),
        ("04/13/2020", True, 10),
        ("13/04/2020", False, 10),
        ("2020-04-03T08:00+02:00", None, 0.25),
    ]:
        assert dates.days_in(cell, day_first) == april_3 + later, cell
    assert dates.days_in("2020-02-30", None) is None
    assert [dates.as_text(april_3 + k) for k in (0, 1, 0.25)] == ["2020-04-03", "2020-04-04", "2020-04-03 06:00:00"]


def test_which_spellings_are_surely_one_level():
    for group in ("yes YES Yes", "no NO", "m M", "AB AB.", "McDon Mcdon mCdon", "McDonald mcdonald", "low LOW"):
        assert spellings.are_one_level(group.split()), group
    for group in ("ab AB", "aBc abc", "AaBb aabb", "Aaa AAA", "1 1.", "a A", "abc1 ABC1", "mAle male"):
        assert not spellings.are_one_level(group.split()), group
    assert list(spellings.lookalikes(["a", "A", "A.", "b", ".", "..", "c  d", "C d"])) == [
        ["a", "A", "A."],
        ["c  d", "C d"],
    ]
    for group, others, expected in [
        (["m", "M"], ["F", "other"], False),
        (["m", "M"], ["F", "x"], True),
        (["t", "T"], [], True),
        (["t", "t."], [], False),
        (["no", "No"], [], False),
    ]:
        assert spellings.are_lone_letters(group, group + others) == expected


def test_a_level_finds_the_only_one_that_equals_it():
    assert [level_key(level) for level in (" -7", "1.50", "TRUE", " a ", 2.5)] == [-7, 1.5, True, "a", 2.5]
    assert level_key("9" * 99) == 10**99 - 1
    assert level_key("false") is False
    assert level_key("9" * 5000) == np.inf
    assert positions(["01", 1, 2, "b", "3.0"], ["1", "01", "2", 3]).tolist() == [1, -1, 2, -1, 3]


def test_numbers_and_ranges_come_before_words_unless_the_levels_are_very_many():
    expected = ["<5", "2", "5-9", 7, "10", "10+", "B", "a"]
    assert in_natural_order(expected[::-1]) == expected
    digits = list(map(str, range(1001)))
    assert in_natural_order(digits[999::-1]) == digits[:1000]
    assert in_natural_order(digits) == sorted(digits)
    assert in_natural_order([*digits, 10, 9]) == [9, 10, *sorted(digits)]


def test_the_positive_of_a_pair_in_either_order():
    for pair in ("No/Yes", "no AKI/AKI", "not ill/ill", "HIV-/HIV+", "A-/A+", "Normal/tumour", "阴性(-)/阳性(+)"):
        negative, positive = pair.split("/")
        assert positive_of([negative, positive]) == positive_of([positive, negative]) == positive
    for pair in ("a/b", "no AKI/CKD", "no CKD/AKI", "A-/B+", "B-/A+", "A*/A+", "A1/A2", "normal/none", "Ill/ill"):
        assert positive_of(pair.split("/")) is positive_of(pair.split("/")[::-1]) is None, pair


def test_the_reference_is_a_known_negative_or_else_the_first():
    for levels, reference in [
        ("a/no/placebo", "placebo"),
        ("none", "none"),
        ("dead/alive", "alive"),
        ("survived/died", "survived"),
        ("died/survived", "survived"),
        ("alive/dead", "alive"),
        ("well/unwell", "unwell"),
        ("well/unwell/x", "well"),
        ("a/b/never smoked", "never smoked"),
        ("ex smoker/non-smoker/x", "non-smoker"),
        ("a/b/non-smoker", "a"),
        ("a/no b/b", "no b"),
        ("unknown/b/a", "b"),
        ("unknown/n.a/?", "n.a"),
        ("unknown/?", "unknown"),
        ("unknown/" + "/".join("abcdefghijk") + "/no", "no"),
        ("/".join("abcdefghijk") + "/no/z", "a"),
    ]:
        levels = levels.split("/")
        assert levels[default_reference(levels, first_is_meant=False)] == reference, levels
    assert default_reference(["unknown", "yes", "no"], first_is_meant=True) == 1
