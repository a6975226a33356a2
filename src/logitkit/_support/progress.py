"""A progress bar that appears only on a terminal, and only once the work has proved long."""

import sys
import threading
from collections.abc import Iterable, Iterator
from time import perf_counter

_PATIENCE = 1.0  # Seconds.
_display = threading.Lock()  # Of nested or concurrent loops, one draws.


def tracked[T](items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    began = perf_counter()
    remaining = enumerate(items, 1)
    for done, item in remaining:
        yield item
        if perf_counter() - began > _PATIENCE and _is_terminal() and _display.acquire(blocking=False):
            try:
                yield from _drawn(remaining, description, done, total)
            finally:
                _display.release()


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def _drawn[T](remaining: Iterator[tuple[int, T]], description: str, done: int, total: int | None) -> Iterator[T]:
    from rich import progress
    from rich.console import Console

    clock = progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn()
    columns = description, progress.BarColumn(), progress.MofNCompleteColumn(), clock
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total, completed=done)
        for done, item in remaining:
            yield item
            bar.update(task, completed=done)
