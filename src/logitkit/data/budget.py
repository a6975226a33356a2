"""How much memory the rows may take."""

import os
import re
from contextlib import suppress
from pathlib import Path

from logitkit.errors import SettingError

_UNITS = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


def budget_in_bytes(memory: str | float | None) -> float:
    """By default, half of what the machine, the container or the process may have."""
    if memory is None:
        total = 8e9
        with suppress(AttributeError, ValueError, OSError):
            total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
            total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
        with suppress(ImportError):
            import resource

            cap = resource.getrlimit(resource.RLIMIT_AS)[0]
            total = total if cap == resource.RLIM_INFINITY else min(total, cap / 2)  # Libraries take the rest.
        return total / 2
    match = re.fullmatch(r"\s*(\d+\.?\d*(?:e\+?\d+)?)\s*([kmgt]i?|)b?\s*", str(memory).lower())
    if not match or not float(match[1]):
        raise SettingError(f"memory must be a size such as '500MB' or '2GB'; got {memory!r}.")
    return float(match[1]) * _UNITS[match[2]]
