"""How well a model predicts: on new rows, or by refitting on parts of its own."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from logitkit import validation
from logitkit.arrays import Array
from logitkit.checks import require, require_count
from logitkit.design import Response
from logitkit.errors import DataError, SettingError
from logitkit.formula.expressions import leaves
from logitkit.metrics.evaluation import TRAINING, Evaluation
from logitkit.model.predicting import Predicting
from logitkit.progress import tracked
from logitkit.study.estimation import binomial_terms, fit_study
from logitkit.study.rows import Rows
from logitkit.study.settings import Settings
from logitkit.study.study import Study
from logitkit.tables.frames import as_table


class Cases(NamedTuple):
    """Outcomes one class at a time: a row of events out of trials makes two."""

    row: Array
    y: Array
    repeats: Array
    weight: Array  # Of each one counted.

    @classmethod
    def of(cls, response: Response) -> "Cases":
        y, n, trials = response.y, len(response.y), response.trials
        count = (response.repeats if len(response.repeats) else np.ones(n)) * (trials if len(trials) else 1.0)
        weight = response.weights() / count
        if not len(trials):
            return cls(np.arange(n), y, count, weight)
        return cls(
            np.tile(np.arange(n), 2),
            np.repeat([1.0, 0.0], n),
            np.round(np.append(count * y, count * (1 - y))),
            np.tile(weight, 2),
        )


class Evaluating(Predicting):
    def evaluate(
        self, data: Any = None, *, threshold: float | None = None, weights: str | None = None, folds: int | None = None,
        bootstrap: int | None = None, random_state: int = 0,
    ) -> Evaluation:  # fmt: skip
        """On the labelled rows of `data`, or with none, on the rows fitted.

        `folds` cross-validates. `bootstrap` corrects for optimism, with that many resamples. Both refit the
        terms as they stand, keep clusters together, and tune a penalty afresh.
        `weights` names a column of `data`; by default it is the one that the fit used, if that is there.
        """
        threshold = self.threshold if threshold is None else threshold
        if (data is not None) + (folds is not None) + (bootstrap is not None) > 1 or (weights and data is None):
            raise SettingError("Give one of data, folds and bootstrap; and weights only with data.")
        if data is not None:
            return self._on_new_rows(data, threshold, weights)
        study = self._rows_for("An evaluation without data").study
        cases, rng = (
            Cases.of(study.response),
            np.random.default_rng(random_state),
        )

        def judge(p: Array, count: Array, basis: str, cases: Cases = cases) -> Evaluation:
            survey = study.settings.sampling_weights is not None
            return Evaluation(cases.y, p, count * cases.weight, self.classes, threshold, basis, survey)

        if folds is not None:
            held_out = list(self._held_out(study, cases, folds, rng))
            rows, p, count = (np.concatenate(parts) for parts in zip(*held_out, strict=True))
            return judge(p, count, f"{folds}-fold cross-validation", Cases(*(part[rows] for part in cases)))
        result = judge(self._probabilities(study.rows)[cases.row], cases.repeats, TRAINING)
        if bootstrap is not None:
            require_count("bootstrap", bootstrap)
            optimism = []
            for _ in tracked(range(bootstrap), "Resamples", bootstrap):
                count = _resampled(study, cases, rng)
                if np.bincount(cases.y.astype(int), count, len(self.classes)).all():
                    p = self._trained_on(study, cases, count)
                    own, whole = (list(judge(p, c, "").measures().values()) for c in (count, cases.repeats))
                    optimism.append(np.subtract(own, whole))
            gaps = (
                np.ma.masked_invalid(np.reshape(optimism, (-1, len(result.measures())))).mean(axis=0).filled(math.nan)
            )
            vars(result).update(
                {name: value - gap for (name, value), gap in zip(result.measures().items(), gaps.tolist(), strict=True)}
            )
            result.basis, result.corrected = (
                f"training rows, corrected for optimism by {len(optimism)} bootstrap resamples",
                True,
            )
        return result

    def _on_new_rows(self, data: Any, threshold: float, weights: str | None) -> Evaluation:
        table, outcome = as_table(data), self._outcome
        if weights is None and outcome.weights is not None and table.has(outcome.weights):
            weights = outcome.weights
        plain = outcome.tree[0] == "column" and not outcome.trials
        roles = {leaf[1]: "label" if plain or leaf[0] == "is" else "number" for leaf in leaves(outcome.tree)}
        rows = self._new_rows(table, "error", roles | {name: "number" for name in (weights, outcome.trials) if name})
        rows = rows.without({f"zero {name}": rows.values(name) == 0 for name in (weights, outcome.trials) if name})
        if not rows.n:
            raise DataError("No row has both an outcome and every predictor.")
        survey = weights is not None and bool(
            (rows.values(weights) % 1).any() or (outcome.survey and weights == outcome.weights)
        )
        response = rows.response(outcome, Settings(sampling_weights=weights) if survey else Settings(weights=weights))
        cases = Cases.of(response)
        p, weight = self._probabilities(rows)[cases.row], cases.repeats * cases.weight
        # The rows fitted are recognised by their log-likelihood.
        loglik = weight @ np.log(np.maximum(p[np.arange(len(p)), cases.y.astype(int)], 1e-300))
        own = self.loglik - (binomial_terms(response)[0] if outcome.trials else 0.0)
        basis = TRAINING if math.isclose(loglik, own, rel_tol=1e-7, abs_tol=1e-9) else "rows given for evaluation"
        result = Evaluation(cases.y, p, weight, self.classes, threshold, basis, survey)
        result.n_dropped = rows.given - rows.n
        return result

    def _held_out(self, study: Study, cases: Cases, folds: int, rng: Any) -> Iterator[tuple[Array, Array, Array]]:
        groups = study.response.group
        most = groups.max() + 1 if len(groups) else cases.repeats.sum()
        require(isinstance(folds, int) and 2 <= folds <= most, "folds", f"a whole number from 2 to {most:,.0f}", folds)
        if len(groups):
            ids = rng.permutation(most)[groups[cases.row]] % folds
            tests: Iterator[Array] = (cases.repeats * (ids == k) for k in range(folds))
        else:
            tests = validation.dealt(cases.y, cases.repeats, folds, rng)
        for test in tracked(tests, "Folds", folds):
            if not np.bincount(cases.y.astype(int), cases.repeats - test, len(self.classes)).all():
                raise DataError("A class is too rare for the folds: one has none of it to train on.")
            (rows,) = test.nonzero()
            yield rows, self._trained_on(study, cases, cases.repeats - test)[rows], test[rows]

    def _trained_on(self, study: Study, cases: Cases, count: Array) -> Array:
        """The probabilities of every case, from a fit to `count` of each."""
        (used,) = count.nonzero()
        rows: Rows = study.rows.take(cases.row[used])
        response = study.response.pick(cases.row[used])._replace(
            y=cases.y[used], weight=(count * cases.weight)[used], repeats=count[used]
        )
        fit = fit_study(replace(study, rows=rows, response=response, outcome=study.outcome._replace(trials=None)))
        return self._family.probabilities(fit.coef, study.rows.design(self._schema), study.response.offset)[cases.row]


def _resampled(study: Study, cases: Cases, rng: Any) -> Array:
    if len(groups := study.response.group):
        count = groups.max() + 1
        return cases.repeats * np.bincount(rng.integers(count, size=count), minlength=count)[groups[cases.row]]
    return rng.multinomial(round(cases.repeats.sum()), cases.repeats / cases.repeats.sum()) * 1.0
