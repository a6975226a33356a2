"""What a family can do if it gives absolute risks, and not only odds ratios."""

from abc import ABC, abstractmethod

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree
from logitkit.matrix import Design


class Risks(ABC):
    @abstractmethod
    def probabilities(self, coef: Array, design: Design, offset: Array) -> Array:
        """A column for each class."""

    @abstractmethod
    def risk_gradients(self, coef: Array, design: Design, offset: Array, weight: Array) -> Array:
        """For each class, the gradient of its probability summed over the rows with `weight`."""

    @abstractmethod
    def inverse_link(self, coef: Array) -> list[Tree]:
        """Each class's probability, for export.

        The leaf `("score", k)` is the linear predictor from row k of `Family.matrix`, and `("softmax", k)` is its
        share of the softmax of them all. The operation `"sigmoid"` takes one operand.
        """
