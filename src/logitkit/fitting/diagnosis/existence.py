"""A cheap proof that an unpenalised optimum is finite, which also gives the exact Hessian there.

By Stiemke's lemma the optimum exists exactly when some strictly positive weights balance the rows,
each signed by its outcome. The residuals corrected by one exact Newton step `d` always balance them,
and are positive when `d` moves no row's log-odds by 1 or more. Rounding can fool the bare test,
so it asks for a half, and for a Hessian that is far from singular.
"""

from typing import NamedTuple

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.solvers.cholesky import MOST_FACTORED, Cholesky, factorise
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.curvature import column_squares, hessian_diagonal, preconditioner
from logitkit.solvers.truncated import conjugate_gradients

_PROOF = 0.5
_WORST_CONDITION = 1e-10
_SETTLED = 1e-6  # The Hessian before a step this short serves for the point after it.


class Polished(NamedTuple):
    x: Array
    value: float
    factor: Cholesky | None  # Of the exact Hessian, unless that is too large to hold.
    proven: bool


class Optimum(NamedTuple):
    """An optimum with its rows, in working coordinates: what robust errors and profiles start from."""

    objective: Objective
    x: Array
    value: float
    root: Array  # `root @ root.T` is the inverse Hessian.


def polish(objective: Objective, x: Array) -> Polished:
    """Polish a converged `x` by exact Newton steps, and say whether they prove that it is finite."""
    for _ in range(4):
        point = objective.evaluate(x)
        factor = None
        if objective.size <= MOST_FACTORED:
            factor = factorise(objective.hessian(x))
            step = factor.solve(-point.gradient)
            sound = factor.reciprocal_condition() > _WORST_CONDITION
        else:
            step, sound = _iterative_step(objective, x, point.gradient)
        swing = _largest_swing(objective, x, step)
        if not (sound and swing < _PROOF):
            return Polished(x, point.value, factor, False)
        x = x + step
        if swing < _SETTLED:
            break
    return Polished(x, point.value + 0.5 * float(step @ point.gradient), factor, True)


def _iterative_step(objective: Objective, x: Array, gradient: Array) -> tuple[Array, bool]:
    step, finished = conjugate_gradients(
        lambda vector: objective.hessian_times(x, vector),
        preconditioner(objective, x),
        -gradient,
        lambda progress: progress.residual < 1e-6,
    )
    # In place of a condition number: no column may have lost nearly all its curvature.
    plain = column_squares(objective)
    outputs = objective.family.outputs
    diagonal = hessian_diagonal(objective, x)[: outputs * objective.width].reshape(outputs, -1)
    return step, finished and bool((diagonal >= 1e-6 * plain).all())


def _largest_swing(objective: Objective, x: Array, step: Array) -> float:
    family = objective.family

    def largest(block: Block) -> float:
        swings = family.predictor_changes(step, block.design)
        curvature = family.curvature(x, block)
        # Overlap among the rows that have any curvature proves overlap among all.
        return float((swings if curvature.min() > 0 else swings * (curvature > 0)).max())

    return objective.source.reduce(largest, max)
