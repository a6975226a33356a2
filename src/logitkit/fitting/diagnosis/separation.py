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
from logitkit.fitting.diagnosis.existence import Polished, polish
from logitkit.fitting.diagnosis.rank import Rank, condition
from logitkit.matrix import Block
from logitkit.solvers import Auto, Control
from logitkit.solvers.cholesky import MOST_FACTORED
from logitkit.solvers.objective import Objective
from logitkit.solvers.objective.derived import reweighted
from logitkit.solvers.objective.guards import TINY

_SUSPECT_MARGIN = 10.0  # Log-odds in favour of a row's own outcome. A wrong guess costs only time.
_LIMIT_MARGIN = 36.0  # Here a probability is 0 or 1 to double precision.
_ROUNDING = 1e-9  # Of a margin, beside the size of its terms.
LIMIT_CONTROL = Control(tol=1e-7)  # For the rows that are not separated: tight, so that polishing can prove it.
_MOST_SEARCHED = 1000  # Columns, for those that split the outcomes by themselves, which takes dense copies of the rows.

# For the linear programme.
_FEASIBILITY = 1e-10  # The tightest tolerance that HiGHS accepts.
_ZERO = 1e-12  # An entry of its solution, or of a constraint beside its terms, that is only rounding.
_ROUNDS = 200  # Only against cycling, after which the search is inconclusive.
# A round takes in this many of the worst rows, and as many again from the rest. A vertex needs one a dimension. Tuned.
_LEAST_NEW_ROWS = 50
_NEW_ROWS_PER_DIMENSION = 2


class Separation(NamedTuple):
    complete: bool
    rows: int  # That are predicted perfectly.
    signs: Array  # For each coefficient, intercept first: 1 or -1 if it is infinite, otherwise 0.
    splitters: Array  # The coefficients whose columns each split the outcomes completely by themselves.


class Limit(NamedTuple):
    separation: Separation
    x: Array  # Centred coefficients so far along the direction that the probabilities are at their limits.
    rest: Objective  # The rows that are not separated, which alone determine the finite terms.
    polished: Polished | None  # Theirs, if there are any.
    held: Array  # Coefficients that, once fixed, leave those rows a unique optimum.


class InconclusiveError(Exception):
    """The search could neither find a separating direction nor rule one out."""


def find_limit(whole: Rank, x: Array, keep: bool = False) -> Limit | None:
    """The limit of the fit if the data is separated. `x` is where a solver of `whole.objective` stopped.

    With `keep`, the limit is approached from `x` itself, and not from the optimum of the other rows.
    """
    objective = whole.objective
    centred = objective.coordinates.unmixed(x)
    if _count(objective, partial(_separates, centred)) == objective.totals.rows:
        return _limit(whole, centred, x, keep)

    def suspected(block: Block) -> Array:
        return _side(block) * binary.margins(x, block) > _SUSPECT_MARGIN

    rest, polished = _fit_without(objective, suspected, x)
    if polished is not None and polished.proven and rest.conclusive:
        space = rest.null
        guess = space @ centred[rest.dropped] if len(rest.dropped) else space.sum(axis=1)
    elif objective.size <= MOST_FACTORED:
        space = objective.coordinates.unmixed(np.eye(objective.size)[:, objective.free()])
        guess = centred
    else:
        raise InconclusiveError
    direction = _widest_direction(objective, space, guess, whole.lengths) if space.size else None
    return None if direction is None else _limit(whole, direction, x, keep)


def _side(block: Block) -> Array:
    """1 for an event, -1 for a non-event, and 0 for a row that holds both or has no weight."""
    y = block.response.y
    side = (y == 1).astype(np.float64) - (y == 0)
    return np.where(block.response.weights() > 0, side, 0.0)


def _agreement(direction: Array, block: Block) -> Array:
    """How far `direction` favours each row's outcome, beside the size of its terms; 0 within rounding."""
    direction = np.pad(direction, (0, block.design.width - len(direction)))
    margin = block.design.margins(direction)
    margin /= np.sqrt(block.design.margins(direction * direction, 2)) + TINY
    margin[(np.abs(margin) < _ROUNDING) | (block.response.weights() == 0)] = 0.0
    side = _side(block)
    return np.where(side == 0, -np.abs(margin), side * margin)


def _separates(direction: Array, block: Block) -> Array:
    return _agreement(direction, block) > 0


def _count(objective: Objective, test: Callable[[Block], Array]) -> int:
    return objective.source.reduce(lambda block: int(np.count_nonzero(test(block))))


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
    sizes = np.linalg.norm(space * lengths[:, None], axis=0)
    space = space / np.where(sizes > 0, sizes, 1.0) * objective.totals.weight**0.5
    feasible = _count(objective, lambda block: _agreement(guess, block) < 0) == 0
    direction = guess if feasible else np.zeros(len(space))
    separated = _count(objective, partial(_separates, direction))
    programme = _Programme(objective, space)
    while separated < objective.totals.rows:
        step = programme.best_direction(direction)
        scale = np.abs(direction * lengths).max()
        wider = step + (direction * (np.abs(step * lengths).max() / scale) if scale else 0.0)
        count = _count(objective, partial(_separates, wider))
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
            side = _side(block) * ~_separates(found, block)
            return block.design.transposed(side), block.design.transposed(np.abs(side), 2)

        sums, squares = (total[: len(self._space)] for total in self._objective.source.reduce(totals))
        gain = sums @ self._space
        gain[np.abs(gain) <= _ROUNDING * np.sqrt(squares @ self._space**2)] = 0.0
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
            direction = self._space @ np.where(np.abs(result.x) > _ZERO, result.x, 0.0)
            violated = self._objective.source.reduce(
                partial(self._violated, self._space, direction), lambda *parts: np.vstack(parts)
            )
            # Rows that the programme already accepts are within its tolerance.
            violated = violated[violated @ result.x < -2 * _FEASIBILITY]
            if not len(violated):
                return direction
            self._constraints = np.vstack([rows, np.unique(violated, axis=0)])
        raise InconclusiveError

    @staticmethod
    def _violated(space: Array, direction: Array, block: Block) -> Array:
        """Constraints from a sample of the rows that `direction` fits worse, the worst included."""
        agreement = _agreement(direction, block)
        rows = np.flatnonzero(agreement < 0)
        rows = rows[np.argsort(agreement[rows])]
        most = _LEAST_NEW_ROWS + _NEW_ROWS_PER_DIMENSION * space.shape[1]
        rows = np.concatenate([rows[:most], rows[most :: 1 + len(rows) // most]])
        values = block.design.rows(rows)[:, : len(space)]
        constraints = values @ space
        constraints[np.abs(constraints) <= _ZERO * (np.abs(values) @ np.abs(space))] = 0.0
        constraints *= -np.sign(values @ direction)[:, None]
        return constraints / (np.abs(constraints).max(axis=1, keepdims=True) + TINY)


def _limit(whole: Rank, direction: Array, x: Array, keep: bool) -> Limit | None:
    objective = whole.objective
    coordinates = whole.objective.coordinates
    separated = partial(_separates, direction)
    rest, polished = _fit_without(objective, separated, x)
    if polished is None:
        infinite = np.setdiff1d(coordinates.owners()[objective.free()], whole.dropped)
        finite = np.zeros(len(direction))
    else:
        infinite = rest.involved()
        finite = rest.objective.coordinates.unmixed(polished.x)
        if not len(infinite):  # The overlap was finer than the programme's tolerance.
            return None
        if objective.size > MOST_FACTORED:  # Aliased columns were not fixed, so they share the null space.
            emptied = np.flatnonzero((rest.lengths == 0) & (whole.lengths > 0))
            infinite = np.union1d(np.setdiff1d(infinite, whole.involved()), emptied)

    if keep:
        finite = coordinates.unmixed(x)

    def distance(block: Block) -> float:
        rows = separated(block)
        side = _side(block)
        margin = side * binary.margins(coordinates.padded(finite), block)
        speed = side * block.design.margins(coordinates.padded(direction))
        return float(np.max((_LIMIT_MARGIN - margin[rows]) / speed[rows], initial=0.0))

    limit = finite + objective.source.reduce(distance, max) * direction
    heading = coordinates.original(coordinates.padded(direction))
    reached = coordinates.original(coordinates.padded(limit))
    signs = np.zeros(len(direction))
    signs[infinite] = np.copysign(1.0, np.where(heading != 0, heading, reached))[infinite]
    complete = polished is None
    splitters = _splitters(objective) if complete and objective.size <= _MOST_SEARCHED else np.empty(0, np.intp)
    rows = objective.totals.rows - rest.objective.totals.rows
    return Limit(Separation(complete, rows, signs, splitters), limit, rest.objective, polished, rest.dropped)


def _splitters(objective: Objective) -> Array:
    def extremes(block: Block) -> Array:
        """The greatest of each column and of its negative, among the events and among the rest."""
        side = _side(block)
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
