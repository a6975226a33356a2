"""Newton's step from a factored Hessian, with exact gradients and no more Hessian than it needs.

On large data the Hessian is a sketch, kept while it still gives fast progress and corrected by
L-BFGS pairs. Whenever it disappoints, a better one is built, up to the exact one.
"""

from logitkit._support import costs
from logitkit._support.arrays import Array
from logitkit.families import Sketch
from logitkit.solvers.base import IllConditionedError
from logitkit.solvers.cholesky import Cholesky, factorise
from logitkit.solvers.descent import decrement_of
from logitkit.solvers.drift import Drift
from logitkit.solvers.objective import Objective, Point
from logitkit.solvers.objective.curvature import hessian_diagonal
from logitkit.solvers.secant import Secants
from logitkit.solvers.sketching import SINGLE_PIVOT, factored_sketch, hessian_cost, sketch_share

QUICKLY_FACTORED = 64  # Coefficients. Factoring so few costs less than the Python around one product.
_EXACT_PIVOT = 1e-11  # Below this even the exact Hessian leaves a step only about five digits.
_SECANTS = 20  # More steps than one Hessian usually lasts.

# The rest were tuned on the benchmarks.
# A step that leaves more than this share of the decrement is slow. More is borne if a Hessian costs several passes.
_SLOW = 0.3
_SLOW_IF_DEAR = 0.6
_DEAR_PASSES = 2
_DEEP_CUT = 0.01  # Of a step. After a line search that takes less of it, every Hessian is exact.
_GROWTH = 3  # Of a sketch that gave a slow step.
# While the decrement is above this share of the value a Hessian is soon replaced, so part of a sketch will do.
_FAR = 0.3
_PART_WHILE_FAR = 0.4


class FactoredDirection:
    """`guide` is a Hessian from a sample. It sets a sketch's units, and with `reuse_guide` gives the first steps."""

    def __init__(
        self,
        objective: Objective,
        *,
        guide: Cholesky | None = None,
        reuse_guide: bool = False,
        check_rank: bool = False,
    ) -> None:
        source = objective.source
        self._objective = objective
        self._check_rank = check_rank
        self.factor = guide
        self._reuses_guide = reuse_guide
        self._is_rough = reuse_guide  # Whether the factor is from fewer rows than the share.

        is_cheap = costs.is_cheap_hessian(objective.gram_cost, source.latency, source.threads)
        self._always_exact = is_cheap and objective.size < QUICKLY_FACTORED
        # A family without products has no sketch either.
        sketches = not self._always_exact and objective.family.has_products
        self._share = sketch_share(objective) if sketches else 1.0
        self._single_precision = sketches and (guide is None or guide.pivot > SINGLE_PIVOT)
        is_dear = not self._always_exact and hessian_cost(objective) >= _DEAR_PASSES * objective.pass_cost
        self._slow = _SLOW_IF_DEAR if is_dear else _SLOW

        self._secants = Secants(_SECANTS)
        self._drift = Drift()
        self._last: Point | None = None
        self._last_decrement = 0.0

    def __call__(self, point: Point, length: float, goal: float) -> Array:
        if self._always_exact:
            return self._exact(point).solve(-point.gradient)
        step = self._reuse(point, length)
        if step is None:
            self.factor = self.build(point)
            self._drift.reset()
            self._secants.clear()
            step = self.factor.solve(-point.gradient)
        self._last = point
        self._last_decrement = decrement_of(step, point)
        return step

    def _reuse(self, point: Point, length: float) -> Array | None:
        """The step that the present Hessian gives, unless it is time for a new one."""
        if self.factor is None:
            return None
        if self._last is None:
            self._drift.reset()
            return self.factor.solve(-point.gradient) if self._reuses_guide else None
        if length < _DEEP_CUT:  # The Hessian missed the few rows that decide, such as far outliers.
            self._share = 1.0
            self._single_precision = False
            return None
        self._drift.add(max(self._last_decrement, 0.0), point.value, length)
        if self._drift.is_stale:
            return None
        self._secants.learn(self._last, point)
        step = self._secants.step(point.gradient, self.factor.solve)
        if length == 1 and 0 <= decrement_of(step, point) <= self._slow * self._last_decrement:
            return step
        if not self._is_rough:
            self._ask_for_better()
        return None

    def _ask_for_better(self) -> None:
        """More rows; and once it has them all, more digits."""
        if self._share < 1:
            self._share = min(1.0, _GROWTH * self._share)
        else:
            self._single_precision = False

    def build(self, point: Point) -> Cholesky:
        """The cheapest Hessian that is sound: a sketch in single precision, then in double, then the exact one."""
        objective = self._objective
        diagonal = None if self.factor is None else self.factor.diagonal
        is_far = self.factor is None if self._last is None else self._last_decrement > _FAR * point.value
        while self._single_precision or self._share < 1:
            if diagonal is None:
                diagonal = hessian_diagonal(objective, point.x)
            self._is_rough = is_far and self._share < 1
            share = _PART_WHILE_FAR * self._share if self._is_rough else self._share
            sketch = Sketch(share, diagonal, single=self._single_precision, total_rows=objective.source.n_rows)
            if factor := factored_sketch(objective, point.x, sketch):
                return factor
            if self._single_precision:
                self._single_precision = False
            else:
                self._share = 1.0
        return self._exact(point)

    def _exact(self, point: Point) -> Cholesky:
        self.factor = factorise(self._objective.hessian(point.x))
        if self.factor.pivot < _EXACT_PIVOT and self._check_rank:
            raise IllConditionedError
        return self.factor
