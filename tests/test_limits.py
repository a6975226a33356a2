"""Each limit is lowered to what a small input just reaches, which must pass, and then by one more, which must not."""

import importlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import problem, quietly

import logitkit
from logitkit._support.wording import listed
from logitkit.data.budget import budget_in_bytes
from logitkit.data.files import writing
from logitkit.errors import DataError, LogitkitError
from logitkit.plots.style import label

X, Y = problem(60, 3)
DATA = pd.DataFrame(X, columns=list("abc")).assign(
    y=Y, pair=np.arange(60) // 2, case=np.arange(60) % 2, four=list("pqrs") * 15
)


def fitting(formula, **settings):
    return lambda _: logitkit.fit(formula, DATA, **settings)


def sheet_of(*frames):
    return lambda folder: writing.write_sheet(iter(map(pl.DataFrame, frames)), folder / "a.xlsx")


LIMITS = [
    ("data.matching._MOST_CELLS", 60 * 3, fitting("case ~ a + b", strata="pair")),
    ("data.formula.encoding.MOST_CELLS", 60 * 3, fitting("y ~ a + b + four")),
    ("data.formula.encoding._MOST_COMBINATIONS", 6, fitting("y ~ poly(a, 2):poly(b, 3)")),
    ("data.formula.schema.MOST_COLUMNS", 5, fitting("y ~ a + four")),
    ("data.formula.variables.MOST_LEVELS", 4, fitting("y ~ four")),
    ("data.formula.parser.MOST_TERMS", 3, fitting("y ~ a * b")),
    ("data.formula.parser.MOST_WAYS", 3, fitting("y ~ a:b:c")),
    ("data.formula.parser.MOST_CHARACTERS", 5, fitting("y ~ a")),
    ("data.formula.bases._MOST_DEGREE", 3, fitting("y ~ poly(a, 3)")),
    ("data.outcome.MOST_CLASSES", 4, fitting("four ~ a")),
    ("model.fitting.MOST_FACTORED", 3, fitting("y ~ a + b")),
    ("data.arrays.labels.MOST_CLASSES", 4, lambda _: logitkit.LogisticRegression().fit(X, DATA.four)),
    ("data.files.writing._MOST_ROWS", 3, sheet_of({"a": [1, 2, 3]})),
    ("data.files.writing._MOST_ROWS", 3, sheet_of({"a": [1, 2]}, {"a": [3]})),
    ("data.files.writing._MOST_COLUMNS", 2, sheet_of({"a": [1], "b": [2]})),
    ("data.files.writing._MOST_CHARACTERS", 4, sheet_of({"a": ["word"]})),
]


def test_ten_conditions_may_be_joined():
    with quietly():
        fitting(f"y ~ I({' or '.join(['a > 0'] * 10)})")(None)
    with pytest.raises(LogitkitError):
        fitting(f"y ~ I({' or '.join(['a > 0'] * 11)})")(None)


@pytest.mark.parametrize(("limit", "reached", "attempt"), LIMITS, ids=[limit for limit, *_ in LIMITS])
def test_a_limit_holds_exactly(limit, reached, attempt, monkeypatch, tmp_path):
    module, _, name = f"logitkit.{limit}".rpartition(".")
    monkeypatch.setattr(importlib.import_module(module), name, reached)
    with quietly():
        attempt(tmp_path)
    monkeypatch.setattr(importlib.import_module(module), name, reached - 1)
    with pytest.raises(LogitkitError, match=str(reached - 1)):
        attempt(tmp_path)


def test_a_long_list_is_cut_with_a_count():
    assert listed("abc", 3) == "a, b and c"
    assert listed("abcd", 3) == "a, b and 2 more"
    with pytest.raises(DataError, match="v28 and 11 more"):
        logitkit.fit("outcome ~ v0", {f"v{j}": [0, 1] for j in range(40)})


def test_a_long_label_is_cut_with_dots():
    assert label("x" * 48) == "x" * 48
    assert label("x" * 49) == "x" * 47 + "…"


@pytest.mark.parametrize(("power", "prefix"), list(enumerate("kMGT", 1)))
def test_a_budget_has_decimal_and_binary_units(power, prefix):
    assert (budget_in_bytes(f"2{prefix}B"), budget_in_bytes(f"2 {prefix}iB")) == (2 * 1000**power, 2 * 1024**power)
