"""How many of the rows fitted are classed rightly, wherever those rows are held."""

import numpy as np

from logitkit._support.arrays import Array
from logitkit.matrix import Block
from logitkit.solvers.objective import Objective


def accuracy(objective: Objective, coef: Array) -> float:
    """The share of the observations whose likeliest class is their own."""
    family = objective.family
    x = objective.coordinates.working(coef)

    def right(block: Block) -> float:
        y = block.response.y
        guess = family.risks().probabilities(x, block.design, block.response.offset).argmax(axis=1)
        return float(block.response.weights() @ (np.where(guess, y, 1 - y) if family.classes == 2 else guess == y))

    with objective.source.working():
        return objective.source.reduce(right) / objective.totals.weight
