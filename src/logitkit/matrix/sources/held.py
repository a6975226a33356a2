"""Objects in this process's memory, so that data of one part goes through the same code as data of many."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, Self

from logitkit.matrix.source import add
from logitkit.matrix.sources.parts import Change, Parts


class Held(Parts):
    """A change is applied at once, since its result can be kept."""

    threads = 1
    in_memory = True

    def reduce[T](self, summarise: Callable[[Any], T], merge: Callable[[T, T], T] = add) -> T:
        return reduce(merge, [summarise(item) for item, _ in self.items])

    def map_each(self, changes: Sequence[Change]) -> Self:
        return self._with([(change(item), ()) for (item, _), change in zip(self.items, changes, strict=True)])

    def persist(self) -> Self:
        return self
