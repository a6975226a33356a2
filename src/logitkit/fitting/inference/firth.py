"""Firth's method: the log-likelihood plus half the log-determinant of the information, which always has a maximum."""

from dataclasses import dataclass, fields

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import BINARY
from logitkit.families.binary import margins
from logitkit.matrix import Block
from logitkit.solvers.cholesky import factorise
from logitkit.solvers.objective import Objective, Point


@dataclass(slots=True)
class FirthObjective(Objective):
    """Its `hessian` is the likelihood's, which is near enough for quasi-Newton steps."""

    whole: Objective | None = None  # Whose information is meant, whatever else is held fixed in this one.

    @classmethod
    def of(cls, objective: Objective) -> "FirthObjective":
        return cls(**{field.name: getattr(objective, field.name) for field in fields(objective)}, whole=objective)

    def evaluate(self, x: Array) -> Point:
        assert self.whole is not None
        point = self.whole.evaluate(x)
        factor = factorise(self.whole.hessian(x), damp=False)
        if not factor.pivot:
            return Point(x, np.inf, np.full(len(x), np.nan))
        root = factor.inverse_root() * self.whole.free()

        def pull(block: Block) -> Array:
            leverage = BINARY.curvature(x, block) * block.design.squared_lengths(root)
            return block.design.transposed(leverage * np.tanh(0.5 * margins(x, block)))

        gradient = point.gradient + 0.5 * self.source.reduce(pull)
        return Point(x, point.value - 0.5 * factor.log_determinant(), self.without_fixed(gradient))
