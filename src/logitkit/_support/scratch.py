"""Temporary folders for users' rows, which go however the process ends."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# No handler runs when a process is killed. But its pipes close, and a second one can wait for that.
_JANITOR = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def scratch_folder(beside: Path | None = None) -> Iterator[Path]:
    """Under TMPDIR, or hidden in the folder of a file that is being written."""
    folder = tempfile.mkdtemp(prefix=".logitkit-" if beside else "logitkit-", dir=beside and beside.parent)
    command = [sys.executable, "-I", "-S", "-c", _JANITOR, folder]
    quiet = subprocess.DEVNULL
    try:
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        ) as janitor:
            try:
                yield Path(folder)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                janitor.kill()
    finally:
        shutil.rmtree(folder, ignore_errors=True)
