"""Which family an outcome has, and which one a model file names."""

from collections.abc import Callable

from logitkit.families.base import Family
from logitkit.families.binary import BINARY
from logitkit.families.conditional import Conditional
from logitkit.families.multinomial import Multinomial
from logitkit.families.ordinal import Ordinal

_OF_TWO_CLASSES: dict[str, Family] = {family.name: family for family in (BINARY, Conditional())}
_OF_MORE_CLASSES: dict[str, Callable[[int], Family]] = {kind.name: kind for kind in (Multinomial, Ordinal)}


def family_for(classes: int, *, ordered: bool = False, matched: bool = False) -> Family:
    if classes == 2:
        return Conditional() if matched else BINARY
    family = Ordinal(classes) if ordered else Multinomial(classes)
    family.require(not matched, "strata")
    return family


def family_named(name: str, classes: int) -> Family:
    return _OF_MORE_CLASSES[name](classes) if classes > 2 else _OF_TWO_CLASSES[name]
