"""What is worked out from the top of a text file, and how much of it is read for that."""

import io

import pytest

from logitkit.data.files.formats import delimited
from logitkit.data.files.grid.layout import HEAD_ROWS
from logitkit.data.files.reading import Reading
from logitkit.data.files.text import decoding, dialect
from logitkit.errors import FileError, SettingError


def sniffed(text, **options):
    return dialect.sniff(iter([text.encode()]), Reading(**options))


def whole(text, size=2**20, **options):
    return list(delimited.batches(io.BytesIO(text.encode()), Reading(**options), size))


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("a b;c\td|e,f\n" * 3, "\t"),
        ("a b;c|e,f\n" * 3, ";"),
        ("a b|e,f\n" * 3, "|"),
        ("a b,f\n" * 3, ","),
        ("a;b,c\n1;2,3\n1;2;3,4\n", ","),
        ("a;b,c\n1;2,3\n1,4\n", ","),
        ("a b\n1 2\n", " "),
        ("a\tb\n1\t\t2\n", " "),
        (("a," * 300 + "b;c\n") * 2 + "a," * 300 + "b\n", ","),
        ("a b\n1\t2\n3 4\n", " "),
        ("a b c\n1 2,5 3\n1 2 3\n", " "),
        ("a b c\n1 2,5 3\n1 2 3,5\n1 2,5 3,5\n1 2,5,5 3,5\n", " "),
        ("a b,c\nd e,1\nf g,2,3\nh i,4\n", ","),
        ("a b;c\nd e;1\nf g;2;3\n", ";"),
        ("a b,c\nd e,1\nf g,2\nh i\n", " "),
        ("a b\nd e,1\nf g,2\nh i,3\n", ","),
        ("a;b,c\n1;2,3\n" + "Note: a,b\n" * 3, ";"),
        ("a;b,c\n1;2,3\n" + "#a,b\n" * 3, ";"),
        ("* a,b\n* c,d\n", ","),
        ("a;b,c\n" + "1;2,3\n" * 6 + "1,3\n", ","),
        ("a;b,c\n" + "1;2,3\n" * 7 + "1,3\n", ";"),
        ("a;b,c\n" + "1;2,3\n" * 7 + "1,3\n1;2,3\n", ","),
        ("sep=,\na;b,c\n1;2,3\n", ","),
    ],
)
def test_the_separator_splits_most_rows_alike_and_a_tie_goes_to_the_rarer_in_text(text, separator):
    assert sniffed(text)[0].separator == separator


def test_a_given_separator_wins_and_must_be_one_byte():
    for given, separator in [("tab", "\t"), (r"\t", "\t"), ("space", " "), ("whitespace", " "), (":", ":")]:
        assert sniffed("sep=,\na,b\nc,d\n", separator=given)[0].separator == separator
    for given in ["", ";;", "§", '"', "\n"]:
        with pytest.raises(SettingError, match="separator must be one character"):
            sniffed("a,b\n1,2\n", separator=given)


@pytest.mark.parametrize(
    ("top", "options"),
    [("", {}), ("a,b\n", {}), ('Study\r\n\r"a\nb",c\n', {}), ('"a;b\n;"c\nd;e\n', {"skip_rows": 3})],
)
def test_the_text_is_handed_on_from_the_first_row_of_data(top, options):
    found, body = sniffed(top + "5,6\n7,8", **options)
    assert (body, found.lines_above, found.first_rows) == (b"5,6\n7,8", len(top.splitlines()), [["5", "6"], ["7", "8"]])


def test_the_decimal_mark_is_found_in_ragged_rows_and_noted():
    for cell, mark, notes in [("1,5", ",", ["decimal commas"]), ("1.5", ".", []), ("1,500", None, [])]:
        (table,) = whole(f"a;b;c\n1\n2;3;{cell}\n4;5;6\n")
        assert (table.decimal, table.notes) == (mark, notes)


def test_only_columns_with_neither_a_name_nor_a_cell_are_unused():
    assert sniffed("a,b,,,c,\n1,2, ,,,\n3\n3,4,,5,,\n5,6,,,,7\n")[0].unused == {2}
    assert sniffed("a,b,\n1,2,\n3,4\n5,6,\n")[0].unused == {2}
    assert sniffed("1,,5,\n3,,4,\n")[0].unused == {1, 3}
    assert whole("a,,b,,,\n1,,2,3,,4\n")[0].names == ["a", "b", "column 4", "column 6"]


@pytest.fixture
def small(monkeypatch):
    sizes = {"_SHORT_FILE_BYTES": 100, "_HEAD_BYTES": 1000, "_MOST_HEAD_BYTES": 5000}
    for name, size in sizes.items():
        monkeypatch.setattr(dialect, name, size)


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("skip", [0, 3, 20])
@pytest.mark.parametrize(
    ("width", "n_taken", "n_judged"),
    [(4, HEAD_ROWS + 1, HEAD_ROWS), (50, 20, 20), (60, 17, 17), (500, 9, 8), (1000, 6, 6), (6000, 1, 1)],
)
def test_the_top_is_enough_lines_or_enough_bytes_below_the_skipped_rows(width, n_taken, n_judged, skip):
    line = b"1," + b"2" * (width - 3) + b"\n"
    blocks = iter([b"\n"] * skip + [line] * 400)
    found, body = dialect.sniff(blocks, Reading(skip_rows=skip, header=False))
    assert len(list(blocks)) + len(body) // width == 400
    assert len(body) // width in (n_taken, n_taken - (skip > 0))  # The last skipped line counts among the bytes.
    assert len(found.first_rows) in (n_judged, n_judged - (skip > 0))


def test_blank_lines_do_not_use_up_the_top():
    text = "\n" * 5 + "a,b\n" + "1,2\n \n" * 300
    assert sum(row == ["1", "2"] for row in sniffed(text, skip_rows=5)[0].first_rows) == HEAD_ROWS - 1
    assert sum(row == ["1", "2"] for row in sniffed(text)[0].first_rows) == HEAD_ROWS - 1


def test_a_file_of_some_hundred_kilobytes_is_seen_whole():
    blocks = iter([b"a,b,\n", *[(b"1," + b"2" * 1000 + b",\n") * 100] * 4])
    assert dialect.sniff(blocks, Reading())[0].unused == {2}


@pytest.mark.usefixtures("small")
def test_no_column_is_unused_before_the_whole_file_is_seen():
    for rest in ([b"1,2,\n" * 300], [b"1," + b"2" * 6000 + b",\n"]):
        assert dialect.sniff(iter([b"a,b,\n", *rest]), Reading())[0].unused == set()


def test_the_first_row_may_have_64_mb(monkeypatch):
    assert dialect._MOST_HEAD_BYTES == 64 * 2**20
    monkeypatch.setattr(dialect, "_MOST_HEAD_BYTES", 3 * 2**20)
    blocks = [b"a" * 2**20] * 3
    assert dialect._top(iter(blocks), 0)[1]
    with pytest.raises(FileError, match=r"^a row is longer than 3 MB"):
        dialect.sniff(iter([*blocks, b"a"]), Reading())


def test_any_row_at_the_top_with_too_many_columns_is_refused_unless_it_is_skipped():
    for separator, n_marks in [(",", 100_001), (";", 100_002)]:
        with pytest.raises(FileError, match=f"it has {n_marks + 1:,} columns"):
            sniffed("a,b\n1,2\n" + separator * n_marks + "\n")
        with pytest.raises(FileError, match=f"it has {n_marks + 1:,} columns"):
            sniffed(separator * n_marks + "\na,b\n1,2\n")
    assert sniffed("," * 100_001 + "\na,b\n1,2\n", skip_rows=1, separator=",")[0].layout.names == ["a", "b"]
    assert sniffed('a,b\n1,"' + "," * 100_001 + '"\n', separator=",")[0].layout.names == ["a", "b"]


@pytest.mark.parametrize("n_rows", [0, 1, 2, 5])
def test_an_open_quote_at_the_top_is_named_by_its_line(n_rows):
    for below in ["3,4\n", '3,"4\n' + "5,6\n" * 300]:
        with pytest.raises(FileError, match=f"on line {n_rows + 1} "):
            sniffed("1,2\n" * n_rows + '1,"2\n' + below)


@pytest.mark.usefixtures("small")
def test_a_quoted_cell_may_run_past_the_top():
    start = 'a,b\n1,2\n3,"' + "c\n" * 300
    assert sniffed(start + '"\n')[0].first_rows == [["1", "2"]]
    assert dialect.sniff(iter([b'a,b\n1,2\n3,"' + b"c" * 6000 + b"\n"]), Reading())[0].first_rows == [["1", "2"]]
    with pytest.raises(FileError, match="on line 1 "):
        sniffed('a,"b\n' + "1,2\n" * 300)


def test_an_open_quote_below_the_skipped_rows_is_still_an_error():
    for n_rows in (0, 1):
        with pytest.raises(FileError, match=f"on line {n_rows + 2} "):
            sniffed('"Study"\n' + "1,2\n" * n_rows + '1,"2\n3,4\n', skip_rows=1)


def test_rows_and_lines_are_counted_from_the_top_of_the_file():
    top = 'Study\n\n"a\nb",c\n' + "1,2\n" * 250
    for last, message in [("1,2,3", "row 254 has 3 cells"), ('1,"2', "line 255 "), ('1,"2\n3,4"', "line 255 ")]:
        with pytest.raises(FileError, match=message):
            whole(top + last)


def test_a_header_alone_is_no_table():
    with pytest.raises(FileError, match="no rows of data"):
        whole("a,b\n,\n")


@pytest.mark.parametrize("n_rows", [HEAD_ROWS + 50, 2 * HEAD_ROWS - 2, 2 * HEAD_ROWS - 1])
def test_a_mean_is_checked_while_the_first_and_last_rows_are_the_whole_table(n_rows):
    column = [k * k % 97 for k in range(n_rows)]
    mean = f"{sum(column) / n_rows:.5f}"
    text = "\n" * (n_rows % 4) + "site,a,b\n" + "".join(f"s,{each},{each}\n" for each in column) + f"Mean,{mean},{mean}"
    assert whole(text)[0].skipped == ({"totals": 1} if n_rows - (HEAD_ROWS - 1) < HEAD_ROWS else {})


def test_one_blank_row_sets_a_statistic_apart():
    for gap, skipped in [("", {}), ("\n", {"totals": 1}), ("\n\n\n", {"totals": 1})]:
        (table,) = whole(f"site,x\na,1\nb,2\nc,4\n{gap}SD,1\n")
        assert (table.skipped, list(table.row_numbers)) == (skipped, [2, 3, 4, 5][: 4 - len(skipped)])


def test_a_batch_is_given_out_once_a_full_tail_follows_it(monkeypatch):
    monkeypatch.setattr(delimited, "TAIL_ROWS", 8)
    text = "a,b\n" + ("1," + "2" * 97 + "\n") * 20
    assert [table.n_rows for table in whole(text, 400)] == [4, 4, 4, 8]
    assert [table.n_rows for table in whole(text, 300)] == [3, 3, 3, 3, 8]
    monkeypatch.setattr(delimited, "_MOST_TAIL_CELLS", 9)
    assert [table.n_rows for table in whole(text, 400)] == [4] * 5


def test_a_character_that_is_cut_short_at_the_end_is_an_error():
    with pytest.raises(FileError, match="cannot be decoded as utf-8"):
        list(decoding.Decoded(io.BytesIO("aé".encode()[:-1]), "utf-8"))


@pytest.mark.parametrize("n_above", range(4))
def test_a_quote_far_below_the_top_is_named_by_its_line(n_above):
    for last in ['1,"2\n', '1,"2\n3,4"\n']:
        with pytest.raises(FileError, match=f"on line {n_above + 253} "):
            whole("\n" * n_above + "a,b\n" + "1,2\n" * 251 + last)


def test_an_accent_far_down_a_column_is_guessed_with_those_after_it():
    text = "a,b\n" + "1,2\n" * 50 + "да,1\n" + "1,2\n" * 50 + "возраст пациента,2\n"
    decoded = decoding.Decoded(io.BytesIO(text.encode("cp1251")), None)
    assert (b"".join(decoded), decoded.guess) == (text.encode(), "cp1251")
