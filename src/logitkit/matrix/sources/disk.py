"""Objects spilled to a private temporary folder, and mapped back one at a time."""

import mmap
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar

from logitkit._support.progress import tracked
from logitkit._support.threads import fold, thread_count
from logitkit.errors import FileError
from logitkit.matrix.source import add
from logitkit.matrix.sources.parts import Parts, changed

T = TypeVar("T")
_ALIGNMENT = 64  # Bytes: a cache line, and the widest vector.


class _Spilled:
    """An object in a file, which goes when this does. Its arrays lie apart, so that they can be mapped."""

    def __init__(self, item: Any, path: Path) -> None:
        buffers: list[pickle.PickleBuffer] = []
        shell = pickle.dumps(item, 5, buffer_callback=buffers.append)
        self._path = path
        self._spans = []
        weakref.finalize(self, path.unlink, missing_ok=True)
        try:
            with path.open("xb") as file:
                for buffer in [pickle.PickleBuffer(shell), *buffers]:
                    start = file.tell()
                    self._spans.append(slice(start, start + file.write(buffer.raw())))
                    file.write(bytes(-file.tell() % _ALIGNMENT))
        except OSError as error:
            raise FileError(
                f"Cannot write {str(path)!r}: {error.strerror}. Free some space, or set TMPDIR to a larger disk."
            ) from None

    def load(self) -> Any:
        with self._path.open("rb") as file:
            view = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        shell, *buffers = (view[span] for span in self._spans)
        return pickle.loads(shell, buffers=buffers)


class OnDisk(Parts):
    def __init__(self, items: Iterable[Any], paths: Iterator[Path], threads: int) -> None:
        super().__init__([_Spilled(item, next(paths)) for item in items])
        self._paths = paths
        self.threads = threads

    def reduce(self, summarise: Callable[[Any], T], merge: Callable[[T, T], T] = add) -> T:
        return fold(self.items, lambda item: summarise(changed(item[1], item[0].load())), merge, self.threads)

    def persist(self) -> Self:
        return self._with(self.each(lambda item: (_Spilled(item, next(self._paths)), ())))


@contextmanager
def spilled(items: Iterable[Any], most_threads: int) -> Iterator[OnDisk]:
    """The folder is removed however the block ends."""
    with tempfile.TemporaryDirectory(prefix="logitkit-", ignore_cleanup_errors=True) as folder:
        paths = map(Path(folder).joinpath, map(str, count()))
        yield OnDisk(tracked(items, "Reading"), paths, max(1, min(thread_count(), most_threads)))
