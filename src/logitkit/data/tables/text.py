"""Whether a column of text holds numbers or labels."""

import unicodedata
from collections.abc import Iterator
from typing import Protocol

import polars as pl

from logitkit.data.tables import cells
from logitkit.data.tables.columns import Column, Labels, Numbers
from logitkit.errors import DataError

_MOST_CODES = 20  # Distinct values. Digits stored as text with more are measurements.
_TRUTHS = ["true", "false"]
_ALIKE = (
    "differ only by case, spacing or a full stop. Spell them alike, or to keep them apart write C({}) in a formula."
)


class Origin(Protocol):
    """What a column's table knows."""

    decimal: str | None
    notes: list[str]

    @property
    def from_text(self) -> bool: ...

    def place(self, name: str, position: int) -> str: ...


def understand(raw: pl.Series, name: str, table: Origin, role: str | None) -> Column:
    text = cells.tidy(raw)
    # Each distinct value is examined once where that saves work.
    if role != "number" and text.head(2000).n_unique() < 500:
        labels = as_labels(text)
        words = pl.Series(labels.levels, dtype=pl.String)
        if len(words) and not words.str.contains(r"\d|^(?i:true|false)$").any():
            return _checked(labels, name, table) if role is None else labels
    flags = text.str.to_lowercase()
    if flags.head(20).is_in(_TRUTHS).any() and flags.is_in(_TRUTHS).all():
        return Numbers((flags == "true").cast(pl.Float64).to_numpy(), bool)
    numbers = _numbers(text, name, table, role)
    if numbers is None or (role != "number" and _are_codes(raw, text, table, role)):
        return _checked(as_labels(text), name, table) if role is None else as_labels(text)
    if not table.from_text and role is None and numbers.count():
        table.notes.append(f"read the text in {name!r} as numbers")
    return Numbers(numbers.to_numpy(), None)


def as_labels(text: pl.Series) -> Labels:
    levels = text.drop_nulls().unique().sort()
    if not levels.str.normalize("NFC").equals(levels):  # An accent can be typed in two ways.
        return as_labels(text.str.normalize("NFC"))
    codes = text.cast(pl.Enum(levels)).to_physical().cast(pl.Int32).fill_null(-1)
    return Labels(codes.to_numpy(), levels.to_list())


def _are_codes(raw: pl.Series, text: pl.Series, table: Origin, role: str | None) -> bool:
    """Digits that a double cannot hold are codes. So are a frame's, if they look it: its owner made them text."""
    if text.head(1000).str.contains(r"^\d{16,}$").any():
        return True
    if table.from_text or not text.count():
        return False
    if role == "label":
        return True
    lengths = text.str.len_bytes().unique().drop_nulls()
    alike = text.n_unique() <= _MOST_CODES or (len(lengths) == 1 and lengths[0] >= 4)
    return alike and text.null_count() == raw.null_count() and bool(text.str.contains(r"^\d+$").all())


def _folded(level: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", level).casefold().rstrip(".。\0").split())


def _lookalikes(levels: list[str]) -> Iterator[tuple[str, str]]:
    seen: dict[str, str] = {}
    return ((level, other) for level in levels if (other := seen.setdefault(_folded(level), level)) != level)


def refuse_lookalikes(name: str, levels: list[str]) -> None:
    """For levels that come from different parts of the data."""
    for level, other in _lookalikes(levels):
        raise DataError(f"{level!r} and {other!r} in column {name!r} {_ALIKE.format(name)}")


def _checked(labels: Labels, name: str, table: Origin) -> Labels:
    for pair in _lookalikes(labels.levels if 2 * len(labels.levels) <= max(len(labels.codes), 40) else []):
        rarer, usual = sorted(pair, key=dict(zip(labels.levels, labels.counts(), strict=True)).__getitem__)
        place = table.place(name, labels.first_row(rarer))
        raise DataError(f"{rarer!r} in {place}, and {usual!r}, {_ALIKE.format(name)}")
    return labels


def _numbers(text: pl.Series, name: str, table: Origin, role: str | None) -> pl.Series | None:
    if table.decimal != "," and (plain := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
        return plain
    text = cells.without_missing_numbers(text)
    marks = sorted(".,", key=lambda mark: mark != (table.decimal or "."))
    first = second = cells.parse_numbers(text, marks[0])
    if table.decimal is None or first.count() < text.count():
        second = cells.parse_numbers(text, marks[1])
    best = max(first, second, key=pl.Series.count)
    if best.count() < text.count():
        stray = best.is_null() & text.is_not_null()
        mostly = 2 * best.count() > text.count() or best.n_unique() > max(10, 3 * text.filter(stray).n_unique())
        if role == "label" or (role is None and not mostly):
            return None
        row = stray.arg_true()[0]
        advice = "" if role else f" If the values are labels, write C({name}) in a formula."
        raise DataError(
            f"A column of numbers has {text[row]!r} in {table.place(name, row)}. Correct or empty the cell, "
            f"or remove the row if it holds units or totals.{advice}"
        )
    if table.decimal is None and first.count() == second.count() and not first.equals(second):
        row = (first != second).arg_true()[0]
        raise DataError(
            f"{text[row]!r} in {table.place(name, row)} could be {first[row]:g} or {second[row]:g}. "
            "Say which mark is the decimal one with the option decimal."
        )
    return best
