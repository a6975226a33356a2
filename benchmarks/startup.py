"""A small fit from the command line, as a whole process."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.race import seconds

_DATA = Path(__file__).parent.parent / "examples" / "birthwt.csv"


def report() -> str:
    command = [sys.executable, "-m", "logitkit", "fit", str(_DATA), "--target", "low"]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": ""}
        times = [
            seconds(lambda: subprocess.run(command, env=environment, check=True, capture_output=True)) for _ in range(8)
        ]
    later = statistics.median(times[1:])
    return f"`logitkit fit`: {times[0]:.1f} s with no kernel cache (target 6 s), then {later:.2f} s (target 1 s)."
