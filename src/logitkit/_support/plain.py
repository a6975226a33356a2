"""Our own objects as plain containers and arrays, for formats such as skops that run no code."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

_TAG = "logitkit.class"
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
