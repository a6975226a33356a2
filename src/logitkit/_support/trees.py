"""Arithmetic as plain data, which can be evaluated, saved and translated into other languages.

A tree is a leaf, such as `("column", name)` or `("number", value)`, or else an operation followed by its operands.
"""

from typing import Any

Tree = tuple[Any, ...]


def number(value: float) -> Tree:
    return ("number", float(value))
