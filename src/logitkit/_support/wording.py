"""Small pieces of wording."""

import re
import unicodedata
from collections.abc import Iterable

# Text that a spreadsheet would run, were it to read that from a CSV file. Both Python and polars read these patterns.
FORMULA = r"^'*\s*[=@+-]"  # With its apostrophes, so that no two texts become one.
HARMLESS = r"^\s*([=@]|[+-]+|[+-]([^\W\d_]+|[\d.,]+([eE][+-]?\d+)?%?))\s*$"  # Such as -, +ve and -1e+5.


def without_formula(text: str) -> str:
    return f"'{text}" if re.match(FORMULA, text) and not re.match(HARMLESS, text) else text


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
