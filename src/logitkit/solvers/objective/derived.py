"""One objective from another: on other rows or columns, in other coordinates, or under another penalty."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families import BINARY, Totals
from logitkit.matrix import Block, Design, Source
from logitkit.solvers.objective.objective import Objective
from logitkit.solvers.objective.ridge import Ridge


def on_rows(objective: Objective, source: Source) -> Objective:
    """On other rows, outcomes or weights, with the same columns."""
    return replace(objective, source=source, totals=source.reduce(objective.family.totals, Totals.merge))


def reweighted(objective: Objective, weigh: Callable[[Block], Array]) -> Objective:
    """With each block's weights replaced by `weigh(block)`."""
    return on_rows(objective, objective.source.map(lambda block: block.reweighted(weigh(block))))


def with_ridge(objective: Objective, strength: Array) -> Objective:
    """`strength` has a value for each column."""
    family = objective.family
    strength = np.pad(strength, (0, family.extras)) if family.extras else strength
    return replace(objective, ridge=Ridge(strength, outputs=family.outputs, relative=family.relative))


def with_ridge_of(part: Objective, whole: Objective, columns: Array) -> Objective:
    """`part`, which has some of the columns of `whole`, under the penalty that those have there."""
    return replace(part, ridge=whole.ridge and whole.ridge._replace(strength=whole.ridge.strength[columns]))


def fixing(objective: Objective, coordinates: Array) -> Objective:
    """With more coordinates held at their starting values."""
    if not len(coordinates):
        return objective
    fixed = coordinates if objective.fixed is None else np.union1d(objective.fixed, coordinates)
    return replace(objective, fixed=fixed)


def fixing_columns(objective: Objective, columns: Array) -> Objective:
    """With the coefficients of some columns held, in every output."""
    return fixing(objective, objective.family.positions(columns, objective.width))


def restricted(objective: Objective, columns: Array) -> Objective:
    """On a copy of some columns, in ascending order from the constant."""
    source = objective.source.map(lambda block: Block(block.design.columns(columns), block.response), keep=True)
    positions = objective.family.positions(columns, objective.width)
    held = np.flatnonzero(np.isin(positions, () if objective.fixed is None else objective.fixed))
    coordinates = objective.coordinates._replace(centre=source.centre, occupied=None)
    part = replace(objective, source=source, coordinates=coordinates, fixed=held if len(held) else None)
    return with_ridge_of(part, objective, columns)


def occupying(objective: Objective, occupied: Array) -> Objective:
    """On some columns, with coefficients that are still those of every column."""
    part = restricted(objective, occupied)
    return replace(part, coordinates=part.coordinates._replace(occupied=occupied, full_width=objective.width))


def recentred(objective: Objective, centre: Array) -> Objective:
    """The same model in other coordinates."""
    source = objective.source.map(lambda block: Block(block.design.recentred(centre), block.response))
    return replace(objective, source=source, coordinates=objective.coordinates._replace(centre=centre))


def in_doubles(objective: Objective) -> Objective:
    """On the host, if the rows are on a device that has only singles."""
    if objective.source.rounding == Design.rounding:
        return objective
    return replace(objective, source=objective.source.map(lambda rows: Block(rows.design.in_doubles(), rows.response)))


def uncentred(objective: Objective) -> Objective:
    """As a function of the user's own coefficients."""
    return recentred(objective, np.zeros(objective.width - 1))


def with_every_class(objective: Objective) -> Objective:
    """With coefficients for the first class too. Adding one number to every class's then changes no probability."""
    family = objective.family.with_every_class()
    if family is objective.family:
        return objective
    held = of_columns(objective).fixed
    ridge = None if objective.ridge is None else Ridge(objective.ridge.strength, outputs=family.outputs)
    coordinates = objective.coordinates._replace(outputs=family.outputs)
    full = replace(objective, coordinates=coordinates, family=family, ridge=ridge, fixed=None)
    return full if held is None else fixing_columns(full, held)


def as_written(objective: Objective) -> Objective:
    """The function that a textbook would write down."""
    return with_every_class(uncentred(objective))


def of_columns(objective: Objective) -> Objective:
    """With one coefficient for each column, for questions that concern only the columns and their penalty."""
    if objective.family.is_one_run:
        return objective
    held = np.flatnonzero(~objective.family.runs(objective.free()).any(axis=0))
    return replace(
        objective,
        coordinates=objective.coordinates._replace(outputs=1, extras=0),
        family=BINARY,
        ridge=None if objective.ridge is None else Ridge(objective.ridge.strength[: objective.width]),
        fixed=held if len(held) else None,
    )


def on_columns(objective: Objective, columns: Objective) -> Objective:
    """`objective` on what `of_columns(objective)` has become."""
    family = objective.family
    if family.is_one_run:
        return columns
    free = np.tile(columns.free(), (family.outputs, 1))
    free[:, : objective.width] &= family.runs(objective.free())
    return replace(
        objective,
        source=columns.source,
        coordinates=columns.coordinates._replace(outputs=family.outputs, extras=family.extras),
        ridge=columns.ridge and Ridge(columns.ridge.strength, outputs=family.outputs, relative=family.relative),
        fixed=None if free.all() else np.flatnonzero(~free),
    )


def to_working(objective: Objective, matrix: Array) -> Array:
    """A point of `objective` from the user's coefficients, as `family.matrix` lays them out."""
    x = objective.coordinates.working(objective.family.vector(matrix))
    if objective.fixed is not None and objective.family.outputs == objective.family.classes:
        x[:: objective.width] -= x[0]  # The first class's intercept is held at zero.
    return objective.without_fixed(x)
