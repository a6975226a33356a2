"""The route that a solver took."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import DataError
from logitkit.solvers.objective import Objective, Point

_MOST_COEFFICIENTS = 1000  # Beyond this, keeping every iterate could take more memory than the data.


class History:
    """A solver's progress: one entry for the starting point, and one for each iterate that was evaluated.

    A fit makes its own. `len(history)` is the number of entries.

    Parameters
    ----------
    objective : Objective
        The function being minimised. Times and passes are counted from now.
    watch : callable or None, default None
        As in `Control`.
    """

    def __init__(self, objective: Objective, watch: Callable[[Array], None] | None = None) -> None:
        self._watch = watch
        self._family = objective.family
        self._coordinates = objective.coordinates
        self._tally = objective.source.tally
        self._rows = objective.source.n_rows
        self._rows_before = self._tally.rows
        self._began = perf_counter()
        self._entries: list[tuple[float, float, float, float]] = []
        self._route: list[Array] = []

    def record(self, point: Point) -> None:
        """Add an entry.

        Parameters
        ----------
        point : Point
            The iterate, with its value and gradient.
        """
        norm = math.sqrt(point.gradient.dot(point.gradient))
        passes = (self._tally.rows - self._rows_before) / self._rows
        self._entries.append((point.value, norm, perf_counter() - self._began, passes))
        if len(point.x) <= _MOST_COEFFICIENTS + 1 and self._coordinates.occupied is None:
            self._route.append(point.x)
        if self._watch is not None and len(self._entries) > 1:
            self._watch(self._family.centred(self._coordinates.original(point.x)))

    def record_all(self, route: Array, figures: Array) -> None:
        """Add the entries of a solve that was compiled whole. Its time is shared out among its passes.

        Parameters
        ----------
        route : ndarray of shape (n_entries, n_coefficients)
            The iterates.
        figures : ndarray of shape (n_entries, 3)
            The loss, the length of the gradient and the passes at each.
        """
        entries = figures.tolist()
        pace = (perf_counter() - self._began) / entries[-1][2]
        self._entries += [(loss, norm, pace * passes, passes) for loss, norm, passes in entries]
        self._route += list(route)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_watch": None}

    def record_estimate(self, point: Point) -> None:
        """Move the last entry by a last, tiny step that was taken unchecked. The entry keeps its gradient.

        Parameters
        ----------
        point : Point
            Where the step ends, with its estimated value.
        """
        self._entries[-1] = (point.value, *self._entries[-1][1:])
        if self._route:
            self._route[-1] = point.x

    def continuing(self, earlier: History) -> History:
        """Add this history's last entry to an earlier history.

        Parameters
        ----------
        earlier : History
            Of the fit that this one continues. It is changed in place.

        Returns
        -------
        History
            `earlier`, whose time and passes now include these.
        """
        loss, gradient_norm, time, passes = self._entries[-1]
        _, _, earlier_time, earlier_passes = earlier._entries[-1]
        earlier._entries.append((loss, gradient_norm, time + earlier_time, passes + earlier_passes))
        if self._coordinates.width != earlier._coordinates.width:
            earlier._route.clear()
        if self._route and earlier._route:
            coef = self._coordinates.original(self._route[-1])
            earlier._route.append(earlier._coordinates.working(coef))
        return earlier

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"History({len(self)} entries of loss, gradient_norm, time, passes, intercept and coef)"

    @property
    def loss(self) -> Array:
        """The summed log-loss plus the penalty, at each entry."""
        return np.array(self._entries)[:, 0]

    @property
    def gradient_norm(self) -> Array:
        """The length of the gradient at each entry, on the centred columns where the solver centres them."""
        return np.array(self._entries)[:, 1]

    @property
    def time(self) -> Array:
        """Seconds since the solver began, at each entry."""
        return np.array(self._entries)[:, 2]

    @property
    def passes(self) -> Array:
        """Trips through the rows since the solver began, whatever they were for, at each entry."""
        return np.array(self._entries)[:, 3]

    def route(self) -> Array:
        """The intercept and coefficients at each entry.

        Returns
        -------
        ndarray of shape (n_entries, 1 + n_features) or (n_entries, n_outputs, 1 + n_features)
            The intercept comes first. The second shape is for a multinomial model.

        Raises
        ------
        DataError
            If the model has more than 1,000 coefficients, since they are then not kept.
        """
        if not self._route:
            raise DataError(f"The route is kept only for up to {_MOST_COEFFICIENTS:,} coefficients, and no new levels.")
        route = self._coordinates.original(np.array(self._route).T).T
        width = self._coordinates.width
        return route[:, :width] if self._coordinates.outputs == 1 else route.reshape(len(route), -1, width)

    @property
    def intercept(self) -> Array | None:
        """The intercept at each entry. None for models of more than 1,000 coefficients."""
        return self.route()[..., 0] if self._route else None

    @property
    def coef(self) -> Array | None:
        """The slopes, a row for each entry. None for models of more than 1,000 coefficients."""
        return self.route()[..., 1:] if self._route else None
