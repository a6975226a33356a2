"""Bad labels, weights and factors are refused with their cause."""

import dask.array
import numpy as np
import pandas as pd
import pytest
from support import coefficients, problem

from logitkit import LogisticRegression, LogisticRegressionCV
from logitkit.errors import LogitkitError

X, Y = problem(60, 2)
FRAME = pd.DataFrame({"x": X[:, 0], "g": list("abc") * 20})


@pytest.mark.parametrize("weight", [-1.0, np.inf, np.nan, 1e101])
def test_a_class_weight_is_finite_and_not_negative(weight):
    with pytest.raises(LogitkitError, match="finite and not negative"):
        LogisticRegression(class_weight={1: weight}).fit(X, Y)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: LogisticRegression(class_weight={7: 2}).fit(X, Y), "class_weight names 7"),
        (lambda: LogisticRegression(class_weight="balanced").partial_fit(X, Y), "needs all the rows"),
        (lambda: LogisticRegression().fit(X, Y, sample_weight=["a"] * 60), "must hold numbers"),
        (lambda: LogisticRegression().partial_fit(X, np.zeros(60)), "List them all"),
        (lambda: LogisticRegression().partial_fit(X, Y).partial_fit(X, Y, classes=[0, 1, 2]), "earlier batches"),
        (lambda: LogisticRegression().fit(FRAME.assign(g=FRAME.g.where(FRAME.index != 4)), Y), "'g', row 4"),
    ],
)
def test_the_cause_is_named(attempt, cause):
    with pytest.raises(LogitkitError, match=cause):
        attempt()


@pytest.mark.parametrize("intercept", [False, True])
def test_chunks_far_from_zero_give_the_whole_fit(intercept):
    far = X + [1e7 * intercept + 3, 0]
    settings = {"fit_intercept": intercept, "tol": 1e-10}
    chunked = LogisticRegression(**settings).fit(dask.array.from_array(far, (20, 2)), Y)
    np.testing.assert_allclose(coefficients(chunked), coefficients(LogisticRegression(**settings).fit(far, Y)), 1e-6)


@pytest.mark.parametrize("Cs", [[1.0, 0.0], [1.0, -1.0], [np.nan, 1.0], []])
def test_a_grid_is_of_positive_numbers(Cs):
    with pytest.raises(LogitkitError, match="positive numbers"):
        LogisticRegressionCV(Cs=Cs).fit(X, Y)
