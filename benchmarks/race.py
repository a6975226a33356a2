"""The method: find the fastest peer that reaches our accuracy, then time the two in turn."""

import math
import signal
import statistics
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

Run = Callable[[], Any]
_SLOW = 10  # Seconds. A peer that takes longer is timed once.
_WARMING_UP = 1  # Seconds that a first run may take beyond the others.


@dataclass
class Race:
    ours: Run
    peers: dict[str, Iterable[Run]]  # Each peer at ever tighter tolerances.
    target: float
    error: Callable[[Any], float] = lambda _: 0.0  # How far a result is from the right one.
    allowed: float = 1e-8
    data_bytes: int = 0
    patience: float = math.inf  # As a multiple of our time. If no peer is done by then, that is the ratio.
    input: str = ""  # What it is, where the job's name does not say.


@dataclass
class Result:
    ours: float
    peer: float
    peer_name: str
    our_peak: int


def seconds(run: Run, calls: int = 1) -> float:
    began = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - began) / calls


def peak_bytes(run: Run) -> int:
    """What Python and NumPy allocate at the peak. logitkit's kernels allocate nothing else.

    A whole process reports its own resident peak.
    """
    tracemalloc.start()
    result = run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return getattr(result, "peak_bytes", peak)


def _steady(run: Run, first: float) -> float:
    return first if first > 1 else min(seconds(run) for _ in range(1 if first > 0.2 else 3 if first > 0.02 else 20))


@contextmanager
def _cut_off(limit: float) -> Iterator[None]:
    """Raises TimeoutError after so many seconds, as soon as Python has control."""

    def interrupt(*_) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, min(limit, 1e6))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def fastest_peer(race: Race, patience: float) -> tuple[str, Run | None, int | None, float]:
    """Each peer gets its loosest sufficient tolerance, and the better of one thread and all."""
    best, best_time = ("none is sooner", None, None), patience
    for name, ladder in race.peers.items():
        for run in ladder:
            began = time.perf_counter()
            try:
                with _cut_off(_WARMING_UP + best_time):
                    result = run()
            except TimeoutError:
                break
            spent = _steady(run, time.perf_counter() - began)
            if spent > 1.5 * best_time:
                break
            if race.error(result) <= race.allowed:
                with threadpool_limits(1):
                    serial = spent if spent > _SLOW else _steady(run, seconds(run))
                if min(spent, serial) < best_time:
                    best, best_time = (name, run, 1 if serial < spent else None), min(spent, serial)
                break
    if math.isinf(best_time):
        raise RuntimeError("No peer reached the required accuracy.")
    return *best, best_time


def run_race(race: Race) -> Result:
    error = race.error(race.ours())  # This also compiles the kernels, which is timed apart.
    if not error <= race.allowed:
        raise RuntimeError(f"logitkit is off by {error:.1e}.")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        name, peer, threads, once = fastest_peer(race, race.patience * seconds(race.ours))
        if peer is None or once > _SLOW:
            return Result(statistics.median(seconds(race.ours) for _ in range(3)), once, name, peak_bytes(race.ours))
        our_calls, peer_calls = (max(1, int(0.03 / spent)) for spent in (seconds(race.ours), once))
        ours, theirs = [], []
        while len(ours) < 3 or (len(ours) < 11 and sum(theirs) < 3):
            with threadpool_limits(threads):
                theirs.append(seconds(peer, peer_calls))
            time.sleep(0.15)  # BLAS workers spin for a while after a call.
            ours.append(seconds(race.ours, our_calls))
        return Result(statistics.median(ours), statistics.median(theirs), name, peak_bytes(race.ours))
