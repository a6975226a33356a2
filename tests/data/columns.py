"""Small columns, and judges of what a model made of them."""

from datetime import date, timedelta

import numpy as np
from scipy.special import expit
from support import plain_newton

N = 240


rng = np.random.default_rng(3)


X = rng.normal(size=N).round(2)


Y = (rng.random(N) < expit(X)).astype(int)


WEIGHT = rng.integers(500, 4000, N)


DAYS = rng.integers(18_000, 19_000, N)


DATES = [date(1970, 1, 1) + timedelta(days=int(days)) for days in DAYS]


def cycled(*cells):
    return np.resize(np.array(cells, object), N).tolist()


def has_slope_of(model, values, rows=slice(None)):
    expected = plain_newton(np.asarray(values, float)[rows, None], Y[rows])
    np.testing.assert_allclose(model.coef, expected, rtol=1e-6, atol=1e-12)


def levels(model):
    return [term.partition("[T.")[2][:-1] for term in model.terms if "[T." in term]


def facts(model):
    return dict(model.summary().facts)


def grouped(number, mark):
    return f"{number:,}".replace(",", mark)
