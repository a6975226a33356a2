"""Problems and independent judges that the tests share."""

import contextlib
import io
import json
import sys
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import sparse
from scipy.special import expit

from logitkit.cli import main
from logitkit.errors import LogitkitError

ROOT = Path(__file__).parent.parent


def problem(n=300, p=4, seed=0, shift=-0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + 0.5 * rng.normal(size=(n, 1))
    return X, (rng.random(n) < expit(X @ rng.normal(size=p) / np.sqrt(p) + shift)).astype(int)


def coefficients(model):
    return np.concatenate([model.intercept_, model.coef_[0]])


def plain_newton(X, y, C=np.inf, weight=1.0, offset=0.0, intercept=True):
    """The optimum, intercept first, by damped Newton steps in NumPy on standardised columns."""
    X = np.asarray(X.toarray() if sparse.issparse(X) else X, float)
    mean, scale = X.mean(axis=0) * intercept, X.std(axis=0)
    A = np.column_stack([np.full(len(X), float(intercept)), (X - mean) / scale])
    ridge, b = np.r_[1.0 - intercept, 1 / C / scale**2], np.zeros(A.shape[1])

    def value(b):
        z = A @ b + offset
        return np.sum(weight * (np.logaddexp(0, z) - y * z)) + ridge @ b**2 / 2

    for _ in range(100):
        p = expit(A @ b + offset)
        step = np.linalg.solve(
            (A.T * (weight * p * (1 - p))) @ A + np.diag(ridge), A.T @ (weight * (y - p)) - ridge * b
        )
        while value(b + step) > value(b) * (1 + 1e-12):
            step /= 2
        b += step
        if np.abs(step).max() < 1e-11:
            break
    return np.r_[b[0] - mean @ (b[1:] / scale), b[1:] / scale]


def objective_value(coef, X, y, C=np.inf, weight=1.0):
    z = X @ coef[1:] + coef[0]
    return np.sum(weight * (np.logaddexp(0, z) - y * z)) + coef[1:] @ coef[1:] / (2 * C)


@contextlib.contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def fuzz(attempt, inputs, examples, least_accepted):
    """Only our own errors may come out. Some inputs must get through, and some must not, or nothing was tried."""
    verdicts = []

    @settings(max_examples=examples)
    @given(inputs)
    def run(value):
        try:
            with quietly():
                attempt(value)
        except LogitkitError as error:
            assert str(error)
            verdicts.append(False)
        else:
            verdicts.append(True)

    run()
    assert least_accepted <= sum(verdicts) < len(verdicts)


class Output(NamedTuple):
    code: int
    out: str
    err: str

    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def command(*arguments):
    """Run `logitkit` in this process."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.object(sys, "argv", ["logitkit", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Output(ended.value.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
