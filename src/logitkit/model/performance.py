"""How well a model predicts: on new rows, or by refitting on parts of its own."""

import math
from itertools import chain

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_count, require_seed
from logitkit.data.formula.expressions import leaves
from logitkit.data.grouping import with_groups
from logitkit.data.inputs import tables_in
from logitkit.data.outcome import Outcome
from logitkit.data.rows import Rows
from logitkit.errors import DataError, SettingError
from logitkit.fitting.covariances.sandwich import CLUSTERS
from logitkit.fitting.likelihoods import binomial_terms
from logitkit.fitting.resampling import Resampler
from logitkit.fitting.result import Result
from logitkit.matrix import Response
from logitkit.matrix.sources.held import Held
from logitkit.metrics.evaluation import TRAINING, Evaluation
from logitkit.model.captions import event_of
from logitkit.model.predictions import NewData, as_trained, new_rows, probabilities

_PURPOSE = "An evaluation without data"


def evaluate(
    result: Result,
    data: NewData | None,
    *,
    threshold: float,
    weights: str | None = None,
    folds: int | None = None,
    bootstrap: int | None = None,
    random_state: int = 0,
) -> Evaluation:
    if sum(given is not None for given in (data, folds, bootstrap)) > 1 or (weights and data is None):
        raise SettingError("Give one of data, folds and bootstrap; and weights only with data.")
    if result.outcome.fractional:
        raise SettingError(f"An evaluation needs classes, and {result.outcome.name} is a fraction.")
    if data is not None:
        return _on_new_rows(result, data, threshold, weights)
    own = _OwnRows(result, threshold)
    require_seed(random_state)
    rng = np.random.default_rng(random_state)
    if folds is not None:
        return own.cross_validated(folds, rng)
    return own.apparent() if bootstrap is None else own.corrected(bootstrap, rng)


class _OwnRows:
    def __init__(self, result: Result, threshold: float) -> None:
        self._result = result
        self._threshold = threshold
        self._sample = result.rows_for(_PURPOSE)
        self._resampler = Resampler(result.training_for(_PURPOSE), self._sample)
        self._clusters = _dependent_cases(result, self._resampler.rows, self._sample.response.groups.get(CLUSTERS))

    def _evaluation(self, cases: Array | slice, p: Array, counts: Array, basis: str = "") -> Evaluation:
        """Of some of the resampler's cases, each counted so many times."""
        outcome = self._result.outcome
        return Evaluation(
            self._resampler.cases.y[cases],
            p,
            counts * self._resampler.unit_weights[cases],
            classes=outcome.classes,
            threshold=self._threshold,
            basis=basis,
            survey=outcome.survey,
            clusters=None if self._clusters is None else self._clusters[cases],
            separated=self._resampler.has_met_separation,
            event=event_of(outcome),
        )

    def apparent(self) -> Evaluation:
        p = probabilities(self._result, self._sample.rows)[self._resampler.rows]
        return self._evaluation(slice(None), p, self._resampler.repeats, TRAINING)

    def cross_validated(self, folds: int, rng: np.random.Generator) -> Evaluation:
        held_out = []
        for p, counts in self._resampler.folds(folds, rng):
            cases = np.flatnonzero(counts)
            held_out.append((cases, p[cases], counts[cases]))
        cases, p, counts = map(np.concatenate, zip(*held_out, strict=True))
        return self._evaluation(cases, p, counts, f"{folds}-fold cross-validation")

    def corrected(self, times: int, rng: np.random.Generator) -> Evaluation:
        """Efron's optimism: how much better a resample's model does on that resample than on all the rows."""
        require_count("bootstrap", times)
        evaluation = self.apparent()
        optimism = []
        for p, counts in self._resampler.resamples(times, rng):
            drawn = np.flatnonzero(counts)
            on_drawn = self._evaluation(drawn, p[drawn], counts[drawn]).measures()
            on_all = self._evaluation(slice(None), p, self._resampler.repeats).measures()
            optimism.append([on_drawn[name] - on_all[name] for name in on_all])
        evaluation.correct(optimism)
        return evaluation


def _on_new_rows(result: Result, new: NewData, threshold: float, weights: str | None) -> Evaluation:
    tables = tables_in(new.data, new.reading)
    first = next(tables)
    fitted = result.outcome
    if weights is None and fitted.weights is not None and first.has(fitted.weights):
        weights = fitted.weights
    outcome = fitted._replace(weights=weights, survey=fitted.survey and weights == fitted.weights)
    clusters = result.variance.clusters
    has_clusters = bool(clusters) and all(map(first.has, clusters))
    roles = dict.fromkeys(clusters if has_clusters else (), "identifier") | _roles(outcome)
    table = as_trained(result, chain([first], tables), new.reading, roles)
    rows = new_rows(result, table, new.unseen).without_zeros(weights, outcome.trials)
    if rows.n and result.undetermined.affects_predictions:
        rows = rows.without({"not estimable": np.isnan(probabilities(result, rows)[:, 0])})
    if not rows.n:
        raise DataError("No row has both an outcome and every predictor.")
    if (rows.weights(weights) % 1).any():
        outcome = outcome._replace(survey=True)
    rows.require_whole(outcome.trials)
    response = rows.response(outcome)
    origins, cases = response.one_class_at_a_time()
    p = probabilities(result, rows)[origins]
    # Rows whose clusters are not given might all be of one.
    codes = _cluster_codes(rows, clusters) if has_clusters else np.zeros(rows.n, np.intp) if clusters else None
    return Evaluation(
        cases.y,
        p,
        cases.weights(),
        classes=outcome.classes,
        threshold=threshold,
        basis=TRAINING if _are_rows_fitted(result, response, cases, p) else "rows given for evaluation",
        survey=outcome.survey,
        clusters=_dependent_cases(result, origins, codes),
        separated=result.is_separated,
        event=event_of(outcome),
        n_dropped=rows.given - rows.n,
    )


def _cluster_codes(rows: Rows, columns: tuple[str, ...]) -> Array:
    grouped, _ = with_groups(Held([rows]), {CLUSTERS: columns})
    return grouped.reduce(lambda part: part[1][CLUSTERS])


def _dependent_cases(result: Result, origins: Array, clusters: Array | None) -> Array | None:
    """The cluster of each case, given its row. Robust errors say that the trials of a row may be dependent too."""
    if clusters is not None:
        return clusters[origins]
    return origins if result.outcome.trials and not result.variance.is_model_based else None


def _roles(outcome: Outcome) -> dict[str, str]:
    is_classes = outcome.tree[0] == "column" and not outcome.trials
    roles = {leaf[1]: "label" if is_classes or leaf[0] == "is" else "number" for leaf in leaves(outcome.tree)}
    return roles | {name: "number" for name in (outcome.weights, outcome.trials) if name}


def _are_rows_fitted(result: Result, response: Response, cases: Response, p: Array) -> bool:
    """They are recognised by their log-likelihood."""
    own = p[np.arange(len(p)), cases.y.astype(np.intp)]
    loglik = cases.weights() @ np.log(np.maximum(own, 1e-300))
    constant = binomial_terms(response)[0] if result.outcome.trials else 0.0
    return math.isclose(loglik, result.logliks.fitted - constant, rel_tol=1e-7, abs_tol=1e-9)
