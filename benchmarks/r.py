"""A peer in R, kept running so that neither its start nor the transfer of data is timed."""

import shutil
import subprocess
from pathlib import Path

import numpy as np

from benchmarks.tables import SCRATCH


class R:
    def __init__(self, setup: str, **arrays) -> None:
        if shutil.which("R") is None:
            raise ImportError("R is not on the PATH")
        self._process = subprocess.Popen(
            ["R", "--no-echo", "--vanilla"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._file = Path(SCRATCH.name, "r.bin").as_posix()
        for name, array in arrays.items():
            np.asarray(array, float).T.tofile(self._file)
            self.run(f"{name} <- drop(matrix(readBin('{self._file}', 'double', {array.size}), {len(array)}))")
        self.run(f"suppressMessages({{{setup}}})")

    def run(self, code: str) -> R:
        print(f"{code}; cat('done\\n')", file=self._process.stdin, flush=True)
        if self._process.stdout.readline() != "done\n":
            raise ImportError(f"R failed on {code}")
        return self

    def get(self, expression: str) -> np.ndarray:
        """Column by column."""
        self.run(f"writeBin(as.double({expression}), '{self._file}')")
        return np.fromfile(self._file)
