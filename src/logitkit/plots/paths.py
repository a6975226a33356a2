"""Coefficients and held-out loss along a path of penalties."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.plots import style

_NAMED = len(style.COLOURS)
_MOST_LINES = 500  # More would be a grey wash, and slow to draw.


def _mark(ax: Any, marks: dict[str, float]) -> None:
    for (name, value), dashes in zip(marks.items(), ("--", ":"), strict=False):
        ax.axvline(value, color=style.GREY, linestyle=dashes, linewidth=1, label=name)
    ax.set_xscale("log")
    ax.invert_xaxis()


def coefficient_path(lambdas: Array, coef: Array, names: Sequence[str], marks: dict[str, float], ax: Any) -> Any:
    """Those that enter first are named."""
    ax = style.axes(ax)
    used = np.flatnonzero(coef.any(axis=0))
    used = used[np.lexsort([-np.abs(coef[-1, used]), (coef[:, used] != 0).argmax(axis=0)])]
    ax.plot(lambdas, coef[:, used[_NAMED:_MOST_LINES]], color="#cccccc", linewidth=0.7)
    for k, j in enumerate(used[:_NAMED]):
        ax.plot(lambdas, coef[:, j], color=style.colour(k), label=style.label(names[j]))
    _mark(ax, marks)
    return style.finished(ax, "Penalty (lambda)", "Coefficient", legend=bool(len(used)))


def validation_curve(lambdas: Array, mean: Array, se: Array, marks: dict[str, float], ax: Any) -> Any:
    ax = style.axes(ax)
    ax.fill_between(
        lambdas, mean - se, mean + se, color=style.colour(0), alpha=0.2, linewidth=0, label="± one standard error"
    )
    ax.plot(lambdas, mean, color=style.colour(0))
    _mark(ax, marks)
    return style.finished(ax, "Penalty (lambda)", "Held-out deviance per row", legend=True)
