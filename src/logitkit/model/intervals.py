"""Each coefficient's p-value and confidence limits."""

import math

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_choice
from logitkit._support.progress import tracked
from logitkit._support.threads import computing
from logitkit.fitting.engine import Fit
from logitkit.fitting.inference import wald
from logitkit.fitting.inference.profile import Profile, QuickLimit, quick_limit
from logitkit.fitting.inference.wald import Test
from logitkit.fitting.methods.base import loss_of
from logitkit.fitting.result import Result
from logitkit.solvers.objective.sampling import column_scales

# Separation takes a threshold out to log-odds of 36 or more, and one that it leaves is seldom near this.
_RUN_OFF = 15.0
_PURPOSE = "A profile likelihood"


def p_values(result: Result) -> Array:
    reported = result.reported
    if not result.method.prefers_profiles:
        return wald.p_values(result.estimates[reported], result.se[reported], result.variance.df)
    if "p_values" not in result.memo:
        found = np.full(len(result.coef), np.nan)
        for j in reported[np.isfinite(result.estimates[reported])]:
            found[j] = profile_test(result, np.array([j])).p_value
        result.memo["p_values"] = found
    return result.memo["p_values"][reported]


def conf_int(result: Result, level: float, method: str | None) -> Array:
    method = method or ("profile" if result.method.prefers_profiles else "wald")
    require_choice("method", method, "wald", "profile")
    reported = result.reported
    if method == "wald":
        return wald.interval(result.estimates[reported], result.se[reported], level, result.variance.df)
    if level not in result.memo:
        result.memo[level] = _profile_limits(result, wald.critical_value(level) ** 2 / 2)
    return result.memo[level][reported]


def thresholds(result: Result) -> Array:
    family = _with_thresholds(result).family
    with np.errstate(invalid="ignore"):
        found = family.thresholds(result.estimates)
    # Where two infinite coefficients cancel, the finite point shows whether the threshold has run off with them.
    finite = family.thresholds(result.coef)
    has_run_off = np.abs(finite) > _RUN_OFF
    return np.where(np.isnan(found), np.where(has_run_off, np.copysign(np.inf, finite), finite), found)


def thresholds_se(result: Result) -> Array:
    return np.linalg.norm(_with_thresholds(result).family.thresholds(result.root), axis=1)


def _with_thresholds(result: Result) -> Result:
    if not result.family.n_thresholds:
        raise AttributeError("Only an ordinal model has thresholds.")
    return result


def profile_test(result: Result, positions: Array) -> Test:
    """Of some coefficients being zero, by how much worse the objective is with them held there."""
    fit = _fit(result)
    with computing():
        return wald.chi_squared_test(2 * (_profile(result, positions)(0.0) - fit.value), len(positions))


def _fit(result: Result) -> Fit:
    return result.training_for(_PURPOSE).fit.against_first_class()


def _profile(result: Result, positions: Array) -> Profile:
    return result.method.profile(loss_of(result.training_for(_PURPOSE).dataset), positions, _fit(result))


def _profile_limits(result: Result, rise: float) -> Array:
    """Where the objective is worse by `rise`, below and above each estimate."""
    result.require_inference("A profile interval")
    fit = _fit(result)
    result.require_likelihood("A profile interval", "Use method='wald'.")
    optimum = fit.optimum
    contrasts = None if optimum is None else optimum.objective.coordinates.original(np.eye(len(optimum.x)))
    wanted = [int(j) for j in result.reported.ravel() if not np.isnan(result.estimates[j])]
    limits = np.full((len(fit.coef), 2), np.nan)
    with computing():
        for j in tracked(wanted, "Profile limits", len(wanted)):
            quick: QuickLimit | None = None
            for end, side in enumerate((-1, 1)):
                if optimum is not None and contrasts is not None and np.isfinite(result.estimates[j]):
                    quick = quick_limit(optimum, contrasts[j], rise, side, quick and quick.bend)
                limits[j, end] = quick.value if quick else _searched_limit(result, j, fit.value + rise, side)
    return limits


def _searched_limit(result: Result, j: int, target: float, side: int) -> float:
    estimate = result.estimates[j]
    if estimate == side * math.inf:
        return estimate
    profile = _profile(result, np.array([j]))
    if np.isfinite(result.se[j]):
        return profile.limit(target, estimate, side * result.se[j])
    # With no standard error to go by, a step is what moves the log-odds by about one.
    squared_scale = column_scales(loss_of(result.training_for(_PURPOSE).dataset))[0][j % result.schema.width]
    return profile.limit(target, 0.0, side / math.sqrt(squared_scale or 1.0))
