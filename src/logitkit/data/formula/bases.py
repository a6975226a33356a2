"""Polynomials and splines. Each column becomes a plain tree, so saving and exporting need nothing more."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit._support.trees import Tree, number
from logitkit.data.formula.summaries import ColumnSummary
from logitkit.errors import FormulaError

Basis = dict[str, Tree]  # By the label that follows the variable's name.
# Far above what is ever wise, and low enough for the trees to stay small.
_MOST_DEGREE = 10
_MOST_DF = 30


def _whole(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, int) or not least <= value <= most:
        raise FormulaError(f"{name} must be a whole number from {least} to {most}; got {value!r}.")
    return value


def _standard(x: Tree, origin: float, unit: float) -> Tree:
    return ("/", ("-", x, number(origin)), number(unit or 1.0))


def _horner(u: Tree, coefficients: Sequence[float] | Array) -> Tree:
    """Lowest power first."""
    if len(coefficients) == 1:
        return number(coefficients[0])
    return ("+", number(coefficients[0]), ("*", u, _horner(u, coefficients[1:])))


def center(x: Tree, values: ColumnSummary) -> Basis:
    return {"": _standard(x, values.mean, 1.0)}


def scale(x: Tree, values: ColumnSummary) -> Basis:
    return {"": _standard(x, values.mean, values.deviation(1))}


def poly(x: Tree, values: ColumnSummary, degree: int = 1, raw: bool = False) -> Basis:
    """Orthonormal over the rows fitted, as in R, unless `raw`."""
    _whole("The degree", degree, 1, _MOST_DEGREE)
    if raw:
        return {f"[{k}]": ("**", x, number(k + 1)) for k in range(degree)}
    origin = values.mean
    unit = values.deviation() or 1.0
    upper = values.triangle(lambda x: np.vander((x - origin) / unit, degree + 1, increasing=True))
    if len(upper) <= degree or (np.abs(upper.diagonal()) < 1e-11 * np.linalg.norm(upper, axis=0) + 1e-300).any():
        raise FormulaError(f"A polynomial of degree {degree} needs more than {degree} distinct values.")
    combinations = np.linalg.inv(upper) * np.sign(upper.diagonal())
    return {f"[{k}]": _horner(_standard(x, origin, unit), combinations[: k + 1, k]) for k in range(1, degree + 1)}


def _knots(values: ColumnSummary, inner: int, given: Sequence[float] | None, distinct: bool = False) -> Array:
    shares = np.linspace(0, 1, inner + 2)[1:-1]
    if given is not None:
        middle = np.sort(given)
    else:
        middle = np.quantile(values.distinct(), shares) if distinct else values.quantiles(shares)
        if not (np.diff([values.low, *middle, values.high]) > 0).all():  # As when many rows have no exposure.
            middle = np.quantile(values.distinct(), shares)
    knots = np.concatenate([[values.low], middle, [values.high]], dtype=np.float64)
    if len(knots) > _MOST_DF + 1 or not (np.diff(knots) > 0).all():
        raise FormulaError(
            "The knots must be distinct and inside the data's range. Ask for fewer, or give knots=[...]."
        )
    return knots


def _pieces(x: Tree, knots: Array, spline: Any, degree: int = 3) -> Basis:
    """A SciPy spline with a value for each column, continued in straight lines beyond its knots."""
    factorials = np.cumprod([1, *range(1, degree + 1)])
    taylor = np.array([spline(knots[:-1], nu) / factorials[nu] for nu in range(degree + 1)])
    slopes = spline(knots[[0, -1]], 1)
    basis = {}
    outside = ("minimum", ("-", x, number(knots[0])), number(0)), ("maximum", ("-", x, number(knots[-1])), number(0))
    # How far x has come through each interval. The spline is the sum of what it gains in each.
    gone = [("minimum", ("maximum", ("-", x, number(a)), number(0)), number(b - a)) for a, b in pairwise(knots)]
    for j in range(taylor.shape[2]):
        parts = [
            number(taylor[0, 0, j]),
            *(("*", end, number(slope)) for end, slope in zip(outside, slopes[:, j], strict=True)),
        ]
        parts += [("*", t, _horner(t, taylor[1:, k, j])) for k, t in enumerate(gone) if taylor[1:, k, j].any()]
        while len(parts) > 1:
            parts = [("+", *parts[k : k + 2]) if k + 1 < len(parts) else parts[k] for k in range(0, len(parts), 2)]
        basis[f"[{j + 1}]"] = parts[0]
    return basis


def _b_splines(knots: Array, degree: int, combinations: Array) -> Any:
    from scipy.interpolate import BSpline

    return BSpline(np.pad(knots, degree, "edge"), combinations, degree)


def bs(
    x: Tree, values: ColumnSummary, df: int | None = None, knots: Sequence[float] | None = None, degree: int = 3
) -> Basis:
    degree = _whole("The degree", degree, 1, 5)
    places = _knots(values, _whole("df", degree if df is None else df, degree, _MOST_DF) - degree, knots)
    return _pieces(x, places, _b_splines(places, degree, np.eye(len(places) + degree - 1)[:, 1:]), degree)


def ns(x: Tree, values: ColumnSummary, df: int = 1, knots: Sequence[float] | None = None) -> Basis:
    """The natural cubic spline, in the basis of R's `ns`."""
    places = _knots(values, _whole("df", df, 1, _MOST_DF) - 1, knots)
    each = np.eye(len(places) + 2)[:, 1:]
    straight_ends = np.linalg.qr(_b_splines(places, 3, each)(places[[0, -1]], 2).T, "complete")[0][:, 2:]
    return _pieces(x, places, _b_splines(places, 3, each @ straight_ends))


def cr(
    x: Tree, values: ColumnSummary, df: int = 3, knots: Sequence[float] | None = None, constraints: str | None = None
) -> Basis:
    """The natural cubic spline with patsy's knots. Each coefficient is the height at a knot above that at the first."""
    from scipy.interpolate import CubicSpline

    places = _knots(values, _whole("df", df, 2, _MOST_DF) - (1 if constraints else 2), knots, distinct=True)
    return _pieces(x, places, CubicSpline(places, np.eye(len(places))[:, 1:], bc_type="natural"))


BASES: dict[str, Callable[..., Basis]] = {basis.__name__: basis for basis in (center, scale, poly, bs, ns, cr)}
