"""Kinds of outcome. A family gives the loss and its derivatives on one block of rows."""

from logitkit.families.base import Family, Totals
from logitkit.families.binary import BINARY
from logitkit.families.multinomial import Multinomial
from logitkit.families.sketch import Sketch

__all__ = ["BINARY", "Family", "Multinomial", "Sketch", "Totals"]
