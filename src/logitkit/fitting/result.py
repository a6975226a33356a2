"""What a fit found: the record that tests, figures, reports, exports and the model file are made from."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset, Provenance
from logitkit.data.formula.axes import Axes, Landmarks
from logitkit.data.formula.schema import Schema, Term, WideSchema
from logitkit.data.observations import Sample
from logitkit.data.outcome import Outcome
from logitkit.errors import LogitkitWarning, SettingError
from logitkit.families import Family
from logitkit.fitting.covariances.variance import Variance
from logitkit.fitting.diagnosis.estimability import Undetermined
from logitkit.fitting.engine import Fit
from logitkit.fitting.likelihoods import LogLikelihoods
from logitkit.fitting.methods.base import Method
from logitkit.fitting.recipe import Recipe
from logitkit.solvers import History


class Training(NamedTuple):
    """What it takes to fit again."""

    dataset: Dataset
    recipe: Recipe
    fit: Fit  # In the solver's own layout, which may give every class coefficients.


@dataclass(frozen=True, kw_only=True)
class Result:
    """Vectors are laid out as the family says."""

    schema: Schema
    outcome: Outcome
    family: Family
    method: Method
    coef: Array  # Finite, and right for predictions.
    signs: Array  # 1 or -1 for an infinite estimate, NaN for one that could run either way, and otherwise 0.
    dropped: Array  # The positions of the aliased coefficients, which were held at zero.
    undetermined: Undetermined
    variance: Variance
    logliks: LogLikelihoods
    n_obs: int
    class_counts: tuple[float, ...]  # The observations in each class.
    warnings: list[LogitkitWarning]
    provenance: Provenance
    history: History | None = None
    training: Training | None = None  # Until the rows are let go.
    kept_means: Array | None = None  # Of the design's columns, from then on.
    kept_landmarks: Mapping[str, Landmarks] = field(default_factory=dict)  # Likewise. A file of version 1 has none.
    memo: dict[Any, Array] = field(default_factory=dict, init=False)  # Profiles, which are slow to find again.

    @property
    def has_rows(self) -> bool:
        return self.training is not None and isinstance(self.training.dataset.observations, Sample)

    def rows_for(self, purpose: str, columns: Iterable[str] | None = None) -> Sample:
        """The rows fitted. Given `columns`, the caller reads no others."""
        sample = self.training and self.training.dataset.observations
        if not isinstance(sample, Sample):
            raise SettingError(
                f"{purpose} needs the rows in memory, which a streamed, loaded or pickled model and an estimator lack."
            )
        sample.rows.require_unedited(sample.rows.columns if columns is None else columns)
        return sample

    def training_for(self, purpose: str) -> Training:
        self.rows_for(purpose)
        assert self.training is not None
        return self.training

    def changed(self, **fields: Any) -> Result:
        """As `dataclasses.replace`, which would take a twentieth of a small fit."""
        twin = object.__new__(Result)
        own = vars(self)
        vars(twin).update({name: own[name] for name in self.__dataclass_fields__}, memo={}, **fields)
        return twin

    def without_rows(self) -> Result:
        if self.training is None:
            return self
        light = self.changed(training=None, kept_means=self.column_means, kept_landmarks=self.landmarks)
        light.memo.update(self.memo)
        return light

    @cached_property
    def column_means(self) -> Array:
        """Of the design, with the weights. The constant's is 1, and the others are 0 where they are not known."""
        if self.training is None:
            return np.eye(1, self.schema.width)[0] if self.kept_means is None else self.kept_means
        if self.has_rows:  # A source of matched sets would have lost the means.
            sample = self.rows_for("A mean")
            weight = sample.response.weights()
            return sample.rows.design(self.schema).transposed(weight / weight.sum())
        source = self.training.dataset.source
        sums = source.reduce(lambda block: block.design.transposed(block.response.weights()))
        return sums / sums[0] + np.append(0.0, source.centre)

    @cached_property
    def axes(self) -> Axes:
        return Axes(self.schema)

    @cached_property
    def landmarks(self) -> Mapping[str, Landmarks]:
        """The values at which curves and interactions are described."""
        parts = None if self.training is None else self.training.dataset.observations.row_parts()
        if parts is None:
            return self.kept_landmarks
        if self.has_rows:
            self.rows_for("A quantile", self.schema.roles)
        return self.axes.landmarks(parts, self.outcome.repeats)

    @cached_property
    def estimates(self) -> Array:
        """`coef`, with ±inf for an infinite estimate and NaN for one that is not estimable."""
        is_finite = self.signs == 0
        limits = np.where(is_finite, 1, self.signs) * np.inf  # Zero times infinity would warn.
        estimates = np.where(is_finite, self.coef, limits)
        estimates[self.dropped] = np.nan
        return estimates

    @cached_property
    def is_aliased(self) -> Array:
        return np.bincount(self.dropped, minlength=len(self.coef)) > 0

    @property
    def is_separated(self) -> bool:
        return bool(self.signs.any())

    @cached_property
    def root(self) -> Array:
        """Of the covariance, with a row of NaN for each estimate that has no standard error."""
        root = np.ones((len(self.coef), 1)) if self.variance.root is None else self.variance.root
        return np.where(np.isnan(self.se)[:, None], np.nan, root)

    @cached_property
    def df(self) -> Array:
        """Of each estimate's t distribution."""
        return self.variance.df_of_coefficients(len(self.coef))

    @cached_property
    def se(self) -> Array:
        if (root := self.variance.root) is None:
            return np.full(len(self.coef), np.nan)
        se = np.sqrt(np.vecdot(root, root))
        se[(self.signs != 0) | (se == 0) | np.isnan(self.df)] = np.nan
        se[self.dropped] = np.nan
        return se

    @cached_property
    def terms(self) -> list[str]:
        """The columns whose coefficients are reported."""
        shows_intercept = self.schema.intercept and self.family.has_intercept_term
        return self.schema.names[0 if shows_intercept else 1 :]

    @cached_property
    def reported(self) -> Array:
        """The positions of those coefficients; with several outputs, a row for each."""
        positions = self.family.runs(np.arange(len(self.coef)))[:, self.schema.width - len(self.terms) :]
        return positions[0] if len(positions) == 1 else positions

    def positions_of(self, term: Term) -> Array:
        """Of its coefficients, but for aliased ones."""
        positions = self.family.positions(np.array(term.columns, np.intp), self.schema.width)
        return positions[~self.is_aliased[positions]]

    @property
    def n_parameters(self) -> int:
        """Those that are not aliased; after shrinkage, not zero."""
        counted = ~self.is_aliased if self.method.has_inference else self.estimates != 0
        return int(counted[self.reported].sum()) + self.family.n_thresholds

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self._true_loglik

    @property
    def bic(self) -> float:
        return math.log(self.n_obs) * self.n_parameters - 2 * self._true_loglik

    @property
    def _true_loglik(self) -> float:
        """A fraction has none."""
        return math.nan if self.outcome.fractional else self.logliks.fitted

    @property
    def formula(self) -> str:
        def written(variable: Any) -> str:
            is_column = variable.tree == ("column", variable.name)
            return f"`{variable.name}`" if is_column and not variable.name.isidentifier() else variable.name

        if isinstance(self.schema, WideSchema):
            return f"{written(self.outcome)} ~ {'0 + ' * (not self.schema.intercept)}."
        terms = [":".join(written(self.schema.variables[v]) for v in term.variables) for term in self.schema.terms]
        return f"{written(self.outcome)} ~ {' + '.join(terms if self.schema.intercept else ['0', *terms]) or 1}"

    @property
    def labels(self) -> dict[str, str]:
        return {name: meaning.label for name, meaning in self.schema.meanings.items() if meaning.label}

    def require_inference(self, purpose: str) -> None:
        if not self.method.has_inference:
            raise SettingError(f"{purpose} needs an unpenalised model: shrinkage and selection make them misleading.")

    def require_likelihood(self, purpose: str, instead: str) -> None:
        """Robust errors say that the likelihood is not to be trusted."""
        if not self.variance.is_model_based:
            cause = "sampling weights" if self.outcome.survey else "robust or cluster errors"
            raise SettingError(f"{purpose} rests on the likelihood, which does not allow for {cause}. {instead}")
