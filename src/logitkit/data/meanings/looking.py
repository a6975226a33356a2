"""A first look at one column of one table, which makes it compact and decides nothing."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from logitkit._support.forks import may_have_lost_polars
from logitkit.data.meanings import dates, spellings
from logitkit.data.tables import cells
from logitkit.data.tables.cells import Form
from logitkit.data.tables.columns import Entries, Labels, Numbers, SparseNumbers
from logitkit.data.tables.levels import level_key
from logitkit.data.tables.stored import Dates, Source, Stored, Text, Unusable, Words

if TYPE_CHECKING:
    import polars as pl

FEW = 20  # Distinct values. A column with no more is a factor or a count.
_SAMPLED = 32  # Cells at the top, which suggest how to parse the rest.
_MOST_ODD = 100  # Distinct cells that the parser left. With more, they are not all ways to write "missing".
_CANONICAL_DIGITS = r"^(\+|-?0\d|-?\d{16})"  # What a whole number would not give back.


class Parsed(NamedTuple):
    """Text that is all plainly numbers, like `example`. The text itself is let go."""

    numbers: Numbers
    example: str
    source: Source


Seen = Numbers | Labels | Parsed | Words | Dates | Unusable


class MissingCodes:
    """The user's own codes for a missing value. 999 is also 999.0, and Unknown is also unknown."""

    def __init__(self, codes: Iterable[str]) -> None:
        self.texts = list(codes)
        self._keys = set(map(self._key, self.texts))
        self.numbers = sorted(float(key) for key in self._keys if isinstance(key, int | float))

    def __bool__(self) -> bool:
        return bool(self._keys)

    def __contains__(self, level: object) -> bool:
        return bool(self._keys) and self._key(level) in self._keys

    @staticmethod
    def _key(level: object) -> object:
        if not isinstance(level, str) or cells.form_of(level) is Form.CODE:
            return level
        key = level_key(level)
        is_word = isinstance(key, str) and spellings.are_one_level([key, key.lower(), key.upper()])
        return spellings.folded(key) if is_word else key


def look(stored: Stored, role: str | None, missing: MissingCodes, marks: Collection[str] = ".,") -> Seen:
    """Text is parsed at once only if its decimal mark is among `marks`. With none, it always stays text."""
    if isinstance(stored, Labels) and role == "number":
        stored = _as_values(stored, missing)
    match stored:
        case Text() if marks and not may_have_lost_polars() and (parsed := _parsed(stored, role, missing, marks)):
            return parsed._replace(numbers=_without_codes(parsed.numbers, missing).owned())
        case Text():
            return look(_as_words(stored), role, missing)
        case Numbers():
            return _without_codes(stored, missing).examined()
        case Dates() if missing:
            days = [dates.days_in(code, None) for code in missing.texts if cells.form_of(code) is Form.DATE]
            return Dates(np.where(np.isin(stored.days, np.array(days, float)), np.nan, stored.days))
        case Labels() if missing:
            both = zip(stored.levels, stored.numbers or stored.levels, strict=True)
            return stored.renamed([None if level in missing or code in missing else level for level, code in both])
        case Words():
            tidy = map(cells.tidy, stored.cells)
            return stored._replace(cells=["" if cell in missing else cell for cell in tidy] if missing else list(tidy))
    return stored


def _without_codes(column: Numbers, missing: MissingCodes) -> Numbers:
    if not missing.numbers:
        return column
    with np.errstate(over="ignore"):
        as_singles = np.array(missing.numbers, np.float32)  # -99.9 in a column of single precision.
    is_code = np.isin(column.values, [*missing.numbers, *(code for code in as_singles.tolist() if code % 1)])
    values = np.where(is_code, np.nan, column.values)
    return SparseNumbers.of(Entries.of(values)) if isinstance(column, SparseNumbers) else Numbers(values, column.kind)


def _as_values(labels: Labels, missing: MissingCodes) -> Stored:
    if not labels.numbers:
        return Words(labels.codes, list(map(str, labels.levels)), "frame")
    codes = [np.nan if level in missing else code for level, code in zip(labels.levels, labels.numbers, strict=True)]
    return Numbers(labels.mapped(np.array([*codes, np.nan], np.float64)), None)


def _as_words(text: Text) -> Words:
    import polars as pl

    if may_have_lost_polars():
        places: dict[str, int] = {}
        codes = [-1 if cell is None else places.setdefault(cell, len(places)) for cell in text.cells.to_list()]
        return Words(np.array(codes, np.int32), list(places), text.source)
    distinct = text.cells.drop_nulls().unique(maintain_order=True)
    physical = text.cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
    return Words(physical.to_numpy(), distinct.to_list(), text.source)


def _parsed(text: Text, role: str | None, missing: MissingCodes, marks: Collection[str]) -> Parsed | None:
    """All at once, where the cells leave no doubt. Otherwise None, and each distinct one will be looked at."""
    import polars as pl

    def is_missing(cell: str) -> bool:
        return cells.is_gap(cell := cells.tidy(cell)) or cell in missing

    series = text.cells
    sample = set(series.slice(0, _SAMPLED).to_list()) - {None}
    is_text_on_purpose = text.source != "file" and role != "number"
    if is_text_on_purpose and (role or len(sample) <= FEW):
        return None
    if any(cell != cell.strip() for cell in sample):
        series = series.str.strip_chars()
    example = _example(cell for cell in sample if not is_missing(cell))
    if example == "":
        numbers = series.cast(pl.Int64, strict=False)
        odd = _left_over(series, numbers, is_missing)
        if not odd and not is_text_on_purpose and numbers.count() and not series.str.contains(_CANONICAL_DIGITS).any():
            return Parsed(Numbers(numbers.cast(pl.Float64).to_numpy(), None), str(numbers.max()), text.source)
        example = _example(odd)
    if not example or role in ("label", "identifier"):
        return None
    mark = "." if cells.form_of(example) is Form.POINT else ","
    for numbers in _attempts(series, example, mark) if mark in marks else ():
        if not _left_over(series, numbers, is_missing):
            return Parsed(Numbers(numbers.to_numpy(), None), example, text.source)
    return None


def _example(sample: Iterable[str]) -> str | None:
    """A cell that shows the decimal mark; "" if none does; None if one is no number."""
    for cell in map(cells.tidy, sample):
        if (form := cells.form_of(cell)) in (Form.POINT, Form.COMMA):
            return cell
        if form not in cells.NUMBERS:
            return None
    return ""


def _attempts(series: pl.Series, example: str, mark: str) -> Iterable[pl.Series]:
    """At the numbers in the cells that are written as `example` is, the quickest first."""
    import polars as pl

    bare, unit = cells.undressed(example)
    if mark == "." and not unit:
        yield series.cast(pl.Float64, strict=False)
    if bare not in example:
        return
    before, _, after = map(re.escape, example.partition(bare))
    fits = series.str.contains(f"^{before}{cells.GRAMMARS[mark]}{after}$").fill_null(False)
    digits = series.str.replace_all(f"[^-+0-9eE{mark}]", "").str.replace(",", ".", literal=True)
    yield digits.cast(pl.Float64, strict=False).set(~fits, None)


def _left_over(series: pl.Series, numbers: pl.Series, is_missing: Callable[[str], bool]) -> list[str]:
    """Some of the cells that gave no number, and are not missing either."""
    if numbers.null_count() == series.null_count():
        return []
    odd = series.filter(numbers.is_null()).drop_nulls().unique(maintain_order=True)
    found = [cell for cell in odd.head(_MOST_ODD).to_list() if not is_missing(cell)]
    return found or odd[_MOST_ODD:][:1].to_list()
