"""`logitkit evaluate`."""

from typing import Annotated

from typer import Option

from logitkit.cli.options import File, Json, ModelFile, ReadingOptions, Threshold
from logitkit.cli.printing import print_json


def evaluate(
    model_file: ModelFile,
    file: File,
    *,
    threshold: Threshold = None,
    weights: Annotated[str | None, Option(help="A column of weights; by default the fit's, if it is there.")] = None,
    as_json: Json = False,
    reading: ReadingOptions,
) -> None:
    """Measure a saved model on rows whose outcome is known.

    logitkit evaluate model.json held_out.csv --threshold 0.3
    """
    from logitkit.data.tables.files import read_table
    from logitkit.model.model import load

    evaluation = load(model_file).evaluate(read_table(file, reading.parsed()), threshold=threshold, weights=weights)
    if as_json:
        print_json(evaluation.to_dict())
    else:
        print(evaluation)
