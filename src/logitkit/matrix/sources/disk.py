"""Objects spilled to a temporary file, and mapped back one at a time."""

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from logitkit._support.progress import tracked
from logitkit._support.threads import fold, thread_count
from logitkit.errors import FileError
from logitkit.matrix.design import padded
from logitkit.matrix.source import add
from logitkit.matrix.sources.parts import Parts, changed

_ALIGNMENT = 64  # Bytes: a cache line, and the widest vector.


class SpillFile:
    """It has no name, so the system frees it with the last object in it, or when the process ends in any way."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        with _reporting_a_full_disk():
            self._file = tempfile.TemporaryFile(prefix="logitkit-", buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, item: Any) -> _Spilled:
        """Its arrays lie apart, so that they can be mapped."""
        buffers: list[pickle.PickleBuffer] = []
        shell = pickle.dumps(item, 5, buffer_callback=buffers.append)
        spans = []
        with self._lock, _reporting_a_full_disk():
            first = padded(self._file.seek(0, os.SEEK_END), mmap.ALLOCATIONGRANULARITY)
            size = 0
            for buffer in [pickle.PickleBuffer(shell), *buffers]:
                left = buffer.raw()
                start = padded(size, _ALIGNMENT) if left else size
                size = start + len(left)
                spans.append(slice(start, size))
                self._file.seek(first + start)
                while left:
                    left = left[self._file.write(left) :]
        return _Spilled(self, first, size, spans)

    def view(self, start: int, size: int) -> memoryview:
        return memoryview(mmap.mmap(self._file.fileno(), size, access=mmap.ACCESS_COPY, offset=start))


@dataclass(frozen=True)
class _Spilled:
    file: SpillFile
    start: int
    size: int
    spans: list[slice]

    def load(self) -> Any:
        view = self.file.view(self.start, self.size)
        shell, *buffers = (view[span] for span in self.spans)
        return pickle.loads(shell, buffers=buffers)


@contextmanager
def _reporting_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Cannot write rows to {tempfile.gettempdir()!r}: {error.strerror}. "
            "Free some space, or set TMPDIR to a larger disk."
        ) from None


class OnDisk(Parts):
    def __init__(self, handles: Sequence[Any], most_threads: int) -> None:
        super().__init__(handles)
        self.threads = max(1, min(thread_count(), most_threads))

    def reduce[T](self, summarise: Callable[[Any], T], merge: Callable[[T, T], T] = add) -> T:
        return fold(self.items, lambda item: summarise(changed(item[1], item[0].load())), merge, self.threads)

    def persist(self) -> Self:
        return self._with([(handle, ()) for handle in self.each(SpillFile().add)])


@contextmanager
def spilled(items: Iterable[Any], most_threads: int) -> Iterator[OnDisk]:
    yield OnDisk(list(map(SpillFile().add, tracked(items, "Reading"))), most_threads)
