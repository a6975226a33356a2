"""Dask arrays, whose blocks stay on the workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.arrays.features import MatrixRows, find_bad_value, matrix_dataset
from logitkit.data.arrays.labels import encode_labels
from logitkit.data.arrays.pairing import Chunk
from logitkit.data.arrays.weights import are_repeats, as_offsets, as_weights, class_factors, with_class_factors
from logitkit.data.dataset import Dataset
from logitkit.data.formula.schema import Schema
from logitkit.errors import DataError
from logitkit.matrix import ABSENT, Block, Response
from logitkit.matrix.sources.cluster import placed
from logitkit.matrix.sources.parts import Partitioned, Parts
from logitkit.matrix.storage import as_design


def example_row(X: Any) -> Any:
    """One row of zeros in memory, with the columns of a Dask array or frame."""
    if not hasattr(X, "columns"):
        return np.zeros((1, X.shape[-1]))
    import pandas as pd

    return pd.DataFrame(np.zeros((1, len(X.columns))), columns=X.columns)


@contextmanager
def dataset_on_workers(
    schema: Schema, tasks: list[Any], class_weight: Any, *, has_weights: bool, has_offset: bool
) -> Iterator[tuple[Array, Dataset]]:
    """The classes too. `tasks` come from `pairing.chunks`."""
    with placed(tasks) as chunks:
        tallies, centres = zip(*chunks.each(_tally), strict=True)
        classes = encode_labels(np.array(sorted(set().union(*tallies))))[0]
        totals = np.array([sum(tally.get(label, 0.0) for tally in tallies) for label in classes.tolist()])
        factors = class_factors(class_weight, classes.tolist(), totals)
        if not (weights := totals if factors is None else totals * factors).all():
            absent = classes.tolist()[weights.argmin()]
            raise DataError(f"Every row of class {absent!r} has zero weight. On Dask each class needs some.")
        centre = next(centre for centre in centres if centre is not None) * schema.intercept
        repeats = not has_weights or all(chunks.each(_has_repeats))
        blocks = chunks.only(list(map(bool, tallies))).map(partial(_block, classes, factors, centre, repeats))
        observations = MatrixRows(lambda _: Partitioned(blocks.persist()), partial(_bad_value, chunks))
        weighted = has_weights or factors is not None
        survey = not repeats or (factors is not None and bool((factors != 1).any()))
        dataset = matrix_dataset(schema, classes, observations, has_offset=has_offset, weighted=weighted, survey=survey)
        yield classes, dataset


def _tally(chunk: Chunk) -> tuple[dict[Any, float], Array | None]:
    """The weight of each class, and a centre for the columns. Sparse ones have none, so that they stay sparse."""
    if not len(chunk.y):
        return {}, None
    labels, codes = encode_labels(np.asarray(chunk.y), least=1)
    totals = np.bincount(codes.astype(np.intp), chunk.weight).tolist()
    centre = as_design(chunk.X, centred=isinstance(chunk.X, np.ndarray)).centre
    return dict(zip(labels.tolist(), totals, strict=True)), centre


def _has_repeats(chunk: Chunk) -> bool:
    return are_repeats(as_weights(chunk.weight, len(chunk.y)))


def _block(classes: Array, factors: Array | None, centre: Array, repeats: bool, chunk: Chunk) -> Block:
    codes = (chunk.y == classes[1] if len(classes) == 2 else np.searchsorted(classes, chunk.y)).astype(np.float64)
    weight = as_weights(chunk.weight, len(codes))
    offset = as_offsets(chunk.offset, len(codes))
    response = Response(codes, with_class_factors(weight, factors, codes), offset, weight if repeats else ABSENT)
    return Block(as_design(chunk.X, centred=False).recentred(centre), response)


def _bad_value(chunks: Parts) -> DataError | None:
    for k, error in enumerate(chunks.each(lambda chunk: find_bad_value(chunk.X))):
        if error is not None:
            return DataError(f"In chunk {k}: {error}")
    return None
