"""One random table, written to every format and read by every route, gives one model."""

import gzip
import tempfile
from pathlib import Path

import arff
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import xlsxwriter
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit
from support import plain_newton

import logitkit

N = 150
# In the order that the model should have them.
LEVELS = [
    ["never", "past", "present"],
    ["<=20", "20-50", ">50"],
    ["0", "1", "2", "3+"],
    ["01", "1", "A"],
    ["1.1", "1.10", "V10"],
    ["阴性", "阴阳", "阴阴"],
    ["a, b", 'say "c"', "x;y"],
]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    levels = draw(st.sampled_from(LEVELS))
    x = rng.normal(size=N)
    frame = pd.DataFrame(
        {
            "dose": (x * draw(st.sampled_from([1, 1000]))).round(draw(st.sampled_from([1, 3, 6]))),
            "age": rng.integers(18, 90, N),
            "grp": rng.choice(levels, N),
            "card": [str(110101199003070000 + k) for k in rng.integers(0, 60, N)],
            "ill": np.where(rng.random(N) < expit(x), "yes", "no"),
        }
    )
    frame.loc[: draw(st.integers(-1, 30)), "dose"] = np.nan
    return frame.sort_values("grp", ignore_index=True) if draw(st.booleans()) else frame, levels


def workbook(frame, path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for k, row in enumerate([list(frame), *cells_of(frame)]):
            sheet.write_row(k, 0, row)


def cells_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def weka(frame, path):
    attributes = [(name, "NUMERIC" if name in ("dose", "age") else "STRING") for name in frame]
    path.write_text(arff.dumps({"relation": "r", "attributes": attributes, "data": cells_of(frame)}), "utf-8")


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t", encoding="utf-16", na_rep="NA"),
    "txt": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-8-sig"),
    "csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode())),
    "xlsx": workbook,
    "parquet": lambda frame, path: frame.astype({"card": "int64"}).to_parquet(path, index=True),
    "feather": lambda frame, path: frame.reset_index(drop=True).to_feather(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "arff": weka,
    "sav": lambda frame, path: pyreadstat.write_sav(frame, path),
    "dta": lambda frame, path: pyreadstat.write_dta(frame, path),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, path),
}


def routes(frame, folder):
    yield "polars", pl.from_pandas(frame), None
    yield "Arrow", pa.Table.from_pandas(frame), None
    yield "dict", frame.to_dict("list"), None
    yield "Dask", dask.dataframe.from_pandas(frame, 4), None
    for suffix, write in WRITERS.items():
        write(frame, folder / f"whole.{suffix}")
        for k, rows in enumerate([slice(12), slice(12, 70), slice(70, None)]):
            write(frame[rows], folder / f"part{k}.{suffix}")
        yield suffix, folder / f"whole.{suffix}", None
        yield f"{suffix} in parts", folder / f"part?.{suffix}", None
        yield f"{suffix} streamed", folder / f"part?.{suffix}", "1KB"


@settings(max_examples=10, phases=[Phase.generate])
@given(tables())
def test_one_table_gives_one_model(drawn):
    frame, levels = drawn
    # In a text file a word among fractions could be a slip, so there it must be said.
    options = {"cluster": "card", "factors": ["grp"] if "V10" in levels else None}
    expected = logitkit.fit("ill ~ .", frame, **options)
    rows = frame.dropna()
    X = np.column_stack([rows.dose, rows.age, *(rows.grp == level for level in levels[1:])])
    np.testing.assert_allclose(expected.coef, plain_newton(X, (rows.ill == "yes").to_numpy()), rtol=1e-6, atol=1e-9)
    with tempfile.TemporaryDirectory() as folder:
        for name, data, memory in routes(frame, Path(folder)):
            model = logitkit.fit("ill ~ .", data, memory=memory, **options)
            assert (model.terms, model.classes, model.n_obs) == (expected.terms, ["no", "yes"], len(rows)), name
            np.testing.assert_allclose([model.coef, model.se], [expected.coef, expected.se], 1e-6, err_msg=name)
            if name != "Dask":
                np.testing.assert_allclose(model.predict(data), expected.predict(frame), 1e-6, err_msg=name)
