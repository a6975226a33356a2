"""Which files a path means, and how they are unpacked."""

import gzip
import io
import os
import random
import sys
import threading
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from logitkit.data.files import packing
from logitkit.data.files.formats.registry import format_of, packing_of
from logitkit.data.files.listing import matching_files, refuse_joining
from logitkit.data.files.opening import find_files
from logitkit.data.files.partitions import partition_of, text_columns
from logitkit.data.files.reading import Reading
from logitkit.errors import FileError, SettingError

TEXT = b"a,b\n1,2\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, content=TEXT):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def zipped(*names):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, TEXT)
    return packed.getvalue()


def rows(path):
    (file,) = find_files(path)
    return file.whole(Reading()).frame.rows()


def test_a_folder_means_its_parquet_files_by_their_suffixes_or_first_bytes():
    meant = [saved("d/0000", b"PAR1\x15\x04"), saved("d/_k=1/a.pq"), saved("d/a.PARQUET")]
    for name, content in [("a.csv", b"PAR1,b\n"), ("b", b"A"), ("_a.pq", b""), (".a/a.pq", b""), ("_tmp/a.pq", b"")]:
        saved(f"d/{name}", content)
    Path("d/gone").symlink_to("nowhere")
    assert matching_files("d") == meant


def test_a_pattern_finds_bookkeeping_only_by_spelling_it_out():
    for name in ("d/a.pq", "d/_tmp/b.pq", "d/_SUCCESS", "d/_C.csv", "d/e/f/A.csv"):
        saved(name)
    for pattern, names in [("d/**", ["_C.csv", "a.pq", "A.csv"]), ("d/_t*/*", ["b.pq"]), ("d/_S*", ["_SUCCESS"])]:
        assert [file.name for file in matching_files(pattern)] == names
    for path, message in [("d/*p/*.pq", "no file"), ("d/[z]", "no file"), ("d/e", "no Parquet file")]:
        with pytest.raises(FileError, match=f"': {message} matches it"):
            matching_files(path)


def test_a_table_with_a_log_is_refused_but_text_beside_it_is_not():
    for name in ("d/k=1/a.pq", "d/a.csv", "d/_delta_log/0.json"):
        saved(name)
    assert matching_files("d/*.csv") == [Path("d/a.csv")]
    for path in ("d", "d/*/*.pq"):
        with pytest.raises(FileError, match="'d': it is a Delta table"):
            matching_files(path)


def test_an_output_is_refused_only_where_it_would_be_read():
    saved("d/a.pq")
    for output, path in [("d/b.csv", "d"), ("d/_b/b.pq", "d"), ("b.pq", "d"), ("d/a.pq", "d/a.pq")]:
        refuse_joining(Path(output), path)
    with pytest.raises(FileError, match="more rows of 'd'"):
        refuse_joining(Path("d/e/b.PQ"), "d")


def test_partitions_are_the_named_folders_that_the_path_leaves_open():
    file = saved("a=1/b%20c=x%2Fy/=2/d=__HIVE_DEFAULT_PARTITION__/e=Z/f=/g=3.pq")
    below = {"b c": "x/y", "d": None, "e": "Z", "f": ""}
    assert partition_of(file, Path("a=1")) == partition_of(file, Path("a=1/**/*.pq")) == below
    assert partition_of(file, file) == partition_of(file.with_suffix(".csv"), Path("**")) == {}
    assert text_columns([below, {"d": "1", "h": "true"}]) == {"b c", "e"}


def test_only_several_files_are_named_as_origins():
    saved("a.csv")
    assert [file.origin for file in find_files("*.csv")] == [None]
    saved("+.csv")
    files = find_files("*.csv")
    assert [(file.origin, file.path) for file in files] == [(name, Path.cwd() / name) for name in ("+.csv", "a.csv")]
    assert find_files("+.csv")[0].kept is None


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes.")
def test_a_named_pipe_is_copied_once_and_the_copy_is_removed(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(b"c\n3\n")))
    os.mkfifo("+pipe")
    threading.Thread(target=saved, args=[Path.cwd() / "+pipe"], daemon=True).start()
    for path, content in [("+pipe", TEXT), ("-", b"c\n3\n")]:
        (file,) = find_files(path)
        copy = file.kept
        assert copy.read_bytes() == content
        del file
        assert not copy.parent.exists()


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.csv.zip", "a.csv.bz2"])
def test_the_first_bytes_say_how_a_file_is_packed(name):
    for content in (TEXT, gzip.compress(TEXT), zipped("d/", "d/a.csv", "__MACOSX/._a.csv")):
        assert rows(saved(name, content)) == [("1", "2")]


def test_a_zip_file_that_cannot_be_read_says_why():
    locked = bytearray(zipped("a.csv"))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1  # The flag for a password.
    for content, reason in [
        (zipped("a.csv", "b.csv"), "it holds 2 files, and one is needed"),
        (zipped("d/"), "it holds 0 files, and one is needed"),
        (zipped("a.csv")[:40], r"it is damaged or cut short \(.*\)"),
        (locked, "it has a password.*first"),
        (zipped("word/document.xml"), "it is a Word document. Save the table as .*"),
        (zipped("a.7z"), "it is a 7z archive. Unpack it first"),
    ]:
        with pytest.raises(FileError, match=rf"^Cannot read 'a.zip': {reason}\.$"):
            rows(saved("a.zip", content))


def test_a_workbook_is_not_counted_as_packed():
    for name, member in [("a.zip", "xl/workbook.bin"), ("a.ODS", "a"), ("a", "opendocument.spreadsheet")]:
        assert packing_of(saved(name, zipped(member))) == ""
    assert packing_of(saved("a.csv", zipped("a"))) == ".zip"


def test_a_suffix_decides_only_where_the_first_bytes_do_not():
    for name, head, module in [
        ("a.pdf", b"PAR1\x15", "parquet"),
        ("a.pdf", b"@relation a", "weka"),
        ("a.jsonl", b'{"a": 1}', "json_lines"),
        ("a.xls", b"a\tb\n", "delimited"),
        ("a.xls", b"\xff\xfea\0", "delimited"),
        ("a.xls", b"\x01\n", "sheets"),
        ("a.xls", b"ab", "sheets"),
    ]:
        assert format_of(name, head).module == module
    for name, head in [("a.doc", b"\xd0\xcf\x11\xe0"), ("a.pdf", TEXT), ("a.xls", b"\xef\xbb\xbf<html>")]:
        with pytest.raises(FileError, match="Save the table as"):
            format_of(name, head)


def test_a_signature_is_found_below_many_comments():
    assert rows(saved("a.txt", b"% A comment\n" * 4000 + b"@relation a\n@attribute b real\n@data\n1\n")) == [(1,)]


@pytest.mark.parametrize(("size", "gigabytes"), [(1, 2), (20_000_000, 2), (70_000_000, 7)])
def test_a_file_may_unpack_to_two_gigabytes_or_a_hundred_times_its_size(size, gigabytes):
    path = SimpleNamespace(stat=lambda: SimpleNamespace(st_size=size))
    packing._require_modest(path, gigabytes * 10**9)
    with pytest.raises(FileError, match=f"more than {gigabytes} GB, over 100 times"):
        packing._require_modest(path, gigabytes * 10**9 + 1)


@pytest.mark.parametrize(("n_random", "n_zeros", "n_passes"), [(0, 2**21, 1), (200_000, 2**23, 1), (0, 2**23, 2)])
def test_a_file_is_measured_once_and_only_if_it_swells_unusually(n_random, n_zeros, n_passes, monkeypatch):
    def unpack(file):
        passes.append(file)
        return gzip.open(file)

    data = random.Random(0).randbytes(n_random) + bytes(n_zeros)
    passes = []
    monkeypatch.setitem(packing._UNPACKERS, ".gz", unpack)
    with packing.unpacked(saved("a.gz", gzip.compress(data, 4))) as stream:
        assert stream.read() == data
        assert (stream.seek(3), stream.read(2)) == (3, data[3:5])
    assert len(passes) == n_passes
    assert passes[0].closed


def test_options_are_checked_and_only_the_decimal_mark_applies_to_a_frame():
    Reading.of({"decimal": ","}).require_unset()
    assert [Reading(skip_rows=n_rows).skip_rows for n_rows in (0, 2)] == [0, 2]
    for options in [{"skip_rows": -1}, {"skip_rows": 1.5}, {"decimal": ";"}, {"sheets": 1}]:
        with pytest.raises(SettingError, match="must be"):
            Reading.of(options)
    with pytest.raises(SettingError, match="header applies only when the data is a file"):
        Reading(header=False).require_unset()
