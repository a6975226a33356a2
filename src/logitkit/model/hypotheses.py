"""Tests of terms, of contrasts and of nested models."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import as_numbers, require, require_choice
from logitkit._support.progress import tracked
from logitkit._support.threads import computing
from logitkit._support.wording import listed
from logitkit.data.formula.schema import Term
from logitkit.errors import DataError, SettingError
from logitkit.fitting.diagnosis.rank import spans
from logitkit.fitting.inference import wald
from logitkit.fitting.inference.parallel_lines import slope_differences
from logitkit.fitting.inference.wald import Test
from logitkit.fitting.methods.base import loss_of
from logitkit.fitting.pipeline import refit
from logitkit.fitting.result import Result
from logitkit.matrix.storage import as_design
from logitkit.model.intervals import profile_test
from logitkit.model.records import as_frame
from logitkit.solvers.objective.derived import of_columns

_LR_TEST = "A likelihood-ratio test"
_MOST_NAMED = 30  # Coefficients, in a message.


def term_tests(result: Result, test: str | None) -> Any:
    result.require_inference("A test")
    test = test or ("lr" if result.has_rows and result.variance.is_model_based else "wald")
    require_choice("test", test, "lr", "wald")
    test_of = {"lr": _lr_test_of_term, "wald": _wald_test_of_term}[test]
    terms = result.schema.outermost()
    records = [
        {"term": term.name, "test": test, **test_of(result, term)._asdict()}
        for term in tracked(terms, "Term tests", len(terms))
    ]
    return as_frame(result, records, ["term", "test", *Test._fields])


def _wald_test_of_term(result: Result, term: Term) -> Test:
    positions = result.positions_of(term)
    return wald.joint_test(result.estimates[positions], result.root[positions], result.variance.df)


def _lr_test_of_term(result: Result, term: Term) -> Test:
    result.require_likelihood(_LR_TEST, "Use test='wald'.")
    if not result.method.likelihoods_compare:
        return profile_test(result, result.positions_of(term))
    others = [other for other in result.schema.terms if other is not term]
    return _likelihood_ratio(result, refit(result, others, _LR_TEST))


def _likelihood_ratio(large: Result, small: Result) -> Test:
    statistic = 2 * (large.logliks.fitted - small.logliks.fitted)
    return wald.chi_squared_test(statistic, large.n_parameters - small.n_parameters)


def lr_test(first: Result, second: Result) -> Test:
    small, large = sorted([first, second], key=lambda result: result.n_parameters)
    for result in small, large:
        if not result.method.likelihoods_compare:
            raise SettingError(f"{_LR_TEST} needs plain maximum likelihood. Use term_tests or wald_test.")
        result.require_likelihood(_LR_TEST, "Use term_tests or wald_test.")
    _require_same_rows(small, large)
    _require_nested(small, large)
    return _likelihood_ratio(large, small)


def _require_same_rows(small: Result, large: Result) -> None:
    first = small.rows_for(_LR_TEST)
    second = large.rows_for(_LR_TEST)
    if not np.array_equal(first.rows.positions(), second.rows.positions()):
        counts = f"{small.n_obs:,} and {large.n_obs:,}"
        raise DataError(f"The models use different rows ({counts}). Fit both to the same complete rows.")
    same_weights = np.array_equal(first.response.weights(), second.response.weights())
    if not (np.array_equal(first.response.y, second.response.y) and same_weights):
        raise DataError("The models have different outcomes or weights.")


def _require_nested(small: Result, large: Result) -> None:
    inner = small.training_for(_LR_TEST).dataset
    outer = large.training_for(_LR_TEST).dataset
    if type(inner.family) is not type(outer.family) or inner.groupings != outer.groupings:
        raise DataError("The models are of different kinds, or have different strata.")
    # Any log-odds that the smaller model can give, the larger must be able to give too.
    width = small.schema.width
    probe = np.random.default_rng(0).uniform(1, 2, width) * ~np.isnan(small.estimates[:width])
    probe[0] *= inner.fits_intercept
    columns = of_columns(loss_of(outer))
    shift = np.subtract(*(_offsets(result) for result in (small, large)))
    spans_offset = not shift.any() or spans(columns, as_design(shift[:, None], centred=False), np.array([0.0, 1.0]))
    if not (spans_offset and spans(columns, inner.source.whole().design, probe)):
        raise DataError(f"{small.formula} is not nested in {large.formula}. Compare their aic instead.")


def _offsets(result: Result) -> Array:
    response = result.training_for(_LR_TEST).dataset.source.whole().response
    return response.offset if len(response.offset) else np.zeros(len(response.y))


def wald_test(result: Result, contrasts: Any, values: Any) -> Test:
    result.require_inference("A test")
    every_name = result.family.coefficient_names(result.schema.names, result.outcome.classes)
    reported = result.reported.ravel()
    names = [every_name[j] for j in reported]
    matrix = np.array([_multipliers(each, names) for each in ([contrasts] if _is_one(contrasts) else contrasts)])
    # A coefficient that takes no part may be infinite or aliased.
    used = matrix.any(axis=0)
    matrix = matrix[:, used]
    positions = reported[used]
    values = as_numbers("values", values)
    require(values.size in (1, len(matrix)), "values", "one number, or one for each contrast", values.tolist())
    differences = matrix @ result.estimates[positions] - values
    return wald.joint_test(differences, matrix @ result.root[positions], result.variance.df)


def _is_one(contrasts: Any) -> bool:
    if isinstance(contrasts, str | Mapping) or not hasattr(contrasts, "__len__") or not len(contrasts):
        return True
    return isinstance(contrasts[0], int | float | np.number)


def _multipliers(contrast: Any, names: list[str]) -> Array:
    if not isinstance(contrast, str | Mapping):
        if np.size(contrast) != len(names):
            raise SettingError(f"A contrast needs {len(names)} multipliers, one for each coefficient.")
        return as_numbers("A contrast", contrast).ravel()
    by_name = {contrast: 1.0} if isinstance(contrast, str) else contrast
    if unknown := [name for name in by_name if name not in names]:
        raise SettingError(f"There is no coefficient {unknown[0]!r}. They are {listed(names, _MOST_NAMED)}.")
    return np.array([by_name.get(name, 0.0) for name in names], np.float64)


def proportional_odds_test(result: Result) -> Any:
    fit = result.training_for("The test of proportional odds").fit
    if not (result.family.n_thresholds and result.variance.is_model_based):
        raise SettingError("The test of proportional odds applies to an ordinal model with ordinary standard errors.")
    with computing():
        found = None if fit.optimum is None or fit.separation else slope_differences(fit.optimum.objective)
    if found is None:
        raise DataError("The data is separated at some threshold, so Brant's test has no value. Merge sparse classes.")
    differences, roots = found
    by_term = {term.name: result.positions_of(term) for term in result.schema.terms}
    overall = np.concatenate([np.empty(0, np.intp), *by_term.values()])
    records = [
        {"term": name, **wald.joint_test(differences[:, columns].ravel(), np.concatenate(roots[:, columns]))._asdict()}
        for name, columns in ({"Overall": overall} | by_term).items()
    ]
    return as_frame(result, records, ["term", *Test._fields])
