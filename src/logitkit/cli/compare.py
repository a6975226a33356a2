"""`logitkit compare`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from logitkit._support.outputs import check_output, replacing
from logitkit._support.wording import printable
from logitkit.cli.options import (
    Event,
    Factors,
    File,
    FormulaOptions,
    Json,
    MissingCodes,
    ReadingOptions,
    Seed,
    SpecificationOptions,
)
from logitkit.cli.printing import print_json, warn
from logitkit.errors import SettingError

if TYPE_CHECKING:
    from logitkit.fitting.comparison import Comparison

_NEVER_STREAMED = "1000TB"  # Stochastic solvers need the rows in memory.


def compare(
    file: File,
    *,
    terms: FormulaOptions,
    plot: Annotated[Path | None, Option(help="Draw the convergence to this PNG, SVG or PDF file.")] = None,
    solver: Annotated[list[str] | None, Option(help="Only this solver; may be repeated.")] = None,
    C: Annotated[float, Option("--C", help="The inverse strength of an L2 penalty.")] = math.inf,
    as_json: Json = False,
    event: Event = None,
    factor: Factors = None,
    na: MissingCodes = None,
    seed: Seed = 0,
    reading: ReadingOptions,
) -> None:
    """Run each solver on a table, and print its passes, time, gap to the least loss, and accuracy.

    logitkit compare births.csv --target low --plot solvers.png
    """
    from logitkit.data.files.listing import matching_files
    from logitkit.data.opening import open_dataset
    from logitkit.fitting.comparison import compare_solvers

    if not C > 0:
        raise SettingError(f"--C must be positive; got {C}.")
    if plot is not None:
        check_output(plot, matching_files(file), (".png", ".svg", ".pdf"))
    specification = SpecificationOptions(event=event, factor=factor, na=na).parsed()
    with open_dataset(terms.for_table, file, specification, reading.parsed(), memory=_NEVER_STREAMED) as dataset:
        comparison = compare_solvers(dataset, solver, strength=1 / C, seed=seed)
    for warning in comparison.result.warnings:
        warn(warning)
    if as_json:
        least = comparison.exact.value
        print_json({"least_loss": least, "n_obs": comparison.result.n_obs, "solvers": _records(comparison)})
    else:
        _print_table(comparison)
    if plot is not None:
        _draw(comparison, plot)


def _records(comparison: Comparison) -> list[dict[str, Any]]:
    exact = comparison.exact
    return [
        {
            "solver": name,
            "passes": entry.passes,
            "seconds": entry.seconds,
            "loss_gap": max(entry.fit.value - exact.value, 0.0),
            "accuracy": entry.accuracy,
            "converged": entry.fit.converged and exact.converged,
        }
        for name, entry in comparison.entries.items()
    ]


def _print_table(comparison: Comparison) -> None:
    from logitkit._support.text import aligned

    patterns = ["{solver}", "{passes:.0f}", "{seconds:.4f} s", "{loss_gap:.1e}", "{accuracy:.1%}"]
    rows = [["Solver", "Passes", "Time", "Loss gap", "Accuracy", "Converged"]]
    for record in _records(comparison):
        rows.append([*(pattern.format(**record) for pattern in patterns), "yes" if record["converged"] else "no"])
    used = comparison.result.n_obs
    provenance = comparison.result.provenance
    print(f"{used:,} of {used + provenance.n_dropped:,} rows; the least loss is {comparison.exact.value:.10g}.\n")
    print(*aligned(rows), *(f"{heading}: {printable(text)}" for heading, text in provenance.remarks), sep="\n")


def _draw(comparison: Comparison, path: Path) -> None:
    from matplotlib.figure import Figure

    from logitkit.plots import loss_curves

    figure = Figure(figsize=(7, 4.5), dpi=130, layout="constrained")
    histories = {name: entry.fit.history for name, entry in comparison.entries.items()}
    loss_curves(histories, figure.subplots(), against="passes", optimum=comparison.exact.value)
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower())
