"""Tests of terms, of contrasts and of nested models."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import as_numbers, require, require_choice
from logitkit._support.progress import tracked
from logitkit._support.threads import computing
from logitkit._support.wording import counted, listed
from logitkit.data.formula.schema import Term
from logitkit.errors import DataError, SettingError
from logitkit.fitting.inference import wald
from logitkit.fitting.inference.parallel_lines import slope_differences
from logitkit.fitting.inference.wald import Test
from logitkit.fitting.result import Result
from logitkit.fitting.submodels import without_terms
from logitkit.model.combinations import combine
from logitkit.model.intervals import profile_test
from logitkit.model.nesting import require_nested
from logitkit.model.records import as_frame

_LR_TEST = "A likelihood-ratio test"
_MOST_NAMED = 30  # Coefficients, in a message.


def term_tests(result: Result, test: str | None) -> Any:
    result.require_inference("A test")
    test = test or ("lr" if result.has_rows and result.variance.is_model_based else "wald")
    require_choice("test", test, "lr", "wald")
    terms = result.schema.outermost()
    tests = _lr_tests(result, terms) if test == "lr" else [wald_test_of_term(result, term) for term in terms]
    records = [{"term": term.name, "test": test, **each._asdict()} for term, each in zip(terms, tests, strict=True)]
    if math.isinf(result.variance.df):
        return as_frame(result, records, ["term", "test", *Test._fields])
    for record, term in zip(records, terms, strict=True):
        record["denominator_df"] = result.variance.denominator_df(result.df[result.positions_of(term)], record["df"])
    return as_frame(result, records, ["term", "test", *Test._fields, "denominator_df"])


def wald_test_of_term(result: Result, term: Term) -> Test:
    positions = result.positions_of(term)
    estimates = result.estimates[positions]
    return result.variance.joint_test(estimates, result.root[positions], result.df[positions], len(positions))


def _lr_tests(result: Result, terms: list[Term]) -> list[Test]:
    result.require_likelihood(_LR_TEST, "Use test='wald'.")
    if not result.method.likelihoods_compare:
        return [profile_test(result, result.positions_of(term)) for term in tracked(terms, "Term tests", len(terms))]
    losses = without_terms(result, [[term] for term in terms], _LR_TEST)
    return [wald.chi_squared_test(2 * loss, df) for loss, df in losses]


def lr_test(first: Result, second: Result) -> Test:
    small, large = sorted([first, second], key=lambda result: result.n_parameters)
    for result in small, large:
        if not result.method.likelihoods_compare:
            raise SettingError(f"{_LR_TEST} needs plain maximum likelihood. Use term_tests or wald_test.")
        result.require_likelihood(_LR_TEST, "Use term_tests or wald_test.")
    require_nested(small, large, _LR_TEST)
    statistic = 2 * (large.logliks.fitted - small.logliks.fitted)
    return wald.chi_squared_test(statistic, large.n_parameters - small.n_parameters)


def wald_test(result: Result, contrasts: Any, values: Any) -> Test:
    result.require_inference("A test")
    every_name = result.family.coefficient_names(result.schema.names, result.outcome.classes)
    reported = result.reported.ravel()
    names = [every_name[j] for j in reported]
    given = [_multipliers(each, names) for each in ([contrasts] if _is_one(contrasts) else contrasts)]
    values = as_numbers("values", values)
    require(values.size in (1, len(given)), "values", "one number, or one for each contrast", values.tolist())
    multipliers = np.zeros((len(given), len(result.coef)))
    multipliers[:, reported] = given
    estimates, root, df = combine(result, multipliers)
    estimates[multipliers[:, result.dropped].any(axis=1)] = np.nan
    lengths = np.linalg.norm(multipliers, axis=1, keepdims=True)
    rank = int(np.linalg.matrix_rank(multipliers / np.where(lengths > 0, lengths, 1.0)))
    test = result.variance.joint_test(estimates - values, root, df, rank)
    if np.isnan(test.statistic) and np.isfinite(estimates).all() and lengths.all() and result.variance.root is not None:
        raise DataError(
            f"The robust covariance ({result.variance.label}) is singular for this test, or nearly so: there are too "
            f"few clusters or rows behind {counted(rank, 'contrast')}. Test fewer at once."
        )
    return test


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
