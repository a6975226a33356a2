"""How solvers approach the optimum."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logitkit._support.checks import require_choice
from logitkit.errors import DataError
from logitkit.plots import style
from logitkit.solvers import History

_CLOCKS = {"iteration": "Iteration", "passes": "Passes over the rows", "time": "Seconds"}
_MOST_TRACES = len(style.COLOURS)  # That are named.


def history_of(fitted: Any) -> History:
    history = getattr(fitted, "history_", None) or getattr(fitted, "history", fitted)
    if not isinstance(history, History):
        raise DataError(f"A fitted estimator, a model or a history is needed; got {type(fitted).__name__}.")
    return history


def named(fits: Any) -> dict[str, Any]:
    """One fit, a list of them, or a dict from label to fit, as the last of these."""
    if isinstance(fits, Mapping):
        return {str(name): fitted for name, fitted in fits.items()}
    fits = fits if isinstance(fits, list | tuple) else [fits]
    solvers = [getattr(fitted, "solver", "fit") for fitted in fits]
    names = [solver if isinstance(solver, str) else type(solver).__name__ for solver in solvers]
    return {name if names.count(name) == 1 else f"{name} {k + 1}": fits[k] for k, name in enumerate(names)}


def column_names(fitted: Any, count: int) -> list[str]:
    names = getattr(fitted, "feature_names_in_", getattr(fitted, "terms", [])[-count:])
    return [style.label(name) for name in names] if len(names) == count else [f"x{j + 1}" for j in range(count)]


def loss_curves(fits: Any, ax: Any = None, *, against: str = "iteration", optimum: float | None = None) -> Any:
    """Draw the loss of each fit as its solver goes on.

    Parameters
    ----------
    fits : fitted estimator, model or history, or a list or dict of them
        A dict gives their labels.
    ax : matplotlib Axes, optional
        By default, new ones.
    against : {"iteration", "passes", "time"}, default "iteration"
        What runs along the bottom.
    optimum : float, optional
        The least loss. Given that, the gap to it is drawn.

    Returns
    -------
    matplotlib Axes
        Those drawn on.
    """
    require_choice("against", against, *_CLOCKS)
    ax = style.axes(ax)
    fits = named(fits)
    for k, (name, fitted) in enumerate(fits.items()):
        history = history_of(fitted)
        clock = np.arange(len(history)) if against == "iteration" else getattr(history, against)
        loss = history.loss if optimum is None else np.maximum(history.loss - optimum, 1e-14 * max(optimum, 1e-2))
        ax.plot(clock, loss, marker="." if len(loss) < 50 else "", color=style.colour(k), label=style.label(name))
    if optimum is not None or ax.dataLim.y1 > 30 * ax.dataLim.y0:
        ax.set_yscale("log")
    lengths = [line.get_xdata()[-1] for line in ax.lines]
    if against != "time" and max(lengths) > 20 * max(min(lengths), 1):
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(left=0)
    elif against == "iteration":
        ax.xaxis.get_major_locator().set_params(integer=True)
    return style.finished(
        ax, _CLOCKS[against], "Loss" if optimum is None else "Loss above the optimum", legend=len(fits) > 1
    )


def coefficient_traces(fitted: Any, ax: Any = None) -> Any:
    """Draw the intercept and coefficients at each iteration. Those that end largest are named.

    Parameters
    ----------
    fitted : fitted estimator, model or history
        With at most 1,000 coefficients.
    ax : matplotlib Axes, optional
        By default, new ones.

    Returns
    -------
    matplotlib Axes
        Those drawn on.
    """
    route = history_of(fitted).route()
    ax = style.axes(ax)
    names = ["Intercept", *column_names(fitted, route.shape[-1] - 1)]
    if route.ndim == 3:
        names = [f"{name}, class {k}" for k in range(route.shape[1]) for name in names]
    route = route.reshape(len(route), -1)
    largest = np.sort(np.argsort(-np.abs(route[-1]))[:_MOST_TRACES])
    ax.plot(np.delete(route, largest, axis=1), color="#cccccc", linewidth=0.7)
    for k, j in enumerate(largest):
        ax.plot(route[:, j], color=style.colour(k), label=names[j])
    ax.xaxis.get_major_locator().set_params(integer=True)
    return style.finished(ax, "Iteration", "Coefficient", legend=True)
