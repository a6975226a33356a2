"""`logitkit fit`."""

import csv
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from logitkit._support.outputs import check_output
from logitkit.cli import options
from logitkit.errors import SettingError

_FIELDS = ("formula", "outcome", "classes", "terms", "coef", "se", "p_values", "loglik", "null_loglik", "aic", "bic")


def fit(
    file: options.File,
    target: options.Target = None,
    formula: options.Formula = None,
    as_json: options.Json = False,
    save: Annotated[Path | None, Option(help="Write the model to this JSON file.")] = None,
    report: Annotated[Path | None, Option(help="Write a report to this HTML file.")] = None,
    table: Annotated[
        Path | None, Option(help="Write crude and adjusted odds ratios to a .csv, .md or .tex file.")
    ] = None,
    folds: Annotated[int | None, Option(help="Also measure the model by cross-validation.")] = None,
    threshold: options.Threshold = None,
    event: options.Event = None,
    reference: Annotated[list[str] | None, Option(help="COLUMN=LEVEL; may be repeated.")] = None,
    weights: Annotated[str | None, Option(help="A column of whole-number repeats.")] = None,
    sampling_weights: Annotated[str | None, Option(help="A column of survey weights.")] = None,
    trials: Annotated[str | None, Option(help="A column of trials, of which the outcome counts events.")] = None,
    offset: Annotated[str | None, Option(help="A column that is added to the log-odds.")] = None,
    cov: Annotated[str | None, Option(help="Standard errors: model, hc0, hc1 or hc3.")] = None,
    cluster: Annotated[str | None, Option(help="A column of clusters, for robust errors.")] = None,
    method: Annotated[str, Option(help="ml, firth, lasso, ridge or elastic-net.")] = "ml",
    order: Annotated[str | None, Option(help="For an ordinal model: the outcome's values, as in low,mid,high.")] = None,
    strata: Annotated[str | None, Option(help="For a conditional model: a column of matched sets.")] = None,
    solver: Annotated[str, Option(help="auto, newton, newton-cg, bfgs, lbfgs, gd, sgd or minibatch.")] = "auto",
    memory: Annotated[str | None, Option(help="A budget such as 1GB, beyond which files are streamed.")] = None,
    scheduler: Annotated[
        str | None, Option(help="The address of a Dask scheduler whose workers can see the files.")
    ] = None,
    seed: options.Seed = 0,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
) -> None:
    """Fit a model, and print its coefficients and odds ratios.

    logitkit fit births.csv --target low

    logitkit fit births.xlsx --formula "low ~ age + race" --reference race=white
    """
    from logitkit.data.settings import Settings
    from logitkit.data.streaming import studying
    from logitkit.data.tables.sizing import matching_files
    from logitkit.fitting.accuracy import accuracy
    from logitkit.fitting.estimation import fit_study, fitted_objective
    from logitkit.matrix.sources.cluster import connected
    from logitkit.model.model import Model

    settings = Settings(
        event, options.pairs("reference", reference), weights, sampling_weights, trials, offset, cov, cluster, method,
        None if order is None else next(csv.reader([order], skipinitialspace=True)), strata, solver, seed,
    )  # fmt: skip
    outputs = [path for path in (save, report, table) if path is not None]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise SettingError("--save, --report and --table need different files.")
    for path in outputs:
        check_output(path, matching_files(file), (".csv", ".md", ".tex") if path is table else ())
    reading = {"sheet": sheet, "encoding": encoding, "separator": separator, "decimal": decimal, "header": header}
    choose = partial(options.choose_formula, target=target, formula=formula)
    with (
        connected(scheduler),
        studying(choose, file, settings, memory, scheduler is not None, **reading) as (study, kind),
    ):
        if folds and study.stream:
            raise SettingError("--folds needs the rows in memory.")
        result = fit_study(study)
        model, warnings = Model.from_study(study, kind, result)
        share = None if strata else accuracy(fitted_objective(study, result), result.coef)
    model.threshold = model.threshold if threshold is None else threshold
    if as_json or not (sys.stdout.isatty() and sys.stderr.isatty()):  # On a terminal the summary shows them.
        for warning in warnings:
            options.warn(warning)
    if save is not None:
        model.save(save)
    if table is not None:
        model.odds_table().save(table)
    if report is not None:
        model.report(report)
    _show(
        model,
        share,
        folds and model.evaluate(folds=folds, random_state=seed),
        as_json,
    )


def _show(model: Any, accuracy: float | None, validation: Any, as_json: bool) -> None:
    if as_json:
        record = {
            name: getattr(model, name)
            for name in (*_FIELDS, "n_obs", "n_dropped", "warnings", "thresholds")
            if hasattr(model, name)
        }
        record |= {"conf_int": model.conf_int(), "accuracy": accuracy, "notes": dict(model._facts())}
        options.print_json(record | ({"cross_validation": validation.to_dict()} if validation else {}))
        return
    summary = model.summary()
    if accuracy is not None:
        summary.measures.append(("Accuracy", f"{accuracy:.1%} on the rows fitted"))
    print(summary, *[validation] * bool(validation), sep="\n\n")
