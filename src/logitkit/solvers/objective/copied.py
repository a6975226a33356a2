"""A small binary objective as plain arrays, for a solver that is compiled whole."""

from typing import NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.families.losses.binomial import compiled_loss
from logitkit.solvers.objective.objective import Objective


class Copied(NamedTuple):
    columns: Array  # A row for each, the constant first.
    loss: int
    y: Array
    weight: Array
    offset: Array

    @classmethod
    def of(cls, objective: Objective) -> Copied | None:
        """None unless each row has the binomial loss of one margin, and all are in memory."""
        if not objective.is_binomial_in_memory:
            return None
        block = objective.source.whole()
        columns = np.ascontiguousarray(block.design.rows(np.arange(block.design.n_rows)).T)
        return cls(columns, compiled_loss().address, *block.response[:3])
