"""Where Firth's fit starts, and where stepwise selection and a tuned penalty stop."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from support import problem

import logitkit
from logitkit.fitting import selection
from logitkit.fitting.methods import firth, penalized


def frame(n):
    X, y = problem(n, 2)
    return pd.DataFrame(X, columns=["a", "b"]).assign(y=y)


@pytest.mark.parametrize(("rows", "is_cheap"), [(29, False), (31, True)])
def test_firth_starts_from_a_ridge_only_with_many_rows_for_each_coefficient(monkeypatch, rows, is_cheap):
    monkeypatch.setattr(firth, "_MANY_ROWS", 10)
    monkeypatch.setattr(firth, "with_weak_prior", mock.Mock(wraps=firth.with_weak_prior))
    logitkit.fit("y ~ a + b", frame(rows), method="firth")
    assert firth.with_weak_prior.called == is_cheap


@pytest.mark.parametrize(("formula", "left", "rounds"), [("y ~ a", ["Intercept"], 2), ("y ~ a - 1", ["a"], 1)])
def test_selection_stops_at_the_first_round_without_gain_and_keeps_a_coefficient(monkeypatch, formula, left, rounds):
    monkeypatch.setattr(selection, "without_terms", mock.Mock(wraps=selection.without_terms))
    noise = pd.DataFrame({"a": np.tile([1.5, 1.5, -2, -2], 5), "y": np.arange(20) % 2})
    assert list(logitkit.fit(formula, noise).select().terms) == left
    assert selection.without_terms.call_count == rounds


def test_a_tuned_penalty_may_lie_beyond_its_first_grid(monkeypatch):
    monkeypatch.setattr(penalized, "_GRID", 2)
    monkeypatch.setattr(penalized, "_LEAST_L1", 0.5)
    rows = frame(200).assign(y=lambda d: 3 * d.a + np.random.default_rng(1).logistic(size=200) > 0)
    slope, free = (logitkit.fit("y ~ a", rows, method=method).coef[1] for method in ("lasso", "ml"))
    assert 0.8 * free < slope < free
