"""Numba's cache of compiled kernels, which a crash or a full disk must not turn into a failure."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core import caching, serialize


class _CheckedFile(caching.IndexDataCacheFile):
    """Machine code that has been damaged would be run as it is, so it is stored with a checksum."""

    def save(self, key: Any, data: Any) -> None:
        content = serialize.dumps(data)
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        if (stored := super().load(key)) is None:
            return None
        checksum, content = stored
        return pickle.loads(content) if zlib.crc32(content) == checksum else None


class _RepairingCache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFile

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, data)


def cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _RepairingCache(function)
    except RuntimeError:  # No folder is writable.
        return caching.NullCache()
