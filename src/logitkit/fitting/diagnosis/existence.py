"""A cheap proof that an unpenalised optimum is finite, which also gives the exact Hessian there.

By Stiemke's lemma the optimum exists exactly when some strictly positive weights balance the rows,
each signed by its outcome. The residuals corrected by one exact Newton step `d` always balance them,
and are positive when `d` moves no row's log-odds by 1 or more. Rounding can fool the bare test,
so it asks for a half, and for a Hessian that is far from singular.
"""

from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.solvers import Control, Solution
from logitkit.solvers.cholesky import MOST_FACTORED, Cholesky, factorise
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.curvature import column_squares, hessian_diagonal
from logitkit.solvers.preconditioning import Preconditioner
from logitkit.solvers.small import solve_small
from logitkit.solvers.truncated import conjugate_gradients

_PROOF = 0.5  # The change in the log-odds that is asked for, in place of 1.
_WORST_CONDITION = 1e-10  # A reciprocal. The step still has about six digits.
_PLAIN = 1e-5  # One at which no search for aliased columns could find a suspect.
_MIXING_ROUNDING = 1e-14  # In the gradient of a combination of columns, beside the lengths of its terms.
_SETTLED = 1e-6  # The Hessian before a step this short serves for the point after it.
_EXACT = 1e-9  # Likewise, where a further step costs next to nothing.
_MOST_STEPS = 4  # Convergence is quadratic here, and the solver has done most of it.
# Where the Hessian is too large to factor: the share of the squared residual that a solve may leave, and the least
# mean curvature of a column. Both tuned.
_RESIDUAL = 1e-6
_LEAST_CURVATURE = 1e-6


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
    for _ in range(_MOST_STEPS):
        point = objective.evaluate(x)
        factor = None
        if objective.size <= MOST_FACTORED:
            factor = factorise(objective.hessian(x))
            step = factor.solve(-point.gradient)
            sound = factor.reciprocal_condition() > _WORST_CONDITION
        else:
            step, sound = _iterative_step(objective, x, point.gradient)
        change = _largest_change(objective, x, step)
        if not (sound and change < _PROOF):
            return Polished(x, point.value, factor, proven=False)
        x = x + step
        if change < _SETTLED:
            break
    proven = factor is None or not _rests_on_rounding(objective, x, factor)
    return Polished(x, point.value + 0.5 * float(step @ point.gradient), factor, proven)


def settle_small(objective: Objective, control: Control, start: Array | None) -> tuple[Solution, Polished] | None:
    """The solve and the proof at once, for a small problem whose columns are plainly independent."""
    solved = solve_small(objective, control, start, most_change=_EXACT) if objective.fixed is None else None
    if solved is None:
        return None
    solution, hessian = solved
    factor = Cholesky(hessian, damp=False)
    if not factor.pivot:
        return None
    root = factor.inverse_root()
    variances = np.vecdot(root, root)
    # Each column's variance inflation, also as if it had not been centred, since then it may vary by rounding alone.
    from_zero = variances[1:] @ np.square(_PLAIN * objective.coordinates.centre) * factor.diagonal[0]
    if not (variances @ factor.diagonal < 1 / _PLAIN and from_zero < 1):
        return None
    return solution, Polished(solution.x, solution.value, factor, proven=True)


def _rests_on_rounding(objective: Objective, x: Array, factor: Cholesky) -> bool:
    """A column that stands in for a nearly aliased one holds rounding error, which can pass for overlap."""
    mixing = objective.coordinates.mixing
    if mixing is None:
        return False
    lengths = np.sqrt(column_squares(objective)[: len(mixing)] * objective.totals.weight / objective.totals.rows)
    for column, terms in enumerate(lengths @ np.abs(mixing), len(mixing)):
        for position in objective.family.positions(np.array([column]), objective.width):
            error = np.eye(1, objective.size, position)[0] * _MIXING_ROUNDING * terms
            if _largest_change(objective, x, factor.solve(objective.without_fixed(error))) >= _PROOF:
                return True
    return False


def _iterative_step(objective: Objective, x: Array, gradient: Array) -> tuple[Array, bool]:
    step, finished = conjugate_gradients(
        lambda vector: objective.hessian_times(x, vector),
        Preconditioner(objective, x),
        -gradient,
        lambda progress: progress.residual < _RESIDUAL,
    )
    # In place of a condition number: no column may have lost nearly all its curvature.
    diagonal = objective.family.runs(hessian_diagonal(objective, x))
    return step, finished and bool((diagonal >= _LEAST_CURVATURE * column_squares(objective)).all())


def _largest_change(objective: Objective, x: Array, step: Array) -> float:
    """In any row's linear predictor."""
    family = objective.family

    def largest(block: Block) -> float:
        changes = family.predictor_changes(step, block.design)
        curvature = family.curvature(x, block)
        # Overlap among the rows that have any curvature proves overlap among all.
        return float((changes if curvature.min() > 0 else changes * (curvature > 0)).max())

    return objective.source.reduce(largest, max)
