"""What the files of SPSS, Stata and SAS share: labels for variables and for values, and declared missing values."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pyreadstat import PyreadstatError, ReadstatError

from logitkit.data.files.objects import cell_text
from logitkit.data.files.reading import Reading
from logitkit.data.tables.columns import Labels, Numbers
from logitkit.data.tables.frames import from_series
from logitkit.data.tables.stored import Stored
from logitkit.data.tables.table import Table
from logitkit.errors import FileError


def begins_with(path: Path, start: bytes) -> bool:
    with path.open("rb") as stream:
        return stream.read(len(start)) == start


def read_labelled(read: Callable[..., Any], path: Path, reading: Reading, program: str) -> Table:
    """The whole file, since one value without a label anywhere makes a column numbers."""
    frame, about = load(read, path, reading, program)
    return labelled_table(frame, about, about.variable_value_labels)


def load(read: Callable[..., Any], path: Path, reading: Reading, program: str) -> tuple[pl.DataFrame, Any]:
    options = {"encoding": reading.encoding} if reading.encoding else {}
    try:
        return read(str(path), output_format="polars", **options)
    except (ReadstatError, PyreadstatError, ValueError, OverflowError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error) or "character set" in str(error):
            raise FileError(f"the text in this {program} file cannot be decoded; set the option encoding") from None
        raise FileError(f"it is damaged or not a file of {program} ({error})") from None


def labelled_table(frame: pl.DataFrame, about: Any, value_labels: Mapping[str, Mapping[Any, str]]) -> Table:
    """For `predict` to write, a labelled column is its labels: other formats have nowhere else to keep them."""
    columns = {series.name: series.alias("") for series in frame}
    factors = {
        name: labels
        for name, series in columns.items()
        if (labels := _as_labels(series, value_labels.get(name, {}))) is not None
    }

    def read(name: str) -> Stored:
        stored = factors[name] if name in factors else from_series(columns[name], "frame")
        return stored._replace(kind=None) if isinstance(stored, Numbers) else stored

    shown = columns | {name: pl.Series([*own.levels, None]).gather(own.codes) for name, own in factors.items()}
    return Table(
        names=list(columns),
        n_rows=frame.height,
        read=read,
        labels={name: label for name, label in about.column_names_to_labels.items() if label},
        value_labels=value_labels,
        frame=pl.DataFrame([series.alias(name) for name, series in shown.items()]),
    )


def _as_labels(series: pl.Series, labels: Mapping[Any, str]) -> Labels | None:
    """None unless every value has a label."""
    is_text = series.dtype == pl.String
    # The keys that are text, beside numbers, are Stata's and SAS's lettered missing values.
    codes = sorted(code for code in labels if isinstance(code, str) == is_text and code == code)
    if not codes or not (is_text or series.dtype.is_numeric()):
        return None
    values = series.replace("", None) if is_text else series.cast(pl.Float64).fill_nan(None)
    old = pl.Series(codes, dtype=values.dtype, strict=False)
    places = values.replace_strict(old, pl.Series(range(len(codes))), default=None, return_dtype=pl.Int32)
    if not values.count() or places.count() < values.count():
        return None
    return Labels(
        places.fill_null(-1).to_numpy(),
        _distinct_names(codes, labels),
        declared=True,
        has_own_order=True,
        numbers=() if is_text else np.array(codes, np.float64).tolist(),
    )


def _distinct_names(codes: list[Any], labels: Mapping[Any, str]) -> list[str]:
    """Two codes with one label are still two levels."""
    names = [labels[code].strip() or cell_text(code) for code in codes]
    counts = Counter(names)
    return [
        f"{name} ({cell_text(code)})" if counts[name] > 1 else name for code, name in zip(codes, names, strict=True)
    ]
