"""Which columns and rows take part in a fit."""

import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.columns import DATES, DAYS, WEIGHT, N, X, Y, cycled, facts, levels, rng
from support import command, quietly

import logitkit
from logitkit.errors import DataError, FormulaError

JUNK = {
    "ticket": ([f"PC {k}" if k % 4 == 0 else str(3000 + 7 * k) for k in range(N)], "identifier"),
    "patient_id": (rng.permutation(N) + 100, "identifier"),
    "line": (np.arange(N), "row number"),
    "cabin": (["C1", "c1", "D2"] * 10 + [None] * (N - 30), "mostly empty"),
    "refund": ([None] * (N - 30) + ["1,500", "950", "?!"] * 10, "mostly empty"),
    "story": ([f"came in on day {k} with pain" for k in range(N)], "free text"),
    "reason": ([f"she said that she had been in pain for {k % 30} days" for k in range(N)], "free text"),
    "seen": ([f"{day:%d/%m/%Y}" for day in DATES], "dates"),
    "site": (["A"] * N, "constant"),
    "blank": ([None] * N, "empty"),
}


def test_a_dot_leaves_out_before_it_objects(fit):
    kept = {"body_mass_index": rng.integers(17, 40, N), "late": [0] * (N - 20) + [1] * 20}
    model = fit("y ~ .", {name: cells for name, (cells, _) in JUNK.items()} | kept)
    assert (model.terms, model.n_obs) == (["Intercept", "x", *kept], N)
    assert all(f"{name} ({reason})" in facts(model)["Left out"] for name, (_, reason) in JUNK.items())


def test_a_dot_works_on_the_parsed_formula():
    frame = {"y": Y, "x": X, "Body Weight": WEIGHT, "bad": [1, 2, 3, "?!"] * (N // 4)}
    assert logitkit.fit("y ~ . - (bad + body_weight)", frame).terms == ["Intercept", "x"]
    assert "x" in logitkit.fit("y ~ . - bad + log(`Body Weight` - x + 9)", frame).terms
    with pytest.raises(DataError, match="no column 'good'"):
        logitkit.fit("y ~ . - good", frame)


def test_few_whole_numbers_are_listed_and_can_be_made_factors(fit):
    columns = {"stage": sorted(cycled(1, 2, 3)), "flag": cycled(0, 1)}
    assert facts(fit("y ~ .", columns))["As numbers"].startswith("stage;")
    assert fit("y ~ stage", columns, factors=["stage"]).terms[1:] == ["stage[T.2]", "stage[T.3]"]
    model = fit("y ~ .", columns, reference={"stage": 3})
    assert levels(model) == ["1", "2"] and "As numbers" not in facts(model)
    with pytest.raises(FormulaError, match="does not use"):
        fit("y ~ x", columns, factors=["stage"])


def test_a_row_of_totals_is_left_out_and_counted(written, tmp_path):
    columns = {"k": WEIGHT // 400, "n": WEIGHT // 200 + 5, "x": DAYS % 7}
    expected = logitkit.fit("k ~ x", columns, trials="n")
    with_totals = {name: [*values, values.sum()] for name, values in columns.items()}
    with_mean = with_totals | {"x": [*columns["x"], 3.1]}
    in_parts = dask.dataframe.from_pandas(pd.DataFrame(with_totals), 3)
    path = written(**with_totals)
    for data, memory in (with_totals, None), (with_mean, None), (in_parts, None), (path, None), (path, "1KB"):
        model = logitkit.fit("k ~ x", data, trials="n", memory=memory)
        np.testing.assert_allclose(model.coef, expected.coef)
        assert facts(model)["Dropped"] == "1 row: totals (1)"


def test_the_command_takes_the_same_options(written):
    path = written(y=Y, x=[-9, *X[1:]], k=cycled(1, 2, 3, -9), z=WEIGHT, w=[7, *DAYS[1:]])
    options = "--target y --factor k --exclude z --na=-9 --na w=7 --json"
    with quietly():
        found = command("fit", path, *options.split()).json()
    assert (found["terms"], found["n_obs"]) == (["Intercept", "x", "k[T.2]", "k[T.3]", "w"], N * 3 // 4 - 1)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_rare_values_of_a_long_column_are_seen(kind):
    n = 60_000
    frame = {"y": np.resize(Y, n), "g": np.resize(list("abcde"), n), "low": np.full(n, 5), "high": np.full(n, 5)}
    frame["low"][1:5], frame["high"][5:9] = [1, 1, 2, 2], 9
    with quietly():
        model = logitkit.fit("y ~ .", kind(frame))
    assert model.terms[-2:] == ["low", "high"]
    assert facts(model)["As numbers"].startswith("low;")
    rates = [frame["y"][frame["g"] == level].mean() for level in "abcde"]
    np.testing.assert_allclose(model.predict({"g": list("abcde"), "low": [5] * 5, "high": [5] * 5}), rates, atol=1e-3)


def test_a_late_guess_at_the_encoding_is_reported(tmp_path):
    rows = [f"{k % 2},{k % 7},{'a' * 100}" for k in range(30_000)] + [f"1,2,{word}" for word in ("患者", "已经出院")]
    (tmp_path / "a.csv").write_bytes("\n".join(["y,x,note", *rows]).encode("gbk"))
    assert "read as" in facts(logitkit.fit("y ~ x", tmp_path / "a.csv", memory="1MB"))["Reading"]


def test_a_dot_tells_measurements_from_identifiers(fit):
    serial = rng.permutation(N) + 100_000
    kept = {
        "NO": WEIGHT // 20,
        "updates": WEIGHT + 20_000_000,
        "balance": [f"{'-' * (w % 2)}${w}.50" for w in WEIGHT],
        "count": ["007", *(DAYS[1:] - 17_990)],
    }
    junk = {"SUBJID": serial, "Fallnr.": serial, "ticket": [*serial[:-1], "200a"], "fine": cycled("Yes", "yes")}
    assert fit("y ~ .", kept | junk).terms == ["Intercept", "x", *kept]
    with pytest.raises(DataError, match=r"'clotted'.* also has 'QNS', 'lost'"):
        fit("y ~ .", {"lab": ["clotted", "QNS", "lost", "spilt", "late", *WEIGHT[5:] // 20]})
