"""The route that a solver took."""

import math
from time import perf_counter

import numpy as np

from logitkit.arrays import Array
from logitkit.objective import Coordinates, Point

_MOST_COEFFICIENTS = 1000


class History:
    """One entry for the starting point and one for each iterate at which the objective was evaluated."""

    def __init__(self, coordinates: Coordinates) -> None:
        self._coordinates = coordinates
        self._began = perf_counter()
        self._entries: list[tuple[float, float, float]] = []
        self._route: list[Array] = []

    def record(self, point: Point) -> None:
        norm = math.sqrt(point.gradient.dot(point.gradient))
        self._entries.append((point.value, norm, perf_counter() - self._began))
        if len(point.x) <= _MOST_COEFFICIENTS + 1:
            self._route.append(point.x)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"History({len(self)} entries of loss, gradient_norm, time, intercept and coef)"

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
    def intercept(self) -> Array | None:
        """None for models of more than 1,000 coefficients."""
        return self._coordinates.original(np.array(self._route).T)[0] if self._route else None

    @property
    def coef(self) -> Array | None:
        """A row for each entry. None for models of more than 1,000 coefficients."""
        return self._coordinates.original(np.array(self._route).T)[1:].T if self._route else None
