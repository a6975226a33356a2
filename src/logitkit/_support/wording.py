"""Small pieces of wording."""

import unicodedata
from collections.abc import Iterable


def printable(text: object) -> str:
    """Users' text with control characters spelled out, so that it cannot command a terminal."""
    return "".join(
        character.encode("unicode_escape").decode() if unicodedata.category(character) in ("Cc", "Cf") else character
        for character in str(text)
    )


def listed(items: Iterable[object], most: int = 8) -> str:
    """`a, b and c`, cut short with a count when there are many."""
    names = [printable(item) for item in items]
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join([", ".join(names[:-1]), names[-1]] if len(names) > 1 else names)


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
