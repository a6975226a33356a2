"""`logitkit predict`."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

from typer import Option

from logitkit._support.outputs import check_output, replacing
from logitkit._support.progress import tracked
from logitkit._support.wording import counted
from logitkit.cli.options import File, ModelFile, Output, ReadingOptions, Threshold
from logitkit.cli.printing import warn
from logitkit.errors import DataError


def predict(
    model_file: ModelFile,
    file: File,
    *,
    output: Output = None,
    threshold: Threshold = None,
    unseen: Annotated[str, Option(help="A new level is an error, or counts as missing or reference.")] = "error",
    reading: ReadingOptions,
) -> None:
    """Write each row as it came, with its probability and predicted class, as CSV, Parquet or xlsx.

    logitkit predict model.json new.csv -o scored.xlsx
    """
    from logitkit.data.tables import writing
    from logitkit.data.tables.streaming import batches
    from logitkit.model import load

    if output is not None:
        check_output(output, [model_file, file], writing.KINDS)
    model = load(model_file)
    model.threshold = model.threshold if threshold is None else threshold
    tables = batches(file, reading.parsed(), as_typed=True)
    first = next(tables)
    blank = 0
    kind = "" if output is None else output.suffix.lower()
    as_text = kind not in (".parquet", ".xlsx")

    def scored() -> Iterator[Any]:
        nonlocal blank
        for table in tracked(chain([first], tables), "Batches"):
            frame = _with_predictions(model, table, unseen, as_text)
            blank += frame["predicted"].null_count()
            yield frame

    commas = first.separator == ";" and first.decimal != "."
    mark = "\t" if kind == ".tsv" else ";" if first.separator == ";" else ","
    if output is None:
        writing.write_text(scored(), sys.stdout.buffer, mark, commas)
    else:
        with replacing(output) as temporary:
            if as_text:
                with temporary.open("wb") as stream:
                    writing.write_text(scored(), stream, mark, commas)
            else:
                (writing.write_parquet if kind == ".parquet" else writing.write_sheet)(scored(), temporary)
    if blank:
        warn(f"No prediction for {counted(blank, 'row')} with a missing value or an unseen level.")


def _with_predictions(model: Any, table: Any, unseen: str, as_text: bool) -> Any:
    import polars as pl

    from logitkit.data.tables.writing import without_formulas
    from logitkit.metrics.evaluation import predicted_classes

    p = model.predict(table, unseen=unseen)
    own = p if p.ndim == 1 else p.max(axis=1)
    columns = {} if p.ndim == 1 else {f"probability_{name}": p[:, k] for k, name in enumerate(model.classes)}
    added = [pl.Series(name, values, nan_to_null=True) for name, values in (columns | {"probability": own}).items()]
    codes = predicted_classes(p, model.threshold)
    added.append(pl.Series("predicted", [*model.classes, None], strict=False).gather(codes))
    if taken := [series.name for series in added if series.name in table.names]:
        raise DataError(f"The file already has a column {taken[0]!r}. Rename or remove it.")
    if not as_text:
        return table.frame.hstack(added)
    # The cells of a text file go back as they came, and so mean just what they meant there.
    cells = without_formulas(table.frame) if table.separator is None else table.frame
    return cells.hstack(without_formulas(pl.DataFrame(added)))
