"""The elastic net, at a given strength or at the one that cross-validation chooses."""

from dataclasses import dataclass

from logitkit.data.dataset import Dataset
from logitkit.fitting import folds, paths
from logitkit.fitting.engine import Fit
from logitkit.fitting.methods.base import Method, Solving, loss_of
from logitkit.fitting.penalty import Penalty, fit_penalised
from logitkit.fitting.validation import UNCONVERGED, cross_validate

_FOLDS = 10  # As in glmnet.
_GRID = 40  # Penalties, a step of 12% apart for the lasso. Finer steps are lost in the noise of the folds.
# The least penalty as a share of the greatest. The grid grows if the best lies there.
_LEAST_L1 = 1e-2
_LEAST_RIDGE = 1e-4
_TOL = 1e-7  # No Newton step polishes a penalised fit, and its coefficients are printed to several digits.


@dataclass(frozen=True)
class Penalized(Method):
    penalty: Penalty
    strength: float | None = None  # Beside the summed loss. None asks for the least held-out deviance.

    has_inference = False
    every_level = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return {0.0: "ridge", 1.0: "lasso"}.get(self.penalty.l1_ratio, "elastic-net")

    def fit(self, dataset: Dataset, solving: Solving) -> Fit:
        dataset.family.require(dataset.family.has_canonical_link, f"A penalty ({self.setting})")
        if self.strength is None:
            return self._tuned(dataset, solving)
        loss = loss_of(dataset)
        return fit_penalised(loss, self.penalty, self.strength, solving.solver, solving.control, solving.start)

    def _tuned(self, dataset: Dataset, solving: Solving) -> Fit:
        loss = loss_of(dataset)
        dealt = folds.InTurn.of(loss, most_folds=_FOLDS, seed=solving.control.seed, survey=dataset.outcome.survey)
        grid = paths.grid(loss, self.penalty, _GRID, _LEAST_L1 if self.penalty.l1_ratio else _LEAST_RIDGE)
        validation = cross_validate(self.penalty, grid, dealt.folds, per_weight=True, extend=True)
        best = validation.grid[validation.best]
        control = solving.control._replace(tol=_TOL)
        fit = fit_penalised(loss, self.penalty, best * loss.totals.weight, solving.solver, control)
        remark = f"{self.name} on standardised columns; lambda = {best:.4g} by {dealt.n_folds}-fold cross-validation"
        return fit._replace(remarks=(("Penalty", remark),), cautions=() if validation.converged else (UNCONVERGED,))
