"""Predictions for new rows, and residuals of the fitted ones."""

from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require, require_choice
from logitkit.data.formula.encoding import unseen_error, unseen_rows
from logitkit.data.formula.summaries import labels_of
from logitkit.data.formula.variables import Factor
from logitkit.data.rows import Rows
from logitkit.data.tables.frames import as_table, make_frame
from logitkit.data.tables.table import Table
from logitkit.errors import SettingError
from logitkit.families import BINARY, binary
from logitkit.families.functions import sigmoid
from logitkit.fitting.inference import wald
from logitkit.fitting.inference.robust import leverages
from logitkit.matrix import Design
from logitkit.model.core import Core


class Predicting(Core):
    def _new_rows(self, table: Table, unseen: str, more: dict[str, str] | None = None) -> Rows:
        require_choice("unseen", unseen, "error", "missing", "reference")
        offset = {self._outcome.offset: "number"} if self._outcome.offset else {}
        rows = Rows.complete(table, (more or {}) | self._schema.roles | offset)
        masks = {}
        for factor in self._schema.used if unseen != "reference" else []:
            if isinstance(factor, Factor) and (mask := unseen_rows(factor, rows.columns)) is not None:
                if unseen == "error":
                    labels = labels_of(factor.tree, rows.columns)
                    k = int(mask.argmax())
                    raise unseen_error(factor, labels.levels[labels.codes[k]], rows.place(k))
                masks[f"unseen level of {factor.name}"] = mask
        return rows.without(masks)

    def _probabilities(self, rows: Rows) -> Array:
        """A column for each class."""
        self._family.risks()
        if not rows.n:
            return np.empty((0, self._family.classes))
        offset = rows.values(self._outcome.offset, signed=True)
        return self._family.risks().probabilities(self._estimates.coef, rows.design(self._schema), offset)

    def _log_odds(self, design: Design, offset: Array) -> Array:
        slopes = self._slopes()
        return design.times(slopes.T) if len(slopes) > 1 else design.shifted_margins(slopes[0], offset)

    def predict(
        self,
        data: Any = None,
        *,
        kind: str = "probability",
        interval: bool = False,
        level: float = 0.95,
        unseen: str = "error",
    ) -> Any:
        """The probability of the event, or of each of several classes, for each row of `data` in order.

        A row with a missing value gets NaN. An `unseen` level is an "error", or counts as "missing" or "reference".
        `kind` may also be "log-odds" or "odds". With `interval`, the result is a frame with confidence limits.
        """
        require_choice("kind", kind, "probability", "log-odds", "odds")
        table = None if data is None else as_table(data)
        rows = self._rows_for("predict without data").study.rows if table is None else self._new_rows(table, unseen)
        if kind == "probability" and not interval:
            p = self._probabilities(rows)
            return rows.spread(np.ascontiguousarray(p[:, 1]) if p.shape[1] == 2 else p)
        if interval and (self._family is not BINARY or self._estimates.root is None):
            raise SettingError("Intervals are given for an unpenalised binary model with finite estimates.")
        design = rows.design(self._schema) if rows.n else None
        z = np.empty(0) if design is None else self._log_odds(design, rows.values(self._outcome.offset, signed=True))
        if not interval:
            return rows.spread(np.exp(z) if kind == "odds" else z)
        se = np.empty(0) if design is None else np.sqrt(design.squared_lengths(self._estimates.root))  # type: ignore[arg-type]
        if np.isinf(self._values).any():
            se[np.abs(z) > 20] = np.nan
        shown = np.column_stack([z, wald.interval(z, se, level)])
        shown = rows.spread(
            np.column_stack(
                [sigmoid(shown) if kind == "probability" else np.exp(shown) if kind == "odds" else shown, se]
            )
        )
        names = [kind.replace("-", "_"), "lower", "upper", "se_log_odds"]
        return make_frame(self._kind if table is None else table.kind, dict(zip(names, shown.T, strict=True)))

    def predict_class(self, data: Any = None, threshold: float | None = None, *, unseen: str = "error") -> Array:
        """The event where its probability is above `threshold`; of several classes, the likeliest. None where
        missing."""
        threshold = self.threshold if threshold is None else threshold
        require(0 <= threshold <= 1, "threshold", "from 0 to 1", threshold)
        p = self.predict(data, unseen=unseen)
        codes, missing = ((p > threshold) * 1, np.isnan(p)) if p.ndim == 1 else (p.argmax(axis=1), np.isnan(p[:, 0]))
        if missing.any():
            return np.array([*self.classes, None], object)[np.where(missing, -1, codes)]
        return np.array(self.classes, None if len(set(map(type, self.classes))) == 1 else object)[codes]

    def influence(self) -> Any:
        """For each row used: its position in the data, fitted risk, residuals, leverage and Cook's distance.

        With frequency weights the figures are those of one of the row's repeats.
        """
        return make_frame(self._kind, self._influence())

    def _influence(self) -> dict[str, Array]:
        from scipy.special import xlogy

        study, fit = self._rows_for("Influence")
        if self._family is not BINARY or (optimum := fit.optimum) is None:
            raise SettingError("Influence is given for an unpenalised binary model with finite estimates.")
        y = study.response.y
        repeats = study.response.repeats if len(study.response.repeats) else 1.0
        weight = study.response.weights() / repeats
        block = optimum.objective.source.whole()
        z = binary.margins(optimum.x, block)
        leverage = leverages(optimum, block) / repeats
        if fit.separation is not None:
            z = np.where(block.response.weights() > 0, z, np.where(y > 0, 700.0, -700.0))
        p = sigmoid(z)
        q = sigmoid(-z)
        raw = y * q - (1 - y) * p
        with np.errstate(all="ignore"):
            pearson = np.nan_to_num(raw * np.sqrt(weight / (p * q)))
            lack = y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z) + xlogy(y, y) + xlogy(1 - y, 1 - y)
            cooks = pearson**2 * leverage / (self.n_parameters * (1 - leverage) ** 2)
        deviance = np.sign(raw) * np.sqrt(2 * weight * np.maximum(lack, 0.0))
        return {
            "row": study.rows.positions(), "fitted": p, "residual": raw, "pearson_residual": pearson,
            "deviance_residual": deviance, "leverage": leverage, "cooks_distance": cooks,
        }  # fmt: skip
