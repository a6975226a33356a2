"""What is modelled. A family gives the loss and its derivatives on one block of rows, and lays out the coefficients."""

from logitkit.families.base import Family
from logitkit.families.binary import BINARY
from logitkit.families.registry import family_for, family_named
from logitkit.families.sketch import Sketch
from logitkit.families.totals import Totals

__all__ = ["BINARY", "Family", "Sketch", "Totals", "family_for", "family_named"]
