"""Both sides of each rule by which a column is given a meaning, or is left out of a dot."""

from functools import reduce

import numpy as np
import pytest

from logitkit.data.meanings.deciding import Evidence, decide, follow, kind_of
from logitkit.data.meanings.meaning import Meaning, Reader
from logitkit.data.meanings.screening import could_be_categories, reason_to_leave_out
from logitkit.data.meanings.survey import Survey
from logitkit.data.tables.columns import Labels, Numbers
from logitkit.data.tables.stored import Dates, Unusable, Words
from logitkit.data.tables.table import Table
from logitkit.errors import DataError


def text(cells, source="file"):
    cells = cells.split() if isinstance(cells, str) else list(map(str, cells))
    places = {cell: k for k, cell in enumerate(dict.fromkeys(cells))}
    return Words(np.array([places[cell] for cell in cells]), list(places), source)


def numbers(values):
    return Numbers(np.array(values, float))


def survey(*parts):
    parts = [text(part) if isinstance(part, str | list) else part for part in parts]
    return reduce(Survey.merge, (Survey.of(part, len(part[0]), f"part {k}") for k, part in enumerate(parts)))


def evidence(*parts, decimal=None, separator=",", shown=None):
    head = Table([], 0, None, separator=separator, decimal=shown)
    return Evidence("x", survey(*parts), head, decimal, lambda cell: "its row")


def spread(n, start=5):
    """Different whole numbers, of several lengths."""
    return list(range(start, start + 7 * n, 7))


def words(n, pattern="w{}"):
    return [pattern.format(k) for k in range(n)]


def test_digits_typed_as_text_are_numbers_only_if_they_look_like_measurements():
    for cells, source, kind in [
        (spread(20), "frame", "label"),
        (spread(21), "frame", "number"),
        (spread(3), "file", "number"),
        (spread(21) * 3, "frame", "label"),
        ((spread(21) * 3)[1:], "frame", "number"),
        (spread(21) * 9, "sheet", "number"),
        (spread(21) * 9 + ["2.5"], "frame", "number"),
        (spread(21) * 9 + ["-"], "frame", "number"),
        (spread(21, 100), "frame", "number"),
        (spread(21, 1000), "frame", "label"),
        (spread(21, 10_000), "sheet", "label"),
        (spread(21, 9990), "frame", "number"),
    ]:
        assert kind_of(survey(text(cells, source)), None) == kind, (cells, source)


def test_numbers_among_words_codes_and_dates():
    for cells, kind in [
        ([1, 2, 3, "a", "a"], "number"),
        ([1, 2, 3, "a", "a", "a"], "label"),
        ([1, "a", "a"], "label"),
        (spread(10) + ["a"] * 30, "label"),
        (spread(11) + ["a"] * 30, "number"),
        (spread(15) + words(5) * 9, "label"),
        (spread(16) + words(5) * 9, "number"),
        (spread(20) + ["3+"], "label"),
        ([0, 1, 2, "3+"], "label"),
        (spread(21) + ["3+"], "number"),
        (spread(9) + ["3+", "a"], "number"),
        (spread(9) + ["3+", "0.5"], "number"),
        (["01", "0.5"], "number"),
        (spread(98) + ["01"], "label"),
        (spread(99) + ["01"], "number"),
        (spread(19) * 9 + ["01"], "label"),
        (spread(20) * 9 + ["01"], "number"),
        (spread(120, 100) + ["012"], "label"),
        (spread(120) + ["0" + "1" * 14], "number"),
        (spread(120) + ["1" * 16], "label"),
        (["2020-01-01"] * 3 + ["a"] * 3, "label"),
        (["2020-01-01"] * 3 + ["a"] * 2, "date"),
        (["2020-01-01", "a", "b"], "label"),
        (["true", "FALSE"], "truth"),
        (["true", "a"], "label"),
        (["NA"], "number"),
    ]:
        assert kind_of(survey(cells), None) == kind, cells


def test_a_columns_use_changes_its_kind():
    days, coded = Dates(np.ones(2)), Labels(np.arange(2), ["a", "b"], numbers=[1, 2])
    for parts, role, kind in [
        (["1 2 2.5"], "label", "number"),
        *(([cells], "label", "label") for cells in ("1 1.0", "1.10 2", "01 2", "1 a", "-", "1,5")),
        ([text("1 2", "sheet")], "label", "label"),
        ([text("true false", "frame")], None, "label"),
        (["a b"], "number", "number"),
        ([days], "number", "date"),
        ([days], "label", "label"),
        ([coded], None, "label"),
        ([coded, numbers([3])], None, "number"),
        ([coded._replace(numbers=()), numbers([3])], None, "label"),
    ]:
        assert kind_of(survey(*parts), role) == kind, parts


def test_the_decimal_mark_of_training_data():
    for cells, options, expected in [
        ("1.5 2", {}, "."),
        ("1 2", {}, None),
        ("1 2", {"decimal": ","}, ","),
        ("1.500 2.250", {}, "."),
        ("1.500 2,5", {}, ","),
        ("1,500 2,250", {"shown": ","}, ","),
        ("1,500 2", {"decimal": ",", "shown": "."}, ","),
        ("1,500 2,5", {"decimal": ","}, ","),
        ("1.500 2", {}, "'1.500' in its row could be 1.5 or 1500. Say which"),
        ("1,500", {}, "could be 1500 or 1.5"),
        ("1.500", {"separator": ";"}, "could be"),
        ("1.500 2,250", {}, "'1.500' in its row could be"),
        ("1.500 2,5", {"decimal": "."}, "'2,5' in its row goes against decimal='.'"),
        ("1.500 2.5", {"decimal": ","}, "'2.5' in its row goes against decimal=','"),
        ("1.5 2,5 3.5", {}, "numbers has '2,5' in its row"),
        ("1% 2% $3", {}, "numbers has '$3' in its row"),
        ("1 2 3 4 true", {}, "numbers has 'true' in its row"),
        ("1 2 3 4 b a c", {}, "or leave the column out. It also has 'a' and 'c'."),
    ]:
        try:
            assert decide(evidence(cells, **options), None, ())[0].meaning.decimal == expected, cells
        except DataError as error:
            assert len(expected) > 1 and expected in str(error), cells


def test_the_decimal_mark_of_new_data():
    for cells, trained, options, expected in [
        ("1.500", Meaning(decimal=","), {}, ","),
        ("1.500", Meaning(decimal=","), {"decimal": "."}, "."),
        ("1.500", Meaning(decimal=","), {"shown": "."}, "ask"),
        ("1.500 2,5", Meaning(decimal="."), {}, "ask"),
        ("1.500 2", Meaning(), {}, "."),
        ("1.500", Meaning(fractional=False), {}, "ask"),
        ("1.500 2,5", Meaning(), {}, "ask"),
        ("1.500 2,5", Meaning(), {"separator": "|"}, "ask"),
        ("1.500 2,5", Meaning(), {"separator": ";"}, ","),
        ("1.500 2,5", Meaning(fractional=False), {}, ","),
        ("1.500 2.5", Meaning(), {}, "."),
        ("1,500 2,5", Meaning(), {}, ","),
        ("1,500", Meaning(decimal="file"), {}, "."),
        ("1.500", Meaning(decimal="file"), {"decimal": ","}, ","),
        ("1.500 2,5", Meaning(decimal="file"), {}, ","),
        ("1.500", Meaning(decimal="file"), {"separator": ";"}, "."),
        ("1,500", Meaning(decimal="file"), {"separator": ";"}, "ask"),
        ("1.500 1,500", Meaning(decimal="file"), {"separator": ";"}, "ask"),
        ("$1.5 2", Meaning(), {}, "."),
        ("true false -", Meaning(), {}, None),
        ("true 0", Meaning("truth"), {}, None),
    ]:
        try:
            found = follow(evidence(cells, **options), "number", trained, ()).meaning.decimal
        except DataError as error:
            found = "ask" if "could be" in str(error) else error
        assert found == expected, (cells, trained, options)
    for trained, given, expected in [("file", None, "."), (",", None, ","), (None, None, None), ("file", ",", ",")]:
        assert follow(evidence("1", decimal=given), "label", Meaning(decimal=trained), ()).meaning.decimal == expected


def test_columns_that_cannot_be_read_say_where():
    days = Dates(np.ones(2))
    for parts, how, message in [
        (["a", text("b", "frame"), numbers([1])], None, "text in part . but numbers in part 2"),
        ([numbers([1]), Labels(np.arange(1), ["1"])], None, "text in part 1 but numbers in part 0"),
        ([days, numbers([1])], None, "dates, but numbers in part 1"),
        ([Unusable("lists"), "a"], None, "holds lists"),
        (["1.2E+15 1.3E+15"], "identifier", "lost its last digits"),
        (["AA Aa AA"], None, "'Aa' in its row, and 'AA', differ only by case"),
        (["2020-01-01 2020-02-30"], None, "dates has '2020-02-30'"),
        (["2020-01-01 2020-01-02 5"], None, "dates has '5'"),
        (["01/02/2020"], None, "could have its day or its month first"),
        (["13/01/2020 01/13/2020 01/02/2020"], None, "'01/02/2020' in its row could have its day or its month"),
        ([days], Meaning(), "holds dates, and the model was fitted to numbers"),
        ([numbers([1])], Meaning("date"), "holds numbers, and the model was fitted to dates"),
        (["5%"], Meaning(), "is a percentage"),
        (["5% 6"], Meaning(percent=None), "numbers has '6'"),
    ]:
        with pytest.raises(DataError, match=message):
            follow(evidence(*parts), "number", how, ()) if isinstance(how, Meaning) else decide(
                evidence(*parts), how, ()
            )


def test_the_summary_hears_of_each_doubtful_decision():
    for column, role, remarks in [
        (text(spread(20, 1000), "frame"), None, []),
        (
            text(spread(21, 1000), "frame"),
            None,
            ["took the digits in 'x' as levels, and I(x) would take them as numbers"],
        ),
        (text(spread(21, 1000), "frame"), "label", []),
        (text([*words(21), 1]), None, []),
        (text(spread(21), "sheet"), None, ["read the text in 'x' as numbers"]),
        (text(spread(21)), None, []),
        (text("true false", "sheet"), None, []),
        (text("2020-01-01", "sheet"), None, ["x as days since 1970"]),
        (text("male Male male MALE"), None, ["'MALE' and 'Male' in x as 'male'"]),
        (text("male Male"), "identifier", []),
        (text("AA Aa"), "label", []),
    ]:
        assert decide(evidence(column), role, ())[1] == remarks, column


def test_a_reader_gives_each_cell_its_value():
    by_code = Meaning("label", codes=((1, "a"),))
    for meaning, known, column, expected in [
        (Meaning(), (), text(["01", "1" * 17, "2.5", "-", "a"]), [1, "1" * 17, 2.5, None, "a"]),
        (Meaning("label"), ["NA", "male"], text("NA NULL MALE - x"), ["NA", None, "male", "-", "x"]),
        (Meaning("label"), ["Male", "male"], text("MALE male"), ["MALE", "male"]),
        (Meaning("label", folds=False), ["male"], text("MALE"), ["MALE"]),
        (Meaning("label"), ["AA"], text("Aa NA", "frame"), ["Aa", "NA"]),
        (Meaning("label"), (), text("NA a", "sheet"), [None, "a"]),
        (Meaning("label", from_file=True), (), text("NA a", "frame"), [None, "a"]),
        (by_code, (), text("1.0 2"), ["a", "2"]),
        (by_code, (), numbers([1, 2]), ["a", 2]),
        (Meaning("label"), (), Dates(np.array([1.0, np.nan])), ["1970-01-02", None]),
        (Meaning("date"), (), text("1970-01-03 5"), [2, "5"]),
        (Meaning("date"), (), Dates(np.array([2.0])), [2]),
    ]:
        labels = follow(evidence(column), "label", meaning, known)(column).as_labels()
        assert [[*labels.levels, None][code] for code in labels.codes] == expected, column
    for kind, column, expected, level_type in [
        ("truth", text("true FALSE -"), [1, 0, np.nan], bool),
        ("number", text("3 -"), [3, np.nan], int),
        ("number", Labels(np.array([1, -1]), ["a", "b"], numbers=[4, 7]), [7, np.nan], int),
    ]:
        found = Reader(Meaning(kind), False)(column)
        np.testing.assert_array_equal(found.values, expected)
        assert type(found.as_labels().levels[0]) is level_type


def test_numbers_in_one_part_join_the_digits_of_another():
    for source, from_file in [("frame", False), ("sheet", True)]:
        reader = decide(evidence(text("01 2", source), numbers([2])), None, ())[0]
        assert (reader(numbers([2])).levels, reader.meaning.from_file) == (["2"], from_file)
    for values, fractional in [([1, 2], False), ([1, 2.5], True)]:
        reader = decide(evidence("3", numbers(values)), None, ())[0]
        assert (reader.meaning.fractional, reader.as_labels) == (fractional, False)


def test_what_a_dot_leaves_out():
    tickets = words(4, "A{}") * 2
    for name, column, reason in [
        ("x", Unusable("lists"), "lists"),
        ("x", numbers([np.nan]), "empty"),
        ("x", "2020-01-01 2020-01-02", "dates"),
        ("x", "1 2 3 - - -", None),
        ("x", "1 2 3 - - - -", "mostly empty"),
        ("x", "a a - NA NA NA", None),
        ("x", "a a b NA NA NA NA", "mostly empty"),
        *(("x", cells, "constant") for cells in ("true TRUE", "5 5.0", "a a", "no No no", "male Male male")),
        *(("x", cells, None) for cells in ("true false", "m M m", "AA Aa AA")),
        ("x", Labels(np.array([0, 1, 1]), ["no", "No"]), None),
        ("id", numbers(spread(20) * 2), None),
        ("id", numbers(spread(21) * 2), "identifier"),
        ("id", numbers(spread(3) * 9), None),
        ("id", numbers(spread(6)), "identifier"),
        ("id", numbers([*spread(6), 5]), None),
        ("id", numbers([*spread(30), 0.5]), None),
        *(("x", numbers(np.arange(21) + start), "row number") for start in (0, 1)),
        *(("x", numbers(np.arange(21) + start), None) for start in (-1, 2)),
        *(("x", numbers(range(n)), None) for n in (19, 20)),
        ("date", numbers([20200131, 19991201]), "dates"),
        ("date", numbers([20200131, 5]), None),
        ("x", numbers([20200131, 19991201]), None),
        ("x", words(20) * 2, None),
        ("x", (words(21) * 3)[1:], "identifier"),
        ("x", words(21) * 3, None),
        ("x", words(3), "identifier"),
        ("id", words(20) * 9, None),
        ("id", words(21) * 9, "identifier"),
        ("notes", "a b a", "free text"),
        ("x", ["a b", "a b c"], "identifier"),
        ("x", ["a b", "a b c", "a b d"], "free text"),
        ("x", words(21, "a b c d e {}") * 3, None),
        ("x", words(21, "a b c d e f {}") * 3, "free text"),
        *(("x", words(n, "a b c d e f {}") * 3, None) for n in (19, 20)),
        ("id", [*spread(30), "a"], "identifier"),
        ("x", [*spread(30), "a"], None),
        ("x", [*spread(30), "over 500"], None),
        ("x", [*spread(20), "A1"], "identifier"),
        *(("x", [*spread(n), "A1"], None) for n in (18, 19)),
        ("x", spread(30) + tickets, None),
        ("x", [*spread(250), *tickets, "B1"], "identifier"),
        ("x", [*spread(251), *tickets, "B1"], None),
        ("x", [*spread(16), *words(15, "{}.5"), "A1"], "identifier"),
        *(("x", [*spread(n), *words(15, "{}.5"), "A1"], None) for n in (9, 15)),
    ]:
        assert reason_to_leave_out(name, survey(column)) == reason, (name, column)


def test_three_to_ten_whole_numbers_could_be_categories():
    for values, expected in [(range(2), False), (range(3), True), (range(10), True), (range(11), False)]:
        assert could_be_categories(survey(numbers(values))) == could_be_categories(survey(list(values))) == expected
    assert not could_be_categories(survey(numbers([1, 2, 2.5])))
