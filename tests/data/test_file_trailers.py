"""Each rule for telling totals and footnotes from data, from both sides. A bar ends a row."""

import pytest

from logitkit.data.files.grid.summaries import label_of
from logitkit.data.files.grid.trailer import find_trailer

SITES = "north,1,10|south,2,20|east,4,40"  # The sums are 7 and 70.


def grid(text):
    return [row.split(",") for row in text.split("|")] if text else []


def cut(text, is_whole=True, above=""):
    """How many rows are left out as totals, and as footnotes."""
    skipped = find_trailer(grid(text), grid(above), is_whole).skipped
    return skipped.get("totals", 0), skipped.get("footnote", 0)


def named(*columns):
    return "|".join(",".join(map(str, [f"s{k}", *row])) for k, row in enumerate(zip(*columns, strict=True)))


def test_a_label_is_the_first_word_among_three_cells():
    labels = {
        "Total,1": (0, "total"),
        ",NA,,,Mean (kg):,1": (4, "mean"),
        "1,2,SD": (2, None),
        "总 计,1": (0, "total"),
        "total général,1": (0, "total"),
        **dict.fromkeys(["1,2,3,Total", "a,Total", "Total cost,1", "S D,1", "平 均 值,1", "1,2"]),
    }
    assert {text: label_of(text.split(",")) for text in labels} == labels


@pytest.mark.parametrize(
    ("columns", "last", "is_total"),
    [
        ([[1, 2, 3, 4, 5, 6]], "21", True),
        ([[1, 2, 3, 4, 5]], "15", False),
        ([[1, 2, 3, 4, 5, 0]], "15", False),
        ([[-1, 2, 3, 4, 5, 6]], "19", True),
        ([[1, 2, 3, 4, 5, 6, "inf", "a"]], "21", True),
        ([[100, 200, 300, 400, 500, 8500]], "10009", True),
        ([[100, 200, 300, 400, 500, 8500]], "10011", False),
        ([[100, 200, 300, 400, 500, 8500]], "9989", False),
        ([[1, -1, 2, -2, 3, 0, 0], [1, -1, 1, 1, 1, 2, -3]], "3,2", False),
        ([[1, 2, 4], [1, 2, 4], [1, 2, 4]], "7,7,3", True),
        ([[1, 2, 3, 4, 5, 6]] * 2, "21,3", False),
        ([[1, 2, 3, 4, 5, 6]] * 3, "21,3,3", False),
        ([[1, 2, 3, 4, 5, 6]] * 3, "21,3,", True),
        ([[1, 2, 3, 4, 5, 6], [0, 1, 1, 0, 0, 0]], "21,1", False),
        ([[1, 2, 3, 4, 5, 6], [0, 5, 0, 0, 0, 0]], "21,1", True),
        ([[1, 2, 3, 4, 5, 6], [0, 0, 0, 0, 0, 0]], "21,1", True),
        ([[1, 2, 3, 4, 5, 6], [-1, 2, 3, 4, 5, 6]], "21,1", True),
        ([[1, 2, 4, 0], [1, 2, 0, 0], [0, 0, 1, 2]], "7,3,3", True),
    ],
)
def test_a_total_needs_six_addends_and_more_columns_for_it_than_against(columns, last, is_total):
    assert cut(f"{named(*columns)}|Total,{last}") == (is_total, 0)


@pytest.mark.parametrize(
    ("column", "last", "is_total"),
    [
        ([2] * 10, 20, True),
        ([2] * 11, 500, True),
        ([2] * 10 + [0] * 3, 20, True),
        ([2] * 10, 19, False),
        ([2] * 9, 18, False),
        ([2] * 9 + [0] * 3, 18, False),
        ([2] * 9 + [0] * 2, 18, False),
        ([2] * 10 + [-1], 500, False),
    ],
)
def test_below_part_of_a_table_a_total_is_at_least_the_sum_of_ten_positive_numbers(column, last, is_total):
    assert cut(f"{named(column)}|Total,{last}", is_whole=False) == (is_total, 0)


def test_a_total_is_read_with_the_decimal_mark_of_its_table():
    rows = [[f"s{k}", cell] for k, cell in enumerate(["1,5", "1,250", "1,250", "1", "1", "1"])]
    assert find_trailer([*rows, ["Total", "7,000"]], [], True).n_rows == 1
    assert cut(named(["1.250"] * 6) + "|Total,7.5") == (1, 0)


def test_a_label_in_a_column_of_ten_numbers_needs_no_figures():
    def text(n_rows, last, first="1"):
        return "|".join([f"{first},1", *(f"{k},1" for k in range(2, n_rows + 1)), last])

    assert cut(text(10, "Total,1")) == cut(text(11, "Mean,3")) == cut(text(10, ",Sum")) == (1, 0)
    for kept in [text(9, "Total,1"), text(10, "SD,1"), text(10, "3,Total"), text(10, "Total,1", first="a")]:
        assert cut(kept) == (0, 0)


@pytest.mark.parametrize(
    ("last", "is_mean"),
    [
        *[("5.123,5.123", True), ("5.12,5.1", True), ("5.14,5.123", False), ("5.124,5.123", False)],
        *[("5.11,5.1", False), ("5.2,5.1", False), ("5,5.1", False), ("5.123,", False), ("5.13,5.1", False)],
    ],
)
def test_a_mean_agrees_with_two_columns_to_the_digits_that_it_shows(last, is_mean):
    column = [1, 2, 3, 4, 5, 6, 7, 8, 9, 6.234]  # Its mean is 5.1234.
    text = f"{named(column, column)}|Mean,{last}"
    assert cut(text) == (is_mean, 0)
    assert cut(text, is_whole=False) == (0, 0)


def test_a_mean_may_be_half_a_digit_off_and_needs_ten_values():
    for column, shown, is_mean in [
        ([5.049] * 10, 5, True),
        ([4.951] * 11, 5, True),
        ([5.051] * 10, 5, False),
        ([5.0] * 9, 5, False),
        ([5.2549] * 10, 5.25, True),
    ]:
        assert cut(f"{named(column, column, column)}|Mean,{shown},{shown},{shown}") == (is_mean, 0)


@pytest.mark.parametrize(
    ("below", "counts"),
    [
        ("Total,7,70|SD,1,1|Max,4,40", (3, 0)),
        ("Mean,2,23|Total,7,70", (2, 0)),
        ("SD,2,23|Total,7,70", (1, 0)),
        ("Mean,2,23|Sum,9,9", (0, 0)),
        ("Mean,2,23|SD,1,1", (0, 0)),
        ("Mean,2,23|SD,1,1|Total,7,70", (1, 0)),
        ("Total,7,70|Mean,2,23|west,1,1", (0, 0)),
        ("|SD,1,1", (1, 0)),
        ("|SD,1,1|west,,", (0, 0)),
        ("|SD,1,1|west,1,", (0, 0)),
        ("|Sum,1,1|west,1,", (0, 0)),
        ("|Mean,1,1|west,1,", (0, 0)),
        ("|SD,1,1|sd,2,2", (0, 0)),
        ("|west,1,1||SD,1,1", (0, 0)),
        ("|west,1,1|Note: a|SD,1,1", (1, 1)),
        ("Total,7,70|by,me,", (1, 1)),
        ("Total,7,70|west,,", (1, 1)),
        ("Total,7,70|||by,me,|and,you,", (1, 2)),
        ("Total,7,70|a,b,c,,,", (1, 1)),
        ("Total,7,70|a,b,c,d,e,,,,,", (1, 1)),
        ("Total,7,70|a,b,c,,", (0, 0)),
        ("Total,7,70|a,b,c,", (0, 0)),
        ("Total,7,70|a,b,c,d,,,", (0, 0)),
        ("Total,7,70|by,me", (0, 0)),
        ("Total,7,70|Max,4,40|by,me,", (0, 0)),
        ("by,me,", (0, 0)),
        ("Note: a|by,me,", (0, 0)),
        ("Note: a|west,1,1|Note: b", (0, 0)),
    ],
)
def test_a_statistic_or_a_half_empty_row_goes_only_with_what_is_next_to_it(below, counts):
    assert cut(f"{SITES}|{below}") == counts


def test_the_rule_for_a_mean_above_a_total_holds_at_any_row():
    for n_rows in (6, 7):
        assert cut(f"{named([1] * n_rows)}|Mean,1|Total,{n_rows}") == (2, 0)


def test_a_blank_row_ends_a_table_of_three_rows_or_more():
    assert cut("a,1|b,2||SD,1") == (0, 0)
    assert cut("b,2||SD,1", above="z,0|a,1") == cut("a,1|b,2|c,3|d,4||SD,1") == (1, 0)


def test_the_first_row_is_never_a_footnote_and_the_second_may_be():
    assert cut("Note: a,", above=SITES) == cut(",|Note: a") == (0, 0)
    assert cut("a,1|Note: a") == (0, 1)
    assert cut("a,1|" * 300 + "|SD,1|Note: a") == (1, 1)


def test_blank_rows_are_cut_with_the_notes_but_not_counted():
    assert find_trailer(grid(f"{SITES}||Note: a| ,|Note: b"), [], True) == (4, {"footnote": 2})
    assert find_trailer(grid(SITES), [], True) == (0, {})


@pytest.mark.parametrize(
    ("text", "is_note"),
    [
        (SITES + "|,,Note: a", True),
        (SITES + "|,Note: a,", True),
        (SITES + "|,Note: a,b", False),
        (SITES + "|,,Note: a,b", False),
        (SITES + "|Note: a,1,2", True),
        (SITES + "|* a,b,c", True),
        (SITES + "|* a,1,2", False),
        (SITES + "|* a,1,", False),
        (",a,1|,b,2|Note: a,b,3", True),
        (",a,1|,b,2|,Note: a,3", True),
        (",a,1|,b,2|,* a,3", False),
        ("*a,1|b,2|*c,", False),
        ("a,1|b,2|NA,", False),
        ("1,1|2,2|3,3|a,4||a,", False),
        ("a,1|b,2|,checked by me twice", False),
        (",a,1|,b,2|c,,", True),
        (",a,1|,b,2|,checked by me twice,", True),
        ("a|b|checked by me twice", False),
        ("a|b|Note: c", True),
    ],
)
def test_a_footnote_starts_like_one_or_stands_alone_at_the_left(text, is_note):
    assert cut(text) == (0, is_note)


@pytest.mark.parametrize(
    ("cells", "last", "is_note"),
    [
        ("1|2", "a", True),
        ("1|2", "a 1", True),
        ("1|2", "2020-01-01", False),
        ("true|false", "may be", True),
        ("true|other", "may-be", False),
        ("p1|q2", "none-a", True),
        ("p1|q2", "p-3", False),
        ("p1|qq", "r-r", False),
        ("ab|cd", "====", True),
        ("ab|cd", "c" * 30, False),
        ("ab|cd", "a b", False),
        ("ab|cd", "a b c", True),
        ("ab|c d", "a b c", False),
        ("ab|c d", "a b c d", True),
        ("ab|c d e", "a b c d", False),
        ("ab|c d e f", "a b", False),
        ("ab|cdefg", "a-" + "b" * 14, False),
        ("ab|cdefg", "a-" + "b" * 15, True),
        ("ab|cde", "a-" + "b" * 10, False),
        ("ab|cde", "a-" + "b" * 11, True),
    ],
)
def test_a_lone_cell_is_a_footnote_if_it_is_unlike_its_column(cells, last, is_note):
    assert cut(cells.replace("|", ",1|") + f",2|{last},") == (0, is_note)


def test_below_a_blank_row_only_a_cell_of_the_same_shape_is_data():
    assert cut(SITES + "||a b") == (0, 1)
    assert cut(SITES + "||west") == cut(SITES + "||12") == (0, 0)
