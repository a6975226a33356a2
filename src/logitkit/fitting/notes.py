"""What a user must be told about a fit, in plain words."""

from collections.abc import Sequence

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.wording import counted, listed
from logitkit.errors import AliasingWarning, ConvergenceWarning, LogitkitWarning, SeparationWarning
from logitkit.fitting.diagnosis.separation import Separation
from logitkit.fitting.engine import Fit


def has_notes(fit: Fit) -> bool:
    return not fit.converged or len(fit.aliased) > 0 or not fit.conclusive or bool(fit.cautions)


def notes(fit: Fit, columns: Sequence[str], coefficients: Sequence[str], remedy: str) -> list[LogitkitWarning]:
    """`columns` starts with the intercept. `remedy` says how to get finite estimates."""
    found: list[LogitkitWarning] = []
    if len(fit.aliased):
        found.append(AliasingWarning(f"Aliased columns: {_aliasing(fit, columns)}"))
    if fit.separation is not None:
        found.append(SeparationWarning(f"{_separation(fit.separation, columns, coefficients)} {remedy}"))
    if fit.failure is not None:
        steps = counted(fit.iterations, "iteration")
        found.append(ConvergenceWarning(f"The solver did not reach the optimum in {steps}: {fit.failure}."))
    if not fit.conclusive:
        message = "The checks for separation and aliasing reached no verdict: estimates may be infinite or not unique."
        found.append(ConvergenceWarning(f"{message} {remedy}"))
    return found + [ConvergenceWarning(caution) for caution in fit.cautions]


def _named(positions: Array, names: Sequence[str]) -> str:
    return listed(names[j] for j in positions)


def _aliasing(fit: Fit, columns: Sequence[str]) -> str:
    aliased = _named(fit.aliased, columns)
    if len(fit.aliased) <= max(1, len(fit.dropped)):
        return f"{aliased} cannot be estimated, {fit.family.why_empty}."
    cause = f"{aliased} depend exactly on one another, so their separate coefficients cannot be estimated."
    if not len(fit.dropped):
        return cause
    return f"{cause} The fit leaves out {_named(fit.dropped, columns)}, which changes no probability."


def _separation(separation: Separation, columns: Sequence[str], coefficients: Sequence[str]) -> str:
    if separation.complete:
        claim = "Complete separation: the model predicts every row perfectly"
    else:
        rows = counted(separation.rows, "row") if separation.rows else "some outcomes"
        claim = f"Quasi-complete separation: the model predicts {rows} perfectly"
    if count := len(separation.splitters):
        claim += f" ({'each of ' if count > 1 else ''}{_named(separation.splitters, columns)} alone does so)"
    return f"{claim}, so there is no finite estimate for {_named(np.flatnonzero(separation.signs), coefficients)}."
