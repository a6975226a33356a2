"""What a user must be told about a fit, in plain words."""

from collections.abc import Sequence

from logitkit._support.arrays import Array
from logitkit._support.wording import counted, listed
from logitkit.errors import AliasingWarning, ConvergenceWarning, LogitkitWarning, SeparationWarning
from logitkit.fitting.engine import Fit


def has_notes(fit: Fit) -> bool:
    return not fit.converged or len(fit.aliased) > 0 or not fit.conclusive


def notes(fit: Fit, columns: Sequence[str], coefficients: Sequence[str], remedy: str) -> list[LogitkitWarning]:
    """`columns` starts with the intercept. `remedy` says how this interface gives finite estimates."""

    def named(indices: Array, terms: Sequence[str] = columns) -> str:
        return listed(terms[j] for j in indices)

    found: list[LogitkitWarning] = []
    if len(fit.aliased):
        if len(fit.aliased) > max(1, len(fit.dropped)):
            held = f" The fit leaves out {named(fit.dropped)}, which changes no probability." * bool(len(fit.dropped))
            cause = (
                f"{named(fit.aliased)} depend exactly on one another, so their separate coefficients cannot be "
                f"estimated.{held}"
            )
        else:
            cause = f"{named(fit.aliased)} cannot be estimated, {fit.family.why_empty}."
        found.append(AliasingWarning(f"Aliased columns: {cause}"))
    if (separation := fit.separation) is not None:
        (infinite,) = separation.signs.nonzero()
        rows = (
            "every row"
            if separation.complete
            else counted(separation.rows, "row")
            if separation.rows
            else "some outcomes"
        )
        alone = f" ({named(separation.splitters)} alone does so)" if len(separation.splitters) == 1 else ""
        if len(separation.splitters) > 1:
            alone = f" (each of {named(separation.splitters)} alone does so)"
        found.append(
            SeparationWarning(
                f"{'Complete' if separation.complete else 'Quasi-complete'} separation: the model predicts "
                f"{rows} perfectly{alone}, so there is no finite estimate for {named(infinite, coefficients)}. {remedy}"
            )
        )
    if fit.failure is not None:
        steps = counted(fit.iterations, "iteration")
        found.append(ConvergenceWarning(f"The solver did not reach the optimum in {steps}: {fit.failure}."))
    if not fit.conclusive:
        message = "The checks for separation and aliasing reached no verdict: estimates may be infinite or not unique."
        found.append(ConvergenceWarning(f"{message} {remedy}"))
    return found
