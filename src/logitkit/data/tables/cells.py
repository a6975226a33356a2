"""What text cells mean: a number in either convention, a missing value, or a word."""

import re
from collections.abc import Iterable

import polars as pl

# Missing in any column.
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL", "null", r"\N", "?", "."]
# Missing only among numbers: elsewhere "none" or "-" may well be a level.
_MISSING_NUMBER = [
    "na",
    "n/a",
    "n.a.",
    "nan",
    "-nan",
    "null",
    "none",
    "nil",
    "missing",
    "-",
    "--",
    "–",
    "—",
    "..",
    "缺失",
]

_SIGN = r"[-+]?"
_EXPONENT = r"(?:[eE][-+]?[0-9]+)?"


def _grammar(point: str, grouping: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping} '’][0-9]{{3}})+)"
    return rf"^{_SIGN}(?:(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+){_EXPONENT}|(?i:inf|infinity))$"


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_DRESSING = r"^[$€£¥￥]\s*|\s*[%$€£¥]$"


def is_number(cell: str) -> bool:
    cell = re.sub(_DRESSING, "", cell.strip().replace("−", "-"))
    return any(re.match(grammar, cell) for grammar in _GRAMMARS.values())


def is_missing(cell: str) -> bool:
    return cell.strip() in MISSING or cell.strip().lower() in _MISSING_NUMBER


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells show beyond doubt, as `1,5` does and `1,500` does not."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        marks = [mark for mark, grammar in _GRAMMARS.items() if re.match(grammar, cell.strip())]
        if len(marks) == 1:
            votes[marks[0]] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def tidy(text: pl.Series) -> pl.Series:
    """Without padding, and with nulls for the spellings that mean missing in any column."""
    text = text.str.strip_chars().str.strip_chars("\u200b\ufeff")
    return text.set(text.is_in(MISSING).fill_null(False), None)


def without_missing_numbers(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(_MISSING_NUMBER).fill_null(False), None)


def parse_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Floats, and null where a cell is no number. `12%` and `$12` are 12 if every cell is dressed alike."""
    text = text.str.normalize("NFKC").str.replace("−", "-", literal=True)
    if text.drop_nulls().str.extract(f"({_DRESSING})").str.strip_chars().n_unique() == 1:
        text = text.str.replace(_DRESSING, "")
    digits = text.str.replace_all(f"[{',' if mark == '.' else '.'} '’]", "").str.replace(",", ".", literal=True)
    return digits.cast(pl.Float64, strict=False).set(~text.str.contains(_GRAMMARS[mark]).fill_null(False), None)
