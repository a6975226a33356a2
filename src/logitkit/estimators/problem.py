"""X, y and weights, checked and turned into an objective."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.formula.schema import Schema
from logitkit.errors import SettingError
from logitkit.estimators import inputs
from logitkit.families import BINARY, Family
from logitkit.families.multinomial import Multinomial
from logitkit.fitting.penalty import Penalty
from logitkit.matrix import Block, Design, Response
from logitkit.matrix.source import Tally
from logitkit.matrix.sources.memory import InMemory
from logitkit.matrix.storage.device import Device
from logitkit.solvers.base import NotFiniteError
from logitkit.solvers.objective import Objective, build_objective


def family_for(classes: int, has_offset: bool) -> Family:
    if classes > 2 and has_offset:
        raise SettingError(f"offset needs two classes, and y has {classes}.")
    return BINARY if classes == 2 else Multinomial(classes)


@dataclass
class Features:
    X: Any  # As checked, unless it is a frame with factors.
    design: Design
    schema: Schema | None  # For such a frame.
    columns: list[Any] | None

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """X is searched for a bad value only when the arithmetic has shown that there is one."""
        try:
            yield
        except NotFiniteError:
            raise inputs.locate_bad_value(self.X if self.schema is None else np.zeros((1, 1)), self.columns) from None

    def objective(self, response: Response, classes: int, intercept: bool, n_jobs: int | None) -> Objective:
        family = family_for(classes, len(response.offset) > 0)
        block = Block(self.design, response)
        if isinstance(self.design, Device):  # It has its own parallelism.
            return build_objective(InMemory([block], 1, lambda: block, Tally()), family, intercept=intercept)
        source = InMemory.split(block, n_jobs, family.pass_factor)
        return build_objective(source, family, intercept=intercept)

    def penalty(self, l1_ratio: float, standardize: bool, factor: Any, bounds: Any) -> Penalty:
        if factor is not None:
            factor = self._by_column("penalty_factor", factor)
            if not ((factor >= 0) & (factor < np.inf)).all():
                raise SettingError("penalty_factor must be finite and not negative.")
        return Penalty(l1_ratio, standardize, factor, None if bounds is None else self._bounds(bounds))

    def _bounds(self, bounds: Any) -> tuple[Array, Array] | None:
        """A tuple is `(lower, upper)`. A list or array may hold a pair for each column, as in SciPy."""
        pairs = not isinstance(bounds, tuple) and np.shape(np.array(bounds, object)) == (self.design.width - 1, 2)
        ends = list(zip(*bounds, strict=True)) if pairs else bounds
        if not hasattr(ends, "__len__") or len(ends) != 2:
            raise SettingError(
                f"bounds must be (lower, upper), each a number, None or one for each column; got {bounds!r}."
            )
        lower, upper = (self._by_column("bounds", end) for end in ends)
        lower = np.where(np.isnan(lower), -np.inf, lower)
        upper = np.where(np.isnan(upper), np.inf, upper)
        if (crossed := (lower > upper) | (lower == np.inf) | (upper == -np.inf)).any():
            j = crossed.argmax()
            raise SettingError(f"The bounds of column {j} are crossed: lower is {lower[j]:g} and upper {upper[j]:g}.")
        return None if np.isinf([lower, upper]).all() else (lower, upper)

    def _by_column(self, name: str, values: Any) -> Array:
        """A factor's value is given to each of its levels."""
        count = self.design.width - 1
        try:
            array = np.array(values, np.float64)
        except (TypeError, ValueError):
            raise SettingError(f"{name} must hold numbers; got {values!r}.") from None
        if self.schema is not None and array.shape == (len(self.schema.terms),):
            return array.repeat([len(term.columns) for term in self.schema.terms])
        if array.shape not in ((), (count,)):
            raise SettingError(f"{name} needs one value, or one for each of the {count:,} columns; got {array.size}.")
        return np.zeros(count) + array
