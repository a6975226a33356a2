"""How many of the rows fitted are classed rightly, wherever those rows are held."""

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.dataset import Dataset
from logitkit.fitting.methods.base import loss_of
from logitkit.matrix import Block


def accuracy(dataset: Dataset, coef: Array) -> float:
    """The share of the observations whose likeliest class is their own."""
    loss = loss_of(dataset)
    risks = dataset.family.risks()
    x = loss.coordinates.working(coef)

    def right(block: Block) -> float:
        y = block.response.y
        p = risks.probabilities(x, block.design, block.response.offset)
        guess = p.argmax(axis=1)
        share = np.where(guess, y, 1 - y) if p.shape[1] == 2 else guess == y
        return float(block.response.weights() @ share)

    with loss.source.working():
        return loss.source.reduce(right) / loss.totals.weight
