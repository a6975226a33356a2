"""How a dataset is fitted. A model keeps its recipe, so that folds, resamples and smaller models repeat it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from logitkit._support.checks import require_seed
from logitkit.data.formula.schema import Schema
from logitkit.data.specification import Specification, column_names
from logitkit.fitting.covariances import MODEL_BASED, as_covariance
from logitkit.fitting.covariances.base import Covariance
from logitkit.fitting.methods import as_method
from logitkit.fitting.methods.base import Method, Solving
from logitkit.solvers import Control
from logitkit.solvers.names import as_solver


class Selection(NamedTuple):
    """One stepwise choice of terms."""

    among: Schema
    criterion: str
    keep: Sequence[str]


class Recipe(NamedTuple):
    method: Method
    covariance: Covariance = MODEL_BASED
    solving: Solving = Solving()
    remedy: str | None = None  # For infinite estimates, where the method's own advice would not suit the caller.
    selections: tuple[Selection, ...] = ()  # That led to these terms. They saw the outcome, so validation repeats them.

    @classmethod
    def of(
        cls,
        specification: Specification,
        *,
        method: str | Method = "ml",
        cov: str | Covariance | None = None,
        cluster: str | Sequence[str] | None = None,
        solver: Any = "auto",
        random_state: int = 0,
    ) -> Recipe:
        """From the arguments of `logitkit.fit`, refusing those that do not go together."""
        require_seed(random_state)
        method = as_method(method)
        survey = specification.sampling_weights is not None
        covariance = as_covariance(cov, cluster=column_names("cluster", cluster), survey=survey)
        method.require(method.takes_sampling_weights or not survey, "sampling_weights")
        needs_errors = method.has_inference or cov is not None or cluster is not None
        if needs_errors and not covariance.is_model_based:
            method.require(method.takes_robust_errors, covariance.setting)
        return cls(method, covariance, Solving(as_solver(solver), Control(seed=int(random_state))))

    def completing(self, specification: Specification) -> Specification:
        """With what the method and the covariance ask of the data."""
        groupings = {**self.method.groupings, **self.covariance.groupings}
        robust = self.method.takes_robust_errors and not self.covariance.is_model_based
        return replace(specification, groupings=groupings, every_level=self.method.every_level, robust=robust)
