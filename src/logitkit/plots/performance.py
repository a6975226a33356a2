"""Curves of an evaluation. Each says which rows it comes from."""

from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.fitting.inference import wald
from logitkit.metrics import Evaluation
from logitkit.plots import style

_SIZE = (4.8, 4.4)  # Inches.
_RESOLUTION = 400  # Points along an axis that a reader could tell apart.
_APPARENT = "Apparent: from training rows (optimistic)"  # The bootstrap corrects single figures, and no curve.


def _figure(evaluation: Evaluation, name: str, value: float) -> str:
    return f"{name} {value:.3f}{', corrected for optimism' * evaluation.corrected}"


def _thinned(x: Array, y: Array) -> tuple[Array, Array]:
    """Only the points that a reader could tell apart."""
    cells = np.round(np.nan_to_num([x, y]) * _RESOLUTION)
    kept = np.concatenate([[True], np.diff(cells).any(axis=0)])
    kept[-1] = True
    return x[kept], y[kept]


def _done(ax: Any, evaluation: Evaluation, x: str, y: str) -> Any:
    basis = _APPARENT if evaluation.corrected else f"From {evaluation.basis}"
    style.note(ax, f"{style.caption(evaluation.event, evaluation.n_obs)}\n{basis}")
    return style.finished(ax, x, y, legend=True)


def roc(evaluation: Evaluation, ax: Any = None) -> Any:
    ax = style.axes(ax, _SIZE)
    ranking = evaluation.ranking
    ax.plot(
        *_thinned(np.append(0, ranking.fall_out), np.append(0, ranking.sensitivity)),
        color=style.colour(0),
        label=_figure(evaluation, "AUC", evaluation.auc),
    )
    ax.plot([0, 1], [0, 1], ":", color=style.GREY)
    rates = evaluation.confusion.diagonal() / evaluation.confusion.sum(axis=1)  # Never corrected, so on the curve.
    ax.plot(
        1 - rates[0],
        rates[1],
        "o",
        color=style.colour(1),
        label=f"Threshold {evaluation.threshold:.3g}",
    )
    return _done(ax, evaluation, "1 − specificity", "Sensitivity")


def precision_recall(evaluation: Evaluation, ax: Any = None) -> Any:
    ax = style.axes(ax, _SIZE)
    ranking = evaluation.ranking
    label = _figure(evaluation, "Average precision", evaluation.average_precision)
    ax.step(*_thinned(ranking.sensitivity, ranking.precision), color=style.colour(0), label=label)
    ax.axhline(ranking.precision[-1], linestyle=":", color=style.GREY, label="Overall rate")
    ax.set_ylim(0, 1.03)
    return _done(ax, evaluation, "Recall (sensitivity)", "Precision")


def lift(evaluation: Evaluation, ax: Any = None) -> Any:
    ax = style.axes(ax, _SIZE)
    shares = np.linspace(0.02, 1, 99)
    ax.plot(shares, evaluation.lift(shares), color=style.colour(0), label=f"Top tenth: {evaluation.lift():.2f}")
    ax.axhline(1, linestyle=":", color=style.GREY)
    return _done(ax, evaluation, "Share of the rows, from the highest risk", "Lift")


def _wilson_limits(rate: Array, total: Array) -> tuple[Array, Array]:
    z = wald.critical_value(0.95)
    shrinkage = 1 + z**2 / total
    middle = (rate + z**2 / (2 * total)) / shrinkage
    reach = z * np.sqrt(np.abs(rate * (1 - rate)) / total + (z / (2 * total)) ** 2) / shrinkage
    return middle - reach, middle + reach


def calibration(evaluation: Evaluation, ax: Any = None) -> Any:
    ax = style.axes(ax, _SIZE)
    total, predicted, observed = evaluation.calibration()
    label = "Groups of equal size"
    if evaluation.is_simple_sample:
        ax.vlines(predicted, *_wilson_limits(observed, total), color=style.colour(0), alpha=0.5)
        label += ", with 95% intervals"
    ax.plot(predicted, observed, "o", color=style.colour(0), label=label)
    ax.plot(*[[0, max(predicted.max(), observed.max())]] * 2, ":", color=style.GREY, label="Perfect")
    return _done(ax, evaluation, "Predicted risk", "Observed rate")
