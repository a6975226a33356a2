"""A fitted estimator drawn over its data, and solvers drawn over the loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import DataError, SettingError
from logitkit.families.prediction import probabilities
from logitkit.matrix.storage import as_design
from logitkit.plots import style
from logitkit.plots.convergence import column_names, history_of, named

_MOST_POINTS = 3000  # More would only hide one another.
_PIXELS = 250  # Along each side of the map of probabilities.
_CONTOUR_POINTS = 70  # Along each side of the loss surface, each of which takes a pass over the rows.


def _sample(fitted: Any, X: Any, y: Any) -> tuple[Array, Array, float]:
    """At most a few thousand rows, their positions in `classes_`, and how many rows each stands for."""
    history_of(fitted)
    X = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
    y = np.asarray(y).ravel()
    if X.shape != (len(y), fitted.coef_.shape[1]) or not np.isin(y, fitted.classes_).all():
        raise DataError("X and y must have the numeric columns and the classes that the estimator was fitted on.")
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:_MOST_POINTS])
    X = X[rows].toarray() if hasattr(X, "toarray") else X[rows]
    return X.astype(np.float64), np.searchsorted(fitted.classes_, y[rows]), len(y) / len(rows)


def _positions(fitted: Any, features: Sequence[int | str]) -> list[int]:
    count = fitted.coef_.shape[1]
    places: dict[Any, int] = {name: j for j, name in enumerate(getattr(fitted, "feature_names_in_", []))}
    places |= {j: j for j in range(count)}
    if missing := [feature for feature in features if feature not in places]:
        raise SettingError(f"There is no feature {missing[0]!r}: the estimator has {count}, counted from 0.")
    return [places[feature] for feature in features]


def _probabilities(fitted: Any, X: Array, features: list[int], values: Array) -> Array:
    """With the other features at their means."""
    means = X.mean(axis=0)
    slopes = fitted.coef_[:, features]
    intercepts = fitted.intercept_ + fitted.coef_ @ means - slopes @ means[features]
    return probabilities(as_design(values, centred=False), np.column_stack([intercepts, slopes]))[0]


def _span(values: Array, margin: float, count: int) -> Array:
    reach = margin * (np.ptp(values) or 1.0)
    return np.linspace(values.min() - reach, values.max() + reach, count)


def _note_others(ax: Any, others: int) -> None:
    if others:
        style.note(ax, "The other features are at their means")


def decision_boundary(fitted: Any, X: Any, y: Any, ax: Any = None, *, features: Sequence[int | str] = (0, 1)) -> Any:
    """Draw the rows over two features, the line at which the predicted class changes, and the probabilities.

    Parameters
    ----------
    fitted : LogisticRegression
        A fitted estimator.
    X : array or sparse matrix of shape (n_rows, n_columns)
        Numeric rows, such as those fitted. At most 3,000 are drawn.
    y : array of shape (n_rows,)
        Their classes.
    ax : matplotlib Axes, optional
        By default, new ones.
    features : pair of int or str, default (0, 1)
        By position or name. The others are held at their means.

    Returns
    -------
    matplotlib Axes
        Those drawn on.
    """
    from matplotlib.colors import to_rgb

    X, codes, _ = _sample(fitted, X, y)
    pair = _positions(fitted, features)
    ax = style.axes(ax)
    grid = np.stack(np.meshgrid(*(_span(X[:, j], 0.06, _PIXELS) for j in pair)), axis=-1)
    p = _probabilities(fitted, X, pair, grid.reshape(-1, 2)).reshape(_PIXELS, _PIXELS, -1)
    tints = np.array([to_rgb(style.colour(k)) for k in range(p.shape[-1])])
    extent = grid[0, 0, 0], grid[0, -1, 0], grid[0, 0, 1], grid[-1, 0, 1]
    ax.imshow(1 - 0.22 * p**2 @ (1 - tints), extent=extent, origin="lower", aspect="auto")
    for k, name in enumerate(fitted.classes_):
        lead = np.log(p[..., k] + 1e-300) - np.log(np.delete(p, k, axis=-1).max(axis=-1) + 1e-300)
        if k and lead.min() < 0 < lead.max():
            ax.contour(grid[..., 0], grid[..., 1], lead, [0.0], colors="black", linewidths=1.3)
        look = {"s": 22 if len(X) < 500 else 6, "marker": "os^Dv"[k % 5], "color": style.colour(k), "linewidths": 0}
        ax.scatter(*X[codes == k][:, pair].T, label=style.label(name), **look)
    names = column_names(fitted, X.shape[1])
    _note_others(ax, X.shape[1] - 2)
    return style.finished(ax, names[pair[0]], names[pair[1]], legend=True)


def sigmoid_curve(fitted: Any, X: Any, y: Any, ax: Any = None, *, feature: int | str = 0) -> Any:
    """Draw the probability of the last class over one feature, with each row as observed and as predicted.

    Parameters
    ----------
    fitted : LogisticRegression
        A fitted estimator.
    X : array or sparse matrix of shape (n_rows, n_columns)
        Numeric rows, such as those fitted. At most 3,000 are drawn.
    y : array of shape (n_rows,)
        Their classes.
    ax : matplotlib Axes, optional
        By default, new ones.
    feature : int or str, default 0
        By position or name. The others are held at their means.

    Returns
    -------
    matplotlib Axes
        Those drawn on.
    """
    X, codes, _ = _sample(fitted, X, y)
    (j,) = _positions(fitted, [feature])
    ax = style.axes(ax)
    grid = _span(X[:, j], 0.05, 300)
    size = 22 if len(X) < 500 else 6
    ax.plot(grid, _probabilities(fitted, X, [j], grid[:, None])[:, -1], color="black", label="Fitted curve")
    ax.scatter(X[:, j], codes == len(fitted.classes_) - 1, size, style.colour(0), alpha=0.6, label="Observed")
    predicted = _probabilities(fitted, X, list(range(X.shape[1])), X)[:, -1]
    ax.scatter(X[:, j], predicted, size, style.colour(1), marker="x", linewidths=1, label="Predicted")
    _note_others(ax, X.shape[1] - 1)
    event = f"Probability of {style.label(fitted.classes_[-1])}"
    return style.finished(ax, column_names(fitted, X.shape[1])[j], event, legend=True)


def solver_routes(fits: Any, X: Any, y: Any, ax: Any = None, *, features: Sequence[int | str] | None = None) -> Any:
    """Draw each fit's route over the contours of the log-loss, in the coefficients of two features.

    With one feature the axes are the intercept and the slope. Any other coefficients follow the valley floor.

    Parameters
    ----------
    fits : fitted estimator, or a list or dict of them
        Of two classes. A dict gives their labels.
    X : array or sparse matrix of shape (n_rows, n_columns)
        Numeric rows, such as those fitted. At most 3,000 are drawn.
    y : array of shape (n_rows,)
        Their classes.
    ax : matplotlib Axes, optional
        By default, new ones.
    features : pair of int or str, optional
        By position or name; by default the first two.

    Returns
    -------
    matplotlib Axes
        Those drawn on.
    """
    fits = named(fits)
    best = min(fits.values(), key=lambda fitted: history_of(fitted).loss[-1])
    X, codes, weight = _sample(best, X, y)
    if len(best.classes_) > 2:
        raise DataError("Routes are drawn for two classes only.")
    pair = [0, 1] if X.shape[1] == 1 else [j + 1 for j in _positions(best, features or (0, 1))]
    routes = {name: history_of(fitted).route()[:, pair] for name, fitted in fits.items()}
    A = np.column_stack([np.ones(len(X)), X])
    centre = np.concatenate([best.intercept_, best.coef_[0]])
    others = [j for j in range(0 if best.fit_intercept else 1, A.shape[1]) if j not in pair]
    z = A @ centre
    root = np.exp(-np.abs(z) / 2)[:, None] / (1 + np.exp(-np.abs(z)))[:, None]
    moving = A[:, pair] - A[:, others] @ np.linalg.lstsq(root * A[:, others], root * A[:, pair])[0]
    across, up = (_span(values, 0.3, _CONTOUR_POINTS) for values in np.vstack(list(routes.values())).T)

    def losses(second: float) -> Array:
        margins = z[:, None] + moving @ (np.stack([across, np.full(_CONTOUR_POINTS, second)]) - centre[pair][:, None])
        return weight * (np.logaddexp(0, margins) - codes[:, None] * margins).sum(axis=0)

    ax = style.axes(ax)
    surface = np.array([losses(second) for second in up])
    levels = surface.min() + np.ptp(surface) * np.geomspace(0.002, 0.9, 10)
    ax.clabel(ax.contour(across, up, surface, levels, colors="#bbbbbb", linewidths=0.7), fontsize=7, fmt="%.4g")
    for k, (name, route) in enumerate(routes.items()):
        ax.plot(*route.T, marker="." if len(route) < 60 else "", color=style.colour(k), label=style.label(name))
    ax.plot(*centre[pair], "*", color="black", markersize=11, label="Lowest loss reached")
    names = ["Intercept", *(f"Coefficient of {name}" for name in column_names(best, X.shape[1]))]
    return style.finished(ax, names[pair[0]], names[pair[1]], legend=True)
