"""Changes that say nothing new about the data leave the model as it was."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from support import fuzz

import logitkit

SEEDS = given(st.integers(0, 10**6))


def study(seed, classes=2):
    rng = np.random.default_rng(seed)
    n = rng.choice([300, 5000])
    data = pd.DataFrame(
        {"a": rng.normal(size=n), "b": rng.lognormal(size=n), "g": rng.choice([f"v{k:02}" for k in range(n // 100)], n)}
    )
    return rng, data.assign(
        y=(data.a.values[:, None] * np.arange(classes) / 3 + rng.gumbel(size=(n, classes))).argmax(axis=1)
    )


def same(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-6, atol=1e-8)


@settings(max_examples=12)
@SEEDS
@pytest.mark.parametrize(
    ("classes", "options"), [(2, {}), (2, {"method": "firth"}), (3, {}), (3, {"order": [0, 1, 2]})]
)
def test_units_order_and_repeats(classes, options, seed):
    rng, data = study(seed, classes)
    data["w"] = rng.integers(1, 3, len(data))
    model = logitkit.fit("y ~ a + b + g", data, weights="w", **options)
    unit, shift = 10 ** rng.uniform(-8, 8), 10 ** rng.uniform(0, 5)
    changed = data.loc[rng.permutation(data.index.repeat(data.w))].assign(a=lambda d: (d.a + shift) * unit)
    other = logitkit.fit("y ~ g + b + a", changed, **options)
    same(other.predict(changed), model.predict(data)[changed.index])
    same(other.se[..., -1] * unit, model.se[..., model.terms.index("a")])


@settings(max_examples=12)
@SEEDS
def test_storage_and_swapped_classes(tmp_path, seed):
    _, data = study(seed)
    model, X = (
        logitkit.fit("y ~ a + b + g", data),
        pd.get_dummies(data.drop(columns="y"), drop_first=True).to_numpy(float),
    )
    data.to_parquet(tmp_path / "a.parquet")
    others = [
        logitkit.LogisticRegression(C=np.inf).fit(each, data.y).model_
        for each in (X, sparse.csc_array(X), data[["a", "b", "g"]])
    ]
    for other in [
        *others,
        logitkit.fit("y ~ .", pl.from_pandas(data)),
        logitkit.fit("y ~ .", tmp_path / "a.parquet", memory="1KB"),
    ]:
        same([other.coef, other.se], [model.coef, model.se])
    same(logitkit.fit("y ~ a + b + g", data, event=0).coef, -model.coef)


CLEAN = b"id,age,sex,y\n" + b"".join(
    b"%d,%d.5,%s,%d\n" % (k, 20 + k * 7 % 31, [b"f", b"m"][k % 2], k % 3 == 0) for k in range(24)
)
JUNK = [
    b"",
    b",",
    b";",
    b'"',
    b"\n",
    b"\r",
    b"\t",
    b"\0",
    b"\xff",
    b"NA",
    b"1e999",
    b"-",
    b"`",
    "名".encode(),
    b" ",
    b"true",
    b"^*$",
]


def test_a_mangled_file_gives_a_model_or_our_own_error(tmp_path):
    def attempt(case):
        edits, memory = case
        text = CLEAN
        for start, length, junk in edits:
            text = text[:start] + junk + text[start + length :]
        (tmp_path / "a.csv").write_bytes(text)
        assert "Rows" in logitkit.fit("y ~ .", tmp_path / "a.csv", memory=memory).summary()

    edit = st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 4), st.sampled_from(JUNK))
    cases = st.tuples(st.lists(edit, min_size=1, max_size=6), st.sampled_from([None, "1"]))
    fuzz(attempt, cases, examples=400, least_accepted=40)
