"""Options that several commands share."""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from logitkit._support.wording import listed, printable
from logitkit.errors import SettingError

if TYPE_CHECKING:
    from logitkit.data.tables.table import Table

_READING = "Reading the file"
File = Annotated[
    Path, Argument(help="CSV or other text, compressed or not, xlsx or Parquet; - for the standard input.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `logitkit fit --save` wrote.")]
Output = Annotated[Path | None, Option("--output", "-o", help="By default, the standard output.")]
Threshold = Annotated[float | None, Option(min=0, max=1, help="The probability above which a row is called an event.")]
Target = Annotated[str | None, Option(help="The outcome, predicted from every other column. With no header, the last.")]
Formula = Annotated[str | None, Option(help="Such as 'low ~ age + C(race)'.")]
Event = Annotated[str | None, Option(help="The outcome value that is modelled.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, help="For stochastic solvers and folds.")]
Sheet = Annotated[str | None, Option(help="Its name, or its position from 0.", rich_help_panel=_READING)]
Encoding = Annotated[str | None, Option(help="Such as utf-8 or gbk.", rich_help_panel=_READING)]
Separator = Annotated[str | None, Option(help="One character, 'tab' or 'space'.", rich_help_panel=_READING)]
Decimal = Annotated[str | None, Option(help="The decimal mark: '.' or ','.", rich_help_panel=_READING)]
Header = Annotated[bool | None, Option(help="Whether the first row holds names.", rich_help_panel=_READING)]


def choose_formula(table: "Table", target: str | None, formula: str | None) -> str:
    if formula is not None and target is not None:
        raise SettingError("Give --target or --formula, not both.")
    if formula is None and target is None and table.has_header:
        raise SettingError(f"Say which column is the outcome with --target. The columns are {listed(table.names, 30)}.")
    return formula or f"`{table.names[-1] if target is None else table.resolve(target)}` ~ ."


def pairs(option: str, items: list[str] | None) -> dict[str, str]:
    if bad := [item for item in items or [] if "=" not in item]:
        raise SettingError(f"--{option} takes COLUMN=VALUE; got {bad[0]!r}.")
    return dict(item.split("=", 1) for item in items or [])


def warn(message: object) -> None:
    print(f"Warning: {printable(message)}", file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value)))


def _plain(value: Any) -> Any:
    """JSON has no infinity or NaN: the first becomes a string and the second null."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
