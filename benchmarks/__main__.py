"""Prints a Markdown table of the chosen jobs."""

import argparse
from fnmatch import fnmatch

from benchmarks import (
    corners,
    costs,
    deployment,
    engine,
    families,
    features,
    gpu,
    large,
    penalties,
    shapes,
    solvers,
    startup,
    tables,
    yardsticks,
)
from benchmarks.race import run_race

JOBS = (
    engine.JOBS
    | solvers.JOBS
    | tables.JOBS
    | penalties.JOBS
    | families.JOBS
    | deployment.JOBS
    | corners.JOBS
    | features.JOBS
    | large.JOBS
    | shapes.JOBS
    | gpu.JOBS
)
OTHERS = {
    "startup": startup.report,
    "report": deployment.report,
    "yardsticks": yardsticks.report,
    "costs": costs.report,
    "growth": features.growth,
    "disk": large.disk,
    "workers": large.workers,
}


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-4 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", epilog=f"Jobs: {' '.join(JOBS | OTHERS)}")
    parser.add_argument("jobs", nargs="*", default=["*"], help="names or patterns, such as 'tall*'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of rows")
    options = parser.parse_args()

    print("| Job | Fastest peer | Peer | logitkit | Ratio | Target | Our peak MB; data MB |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, prepare in JOBS.items():
        if any(fnmatch(name, pattern) for pattern in options.jobs):
            try:
                result = run_race(race := prepare(options.seed, options.scale))
            except (ImportError, RuntimeError) as error:
                print(f"| {name} | not timed: {error} |", flush=True)
                continue
            ratio = result.peer / result.ours
            target = f"{race.target}x" + (" missed" if ratio < race.target else "")
            memory = "; ".join(f"{size / 1e6:.1f}" for size in (result.our_peak, race.data_bytes))
            cells = (
                race.input or name,
                result.peer_name,
                duration(result.peer),
                duration(result.ours),
                f"{ratio:.1f}x",
                target,
                memory,
            )
            print(f"| {' | '.join(cells)} |", flush=True)
    for name, measure in OTHERS.items():
        if any(fnmatch(name, pattern) for pattern in options.jobs):
            print(f"\n{measure()}", flush=True)


main()
