"""Totals and footnotes below a table."""

from collections.abc import Sequence
from typing import NamedTuple

TAIL_ROWS = 200  # That are looked at: well past any footnotes, and still quick.


class Trailer(NamedTuple):
    n_rows: int  # To cut from the end, blank ones included.
    skipped: dict[str, int]  # How many of them are "totals" and how many "footnote". No count is 0.


def find_trailer(tail: list[list[str]], above: Sequence[list[str]] = ()) -> Trailer:
    """`tail` is the last `TAIL_ROWS` rows below the header, blank ones included, with "" for an empty cell.

    `above` is any rows of data from before those, such as the first: they show which words are ordinary levels.
    """
    return Trailer(0, {})
