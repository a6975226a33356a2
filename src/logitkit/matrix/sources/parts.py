"""Items that are kept out of this process's memory, and blocks of rows kept that way."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from copy import copy
from functools import partial
from typing import Any, Self

from logitkit._support.threads import computing
from logitkit.errors import DataError
from logitkit.matrix.source import Block, Source, Tally, add
from logitkit.matrix.sources.memory import InMemory

Change = Callable[[Any], Any]


def changed(changes: Sequence[Change], item: Any) -> Any:
    for change in changes:
        item = change(item)
    return item


def as_list(summarise: Change, item: Any) -> list[Any]:
    return [summarise(item)]


class Parts(ABC):
    """Each item is a handle to a stored object, and the changes to apply to it whenever it is used."""

    threads: int
    in_memory = False
    latency = 0.0  # Nanoseconds that a pass takes however little it does.

    def __init__(self, handles: Sequence[Any]) -> None:
        self.items: list[tuple[Any, tuple[Change, ...]]] = [(handle, ()) for handle in handles]

    @abstractmethod
    def reduce[T](self, summarise: Callable[[Any], T], merge: Callable[[T, T], T] = add) -> T: ...

    @abstractmethod
    def persist(self) -> Self:
        """With the changes applied once and stored."""

    def each[T](self, summarise: Callable[[Any], T]) -> list[T]:
        return self.reduce(partial(as_list, summarise), operator.add)

    def map(self, change: Change) -> Self:
        return self.map_each([change] * len(self.items))

    def map_each(self, changes: Sequence[Change]) -> Self:
        return self._with([(handle, (*old, new)) for (handle, old), new in zip(self.items, changes, strict=True)])

    def only(self, wanted: Sequence[bool]) -> Self:
        return self._with([item for item, keep in zip(self.items, wanted, strict=True) if keep])

    def _with(self, items: list[Any]) -> Self:
        parts = copy(self)
        parts.items = items
        return parts


def _shape(block: Block) -> tuple[Any, ...]:
    design = block.design
    return design.n_rows, design.pass_cost, design.gram_cost, design.centre, design.is_dense, design.rounding


def _add_shapes(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*add(left[:3], right[:3]), *left[3:])


def _counted(summarise: Change, block: Block) -> tuple[int, Any]:
    return block.design.n_rows, summarise(block)


def _merge_counted(merge: Callable[[Any, Any], Any], left: Any, right: Any) -> tuple[int, Any]:
    return left[0] + right[0], merge(left[1], right[1])


class Partitioned(Source):
    def __init__(self, parts: Parts, tally: Tally | None = None) -> None:
        self._parts = parts
        self.tally = tally or Tally()
        self.threads = parts.threads
        self.latency = parts.latency
        shape = parts.reduce(_shape, _add_shapes)
        self.n_rows, self.pass_cost, self._gram_cost, self.centre, self.is_dense, self.rounding = shape
        self.width = len(self.centre) + 1

    @property
    def gram_cost(self) -> float:
        return self._gram_cost

    def reduce[T](self, summarise: Callable[[Block], T], merge: Callable[[T, T], T] = add) -> T:
        rows, result = self._parts.reduce(partial(_counted, summarise), partial(_merge_counted, merge))
        if rows != self.n_rows:
            raise DataError(f"The data changed during the fit, from {self.n_rows:,} rows to {rows:,}.")
        self.tally.rows += rows
        return result

    def reduce_apart[T](self, summarise: Callable[[Source], T]) -> T:
        return self.reduce(lambda block: summarise(InMemory.split(block, 1)))

    def map(self, change: Callable[[Block], Block], keep: bool = False) -> Partitioned:
        parts = self._parts.map(change)
        return Partitioned(parts.persist() if keep else parts, self.tally)

    def map_each(self, changes: Sequence[Callable[[Block], Block]]) -> Partitioned:
        return Partitioned(self._parts.map_each(changes), self.tally)

    def working(self) -> AbstractContextManager[object]:
        return computing()
