"""`logitkit fit`."""

import sys
from typing import Annotated

from typer import Option

from logitkit.cli import options

_FIELDS = ("formula", "outcome", "classes", "terms", "coef", "se", "p_values", "loglik", "null_loglik", "aic", "bic")


def fit(
    file: options.File,
    target: options.Target = None,
    formula: options.Formula = None,
    as_json: options.Json = False,
    event: options.Event = None,
    reference: Annotated[list[str] | None, Option(help="COLUMN=LEVEL; may be repeated.")] = None,
    weights: Annotated[str | None, Option(help="A column of whole-number repeats.")] = None,
    sampling_weights: Annotated[str | None, Option(help="A column of survey weights.")] = None,
    trials: Annotated[str | None, Option(help="A column of trials, of which the outcome counts events.")] = None,
    offset: Annotated[str | None, Option(help="A column that is added to the log-odds.")] = None,
    cov: Annotated[str | None, Option(help="Standard errors: model, hc0, hc1 or hc3.")] = None,
    cluster: Annotated[str | None, Option(help="A column of clusters, for robust errors.")] = None,
    method: Annotated[str, Option(help="ml, firth, lasso, ridge or elastic-net.")] = "ml",
    solver: Annotated[str, Option(help="auto, newton, newton-cg, bfgs, lbfgs, gd, sgd or minibatch.")] = "auto",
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
    from logitkit.model.model import Model
    from logitkit.model.settings import Settings
    from logitkit.model.study import prepare
    from logitkit.tables.files import read_table

    settings = Settings(
        event, options.pairs("reference", reference), weights, sampling_weights, trials, offset, cov, cluster, method,
        None, None, solver, seed,
    )  # fmt: skip
    table = read_table(file, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, header=header)
    study = prepare(options.choose_formula(table, target, formula), table, settings)
    model, warnings = Model.from_study(study, table.kind)
    accuracy = study.accuracy(model._estimates.coef)
    if as_json or not (sys.stdout.isatty() and sys.stderr.isatty()):  # On a terminal the summary shows them.
        for warning in warnings:
            options.warn(warning)
    if as_json:
        record = {name: getattr(model, name) for name in (*_FIELDS, "n_obs", "n_dropped", "warnings")}
        options.print_json(record | {"conf_int": model.conf_int(), "accuracy": accuracy, "notes": dict(model._facts())})
    else:
        summary = model.summary()
        summary.measures.append(("Accuracy", f"{accuracy:.1%} on the rows fitted"))
        print(summary)
