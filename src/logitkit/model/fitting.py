"""`logitkit.fit`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from logitkit.data.settings import Settings
from logitkit.data.streaming import studying
from logitkit.errors import FormulaError
from logitkit.model.model import Model


def fit(
    formula: str,
    data: Any,
    *,
    event: Any = None,
    reference: Mapping[str, Any] | None = None,
    weights: str | None = None,
    sampling_weights: str | None = None,
    trials: str | None = None,
    offset: str | None = None,
    cov: str | None = None,
    cluster: str | None = None,
    method: str = "ml",
    order: Sequence[Any] | None = None,
    strata: str | None = None,
    solver: Any = "auto",
    random_state: int = 0,
    memory: str | float | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Model:
    """Fit a formula such as `"low ~ age + C(race)"` to a pandas, polars, Arrow or Dask frame, or to files.

    Parameters
    ----------
    event
        The outcome value that is modelled. By default the usual one of a pair such as no/yes, or else the later.
    reference
        The level that the others are compared with, by column. By default the first.
    weights, sampling_weights
        A column of whole-number repeats; a column of survey weights, which imply robust errors.
    trials, offset
        A column of trials, of which the outcome counts the events; a column that is added to the log-odds.
    cov, cluster
        "model", "hc0", "hc1" or "hc3"; a column whose rows are not independent where it is equal.
    method
        "ml", "firth", or tuned by cross-validation, "lasso", "ridge" or "elastic-net".
    order, strata
        The outcome's values from low to high, for an ordinal model; a column of matched sets, for a conditional one.
    solver, random_state
        As for `LogisticRegression`. The seed also draws the folds.
    memory
        A budget such as "1GB", beyond which files are streamed. By default, half of the machine's memory.
    sheet, encoding, separator, decimal, header
        For a file. Each is worked out unless it is given.
    """
    settings = Settings(
        event,
        reference,
        weights,
        sampling_weights,
        trials,
        offset,
        cov,
        cluster,
        method,
        order,
        strata,
        solver,
        random_state,
    )
    reading = {"sheet": sheet, "encoding": encoding, "separator": separator, "decimal": decimal, "header": header}
    if not isinstance(formula, str):
        raise FormulaError(f"The formula comes first, as text such as 'outcome ~ age'; got {type(formula).__name__}.")
    with studying(lambda _: formula, data, settings, memory, False, **reading) as (study, kind):
        model, notes = Model.from_study(study, kind)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return model
