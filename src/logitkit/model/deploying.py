"""One row at a time, and the model in other languages."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from logitkit._support.outputs import Place
from logitkit._support.wording import listed
from logitkit.data.formula.variables import find_level
from logitkit.data.tables.frames import as_table
from logitkit.errors import DataError, SettingError
from logitkit.families import BINARY
from logitkit.model.export.score import Score, Scores
from logitkit.model.export.single import scorer
from logitkit.model.predicting import Predicting


class Deploying(Predicting):
    def _scores(self) -> Scores:
        self._family.risks()
        matrix = self._family.matrix(self._estimates.coef).copy()
        thresholds = None
        if self._family.name == "ordinal":
            thresholds = self._thresholds_of(self._estimates.coef).tolist()
            matrix[0, 0] = 0.0
        return Scores([Score.of(self._schema, coef, self._outcome.offset) for coef in matrix], thresholds)

    @cached_property
    def _scorer(self) -> Any:
        return scorer(self._scores().scores[0]) if self._family is BINARY else None

    def predict_one(self, row: Mapping[str, Any], unseen: str = "error") -> Any:
        """What `predict` gives for one row, in microseconds for a binary model."""
        try:
            z = self._scorer(row)
            if -700.0 < z < 700.0:
                return 1.0 / (1.0 + math.exp(-z))
        except (KeyError, TypeError, ValueError, ArithmeticError):
            pass
        result = self.predict(self._one(row), unseen=unseen)[0]
        return result if result.ndim else float(result)

    def _one(self, row: Mapping[str, Any]) -> Any:
        if not hasattr(row, "items"):
            raise DataError(f"A row is a dict from column to value; got {type(row).__name__}.")
        return as_table(
            {str(name): [value.item() if isinstance(value, np.generic) else value] for name, value in row.items()}
        )

    def explain(self, row: Mapping[str, Any]) -> Any:
        """Each term's share of one row's log-odds, measured from the average row. The shares and the baseline add
        up."""
        rows = self._new_rows(self._one(row), "error")
        if not rows.n:
            raise DataError(f"The row cannot be explained: {listed(rows.dropped)}.")
        x = rows.design(self._schema).rows(np.zeros(1, np.intp))[0]
        records = []
        for k, coef in enumerate(self._slopes(), 1):
            shares = {"Baseline": coef @ self._means}
            shares |= {term.name: coef[term.columns] @ (x - self._means)[term.columns] for term in self._schema.terms}
            shares |= {name: rows.values(name, signed=True)[0] for name in [self._outcome.offset] if name}
            label = self._class_of(k, self._family.outputs)
            records += [label | {"term": name, "log_odds": float(share)} for name, share in shares.items()]
        return self._frame(records, ["term", "log_odds"])

    def to_sql(self, event: Any = None) -> str:
        """An expression for the probability of the event, or of the class `event`. It is NULL for an unseen level."""
        from logitkit.model.export.sql import to_sql

        if event is None and len(self.classes) > 2:
            raise SettingError(
                f"Say with event which class's probability is wanted: {listed(map(repr, self.classes))}."
            )
        return to_sql(self._scores(), 1 if event is None else find_level(event, self.classes, self.outcome))

    def to_onnx(self, path: Place | None = None) -> Any:
        """An ONNX model, also written to `path` if given. Each column is an input vector of doubles or strings."""
        from logitkit.model.export.onnx import to_onnx

        graph = to_onnx(self._scores())
        if path is not None:
            with self._writing(path) as temporary:
                temporary.write_bytes(graph.SerializeToString())
        return graph
