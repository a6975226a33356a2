"""The likelihoods of many smaller models at once, from the full model's optimum.

Each starts where the full model's quadratic puts it, and takes L-BFGS steps from the full model's inverse Hessian. So
none needs a Hessian of its own, and all share each pass through the rows.
"""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import batched

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.progress import tracked
from logitkit.data.formula.schema import Term
from logitkit.fitting.diagnosis.existence import Optimum
from logitkit.fitting.pipeline import refit
from logitkit.fitting.result import Result
from logitkit.solvers import stopping
from logitkit.solvers.objective import Point
from logitkit.solvers.secant import Secants

_TOL = 1e-6  # As for the full model.
_AT_ONCE = 256  # Models. More would not make the products faster.
_MOST_STEPS = 16  # A model that needs more is so far from the full one that a fit of its own is quicker.
_MOST_HELD = 200  # Coefficients. Likewise.


def without_terms(full: Result, omissions: Sequence[Sequence[Term]], purpose: str) -> list[tuple[float, int]]:
    """For each list of terms, what the log-likelihood loses without them, and how many parameters go.

    What is left must have the parts of each of its interactions.
    """
    fit = full.training_for(purpose).fit
    optimum = fit.optimum
    rises: list[float | None] = [None] * len(omissions)
    # Otherwise dropping a term is not just holding its coefficients at zero.
    is_plain = full.schema.is_hierarchical and not len(fit.aliased) and fit.converged
    held = [np.array([j for term in terms for j in term.columns], np.intp) for terms in omissions]
    if is_plain and optimum is not None and optimum.objective.coordinates.mixing is None:
        held = [full.family.positions(columns, full.schema.width) for columns in held]
        with optimum.objective.source.working():
            rises = [rise for batch in _batches(held) for rise in _rises(optimum, batch)]

    def refitted(terms: Sequence[Term]) -> tuple[float, int]:
        gone = {term.name for term in terms}
        small = refit(full, [term for term in full.schema.terms if term.name not in gone], purpose)
        return full.logliks.fitted - small.logliks.fitted, full.n_parameters - small.n_parameters

    found = tracked(zip(omissions, rises, held, strict=True), "Smaller models", len(omissions))
    return [refitted(terms) if rise is None else (rise, len(positions)) for terms, rise, positions in found]


def _batches(held: list[Array]) -> Iterable[tuple[Array, ...]]:
    return tracked(batched(held, _AT_ONCE, strict=False), "Batches of models", math.ceil(len(held) / _AT_ONCE))


class _Submodel:
    """In coordinates that are zero at the full model's optimum, and in which its Hessian is the identity."""

    def __init__(self, optimum: Optimum, held: Array) -> None:
        self._barred, triangle = np.linalg.qr(optimum.root[held].T)
        self._secants = Secants(None)
        self._last: Point | None = None
        self.x = self._barred @ np.linalg.solve(triangle.T, -optimum.x[held])
        self.least: float | None = None

    def _allowed(self, vector: Array) -> Array:
        return vector - self._barred @ (vector @ self._barred)

    def advance(self, value: float, gradient: Array, goal: float) -> bool:
        """False once it has its `least` value, or has gone astray."""
        point = Point(self.x, value, self._allowed(gradient))
        if not point.finite:
            return False
        if self._last is not None:
            self._secants.learn(self._last, point)
        self._last = point
        step = self._allowed(self._secants.step(point.gradient, np.copy))
        decrement = -float(step @ point.gradient)
        if max(abs(decrement), float(point.gradient @ point.gradient)) <= goal:
            self.least = value - decrement / 2
        self.x = self.x + step
        return self.least is None


def _rises(optimum: Optimum, held: Sequence[Array]) -> list[float | None]:
    """In the loss, with each set of coefficients held at zero. None where that was not found."""
    objective, x, value, root = optimum
    goal = stopping.decrement_goal(_TOL, objective.magnitude(value), 0.0)
    models = [_Submodel(optimum, positions) if len(positions) <= _MOST_HELD else None for positions in held]
    moving = list(filter(None, models))
    for _ in range(_MOST_STEPS):
        if not moving:
            break
        points = x + np.array([model.x for model in moving]) @ root.T
        values, gradients = objective.source.reduce(partial(objective.family.evaluate_many, points))
        found = zip(moving, values.tolist(), gradients @ root, strict=True)
        moving = [model for model, loss, gradient in found if model.advance(loss, gradient, goal)]
    return [None if model is None or model.least is None else max(model.least - value, 0.0) for model in models]
