"""How kernels are compiled: serial, free of the GIL, and cached on disk where that is possible."""

import zlib
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any

import numba

# Never the whole of fastmath, which deletes the checks for NaN. Kernels allocate nothing, so they do
# without Numba's reference counts, which would otherwise sit in the inner loops.
_FLAGS = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}

# Numba's cache watches only a kernel's own file. A checksum of this package in each entry's name
# retires the entry when a helper here changes.
_STAMP = zlib.crc32(
    b"".join(files(__name__).joinpath(name).read_bytes() for name in ("__init__.py", "native.py", "simd.py"))
)


def _cached(compiler: Callable[..., Any], function: Callable[..., Any]) -> Any:
    function.__qualname__ += f"_{_STAMP:x}"
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # No folder is writable.
        return compiler()(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call."""
    return _cached(partial(numba.njit, nogil=True, no_cfunc_wrapper=True, **_FLAGS), function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function into the kernels that call it, which must be in its own file."""
    return numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_FLAGS)(function)


def callback(signature: Any, function: Callable[..., Any]) -> Any:
    """Compile a function now, so that kernels in other files can call it by its `address`."""
    return _cached(partial(numba.cfunc, signature, **_FLAGS), function)
