"""Dask's X, y and weights as chunks whose rows belong together.

A shuffle, which a merge or a sort has too, gives its rows in another order each time that it is run. So inputs that
come from one must come from the same one, and it must be run once for them all.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from logitkit._support.arrays import Array
from logitkit.errors import DataError
from logitkit.matrix.sources.cluster import is_dask

_SHUFFLE = re.compile(r"(?:diskshuffle|p2pshuffle|hashjoinp2p|shuffle-barrier).*")
_UNPAIRED = (
    "X and {} do not come from one shuffle, merge or sort, so their rows could be paired wrongly. "
    "Take them as columns of one Dask frame, or persist() that frame first."
)


class Chunk(NamedTuple):
    X: Any
    y: Array
    weight: Array | None
    offset: Array | None


def chunks(X: Any, y: Any, sample_weight: Any, offset: Any) -> list[Any]:
    """A delayed `Chunk` for each of X. They must be computed together."""
    import dask

    _require_numbers(X)
    vectors = {"y": y, "sample_weight": sample_weight, "offset": offset}
    if y is None:
        raise DataError("LogisticRegression requires y to be passed, but the target y is None.")
    given = {name: values for name, values in vectors.items() if values is not None}
    parts = _as_shuffled(X, given) if any(map(_shuffles, [X, *given.values()])) else _by_position(X, given)
    absent = [None] * len(parts["X"])
    return [
        dask.delayed(_chunk)(*each) for each in zip(*(parts.get(name, absent) for name in ("X", *vectors)), strict=True)
    ]


def summed(tally: Callable[[Chunk], Array], delayed_chunks: list[Any]) -> Array:
    import dask

    return np.sum(dask.compute(*map(dask.delayed(tally), delayed_chunks)), axis=0)


def by_rows(X: Any) -> Any:
    """As an array of known shape whose chunks hold whole rows."""
    _require_numbers(X)
    return _as_dask_array(X).rechunk({1: -1})


def _require_numbers(X: Any) -> None:
    kinds = X.dtypes if hasattr(X, "columns") else [X.dtype]
    if X.ndim != 2 or any(kind.kind not in "fiub" for kind in kinds):
        raise DataError("A Dask X must be a matrix of numbers. For text or categorical columns use logitkit.fit.")


def _shuffles(values: Any) -> set[str]:
    """The names of those that it comes from."""
    if not is_dask(values):
        return set()
    names = {key[0] if isinstance(key, tuple) else key for key in _unoptimised(values)[0].dask}
    return {found[0] for name in names if (found := _SHUFFLE.search(str(name)))}


def _unoptimised(values: Any) -> list[Any]:
    """The optimiser would give each input a shuffle of its own columns."""
    if hasattr(values, "rechunk"):
        return list(values.to_delayed(optimize_graph=False).ravel())
    return list(values.to_delayed(optimize_graph=False))


def _as_shuffled(X: Any, vectors: dict[str, Any]) -> dict[str, list[Any]]:
    X = X.rechunk({1: -1}) if hasattr(X, "rechunk") else X
    for name, values in vectors.items():
        if _shuffles(values) != _shuffles(X) or values.npartitions != X.npartitions:
            raise DataError(_UNPAIRED.format(name))
    return {name: _unoptimised(values) for name, values in {"X": X, **vectors}.items()}


def _by_position(X: Any, vectors: dict[str, Any]) -> dict[str, list[Any]]:
    X = by_rows(X)
    parts = {"X": list(X.to_delayed().ravel())}
    for name, given in vectors.items():
        values = _as_dask_array(given)
        if values.shape != X.shape[:1]:
            raise DataError(f"{name} has shape {values.shape}, but X has {X.shape[0]:,} rows.")
        parts[name] = list(values.rechunk(X.chunks[:1]).to_delayed())
    return parts


def _as_dask_array(values: Any) -> Any:
    """With chunks of known size."""
    import dask.array

    if not is_dask(values):
        return dask.array.from_array(np.asarray(values), -1, name=False)
    if hasattr(values, "to_dask_array"):
        values = values.map_partitions(_as_array, meta=_as_array(values._meta))
    return values.compute_chunk_sizes() if np.isnan(values.shape).any() else values


def _as_array(part: Any) -> Any:
    """A frame with boolean or nullable columns would otherwise give an array of objects."""
    if hasattr(part, "columns"):
        is_plain = all(isinstance(kind, np.dtype) and kind.kind != "b" for kind in part.dtypes)
        return part.to_numpy() if is_plain else part.to_numpy(np.float64, na_value=np.nan)
    return np.asarray(part) if hasattr(part, "to_numpy") else part


def _chunk(X: Any, *vectors: Any) -> Chunk:
    for name, values in zip(("y", "sample_weight", "offset"), vectors, strict=True):
        if values is None:
            continue
        have_indices = hasattr(X, "index") and hasattr(values, "index")
        if values.shape != X.shape[:1] or (have_indices and not X.index.equals(values.index)):
            raise DataError(_UNPAIRED.format(name))
    return Chunk(*map(_as_array, (X, *vectors)))
