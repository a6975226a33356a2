"""Each coefficient's p-value and confidence limits."""

import math

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require_choice
from logitkit._support.progress import tracked
from logitkit._support.threads import computing
from logitkit.errors import SettingError
from logitkit.fitting.engine import Fit
from logitkit.fitting.inference import wald
from logitkit.fitting.inference.profile import Profile, QuickLimit, quick_limit
from logitkit.fitting.inference.wald import Test
from logitkit.fitting.methods.base import loss_of
from logitkit.fitting.result import Result, Training
from logitkit.model.combinations import Combinations, combine
from logitkit.solvers.objective.sampling import column_scales

KEPT_LEVEL = 0.95  # Of the profile intervals that a model file holds.


def has_default(result: Result, level: float) -> bool:
    """Whether the method's own intervals can be given, as profiles that were not kept cannot."""
    return not result.method.prefers_profiles or result.training is not None or level in result.memo


def wald_p_values(result: Result) -> Array:
    reported = result.reported
    return wald.p_values(result.estimates[reported], result.se[reported], result.df[reported])


def available_p_values(result: Result) -> Array:
    """Beside Wald intervals, which are all that a Firth model from a file of version 1 can give."""
    return p_values(result) if result.training is not None or "p_values" in result.memo else wald_p_values(result)


def p_values(result: Result) -> Array:
    reported = result.reported
    if not result.method.prefers_profiles:
        return wald_p_values(result)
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
        return wald.interval(result.estimates[reported], result.se[reported], level, result.df[reported])
    if level not in result.memo:
        result.memo[level] = profile_limits(result, reported.ravel(), level)
    return result.memo[level][reported]


def thresholds(result: Result) -> Combinations:
    if not result.family.n_thresholds:
        raise AttributeError("Only an ordinal model has thresholds.")
    return combine(result, result.family.thresholds(np.eye(len(result.coef))))


def for_keeping(result: Result) -> Result:
    """Without its rows, but with the profiles that its summary needs."""
    if result.method.prefers_profiles and result.training is not None:
        p_values(result)
        conf_int(result, KEPT_LEVEL, None)
    return result.without_rows()


def profile_test(result: Result, positions: Array) -> Test:
    """Of some coefficients being zero, by how much worse the objective is with them held there."""
    fit = _fit(result)
    with computing():
        return wald.chi_squared_test(2 * (_profile(result, positions)(0.0) - fit.value), len(positions))


def _training(result: Result) -> Training:
    """Streamed rows serve too, while they are open."""
    if result.training is None:
        raise SettingError(
            "A profile likelihood needs the rows in memory, which a streamed, loaded or pickled model and an estimator "
            f"lack. Use method='wald'. Only Firth's method keeps its coefficients' profiles, at {KEPT_LEVEL:.0%}."
        )
    return result.training_for("A profile likelihood") if result.has_rows else result.training


def _fit(result: Result) -> Fit:
    return _training(result).fit.against_first_class()


def _profile(result: Result, positions: Array) -> Profile:
    return result.method.profile(loss_of(_training(result).dataset), positions, _fit(result))


def profile_limits(result: Result, positions: Array, level: float) -> Array:
    """A row for every coefficient, which is NaN but at `positions`."""
    rise = wald.critical_value(level) ** 2 / 2
    result.require_inference("A profile interval")
    fit = _fit(result)
    result.require_likelihood("A profile interval", "Use method='wald'.")
    optimum = fit.optimum
    contrasts = None if optimum is None else optimum.objective.coordinates.original(np.eye(len(optimum.x)))
    wanted = [int(j) for j in positions if not np.isnan(result.estimates[j])]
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
    squared_scale = column_scales(loss_of(_training(result).dataset))[0][j % result.schema.width]
    return profile.limit(target, 0.0, side / math.sqrt(squared_scale or 1.0))
