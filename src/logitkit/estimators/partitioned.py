"""Dask arrays, whose blocks stay on the workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import DataError
from logitkit.estimators import inputs
from logitkit.matrix import Block, Response, Source
from logitkit.matrix.sources.cluster import is_dask, placed
from logitkit.matrix.sources.parts import Partitioned
from logitkit.matrix.storage import as_design
from logitkit.solvers.base import NotFiniteError


def by_rows(X: Any) -> Any:
    """As an array of known shape whose chunks hold whole rows."""
    X = X.to_dask_array(lengths=True) if hasattr(X, "to_dask_array") else X
    if X.ndim != 2 or X.dtype.kind not in "fiub":
        raise DataError("A Dask X must be a matrix of numbers. For text or categorical columns use logitkit.fit.")
    return (X.compute_chunk_sizes() if np.isnan(X.shape).any() else X).rechunk({1: -1})


def _beside(X: Any, name: str, values: Any) -> list[Any]:
    import dask.array

    if values is None:
        return [None] * X.numblocks[0]
    values = values.to_dask_array(lengths=True) if hasattr(values, "to_dask_array") else values
    values = values if is_dask(values) else dask.array.from_array(np.asarray(values), -1, name=False)
    values = values.compute_chunk_sizes() if np.isnan(values.shape).any() else values
    if values.shape != X.shape[:1]:
        raise DataError(f"{name} has shape {values.shape}, but X has {X.shape[0]:,} rows.")
    return list(values.rechunk(X.chunks[:1]).to_delayed())


def _tally(part: tuple[Any, ...]) -> tuple[dict[Any, float], Array | None]:
    X, y, weight, _ = part
    if not len(y):
        return {}, None
    labels, codes = inputs.encode_labels(np.asarray(y), least=1)
    totals = np.bincount(codes.astype(np.intp), weight).tolist()
    return dict(zip(labels.tolist(), totals, strict=True)), as_design(X, centred=True).centre


def _block(classes: Array, factors: Any, centre: Array, part: tuple[Any, ...]) -> Block:
    X, y, weight, offset = part
    codes = (y == classes[1] if len(classes) == 2 else np.searchsorted(classes, y)).astype(np.float64)
    weight = inputs.as_weights(weight, len(y))
    if factors is not None:
        weight = factors[codes.astype(np.intp)] * (weight if len(weight) else 1.0)
    return Block(
        as_design(X, centred=False).recentred(centre),
        Response(codes, weight, inputs.as_row_values("offset", offset, len(y))),
    )


@contextmanager
def spread_out(
    X: Any, y: Any, weight: Any, offset: Any, class_weight: Any, centred: bool
) -> Iterator[tuple[Array, Source]]:
    import dask

    others = (_beside(X, name, values) for name, values in {"y": y, "sample_weight": weight, "offset": offset}.items())
    tasks = [dask.delayed(lambda *part: part)(*part) for part in zip(X.to_delayed().ravel(), *others, strict=True)]
    with placed(tasks) as parts:
        tallies, centres = zip(*parts.each(_tally), strict=True)
        classes = inputs.encode_labels(np.array(sorted(set().union(*tallies))))[0]
        totals = np.array([sum(tally.get(label, 0.0) for tally in tallies) for label in classes.tolist()])
        factors = inputs.class_factors(class_weight, classes.tolist(), totals)
        centre = next(centre for centre in centres if centre is not None) * centred * isinstance(X._meta, np.ndarray)
        make = partial(_block, classes, None if class_weight is None else factors, centre)
        source = Partitioned(parts.only(list(map(bool, tallies))).map(make).persist())
        try:
            yield classes, source
        except NotFiniteError:
            errors = parts.each(lambda part: str(inputs.locate_bad_value(part[0], None)))
            k = next((k for k, error in enumerate(errors) if error.startswith("X has")), 0)
            raise DataError(f"In chunk {k}: {errors[k]}") from None
