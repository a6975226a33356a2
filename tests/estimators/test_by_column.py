"""`penalty_factor` and `bounds` in each of their forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support import problem

from logitkit import LogisticRegression, fit_path
from logitkit.errors import SettingError

X, Y = problem(200, 2)
NUMBERS = pd.DataFrame(X, columns=["u", "v"])
MIXED = NUMBERS.assign(g=np.resize(["a", "b"], 200))


def coef(rows, **settings):
    return LogisticRegression(C=0.02, **settings).fit(rows, Y).coef_[0]


@pytest.mark.parametrize(
    ("rows", "given", "meant"),
    [
        (NUMBERS, {"v": 3, "u": 0}, [0, 3]),
        (NUMBERS, pd.Series({"v": 3, "u": 0}), [0, 3]),
        (NUMBERS, pd.Series([0, 3]), [0, 3]),
        (NUMBERS, {"v": 3}, [1, 3]),
        (NUMBERS.set_axis([1, 0], axis=1), pd.Series([0, 3]), [3, 0]),
        (X, {1: 3}, [1, 3]),
        (MIXED, {"g[b]": 2, "g": 5}, [1, 1, 5, 2]),
        (MIXED, (1, 2, 3), [1, 2, 3, 3]),
    ],
)
def test_factors_go_to_the_columns_named(rows, given, meant):
    assert_array_equal(coef(rows, penalty_factor=given), coef(rows, penalty_factor=np.array(meant)))
    assert_array_equal(*(fit_path(rows, Y, 0.5, [0.1], penalty_factor=each).coef for each in (given, meant)))


@pytest.mark.parametrize(
    "bounds",
    [
        ([2, -9], [3, -4]),
        [[2, -9], [3, -4]],
        {"v": (None, -4), "u": [2, None]},
        pd.Series({"v": (-9, -4), "u": (2, 3)}),
        ({"u": 2}, pd.Series({"v": -4, "u": 3})),
        [(2, 3), (-9, -4)],
        ((2, 3), (-9, -4)),
    ],
)
def test_bounds_go_to_the_columns_named(bounds):
    assert coef(NUMBERS, bounds=bounds).tolist() == [2, -4]


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_a_pair_for_each_column_covers_a_factors_levels(kind):
    assert coef(MIXED, bounds=kind([(2, 3), (-9, -4), (1, 1)])).tolist() == [2, -4, 1, 1]


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (NUMBERS, {"penalty_factor": {"w": 1}}, "names 'w', but X has the columns u and v|u, v"),
        (MIXED, {"penalty_factor": {"g[c]": 1}}, "g has no such level"),
        (X, {"penalty_factor": {"x1": 1}}, "no names"),
        (NUMBERS, {"penalty_factor": pd.Series([1, 2], ["u", "u"])}, "'u' is given twice"),
        (NUMBERS, {"bounds": {"u": 0}}, r"\(lower, upper\)"),
        (NUMBERS, {"bounds": {"v": (1, 0)}}, "of v are crossed"),
    ],
)
def test_what_fits_no_column_is_refused(rows, settings, message):
    with pytest.raises(SettingError, match=message):
        coef(rows, **settings)
