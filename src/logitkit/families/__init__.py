"""Kinds of outcome. A family gives the loss and its derivatives on one block of rows."""

from logitkit.families.base import Family, Totals
from logitkit.families.binary import BINARY
from logitkit.families.conditional import Conditional
from logitkit.families.multinomial import Multinomial
from logitkit.families.ordinal import Ordinal
from logitkit.families.sketch import Sketch

__all__ = ["BINARY", "Conditional", "Family", "Multinomial", "Ordinal", "Sketch", "Totals", "family_named"]


def family_named(name: str, classes: int) -> Family:
    if classes == 2:
        return {"binary": BINARY, "conditional": Conditional()}[name]
    if classes < 2:
        raise ValueError("a model needs two classes")
    return {"multinomial": Multinomial(classes), "ordinal": Ordinal(classes)}[name]
