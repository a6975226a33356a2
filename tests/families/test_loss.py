import mpmath
import numpy as np
import pytest

from logitkit.families.losses.binomial import compiled_loss, fill_probabilities
from logitkit.matrix import Response
from logitkit.matrix.storage import as_design

MARGINS = np.r_[0.0, np.outer([1, -1], np.r_[np.geomspace(1e-12, 700, 150), np.linspace(0.1, 5, 50)]).ravel()]
ULPS = 8 * np.finfo(float).eps


@pytest.mark.parametrize("y", [0.0, 1.0])
def test_loss_and_derivatives_match_mpmath_in_both_tails(y):
    design, curvature = as_design(np.zeros((1, 1)), centred=False), np.empty(1)
    for z in MARGINS:
        value, gradient = design.sweep(np.array([z, 0.0]), compiled_loss().address, Response(np.array([y])), curvature)
        with mpmath.workdps(40):
            odds = mpmath.exp(mpmath.mpf(z) * (1 - 2 * y))
            expected = mpmath.log1p(odds), (1 - 2 * y) * odds / (1 + odds), odds / (1 + odds) ** 2
        np.testing.assert_allclose([value, gradient[0], curvature[0]], np.array(expected, float), rtol=ULPS)


def test_both_probabilities_keep_their_digits():
    out = np.empty((len(MARGINS), 2))
    assert fill_probabilities(MARGINS, out.ravel())
    with mpmath.workdps(40):
        expected = [[float(1 / (1 + mpmath.exp(sign * z))) for sign in (1, -1)] for z in MARGINS]
    np.testing.assert_allclose(out, expected, rtol=ULPS)
