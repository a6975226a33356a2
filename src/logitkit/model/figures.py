"""`model.plot`."""

from typing import Any

import numpy as np

from logitkit.fitting.result import Result
from logitkit.metrics import Evaluation
from logitkit.model import diagnostics
from logitkit.model.averages import levels_of
from logitkit.model.captions import event_of, odds_of
from logitkit.model.effects import require_column, risks_at
from logitkit.model.odds.comparisons import available_method, can_compare, comparisons
from logitkit.model.odds.units import Units
from logitkit.model.performance import evaluate
from logitkit.model.predictions import new_data
from logitkit.model.records import Record
from logitkit.plots import convergence, effects, performance, style

_MOST_ROWS = 4000  # That an effect curve averages over. More would move it by less than a line's width.
_CURVE_POINTS = 25  # Enough to look smooth.
_CURVE_ENDS = np.array([0.01, 0.99])  # Quantiles, so that an outlier does not stretch the axis.


def caption_of(result: Result) -> str:
    return style.caption(event_of(result.outcome), result.n_obs)


def forest(result: Result, records: list[Record], method: str | None, ax: Any = None) -> Any:
    remarks = {
        f"by {result.method.name}": not result.method.likelihoods_compare,
        "Wald intervals": method == "wald",
        "single coefficients, not comparisons": not can_compare(result),
    }
    caption = "; ".join([style.caption("", result.n_obs), *(remark for remark, applies in remarks.items() if applies)])
    return effects.forest(records, ax, odds=odds_of(result), caption=caption)


class Plots:
    """The figures of a model, as `model.plot` gives them.

    Parameters
    ----------
    result : Result
        What the model found.
    threshold : float
        The model's threshold, which the ROC curve marks.
    """

    def __init__(self, result: Result, threshold: float) -> None:
        self._result = result
        self._threshold = threshold

    def _evaluation(self, data: Any, unseen: str) -> Evaluation:
        return (
            data
            if isinstance(data, Evaluation)
            else evaluate(self._result, new_data(data, {}, unseen), threshold=self._threshold)
        )

    def roc(self, data: Any = None, ax: Any = None, *, unseen: str = "error") -> Any:
        """Draw the ROC curve, and mark the threshold.

        Parameters
        ----------
        data : frame, path or Evaluation, optional
            Rows whose outcome is known; by default the rows fitted.
        ax : matplotlib Axes, optional
            By default, new ones.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        return performance.roc(self._evaluation(data, unseen), ax)

    def precision_recall(self, data: Any = None, ax: Any = None, *, unseen: str = "error") -> Any:
        """Draw precision against recall.

        Parameters
        ----------
        data : frame, path or Evaluation, optional
            Rows whose outcome is known; by default the rows fitted.
        ax : matplotlib Axes, optional
            By default, new ones.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        return performance.precision_recall(self._evaluation(data, unseen), ax)

    def calibration(self, data: Any = None, ax: Any = None, *, unseen: str = "error") -> Any:
        """Draw observed rates against predicted risks, in ten groups.

        Parameters
        ----------
        data : frame, path or Evaluation, optional
            Rows whose outcome is known; by default the rows fitted.
        ax : matplotlib Axes, optional
            By default, new ones.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        return performance.calibration(self._evaluation(data, unseen), ax)

    def lift(self, data: Any = None, ax: Any = None, *, unseen: str = "error") -> Any:
        """Draw the lift over the share of the rows with the highest risks.

        Parameters
        ----------
        data : frame, path or Evaluation, optional
            Rows whose outcome is known; by default the rows fitted.
        ax : matplotlib Axes, optional
            By default, new ones.
        unseen : {"error", "missing", "reference"}, default "error"
            What a level that the fit did not see counts as.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        return performance.lift(self._evaluation(data, unseen), ax)

    def forest(self, ax: Any = None, *, per: Units = None) -> Any:
        """Draw each odds ratio of `Model.odds_table` with its 95% interval.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, new ones.
        per : dict or "sd", optional
            Units for numeric variables, as for `Model.odds_ratios`.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        method = available_method(self._result)
        return forest(self._result, comparisons(self._result, method=method, per=per), method, ax)

    def effect(self, variable: str | None = None, ax: Any = None) -> Any:
        """Draw the adjusted risk over the range of a column, averaged over a sample of the rows.

        Parameters
        ----------
        variable : str, optional
            A column of the model; by default the first.
        ax : matplotlib Axes, optional
            By default, new ones.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        result = self._result
        sample = result.rows_for("An effect curve")
        name = title = variable or next(iter(result.schema.roles), "")
        require_column(result, name)
        levels = levels_of(result, sample, name)
        if levels is None:
            low, high = sample.quantiles(name, _CURVE_ENDS)
            values = np.linspace(low, high, _CURVE_POINTS).tolist()
        else:
            values = list(levels)[: effects.MOST_LEVELS]
            title += f" (first {len(values)} levels)" if len(levels) > len(values) else ""
        if sample.rows.n > _MOST_ROWS:
            sample = sample.take(np.sort(np.random.default_rng(0).choice(sample.rows.n, _MOST_ROWS, replace=False)))
        measure = "Mean of" if result.outcome.fractional else "Risk of" + " each class of" * (result.family.classes > 2)
        risk = f"{measure} {event_of(result.outcome)}"
        records = list(risks_at(result, sample, name, values, 0.95))
        return effects.effect(
            records, ax, name=title, risk=risk, continuous=levels is None, caption=style.caption("", result.n_obs)
        )

    def influence(self, ax: Any = None) -> Any:
        """Draw each row's residual against its leverage, and name the rows with the largest Cook's distances.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, new ones.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        table = diagnostics.influence(self._result)
        return effects.influence(
            table, self._result.rows_for("Influence").rows.names(), ax, caption=caption_of(self._result)
        )

    def convergence(self, ax: Any = None) -> Any:
        """Draw the loss at each iteration of the solver.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, new ones.

        Returns
        -------
        matplotlib Axes
            Those drawn on.
        """
        ax = convergence.loss_curves(self._result, ax)
        style.note(ax, caption_of(self._result))
        return style.finished(ax, ax.get_xlabel(), ax.get_ylabel())
