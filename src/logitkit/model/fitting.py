"""`logitkit.fit`."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from logitkit.data.dataset import Dataset
from logitkit.data.files.reading import Reading
from logitkit.data.opening import Formula, open_dataset
from logitkit.data.specification import Specification, as_list
from logitkit.errors import DataError, FormulaError
from logitkit.fitting.covariances.base import Covariance
from logitkit.fitting.methods.base import Method
from logitkit.fitting.pipeline import estimate
from logitkit.fitting.recipe import Recipe
from logitkit.fitting.result import Result
from logitkit.model.model import Model
from logitkit.solvers.cholesky import MOST_FACTORED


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
    cov: str | Covariance | None = None,
    cluster: str | Sequence[str] | None = None,
    method: str | Method = "ml",
    order: Sequence[Any] | None = None,
    strata: str | Sequence[str] | None = None,
    factors: Sequence[str] | None = None,
    na_values: Any = None,
    solver: Any = "auto",
    random_state: int = 0,
    memory: str | float | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
) -> Model:
    """Fit a logistic regression to a table.

    Parameters
    ----------
    formula : str
        Such as `"low ~ age + C(race)"`.
    data : frame, dict of columns or path
        A pandas, polars, Arrow or Dask frame; or a file, a Parquet folder or a pattern of files.
    event : optional
        The outcome value that is modelled. By default the usual one of a pair such as no/yes, or else the later.
    reference : dict, optional
        The level that the others are compared with, by column, which it makes a factor. By default a known
        negative such as "no" or "placebo", or else the first.
    weights : str, optional
        A column of whole-number repeats.
    sampling_weights : str, optional
        A column of survey weights, which imply robust errors.
    trials : str, optional
        A column of trials, of which the outcome is the count of events, or their share.
    offset : str, optional
        A column that is added to the log-odds.
    cov : {"model", "hc0", "hc1", "hc3", "cr2"}, optional
        The kind of standard errors. With any but "model" the outcome may be a fraction from 0 to 1.
    cluster : str or list of str, optional
        A column whose rows are not independent where it is equal, or several that together name a cluster. By
        default the errors are then "cr2", which holds with few clusters.
    method : {"ml", "firth", "lasso", "ridge", "elastic-net"}, default "ml"
        The last three are tuned by cross-validation.
    order : list, optional
        The outcome's values from low to high, for an ordinal model.
    strata : str or list of str, optional
        A column of matched sets, or several that together name a set, for a conditional model.
    factors : list of str, optional
        Columns whose values are categories, even if they are numbers.
    na_values : list or dict, optional
        Further codes for a missing value, such as 999, in every column or by column. The model keeps them.
    solver : str or an object from `logitkit.solvers`, default "auto"
        As for `LogisticRegression`.
    random_state : int, default 0
        Seeds stochastic solvers and the folds.
    memory : str or float, optional
        A budget such as "1GB", beyond which files are streamed. By default, half of the machine's memory.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 0.
    encoding : str, optional
        Of a text file. This and the next three are worked out from the file unless they are given.
    separator : str, optional
        One character, "tab" or "space".
    decimal : {".", ","}, optional
        The decimal mark.
    header : bool, optional
        Whether the first row holds names.
    skip_rows : int, optional
        The rows above the table, blank ones included.

    Returns
    -------
    Model
        The fitted model.
    """
    if not isinstance(formula, str):
        raise FormulaError(f"The formula comes first, as text such as 'outcome ~ age'; got {type(formula).__name__}.")
    specification = Specification(
        event=event,
        reference=reference,
        weights=weights,
        sampling_weights=sampling_weights,
        trials=trials,
        offset=offset,
        order=order,
        strata=strata,
        factors=as_list(factors),
        na_values=na_values,
    )
    recipe = Recipe.of(specification, method=method, cov=cov, cluster=cluster, solver=solver, random_state=random_state)
    reading = Reading(
        sheet=sheet, encoding=encoding, separator=separator, decimal=decimal, header=header, skip_rows=skip_rows
    )
    with fitting(formula, data, specification=specification, recipe=recipe, reading=reading, memory=memory) as result:
        model = Model(result)
    for warning in result.warnings:
        warnings.warn(warning, stacklevel=2)
    return model


@contextmanager
def fitting(
    formula: Formula,
    data: Any,
    *,
    specification: Specification,
    recipe: Recipe,
    reading: Reading,
    memory: str | float | None,
    on_cluster: bool = False,
) -> Iterator[Result]:
    """The result, while its rows are still open, wherever they are."""
    specification = recipe.completing(specification)
    with open_dataset(formula, data, specification, reading, memory=memory, on_cluster=on_cluster) as dataset:
        if recipe.method.has_inference:
            _require_room_for_errors(dataset)
        yield estimate(dataset, recipe)


def _require_room_for_errors(dataset: Dataset) -> None:
    size = dataset.family.size(dataset.schema.width)
    if size > MOST_FACTORED:
        largest = max(dataset.schema.terms, key=lambda term: len(term.columns))
        raise DataError(
            f"The model has {size:,} coefficients ({largest.name} has {len(largest.columns):,} columns), and the limit "
            f"for standard errors is {MOST_FACTORED:,}. Merge levels, drop terms, or use method='ridge' or 'lasso'."
        )
