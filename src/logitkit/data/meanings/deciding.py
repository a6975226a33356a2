"""From the survey of a column to its meaning. Whatever is doubtful is an error, with advice that settles it."""

import re
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from logitkit._support.wording import listed
from logitkit.data.meanings import dates, spellings
from logitkit.data.meanings.looking import FEW
from logitkit.data.meanings.meaning import Kind, Meaning, Reader
from logitkit.data.meanings.survey import Survey
from logitkit.data.tables import cells
from logitkit.data.tables.cells import FRACTIONS, NUMBERS, SURE, TWO_WAY, Form
from logitkit.data.tables.table import Table
from logitkit.errors import DataError

WORDS = frozenset(Form) - NUMBERS - {Form.GAP}
_AS_FACTOR = "name the column in factors (--factor)"
_ROUNDED = re.compile(r"\d\.\d+E\+[1-9]\d")  # As Excel saves a long number.
_TEXT = {"file", "sheet", "frame"}
_LEAST_CODE_DIGITS = 4  # Text whose cells all have one length of this or more is codes, such as postcodes.
_MOST_SLIPS = 0.01  # Of the rows.
_MOST_GRADES = 10  # Distinct numbers beside words that outnumber them. More are measurements.


class Evidence(NamedTuple):
    """All that is known of one column."""

    name: str
    survey: Survey
    head: Table  # Of the first table.
    decimal: str | None  # As the user gave it.
    locate: Callable[[str], str]  # From a cell to its column and row.
    has_options: bool = True  # Whether the caller takes `factors`, `na_values` and `decimal`, as estimators do not.

    def advising(self, advice: str) -> str:
        return advice if self.has_options else "Give the column a numeric or a categorical type."

    def shown(self, cell: str) -> str:
        return f"{cell!r} in {self.locate(cell)}"


def kind_of(survey: Survey, role: str | None) -> Kind:
    """`role` is how a formula uses the column: as a "number", "label" or "identifier", or as whatever it holds."""
    is_dated = "dates" in survey.stores or 2 * survey.forms[Form.DATE] > survey.filled
    if role == "number" or not survey.stores.keys() & (_TEXT | {"categories"}):
        return "number" if not is_dated else "date" if role in (None, "number") else "label"
    if "categories" in survey.stores:  # One code without a label, in any file, makes the column numbers.
        return "number" if survey.codes and "numbers" in survey.stores else "label"
    is_text_on_purpose = "file" not in survey.stores
    if survey.forms.keys() == {Form.TRUTH} and "frame" not in survey.stores:
        return "truth"
    if role is not None:
        return "label" if is_text_on_purpose or not _are_as_python_writes_them(survey) else "number"
    if is_dated:
        return "date"
    return "number" if _are_measurements(survey, is_text_on_purpose) else "label"


def _are_as_python_writes_them(survey: Survey) -> bool:
    """Whether a factor's levels can be numbers and still be the text as typed."""
    if not survey.count(NUMBERS) or survey.count(WORDS | {Form.CODE}) or survey.has_more_cells:
        return False
    numbers = {cell: cells.number_in(cell, ".") for cell in survey.cells_of(NUMBERS)}
    are_plain = all(cell in (repr(number), f"{number:.0f}") for cell, number in numbers.items())
    return are_plain and len(set(numbers.values())) == len(numbers)


def _are_measurements(survey: Survey, is_text_on_purpose: bool) -> bool:
    n_numbers = survey.count(NUMBERS)
    is_whole = not survey.count(FRACTIONS)
    if not n_numbers or (is_whole and _has_codes(survey)):
        return False
    if not survey.count(WORDS) and (survey.is_parsed or not is_text_on_purpose):
        return True
    numbers = survey.cells_of(NUMBERS)
    are_bounded = survey.count(WORDS) == survey.forms[Form.BOUND] and is_whole
    if len(numbers) <= FEW and (is_text_on_purpose or are_bounded):
        return False
    if survey.count(WORDS):
        n_words = len(survey.cells) - len(numbers)
        return 2 * n_numbers > survey.filled or len(numbers) > max(_MOST_GRADES, 3 * n_words)
    if not is_whole or survey.forms[Form.GAP]:
        return True
    are_codes = len(set(map(len, numbers))) == 1 and len(numbers[0]) >= _LEAST_CODE_DIGITS
    return not are_codes and ("sheet" in survey.stores or len(numbers) > survey.filled / 3)


def _has_codes(survey: Survey) -> bool:
    """A padded cell or two among many measurements is a slip."""
    n_codes = survey.forms[Form.CODE]
    if not n_codes or n_codes > _MOST_SLIPS * survey.filled or len(survey.cells) <= FEW:
        return bool(n_codes)
    lengths = set(map(len, survey.cells_of(NUMBERS)))
    return len(lengths) == 1 or max(lengths) > sys.float_info.dig


def decide(
    evidence: Evidence, role: str | None, missing: tuple[str, ...], spelt: Collection[str] = ()
) -> tuple[Reader, list[str]]:
    """How to read a column of the training data, and remarks on that for the summary."""
    name, survey, head = evidence.name, evidence.survey, evidence.head
    _require_usable(evidence)
    kind = kind_of(survey, role)
    _require_one_store(evidence, kind)
    from_file = bool(survey.stores.keys() & {"file", "sheet"})
    meaning = Meaning(kind, missing=missing, from_file=from_file, label=head.labels.get(name))
    if role in ("label", "identifier") and _ROUNDED.fullmatch(cell := survey.examples.get(Form.POINT, "")):
        raise DataError(f"{evidence.shown(cell)} has lost its last digits in a spreadsheet. Save that column as text.")
    if kind == "label":
        levels, remarks = _levels(evidence, role, spelt)
        if role is None and len(survey.cells) > FEW and survey.count(NUMBERS) == survey.filled:
            remarks.append(f"took the digits in {name!r} as levels, and I({name}) would take them as numbers")
        meaning = meaning._replace(codes=tuple(survey.codes.items()))
        return Reader(meaning, as_labels=True, known=levels, digits_as_text=True), remarks
    is_fractional = bool(survey.count(FRACTIONS)) or not all(map(float.is_integer, survey.values))
    meaning = meaning._replace(fractional=is_fractional, flags=survey.values == {0, 1}, percent="%" in survey.units)
    if role in ("label", "identifier"):
        return Reader(meaning._replace(decimal="."), as_labels=False), []
    advice = "" if role else f" If the values are labels, {_AS_FACTOR}, or leave the column out."
    reader = Reader(_settled(evidence, meaning, advice, is_training=True), as_labels=False)
    remarks = [f"{name} as days since 1970"] if kind == "date" else []
    if kind == "number" and role is None and survey.stores.keys() & {"sheet", "frame"}:
        remarks.append(f"read the text in {name!r} as numbers")
    return reader, remarks


def follow(evidence: Evidence, role: str, meaning: Meaning, known: Sequence[Any]) -> Reader:
    """How to read a column of new data."""
    _require_usable(evidence)
    if role != "number":
        mark = evidence.head.usual_mark if meaning.decimal == "file" else meaning.decimal
        return Reader(meaning._replace(decimal=evidence.decimal or mark), as_labels=True, known=known)
    stores = evidence.survey.stores
    if ("numbers" if meaning.kind == "date" else "dates") in stores:
        held, wanted = ("numbers", "dates") if meaning.kind == "date" else ("dates", "numbers")
        raise DataError(f"Column {evidence.name!r} holds {held}, and the model was fitted to {wanted}.")
    if meaning.percent is False and (cell := evidence.survey.units.get("%")):
        raise DataError(
            f"{evidence.shown(cell)} is a percentage, and the model was fitted to plain numbers. Write it as they were."
        )
    return Reader(_settled(evidence, meaning, "", is_training=False), as_labels=False)


def _require_usable(evidence: Evidence) -> None:
    if what := evidence.survey.unusable:
        raise DataError(f"Column {evidence.name!r} holds {what}. Turn them into numbers or labels first.")


def _require_one_store(evidence: Evidence, kind: Kind) -> None:
    survey = evidence.survey
    texts = [origin for store, origin in survey.stores.items() if store in _TEXT | {"categories"}]
    are_digits = "categories" not in survey.stores and not survey.count(WORDS)
    if kind == "label" and texts and "numbers" in survey.stores and not are_digits:
        raise DataError(f"Column {evidence.name!r} holds text in {texts[0]} but numbers in {survey.stores['numbers']}.")
    if kind == "date" and "numbers" in survey.stores:
        raise DataError(f"Column {evidence.name!r} holds dates, but numbers in {survey.stores['numbers']}.")


def _settled(evidence: Evidence, meaning: Meaning, advice: str, *, is_training: bool) -> Meaning:
    """With the decimal mark or the order of dates that these cells have, once every one of them can be read."""
    survey = evidence.survey
    if meaning.kind == "date":
        meaning = meaning._replace(day_first=_day_first(evidence, meaning.day_first))
        impossible = (cell for cell in survey.cells_of({Form.DATE}) if dates.days_in(cell, meaning.day_first) is None)
        _refuse_strays(evidence, "dates", [*_examples(survey, frozenset(Form) - {Form.DATE}), *impossible], advice)
        return meaning
    are_truths = meaning.kind == "truth" or survey.forms.keys() <= {Form.TRUTH, Form.GAP}
    strays = _examples(survey, WORDS - {Form.TRUTH} if are_truths else WORDS)
    if is_training or "%" in survey.units:
        strays += list(survey.units.values())[1:]
    if all(survey.forms[form] for form in SURE.values()):
        strays.append(survey.examples[min(SURE.values(), key=survey.forms.__getitem__)])
    _refuse_strays(evidence, "numbers", strays, advice)
    return meaning._replace(decimal=_decimal_mark(evidence, meaning, is_training))


def _examples(survey: Survey, forms: Collection[Form]) -> list[str]:
    return [cell for form, cell in survey.examples.items() if form in forms and form is not Form.GAP]


def _refuse_strays(evidence: Evidence, what: str, strays: list[str], advice: str) -> None:
    if strays:
        advice = evidence.advising(f"If it means missing, empty it, or fit with it in na_values (--na).{advice}")
        words = evidence.survey.cells_of(WORDS - {Form.DATE})
        if others := [word for word in words if word != strays[0]]:
            advice += f" It also has {listed(map(repr, others))}."
        raise DataError(
            f"A column of {what} has {evidence.shown(strays[0])}. Correct the cell, or remove the row if it holds "
            f"units. {advice}"
        )


def _decimal_mark(evidence: Evidence, meaning: Meaning, is_training: bool) -> str | None:
    survey, head = evidence.survey, evidence.head
    own = next((mark for mark, form in SURE.items() if survey.forms[form]), None)
    doubtful = [mark for mark, form in TWO_WAY.items() if survey.forms[form]]
    if not doubtful:
        return (own if survey.stores.keys() <= _TEXT else None) or evidence.decimal
    if meaning.decimal == "file":
        said = evidence.decimal or own or head.usual_mark or ("." if doubtful == ["."] else None)
    else:
        said = evidence.decimal or meaning.decimal
    if said:
        shown = own or (None if evidence.decimal else head.decimal)
        mark = said if shown in (None, said) else None
    else:
        # Beside whole numbers it may well be thousands. Among fractions alone it is what such a file usually has.
        is_among_whole = survey.count({Form.WHOLE, Form.CODE}) > 0 if is_training else not meaning.fractional
        mark = own or (doubtful[0] if doubtful == [head.usual_mark] and not is_among_whole else None)
        # Alone, such a cell would be scored as a fraction, and other rows must not change its score.
        if not is_training and own == "," and "." in doubtful and head.separator != ";" and meaning.fractional:
            mark = None
    if mark is None:
        cell = survey.examples[TWO_WAY[doubtful[0]]]
        readings = " or ".join(f"{cells.number_in(cell, each):g}" for each in SURE)
        if own and evidence.decimal:
            raise DataError(f"{evidence.shown(survey.examples[SURE[own]])} goes against decimal={evidence.decimal!r}.")
        advice = evidence.advising("Say which mark is the decimal one with the option decimal.")
        raise DataError(f"{evidence.shown(cell)} could be {readings}. {advice}")
    return mark


def _day_first(evidence: Evidence, trained: bool | None) -> bool | None:
    shown = dates.orders_shown(evidence.survey.cells)
    orders = {order for order in (*shown, trained) if order is not None}
    if None in shown and len(orders) != 1:
        raise DataError(
            f"{evidence.shown(shown[None])} could have its day or its month first. Write dates as in 2020-04-30."
        )
    return orders.pop() if len(orders) == 1 else None


def _levels(evidence: Evidence, role: str | None, spelt: Collection[str]) -> tuple[list[str], list[str]]:
    """The usual spelling of each level, where some are spelt in several ways; and remarks on those."""
    survey = evidence.survey
    if role == "identifier" or survey.has_more_cells or "categories" in survey.stores:
        return [], []
    merged = []
    for group in spellings.lookalikes(survey.cells):
        usual, *others = sorted(group, key=lambda cell: (cell not in spelt, -survey.cells[cell], cell))
        if spellings.are_one_level(group) and not spellings.are_lone_letters(group, survey.cells):
            merged.append((usual, others))
        elif role is None:
            advice = evidence.advising(f"Spell them alike, or to keep them apart, {_AS_FACTOR}.")
            raise DataError(f"{evidence.shown(others[0])}, and {usual!r}, differ only by case or a full stop. {advice}")
    remarks = [f"{listed(map(repr, others))} in {evidence.name} as {usual!r}" for usual, others in merged]
    return [usual for usual, _ in merged], remarks
