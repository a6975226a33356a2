"""Columns that a dot should not stand for."""

import re
from itertools import islice
from statistics import fmean

from logitkit.data.meanings import spellings
from logitkit.data.meanings.deciding import WORDS, kind_of
from logitkit.data.meanings.looking import FEW
from logitkit.data.meanings.survey import Survey
from logitkit.data.tables import cells
from logitkit.data.tables.cells import FRACTIONS, NUMBERS, Form

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|rownames?|rowid|mrn)$|^id[\W_]|^(no\.|#|seqn|(row[\W_]?)?index|unnamed: \d+|column 1|)$"
    r"|^(case|fall|pat|patient(en)?|subj|subject|participant|person|record|study|user|customer|sample|visit|hh|p|s|u)"
    r"[\W_]?(id|no|nr|nummer|number)\.?$)|^[Nn]o$"
    r"|[a-z]I[Dd]$|编号|序号|住院号|病[案历]号|身份证"
)
_REMARK = re.compile(r"(?i)^(notes?|remarks?|comments?|备注)$")
_DATE = re.compile(r"(?i)date|日期")
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_CODE = re.compile(r"(?=.*\d).*[^\W\d]")  # Digits and letters.
_SAMPLED = 50  # Distinct cells.
# The most in a cell, on average.
_SPACES_IN_NAMES = 1.5
_SPACES_IN_LEVELS = 5
_LEAST_CODES = 5  # Distinct words among digits. Fewer are slips, or ways to write "missing".
_LEAST_SHARE_OF_CODES = 0.02
_GRADES = range(3, 11)  # Distinct whole numbers that may well be codes for categories.


def reason_to_leave_out(name: str, survey: Survey) -> str | None:
    if survey.unusable:
        return survey.unusable
    kind = kind_of(survey, None)
    filled = survey.filled - (0 if kind == "label" else survey.forms[Form.GAP])
    if not filled:
        return "empty"
    if kind == "date":
        return "dates"
    reason = _judge_labels(name, survey) if kind == "label" else _judge_numbers(name, survey)
    return reason or ("mostly empty" if 2 * filled < survey.rows else None)


def could_be_categories(survey: Survey) -> bool:
    """Whether numbers are few and whole."""
    values = _values(survey)
    return len(values) in _GRADES and all(value % 1 == 0 for value in values)


def _values(survey: Survey) -> set[float]:
    """All of its numbers, if they are few and whole."""
    numbers = (cells.number_in(cell, ".") for cell in islice(survey.cells, _SAMPLED))
    return survey.values | {number for number in numbers if number is not None}


def _judge_numbers(name: str, survey: Survey) -> str | None:
    if survey.forms[Form.TRUTH] == survey.filled:
        return "constant" if len({cell.lower() for cell in survey.cells}) == 1 else None
    if survey.count(WORDS):
        return _judge_labels(name, survey) if _are_mixed_codes(name, survey) else None
    values = _values(survey)
    if len(values) == 1:
        return "constant"
    if not all(value % 1 == 0 for value in values):
        return None
    if _IDENTIFIER.search(name) and len(values) > min(FEW, survey.rows - 1):
        return "identifier"
    if survey.counts_up and survey.rows > FEW and min(values) in (0, 1):
        return "row number"
    are_dates = _DATE.search(name) and all(_DATE_AS_NUMBER.fullmatch(f"{value:.0f}") for value in values)
    return "dates" if are_dates else None


def _are_mixed_codes(name: str, survey: Survey) -> bool:
    """Such as ticket numbers, some of which have letters."""
    if _IDENTIFIER.search(name) or _REMARK.match(name):
        return True
    n_codes = sum(bool(_CODE.match(cell)) for cell in survey.cells_of(WORDS - {Form.BOUND}))
    all_differ = survey.has_more_cells or len(survey.cells) == survey.filled > FEW
    is_varied = n_codes >= (1 if all_differ else max(_LEAST_CODES, _LEAST_SHARE_OF_CODES * survey.count(NUMBERS)))
    return is_varied and survey.count(FRACTIONS) < survey.count(NUMBERS) / 2


def _is_one_word(survey: Survey) -> bool:
    spelt = list(survey.cells) if len(survey.cells) <= FEW and "categories" not in survey.stores else []
    return len(set(map(spellings.folded, spelt))) == 1 and len(spelt[0]) > 1 and spellings.are_one_level(spelt)


def _judge_labels(name: str, survey: Survey) -> str | None:
    n_levels = len(survey.cells) + len(survey.values)
    if n_levels == 1 or _is_one_word(survey):
        return "constant"
    if _REMARK.match(name):
        return "free text"
    most = FEW if _IDENTIFIER.search(name) else max(FEW, survey.filled / 3)
    spaces = fmean([str(cell).count(" ") for cell in islice(survey.cells, _SAMPLED)] or [0])
    if n_levels >= survey.filled or n_levels > most or survey.has_more_cells:
        return "free text" if spaces > _SPACES_IN_NAMES else "identifier"
    return "free text" if n_levels > FEW and spaces > _SPACES_IN_LEVELS else None
