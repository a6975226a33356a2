"""`logitkit predict`."""

import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Annotated, Any

from typer import Option

from logitkit._support.outputs import check_output, replacing
from logitkit._support.progress import tracked
from logitkit._support.wording import counted
from logitkit.cli.options import File, ModelFile, Output, ReadingOptions, Threshold
from logitkit.cli.printing import warn

_BATCH_BYTES = 1 << 22  # Enough to keep the parser's threads busy.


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
    from logitkit.data.files import writing
    from logitkit.data.inputs import tables_in
    from logitkit.model.model import load
    from logitkit.model.scoring import with_predictions

    if output is not None:
        check_output(output, [model_file, file], writing.KINDS)
    model = load(model_file)
    if threshold is not None:
        model.threshold = threshold
    tables = tables_in(file, reading.parsed(), _BATCH_BYTES)
    first = next(tables)
    kind = "" if output is None else output.suffix.lower()
    unscored = 0

    def scored() -> Iterator[Any]:
        nonlocal unscored
        for table in tracked(chain([first], tables), "Batches"):
            frame = with_predictions(
                model, table, unseen=unseen, decimal=reading.decimal, for_csv=kind not in writing.TYPED_WRITERS
            )
            unscored += frame["predicted"].null_count()
            yield frame

    # A file with semicolons comes from a spreadsheet that expects them back, and its decimal commas too.
    has_semicolons = first.separator == ";"
    write_text = partial(
        writing.write_text,
        separator="\t" if kind == ".tsv" else ";" if has_semicolons else ",",
        decimal_comma=has_semicolons and first.decimal != ".",
    )
    if output is None:
        write_text(scored(), sys.stdout.buffer)
    elif kind in writing.TYPED_WRITERS:
        with replacing(output) as temporary:
            writing.TYPED_WRITERS[kind](scored(), temporary)
    else:
        with replacing(output) as temporary, temporary.open("wb") as stream:
            write_text(scored(), stream)
    if unscored:
        warn(f"No prediction for {counted(unscored, 'row')} with a missing value or an unseen level.")
