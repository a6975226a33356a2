"""Our own objects as plain containers and arrays, for formats such as skops that run no code."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

_TAG = "logitkit.class"
# An array of more values than this is kept as its non-zero ones, if they are less than this share.
_LARGE = 100_000
_MOSTLY_ZERO = 0.4
_BUILTINS = {kind.__name__: kind for kind in (set, frozenset, range)}


def to_plain(value: Any) -> Any:
    kind = type(value)
    if kind in (list, tuple):
        return _each(to_plain, value)
    if kind is dict:
        return {_TAG: "dict", "parts": (to_plain(list(value)), to_plain(list(value.values())))}
    if kind in _BUILTINS.values():
        parts = [value.start, value.stop, value.step] if kind is range else list(value)
        return {_TAG: kind.__name__, "parts": to_plain(parts)}
    if kind is np.ndarray and value.size > _LARGE and value.dtype.kind in "fb":
        places = np.flatnonzero(value != 0)
        if len(places) < _MOSTLY_ZERO * value.size:
            return {_TAG: "zeros", "parts": (value.shape, places, value.ravel()[places])}
    if not _is_ours(kind.__module__):
        return value
    if isinstance(value, tuple | Exception):
        parts = list(value if isinstance(value, tuple) else value.args)
        return {_TAG: f"{kind.__module__}:{kind.__name__}", "parts": to_plain(parts)}
    if isinstance(name := value.__reduce_ex__(2), str):  # There is only one of it.
        return {_TAG: f"{kind.__module__}:{name}", "parts": None}
    state = value.__getstate__() or {}
    if isinstance(state, tuple):  # Its second part has the slots.
        state = (state[0] or {}) | state[1]
    return {_TAG: f"{kind.__module__}:{kind.__name__}", "parts": to_plain(state)}


def from_plain(value: Any) -> Any:
    """It makes only our own classes, and calls none of their methods."""
    if type(value) in (list, tuple):
        return _each(from_plain, value)
    if type(value) is not dict:
        return value
    tag = value[_TAG]
    parts = from_plain(value["parts"])
    if tag == "dict":
        return dict(zip(*parts, strict=True))
    if tag == "zeros":
        shape, places, values = parts
        array = np.zeros(shape, values.dtype)
        array.put(places, values)
        return array
    if tag in _BUILTINS:
        return range(*parts) if tag == "range" else _BUILTINS[tag](parts)
    module, name = tag.split(":")
    found = getattr(import_module(module), name) if _is_ours(module) else None
    kind: Any = type(found) if parts is None else found
    if not (isinstance(kind, type) and _is_ours(kind.__module__)):
        raise TypeError(f"{tag} is no class of logitkit's.")
    if parts is None:
        return found
    if issubclass(kind, tuple):
        return tuple.__new__(kind, parts)
    if issubclass(kind, Exception):
        return Exception.__new__(kind, *parts)
    made = object.__new__(kind)
    for attribute, part in parts.items():
        object.__setattr__(made, attribute, part)
    return made


def _each(convert: Callable[[Any], Any], values: list[Any] | tuple[Any, ...]) -> Any:
    """A factor's many levels need no call each."""
    return values if set(map(type, values)) <= {str, int, float} else type(values)(map(convert, values))


def _is_ours(module: str) -> bool:
    return module.startswith("logitkit.") and not module.endswith("__main__")
