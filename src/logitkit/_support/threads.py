"""A plain thread pool for serial kernels. Numba's own pools are unsafe under fork or concurrent calls."""

import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache, reduce
from typing import Any

import numpy as np

from logitkit._support import costs


class _State:
    """Everything that a forked child must not inherit, since the threads behind it are gone."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="logitkit")
        self.lock = threading.Lock()
        self.fits = 0  # In progress.
        self.blas_threads: list[int] = []  # As they were before those began.


_state = _State()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _State.__init__(_state))


@cache
def _allowed_cpus(_affinity: int) -> int:
    """Asked again only when the affinity changes, because joblib reads files for the container's quota."""
    import joblib

    return joblib.cpu_count()


def thread_count(n_jobs: int | None = None) -> int:
    """`n_jobs` if positive; otherwise the CPUs that this process may use, less one for -2, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    cpus = _allowed_cpus(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    # joblib, Dask and batch schedulers give each worker its share through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdecimal() and int(share) > 0:
        cpus = min(cpus, int(share))
    return max(1, cpus + 1 + (n_jobs or -1))


def fold[Item, T](items: Sequence[Item], work: Callable[[Item], T], merge: Callable[[T, T], T], threads: int) -> T:
    """Merge `work(item)` over the items in order. Each thread takes one fixed run of them."""
    if len(items) == 1:
        return work(items[0])
    threads = min(threads, len(items))
    shares = [items[len(items) * k // threads : len(items) * (k + 1) // threads] for k in range(threads)]
    abandoned = False

    def run(share: Sequence[Item]) -> T:
        result = work(share[0])
        for item in share[1:]:
            if not abandoned:
                result = merge(result, work(item))
        return result

    # The context carries NumPy's error settings.
    futures = [_state.pool.submit(copy_context().run, run, share) for share in shares[1:]]
    try:
        results = [run(shares[0])]
        for future, share in zip(futures, shares[1:], strict=True):
            # A share that has not started, as when other fits fill the pool, is quicker done here.
            results.append(run(share) if future.cancel() else future.result())
        return reduce(merge, results)
    finally:
        abandoned = True  # After an error or Ctrl-C, the other threads stop at their next item.


def each[Item, T](work: Callable[[Item], T], items: Sequence[Item], threads: int) -> list[T]:
    """`work` on every item, in order."""
    if threads == 1 or not items:
        return [work(item) for item in items]
    return fold(items, lambda item: [work(item)], operator.iadd, threads)


def column_threads(rows: int) -> int:
    """How many threads repay sharing out columns of that length."""
    return 1 if rows < costs.LEAST_ROWS_FOR_THREADS else thread_count()


def ahead[T](items: Iterator[T], worthwhile: bool = True) -> Iterator[T]:
    """The items, none of them None, each made in another thread while the one before is in use."""
    if not worthwhile:
        yield from items
        return
    item = next(items, None)
    while item is not None:
        future = _state.pool.submit(next, items, None)
        yield item
        item = next(items, None) if future.cancel() else future.result()


@cache
def _blas() -> list[Any]:
    import scipy.linalg  # noqa: F401 - the controller sees only libraries that are loaded already
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_blas_threads(counts: list[int]) -> None:
    for library, count in zip(_blas(), counts, strict=True):
        # From 3.8, threadpoolctl's public setter ignores every thread but the first to call it.
        getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS at one thread: its idle workers spin, and would fight ours for the cores.

    The limit is process-wide, so of overlapping fits the first sets it and the last lifts it.
    """
    with _state.lock:
        if not _state.fits:
            _state.blas_threads = [library.num_threads for library in _blas()]
            _set_blas_threads([1] * len(_blas()))
        _state.fits += 1
    try:
        yield
    finally:
        with _state.lock:
            _state.fits -= 1
            if not _state.fits:
                _set_blas_threads(_state.blas_threads)


@contextmanager
def computing() -> Iterator[None]:
    """With serial BLAS, and with NumPy silent on overflow."""
    with serial_blas(), np.errstate(all="ignore"):
        yield
