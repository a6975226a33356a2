"""Every option that several commands share, declared once."""

import csv
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from logitkit._support.wording import listed
from logitkit.errors import SettingError

if TYPE_CHECKING:
    from logitkit.data.files.reading import Reading
    from logitkit.data.specification import Specification
    from logitkit.data.tables.table import Table

File = Annotated[
    Path, Argument(help="A table in any usual format, a Parquet folder, a pattern, or - for the standard input.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `logitkit fit --save` wrote.")]
Output = Annotated[Path | None, Option("--output", "-o", help="By default, the standard output.")]
Unseen = Annotated[str, Option(help="A new level is an error, or counts as missing or reference.")]
Threshold = Annotated[float | None, Option(min=0, max=1, help="The probability above which a row is called an event.")]
Event = Annotated[str | None, Option(help="The outcome value that is modelled.")]
Factors = Annotated[list[str] | None, Option(help="A column whose numbers are categories; may be repeated.")]
MissingCodes = Annotated[list[str] | None, Option(help="A code for missing, or COLUMN=CODE; may be repeated.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[int, Option(min=0, help="For stochastic solvers and folds.")]


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each dataclass among a command's parameters, and gathers their values again."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in declared.items() if is_dataclass(each.annotation)}

    @wraps(command)
    def gathering(**values: Any) -> None:
        gathered = {
            name: kind(**{field.name: values.pop(field.name) for field in fields(kind)})
            for name, kind in groups.items()
        }
        command(**values, **gathered)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, each in declared.items()
        for parameter in (inspect.signature(groups[name]).parameters.values() if name in groups else [each])
    ]
    vars(gathering)["__signature__"] = inspect.Signature(parameters)
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathering


@dataclass
class FormulaOptions:
    target: Annotated[
        str | None, Option(help="The outcome, predicted from every other column. With no header, the last.")
    ] = None
    formula: Annotated[str | None, Option(help="Such as 'low ~ age + C(race)'.")] = None
    exclude: Annotated[list[str] | None, Option(help="A column to leave out; may be repeated.")] = None

    def for_table(self, table: Table) -> str:
        if self.formula is not None and self.target is not None:
            raise SettingError("Give --target or --formula, not both.")
        if self.formula is None and self.target is None and table.has_header:
            raise SettingError(
                f"Say which column is the outcome with --target. The columns are {listed(table.names, 30)}."
            )
        target = table.names[-1] if self.target is None else table.resolve(self.target)
        return " - ".join([self.formula or f"`{target}` ~ .", *(f"`{name}`" for name in self.exclude or ())])


@dataclass
class SpecificationOptions:
    event: Event = None
    reference: Annotated[list[str] | None, Option(help="COLUMN=LEVEL; may be repeated.")] = None
    weights: Annotated[str | None, Option(help="A column of whole-number repeats.")] = None
    sampling_weights: Annotated[str | None, Option(help="A column of survey weights.")] = None
    trials: Annotated[str | None, Option(help="A column of trials, of which the outcome counts events.")] = None
    offset: Annotated[str | None, Option(help="A column that is added to the log-odds.")] = None
    order: Annotated[str | None, Option(help="For an ordinal model: the outcome's values, as in low,mid,high.")] = None
    strata: Annotated[list[str] | None, Option(help="A column of matched sets; may be repeated.")] = None
    factor: Factors = None
    na: MissingCodes = None

    def parsed(self) -> Specification:
        from logitkit.data.specification import Specification

        order = None if self.order is None else next(csv.reader([self.order], skipinitialspace=True))
        settings = asdict(self)
        settings.update(reference=_pairs("reference", self.reference), order=order)
        factors = settings.pop("factor") or ()
        codes: dict[str | None, list[str]] = {}
        for item in settings.pop("na") or ():
            column, _, code = item.rpartition("=")
            codes.setdefault(column or None, []).append(code)
        return Specification(**settings, factors=factors, na_values=codes)


@dataclass
class RecipeOptions:
    method: Annotated[str, Option(help="ml, firth, lasso, ridge or elastic-net.")] = "ml"
    cov: Annotated[str | None, Option(help="Standard errors: model, hc0, hc1, hc3 or cr2.")] = None
    cluster: Annotated[list[str] | None, Option(help="A column of clusters, for robust errors; may be repeated.")] = (
        None
    )
    solver: Annotated[str, Option(help="auto, newton, newton-cg, bfgs, lbfgs, gd, sgd or minibatch.")] = "auto"


def _reading(description: str) -> Any:
    return Option(help=description, rich_help_panel="Reading the file")


@dataclass
class ReadingOptions:
    sheet: Annotated[str | None, _reading("Its name, or its position from 0.")] = None
    encoding: Annotated[str | None, _reading("Such as utf-8 or gbk.")] = None
    separator: Annotated[str | None, _reading("One character, 'tab' or 'space'.")] = None
    decimal: Annotated[str | None, _reading("The decimal mark: '.' or ','.")] = None
    header: Annotated[bool | None, _reading("Whether the first row holds names.")] = None
    skip_rows: Annotated[int | None, _reading("The rows above the table, blank ones included.")] = None

    def parsed(self) -> Reading:
        from logitkit.data.files.reading import Reading

        return Reading(**asdict(self))


def _pairs(option: str, items: list[str] | None) -> dict[str, str]:
    if bad := [item for item in items or [] if "=" not in item]:
        raise SettingError(f"--{option} takes COLUMN=VALUE; got {bad[0]!r}.")
    return dict(item.split("=", 1) for item in items or [])
