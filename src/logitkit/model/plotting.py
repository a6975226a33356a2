"""`model.plot`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from logitkit.data.formula.expressions import evaluate
from logitkit.metrics import Evaluation
from logitkit.plots import convergence, effects, performance
from logitkit.plots.effects import MOST_LEVELS

if TYPE_CHECKING:
    from logitkit.model.effects import Effects

_MOST_ROWS = 4000


class Plots:
    """Each method draws on the Matplotlib axes `ax`, or on new ones, and returns them.

    `data` is labelled rows or an evaluation. With none, the curve is that of the rows fitted.
    """

    def __init__(self, model: "Effects") -> None:
        self._model: Any = model

    def _evaluation(self, data: Any) -> Evaluation:
        return data if isinstance(data, Evaluation) else self._model.evaluate(data)

    def roc(self, data: Any = None, ax: Any = None) -> Any:
        return performance.roc(self._evaluation(data), ax)

    def precision_recall(self, data: Any = None, ax: Any = None) -> Any:
        return performance.precision_recall(self._evaluation(data), ax)

    def calibration(self, data: Any = None, ax: Any = None) -> Any:
        return performance.calibration(self._evaluation(data), ax)

    def lift(self, data: Any = None, ax: Any = None) -> Any:
        return performance.lift(self._evaluation(data), ax)

    def forest(self, ax: Any = None, *, per: Any = None) -> Any:
        return effects.forest(self._model._odds_ratios(0.95, None, per, False), ax)

    def effect(self, variable: str | None = None, ax: Any = None) -> Any:
        """The adjusted risk over the range of a column, averaged over a sample of the rows."""
        model = self._model
        name = variable or next(iter(model._schema.roles), "")
        rows = model._rows_for("An effect curve").study.rows
        levels = model._levels_of(name) if name in model._schema.roles else None
        at = None
        if levels is not None:
            at = list(levels)[:MOST_LEVELS]
        elif name in model._schema.roles:
            low, high = np.quantile(evaluate(("column", name), rows.columns), [0.01, 0.99])
            at = np.linspace(low, high, 25).tolist()
        records = model._sampled(_MOST_ROWS)._adjusted_risks(name, at, 0.95)
        title = name + f" (first {MOST_LEVELS} levels)" * (len(levels or ()) > MOST_LEVELS)
        risk = (
            f"Risk of {model.outcome} = {model.classes[1]}"
            if len(model.classes) == 2 and not model._outcome.trials
            else "Risk"
        )
        return effects.effect(title, records, levels is None, risk, ax)

    def influence(self, ax: Any = None) -> Any:
        table = self._model._influence()
        return effects.influence(table, self._model._origin.study.rows.names(), ax)

    def convergence(self, ax: Any = None) -> Any:
        return convergence.loss_curves(self._model, ax)
