"""The formats that are read, and which of them a file has."""

import re
import zipfile
from pathlib import Path
from typing import NamedTuple

from logitkit.data.files.formats.foreign import refuse_archive, refuse_contents, refuse_suffix
from logitkit.data.files.listing import PARQUET
from logitkit.data.files.reading import Reading
from logitkit.errors import SettingError

HEAD_BYTES = 1 << 16  # That are looked at: past any comments at the top.
_PACKINGS = {".gz": rb"\x1f\x8b", ".bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)", ".xz": rb"\xfd7zXZ\0", ".zip": rb"PK\x03\x04"}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin"}


class Format(NamedTuple):
    """Its module has `batches(source, reading, size)`. The source is a stream of bytes for text, and else a path."""

    name: str
    module: str
    suffixes: tuple[str, ...] = ()
    signature: bytes | None = None  # A pattern for its first bytes.
    options: tuple[str, ...] = ()  # Of `Reading`, besides `decimal`.
    is_text: bool = False
    stands_alone: bool = False  # Whether the first of several files would name only some of their columns.

    def require_options(self, reading: Reading) -> None:
        for name, value in vars(reading).items():
            if value is not None and name not in (*self.options, "decimal"):
                raise SettingError(f"{name} does not apply to {self.name}.")


_BOM = rb"(?:\xef\xbb\xbf)?"

TEXT = Format("a text file", "delimited", options=("encoding", "separator", "header", "skip_rows"), is_text=True)
FORMATS = (
    Format(
        "a workbook",
        "sheets",
        suffixes=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        signature=rb"PK\x03\x04|\xd0\xcf\x11\xe0",
        options=("sheet", "header", "skip_rows"),
    ),
    Format("a Parquet file", "parquet", PARQUET, rb"PAR1\x15"),
    Format(
        "an Arrow file", "feather", (".feather", ".arrow", ".arrows", ".ipc"), rb"ARROW1\0|FEA1\0|\xff{4}[\s\S]{3}\0"
    ),
    Format("an SPSS file", "spss", (".sav", ".zsav"), rb"\$FL[23]@\(#\)", ("encoding",)),
    Format("an SPSS portable file", "spss", (".por",), rb"[\s\S]{0,200}SPSS PORT FILE"),
    Format("a Stata file", "stata", (".dta",), rb"<stata_dta>|[h-s][\x01\x02]\x01", ("encoding",)),
    Format("a SAS file", "sas", (".sas7bdat",), rb"\0{12}\xc2\xea\x81\x60", ("encoding",)),
    Format("a SAS transport file", "sas", (".xpt",), rb"HEADER RECORD\*{7}LIB", ("encoding",)),
    Format(
        "a JSON Lines file",
        "json_lines",
        suffixes=(".jsonl", ".ndjson"),
        signature=_BOM + rb'\{\s?"[^\n]*\}\s*\n\{',
        options=("encoding",),
        is_text=True,
    ),
    Format(
        "an ARFF file",
        "weka",
        suffixes=(".arff",),
        signature=_BOM + rb"(?:\s|%[^\n]*\n)*+(?i:@relation)\s",
        options=("encoding",),
        is_text=True,
    ),
    Format(
        "a LIBSVM file",
        "libsvm",
        suffixes=(".svm", ".libsvm", ".svmlight"),
        signature=rb"(?:#[^\n]*\n|[-+]?[\d.]+[ \t]*\r?\n)*+[-+]?[\d.]+(?:[ \t]+qid:\d+)?"
        rb"(?:[ \t]+\d+:[-+]?[\d.]+(?:[eE][-+]?\d+)?)++(?:[ \t]*[#\r\n]|[ \d:.eE+-]*\Z)",
        is_text=True,
        stands_alone=True,
    ),
)


def packing_of(path: Path) -> str:
    """The suffix that says how its bytes are packed, or "". A workbook is a zip file too, and is not counted."""
    with path.open("rb") as stream:
        head = stream.read(HEAD_BYTES)
    suffix = next((suffix for suffix, signature in _PACKINGS.items() if re.match(signature, head)), "")
    if suffix != ".zip":
        return suffix
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if _WORKBOOK_PARTS.intersection(members) or b"opendocument.spreadsheet" in head or path.suffix.lower() == ".ods":
        return ""
    refuse_archive(members)
    return suffix


def format_of(name: str, head: bytes) -> Format:
    """The first bytes count for more than the suffix, which people change."""
    suffix = Path(name).suffix.lower()
    shown = next((each for each in FORMATS if each.signature and re.match(each.signature, head)), None)
    named = next((each for each in FORMATS if suffix in each.suffixes), None)
    if shown is None or shown.module == "sheets":  # Other documents of Office begin as a workbook does.
        refuse_suffix(suffix)
    if shown:
        return shown
    if named and named.is_text:
        return named
    refuse_contents(head)
    return named if named and not _is_plain_text(head) else TEXT


def _is_plain_text(head: bytes) -> bool:
    """Many programs export text and call it .xls."""
    is_utf_16 = head.startswith((b"\xff\xfe", b"\xfe\xff"))
    return is_utf_16 or (b"\n" in head and not re.search(rb"[\x00-\x08]", head))
