"""`logitkit compare`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from logitkit._support.outputs import check_output, replacing
from logitkit._support.wording import printable
from logitkit.cli import options
from logitkit.errors import SettingError


def compare(
    file: options.File,
    target: options.Target = None,
    formula: options.Formula = None,
    plot: Annotated[Path | None, Option(help="Draw the convergence to this PNG, SVG or PDF file.")] = None,
    solver: Annotated[list[str] | None, Option(help="Only this solver; may be repeated.")] = None,
    C: Annotated[float, Option("--C", help="The inverse strength of an L2 penalty.")] = math.inf,
    as_json: options.Json = False,
    event: options.Event = None,
    seed: options.Seed = 0,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    header: options.Header = None,
) -> None:
    """Run each solver on a table, and print its passes, time, gap to the least loss, and accuracy.

    logitkit compare births.csv --target low --plot solvers.png
    """
    from logitkit._support.text import aligned
    from logitkit.data.settings import Settings
    from logitkit.data.study import prepare
    from logitkit.data.tables.files import read_table
    from logitkit.fitting import comparison
    from logitkit.fitting.estimation import estimate

    if not C > 0:
        raise SettingError(f"--C must be positive; got {C}.")
    if plot is not None:
        check_output(plot, [file], (".png", ".svg", ".pdf"))
    table = read_table(file, sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, header=header)
    study = prepare(options.choose_formula(table, target, formula), table, Settings(event, random_state=seed))
    entries, exact = comparison.compare(study, solver, C)
    for warning in estimate(study, exact)[1]:
        options.warn(warning)
    records = [
        {"solver": name, "passes": passes, "seconds": seconds, "loss_gap": max(fit.value - exact.value, 0.0)}
        | {"accuracy": accuracy, "converged": fit.converged and exact.converged}
        for name, (fit, passes, seconds, accuracy) in entries.items()
    ]
    if as_json:
        options.print_json({"least_loss": exact.value, "n_obs": study.rows.n, "solvers": records})
    else:
        pattern = "{solver}|{passes:.0f}|{seconds:.4f} s|{loss_gap:.1e}|{accuracy:.1%}|{converged}"
        lines = [["Solver", "Passes", "Time", "Loss gap", "Accuracy", "Converged"]]
        lines += [
            pattern.format(**record | {"converged": "yes" if record["converged"] else "no"}).split("|")
            for record in records
        ]
        print(f"{study.rows.n:,} of {study.rows.given:,} rows; the least loss is {exact.value:.10g}.\n")
        print("\n".join([*aligned(lines), *(f"{name}: {printable(text)}" for name, text in study.remarks)]))
    if plot is not None:
        from matplotlib.figure import Figure

        from logitkit.plots import loss_curves

        figure = Figure((7, 4.5), 130, layout="constrained")
        histories = {name: entry.fit.history for name, entry in entries.items()}
        loss_curves(histories, figure.subplots(), against="passes", optimum=exact.value)
        with replacing(plot) as temporary:
            figure.savefig(temporary, format=plot.suffix[1:].lower())
