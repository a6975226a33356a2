"""`logitkit predict`."""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from logitkit._support.outputs import check_output, replacing
from logitkit._support.progress import tracked
from logitkit._support.wording import counted, listed
from logitkit.cli.options import File, ModelFile, Output, ReadingOptions, Threshold, Unseen
from logitkit.cli.printing import warn

if TYPE_CHECKING:
    from logitkit.data.tables.table import Table

_BATCH_BYTES = 1 << 22  # Enough to keep the parser's threads busy.


def predict(
    model_file: ModelFile,
    file: File,
    *,
    output: Output = None,
    threshold: Threshold = None,
    unseen: Unseen = "error",
    reading: ReadingOptions,
) -> None:
    """Write each row as it came, with its probability and predicted class, as CSV, Parquet or xlsx.

    logitkit predict model.json new.csv -o scored.xlsx
    """
    from logitkit.data.files import writing
    from logitkit.data.files.listing import matching_files, refuse_joining
    from logitkit.data.inputs import tables_in
    from logitkit.model.model import load
    from logitkit.model.scoring import in_order_of, with_predictions

    if output is not None:
        check_output(output, [model_file, *matching_files(file)], writing.KINDS)
        refuse_joining(output, file)
    model = load(model_file)
    if threshold is not None:
        model.threshold = threshold
    tables = tables_in(file, reading.parsed(), _BATCH_BYTES)
    first = next(tables)
    for_csv = output is None or output.suffix.lower() not in writing.TYPED_KINDS
    unscored = 0
    skipped: Counter[str] = Counter()

    def scored() -> Iterator[Any]:
        nonlocal unscored
        for table in tracked(chain([first], tables), "Batches"):
            table = in_order_of(first, table)
            frame = with_predictions(model, table, unseen=unseen, decimal=reading.decimal, for_csv=for_csv)
            unscored += frame["predicted"].null_count()
            skipped.update(table.skipped)
            yield frame

    _write(scored(), output, first)
    if unscored:
        warn(f"No prediction for {counted(unscored, 'row')} with a missing value or an unseen level, or not estimable.")
    if skipped:
        reasons = listed(f"{reason} ({count:,})" for reason, count in skipped.items())
        warn(f"Left out {counted(skipped.total(), 'row')} below the table: {reasons}.")


def _write(frames: Iterator[Any], output: Path | None, first: Table) -> None:
    from logitkit.data.files import writing

    kind = "" if output is None else output.suffix.lower()
    # A file with semicolons comes from a spreadsheet that expects them back, and its decimal commas too.
    has_semicolons = first.separator == ";"
    write_text = partial(
        writing.write_text,
        separator="\t" if kind == ".tsv" else ";" if has_semicolons else ",",
        decimal_comma=has_semicolons and first.decimal != ".",
    )
    if output is None:
        write_text(frames, sys.stdout.buffer)
        return
    with replacing(output) as temporary:
        if kind == ".parquet":
            writing.write_parquet(frames, temporary)
        elif kind == ".xlsx":
            writing.write_sheet(frames, temporary, is_untyped=first.separator is not None)
        else:
            with temporary.open("wb") as stream:
                write_text(frames, stream)
            writing.mark_for_excel(temporary)
