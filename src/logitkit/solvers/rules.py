"""Solvers that follow a learning rate to the letter: their settings, their loop, and the verdict on their steps."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.checks import require, require_choice, require_count
from logitkit._support.progress import tracked
from logitkit.solvers.base import Control, NotFiniteError, Solution, Solver
from logitkit.solvers.history import History
from logitkit.solvers.objective import Objective, Point

_EPOCHS = 100  # By default.
_EPOCHS_WITH_TOL = 10_000  # `tol` is then meant to end the run, and this only bounds it.
_NOISE = 1e-10  # A rise of this share of the loss may be rounding in a long sum ...
_LEAST_RISE = 1e-14  # ... and so may this share of the first loss, once separation has taken the loss near zero.


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


@dataclass(frozen=True)
class Decay:
    """The decaying learning rate `start / (1 + epoch + step) + floor`.

    Epochs and steps both count from 0, the step within its epoch.

    Parameters
    ----------
    start : float
        The first step's rate, less `floor`. It must be positive.
    floor : float, default 0.0
        The rate that is approached.
    """

    start: float
    floor: float = 0.0

    def __post_init__(self) -> None:
        require(_is_positive(self.start), "start", "a positive number", self.start)
        require(self.floor == 0 or _is_positive(self.floor), "floor", "a number, 0 or more", self.floor)


@dataclass(frozen=True)
class Rule(Solver):
    """With a `learning_rate` it does as it is told, on the columns as given. With none it tunes itself."""

    learning_rate: float | Decay | None = None
    epochs: int | None = None  # Passes over the rows: 100 by default, or up to 10,000 with `tol`.
    init: str | Sequence[float] | None = field(default=None, kw_only=True)  # "zeros", "ones", "normal" or values.
    tol: float | None = field(default=None, kw_only=True)  # Stop once the loss changes by less than this share.

    def __post_init__(self) -> None:
        rate = self.learning_rate
        is_valid = rate is None or isinstance(rate, Decay) or _is_positive(rate)
        require(is_valid, "learning_rate", "a positive number or a Decay", rate)
        require(self.tol is None or self.tol == 0 or _is_positive(self.tol), "tol", "a number, 0 or more", self.tol)
        if self.epochs is not None:
            require_count("epochs", self.epochs)
        if isinstance(self.init, str):
            require_choice("init", self.init, "zeros", "ones", "normal")

    @property
    def has_learning_rate(self) -> bool:
        return self.learning_rate is not None

    @abstractmethod
    def _tuned(self, objective: Objective, control: Control, start: Array | None) -> Solution: ...

    @abstractmethod
    def _epochs(self, objective: Objective, point: Point, control: Control, history: History) -> Iterator[Point]:
        """The point after each epoch, without end."""

    @abstractmethod
    def _safe_rate(self, objective: Objective, start: Point) -> float: ...

    def steps_in(self, n_rows: int) -> int:
        """How many steps an epoch has.

        Parameters
        ----------
        n_rows : int
            The rows in the data.

        Returns
        -------
        int
            The steps.
        """
        return 1

    def _rates(self, epoch: int, steps: int) -> Array:
        if isinstance(rate := self.learning_rate, Decay):
            return rate.start / (1.0 + epoch + np.arange(steps)) + rate.floor
        return np.full(steps, rate, np.float64)

    def minimise(self, objective: Objective, control: Control, start: Array | None = None) -> Solution:
        if self.has_learning_rate:
            return self._follow_rate(objective, control, start)
        if start is None and self.init is not None:
            start = objective.coordinates.working(self.initial(objective, control)) * objective.free()
        # Ours is a share of the loss, and a control's the square root of one.
        tol = control.tol if self.tol is None else self.tol**0.5
        return self._tuned(objective, control._replace(tol=tol, max_iter=self.epochs or control.max_iter), start)

    def _follow_rate(self, objective: Objective, control: Control, start: Array | None) -> Solution:
        history = History(objective, control.watch)
        first = point = objective.evaluate(self.initial(objective, control) if start is None else start)
        if not first.finite:
            raise NotFiniteError
        history.record(first)
        limit = self.epochs or control.max_iter or (_EPOCHS if self.tol is None else _EPOCHS_WITH_TOL)
        losses = [first.value]
        epochs = self._epochs(objective, first, control, history)
        for _ in tracked(range(limit), "Epochs", limit):
            reached = next(epochs)
            losses.append(reached.value if reached.finite else math.inf)
            if not reached.finite:
                break
            point = reached
            history.record(point)
            if self.tol is not None and self._has_settled(losses, self.tol):
                break
        failure = self._instability(objective, first, np.array(losses), control)
        return Solution(point.x, point.value, len(losses) - 1, history, failure)

    def initial(self, objective: Objective, control: Control) -> Array:
        """The starting values that `init` describes.

        Parameters
        ----------
        objective : Objective
            The function to be minimised.
        control : Control
            Its `seed` seeds `init="normal"`.

        Returns
        -------
        ndarray
            For each output an intercept and then a slope for each of the user's columns, followed by any thresholds.
        """
        family = objective.family
        width = objective.coordinates.width
        if self.init is None or isinstance(self.init, str):
            runs = np.full((family.outputs, width), 1.0 if self.init == "ones" else 0.0)
            if self.init == "normal":
                runs[:, 1:] = np.random.default_rng(control.seed).standard_normal((family.outputs, width - 1))
        else:
            runs = self._given_values(family.outputs * width, objective.has_intercept).reshape(family.outputs, width)
        if not objective.has_intercept:
            runs[:, 0] = 0.0
        # Thresholds must be in order, so they begin where the family puts them.
        x = family.start(objective.totals, width)
        family.runs(x)[:] = runs
        return x

    def _given_values(self, size: int, has_intercept: bool) -> Array:
        values = np.array(self.init, np.float64).ravel()
        if not has_intercept and len(values) != size:
            values = np.concatenate([[0.0], values])
        is_valid = len(values) == size and bool(np.isfinite(values).all())
        require(is_valid, "init", f"{size} numbers, the intercept first", self.init)
        return values

    def _has_settled(self, losses: list[float], tol: float) -> bool:
        return abs(losses[-2] - losses[-1]) <= tol * losses[-1]

    def _instability(self, objective: Objective, first: Point, losses: Array, control: Control) -> str | None:
        """What went wrong, if the learning rate made the loss blow up or oscillate."""
        late = losses[(len(losses) - 1) // 2 :]
        rises = np.diff(late)
        blew_up = losses[-1] > losses[0] * (1 + self.noise)
        rose_late = (rises > self.noise * late[:-1] + _LEAST_RISE * losses[0]).any()
        if not (blew_up or rose_late):
            return None
        safe_rate = self._safe_rate(objective, first)
        last_rate = self._rates(control.epoch + len(losses) - 2, 1)[0]
        if last_rate <= safe_rate and math.isfinite(losses[-1]):
            return None
        if np.isfinite(late.max()) and (rises < 0).any():
            what = f"oscillates between {late.min():.6g} and {late.max():.6g}"
        else:
            what = f"blew up from {losses[0]:.6g} to {losses[-1]:.6g}"
        unit = 10.0 ** math.floor(math.log10(safe_rate))
        rounded_down = math.floor(safe_rate / unit) * unit
        return (
            f"the loss {what}, because the learning rate is too large (the steps diverge). "
            f"learning_rate={rounded_down:.0e} would be stable, and standardised columns allow more"
        )

    @property
    def noise(self) -> float:
        """The share by which the loss may rise in an epoch without the rate being at fault."""
        return _NOISE
