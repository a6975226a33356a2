"""`logitkit fit`."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from logitkit._support.outputs import check_output
from logitkit.cli.options import (
    File,
    FormulaOptions,
    Json,
    ReadingOptions,
    RecipeOptions,
    Seed,
    SpecificationOptions,
    Threshold,
)
from logitkit.cli.printing import print_json, warn
from logitkit.errors import SettingError

if TYPE_CHECKING:
    from logitkit.metrics import Evaluation
    from logitkit.model.model import Model

_FIELDS = (
    "formula",
    "outcome",
    "classes",
    "terms",
    "coef",
    "se",
    "p_values",
    "loglik",
    "null_loglik",
    "aic",
    "bic",
    "n_obs",
    "n_dropped",
    "warnings",
    "thresholds",
)


@dataclass
class Outputs:
    save: Annotated[Path | None, Option(help="Write the model to this JSON file.")] = None
    report: Annotated[Path | None, Option(help="Write a report to this HTML file.")] = None
    table: Annotated[Path | None, Option(help="Write crude and adjusted odds ratios to a .csv, .md or .tex file.")] = (
        None
    )

    def check(self, file: Path) -> None:
        from logitkit.data.files.listing import matching_files
        from logitkit.model.text_table import SUFFIXES

        paths = [path for path in (self.save, self.report, self.table) if path is not None]
        if len({path.resolve() for path in paths}) < len(paths):
            raise SettingError("--save, --report and --table need different files.")
        for path in paths:
            check_output(path, matching_files(file), SUFFIXES if path is self.table else ())

    def write(self, model: Model) -> None:
        if self.save is not None:
            model.save(self.save)
        if self.table is not None:
            model.odds_table().save(self.table)
        if self.report is not None:
            model.report(self.report)


def fit(
    file: File,
    *,
    terms: FormulaOptions,
    as_json: Json = False,
    outputs: Outputs,
    folds: Annotated[int | None, Option(help="Also measure the model by cross-validation.")] = None,
    threshold: Threshold = None,
    what: SpecificationOptions,
    how: RecipeOptions,
    memory: Annotated[str | None, Option(help="A budget such as 1GB, beyond which files are streamed.")] = None,
    scheduler: Annotated[
        str | None, Option(help="The address of a Dask scheduler whose workers can see the files.")
    ] = None,
    seed: Seed = 0,
    reading: ReadingOptions,
) -> None:
    """Fit a model, and print its coefficients and odds ratios.

    logitkit fit births.csv --target low

    logitkit fit births.xlsx --formula "low ~ age + race" --reference race=white
    """
    from logitkit.fitting.accuracy import accuracy
    from logitkit.fitting.recipe import Recipe
    from logitkit.matrix.sources.cluster import connected
    from logitkit.model.fitting import fitting
    from logitkit.model.model import Model

    specification = what.parsed()
    recipe = Recipe.of(specification, **asdict(how), random_state=seed)
    outputs.check(file)
    opened = fitting(
        terms.for_table,
        file,
        specification=specification,
        recipe=recipe,
        reading=reading.parsed(),
        memory=memory,
        on_cluster=scheduler is not None,
    )
    with connected(scheduler), opened as result:
        if folds:
            result.rows_for("--folds")
        model = Model(result)
        training = result.training
        has_classes = result.family.gives_risks and not result.outcome.fractional
        share = accuracy(training.dataset, result.coef) if training and has_classes else None
    if threshold is not None:
        model.threshold = threshold
    if as_json or not (sys.stdout.isatty() and sys.stderr.isatty()):  # On a terminal the summary shows them.
        for warning in model.warnings:
            warn(warning)
    outputs.write(model)
    validation = model.evaluate(folds=folds, random_state=seed) if folds else None
    (_print_record if as_json else _print_summary)(model, share, validation)


def _print_record(model: Model, accuracy: float | None, validation: Evaluation | None) -> None:
    record = {name: getattr(model, name) for name in _FIELDS if hasattr(model, name)}
    record |= {"conf_int": model.conf_int(), "accuracy": accuracy, "notes": dict(model.summary().facts)}
    if validation is not None:
        record["cross_validation"] = validation.to_dict()
    print_json(record)


def _print_summary(model: Model, accuracy: float | None, validation: Evaluation | None) -> None:
    summary = model.summary()
    if accuracy is not None:
        summary.measures.append(("Accuracy", f"{accuracy:.1%} on the rows fitted"))
    print(summary)
    if validation is not None:
        print(f"\n{validation}")
