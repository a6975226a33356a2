"""Firth's method: the log-likelihood plus half the log-determinant of the information, which always has a maximum."""

from dataclasses import dataclass, fields, replace

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.families.binary import margins
from logitkit.fitting import engine
from logitkit.fitting.diagnosis.existence import Polished
from logitkit.fitting.engine import Fit
from logitkit.fitting.inference.profile import Profile
from logitkit.fitting.methods.base import Method, Solving, loss_of
from logitkit.matrix import Block
from logitkit.solvers import BFGS, LBFGS, Auto, Control, Solution
from logitkit.solvers.cholesky import factorise
from logitkit.solvers.objective import Objective, Point, Ridge
from logitkit.solvers.objective.derived import fixing
from logitkit.solvers.objective.sampling import with_weak_prior

_EXACT = Control(tol=1e-10)  # No Newton step polishes the result, so the solver must find every digit.
_ROUGH = Control(tol=1e-3)  # For a start.
_MANY_ROWS = 50  # For each coefficient. The penalty is then slight, and a weak ridge's optimum is a cheap start.
_PRIOR = 0.3  # Of each coefficient's information: enough to keep it finite, while it makes room for the one held.


class Firth(Method):
    name = "firth"
    description = "Firth's penalised likelihood, with profile intervals and likelihood-ratio p-values"
    prefers_profiles = True
    takes_sampling_weights = False

    def fit(self, dataset: Dataset, solving: Solving) -> Fit:
        dataset.family.require(dataset.family.has_leverage, self.setting)
        solver = BFGS() if isinstance(solving.solver, Auto) else solving.solver
        self.require(isinstance(solver, BFGS | LBFGS), "any solver but 'auto', 'bfgs' and 'lbfgs'")
        with dataset.source.working():
            plain, rank = engine.conditioned(loss_of(dataset))
            objective = FirthObjective.of(plain)
            start = None
            if plain.totals.rows > _MANY_ROWS * plain.size:
                start = Auto().minimise(with_weak_prior(plain)[0], _ROUGH).x
            solution = solver.minimise(objective, _EXACT, start)
            fit = engine.as_fit(objective, solution).with_rank(rank)
            fit = fit._replace(penalty=solution.value - plain.evaluate(solution.x).value)
            information = factorise(plain.hessian(solution.x))
            return engine.with_errors(fit, objective, Polished(solution.x, solution.value, information, proven=True))

    def profile(self, objective: Objective, positions: Array, fit: Fit) -> Profile:
        return _FirthProfile(objective, positions, fit)


@dataclass(slots=True)
class FirthObjective(Objective):
    """Its `hessian` is the likelihood's, which is near enough for quasi-Newton steps."""

    whole: Objective | None = None  # Whose information is meant, whatever else is held fixed in this one.

    is_binomial_in_memory = False  # Its penalty is no ridge.

    @classmethod
    def of(cls, objective: Objective) -> FirthObjective:
        return cls(**{field.name: getattr(objective, field.name) for field in fields(objective)}, whole=objective)

    def evaluate(self, x: Array) -> Point:
        assert self.whole is not None
        point = self.whole.evaluate(x)
        factor = factorise(self.whole.hessian(x), damp=False)
        if not factor.pivot:
            return Point(x, np.inf, np.full(len(x), np.nan))
        root = factor.inverse_root() * self.whole.free()
        family = self.family

        def penalty_gradient(block: Block) -> Array:
            leverage = family.curvature(x, block) * block.design.squared_lengths(root)
            return block.design.transposed(leverage * np.tanh(0.5 * margins(x, block)))

        gradient = point.gradient + 0.5 * self.source.reduce(penalty_gradient)
        return Point(x, point.value - 0.5 * factor.log_determinant(), self.without_fixed(gradient))


class _FirthProfile(Profile):
    def __init__(self, objective: Objective, positions: Array, fit: Fit) -> None:
        super().__init__(objective, positions, fit)
        variances = np.square(factorise(self.loss.hessian(self.origin)).inverse_root()).sum(axis=1)
        self._near = replace(fixing(self.loss, positions), ridge=Ridge(_PRIOR / variances, self.origin))
        self._held = fixing(FirthObjective.of(self.loss), positions)

    def minimise(self, start: Array) -> Solution:
        # It cannot start where every probability is 0 or 1, so the other coefficients make room first.
        start = Auto().minimise(self._near, Control(tol=1e-2), start).x
        return BFGS().minimise(self._held, self.control, start)
