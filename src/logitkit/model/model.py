"""A fitted model, by term."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from logitkit.arrays import Array
from logitkit.engine import Fit
from logitkit.errors import LogitkitWarning
from logitkit.inference import wald
from logitkit.reporting.notes import notes
from logitkit.reporting.summary import Summary, coefficient_table
from logitkit.wording import counted, printable


class Model:
    """`coef`, `se`, `p_values` and `cov` follow the order of `terms`.

    An infinite estimate is ±inf and a dropped, aliased one is NaN. Neither has a standard error,
    and nor has any term of a penalised fit.
    """

    def __init__(self, fit: Fit, columns: Sequence[str], outcome: str, classes: Sequence[Any]) -> None:
        self._fit, self._names = fit, ["Intercept", *columns]
        shown = slice(0 if fit.has_intercept else 1, None)
        coef = fit.coef.copy()
        coef[fit.dropped] = np.nan
        if fit.separation is not None:
            coef[fit.separation.signs != 0] = np.inf * fit.separation.signs[fit.separation.signs != 0]
        root = np.full((len(coef), 1), np.nan) if fit.covariance_root is None else fit.covariance_root
        self._root = np.where(np.isfinite(coef)[:, None], root, np.nan)[shown]
        self.terms, self.coef = self._names[shown], coef[shown]
        self.se = np.linalg.norm(self._root, axis=1)
        self.outcome, self.classes = outcome, list(classes)
        self.loglik = (fit.penalty or 0.0) - fit.value
        self.n_obs, self.history = fit.totals.rows, fit.history

    @property
    def cov(self) -> Array:
        return self._root @ self._root.T

    @property
    def p_values(self) -> Array:
        return wald.p_values(self.coef, self.se)

    def conf_int(self, level: float = 0.95) -> Array:
        """Wald intervals for the coefficients, a row for each term."""
        return wald.interval(self.coef, self.se, level)

    def warnings(self) -> list[LogitkitWarning]:
        return notes(self._fit, self._names, "Leave out or merge the terms, or use a penalty.")

    def summary(self) -> Summary:
        event, other = (printable(label) for label in reversed(self.classes))
        events = counted(self._fit.totals.class_rows[1], "event")
        facts = [
            ("Event", f"{printable(self.outcome)} = {event} (against {other})"),
            ("Rows", f"{self.n_obs:,}, with {events}"),
        ]
        table = coefficient_table(self.terms, self.coef, self.se, self.p_values, self.conf_int())
        return Summary(
            facts, table, [("Log-likelihood", f"{self.loglik:.4f}")], [str(note) for note in self.warnings()]
        )
