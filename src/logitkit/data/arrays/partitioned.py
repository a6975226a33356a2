"""Dask arrays, whose blocks stay on the workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.data.arrays.features import MatrixRows, find_bad_value, matrix_dataset
from logitkit.data.arrays.labels import encode_labels
from logitkit.data.arrays.weights import are_repeats, as_offsets, as_weights, class_factors, with_class_factors
from logitkit.data.dataset import Dataset
from logitkit.data.formula.schema import Schema
from logitkit.errors import DataError
from logitkit.matrix import ABSENT, Block, Response
from logitkit.matrix.sources.cluster import is_dask, placed
from logitkit.matrix.sources.parts import Partitioned, Parts
from logitkit.matrix.storage import as_design


class _Chunk(NamedTuple):
    X: Any
    y: Array
    weight: Array | None
    offset: Array | None


def by_rows(X: Any) -> Any:
    """As an array of known shape whose chunks hold whole rows."""
    X = _as_dask_array(X)
    if X.ndim != 2 or X.dtype.kind not in "fiub":
        raise DataError("A Dask X must be a matrix of numbers. For text or categorical columns use logitkit.fit.")
    return X.rechunk({1: -1})


def example_row(X: Any) -> Any:
    """One row of zeros in memory, with the columns of a Dask array or frame."""
    if not hasattr(X, "columns"):
        return np.zeros((1, X.shape[-1]))
    import pandas as pd

    return pd.DataFrame(np.zeros((1, len(X.columns))), columns=X.columns)


@contextmanager
def dataset_on_workers(
    schema: Schema, X: Any, y: Any, *, sample_weight: Any, offset: Any, class_weight: Any
) -> Iterator[tuple[Array, Dataset]]:
    """The classes too. `X` comes from `by_rows`."""
    import dask

    vectors = {"y": y, "sample_weight": sample_weight, "offset": offset}
    columns = [X.to_delayed().ravel(), *(_beside(X, name, values) for name, values in vectors.items())]
    with placed([dask.delayed(_chunk)(*part) for part in zip(*columns, strict=True)]) as chunks:
        tallies, centres = zip(*chunks.each(_tally), strict=True)
        classes = encode_labels(np.array(sorted(set().union(*tallies))))[0]
        totals = np.array([sum(tally.get(label, 0.0) for tally in tallies) for label in classes.tolist()])
        factors = class_factors(class_weight, classes.tolist(), totals)
        centre = next(centre for centre in centres if centre is not None) * schema.intercept
        repeats = sample_weight is None or all(chunks.each(_has_repeats))
        blocks = chunks.only(list(map(bool, tallies))).map(partial(_block, classes, factors, centre, repeats))
        observations = MatrixRows(lambda _: Partitioned(blocks.persist()), partial(_bad_value, chunks))
        weighted = sample_weight is not None or factors is not None
        survey = not repeats or (factors is not None and bool((factors != 1).any()))
        dataset = matrix_dataset(
            schema, classes, observations, has_offset=offset is not None, weighted=weighted, survey=survey
        )
        yield classes, dataset


def _as_dask_array(values: Any) -> Any:
    """With chunks of known size."""
    import dask.array

    if hasattr(values, "to_dask_array"):
        return values.to_dask_array(lengths=True)
    if not is_dask(values):
        return dask.array.from_array(np.asarray(values), -1, name=False)
    return values.compute_chunk_sizes() if np.isnan(values.shape).any() else values


def _beside(X: Any, name: str, values: Any) -> list[Any]:
    """The part of a vector that goes with each chunk of X."""
    if values is None:
        return [None] * X.numblocks[0]
    values = _as_dask_array(values)
    if values.shape != X.shape[:1]:
        raise DataError(f"{name} has shape {values.shape}, but X has {X.shape[0]:,} rows.")
    return list(values.rechunk(X.chunks[:1]).to_delayed())


def _chunk(*fields: Any) -> _Chunk:
    return _Chunk(*fields)


def _tally(chunk: _Chunk) -> tuple[dict[Any, float], Array | None]:
    """The weight of each class, and a centre for the columns. Sparse ones have none, so that they stay sparse."""
    if not len(chunk.y):
        return {}, None
    labels, codes = encode_labels(np.asarray(chunk.y), least=1)
    totals = np.bincount(codes.astype(np.intp), chunk.weight).tolist()
    centre = as_design(chunk.X, centred=isinstance(chunk.X, np.ndarray)).centre
    return dict(zip(labels.tolist(), totals, strict=True)), centre


def _has_repeats(chunk: _Chunk) -> bool:
    return are_repeats(as_weights(chunk.weight, len(chunk.y)))


def _block(classes: Array, factors: Array | None, centre: Array, repeats: bool, chunk: _Chunk) -> Block:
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
