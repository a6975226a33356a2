"""`logitkit evaluate`."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

from logitkit.cli.options import File, Json, ModelFile, ReadingOptions, Threshold, Unseen
from logitkit.cli.printing import print_json


def evaluate(
    model_file: ModelFile,
    file: File,
    *,
    threshold: Threshold = None,
    weights: Annotated[str | None, Option(help="A column of weights; by default the fit's, if it is there.")] = None,
    unseen: Unseen = "error",
    as_json: Json = False,
    reading: ReadingOptions,
) -> None:
    """Measure a saved model on rows whose outcome is known.

    logitkit evaluate model.json held_out.csv --threshold 0.3
    """
    from logitkit.model.model import load

    evaluation = load(model_file).evaluate(file, threshold=threshold, weights=weights, unseen=unseen, **asdict(reading))
    if as_json:
        print_json(evaluation.to_dict())
    else:
        print(evaluation)
