"""What a model is: terms, estimates and, until it is saved, the rows behind them."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require
from logitkit._support.outputs import Place, check_output, replacing
from logitkit._support.trees import Tree
from logitkit.data.formula.expressions import leaves
from logitkit.data.formula.schema import Schema
from logitkit.data.outcome import Outcome
from logitkit.data.study import Study
from logitkit.data.tables.frames import frame_of_records
from logitkit.errors import LogitkitWarning, SettingError
from logitkit.families import Family
from logitkit.families.ordinal import Ordinal
from logitkit.fitting.engine import Fit
from logitkit.fitting.estimation import Estimates, estimate, fit_study, fitted_objective
from logitkit.solvers import History


class Origin(NamedTuple):
    study: Study
    fit: Fit


class Provenance(NamedTuple):
    n_dropped: int = 0
    dropped: Any = None  # Rows, by reason.
    remarks: Any = ()  # For the summary.


class Core:
    history: History | None = None
    _origin: Origin | None = None
    _sources: Sequence[Place] = ()  # The files that were fitted.
    _threshold = 0.5

    def __init__(
        self,
        schema: Schema,
        outcome: Outcome,
        family: Family,
        estimates: Estimates,
        provenance: Provenance,
        kind: str = "polars",
    ) -> None:
        self._schema = schema
        self._outcome = outcome
        self._family = family
        self._estimates = estimates
        self._provenance = provenance
        self._kind = kind
        shown = slice(0 if schema.intercept and family.name in ("binary", "multinomial") else 1, None)
        places = np.arange(schema.width * family.outputs).reshape(family.outputs, -1)[:, shown]
        self._places = places[0] if family.outputs == 1 else places  # Of `coef` in the estimates.
        self.terms = schema.names[shown]
        self.outcome = outcome.name
        self.classes = outcome.classes
        self.method = estimates.method
        self.loglik = estimates.loglik
        self.null_loglik = estimates.null_loglik
        self.n_obs = estimates.n_obs
        self.n_dropped = provenance.n_dropped
        self.warnings = estimates.warnings

    @classmethod
    def from_study(cls, study: Study, kind: str, fit: Fit | None = None) -> tuple[Self, list[LogitkitWarning]]:
        fit = fit or fit_study(study)
        rows = study.rows
        estimates, warnings = estimate(study, fit)
        provenance = Provenance(
            rows.given - fit.totals.rows if study.settings.strata else rows.given - rows.n, rows.dropped, study.remarks
        )
        model = cls(study.schema, study.outcome, study.family, estimates, provenance, kind)
        model._origin = Origin(study, fit)
        model.history = fit.history
        model._sources = study.sources
        if study.stream is not None:  # Its rows are about to go.
            objective = fitted_objective(study, fit)
            sums = objective.source.reduce(lambda block: block.design.transposed(block.response.weights()))
            centre = np.append(0.0, objective.coordinates.centre)
            vars(model)["_means"] = sums[: study.schema.width] / objective.totals.weight + centre
            model._origin = None
        return model, warnings

    def __getstate__(self) -> dict[str, Any]:
        """Without the rows."""
        state = {name: value for name, value in vars(self).items() if name not in ("_origin", "_scorer")}
        return state | {"_means": self._means}

    @property
    def threshold(self) -> float:
        """The probability above which a row is called an event. It is saved with the model."""
        return self._threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        require(isinstance(value, int | float | np.number) and 0 <= value <= 1, "threshold", "from 0 to 1", value)
        self._threshold = float(value)

    @cached_property
    def _means(self) -> Array:
        """Of the design's columns; zeros where the rows are not known."""
        if self._origin is None:
            return np.eye(1, self._schema.width)[0]
        study = self._rows_for("A mean").study
        return study.rows.design(self._schema).transposed(study.response.weights() / study.response.weights().sum())

    def _slopes(self) -> Array:
        """A row of coefficients for each log-odds. An ordinal model's intercept belongs to its thresholds."""
        matrix = self._family.matrix(self._estimates.coef)
        return (
            matrix[1:] - matrix[0]
            if len(matrix) > 1
            else matrix * ((self._family.name == "binary") | (np.arange(matrix.shape[1]) > 0))
        )

    def _thresholds_of(self, values: Array) -> Array:
        if not isinstance(self._family, Ordinal):
            raise AttributeError("Only an ordinal model has thresholds.")
        return self._family.thresholds(values)

    @property
    def thresholds(self) -> Array:
        """Of an ordinal model, in `logit P(Y <= class j) = thresholds[j] - x @ coef`."""
        with np.errstate(invalid="ignore"):
            cuts = self._thresholds_of(self._values)
            finite = self._thresholds_of(self._estimates.coef)
        return np.where(np.isnan(cuts), np.where(np.abs(finite) > 15, np.copysign(np.inf, finite), finite), cuts)

    @property
    def thresholds_se(self) -> Array:
        return np.linalg.norm(self._thresholds_of(self._root), axis=1)

    def _class_of(self, k: int, count: int) -> dict[str, Any]:
        return {"class": str(self.classes[k])} if count > 1 else {}

    def _writing(self, path: Place) -> AbstractContextManager[Path]:
        check_output(path, self._sources)
        return replacing(path)

    def _rows_for(self, purpose: str, tree: Tree | None = None) -> Origin:
        """With a `tree`, the caller reads no other columns."""
        if self._origin is None:
            raise SettingError(
                f"{purpose} needs the rows in memory, which a streamed, loaded or pickled model and an estimator lack."
            )
        rows = self._origin.study.rows
        rows.require_unedited(rows.columns if tree is None else (leaf[1] for leaf in leaves(tree)))
        return self._origin

    def _refitted(self, schema: Schema, purpose: str) -> Self:
        return self.from_study(self._rows_for(purpose).study.with_schema(schema), self._kind)[0]

    @property
    def _has_inference(self) -> bool:
        """Whether tests and intervals mean anything, as they do not after shrinkage."""
        return self.method in ("ml", "firth")

    def _require_errors(self, purpose: str) -> None:
        if not self._has_inference:
            raise SettingError(f"{purpose} needs an unpenalised model: shrinkage and selection make them misleading.")

    def _frame(self, records: list[dict[str, Any]], names: list[str]) -> Any:
        return frame_of_records(self._kind, records, ["class", *names] if records and "class" in records[0] else names)

    @cached_property
    def _values(self) -> Array:
        signs = self._estimates.signs
        return np.where(signs == 0, self._estimates.coef, np.where(signs == 0, 1, signs) * np.inf)

    @cached_property
    def _root(self) -> Array:
        root = np.full((len(self._values), 1), np.nan) if self._estimates.root is None else self._estimates.root
        return np.where(np.isfinite(self._values)[:, None], root, np.nan)

    @property
    def coef(self) -> Array:
        """An infinite estimate is ±inf and an aliased one NaN. With several classes, a row for each but the first."""
        return self._values[self._places]

    @property
    def se(self) -> Array:
        """NaN for infinite and aliased estimates, and in a penalised model."""
        return np.linalg.norm(self._root, axis=1)[self._places]

    @property
    def cov(self) -> Array:
        root = self._root[self._places.ravel()]
        return root @ root.T

    @property
    def n_parameters(self) -> int:
        """Those that are not aliased; in a penalised model, not zero."""
        counted = ~np.isnan(self.coef) if self._has_inference else self.coef != 0
        return int(counted.sum()) + (self._family.extras + 1) * (self._family.name == "ordinal")

    @property
    def df_resid(self) -> int:
        return self.n_obs - self.n_parameters

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.n_obs) * self.n_parameters - 2 * self.loglik

    @property
    def deviance(self) -> float:
        return 2 * (self._estimates.saturated_loglik - self.loglik)

    @property
    def null_deviance(self) -> float:
        return 2 * (self._estimates.saturated_loglik - self.null_loglik)

    @property
    def pseudo_r2(self) -> dict[str, float]:
        """McFadden's, Cox and Snell's, and Nagelkerke's."""
        cox_snell = -math.expm1(min(2 * (self.null_loglik - self.loglik) / self.n_obs, 700))
        most = -math.expm1(2 * self.null_loglik / self.n_obs)
        return {"mcfadden": 1 - self.loglik / self.null_loglik, "cox_snell": cox_snell, "nagelkerke": cox_snell / most}

    @property
    def formula(self) -> str:
        def written(variable: Any) -> str:
            plain = variable.tree == ("column", variable.name)
            return f"`{variable.name}`" if plain and not variable.name.isidentifier() else variable.name

        schema = self._schema
        terms = [":".join(written(schema.variables[v]) for v in term.variables) for term in schema.terms]
        return f"{written(self._outcome)} ~ {' + '.join(terms if schema.intercept else ['0', *terms]) or 1}"
