"""The reader of delimited text loses no row and invents none, whatever the size of its batches."""

import bz2
import csv
import gzip
import io
import lzma
import sys
import zipfile

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from logitkit.data.files import packing
from logitkit.data.files.formats import delimited
from logitkit.data.files.reading import Reading
from logitkit.data.files.text import decoding, dialect
from logitkit.errors import FileError

NAMES = ["site", "x", "y"]
ROWS = [(f"s{k}", str(20 + k * 7 % 31), str(k % 2)) for k in range(450)]
BODY = "".join(",".join(row) + "\n" for row in ROWS)
CLEAN = "site,x,y\n" + BODY


def tables(content, size=sys.maxsize, **options):
    data = content.encode() if isinstance(content, str) else content
    return list(delimited.batches(io.BytesIO(data), Reading(**options), size))


def outcome(content, size, **options):
    try:
        parts = tables(content, size, **options)
    except FileError as error:
        return str(error)
    assert all(part.names == parts[0].names and part.n_rows for part in parts)
    assert not any(part.skipped for part in parts[:-1])
    return {
        "names": parts[0].names,
        "rows": [row for part in parts for row in part.frame.rows()],
        "numbers": [int(number) for part in parts for number in part.row_numbers],
        "skipped": parts[-1].skipped,
        "notes": parts[0].notes,
    }


def read(content, **options):
    """The table, or the error: the same for each size."""
    whole = outcome(content, sys.maxsize, **options)
    for size in (1, 1001):
        assert outcome(content, size, **options) == whole
    return whole


def noted(notes):
    """A table with a last column of text, which is "ok" but for the given lines."""
    return "y,x,note\n" + "".join(f"{k % 2},{k / 4},{notes.get(k, 'ok')}\n" for k in range(2, 452))


def test_cells_stay_as_typed():
    table = read('id,x,note\n007, 1.50,NA\n\n , ,\n8,,""\n9,2\n')
    assert table["rows"] == [("007", " 1.50", "NA"), ("8", None, None), ("9", "2", None)]
    assert table["numbers"] == [2, 5, 6]


def test_batches_follow_the_size():
    assert len(tables(CLEAN)) == 1
    assert len(tables(CLEAN, 500)) > 4


CELLS = st.text(st.sampled_from('ab1 ,;"\n\ré性'), max_size=6)


@seed(0)
@settings(max_examples=60, deadline=None, database=None)
@given(
    notes=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=12),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    size=st.integers(1, 3000),
)
def test_batches_of_any_size_give_the_rows_that_were_written(notes, separator, line_end, size):
    rows = [(str(k), *notes[k % len(notes)], str(k % 2)) for k in range(260)]

    def line(row):
        csv.writer(text := io.StringIO(), delimiter=separator).writerow(row)
        return text.getvalue().removesuffix("\r\n") + line_end

    table = outcome("".join(map(line, [("k", "a", "b", "y"), *rows])), size)
    assert table["rows"] == [tuple(cell or None for cell in row) for row in rows]
    assert table["numbers"] == list(range(2, 262))


@seed(0)
@settings(max_examples=150, deadline=None, database=None)
@given(st.text(st.sampled_from('a1 ,,""\n\n\r'), max_size=40), st.integers(1, 300))
def test_any_text_gives_the_same_rows_or_error_at_any_size(junk, size):
    text = CLEAN[:2500] + junk + "\n" + BODY[:300]
    assert outcome(text, size) == outcome(text, sys.maxsize)


@pytest.mark.parametrize(
    ("notes", "line"),
    [
        ({2: '"see chart'}, 2),
        ({300: '"see chart'}, 300),
        ({451: '"'}, 451),
        ({300: '"see chart', 320: '"see above'}, 300),
        ({300: '"see chart', 320: 'a pipe of 5"'}, 300),
        ({3: '"', 4: '"'}, 3),
        ({10: '"two\nlines"', 300: ' "see chart'}, 301),
        ({10: '"two\nlines"', 300: '"', 310: '"'}, 301),
    ],
)
def test_an_unclosed_quote_is_named(notes, line):
    assert f"quotation mark on line {line} " in read(noted(notes))


def test_stray_quotes_in_different_columns_are_named():
    assert "on line 302 " in read(CLEAN.replace("s300,", '"s300,').replace("\ns302,", '"\ns302,'))


def test_an_unclosed_quote_in_the_header_is_named():
    assert "on line 1 " in read('site,"x,y\n' + BODY)


@pytest.mark.parametrize(
    ("typed", "cell"),
    [
        ('5" pipe', '5" pipe'),
        ('"a, b, c\nd, e, f\ng, h, i"', "a, b, c\nd, e, f\ng, h, i"),
        ('"Dear Sir\nno, no, no"', "Dear Sir\nno, no, no"),
        (' "a, b"', "a, b"),
        ('"' + "long\n" * 30_000 + '"', "long\n" * 30_000),
    ],
    ids=range(5),
)
def test_quotes_that_lose_nothing(typed, cell):
    table = read(noted({5: '2" nail', 250: typed, 400: typed}))
    assert [row[2] for row in table["rows"]].count(cell) == 2
    assert table["numbers"] == list(range(2, 452))


def test_a_row_with_too_many_cells_is_named():
    assert read(noted({10: '"two\nlines"', 300: "a,b"})) == "row 300 has 4 cells, but the table has 3 columns"
    assert len(read(noted({300: "a,,"}))["rows"]) == 450


@pytest.mark.parametrize(
    ("below", "skipped"),
    [
        ("Total,15750,225\n", {"totals": 1}),
        ("合 计,15750,225\n注：数据来自调查,,\n", {"totals": 1, "footnote": 1}),
        ("Source: survey\n\nGrand total,15750,225\n* provisional\n", {"footnote": 2, "totals": 1}),
        ("\nMean,35.02,0.5\nSD,9,1\n" + ",,\n" * 300, {"totals": 2}),
        ("Mean,35.02,0.5\nTotal,15750,225\nMax,50,1\n", {"totals": 3}),
        ("Total,,225\n", {"totals": 1}),
        ("Total,15750,225\n\nPrepared by John, 2020\n", {"totals": 1, "footnote": 1}),
        (",Sum,225\n", {"totals": 1}),
        ("\nConfidential\n", {"footnote": 1}),
        ("Figures were checked twice,,\n", {"footnote": 1}),
        ("Note: x, y, and z, if any, are rounded\n", {"footnote": 1}),
        ("Source: survey, 2020\n", {"footnote": 1}),
    ],
)
def test_totals_and_footnotes_are_left_out(below, skipped):
    table = read(CLEAN + below)
    assert table["rows"] == ROWS
    assert table["skipped"] == skipped


@pytest.mark.parametrize(
    "last",
    [
        *("s999,,", "\ns999", "Average,33,1", "Total,50,0", "Max,,1", ",33,", "*s9,33,1", "Max,0.2,", "Total,33,"),
        *("Total Energies,5000,1", "All Saints,500,1", "SD,7.5,1", "Median,33,1", "Subtotal,33,1", "Total,99999,1"),
    ],
)
def test_a_real_last_row_is_kept(last):
    table = read(CLEAN + last)
    assert len(table["rows"]) == 451
    assert not table["skipped"]


@pytest.mark.parametrize(
    ("last", "n_rows"),
    [("Average,15,60", 4), ("N,45,90", 4), ("All,52,152", 4), ("Total,60,170", 4), ("Total,52,152", 3)],
)
def test_in_a_short_table_the_numbers_must_agree_with_a_doubtful_label(last, n_rows):
    assert len(read(f"grade,k,n\nPoor,10,50\nGood,20,52\nFine,22,50\n{last}")["rows"]) == n_rows


@pytest.mark.parametrize(
    "text",
    [
        "id,smoker,x\n1,Y,1\n2,Y,2\n3,N,1.5",
        "op,x\nPartial,1\nTotal,2\nSubtotal,1.2",
        "op,x\nPartial,1\nPartial,2\nTotal,3",
        "op,x,z\nPoor,1,10\nGood,3,30\nAverage,2,20",
        "smoker,x\nY,1\n\nN,2",
    ],
)
def test_a_few_rows_lose_none_by_chance(text):
    assert not read(text)["skipped"]


@pytest.mark.parametrize("level", ["N", "Median", "Subtotal", "Total"])
def test_the_last_level_of_a_sorted_file_is_kept(level):
    assert len(read(CLEAN + "".join(f"{level},{k * 999.5},{k * 99}\n" for k in range(40)))["rows"]) == 490
    assert not read(CLEAN + f"{level},30,1\n" * 300 + BODY + f"{level},30.5,1\n")["skipped"]


@pytest.mark.parametrize(("last", "n_rows"), [("Mean,5.5,0.5", 12), ("Mean,5.5,1", 13), ("Mean,6.5,0.5", 13)])
def test_a_mean_must_be_that_of_the_table(last, n_rows):
    assert len(read("site,x,y\n" + "".join(f"s{k},{k},{k % 2}\n" for k in range(12)) + last)["rows"]) == n_rows


def test_a_level_is_no_label():
    assert not read(CLEAN.replace("s3,", "Average,") + "Average,35.5,\n")["skipped"]


@pytest.mark.parametrize(
    "top",
    [
        "Study of 2020\n\nsite,x,y",
        "Q1,Q2,Q3\nsite,x,y",
        "Study\nPlace,Measures,\nsite,x,y",
        "site,x,y\n,years,",
        "site,x,y\nname,(kg),%",
        "Q1,Q2,Q3\nsite,x,y\n,mg/dL,0/1",
        "# site,x,y",
        "# Made by hand, in May, 2020\n#site,x,y",
        "# one, two, three\nsite,x,y",
        "# A comment\n" * 150 + "site,x,y",
        "sep=,\nsite,x,y",
        "1,2,3\nsite,x,y",
        'Q1,Q2,Q3\nsite,x,y\n{"Id":1},{"Id":2},{"Id":3}',
    ],
)
def test_the_header_is_found(top):
    table = read(f"{top}\n{BODY}")
    assert (table["names"], table["rows"]) == (NAMES, ROWS)
    assert table["numbers"][0] == top.count("\n") + 2


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("#,x,y\n" + BODY, ["#", "x", "y"]),
        ("# site x y\n" + BODY.replace(",", " "), NAMES),
        ("x,y\n" + BODY, ["column 1", "x", "y"]),
        ("site,x,y,,,\n" + BODY.replace("\n", ",a,b,c\n"), [*NAMES, "column 4", "column 5", "column 6"]),
        ("Q1,Q2,Q3\nsite,years,y\n" + BODY, ["site", "years", "y"]),
        (CLEAN.replace("\n", ",\n"), NAMES),
        (CLEAN.replace("\n", ",\n").replace("s440,", "s440,1,1,late\ns,"), [*NAMES, "column 4"]),
        ("# A comment\n" + BODY, ["x1", "x2", "x3"]),
        ("x,y\nunknown,no\n1,yes\n2,no\n3,no\n", ["x", "y"]),
        ("#id,sex,ill\np1,f,no\np2,m,no\np3,f,yes\n", ["id", "sex", "ill"]),
        ("id,x,g\np1,unknown,u\np2,1,a\np3,2,b\n", ["id", "x", "g"]),
        ("Q1,Q2,Q3\nage,smoker,ill\n1,smoker,no\n3,never,yes\n5,never,no\n", ["age", "smoker", "ill"]),
    ],
    ids=range(12),
)
def test_names(text, names):
    assert read(text)["names"] == names


@pytest.mark.parametrize(("n_spanning", "n_grouped"), [(1, 2), (8, 6), (1, 9), (3, 6), (9, 2)])
@pytest.mark.parametrize(("title", "skip_rows"), [("", None), ("Study\n", None), ("Study\n", 1)])
def test_a_merged_header_gives_the_lower_name_or_else_the_upper(n_spanning, n_grouped, title, skip_rows):
    spanning, grouped = list("abcdefghi"[:n_spanning]), list("pqrstuvwx"[:n_grouped])
    upper = [*spanning, "实验室检查", *[""] * (n_grouped - 1), "结局"]
    lower = [*[""] * n_spanning, *grouped, ""]
    rows = [(*["男女"[k % 2]] * n_spanning, *[str(k)] * n_grouped, "是否"[k % 2]) for k in range(20)]
    table = read(title + "\n".join(map(",".join, [upper, lower, *rows])), skip_rows=skip_rows)
    assert (table["names"], table["rows"]) == ([*spanning, *grouped, "结局"], rows)


def test_skipped_units_are_noted():
    assert read("site,x,y\n,years,\n" + BODY)["notes"] == ["skipped the units in row 2"]


def test_the_rows_above_are_counted_as_skip_rows_counts_them():
    text = "Study\n\nof 2020\n\n" + CLEAN
    assert read(text)["notes"] == ["skipped 4 rows above the table"]
    assert read(text, skip_rows=4) == read(text)


def test_skip_rows_overrides_the_search():
    assert read("a;b\n\n" * 300 + CLEAN, skip_rows=600)["rows"] == ROWS
    assert read("Q1,Q2,Q3\n" + CLEAN, skip_rows=0)["names"] == ["Q1", "Q2", "Q3"]
    assert "nothing below" in read(CLEAN, skip_rows=999)


@pytest.mark.parametrize("title", ['"Study of 2020', 'Study,"of 2020', '"Study\nof 2020",,', '"Study\n",,'])
@pytest.mark.parametrize("header", ["site,x,y", '"site","x","y"'])
def test_skip_rows_gets_past_any_quote_in_a_title(title, header):
    table = read(f"{title}\n{header}\n{BODY}", skip_rows=1)
    assert (table["names"], table["rows"], table["numbers"][0]) == (NAMES, ROWS, 3)
    assert "quotation mark on line" in read(f'{title}\nsite,"x,y\n{BODY}', skip_rows=1)


def test_a_repeated_name_needs_the_same_cells():
    assert read("x,x,y\n1,1,0\n2,2,1\n")["names"] == ["x", "y"]
    assert "two different columns" in read("x,x,y\n1,1,0\n2,3,1\n")


def test_the_most_columns_are_read():
    def text(width):
        return ",".join(f"v{j}" for j in range(width)) + "\n" + (",".join("7" * width) + "\n") * 3

    assert tables(text(100_000))[0].frame.shape == (3, 100_000)
    with pytest.raises(FileError, match="100,001 columns"):
        tables(text(100_001))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *[(encoding, "性别") for encoding in ("gbk", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32")],
        ("cp1252", "décédé"),
        ("cp1251", "возраст"),
        ("cp932", "ねんれい"),
    ],
)
def test_encodings(encoding, word):
    (table,) = tables(CLEAN.replace("y", word).encode(encoding))
    assert table.names == ["site", "x", word]
    assert (table.guessed_encoding is None) == encoding.startswith("utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_can_come_late(encoding):
    (table,) = tables((CLEAN + BODY * 600 + "décédé,1,1\n").encode(encoding))
    assert table.frame["site"][-1] == "décédé"


def test_blocks_can_end_anywhere(monkeypatch):
    text = noted({300: '"性\r\n别"'}).replace("\n", "\r\n").replace("\r\r", "\r").encode("utf-16")
    whole = read(text)
    monkeypatch.setattr(decoding, "_BLOCK_BYTES", 7)
    monkeypatch.setattr(dialect, "_SHORT_FILE_BYTES", 7)
    assert read(text) == whole


@pytest.mark.parametrize("encoding", ["utf-8", "hex", "no such"])
def test_a_wrong_encoding_names_the_option(encoding):
    assert "set the option encoding" in read("a,é\n1,2\n".encode("cp1252"), encoding=encoding)


def zipped(data):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", data)
    return packed.getvalue()


PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zip": zipped}


@pytest.mark.parametrize("suffix", packing.SUFFIXES)
def test_a_file_that_unpacks_hugely_is_refused(suffix, tmp_path, monkeypatch):
    data = b"\n" * 6_000_000
    (path := tmp_path / f"a.csv{suffix}").write_bytes(PACKERS[suffix](data))
    assert packing.inner_name(path) == "a.csv"
    monkeypatch.setattr(packing, "_ALWAYS_ALLOWED", len(data))
    with packing.unpacked(path) as stream:
        assert stream.read() == data
    monkeypatch.setattr(packing, "_ALWAYS_ALLOWED", len(data) - 1)
    with pytest.raises(FileError, match="unpacks to more"), packing.unpacked(path) as stream:
        stream.read(5_500_000)
