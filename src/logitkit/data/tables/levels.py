"""Which levels are the same, in what order they come, and which is the natural one to compare with."""

import re
from collections.abc import Sequence
from itertools import islice, permutations
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.tables import cells

# Each negative before its positive.
_PAIRS = (
    "0/1 0.0/1.0 no/yes n/y f/t false/true control/case controls/cases negative/positive neg/pos -/+ absent/present "
    "failure/success fail/pass alive/dead benign/malignant healthy/diseased healthy/sick normal/abnormal nein/ja "
    "non/oui 否/是 无/有 阴性/阳性 对照/病例 对照组/病例组 未患病/患病 存活/死亡 正常/异常 "
    "survived/died survived/dead survival/death survivor/death alive/died alive/death alive/deceased living/deceased "
    "living/dead lived/died kontrolle/fall überlebt/verstorben 生存/死亡 良性/恶性 "
    "living/expired alive/expired survivor/non-survivor survivor/nonsurvivor never/ever 预后良好/预后不良"
)
_POSITIVES = {frozenset(pair.split("/")): pair.split("/")[1] for pair in _PAIRS.split()}
# These are the baseline beside any others, and the first that a factor has is taken.
_BASELINE_WORDS = (
    "placebo control controls unexposed untreated never no none negative absent normal healthy "
    "安慰剂 安慰剂组 对照 对照组 从不 从未 否 无 阴性 正常"
)
_NOT_EVENTS = {"control", "controls", "normal", "healthy", "negative", "none", "对照", "对照组", "正常", "健康", "阴性"}
_NEGATION = re.compile(r"(?:never|without|non)[-_ ]*|no[-_ ]+|[未不无非]")
_NEGATION_OF_TWO = re.compile(rf"{_NEGATION.pattern}|(?:not|no|un)[-_ ]*")  # On a longer scale, these are mere steps.
_NOT = re.compile(r"not[-_ ]*")
_FREE_OF = re.compile(r"(.+?)[-_ ]free")
_NO_SUCH = re.compile(r"no (.+)")
# A code before a label, as in 1-Yes, or a sign after one.
_DRESSING = re.compile(r"^\d\s*[-.=:)]\s*(?=[^\W\d])|(?<=[阴阳]性)\s*[(（][-+][)）]$")
_UNKNOWN = re.compile(
    r".*\b(unknown|missing|not sure|unsure)\b.*|unk|n/?a"
    r"|not (known|stated|recorded|reported|applicable|available|specified)"
    r"|unspecified|don['’]?t know|do not know|no (answer|info|information|data|response)|refused|declined|[-?/.]+"
    r"|不详|未知|不明|不清楚|缺失|未测|未查|失访"
)
_MOST_RANGES = 1000  # More levels are codes, which are sorted as they are spelt.
_MOST_GROUPS = 12  # A factor with more levels holds names or codes, among which NO is Norway.


def level_key(level: Any) -> Any:
    """The same for 1, 1.0, "1" and "true", since files and frames spell a level differently."""
    if not isinstance(level, str):
        return level
    text = level.strip()
    if text.removeprefix("-").isdecimal() and len(text) < 100:
        return int(text)
    number = cells.number_in(text, ".")
    return cells.TRUTHS.get(text.lower(), text) if number is None else number


def positions(found: Sequence[Any], known: Sequence[Any]) -> Array:
    """Where each of the levels `found` stands among those `known`, or -1. A number finds the one that equals it."""
    exact = {level: k for k, level in enumerate(known)}
    if all(level in exact for level in found):
        return np.array([exact[level] for level in found], np.int64)
    loose: dict[Any, int] = {}
    for k, key in enumerate(map(level_key, known)):
        loose[key] = -1 if key in loose else k
    places = [exact[level] if level in exact else loose.get(level_key(level), -1) for level in found]
    return np.array(places, np.int64)


def plain_order(level: Any) -> tuple[bool, Any]:
    return isinstance(level, str), level


def in_natural_order(levels: Sequence[Any]) -> list[Any]:
    """Numbers and ranges by their size, and then words by their letters."""

    def key(level: Any) -> tuple[Any, ...]:
        span = cells.span_of(level) if isinstance(level, str) else (level, level)
        return (1, level) if span is None else (0, *span, str(level))

    if len(levels) <= _MOST_RANGES:
        return sorted(levels, key=key)
    return sorted(levels) if len(set(map(type, levels))) == 1 else sorted(levels, key=plain_order)


def positive_of(pair: Sequence[Any]) -> Any:
    """Of two levels such as no and yes, AKI and no AKI, or HIV- and HIV+. None if they are no such pair."""
    words = {_DRESSING.sub("", str(level).casefold()): level for level in pair}
    if known := _POSITIVES.get(frozenset(words)):
        return words[known]
    for word, other in permutations(words, 2):
        if _negates(other, word):
            return words[word]
    others = [level for word, level in words.items() if word not in _NOT_EVENTS]
    return others[0] if len(others) == 1 and len(words) == 2 else None


def _negates(negative: str, word: str) -> bool:
    """As do not seen, uninfected, disease-free and HIV-; without AKI of with AKI; no disease of heart disease."""
    if word.endswith("+") and negative == f"{word[:-1]}-":
        return True
    if (match := _NO_SUCH.fullmatch(negative)) and word.endswith(f" {match[1]}"):
        return True
    matches = (pattern.match(negative) for pattern in (_NEGATION, _NOT, _NEGATION_OF_TWO))
    stems = {negative[match.end() :] for match in matches if match} | set(_FREE_OF.findall(negative))
    return word in stems or word.removeprefix("with ") in stems


def default_reference(levels: Sequence[Any], *, first_is_meant: bool) -> int:
    """The position of a known negative, or else of the first level that is not an "unknown"."""
    words = (str(level).casefold() for level in levels)
    known = list(islice(((k, word) for k, word in enumerate(words) if not _UNKNOWN.fullmatch(word)), _MOST_GROUPS + 1))
    negative = None if first_is_meant or len(known) > _MOST_GROUPS else _negative([word for _, word in known])
    return next((k for k, word in known if negative in (None, word)), 0)


def _negative(words: list[str]) -> str | None:
    if len(words) == 2 and (positive := positive_of(words)):
        return words[words[0] == positive]
    for baseline in _BASELINE_WORDS.split():
        if baseline in words:
            return baseline
    negation = _NEGATION_OF_TWO if len(words) == 2 else _NEGATION
    negated = {word: word[match.end() :] for word in sorted(words) if (match := negation.match(word))}
    for word, rest in negated.items():
        if word.startswith("never") or any(f" {other}".endswith(f" {rest}") for other in words if other != word):
            return word
    return None
