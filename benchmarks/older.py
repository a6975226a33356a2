"""Peers that need an older Python or scikit-learn, kept running so that neither their start nor the data is timed."""

import pickle
import subprocess
from pathlib import Path
from typing import Any

_PYTHON = Path(__file__).parent.parent / ".venv" / "older" / "bin" / "python"
_SERVER = """
import pickle, sys, warnings
warnings.simplefilter("ignore")
replies, sys.stdout, names = sys.stdout.buffer, sys.stderr, {}
while request := sys.stdin.buffer.peek(1) and pickle.load(sys.stdin.buffer):
    names |= request[1]
    exec(request[0], names)
    pickle.dump(names.pop("reply", None), replies)
    replies.flush()
"""


class Older:
    def __init__(self, setup: str, **values) -> None:
        if not _PYTHON.exists():
            raise ImportError("`make .venv/older` has not been run")
        self._process = subprocess.Popen([_PYTHON, "-c", _SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.run(setup, **values)

    def run(self, code: str, **values) -> Any:
        """What the code calls `reply`."""
        pickle.dump((code, values), self._process.stdin)
        self._process.stdin.flush()
        try:
            return pickle.load(self._process.stdout)
        except TimeoutError:
            self._process.kill()
            raise
