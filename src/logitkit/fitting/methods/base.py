"""What every way of estimating can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.errors import SettingError
from logitkit.families import Family
from logitkit.fitting.engine import Fit
from logitkit.fitting.inference.profile import Profile
from logitkit.solvers import Auto, Control, Solver
from logitkit.solvers.objective import Objective, build_objective


class Solving(NamedTuple):
    """How the optimum is sought."""

    solver: Solver = Auto()
    control: Control = Control()
    start: Array | None = None  # As `Family.matrix` lays coefficients out.
    previous: Fit | None = None  # Of earlier batches, for a method that goes on from there.


class Method(ABC):
    """Other code asks what a method can do, and never which one it is."""

    name: str  # As `method=` takes it, and as model files hold it.
    description = ""  # For the summary.
    has_inference = True  # Whether tests and intervals mean anything, as they do not after shrinkage.
    # Whether p-values and intervals come from the profile of the objective, and not from standard errors.
    prefers_profiles = False
    # Whether fits with other terms have comparable likelihoods. If not, a term is tested by holding it at zero.
    likelihoods_compare = False
    takes_robust_errors = False
    takes_sampling_weights = True
    every_level = False  # Whether a reference level has a coefficient too.

    @abstractmethod
    def fit(self, dataset: Dataset, solving: Solving) -> Fit:
        """Refuses by name a family or a solver that it cannot serve."""

    def profile(self, objective: Objective, positions: Array, fit: Fit) -> Profile:
        """What is minimised, as a function of the coefficients at `positions`. `objective` is the plain loss."""
        return Profile(objective, positions, fit)

    def remedy(self, family: Family) -> str:
        """What to do about infinite estimates."""
        return "Merge sparse levels or drop the terms."

    @property
    def groupings(self) -> Mapping[str, Sequence[str]]:
        """The columns that it needs as groupings, by the name under which `Response.groups` will have them."""
        return {}

    @property
    def setting(self) -> str:
        return f"method={self.name!r}"

    def require(self, able: bool, other: str) -> None:
        if not able:
            raise SettingError(f"{self.setting} cannot be combined with {other}.")


def loss_of(dataset: Dataset) -> Objective:
    """The negative log-likelihood."""
    return build_objective(dataset.source, dataset.family, intercept=dataset.fits_intercept)
