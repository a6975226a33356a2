"""A forked child inherits polars' pool but not its threads, and would wait for them for ever."""

import os
import sys
import threading
from functools import cache

from logitkit.errors import SettingError

_PATIENCE = 3.0  # Seconds, for work that takes a millisecond.
_has_inherited_polars = False


def _note_fork() -> None:
    global _has_inherited_polars
    _has_inherited_polars = "polars" in sys.modules
    _polars_answers.cache_clear()


def may_have_lost_polars() -> bool:
    return _has_inherited_polars


def require_polars(purpose: str) -> None:
    if _has_inherited_polars and not _polars_answers():
        raise SettingError(
            f"{purpose} needs polars, which cannot work in a process that was forked after it had been used. "
            "Pass a frame, or start workers with multiprocessing.get_context('spawn')."
        )


@cache
def _polars_answers() -> bool:
    """Its threads start on first use, so a child of a parent that only imported it has its own."""

    def work() -> None:
        sys.modules["polars"].read_csv(b"a,b\n2,x\n1,y").lazy().sort("a").collect()

    trial = threading.Thread(target=work, daemon=True)
    trial.start()
    trial.join(_PATIENCE)
    return not trial.is_alive()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)
