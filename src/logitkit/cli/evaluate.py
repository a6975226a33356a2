"""`logitkit evaluate`."""

from typing import Annotated

from typer import Option

from logitkit.cli import options


def evaluate(
    model_file: options.ModelFile,
    file: options.File,
    threshold: options.Threshold = None,
    weights: Annotated[str | None, Option(help="A column of weights; by default the fit's, if it is there.")] = None,
    as_json: options.Json = False,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
) -> None:
    """Measure a saved model on rows whose outcome is known.

    logitkit evaluate model.json held_out.csv --threshold 0.3
    """
    from logitkit.data.tables.files import read_table
    from logitkit.model import load

    model = load(model_file)
    table = read_table(file, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, header=header)
    evaluation = model.evaluate(table, threshold=threshold, weights=weights)
    if as_json:
        options.print_json(evaluation.to_dict())
    else:
        print(evaluation)
