"""Each rule for finding a table's first row and its names, from both sides. A bar ends a row."""

import pytest

from logitkit.data.files.grid import layout, sample
from logitkit.data.files.reading import Reading
from logitkit.errors import FileError

SAMPLED = layout._SAMPLE_ROWS


def grid(text):
    return [row.split(",") for row in text.split("|")]


def found(text, **options):
    """The names, and the index of the first row of data."""
    own = layout.find_layout(grid(text), Reading(**options))
    return ",".join(own.names), own.body


def numbers(width, n_rows=3):
    return "".join("|" + ",".join(f"{k}.{j}" for j in range(width)) for k in range(n_rows))


def test_the_usual_width_is_the_commonest_and_then_the_largest():
    texts = ["a,b|c,d|e,f,g", "a,b|e,f,g", "a,b|#,,|#,,|,,|,,", "#a,b|#c,d", "a,#b,c|d,#e,f|g,h", ","]
    assert [layout.usual_width(grid(text)) for text in texts] == [2, 3, 2, 2, 3, 0]


def test_the_decimal_mark_is_the_one_that_most_cells_leave_in_no_doubt():
    samples = [["1,5", " 2,5 ", "3.5"], ["1,5", "2.5", "3.5"], ["1,500", "2,500", "3.5"], ["1,500", "7", "a"]]
    assert list(map(layout.decimal_mark, samples)) == [",", ".", ".", None]


def test_a_hundred_thousand_columns_are_the_most():
    layout.require_few_columns(100_000)
    with pytest.raises(FileError, match="it has 100,001 columns, and the limit is 100,000"):
        layout.require_few_columns(100_001)


def test_a_wide_table_is_judged_by_the_columns_at_both_ends():
    edge = sample._EDGE_COLUMNS
    assert sample.judged_places(3 * edge) == [*range(edge), *range(2 * edge, 3 * edge)]
    assert [sample.cell_at(["a"] * 300, place) for place in (299, 300, 301)] == ["a", "", ""]


def test_a_column_is_numeric_if_more_than_half_of_its_cells_are():
    own = sample.Sample(grid("1,1,1,,1|2,2,a,NA,2|3,a,-,,3|a,b,,,4|b,c,,,5"))
    assert (own.numeric, own.textual) == ([0, 4], [1, 2])
    assert sample.Sample(grid("1|2|3|a|b|c")).textual == [0]


def test_a_row_resembles_others_by_its_numbers_or_else_by_a_level():
    own = sample.Sample(grid("1,2,f,no|3,4,m,yes"))
    rows = grid("5,6,u,v|5,,u,v|,,f,v|,,f,no|5,a,f,no|,,u,v")
    assert list(map(own.resembles, rows)) == [True, True, True, True, False, False]


def test_an_identifier_has_the_numbered_shape_of_every_cell_in_its_column():
    own = sample.Sample(grid("P-017,f,a1|P-018,m,b-2"))
    assert list(map(own.has_identifier, grid("QQ-1,,|P17,,|P+1,,|,u,|,,c3|,,c-3"))) == [True] + [False] * 5


@pytest.mark.parametrize(
    ("first", "width", "is_title"),
    [
        *[("a", 1, False), ("a,", 2, True), ("a,b", 2, False), ("a,,", 3, True), ("a,b,", 3, False)],
        *[("a,b,,", 4, True), ("a,b,c,,", 5, False), ("a,b,c,,,", 6, True), ("a,b,c,d,,", 6, False)],
        *[("a,b,c,d,e,,,,,", 10, True), ("a,b,c,d,e,f,,,,", 10, False)],
        *[("a,b,c,d", 6, True), ("a,b,c,d,e", 6, False), ("a,b,c,d,e", 7, True), ("a,b,c,d,e,f", 7, False)],
        *[("1,,,", 4, False), ("NA,,,", 4, False), ("1,a,,", 4, True), ("a,b,c,d,e", 3, False)],
        *[("#,a,b", 3, False), ("#,a,b,c", 3, True), ("#,a", 3, True), ("#a,b,c", 3, True), ("a,#b,#c", 3, False)],
    ],
)
def test_a_title_is_a_comment_or_half_empty_or_two_cells_short(first, width, is_title):
    assert found(first + numbers(width), header=False)[1] == is_title


def test_titles_are_measured_against_the_median_row():
    sparse, full = "|1,2,,,,", "|1,2,3,4,5,6"
    for n_sparse, n_full, body in [(1, 2, 1), (2, 2, 0), (3, 4, 1), (4, 4, 0)]:
        assert found("a,b,,,," + sparse * n_sparse + full * n_full, header=False)[1] == body


def test_among_nothing_but_comments_the_fullest_starts_the_table():
    assert found("#a,,|#b,c,d|#e,f,", header=False) == ("x1,x2,x3", 1)


@pytest.mark.parametrize(
    ("text", "names", "body"),
    [
        (",,,y" + numbers(4), ",,,y", 1),
        ("Study|Site|a,b,," + numbers(4), "a,b,,", 3),
        ("Study|a,b,," + numbers(4), "a,b,,", 2),
        ("a,b,,,,|1,2,3,u,v,w" + numbers(6), "1,2,3,u,v,w", 2),
        ("a,b,c,,," + numbers(6, 1), "a,b,c,,,", 1),
        ("a,,," + numbers(4), "x1,x2,x3,x4", 1),
        (",a,," + numbers(4), "x1,x2,x3,x4", 1),
        (",,a," + numbers(4), "x1,x2,x3,x4", 1),
        ("a,2020,," + numbers(4), "x1,x2,x3,x4", 1),
        ("a,b" + numbers(4), "x1,x2,x3,x4", 1),
        ("a,b,,," + numbers(4), "x1,x2,x3,x4", 1),
        ("a,b,,,|1,2,3,u,v" + numbers(5), "a,b,,,", 1),
        ("a,b,,,|1,2,u,v,w" + numbers(5), "1,2,u,v,w", 2),
        ("a,b,,|1,2,u,v" + numbers(4), "1,2,u,v", 2),
        ("a,b,,|f,no,u,v|f,no,p,q|m,yes,r,s", "a,b,,", 1),
        ("a,b,,|f,no,p,v|f,no,p,q|m,yes,r,s", "a,b,,", 1),
        ("a,b,,|f,t,u,v|f,no,p,q|m,yes,r,s", "f,t,u,v", 2),
        ("a,b,,,,,|f,no,p,v,w,y,z|f,no,p,q,r,s,t|m,yes,r,s,t,u,v", "f,no,p,v,w,y,z", 2),
        ("a,b,,,|f,no,u,v,w|f,no,p,q,r|m,yes,r,s,t", "f,no,u,v,w", 2),
        (",,c|f,u,v|f,p,q|m,r,s", "f,u,v", 2),
    ],
)
def test_a_half_empty_row_holds_the_names_if_data_starts_right_below_it(text, names, body):
    assert found(text) == (names, body)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        *[("#,a,b,c", "a,b,c"), ("#,a,b", "#,a,b"), ("#,a,b,c,d", "#,a,b,c,d"), ("#,a", "#,a,"), ("# a,b,c", "a,b,c")],
        *[("a,b,c,d", "a,b,c,d"), (",a,b,c", ",a,b,c"), ("a,b", ",a,b"), ("a", "a,,"), ("a  b,#c,d", "a b,#c,d")],
    ],
)
def test_each_name_is_put_above_its_column(top, names):
    assert found(top + numbers(3), skip_rows=0, header=True) == (names, 1)
    assert found(top + ",z" + numbers(4), skip_rows=0, header=True)[0].replace(",z", "") == names


def test_names_move_past_row_names_only_if_the_last_column_is_filled():
    for last, names in [("4,5,", "a,b,"), (",,6", ",a,b"), ("4,", ",a,b"), ("4,5,6,", ",a,b")]:
        assert found(f"a,b{numbers(3)}|{last}")[0] == names
        for above in ("", "p,q,|", "p,q,|" * 2):
            skip = above.count("|")
            assert found(f"{above}a,b|{last}{numbers(3)}", skip_rows=skip, header=True)[0] == names
            assert found(f"{above.replace('p,q', '#p,q')}a,b|{last}{numbers(3)}")[0] == names


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("0,1,2" + numbers(3), True),
        (",0,1" + numbers(3), True),
        ("0,1,2,3" + numbers(4), True),
        ("0,1" + numbers(2), False),
        ("0" + numbers(1), False),
        ("0,1,1" + numbers(3), False),
        ("0,1,3" + numbers(3), False),
        ("1,2,3" + numbers(3), False),
        ("id,2019,2020" + numbers(3), True),
        ("a,b,1.5" + numbers(3), True),
        ("NA,1.5,u|1,2,f|3,4,m", False),
        ("f,no|f,no|m,yes", False),
        ("f,ill|f,no|m,yes", True),
        ("a,1", True),
        ("2,1", False),
    ],
)
def test_the_first_row_holds_names_if_it_is_unlike_those_below(text, has_header):
    for options in ({}, {"skip_rows": 0}):
        assert found(text, **options)[1] == has_header
        assert found(text, header=not has_header, **options)[1] != has_header


@pytest.mark.parametrize("row", ["a,1.5", "a,1.5,2.5", "a,1,1", "a,b,1,2.5"])
def test_a_row_that_could_be_names_or_data_is_named(row):
    text = row + numbers(row.count(",") + 1)
    for above, options in [(0, {}), (3, {}), (2, {"skip_rows": 2}), (5, {"skip_rows": 1})]:
        with pytest.raises(FileError, match=f"^row {above + 1} mixes numbers with 'a'"):
            found("|" * above + text, **options)


def test_the_same_rules_hold_in_a_wide_table():
    names = ",".join(f"v{j}" for j in range(299))
    for top, expected in [(names, f",{names}"), (f"#,a,{names}", f"a,{names}"), ("," * 299 + "y", "," * 299 + "y")]:
        assert found(top + numbers(300, 2)) == (expected, 1)
    assert found(f"{names.upper()}|{names}" + numbers(299, 1)) == (names, 2)
    assert found("a,G" + "," * 298 + f"|,{names}" + numbers(300, 1)) == (f"a,{names}", 2)


def test_only_written_rows_above_the_table_are_noted_with_the_blank_ones():
    for top, notes in [("||", ()), ("|Study|", ("skipped 2 rows above the table",)), ("|" * 300, ())]:
        assert layout.find_layout(grid(top + "a,b,c" + numbers(3)), Reading()).notes == notes


def test_a_table_without_names_is_as_wide_as_its_first_row_or_most_rows():
    assert found("5,6,7" + numbers(2)) == found("5,6" + numbers(3)) == ("x1,x2,x3", 0)
    assert found("Study|5,6,7,8" + numbers(3)) == ("x1,x2,x3,x4", 1)


TWO = "|1,2,f,no|3,4,m,yes|5,6,m,no"
ONE = "|1,f,no|3,m,yes|5,m,no"


@pytest.mark.parametrize(
    ("text", "body"),
    [
        ("A,B,C,D|a,b,c,d" + TWO, 2),
        ("A,B|a,b|1,2", 2),
        ("A,B|a,b", 1),
        ("A,B,C,D|a,b,f,d" + TWO, 2),
        ("A,B,C,D|a,b,f,no" + TWO, 1),
        ("A,B,C,D|a,7,c,d" + TWO, 1),
        ("A,B,C,D|a,<5,c,d" + TWO, 1),
        ("A,B,C,D|a,b,c,d|7,b,f,no" + TWO, 1),
        ("A,B,C,D|a,-,c,d" + TWO, 1),
        ("A,B,C|a,b,-" + numbers(3), 2),
        ("A,B,C|a,?,-" + numbers(3), 1),
        ("A,B,C,D,E|a,b,c,?,-" + numbers(5), 2),
        ("A,B,C,D|a,b,?,-" + numbers(4), 1),
        ("A,B,C,D|a,b,c," + TWO, 1),
        ("A,B,C,D|a,b,c,c" + TWO, 1),
        ("A,B,C,D|#a,b,c,d" + TWO, 1),
        ("A,B,C,D|a,#b,c,#d" + TWO, 2),
        (",B,C,D|,b,c,d" + numbers(4), 2),
        (",B,C,D|a,b,c," + TWO, 1),
        ("A,B,C,D|,b,c,d" + numbers(4), 1),
        ("A,B,C,|,b,c," + numbers(3).replace("|", ",|")[1:] + ",", 1),
        ("A,B,C,D|b,c,d" + numbers(4), 1),
        (",B,C,D|b,c,d" + numbers(4, 1), 2),
        ("A,B,C|a,b,c" + ONE, 2),
        ("A,B,C|a,f,c" + ONE, 1),
        ("Q1,Q2,Q3|a,f,c" + ONE, 2),
        ("A,B,C,D|a,f,no,d|1,f,no,p|3,m,yes,q", 1),
        ("A,B,C,D,E|a,b,f,d,e|1,2,f,no,p|3,4,m,yes,q", 2),
        ("A,B,C,D,E|a,b,f,no,e|1,2,f,no,p|3,4,m,yes,q", 1),
        ("A,B|a,P-1|1,P-2|2,P-3", 1),
        ("1,2,3,4|a,b,c,d" + TWO, 2),
        ("1,2,4,4|a,b,c,d" + TWO, 0),
        ("0,2,3,4|a,b,c,d" + TWO, 0),
    ],
)
def test_a_second_row_holds_the_names_if_it_names_every_column_and_is_no_data(text, body):
    assert found(text)[1] == body


@pytest.mark.parametrize("n_titles", range(4))
def test_a_header_has_four_rows_at_most(n_titles):
    top = "Study|" * n_titles + "A,B|C,D|E,F|P,Q"
    assert found(top + numbers(2, 9)) == found(top + "|R,T" + numbers(2, 9)) == ("P,Q", n_titles + 4)


@pytest.mark.parametrize(
    ("top", "are_units"),
    [
        *[("a,b,c|kg,,", True), ("a,b,c|kg,-,score", True), ("a,b,c|kg,cm,score", True), ("a,b,c|kg,cm,%", True)],
        *[("a,b,c|kg,grade,score", False), ("a,b,c,d|kg,cm,grade,score", True), ("a,b,c,d,e|kg,cm,p,q,r", False)],
        *[("Q1,Q2,Q3|kg,cm,%", True), ("Q1,Q2,Q3|kg,cm,score", False), ("Q1,Q2,Q3|kg,,score", True)],
        *[("a,b,c|kg,7,cm", False), ("a,b,c|score,,", False), ("a,b,|kg,p,q", False), ("a,b,c,d|kg,p,q,", True)],
        *[("a,b,c,d,e,f,g|kg,cm,%,p,q,r,t", False), ("a,b,c|kg,p", True)],
    ],
)
def test_units_are_words_above_numbers_and_half_of_them_are_known(top, are_units):
    names = top.partition("|")[0]
    for n_rows, above in [(1, 0), (3, 1), (3, 2)]:
        text = "|" * above + top.replace("|", "||") + numbers(names.count(",") + 1, n_rows)
        own = layout.find_layout(grid(text), Reading(skip_rows=0, header=True))
        notes = (f"skipped the units in row {above + 3}",) * are_units
        assert own == (names.split(","), above + 1 + 2 * are_units, True, notes)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("a,G,,d|,p,q,", "a,p,q,d"),
        ("G,,,d|p,q,r", "p,q,r,d"),
        ("a,G,,d|,p,p,", None),
        ("a,G,,|,p,,q", None),
        ("a,G,,d|,p,7,", None),
        ("a,G,H,d|,p,q,", None),
        ("a,,G,|,o,p,q", None),
        ("G,,H,|p,q,r,s", None),
    ],
)
def test_two_rows_are_one_header_if_some_names_span_them_and_others_are_grouped(top, names):
    upper = top.partition("|")[0]
    for n_rows in (1, 3):
        assert found(top + numbers(4, n_rows), skip_rows=0, header=True) == ((names, 2) if names else (upper, 1))


def test_units_are_skipped_below_a_title_or_a_merged_header():
    assert found("Study|a,p,q|kg,cm,%" + numbers(3)) == found("a,G,|,p,q|kg,cm,%" + numbers(3)) == ("a,p,q", 3)


def test_a_merged_header_is_found_below_any_titles():
    for n_titles in range(4):
        assert found("Study|" * n_titles + "a,G,,,,|,p,q,r,s,t" + numbers(6, 9)) == ("a,p,q,r,s,t", n_titles + 2)
    assert found("a,G,,,,|,p,q,r,s,t" + numbers(6), header=False) == ("x1,x2,x3,x4,x5,x6", 1)


@pytest.mark.parametrize(
    ("top", "level", "other", "options", "bodies"),
    [
        ("f,no", "f,no", "m,yes", {}, (0, 1)),
        (",b|f,u", "f,no", "m,yes", {}, (1, 2)),
        ("A,B|a,f", "1,f", "2,m", {}, (1, 2)),
        ("a,b,c|kg,,f", "1,2,f", "3,4,m", {"skip_rows": 0}, (1, 2)),
        ("a,G,|,p,f", "1,2,f", "3,4,m", {"skip_rows": 0}, (1, 2)),
    ],
)
def test_a_row_is_data_if_its_level_is_in_any_of_the_sampled_rows(top, level, other, options, bodies):
    for place in (0, SAMPLED - 1, SAMPLED):
        rows = [level if k == place else other for k in range(SAMPLED + 5)]
        assert found("|".join([top, *rows]), **options)[1] == bodies[place == SAMPLED]


def test_a_file_with_nothing_to_read_says_why():
    with pytest.raises(FileError, match=r"^it is empty"):
        found(" ,|", skip_rows=1)
    with pytest.raises(FileError, match="nothing below the 2 rows to skip"):
        found("a|1|", skip_rows=2)
