"""What a source holds besides numbers and labels. These have yet to be given a meaning."""

from typing import TYPE_CHECKING, Literal, NamedTuple

from logitkit._support.arrays import Array
from logitkit.data.tables.columns import Labels, Numbers

if TYPE_CHECKING:
    import polars as pl

# In a "file" anything is text, as in a column that mixes types. In a "sheet" or a "frame", text was typed as text.
Source = Literal["file", "sheet", "frame"]


class Text(NamedTuple):
    cells: pl.Series
    source: Source


class Words(NamedTuple):
    """Text, with each distinct cell held once."""

    codes: Array  # Positions in `cells`, or -1 for no cell.
    cells: list[str]
    source: Source


class Dates(NamedTuple):
    days: Array  # Since 1970, with NaN for a missing date.


class Unusable(NamedTuple):
    what: str  # Such as "lists".


Stored = Numbers | Labels | Text | Words | Dates | Unusable
