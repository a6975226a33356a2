"""`logitkit fit`."""

import json
import math
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def fit(
    file: Annotated[Path, Argument(help="A table of numbers, separated by commas, semicolons, tabs or spaces.")],
    target: Annotated[str | None, Option(help="The outcome column. With no header row, the last by default.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    encoding: Annotated[str | None, Option(help="Such as utf-8 or gbk, if the guess is wrong.")] = None,
    separator: Annotated[str | None, Option(help="One character, 'tab' or 'space'.")] = None,
    decimal: Annotated[str | None, Option(help="The decimal mark: '.' or ','.")] = None,
    header: Annotated[bool | None, Option(help="Whether the first row holds names.")] = None,
) -> None:
    """Fit an unpenalised model, and print its coefficients and odds ratios."""
    from logitkit.model.from_table import fit_table
    from logitkit.tables.files import read_table

    table = read_table(file, encoding=encoding, separator=separator, decimal=decimal, header=header)
    model, accuracy = fit_table(table, target)
    for warning in model.warnings():
        print(f"Warning: {warning}", file=sys.stderr)
    if as_json:
        names = ("terms", "coef", "se", "p_values", "loglik", "n_obs", "outcome", "classes")
        record = {name: getattr(model, name) for name in names} | {
            "conf_int": model.conf_int(),
            "accuracy": accuracy,
        }
        print(json.dumps({name: _plain(value) for name, value in record.items()}))
    else:
        summary = model.summary()
        summary.measures.append(("Accuracy", f"{accuracy:.1%} on the rows fitted"))
        print(summary)


def _plain(value: Any) -> Any:
    """JSON has no infinity or NaN: the first becomes a string and the second null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
