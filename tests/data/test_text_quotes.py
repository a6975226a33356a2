"""Cutting and splitting text, judged by the csv module wherever it has an opinion."""

import csv
import io
from itertools import product

import polars as pl
import pytest

from logitkit.data.files.grid.sample import Sample
from logitkit.data.files.text import cutting, quoting, splitting
from logitkit.data.files.text.swallowing import first_swallowing_line
from logitkit.errors import FileError


def texts(alphabet, longest):
    return [bytes(each) for n in range(longest + 1) for each in product(alphabet, repeat=n)]


def walked(data):
    """What a scan should find, a byte at a time."""
    state, row_start, opened, is_standard = "start", 0, None, True
    for k, byte in enumerate(data.decode()):
        if state == "inside":
            state = "closed" if byte == '"' else state
        elif byte == '"' and state != "text":
            state, opened = "inside", k if state == "start" else opened
        elif byte in ",\r\n":
            state, row_start = "start", row_start if byte == "," else k + 1
        else:
            if state == "closed" and set(data[opened:k]) & set(b"\r\n"):
                return row_start, False, opened, True
            is_standard &= state != "closed" and byte != '"'
            state = "text"
    return row_start, is_standard, opened if state == "inside" else None, False


@pytest.mark.parametrize("above", [b"", b"a\n", b'"a\n",b\rc\r', b'5" a\r\n"\r"\nb\n', b'"",' * 300, b"\r\t"])
def test_a_scan_finds_what_a_walk_through_the_bytes_does(above):
    for text in texts(b'a,"\n', 3 if len(above) > 99 else 4):
        assert quoting.scan(data := above + text + b"\n", ",") == walked(data), data


def test_lines_are_counted_and_cut_as_python_splits_them():
    for text in texts(b"a\r\n", 5):
        lines = text.splitlines(keepends=True)
        assert quoting.count_lines(text) == sum(line.endswith((b"\r", b"\n")) for line in lines)
        assert cutting.last_line_end(text) == len(text if text.endswith(b"\n") else b"".join(lines[:-1]))


@pytest.mark.parametrize(
    ("data", "separator", "rows"),
    [
        (b'a,  "b,c", d\n', ",", [["a", "b,c", " d"]]),
        (b'a\t "b\tc"\t d\n', "\t", [["a", "b\tc", " d"]]),
        (b" a\tb,c \n", ",", [[" a\tb", "c "]]),
        (b'a,b "c\n', ",", [["a", 'b "c']]),
        (b'a\tb "c" "d\n', "\t", [["a", 'b "c" "d']]),
        (b'  a \t "b c"\td \r\n', " ", [["a", "b c", "d"]]),
    ],
)
def test_padding_is_dropped_only_before_a_quoted_cell_or_between_spaces(data, separator, rows):
    assert [row for row, _ in splitting.numbered_rows(data, separator)] == rows
    assert quoting.scan(data, separator).unclosed is None


def test_a_mark_after_a_tab_opens_a_cell_only_between_spaces_or_tabs():
    assert [quoting.scan(b'a\t"b\n', separator).unclosed for separator in " \t,"] == [2, 2, None]


def test_a_cell_may_be_longer_than_the_csv_module_allows():
    limit = csv.field_size_limit(100)
    try:
        assert next(splitting.numbered_rows(b"a" * 200_000, ","))[0] == ["a" * 200_000]
        assert 256 * 2**20 <= csv.field_size_limit() < 2**31  # On Windows it must fit in 32 bits.
    finally:
        csv.field_size_limit(limit)


def split(data, separator, width):
    frame, misfit = splitting.split(
        cutting.Piece(data, quoting.scan(data, separator).is_standard, None), separator, width
    )
    return frame.rows(), misfit


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c\nd\n",
        "a\nb,c,d\n",
        "a,b\nc,d,e\n",
        "\na,b,c\n",
        '"a,b",c\n"",d,"e""f"\n',
        "a,b,c\rd,e,f\r\n",
        'a"b,"c",\n',
    ],
)
def test_rows_are_split_as_the_csv_module_splits_them(text):
    for separator, width in [(",", 3), ("\t", 4)]:
        own = text.replace(",", separator)
        rows = csv.reader(io.StringIO(own, newline=""), delimiter=separator)
        padded = [tuple(cell or None for cell in row + [""] * (width - len(row))) for row in rows]
        assert split(own.encode(), separator, width) == (padded, None)


@pytest.mark.parametrize(
    ("data", "separator", "rows", "misfit"),
    [
        (b"a,b,c\nd,e\n", ",", [("a", "b")], 3),
        (b"a,b, ,\nc\n", ",", [("a", "b"), ("c", None)], None),
        (b'a"\tb\nc\n', "\t", [('a"', "b"), ("c", None)], None),
        (b"Note: a,b,c,,\nd,e\n", ",", [("Note: a,b,c", None), ("d", "e")], None),
        (b"a  b\n\nc d\n", " ", [("a", "b"), (None, None), ("c", "d")], None),
        (b'a b\nc d ""\n', " ", [("a", "b"), ("c", "d")], None),
        (b"a b\nc\nd e\n", " ", [("a", "b"), ("c", None)], 1),
    ],
)
def test_splitting_stops_at_a_row_that_does_not_fit(data, separator, rows, misfit):
    assert split(data, separator, 2) == (rows, misfit)


def test_pieces_are_whole_rows_of_about_the_size_asked_for():
    data = b"a,b\n" * 30
    assert [len(piece.data) for piece in cutting.pieces([data[:4]] * 6, ",", 10)] == [12, 12]
    for size in (4, 12, 20):
        for blocks in ([data], [data[k : k + 4] for k in range(0, 120, 4)]):
            assert list(cutting.pieces(blocks, ",", size)) == [(data[:size], True, None)] * (120 // size)


def test_the_last_row_gets_a_line_end_if_it_lacks_one():
    for blocks in ([b"a\n", b"b"], [b"a", b"\n", b"b\n"], [b"a\n", b"", b"b"]):
        assert [piece.data for piece in cutting.pieces(blocks, ",", 99)] == [b"a\nb\n"]


def test_a_row_may_have_256_mb():
    assert cutting._LONGEST_ROW == 256 * 2**20


def test_an_endless_row_is_refused_before_much_more_than_the_limit_is_held(monkeypatch):
    monkeypatch.setattr(cutting, "_LONGEST_ROW", 3 * 2**20)
    block = b"a" * 2**20
    assert len(list(cutting.pieces([block] * 6, ",", 2**20))) == 1
    with pytest.raises(FileError, match=r"^a row is longer than 3 MB"):
        list(cutting.pieces([block] * 6 + [b"a"], ",", 2**20))


def test_an_open_cell_stops_the_reading_once_it_is_too_long_or_hopeless(monkeypatch):
    def first(data):
        return next(cutting.pieces([data], ",", len(data))).lines_to_unclosed

    monkeypatch.setattr(cutting, "_LONGEST_ROW", 20)
    for n_above in (0, 3, 14):
        assert first(b"a\n" * n_above + b'"b\n') is None
        assert next(cutting.pieces([b"a\n" * n_above + b'"b'], ",", 99)).lines_to_unclosed == n_above
        assert first(b"a\n" * n_above + b'"' + b"b" * 18 + b"\n") is None
        assert first(b"a\n" * n_above + b'"' + b"b" * 19 + b"\n") == n_above
        assert first(b"a\n" * n_above + b'"\n"b\n') == n_above


PLAIN = ("1", "2", "a")
PROSE = ("1", "2", "a\nb\nc\nd")


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ([("1", "2", "a\n3,4,b")], 1),
        ([("1,2,a\r3", "4", "b")], 1),
        ([("1", "2,a\r\n3,4", "b, c")], 1),
        ([("1", None, "a\n\n\n3,4,b,,")], 1),
        ([PLAIN, PROSE, PLAIN, PROSE, PLAIN, ("1", "2", "a\n3,4,b")], 12),
        ([("1", "2", "a\nb\nc"), PLAIN, PLAIN, ("1", "2", "a\n3,4,b")], 6),
        ([("1", "2", "a\n3,4,b\n5,6,c\nd")], 1),
        ([("1", "2", "a\n3,4,b\n5,6,c\n7,8,d\ne\nf")], 1),
        ([("1", "2", "a\n3,4,b\nc")], None),
        ([("1", "2", "a\n3,4,b\n5,6,c\nd\ne")], None),
        ([("1", "2", "a\n3,4")], None),
        ([("1", "2", "a\n3,4,b,c")], None),
        ([("1", "2", "a\n3,b,c")], None),
        ([("1", "2", "a,b\n3,4,c")], None),
        ([("1", "2\n3,4", "a")], None),
        ([("1", "2", "a\n")], None),
    ],
)
def test_a_cell_has_swallowed_rows_if_most_of_its_lines_look_like_them(rows, line):
    for separator in ",\t":
        own = [[cell and cell.replace(",", separator) for cell in row] for row in rows]
        frame = pl.DataFrame(own, dict.fromkeys("abc", pl.String), orient="row")
        assert first_swallowing_line(frame, separator, Sample([list(PLAIN)])) == line


def test_swallowed_rows_need_two_columns_and_may_be_spaced_widely():
    assert first_swallowing_line(pl.DataFrame({"a": ["1\n2"]}), ",", Sample([["1"]])) is None
    assert first_swallowing_line(pl.DataFrame({"a": ["1"], "b": ["2\n 3   4"]}), " ", Sample([["1", "2"]])) == 1
    frame = pl.DataFrame({"a": ["1"], "b": ["2\n\t4"]})
    assert first_swallowing_line(frame, "\t", Sample([["1", "2"]])) == 1


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 8])
def test_standard_text_never_takes_the_slow_way_however_short_its_first_row(width, monkeypatch):
    monkeypatch.delattr(splitting, "_row_by_row")
    for n_cells, (separator, end) in product(range(1, width + 1), [(",", "\n"), ("\t", "\r\n")]):
        text = separator.join("a" * n_cells) + end + separator.join(['"b"'] * width) + end
        rows = [("a",) * n_cells + (None,) * (width - n_cells), ("b",) * width]
        assert split(text.encode(), separator, width) == (rows, None)


def test_a_long_cell_is_scanned_again_only_when_the_text_has_doubled():
    data = b'"' + b"\n" * 1022 + b'"'
    assert len(list(cutting.pieces([data + b"\n"], ",", 2))) == len([2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1025])
