"""Blocks of rows, and what any holder of blocks can do."""

import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from logitkit._support.arrays import Array
from logitkit.errors import SettingError
from logitkit.matrix.design import Design
from logitkit.matrix.response import Response

_PART_VALUES = 1 << 22  # A dense copy of a part then takes at most 32 MB ...
_LEAST_PART_ROWS = 256  # ... unless BLAS would have too few rows to run at speed.
_WORKING_COLUMNS = 64  # Room for what a caller computes of each row, beside the copy.


@dataclass(slots=True)
class Block:
    design: Design
    response: Response
    # The latest coefficients and what the family noted at them. It only saves work: any block can recompute it.
    memo: tuple[Array, Any] | None = None
    lengths: tuple[Array, Array] | None = None  # Likewise: the columns' units, and the rows' squared lengths in them.
    _sent: Response | None = None

    @property
    def sent_response(self) -> Response:
        """Its outcomes, weights and offsets, where the design's products are made."""
        if self._sent is None:
            y, weight, offset = map(self.design.sent, self.response[:3])
            self._sent = Response(y, weight, offset)
        return self._sent

    def parts(self) -> Iterator[tuple[builtins.slice, Block]]:
        """Views that are small enough to copy, with their positions."""
        part_rows = max(_LEAST_PART_ROWS, _PART_VALUES // (self.design.width + _WORKING_COLUMNS))
        for rows, design in self.design.parts(part_rows):
            yield rows, Block(design, self.response.pick(rows))

    def slice(self, start: int, stop: int) -> Block:
        return Block(self.design.slice(start, stop), self.response.pick(slice(start, stop)))

    def take(self, rows: Array) -> Block:
        return Block(self.design.take(rows), self.response.pick(rows))

    def reweighted(self, weight: Array) -> Block:
        return Block(self.design, self.response._replace(weight=weight))


def add(left: Any, right: Any) -> Any:
    """The usual merge: sum two numbers, two arrays (into the left one) or two tuples of them."""
    if isinstance(left, tuple):
        return tuple(map(add, left, right, strict=True))
    left += right
    return left


@dataclass(slots=True)
class Tally:
    """The rows visited so far, by a source and all that are made from it."""

    rows: int = 0


class Source(ABC):
    n_rows: int
    width: int
    centre: Array
    pass_cost: float  # As for a design, summed over the blocks.
    is_dense: bool
    rounding: float
    threads: int
    is_in_memory = False  # Whether `whole` can be had.
    latency = 0.0  # Nanoseconds that a pass takes however little it does.
    tally: Tally

    @property
    @abstractmethod
    def gram_cost(self) -> float: ...

    @abstractmethod
    def reduce[T](self, summarise: Callable[[Block], T], merge: Callable[[T, T], T] = add) -> T:
        """Summarise every block and merge the summaries, in an order that does not depend on timing."""

    @abstractmethod
    def map(self, change: Callable[[Block], Block], keep: bool = False) -> Source:
        """The source whose blocks are `change(block)`. `change` must give the same rows every time.

        With `keep` they are worth storing, being much smaller than the blocks that they come from.
        """

    @abstractmethod
    def map_each(self, changes: Sequence[Callable[[Block], Block]]) -> Source:
        """As `map`, with a change for each block."""

    def whole(self) -> Block:
        """Every row at once, for methods that visit them in any order."""
        raise SettingError("A stochastic solver needs all the rows in memory, and these are streamed.")

    def factored_rows(self, scale: Array) -> tuple[Array, Source] | None:
        """The Cholesky factor of the scaled rows' products with one another, and a source with that for its X.

        None if the rows are not all in memory, or there is no such factor.
        """
        return None

    def reduce_apart[T](self, summarise: Callable[[Source], T]) -> T:
        """As `reduce`, with each block as a source of its own, which repays only a source with `latency`."""
        return summarise(self)

    @abstractmethod
    def working(self) -> AbstractContextManager[object]:
        """The context for a run of passes, in which the source has the processors to itself.

        NumPy is silent there on overflow, since solvers step into it on purpose and test for it.
        """
