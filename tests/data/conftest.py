"""The same columns as one file, streamed, and in several files."""

import pandas as pd
import pytest
from data.columns import X, Y

import logitkit


@pytest.fixture
def written(tmp_path):
    def write(name="data.csv", separator=",", **columns):
        pd.DataFrame(columns).to_csv(tmp_path / name, sep=separator, index=False)
        return tmp_path / name

    return write


@pytest.fixture(params=["whole", "streamed", "in files"])
def fit(request, written, tmp_path):
    """The files differ in what their rows show, since the first has only the first few."""

    def fitted(formula, columns, separator=",", **options):
        frame = pd.DataFrame({"y": Y, "x": X, **columns})
        if request.param == "in files":
            for k, rows in enumerate([slice(2), slice(2, 100), slice(100, None)]):
                written(f"part{k}.csv", separator, **frame[rows])
            return logitkit.fit(formula, tmp_path / "part?.csv", **options)
        memory = "1KB" if request.param == "streamed" else None
        return logitkit.fit(formula, written(separator=separator, **frame), memory=memory, **options)

    return fitted
