"""The route that a solver took."""

import math
from time import perf_counter

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import DataError
from logitkit.solvers.objective import Objective, Point

_MOST_COEFFICIENTS = 1000  # Beyond this, keeping every iterate could take more memory than the data.


class History:
    """One entry for the starting point and one for each iterate at which the objective was evaluated."""

    def __init__(self, objective: Objective) -> None:
        self._coordinates = objective.coordinates
        self._tally = objective.source.tally
        self._rows = objective.source.n_rows
        self._rows_before = self._tally.rows
        self._began = perf_counter()
        self._entries: list[tuple[float, float, float, float]] = []
        self._route: list[Array] = []

    def record(self, point: Point) -> None:
        norm = math.sqrt(point.gradient.dot(point.gradient))
        passes = (self._tally.rows - self._rows_before) / self._rows
        self._entries.append((point.value, norm, perf_counter() - self._began, passes))
        if len(point.x) <= _MOST_COEFFICIENTS + 1:
            self._route.append(point.x)

    def record_estimate(self, point: Point) -> None:
        """The last, tiny step is taken unchecked, so it moves the last entry, which keeps its gradient."""
        self._entries[-1] = (point.value, *self._entries[-1][1:])
        if self._route:
            self._route[-1] = point.x

    def continuing(self, earlier: "History") -> "History":
        """`earlier`, extended by where this one ended."""
        loss, gradient_norm, time, passes = self._entries[-1]
        _, _, earlier_time, earlier_passes = earlier._entries[-1]
        earlier._entries.append((loss, gradient_norm, time + earlier_time, passes + earlier_passes))
        if self._route:
            coef = self._coordinates.original(self._route[-1])
            earlier._route.append(earlier._coordinates.working(coef))
        return earlier

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"History({len(self)} entries of loss, gradient_norm, time, passes, intercept and coef)"

    @property
    def loss(self) -> Array:
        """The summed log-loss plus the penalty."""
        return np.array(self._entries)[:, 0]

    @property
    def gradient_norm(self) -> Array:
        """The length of its gradient, on the centred columns where the solver centres them."""
        return np.array(self._entries)[:, 1]

    @property
    def time(self) -> Array:
        """Seconds since the solver began."""
        return np.array(self._entries)[:, 2]

    @property
    def passes(self) -> Array:
        """Trips through the rows since the solver began, whatever each was for."""
        return np.array(self._entries)[:, 3]

    def route(self) -> Array:
        """The intercept and coefficients, a row for each entry; for several classes, a matrix."""
        if not self._route:
            raise DataError(f"The route is kept only for models of up to {_MOST_COEFFICIENTS:,} coefficients.")
        route = self._coordinates.original(np.array(self._route).T).T
        width = self._coordinates.width
        return route[:, :width] if self._coordinates.outputs == 1 else route.reshape(len(route), -1, width)

    @property
    def intercept(self) -> Array | None:
        """None for models of more than 1,000 coefficients."""
        return self.route()[..., 0] if self._route else None

    @property
    def coef(self) -> Array | None:
        """A row for each entry. None for models of more than 1,000 coefficients."""
        return self.route()[..., 1:] if self._route else None
