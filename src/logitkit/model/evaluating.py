"""How well a model predicts: on new rows, or by refitting on parts of its own."""

import math
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_count
from logitkit.data.formula.expressions import leaves
from logitkit.data.settings import Settings
from logitkit.data.tables.frames import as_table
from logitkit.errors import DataError, SettingError
from logitkit.fitting.estimation import binomial_terms
from logitkit.fitting.refits import Cases, Refits
from logitkit.metrics.evaluation import TRAINING, Evaluation
from logitkit.model.predicting import Predicting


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
        refits = Refits(study)
        survey = study.settings.sampling_weights is not None
        cases = refits.cases
        rng = np.random.default_rng(random_state)

        def judge(rows: Array | slice, p: Array, count: Array, basis: str = "") -> Evaluation:
            return Evaluation(cases.y[rows], p, count * cases.weight[rows], self.classes, threshold, basis, survey)

        if folds is not None:
            rows, p, count = (np.concatenate(parts) for parts in zip(*refits.held_out(folds, rng), strict=True))
            return judge(rows, p, count, f"{folds}-fold cross-validation")
        result = judge(slice(None), self._probabilities(study.rows)[cases.row], cases.repeats, TRAINING)
        if bootstrap is not None:
            require_count("bootstrap", bootstrap)
            optimism = []
            for drawn, p, count in refits.resampled(bootstrap, rng):
                own = judge(drawn, p[drawn], count)
                whole = judge(slice(None), p, cases.repeats)
                optimism.append(np.subtract(list(own.measures().values()), list(whole.measures().values())))
            result.correct(optimism)
        return result

    def _on_new_rows(self, data: Any, threshold: float, weights: str | None) -> Evaluation:
        table = as_table(data)
        outcome = self._outcome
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
        p = self._probabilities(rows)[cases.row]
        weight = cases.repeats * cases.weight
        # The rows fitted are recognised by their log-likelihood.
        loglik = weight @ np.log(np.maximum(p[np.arange(len(p)), cases.y.astype(int)], 1e-300))
        own = self.loglik - (binomial_terms(response)[0] if outcome.trials else 0.0)
        basis = TRAINING if math.isclose(loglik, own, rel_tol=1e-7, abs_tol=1e-9) else "rows given for evaluation"
        result = Evaluation(cases.y, p, weight, self.classes, threshold, basis, survey)
        result.n_dropped = rows.given - rows.n
        return result
