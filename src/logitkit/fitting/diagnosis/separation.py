"""Separation: a direction in which no row's fit gets worse and some rows' fit gets better without end.

A solver has already run far along any such direction, so the rows that it fits almost perfectly are
the suspects. If the other rows overlap, a separating direction must be zero on all of them, which
usually leaves none or a few dimensions to search. The solver's own direction is tried there first,
and then a linear programme (Konis 2007) that takes in rows only as they are violated.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import binary
from logitkit.fitting.diagnosis.cone import Cone
from logitkit.fitting.diagnosis.constraints import (
    ROUNDING,
    ZERO,
    InconclusiveError,
    agreement,
    count_rows,
    scaled,
    separates,
    side_of,
    violated,
)
from logitkit.fitting.diagnosis.existence import Polished, polish
from logitkit.fitting.diagnosis.rank import Rank, condition
from logitkit.matrix import Block
from logitkit.solvers import Auto, Control
from logitkit.solvers.cholesky import MOST_FACTORED
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import reweighted

_SUSPECT_MARGIN = 10.0  # Log-odds in favour of a row's own outcome. A wrong guess costs only time.
_LIMIT_MARGIN = 36.0  # Here a probability is 0 or 1 to double precision.
LIMIT_CONTROL = Control(tol=1e-7)  # For the rows that are not separated: tight, so that polishing can prove it.
_MOST_SEARCHED = 1000  # Columns, for those that split the outcomes by themselves, which takes dense copies of the rows.

# For the linear programme.
_FEASIBILITY = 1e-10  # The tightest tolerance that HiGHS accepts.
_ROUNDS = 200  # Only against cycling, after which the search is inconclusive.


class Separation(NamedTuple):
    complete: bool
    rows: int  # That are predicted perfectly.
    signs: Array  # For each coefficient: 1 or -1 if it is infinite, NaN if it could run either way, otherwise 0.
    splitters: Array  # The coefficients whose columns each split the outcomes completely by themselves.
    unbounded: Array | None = None  # As in `Undetermined`.
    opposed: Array | None = None  # As `Cone.opposed_parts` gives them.


class Limit(NamedTuple):
    separation: Separation
    x: Array  # Centred coefficients so far along the direction that the probabilities are at their limits.
    rest: Objective  # The rows that are not separated, which alone determine the finite terms.
    polished: Polished | None  # Theirs, if there are any.
    held: Array  # Coefficients that, once fixed, leave those rows a unique optimum.


def find_limit(whole: Rank, x: Array, keep: bool = False) -> Limit | None:
    """The limit of the fit if the data is separated. `x` is where a solver of `whole.objective` stopped.

    With `keep`, the limit is approached from `x` itself, and not from the optimum of the other rows.
    """
    objective = whole.objective
    centred = objective.coordinates.unmixed(x)
    if count_rows(objective, partial(separates, centred)) == objective.totals.rows:
        return _limit(whole, centred, x, keep)

    def suspected(block: Block) -> Array:
        return side_of(block) * binary.margins(x, block) > _SUSPECT_MARGIN

    rest, polished = _fit_without(objective, suspected, x)
    if polished is not None and polished.proven and rest.conclusive:
        space = rest.null
        guess = space @ centred[rest.dropped] if len(rest.dropped) else space.sum(axis=1)
    elif objective.size <= MOST_FACTORED:
        space = _every_direction(objective)
        guess = centred
    else:
        raise InconclusiveError
    direction = _widest_direction(objective, space, guess, whole.lengths) if space.size else None
    return None if direction is None else _limit(whole, direction, x, keep)


def _every_direction(objective: Objective) -> Array:
    return objective.coordinates.unmixed(np.eye(objective.size)[:, objective.free()])


def _fit_without(objective: Objective, left_out: Callable[[Block], Array], x: Array) -> tuple[Rank, Polished | None]:
    rest = reweighted(objective, lambda block: block.response.weights() * ~left_out(block))
    if rest.totals.rows == 0:
        width = rest.coordinates.width
        return Rank(rest, null=np.empty((width, 0)), dropped=np.empty(0, np.intp), lengths=np.zeros(width)), None
    rank = condition(rest, probe=x)
    start = np.pad(x, (0, rank.objective.size - len(x)))
    solution = Auto().minimise(rank.objective, LIMIT_CONTROL, start)
    return rank, polish(rank.objective, solution.x)


def _widest_direction(objective: Objective, space: Array, guess: Array, lengths: Array) -> Array | None:
    """The direction in `space` that separates the most rows, if any separates one."""
    space = scaled(objective, space, lengths)
    feasible = count_rows(objective, lambda block: agreement(guess, block) < 0) == 0
    direction = guess if feasible else np.zeros(len(space))
    separated = count_rows(objective, partial(separates, direction))
    programme = _Programme(objective, space)
    while separated < objective.totals.rows:
        step = programme.best_direction(direction)
        scale = np.abs(direction * lengths).max()
        wider = step + (direction * (np.abs(step * lengths).max() / scale) if scale else 0.0)
        count = count_rows(objective, partial(separates, wider))
        if count <= separated:
            break
        direction = wider
        separated = count
    return direction if separated else None


class _Programme:
    """Maximise the open rows' total signed margin, with no row's negative, over a box in `space`."""

    def __init__(self, objective: Objective, space: Array) -> None:
        self._objective = objective
        self._space = space
        self._constraints = np.empty((0, space.shape[1]))

    def best_direction(self, found: Array) -> Array:
        """Rows are open unless `found` separates them already."""

        def totals(block: Block) -> tuple[Array, Array]:
            side = side_of(block) * ~separates(found, block)
            return block.design.transposed(side), block.design.transposed(np.abs(side), 2)

        sums, squares = (total[: len(self._space)] for total in self._objective.source.reduce(totals))
        gain = sums @ self._space
        gain[np.abs(gain) <= ROUNDING * np.sqrt(squares @ self._space**2)] = 0.0
        if not gain.any():
            return np.zeros(len(self._space))
        from scipy.optimize import linprog

        options = {"primal_feasibility_tolerance": _FEASIBILITY, "dual_feasibility_tolerance": _FEASIBILITY}
        cost = -gain / np.abs(gain).max()
        for _ in range(_ROUNDS):
            rows = self._constraints
            result = linprog(cost, A_ub=-rows, b_ub=np.zeros(len(rows)), bounds=(-1, 1), options=options)
            if not result.success:
                break
            direction = self._space @ np.where(np.abs(result.x) > ZERO, result.x, 0.0)
            new = violated(self._objective, self._space, direction)
            # Rows that the programme already accepts are within its tolerance.
            new = new[new @ result.x < -2 * _FEASIBILITY]
            if not len(new):
                return direction
            self._constraints = np.vstack([rows, np.unique(new, axis=0)])
        raise InconclusiveError


def _limit(whole: Rank, direction: Array, x: Array, keep: bool) -> Limit | None:
    objective = whole.objective
    coordinates = whole.objective.coordinates
    separated = partial(separates, direction)
    rest, polished = _fit_without(objective, separated, x)
    if polished is None:
        infinite = np.setdiff1d(coordinates.owners()[objective.free()], whole.dropped)
        finite = np.zeros(len(direction))
        # Beyond that size the space would not fit in memory, and no sign is sought.
        space = _every_direction(objective) if objective.size <= MOST_FACTORED else None
    else:
        infinite = rest.involved()
        finite = rest.objective.coordinates.unmixed(polished.x)
        space = rest.null if objective.size <= MOST_FACTORED else None
        if not len(infinite):  # The overlap was finer than the programme's tolerance.
            return None
        if objective.size > MOST_FACTORED:  # Aliased columns were not fixed, so they share the null space.
            emptied = np.flatnonzero((rest.lengths == 0) & (whole.lengths > 0))
            infinite = np.union1d(np.setdiff1d(infinite, whole.involved()), emptied)

    if keep:
        finite = coordinates.unmixed(x)

    def distance(block: Block) -> float:
        rows = separated(block)
        side = side_of(block)
        margin = side * binary.margins(coordinates.padded(finite), block)
        speed = side * block.design.margins(coordinates.padded(direction))
        return float(np.max((_LIMIT_MARGIN - margin[rows]) / speed[rows], initial=0.0))

    limit = finite + objective.source.reduce(distance, max) * direction
    complete = polished is None
    signs = np.zeros(len(direction))
    signs[infinite] = np.nan
    opposed = None
    if space is not None:
        cone = Cone(objective, scaled(objective, space, whole.lengths), direction)
        signs[infinite] = cone.signs(infinite)
        opposed = None if complete else cone.opposed_parts()
    separation = Separation(
        complete=complete,
        rows=objective.totals.rows - rest.objective.totals.rows,
        signs=signs,
        splitters=_splitters(objective) if complete and objective.size <= _MOST_SEARCHED else np.empty(0, np.intp),
        unbounded=None if complete else rest._replace(objective=objective, lengths=whole.lengths).probe(),
        opposed=opposed,
    )
    return Limit(separation, limit, rest.objective, polished, rest.dropped)


def _splitters(objective: Objective) -> Array:
    def extremes(block: Block) -> Array:
        """The greatest of each column and of its negative, among the events and among the rest."""
        side = side_of(block)
        greatest = np.full((2, 2, block.design.width), -np.inf)
        for k, outcome in enumerate((1, -1)):
            for rows in block.design.tiles(np.flatnonzero(side == outcome)):
                values = block.design.rows(rows)
                ends = values.max(axis=0, initial=-np.inf), -values.min(axis=0, initial=np.inf)
                greatest[k] = np.maximum(greatest[k], ends)
        return greatest

    events, others = objective.source.reduce(extremes, lambda a, b: np.maximum(a, b))
    splits = (events + others[::-1] < 0).any(axis=0)
    return np.flatnonzero(splits[: objective.coordinates.width])
