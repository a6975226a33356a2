"""What one text cell can be: missing, a number in either convention, a date, or a word."""

import re
import unicodedata
from enum import Enum, auto

# Missing in any column of a file. In a frame, whose owner could have said so, only the empty text is.
MISSING = frozenset(["", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL", "null", r"\N", "?", "."])
# Missing only among numbers: elsewhere "none" or "-" may well be a level.
_GAPS = frozenset(
    ["na", "n/a", "n.a.", "nan", "-nan", "null", "none", "nil", "missing", "-", "--", "–", "—", "..", "缺失"]
)
TRUTHS = {"true": True, "false": False}


class Form(Enum):
    WHOLE = auto()  # The same with either decimal mark.
    CODE = auto()  # Digits that a number would not keep: a leading zero, or more than a double holds.
    POINT = auto()  # A number only if the decimal mark is a point, as 1.5 and 1,234,567 are.
    COMMA = auto()
    TWO_WAY_POINT = auto()  # 1.500
    TWO_WAY_COMMA = auto()  # 1,500
    BOUND = auto()  # 3+, <20 or 20-50
    DATE = auto()
    TRUTH = auto()
    GAP = auto()
    WORD = auto()


SURE = {".": Form.POINT, ",": Form.COMMA}
TWO_WAY = {".": Form.TWO_WAY_POINT, ",": Form.TWO_WAY_COMMA}
FRACTIONS = frozenset([*SURE.values(), *TWO_WAY.values()])
NUMBERS = FRACTIONS | {Form.WHOLE, Form.CODE}


def _grammar(point: str, grouping: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping} '’][0-9]{{3}})+)"
    return rf"[-+]?(?:(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"


GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_FITS = {mark: re.compile(grammar).fullmatch for mark, grammar in GRAMMARS.items()}
_AS_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}
_UNITS = "%$€£¥"
_CODE = re.compile(r"0[0-9]+|-?[0-9]{16,}")
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[A-Za-z]*\.?"
_DATE = re.compile(
    rf"(?:\d{{4}}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?([-/.])\d\d?\1(?:\d\d){{1,2}}"
    rf"|\d\d?[-/ ]?{_MONTH}[-/ ]?(?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T]\d\d?:\d\d.*)?"
)
_AMOUNT = r"[$€£¥]?(-?\d+(?:,\d{3})*(?:\.\d+)?)"
_RANGE = re.compile(
    r"(?i)(?:(?P<below><=?|≤|under|below|less than|up to|unter|bis|小于|不足)"
    r"|(?P<above>>=?|≥|over|above|more than|über|ab|大于|超过)|[\[(])?"
    rf"\s*{_AMOUNT}(?P<thousands>k)?(?:\s*(?:-|–|—|~|～|to|至|,)\s*{_AMOUNT})?(?P<rest>\D*)"
)
_AND_BELOW = re.compile(r"(?i)or (less|fewer|under|younger)|and (under|below)|以下")
_AND_ABOVE = re.compile(r"(?i)\+|more|plus|or (over|older)|and (over|above)|以上")


def tidy(cell: str) -> str:
    """Without padding. An accent can be typed in two ways, which become one."""
    cell = cell.strip()
    return cell if cell.isascii() else unicodedata.normalize("NFC", cell.strip("\u200b\ufeff"))


def undressed(cell: str) -> tuple[str, str]:
    """`12%` and `$12` as 12, and the sign that it had."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if cell[-1:] and cell[-1] in _UNITS:
        return cell[:-1].rstrip(), cell[-1]
    if cell[:1] and cell[0] in _UNITS[1:]:
        return cell[1:].lstrip(), cell[0]
    if cell[1:2] and cell[0] == "-" and cell[1] in _UNITS[1:]:
        return f"-{cell[2:].lstrip()}", cell[1]
    return cell, ""


def form_of(cell: str) -> Form:
    """Of a tidy cell."""
    bare = undressed(cell)[0]
    with_point = _FITS["."](bare)
    with_comma = _FITS[","](bare)
    if with_point and with_comma:
        if "." in bare or "," in bare:
            return TWO_WAY["." if "." in bare else ","]
        return Form.CODE if _CODE.fullmatch(cell) else Form.WHOLE
    if with_point or with_comma:
        return Form.POINT if with_point else Form.COMMA
    if is_gap(cell):
        return Form.GAP
    if _DATE.fullmatch(cell):
        return Form.DATE
    if cell.lower() in TRUTHS:
        return Form.TRUTH
    span = span_of(cell)
    return Form.BOUND if span and span[0] != span[1] else Form.WORD


def is_gap(cell: str) -> bool:
    """Whether it is missing, at least among numbers."""
    return cell in MISSING or cell.lower() in _GAPS


def number_in(cell: str, mark: str | None = None) -> float | None:
    """`mark` matters only for a cell that could be read two ways, which without it is no number."""
    bare = undressed(cell)[0]
    readings = {each: float(bare.translate(_AS_PLAIN[each])) for each, fits in _FITS.items() if fits(bare)}
    if len(set(readings.values())) == 1:
        return readings.popitem()[1]
    return readings.get(mark or "")


def span_of(cell: str) -> tuple[float, float] | None:
    """The least and the greatest that a level such as `<20`, `20-50`, `50+` or `7 days` stands for."""
    if not (match := _RANGE.fullmatch(cell)):
        return None
    unit = 1000 if match["thousands"] else 1
    low, high = (float(amount.replace(",", "")) * unit for amount in (match[3], match[5] or match[3]))
    if match["below"] or _AND_BELOW.search(match["rest"]):
        return float("-inf"), high
    if match["above"] or _AND_ABOVE.search(match["rest"]):
        return low, float("inf")
    return low, high
