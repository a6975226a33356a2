"""The first look at a column, its survey, and the row of totals that may end it."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from logitkit.data.meanings import survey as surveying
from logitkit.data.meanings.columns import Wanted, evidence_on, gathered
from logitkit.data.meanings.looking import MissingCodes, Parsed, look
from logitkit.data.meanings.survey import Survey
from logitkit.data.meanings.totals import without_totals
from logitkit.data.tables.cells import Form
from logitkit.data.tables.columns import Entries, Labels, Numbers, SparseNumbers
from logitkit.data.tables.stored import Dates, Text, Words
from logitkit.data.tables.table import Table
from logitkit.matrix.sources.held import Held

NAN = np.nan


def text(cells, source="file"):
    return Text(pl.Series([cell and str(cell) for cell in cells], dtype=pl.String), source)


def table(columns, n_rows, **details):
    return Table(list(columns), n_rows, columns.__getitem__, **details)


def sparse(*values):
    return SparseNumbers.of(Entries.of(np.array(values, float)))


def test_text_that_leaves_no_doubt_is_parsed_at_once():
    many = list(range(1, 40))
    for cells, source, role, expected in [
        (["1", None, "NA", "-", "-2", "999"], "file", None, [1, NAN, NAN, NAN, -2, NAN]),
        ([" 1 ", "2"], "file", "label", [1, 2]),
        (["1 ", "2"], "file", None, [1, 2]),
        (["1.5", "2", "refused"], "file", None, [1.5, 2, NAN]),
        (["1,5", None, "1.234,5"], "file", None, [1.5, NAN, 1234.5]),
        (["$1,234.5", "$2"], "file", None, [1234.5, 2]),
        (["1.5%", None, "-", "2%"], "file", None, [1.5, NAN, NAN, 2]),
        ([*many, "2.5"], "file", None, [*many, 2.5]),
        ([*many[:20], "2.5"], "frame", None, [*many[:20], 2.5]),
        (["1", "2"], "frame", "number", [1, 2]),
    ]:
        seen = look(text(cells, source), role, MissingCodes(["999", "Refused"]))
        assert isinstance(seen, Parsed), cells
        np.testing.assert_array_equal(seen.numbers.values, expected)


def test_doubtful_text_is_kept_as_typed():
    many = list(range(1, 40))
    for cells, source, role, marks in [
        *((["1", odd], "file", None, ".,") for odd in ("01", "+1", "1" * 16, "a", "1.500", "−1.5")),
        *((["1.5", "2"], "file", role, ".,") for role in ("label", "identifier")),
        (["1.5%", "2"], "file", None, ".,"),
        (["1,5", "2.5"], "file", None, ".,"),
        (["NA"], "file", None, ".,"),
        (["1,5"], "file", None, "."),
        (["1"], "file", None, ""),
        ([*many[:19], "2.5"], "frame", None, ".,"),
        (many, "frame", None, ".,"),
        (many, "sheet", "label", ".,"),
        (["1.5"] * 40 + ["-" + " " * k for k in range(100)] + ["a"], "file", None, ".,"),
    ]:
        seen = look(text([*cells, None], source), role, MissingCodes([]), marks)
        assert isinstance(seen, Words), cells
        assert [[*seen.cells, None][code] for code in seen.codes] == [*(str(cell).strip() for cell in cells), None]


def test_the_users_codes_are_missing_in_every_kind_of_column():
    codes = MissingCodes(["-99.9", "16777217", "1970-01-03", "Refused", "007", "AA"])
    for level, expected in [(-99.9, True), ("REFUSED", True), ("007", True), (7, False), ("AA", True), ("Aa", False)]:
        assert (level in codes) == expected
    single = float(np.float32(-99.9))
    labelled = Labels(np.array([0, 1, 2, -1]), ["a", "refused", "b"], numbers=[4, 5, -99.9])
    for stored, expected in [
        (Numbers(np.array([single, -99.9, 16777216, 16777217])), [NAN, NAN, 16777216, NAN]),
        (sparse(0, -99.9, -1), [0, NAN, -1]),
        (Dates(np.array([1.0, 2.0])), [1, NAN]),
        (labelled, [4, NAN, NAN, NAN]),
    ]:
        seen = look(stored, "number", codes)
        np.testing.assert_array_equal(seen.days if isinstance(seen, Dates) else seen.values, expected)
    assert isinstance(look(sparse(0, -99.9), None, codes), SparseNumbers)
    assert look(labelled, None, codes).codes.tolist() == [0, -1, -1, -1]
    assert look(Labels(np.arange(2), [3, "refused"]), "number", codes).cells == ["3", ""]


def test_a_survey_of_numbers_sees_their_rare_values():
    for n in (5, 31, 32, 33, 999, 1000, 1001, 2500):
        for rare in ([], [2.5], range(10, 10 + min(n - 3, 18))):
            values = np.resize([3.0, 4.0], n)
            values[1 : 2 * len(rare) + 1 : 2] = list(rare)[: n // 2]
            assert Survey.of(Numbers(values), n, None).values == set(values), (n, rare)
    values = np.zeros(3000)
    values[1:120:4] = np.arange(1, 31)
    assert len(Survey.of(Numbers(values), 3000, None).values) > 20
    for common in ([0.0], [1.0], [0.5], [0.0, 2.0]):
        values = np.append(np.repeat(common, 1501), 7)
        assert Survey.of(Numbers(values), len(values), None).values == {*common, 7}
    for column, filled, found in [
        (sparse(0, 2, 0), 3, {0, 2}),
        (sparse(1, 2, 2), 3, {1, 2}),
        (sparse(0, NAN, 2), 2, {0, 2}),
    ]:
        survey = Survey.of(column, 3, None)
        assert (survey.filled, survey.values) == (filled, found)


def test_a_column_counts_up_only_by_ones_without_gaps():
    for values in ([3, 4, 5, 6], [0], list(range(-5, 300))):
        assert Survey.of(Numbers(np.array(values, float)), len(values), None).counts_up
    for values in ([1, 3, 2, 4], [1, 1, 4, 4], [1, 2, 4], [3, 2, 1], [1, 2, NAN]):
        assert not Survey.of(Numbers(np.array(values, float)), len(values), None).counts_up
    assert not Survey.of(sparse(0, 5), 2, None).counts_up


def of_words(cells, origin=None, source="file", known=()):
    return Survey.of(Words(np.arange(len(cells)), list(cells), source), len(cells), origin, known)


def test_surveys_of_parts_add_up_and_keep_the_first_examples():
    first, second = of_words(["a", "a", "NA", "5%"], "one"), of_words(["b", "a", "6%", "7"], "two")
    both = first.merge(second)
    assert (both.rows, both.filled, both.stores) == (8, 7, {"file": "one"})
    assert both.cells == Counter(["a", "a", "a", "b", "5%", "6%", "7"])
    assert (both.forms, both.examples) == ({Form.WORD: 4, Form.WHOLE: 3}, {Form.WORD: "a", Form.WHOLE: "5%"})
    assert (both.units, both.is_parsed, both.has_more_cells) == ({"%": "5%", "": "7"}, False, False)
    assert of_words(["NA", ""], source="frame").filled == of_words(["NA", "?"], known=["NA"]).filled == 1
    assert of_words(["NA", "?"], source="sheet").stores == {}
    assert (first.merge(first).rows, first.merge(first).filled) == (8, 6)
    merged = Survey(values=set(range(20)), codes={1: "a"}).merge(
        Survey(values={30}, codes={1: "b", 2: "c"}, counts_up=False)
    )
    assert (len(merged.values), merged.codes, merged.counts_up) == (21, {1: "a", 2: "c"}, False)


def test_only_so_many_cells_are_counted(monkeypatch):
    assert surveying.MOST_DISTINCT == 100_000
    monkeypatch.setattr(surveying, "MOST_DISTINCT", 3)
    three, four = of_words("abc"), of_words("abcd")
    surveys = [three, three.merge(three), four, three.merge(of_words("d")), four.merge(three), three.merge(four)]
    assert [survey.has_more_cells for survey in surveys] == [False, False, True, True, True, True]
    assert (len(four.cells), four.filled, four.forms) == (3, 4, {Form.WORD: 4})
    assert of_words("a1bc").forms == of_words("abc").merge(of_words("1")).forms == {Form.WORD: 3, Form.WHOLE: 1}


def test_text_is_read_again_only_if_another_part_needs_it():
    parsed = Survey.of(look(text(["1", "2"]), None, MissingCodes([])), 2, None)
    for cell, needs in [("-", []), ("2.5", ["label"]), ("01", [None, "label"]), ("a", [None, "label"])]:
        survey = parsed.merge(of_words([cell]))
        assert [role for role in (None, "label", "number") if survey.needs_text(role)] == needs
    assert not of_words("a").needs_text(None)
    assert parsed.merge(Survey(values={9.0})).values == {1, 2, 9}


def test_a_cell_is_found_in_the_first_part_that_has_it():
    parts = [["1", "3", "2"], ["z", "a", "b ", "b"], ["b"]]
    tables = [table({"x": text(cells)}, len(cells), origin=f"part {k}") for k, cells in enumerate(parts)]
    locate = evidence_on("x", Survey(), Held([Wanted({"x": None}).look(own) for own in tables]), tables[0]).locate
    expected = ["column 'x', row 1 of part 0", "column 'x', row 1 of part 1", "column 'x', row 2 of part 1"]
    assert list(map(locate, "3ab04")) == [*expected, "column 'x'", "column 'x'"]


def test_gathered_parts_keep_row_numbers_only_within_one_file():
    part = table({"x": Numbers(np.ones(2))}, 2, row_numbers=np.array([2, 3]), origin="a", skipped={"totals": 1})
    whole = gathered([part, replace(part, row_numbers=np.array([5, 6]))])
    assert (whole.n_rows, whole.row(2), whole.skipped) == (4, "row 5 of a", {"totals": 2})
    assert gathered([part, replace(part, origin="b"), part]).row(2) == "row 2 of all the files together"


def of_matrix(matrix, origin=None):
    columns = {f"x{j}": Numbers(values) for j, values in enumerate(np.array(matrix, float).T)}
    return table(columns | {"label": Labels(np.zeros(len(matrix), int), ["a"])}, len(matrix), origin=origin)


def summed(matrix, times=1.0):
    return np.vstack([matrix, np.nansum(matrix, axis=0) * times])


def n_left_out(*tables):
    after = without_totals(Held(tables)).each(lambda own: own)
    for old, new in zip(tables, after, strict=True):
        assert old.n_rows - new.skipped.get("totals", 0) == new.n_rows == len(new.read("x0").values)
    return [new.skipped.get("totals", 0) for new in after]


BODY = np.random.default_rng(2).integers(3, 90, (100, 9)).astype(float)


def test_a_last_row_is_totals_only_if_chance_cannot_explain_it():
    few = BODY[:8, :2]
    for k, (matrix, expected) in enumerate(
        [
            *((summed(few * scale), 1) for scale in (1, -1, 1e-9, 1e9)),
            (summed(BODY), 1),
            (summed(few[:7]), 0),
            (summed(BODY[:20] * (np.arange(20) < 3)[:, None]), 0),
            (summed(few[:, :1]), 0),
            (summed(few * (np.arange(8) > 0)[:, None]), 1),
            (summed(few * (np.arange(8) > 1)[:, None]), 0),
            (summed(np.where(np.eye(8, 2), NAN, few)), 1),
            *((summed(few, 1 + error), 1) for error in (9e-5, -9e-5)),
            *((summed(few, 1 + error), 0) for error in (1.1e-4, -1.1e-4, 1)),
            (summed(few * 1e-9, 1.5), 0),
            (summed(few, np.inf), 0),
            (summed(few, [1, 2]), 0),
            (summed(BODY[:, :8], [1, 1, *[0.01] * 6]), 1),
            (summed(BODY, [1, 1, *[0.01] * 7]), 0),
            (summed(BODY, [1, 1, NAN, *[0.01] * 6]), 1),
        ]
    ):
        assert n_left_out(of_matrix(matrix)) == [expected], k


def test_each_file_may_have_totals_and_so_may_all_together():
    whole = summed(BODY[:30])
    assert n_left_out(of_matrix(whole[:2]), of_matrix(whole[2:27]), of_matrix(whole[27:])) == [0, 0, 1]
    assert n_left_out(of_matrix(whole[:15], "a"), of_matrix(whole[15:], "b")) == [0, 1]
    assert n_left_out(of_matrix(whole, "a"), of_matrix(BODY, "b"), of_matrix(whole, "c")) == [1, 0, 1]
    assert without_totals(Held([replace(of_matrix(whole), skipped={"totals": 3})])).each(lambda own: own.skipped) == [
        {"totals": 4}
    ]
