"""Warnings and JSON, as the commands print them."""

import json
import math
import sys
from typing import Any

from logitkit._support.wording import printable


def warn(message: object) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value)))


def _plain(value: Any) -> Any:
    """JSON has no infinity or NaN: the first becomes a string and the second null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
