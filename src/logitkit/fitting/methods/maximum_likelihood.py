"""Plain maximum likelihood, with the checks that its optimum exists and is unique."""

from logitkit.data.dataset import Dataset
from logitkit.families import Family
from logitkit.fitting import engine
from logitkit.fitting.engine import Fit
from logitkit.fitting.methods.base import Method, Solving, loss_of


class MaximumLikelihood(Method):
    name = "ml"
    likelihoods_compare = True
    takes_robust_errors = True

    def fit(self, dataset: Dataset, solving: Solving) -> Fit:
        return engine.fit(loss_of(dataset), solving.solver, solving.control, solving.start)

    def remedy(self, family: Family) -> str:
        return "method='firth' gives finite estimates." if family.has_leverage else super().remedy(family)
