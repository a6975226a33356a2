"""What every kind of outcome can do."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import SettingError
from logitkit.families.layout import Layout
from logitkit.families.risks import Risks
from logitkit.families.sketch import Sketch
from logitkit.families.totals import Totals
from logitkit.matrix import Block, Design
from logitkit.matrix.matrices import dense, scale_rows


class Family(Layout, ABC):
    """Other code asks what a family can do, and never which one it is."""

    name: str  # In summaries and model files.
    description: str  # In refusals.
    why_empty = "being zero in every row"  # What is said of a column that holds no information.

    independent_rows = True  # Whether any subset of the rows makes a problem of the same kind.
    has_products = True  # Whether a Hessian-vector product is cheaper than a Hessian.
    has_leverage = False  # Whether a row has one binomial variance, as HC3, influence and Firth's method need.
    has_canonical_link = False  # Whether a row's gradient is `(p - y) x`, as stochastic steps and penalties assume.
    takes_offset = True
    is_single = False  # Whether its passes are in single precision.
    pass_factor = gram_factor = 1.0  # Costs, as multiples of the design's.

    def require(self, able: bool, what: str) -> None:
        """Refuse a setting or a result by name."""
        if not able:
            raise SettingError(f"{what} does not apply to {self.description}.")

    @property
    def gives_risks(self) -> bool:
        return isinstance(self, Risks)

    def risks(self) -> Risks:
        if not isinstance(self, Risks):
            raise SettingError(f"There are no absolute risks in {self.description}.")
        return self

    def with_every_class(self) -> Family:
        """With coefficients for the first class too, where each class has its own."""
        return self

    def against_first_class(self) -> Family:
        """The inverse of `with_every_class`."""
        return self

    def in_singles(self) -> Family:
        """With its passes in single precision, where those are matrix products."""
        return self

    def totals(self, block: Block) -> Totals:
        y, weight, offset = block.response[:3]
        if not len(weight):
            counts = self._by_class(y, None)
            return Totals(len(y), len(y), 1.0, float(offset.sum()) if len(offset) else 0.0, counts, counts)
        used = weight > 0
        return Totals(
            rows=int(np.count_nonzero(used)),
            weight=float(weight.sum()),
            least_weight=float(weight.min(where=used, initial=math.inf)),
            offset=float(offset @ weight) if len(offset) else 0.0,
            class_rows=self._by_class(y, used * 1.0),
            class_weights=self._by_class(y, weight),
        )

    def _by_class(self, y: Array, weight: Array | None) -> tuple[float, ...]:
        return tuple(np.bincount(y.astype(np.intp), weight, self.classes).tolist())

    def memo(self, x: Array, block: Block) -> Any:
        """What `evaluate` noted of each row at `x`."""
        # On a worker the same coefficients arrive as a new array.
        while (memo := block.memo) is None or not (memo[0] is x or np.array_equal(memo[0], x)):
            self.evaluate(x, block)
        return memo[1]

    @abstractmethod
    def start(self, totals: Totals, width: int) -> Array:
        """The model with no predictors."""

    @abstractmethod
    def evaluate(self, x: Array, block: Block) -> tuple[float, Array]:
        """The loss and its gradient."""

    def evaluate_many(self, points: Array, block: Block) -> tuple[Array, Array]:
        """As `evaluate`, at each row of `points`."""
        values, gradients = zip(*(self.evaluate(x, block) for x in points), strict=True)
        return np.array(values), np.array(gradients)

    def gradients(self, points: Array, block: Block) -> Array:
        """At several points, each of which is a row, and mostly zero."""
        return self.evaluate_many(points, block)[1]

    @abstractmethod
    def curvature(self, x: Array, block: Block) -> Array:
        """Each row's second derivative with respect to its linear predictor, or their sum if it has several."""

    @abstractmethod
    def hessian(self, x: Array, sketch: Sketch | None, block: Block) -> Array: ...

    def hessian_times(self, x: Array, vector: Array, block: Block) -> Array:
        return self.hessian(x, None, block) @ vector

    def moments(self, x: Array, power: int | None, block: Block) -> Array:
        """The columns, raised to `power`, summed with the curvature of each row of `matrix`."""
        return block.design.transposed(self.curvature(x, block), power)[None]

    def output_curvatures(self, x: Array, block: Block, rows: Array, weight: Array) -> tuple[Array, Array]:
        """How the curvature of some rows is shared among the rows of `matrix`.

        Each one's shares, and the sum with `weight` of their Hessians in the linear predictors, each of trace 1.
        """
        return np.ones((len(rows), 1)), np.full((1, 1), weight.sum())

    def predictor_changes(self, step: Array, design: Design) -> Array:
        """The most that `step` changes any of each row's log-odds."""
        return np.abs(design.margins(step))

    def scores(self, x: Array, block: Block) -> Any:
        """Each row's gradient, as a dense or sparse matrix. Only `independent_rows` have one."""
        raise NotImplementedError

    def score_products(self, x: Array, factor: Array, block: Block) -> Array:
        """The outer product of each row's gradient with itself, summed with `factor`."""
        total = np.zeros((len(x), len(x)))
        for rows, part in block.parts():
            scores = scale_rows(self.scores(x, part), np.sqrt(factor[rows]))
            total += dense(scores.T @ scores)
        return total

    # A function of a block that gives a matrix `A`, such that the loss falls without end along `d` exactly when
    # `A d >= 0` and `A d != 0`. None where the rows, signed by their outcomes, are that matrix already.
    comparisons: Any = None

    def rivals(self, block: Block, n_comparisons: int) -> Array:
        """For each comparison, a number for the outcome that a row's own is set against."""
        return np.zeros(n_comparisons)

    def defeats(self, directions: Array) -> Array | None:
        """Given a direction against each rival, the coefficients of how fast each rules its rival out in a row.

        None unless the rivals are all the outcomes that there are.
        """
        slopes = directions[:, : directions.shape[1] - self.extras]
        return None if directions[:, slopes.shape[1] :].any() else slopes * [[1.0], [-1.0]]
