"""Levels that differ only in how they were typed."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

# Short words, which are no codes. Single letters count only in these pairs.
_SHORT_WORDS = {"no", "si", "sí", "ja", "ok"}
_INITIALS = {"m", "f"}, {"y", "n"}, {"t", "f"}
_LEAST_LETTERS = 3  # Of a word, if it is in capitals, in small letters, or capitalised.
_LEAST_IN_ANY_CASE = 5  # As in McDonald.
_GENOTYPE = re.compile(r"(?:(.)\1+)+")  # Once it is folded: AA, Aa, AaBb; and ratings such as Aaa.


def _evened(level: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", level).rstrip(".。\0").split())


def folded(level: str) -> str:
    return _evened(level).casefold()


def lookalikes(levels: Iterable[str]) -> Iterator[list[str]]:
    groups = defaultdict(list)
    for level in levels:
        groups[folded(level)].append(level)
    return (group for key, group in groups.items() if len(group) > 1 and key)


def are_one_level(spellings: list[str]) -> bool:
    """Of lookalikes: whether they are surely one word, and not codes whose case matters."""
    key = folded(spellings[0])
    if len(set(map(_evened, spellings))) == 1:
        return not key.isdecimal()
    if key in _SHORT_WORDS or any(key in pair for pair in _INITIALS):
        return True
    return any(_is_word(word, spellings) for word in re.findall(r"(?<![^\W_])[^\W\d_]+(?![^\W_])", key))


def are_lone_letters(spellings: list[str], levels: Iterable[str]) -> bool:
    """Whether they are letters, such as T and t, in a column that is not plainly one of sex, or of yes and no."""
    if len(key := folded(spellings[0])) > 1 or len(set(map(_evened, spellings))) == 1:
        return False
    return {key, *(letter for letter in map(folded, levels) if len(letter) == 1)} not in _INITIALS


def _is_word(word: str, spellings: list[str]) -> bool:
    if len(word) < _LEAST_LETTERS or _GENOTYPE.fullmatch(word):
        return False
    usual = word, word.upper(), word.capitalize()
    return len(word) >= _LEAST_IN_ANY_CASE or all(any(case in each for case in usual) for each in spellings)
