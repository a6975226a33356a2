"""Files that are not read, by what they are."""

import re
from collections.abc import Sequence
from typing import NoReturn

from logitkit.errors import FileError

# What it is; its suffixes; and a pattern for its first bytes that no table's header would match.
_KINDS: list[tuple[str, str, bytes | None]] = [
    ("a PDF document", ".pdf", rb"%PDF-"),
    ("a Word document", ".doc .docx", None),
    ("a PowerPoint presentation", ".ppt .pptx", None),
    ("an RTF document", ".rtf", rb"\{\\rtf"),
    ("an Apple Numbers document", ".numbers", None),
    ("a PNG image", ".png", rb"\x89PNG"),
    ("a JPEG image", ".jpg .jpeg", rb"\xff\xd8\xff"),
    ("a GIF image", ".gif", rb"GIF8[79]a"),
    ("a TIFF image", ".tif .tiff", rb"II\*\0|MM\0\*"),
    ("a BMP image", ".bmp", rb"BM[\s\S]{4}\0{4}"),
    ("a WebP image", ".webp", rb"RIFF[\s\S]{4}WEBP"),
    ("a sound or video file", ".mp3 .mp4 .wav .avi .mov", rb"ID3[\x02-\x04]|\0\0\0.ftyp|RIFF[\s\S]{4}(WAVE|AVI )"),
    ("a SQLite database", ".sqlite .sqlite3", rb"SQLite format 3\0"),
    ("a DuckDB database", ".duckdb", rb"[\s\S]{8}DUCK[\s\S]\0"),
    ("an Access database", ".mdb .accdb", rb"\0\x01\0\0Standard (Jet|ACE)"),
    ("a dBase table", ".dbf", None),
    ("a Python pickle", ".pkl .pickle .joblib", rb"\x80[\x02-\x05]"),
    ("an RDS file of R", ".rds", rb"X\n\0\0\0"),
    ("an RData file of R", ".rdata .rda", rb"RD[XAB][23]\n"),
    ("a MATLAB file", ".mat", rb"MATLAB \d\.\d MAT-file"),
    ("an HDF5 file", ".h5 .hdf5 .hdf", rb"\x89HDF"),
    ("a NetCDF file", ".nc", rb"CDF[\x01\x02\x05]"),
    ("a NumPy array", ".npy .npz", rb"\x93NUMPY"),
    ("an ORC file", ".orc", rb"ORC[\s\S]{0,60}?[\x01-\x08]"),
    ("an Avro file", ".avro", rb"Obj\x01"),
    ("a SAS catalog", ".sas7bcat", rb"\0{12}\xc2\xea\x81\x63"),
    ("a SAS CPORT file", ".cpt", rb"\*\*COMPRESSED\*\*"),
    ("a program", ".exe", rb"\x7fELF|MZ\x90\0"),
    ("an HTML page", ".html .htm .mht", rb"(?i)\s*<(!doctype html|html|table|head|body|meta)[\s>]"),
    ("an XML document", ".xml", rb"\s*<\?xml"),
    ("a JSON document, not JSON Lines", ".json .ipynb", rb'\s*(\{\s*"[^"\n]*"\s*:|\[\s*[\[{])'),
]
_ARCHIVES: list[tuple[str, str, bytes | None]] = [
    ("a 7z archive", ".7z", rb"7z\xbc\xaf"),
    ("a RAR archive", ".rar", rb"Rar!\x1a"),
    ("a Zstandard (zstd) archive", ".zst .zstd", rb"\x28\xb5\x2f\xfd"),
    ("an LZ4 archive", ".lz4", rb"\x04\x22\x4d\x18"),
    ("a tar archive", ".tar .tgz", rb"[\s\S]{257}ustar[ \0]"),
]
# Zip files, by a pattern for the name of a member.
_ZIPPED = {
    "a Word document": r"word/document\.xml",
    "a PowerPoint presentation": r"ppt/presentation\.xml",
    "an OpenDocument file that is no spreadsheet": r"content\.xml",
    "an Apple Numbers document": r"Index/Document\.iwa",
    "a NumPy archive (npz)": r".*\.npy",
}


def refuse_suffix(suffix: str) -> None:
    for what, suffixes, _ in _KINDS + _ARCHIVES:
        if suffix in suffixes.split():
            _refuse(what)


def refuse_contents(head: bytes) -> None:
    for what, _, signature in _KINDS + _ARCHIVES:
        if signature and re.match(signature, head.removeprefix(b"\xef\xbb\xbf")):
            _refuse(what)


def refuse_archive(members: Sequence[str]) -> None:
    for what, pattern in _ZIPPED.items():
        if any(re.fullmatch(pattern, member) for member in members):
            _refuse(what)


def _refuse(what: str) -> NoReturn:
    is_archive = any(what == name for name, _, _ in _ARCHIVES)
    advice = "Unpack it first" if is_archive else "Save the table as CSV, xlsx or Parquet"
    raise FileError(f"it is {what}. {advice}")
