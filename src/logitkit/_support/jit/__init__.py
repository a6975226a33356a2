"""How kernels are compiled: serial, free of the GIL, and cached on disk where that is possible."""

import inspect
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature

from logitkit._support.jit.caching import cache_for

# Never the whole of fastmath, which deletes the checks for NaN. Kernels allocate nothing, so they do
# without Numba's reference counts, which would otherwise sit in the inner loops.
_FLAGS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}

_OWN_FILES = {str(path) for path in Path(__file__).parent.glob("*.py")}


@cache
def _checksum(files: frozenset[str]) -> int:
    return zlib.crc32(b"".join(Path(file).read_bytes() for file in sorted(files)))


def _cached(compiled: Any, function: Callable[..., Any]) -> Any:
    # Numba's cache watches only a kernel's own file. A checksum in each entry's name retires the entry
    # when this package changes, or a file whose helpers the kernel's file imports.
    helpers = {inspect.getfile(each.py_func) for each in function.__globals__.values() if hasattr(each, "py_func")}
    function.__qualname__ += f"_{_checksum(frozenset(_OWN_FILES | helpers)):x}"
    compiled._cache = cache_for(function)
    return compiled


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call."""
    return _cached(numba.njit(nogil=True, no_cfunc_wrapper=True, **_FLAGS)(function), function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function into the kernels that call it."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_FLAGS)(function)


def callback(signature: Any, function: Callable[..., Any]) -> Any:
    """Compile a function now, so that kernels in other files can call it by its `address`."""
    compiled = _cached(CFunc(function, normalize_signature(signature), locals={}, options=dict(_FLAGS)), function)
    compiled.compile()
    return compiled
